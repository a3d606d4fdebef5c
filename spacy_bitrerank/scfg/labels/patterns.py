"""Patterns: rules with gaps, with each run of words written `w` and without labels.

Each side is a *shape*, so `les [1] [2] :: [2] [1]` has the shapes `w [1] [2]` and `[2] [1]`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import Column
from ..kernels import in_place
from ..rows import Rows
from ..strings import SPACE, as_bytes, as_strings, put, put_byte

WORDS = "w"
_W, _OPEN = b"w["


def shapes(sides: Column) -> pa.Array:
    text = as_bytes(sides)
    found = Rows.room(text.size, int(text.offsets[-1] - text.offsets[0]), np.uint8)
    _shape_all(text, found)
    return as_strings(Rows(found.offsets, found.values[: found.offsets[-1]]))


def gap_orders(targets: Column) -> Column:
    """Target shapes without their words."""
    return pc.replace_substring(pc.replace_substring(targets, f"{WORDS} ", ""), f" {WORDS}", "")


def reorders(source: str, target: str) -> bool:
    """Whether gaps swap, or words leave one place among the gaps and turn up in another."""
    (gaps, places), (other_gaps, other_places) = _parts(source), _parts(target)
    return gaps != other_gaps or bool(places - other_places and other_places - places)


def _parts(shape: str) -> tuple[list[str], set[int]]:
    """The gaps, and how many of them come before each run of words."""
    gaps: list[str] = []
    places = set()
    for symbol in shape.split():
        if symbol == WORDS:
            places.add(len(gaps))
        else:
            gaps.append(symbol)
    return gaps, places


@in_place
def _shape_all(sides: Rows, found: Rows) -> None:
    text, at = sides.values, 0
    for row in range(len(sides.offsets) - 1):
        start, end, in_words = np.int64(sides.offsets[row]), sides.offsets[row + 1], False
        while start < end:
            stop = start + 1
            while stop < end and text[stop] != SPACE:
                stop += 1
            is_gap = text[start] == _OPEN
            if is_gap or not in_words:
                if at > found.offsets[row]:
                    at = put_byte(found.values, at, SPACE)
                if is_gap:
                    at = put(found.values, at, text, start, stop)
                else:
                    at = put_byte(found.values, at, _W)
            start, in_words = stop + 1, not is_gap
        found.offsets[row + 1] = at
