"""Counting hiero rules over a corpus, and pruning them.

Most rules are seen once and pruned. So a first pass counts only 64-bit fingerprints, and a second
spells out the rules that stay. A rule counts once for each sentence pair that has it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .hiero import MAX_SOURCE, MAX_TARGET, PAD, Instances, extract
from .index import ABSENT, Index, pack
from .kernels import in_place
from .progress import Progress, quiet
from .rows import Rows

_CHUNK_PAIRS = 1000
_MIXER = np.uint64(0xD6E8FEB86659FD93)


class Pruning(NamedTuple):
    #: The most frequent rules kept for each source side.
    per_source: int = 12
    #: The least count of a rule with gaps, for each of its source words.
    min_gapped: int = 3
    #: The least count of any other rule, unless one target word is linked to all its source words.
    #: Only such a rule says something that smaller ones cannot.
    min_composed: int = 2
    #: The least share of its source side's count that a rule has.
    min_share: float = 0.005
    #: The same for a rule that drops a word.
    min_dropped_share: float = 0.1


class Counted(NamedTuple):
    """Distinct rules laid out as `Instances` are, each with its most frequent links."""

    sources: np.ndarray
    targets: np.ndarray
    links: np.ndarray
    counts: np.ndarray
    #: How often its source side and its target side were seen, in pruned rules too.
    source_counts: np.ndarray
    target_counts: np.ndarray


def count_rules(
    source: Rows, target: Rows, links: Rows, pruning: Pruning, progress: Progress = quiet
) -> Counted:
    def instances(name: str) -> Iterator[Instances]:
        for start in progress(range(0, source.size, _CHUNK_PAIRS), name):
            yield extract(*(r.part(start, start + _CHUNK_PAIRS) for r in (source, target, links)))

    keys, counts, source_counts, target_counts = _survivors(instances("Counting rules"), pruning)
    kept = Index()
    kept.add(keys)
    sources = np.empty((len(keys), MAX_SOURCE), np.int32)
    targets = np.empty((len(keys), MAX_TARGET), np.int32)
    seen_rules, seen_links = [], []
    for found in instances("Collecting rules"):
        rules = kept.find(_fingerprints(found.sources, found.targets))
        rows = np.flatnonzero(rules != ABSENT)
        sources[rules[rows]], targets[rules[rows]] = found.sources[rows], found.targets[rows]
        seen_rules.append(rules[rows])
        seen_links.append(found.links[rows])
    commonest = _commonest(np.concatenate(seen_rules), np.concatenate(seen_links))
    counted = Counted(sources, targets, commonest, counts, source_counts, target_counts)
    order = np.lexsort((-counts, *sources.T[::-1]))
    return Counted(*(column[order] for column in counted))


def _survivors(chunks: Iterator[Instances], pruning: Pruning) -> tuple[np.ndarray, ...]:
    """The fingerprint of each rule that is kept, its count, and the counts of its two sides."""
    rules, source_sides, target_sides = Index(), Index(), Index()
    votes, facts = [], []
    for found in chunks:
        n_known = len(rules)
        ids = rules.add(_fingerprints(found.sources, found.targets))
        votes.append(ids[_firsts(Index().add(pack(found.pairs, ids)), 0)])
        new = _firsts(ids, n_known)
        sources, targets = found.sources[new], found.targets[new]
        is_gapped = (sources == ~0).any(axis=1)
        n_words = (sources >= 0).sum(axis=1)
        needed = np.where(_is_one_unit(found.links[new], n_words), 1, pruning.min_composed)
        facts.append(
            (
                source_sides.add(_fingerprints(sources)),
                target_sides.add(_fingerprints(targets)),
                np.where(is_gapped, pruning.min_gapped * n_words, needed).astype(np.int32),
                targets[:, 0] == PAD,
            )
        )
    source, target, needed, drops = map(np.concatenate, zip(*facts, strict=True))
    counts = np.bincount(np.concatenate(votes), minlength=len(rules))
    source_counts, target_counts = np.bincount(source, counts), np.bincount(target, counts)

    kept = np.flatnonzero(counts >= np.where(drops, pruning.min_gapped, needed))
    shares = counts[kept] / source_counts[source[kept]]
    kept = kept[shares >= np.where(drops[kept], pruning.min_dropped_share, pruning.min_share)]
    # Among equally frequent rules, the one whose target side is rarer says more.
    kept = kept[np.lexsort((target_counts[target[kept]], -counts[kept], source[kept]))]
    ranks = np.arange(len(kept)) - np.searchsorted(source[kept], source[kept])
    kept = kept[ranks < pruning.per_source]
    return (
        rules.keys()[kept],
        counts[kept],
        source_counts[source[kept]],
        target_counts[target[kept]],
    )


def _is_one_unit(links: np.ndarray, n_words: np.ndarray) -> np.ndarray:
    """Whether some target word is linked to each of the first `n_words` source symbols."""
    shared = links & ((1 << MAX_TARGET) - 1)
    for i in range(1, MAX_SOURCE):
        shared = np.where(i < n_words, shared & (links >> (MAX_TARGET * i)), shared)
    return shared != 0


def _firsts(ids: np.ndarray, n_known: int) -> np.ndarray:
    """Where each new number first appears, in what `Index.add` has returned."""
    highest = np.maximum.accumulate(np.append(n_known - 1, ids))
    return np.flatnonzero(np.diff(highest))


def _commonest(rules: np.ndarray, links: np.ndarray) -> np.ndarray:
    """For each rule, the links that it has most often."""
    bits = MAX_SOURCE * MAX_TARGET
    keys, counts = np.unique((rules.astype(np.int64) << bits) | links, return_counts=True)
    keys = keys[np.lexsort((-counts, keys >> bits))]
    return keys[np.diff(keys >> bits, prepend=ABSENT) > 0] & ((1 << bits) - 1)


def _fingerprints(*sides: np.ndarray) -> np.ndarray:
    prints = np.ones(len(sides[0]), np.uint64)
    for side in sides:
        _mix_in(side, prints)
    return prints.view(np.int64)


@in_place
def _mix_in(side: np.ndarray, prints: np.ndarray) -> None:
    for row in range(len(side)):
        value = prints[row]
        for place in range(side.shape[1]):
            value = (value + np.uint64(side[row, place] - PAD)) * _MIXER
            value ^= value >> np.uint64(32)
        prints[row] = value
