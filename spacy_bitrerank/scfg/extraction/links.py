"""Reading word links, which are written `0-0 2-1`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ...errors import BitrerankError
from ..kernels import in_place
from ..rows import Rows
from ..strings import SPACE, ZERO, as_bytes

_HYPHEN = ord("-")
_MAX_DIGITS = 9


def read_links(texts: pa.Array | pa.ChunkedArray, name: str, lines: Sequence[int]) -> Rows:
    """For each text its distinct (source, target) positions, sorted.

    `name` and `lines` say where the texts are from, for the message about a malformed one.
    """
    text = as_bytes(texts)
    offsets = np.zeros(text.size + 1, np.int32)
    keys = np.empty((text.offsets[-1] - text.offsets[0]) // 3 + 1, np.int64)
    row, place = _scan(text, offsets, keys)
    if row < text.size:
        found = text.values[place : text.offsets[row + 1]].tobytes().decode().split(" ")[0]
        raise BitrerankError(
            f"{name}, line {lines[row]}: {found[:40]!r} is not a link. Write links such as 0-0 "
            "2-1, source word first and counted from 0, with spaces between them."
        )
    keys = keys[: offsets[-1]]
    return Rows(offsets, np.stack([keys >> 32, keys], axis=1).astype(np.int32))


@in_place
def _scan(text: Rows, offsets: np.ndarray, keys: np.ndarray) -> tuple[int, int]:
    """Return the row and the place of the first fault. With none, the row is past the last."""
    count, chars = 0, text.values
    for row in range(len(offsets) - 1):
        place, stop = text.offsets[row], text.offsets[row + 1]
        while place < stop:
            if chars[place] == SPACE:
                place += 1
                continue
            source, middle = _number(chars, place, stop)
            target, end = _number(chars, middle + 1, stop)
            if min(source, target) < 0 or chars[middle] != _HYPHEN:
                return row, place
            if end < stop and chars[end] != SPACE:
                return row, place
            keys[count], count, place = source << 32 | target, count + 1, end
        count = _sort_distinct(keys, offsets[row], count)
        offsets[row + 1] = count
    return len(offsets) - 1, 0


@in_place
def _number(chars: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    """Its value, or -1, and its end."""
    value, place = 0, start
    while place < min(stop, start + _MAX_DIGITS) and ZERO <= chars[place] <= ZERO + 9:
        value, place = 10 * value + (chars[place] - ZERO), place + 1
    return value if place > start else -1, place


@in_place
def _sort_distinct(keys: np.ndarray, start: int, stop: int) -> int:
    """Shell's sort, which is quick on links, as they are nearly sorted. Return the new end."""
    gap = stop - start
    while gap > 1:
        gap = gap // 3 + 1 if gap > 64 else 1
        for place in range(start + gap, stop):
            key, hole = keys[place], place
            while hole - gap >= start and keys[hole - gap] > key:
                keys[hole], hole = keys[hole - gap], hole - gap
            keys[hole] = key
    end = start
    for place in range(start, stop):
        if end == start or keys[place] != keys[end - 1]:
            keys[end], end = keys[place], end + 1
    return end
