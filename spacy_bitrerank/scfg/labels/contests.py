"""Finding where two orders compete, and how far what fills a gap settles which one wins.

A contest is two gaps that are neighbours on one side of a minimal rule, and whether the other side
swaps them. All rules that have the two labels so are pooled. A filler is a word, or a phrase known
by its first word. It counts once with each filler of the other gap, so that a set phrase is one
piece of evidence however often it is said.
"""

from collections.abc import Iterable, Sequence
from math import erfc, sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..extraction.parts import Part
from ..extraction.sentences import Sentences
from ..extraction.spans import NONE
from ..index import mix
from ..jobs import Job
from ..shuffle import (
    KEY,
    RUNS,
    Share,
    read_run,
    reduce_runs,
    run_path,
    runs_of,
    stable_order,
    write_run,
)
from ..strings import as_strings
from ..tally import group
from .derivations import Derived, derive
from .nodes import first_words, read_inventories

FILLERS = "fillers.arrow"
_BITS = 30
#: The fewest fillings of each order, by fillers that recur, on which a gap is judged.
_LEAST = 5
_mix = mix.py_func  # type: ignore[attr-defined]


class Gap(NamedTuple):
    """One gap of a contest."""

    #: The side whose labels and words are looked at: the one that varies, if it has labels.
    side: int
    #: The side on which the two have one order, and their labels in that order.
    fixed: int
    first: int
    second: int
    #: 0 for the first, and 1 for the second.
    which: int

    @property
    def label(self) -> int:
        return self.second if self.which else self.first

    @property
    def code(self) -> int:
        """As `_code` gives it."""
        return int(_code(*self))

    @staticmethod
    def of(code: int) -> "Gap":
        first, second = divmod(code >> 3, 1 << _BITS)
        return Gap(code >> 2 & 1, code >> 1 & 1, first, second, code & 1)


class Evidence(NamedTuple):
    gap: Gap
    #: How many fillings are in the same order on both sides, and how many are swapped.
    straight: int
    swapped: int
    #: The share of swaps among fillers that are seen once, which unseen ones will be like.
    rare_swaps: float
    #: Between the two orders' distributions of fillers. Sparse counts make it look large.
    l1: float
    #: The share of the variance in order that lies between fillers, which they do not.
    effect: float
    #: The chance of such an effect if order does not depend on the filler.
    p: float


class Sightings(NamedTuple):
    """Gaps of contests, as they occur in a part of the corpus."""

    codes: np.ndarray
    nodes: np.ndarray
    others: np.ndarray
    swapped: np.ndarray


def _code(side: int, fixed: int, first: object, second: object, which: int) -> np.ndarray:
    labels = np.asarray(first, np.int64) << _BITS | np.asarray(second, np.int64)
    return labels << 3 | side << 2 | fixed << 1 | which


def fillers_of(sentences: Sentences) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each node a hash of its filler, where its first word is, and whether it has more."""
    words, is_phrase = first_words(sentences)
    return _mix(sentences.words.values[words], is_phrase.astype(np.uint64)), words, is_phrase


def sightings(derived: Derived, side: int, labelled: Sequence[bool]) -> Sightings:
    """Those in which this side is looked at."""
    steps, labels, found = derived.steps, derived.labels[:, side], []
    for fixed in [1 - side] if labelled[1 - side] else [1 - side, side]:
        order = np.lexsort((steps["places"][:, fixed], steps["parent"]))
        parents = steps["parent"][order]
        neighbours = np.flatnonzero((parents[1:] == parents[:-1]) & (parents[1:] != NONE))
        pair = order[neighbours], order[neighbours + 1]
        places, nodes = steps["places"][:, 1 - fixed], steps["nodes"][:, side]
        for which in range(2):
            codes = _code(side, fixed, labels[pair[0]], labels[pair[1]], which)
            swapped = places[pair[0]] > places[pair[1]]
            found.append((codes, nodes[pair[which]], nodes[pair[1 - which]], swapped))
    return Sightings(*map(np.concatenate, zip(*found, strict=True)))


def weigh_contests(
    job: Job, parts: Sequence[Part], inventory: Path
) -> tuple[list[Evidence], list[Path]]:
    """The evidence on each gap whose order varies, and files with the counts of each filler."""
    seen = job.run("Finding competing orders", _sight, [(part, inventory) for part in parts])
    counted = reduce_runs(job, "Counting fillers", _count_fillers, [runs_of(seen)])
    files = [task.folder / FILLERS for task in counted]
    orders = _add_up(_by_gap(*_counts(file)) for file in files)
    # Only a second pass can compare each filler's shares of the two orders.
    sums = _add_up(_terms(file, orders) for file in files)
    found = (_evidence(Gap.of(code), *orders[code], *sums[code]) for code in sorted(orders))
    return [each for each in found if each], files


def _sight(folder: Path, part: Part, inventory: Path) -> dict[str, list[int]]:
    derived = derive(part, read_inventories(inventory))
    runs: list[int] = []
    for side in np.flatnonzero(part.labelled).tolist():
        sentences = derived.loaded.halves[side].sentences
        fillers, words, is_phrase = fillers_of(sentences)
        codes, nodes, others, swapped = sightings(derived, side, part.labelled)
        keys = _mix(codes.view(np.uint64), fillers[nodes])
        kinds = _mix(_mix(keys, fillers[others]), swapped.astype(np.uint64))
        rows = group(kinds)[1]
        rows = rows[stable_order(keys[rows])]
        nodes, spelt = (
            nodes[rows],
            as_strings(sentences.spellings.part(0, len(sentences.words.values))),
        )
        columns = {KEY: keys[rows], "kind": kinds[rows], "code": codes[rows]}
        columns |= {
            "swapped": swapped[rows],
            "filler": fillers[nodes],
            "is_phrase": is_phrase[nodes],
        }
        table = pa.table(columns | {"word": spelt.take(words[nodes])})
        runs.append(write_run(table, run_path(folder, len(runs))))
    return {RUNS: runs}


def _count_fillers(folder: Path, share: Share) -> None:
    table = share.read()
    table = table.take(group(table["kind"].to_numpy())[1])
    ids, firsts = group(table[KEY].to_numpy())
    swapped = np.bincount(ids, table["swapped"].to_numpy(), len(firsts)).astype(np.int64)
    table = table.select(["code", "filler", "word", "is_phrase"]).take(firsts)
    table = table.append_column("straight", [np.bincount(ids, None, len(firsts)) - swapped])
    write_run(table.append_column("swapped", [swapped]), folder / FILLERS)


def _counts(file: Path) -> list[np.ndarray]:
    return [column.to_numpy() for column in read_run(file).select(["code", "straight", "swapped"])]


def _by_gap(codes: np.ndarray, *columns: np.ndarray) -> dict[int, np.ndarray]:
    ids, firsts = group(codes)
    sums = np.stack([np.bincount(ids, column, len(firsts)) for column in columns], axis=1)
    return dict(zip(codes[firsts].tolist(), sums, strict=True))


def _add_up(parts: Iterable[dict[int, np.ndarray]]) -> dict[int, np.ndarray]:
    totals: dict[int, np.ndarray] = {}
    for part in parts:
        for code, values in part.items():
            totals[code] = totals.get(code, 0) + values
    return totals


def _terms(file: Path, orders: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """What `_evidence` needs summed over fillers. Those seen once say nothing of the effect."""
    codes, straight, swapped = _counts(file)
    ids, firsts = group(codes)
    totals = np.array([orders[code] for code in codes[firsts].tolist()]).reshape(-1, 2).clip(1)[ids]
    l1, size = np.abs(straight / totals[:, 0] - swapped / totals[:, 1]), straight + swapped
    terms = 1, size, swapped, straight * swapped / size, 1 / size
    return _by_gap(codes, l1, *(term * (size > 1) for term in terms))


def _evidence(
    gap: Gap, straight: float, swapped: float, l1: float, *repeated: float
) -> Evidence | None:
    fillers, size, swaps, within, reciprocals = repeated
    if min(swaps, size - swaps) < _LEAST or fillers < 2:
        return None
    spread = swaps / size * (1 - swaps / size)
    effect = 1 - within / (size - fillers) / (spread * size / (size - 1))
    # Pearson's statistic, with Haldane's variance for small counts, as a scaled chi-square, whose
    # cube root is close to normal (Wilson and Hilferty).
    pearson, mean = max(size - within / spread, 0.0), (fillers - 1) * size / (size - 1)
    variance = 2 * mean + max((1 / spread - 6) * reciprocals, 0.0)
    ninth = variance / mean**2 / 9
    z = ((pearson / mean) ** (1 / 3) - 1 + ninth) / sqrt(ninth)
    rare_swaps = (swapped - swaps + swaps / size) / (straight + swapped - size + 1)
    numbers = map(float, (rare_swaps, l1, effect, erfc(z / sqrt(2)) / 2))
    return Evidence(gap, int(straight), int(swapped), *numbers)
