"""Listing the hierarchical rules of word-aligned sentence pairs (Chiang 2007).

A phrase pair has a link inside, and none that leaves it. It is tight if its edge words are all
linked. A tight pair is a rule, also with an unlinked word added at any edge. It gives another for
each way of replacing one or two tight pairs inside it by gaps, if the gaps are not adjacent in the
source and a link remains. A source word without links gives a rule that drops it.
"""

from typing import NamedTuple

import numpy as np

from .kernels import in_place, kernel
from .rows import Rows

MAX_PHRASE = 10
#: Words and gaps on each side of a rule. Their product is the number of bits in a set of links.
MAX_SOURCE, MAX_TARGET = 5, 7
#: Fills a side up to its limit. A gap is `~number` on both sides.
PAD = -3
#: A source word that no rule may contain.
BARRED = -4
_NO_GAP = (-1, -1, -1, -1)
Box = tuple[int, int, int, int]  # Source start and stop, target start and stop.


class Instances(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    #: Bit `i * MAX_TARGET + j` is set if source symbol i is linked to target symbol j.
    links: np.ndarray
    #: The sentence pair that each comes from.
    pairs: np.ndarray


class _Pair(NamedTuple):
    number: int
    source: np.ndarray
    target: np.ndarray
    linked: np.ndarray


def extract(source: Rows, target: Rows, links: Rows) -> Instances:
    """Every rule instance. The values of `links` are pairs of positions."""
    room = 32 * len(source.values)
    while True:
        out = Instances(
            np.empty((room + 1, MAX_SOURCE), np.int32),
            np.empty((room + 1, MAX_TARGET), np.int32),
            np.empty(room + 1, np.int64),
            np.empty(room + 1, np.int32),
        )
        count = _extract(source, target, links, out)
        if count <= room:
            return Instances(*(column[:count] for column in out))
        room = count


@kernel
def _extract(source: Rows, target: Rows, links: Rows, out: Instances) -> np.int64:
    count = np.int64(0)
    for number in range(len(source.offsets) - 1):
        words = source.values[source.offsets[number] : source.offsets[number + 1]]
        others = target.values[target.offsets[number] : target.offsets[number + 1]]
        pair = _Pair(number, words, others, np.zeros((len(words), len(others)), np.bool_))
        source_links, target_links = np.zeros(len(words), np.int64), np.zeros(len(others), np.int64)
        for link in range(links.offsets[number], links.offsets[number + 1]):
            i, j = links.values[link, 0], links.values[link, 1]
            pair.linked[i, j] = True
            source_links[i] += 1
            target_links[j] += 1
        tight = np.empty((len(words) * MAX_PHRASE, 4), np.int64)
        tight = tight[: _find_tight(pair, source_links, target_links, tight)]
        for i in range(len(words)):
            if not source_links[i]:
                count = _emit(pair, (i, i + 1, 0, 0), _NO_GAP, _NO_GAP, out, count)
        for k in range(len(tight)):
            count = _emit_phrases(pair, _box(tight, k), source_links, target_links, out, count)
            count = _emit_gapped(pair, tight, k, out, count)
    return count


@in_place
def _box(boxes: np.ndarray, k: int) -> Box:
    return boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3]


@in_place
def _find_tight(
    pair: _Pair, source_links: np.ndarray, target_links: np.ndarray, tight: np.ndarray
) -> int:
    """List the tight phrase pairs by source start, longest first, and return their number."""
    count = 0
    for start in range(len(pair.source) - 1, -1, -1):
        low, high, inside = len(pair.target), 0, 0
        for stop in range(start + 1, min(start + MAX_PHRASE, len(pair.source)) + 1):
            if not source_links[start] or not source_links[stop - 1]:
                continue
            inside += source_links[stop - 1]
            for j in range(len(pair.target)):
                if pair.linked[stop - 1, j]:
                    low, high = min(low, j), max(high, j + 1)
            arriving = 0
            for j in range(low, high):
                arriving += target_links[j]
            if arriving == inside and high - low <= MAX_PHRASE:
                tight[count, 0], tight[count, 1] = start, stop
                tight[count, 2], tight[count, 3] = low, high
                count += 1
    for k in range(count // 2):
        for side in range(4):
            tight[k, side], tight[count - 1 - k, side] = tight[count - 1 - k, side], tight[k, side]
    return count


@in_place
def _is_unlinked(links: np.ndarray, position: int) -> bool:
    return 0 <= position < len(links) and not links[position]


@in_place
def _emit_phrases(
    pair: _Pair,
    box: Box,
    source_links: np.ndarray,
    target_links: np.ndarray,
    out: Instances,
    count: int,
) -> int:
    """The tight pair, and the same with an unlinked word at any of its edges."""
    start, stop, low, high = box
    for before in range(_is_unlinked(source_links, start - 1) + 1):
        for after in range(_is_unlinked(source_links, stop) + 1):
            for left in range(_is_unlinked(target_links, low - 1) + 1):
                for right in range(_is_unlinked(target_links, high) + 1):
                    loose = (start - before, stop + after, low - left, high + right)
                    count = _emit(pair, loose, _NO_GAP, _NO_GAP, out, count)
    return count


@in_place
def _emit_gapped(pair: _Pair, tight: np.ndarray, k: int, out: Instances, count: int) -> int:
    box = _box(tight, k)
    for a in range(k + 1, len(tight)):
        first = _box(tight, a)
        if first[0] >= box[1]:
            break
        if first[1] > box[1]:
            continue
        count = _emit(pair, box, first, _NO_GAP, out, count)
        for b in range(a + 1, len(tight)):
            second = _box(tight, b)
            if second[0] >= box[1]:
                break
            if second[0] > first[1] and second[1] <= box[1]:
                count = _emit(pair, box, first, second, out, count)
    return count


@in_place
def _emit(pair: _Pair, box: Box, first: Box, second: Box, out: Instances, count: int) -> int:
    """Write a rule if it is allowed, and return the new count, which may exceed the room."""
    gaps = (first[0] >= 0) + (second[0] >= 0)
    n_source = box[1] - box[0] - (first[1] - first[0]) - (second[1] - second[0]) + gaps
    n_target = box[3] - box[2] - (first[3] - first[2]) - (second[3] - second[2]) + gaps
    if n_source > MAX_SOURCE or n_target > MAX_TARGET:
        return count
    row = min(count, len(out.links) - 1)
    # The sides hold positions at first, from which the links are read.
    source, target = out.sources[row], out.targets[row]
    _lay_out(source, box[0], box[1], (first[0], first[1]), (second[0], second[1]))
    _lay_out(target, box[2], box[3], (first[2], first[3]), (second[2], second[3]))
    links = 0
    for i in range(n_source):
        if source[i] >= 0:
            for j in range(n_target):
                if target[j] >= 0 and pair.linked[source[i], target[j]]:
                    links |= 1 << (i * MAX_TARGET + j)
            source[i] = pair.source[source[i]]
            if source[i] == BARRED:
                return count
    for j in range(n_target):
        if target[j] >= 0:
            target[j] = pair.target[target[j]]
    out.links[row], out.pairs[row] = links, pair.number
    return count + 1 if links or not gaps else count


@in_place
def _lay_out(
    side: np.ndarray, position: int, stop: int, first: tuple[int, int], second: tuple[int, int]
) -> None:
    for place in range(len(side)):
        if position >= stop:
            side[place] = PAD
        elif position == first[0]:
            side[place], position = ~0, first[1]
        elif position == second[0]:
            side[place], position = ~1, second[1]
        else:
            side[place], position = position, position + 1
