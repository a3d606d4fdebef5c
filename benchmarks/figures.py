"""Rates and growth, from a row's three runs: one sentence, the usual input and ten times that."""

import math
from typing import NamedTuple

from jobs import ACCURACY, LIBRARY, Row
from worker import BASE, PIPE

#: A cost that adds less than this share to that of one sentence is lost in the noise.
NOISE = 0.05
#: The least share that a ratio is taken of. One of less than four times that is rough.
LEAST = {"seconds": NOISE, "peak": 0.005}
WITHOUT = ", no bitrerank"


class Growth(NamedTuple):
    """How many times more ten times the words cost, beyond the cost of one sentence."""

    times: float
    #: `exact`, `rough`, `over` for a lower bound, or `flat` if the larger input adds only noise.
    kind: str


class Point(NamedTuple):
    name: str
    speed: float
    uas: float | None
    #: `ours`, `measured` or `published`; empty with no accuracy.
    source: str


def speed(row: Row, run: int = 2) -> float | None:
    """Words a second, without start-up, or None if start-up hides it."""
    one, some = row["runs"][0], row["runs"][run]
    if "start" in row:
        return some["words"] / some["seconds"]
    extra = some["seconds"] - one["seconds"]
    return (some["words"] - one["words"]) / extra if extra > NOISE * one["seconds"] else None


def growth(row: Row, cost: str) -> Growth:
    one, usual, large = row["runs"]
    small, big = (run[cost] - one[cost] for run in (usual, large))
    if big <= NOISE * one[cost]:
        return Growth(1.0, "flat")
    words = (large["words"] - one["words"]) / (usual["words"] - one["words"])
    least = LEAST[cost] * one[cost]
    kind = "over" if small < least else "rough" if small < 4 * least else "exact"
    # The power of the words that the cost grows with, as the inputs are not exactly tenfold.
    return Growth(10 ** math.log(big / max(small, least), words), kind)


def of_section(rows: list[Row], section: str) -> list[Row]:
    return [row for row in rows if row["section"] == section and "error" not in row]


def points(rows: list[Row], peers: dict[str, tuple[float, str]]) -> list[Point]:
    """Each parser's speed in batches, with its accuracy if that is known."""
    scores, found = {row["name"]: row["uas"] for row in of_section(rows, ACCURACY)}, []
    for row in of_section(rows, LIBRARY):
        if "model" not in row:
            found.append(Point(row["name"], speed(row), *peers.get(row["name"], (None, ""))))
        elif row["way"] in (PIPE, BASE):
            uas = scores.get(row["model"], {}).get(row["way"])
            name = row["model"] + WITHOUT * (row["way"] == BASE)
            found.append(Point(name, speed(row), uas, "ours"))
    return found
