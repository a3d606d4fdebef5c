"""Making one word alignment of two directional ones (Koehn, Och and Marcu 2003).

Forward links give each target word at most one source word, and reverse links the other way round,
though any links are accepted. Growing starts from the intersection and adds, until none is left,
each link of the union that touches a chosen one and has a word without a link. `final` then adds
the forward and then the reverse links that have such a word, and `final-and` those that have two.

The result depends on the order in which links are tried. It is that of fast_align's `atools`, by
source and then target position; Moses's `symal` goes round the neighbours of each chosen link.
There is no grid, so time and memory depend on the number of links and not on their positions.

Links are `Rows` with a row for each sentence pair, of `pack`ed source and target positions.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .index import pack, unpack
from .kernels import in_place
from .link_methods import METHODS, check_method
from .rows import Rows

_FORWARD, _REVERSE, _BOTH = 1, 2, 3
#: What the next source position adds to a packed link.
_NEXT_SOURCE = 1 << 32
#: How many words without a link the last step asks of a link. None has three.
_FINAL = {"grow-diag": 3, "grow-diag-final": 1, "grow-diag-final-and": 2}


class _Union(NamedTuple):
    """The sorted links of both directions, with their words numbered over all pairs."""

    links: Rows
    directions: np.ndarray
    sources: np.ndarray
    targets: np.ndarray


class _Growth(NamedTuple):
    chosen: np.ndarray
    touching: np.ndarray
    free_sources: np.ndarray
    free_targets: np.ndarray


def directional_links(scores: Iterable[np.ndarray]) -> tuple[Rows, Rows]:
    """Forward and reverse links: each word with its best partner, if that scores above 0.

    A pair's scores are (direction, source word, target word).
    """
    forward, reverse = [], []
    for both in scores:
        targets, sources = _best(both[0].T)
        forward.append(pack(sources, targets))
        reverse.append(pack(*_best(both[1])))
    return _joined(forward), _joined(reverse)


def _best(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(scores.max(axis=1, initial=0) > 0)
    return rows, scores.argmax(axis=1)[rows] if len(rows) else rows


def _joined(rows: list[np.ndarray]) -> Rows:
    values = np.concatenate([np.zeros(0, np.int64), *rows])
    return Rows.from_lengths(np.array(list(map(len, rows)), np.int64), values)


def transposed(links: Rows) -> Rows:
    sources, targets = unpack(links.values)
    return Rows(links.offsets, pack(targets, sources))


def positions(links: Rows) -> Iterator[list[tuple[int, int]]]:
    """The source and target positions of each pair's links."""
    every = list(zip(*(side.tolist() for side in unpack(links.values)), strict=True))
    return (every[start:stop] for start, stop in pairwise(links.offsets.tolist()))


def symmetrize(forward: Rows, reverse: Rows, method: str) -> Rows:
    """The sorted links of each pair. Those given may be in any order, and repeated."""
    check_method(method, METHODS)
    union = _union(forward, reverse)
    if method in _FINAL:
        growth = _Growth(
            *(np.full(len(union.directions), fill) for fill in [False] * 2 + [True] * 2)
        )
        _grow(union, growth, _FINAL[method])
        chosen = growth.chosen
    else:
        needed = {"union": 0, "forward": _FORWARD, "reverse": _REVERSE, "intersection": _BOTH}
        chosen = union.directions & needed[method] == needed[method]
    return _grouped(union.links.owners()[chosen], union.links.values[chosen], forward.size)


def _grouped(owners: np.ndarray, links: np.ndarray, n_pairs: int) -> Rows:
    return Rows.from_lengths(np.bincount(owners, minlength=n_pairs), links)


def _union(forward: Rows, reverse: Rows) -> _Union:
    owners = np.append(forward.owners(), reverse.owners())
    links = np.append(forward.values, reverse.values)
    directions = np.repeat([_FORWARD, _REVERSE], [len(forward.values), len(reverse.values)])
    sources, targets = (
        np.unique(pack(owners, side), return_inverse=True)[1] for side in unpack(links)
    )
    _, firsts, places = np.unique(pack(sources, targets), return_index=True, return_inverse=True)
    merged = np.zeros(len(firsts), np.int64)
    np.bitwise_or.at(merged, places, directions)
    distinct = _grouped(owners[firsts], links[firsts], forward.size)
    return _Union(distinct, merged, sources[firsts], targets[firsts])


@in_place
def _grow(union: _Union, growth: _Growth, final: int) -> None:
    for pair in range(len(union.links.offsets) - 1):
        start, stop = union.links.offsets[pair], union.links.offsets[pair + 1]
        for link in range(start, stop):
            if union.directions[link] == _BOTH:
                _choose(union, growth, link, start, stop)
        growing = True
        while growing:
            growing = False
            for link in range(start, stop):
                if growth.touching[link] and _free_words(union, growth, link):
                    _choose(union, growth, link, start, stop)
                    growing = True
        for direction in (_FORWARD, _REVERSE):
            for link in range(start, stop):
                if union.directions[link] & direction and _free_words(union, growth, link) >= final:
                    _choose(union, growth, link, start, stop)


@in_place
def _free_words(union: _Union, growth: _Growth, link: int) -> int:
    return growth.free_sources[union.sources[link]] + growth.free_targets[union.targets[link]]


@in_place
def _choose(union: _Union, growth: _Growth, link: int, start: int, stop: int) -> None:
    growth.chosen[link] = True
    growth.free_sources[union.sources[link]] = growth.free_targets[union.targets[link]] = False
    links = union.links.values
    for step in range(-1, 2):
        middle = links[link] + step * _NEXT_SOURCE
        other = start + np.searchsorted(links[start:stop], middle - 1)
        while other < stop and links[other] <= middle + 1:
            growth.touching[other] = True
            other += 1
