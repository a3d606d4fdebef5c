"""Clustering the labels of both sides by the labels that they are aligned to."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .options import Distance

#: Distances that agree to so many places are equal, and then the commoner labels merge first.
_PLACES = 9


class Merge(NamedTuple):
    side: int
    #: The row or column that stands for both afterwards, and the other.
    kept: int
    gone: int
    distance: float
    #: The counts after it. They are overwritten by the next.
    counts: np.ndarray


def _x_log_x(x: np.ndarray) -> np.ndarray:
    return x * np.log2(np.maximum(x, 1e-300))


def _mixing(p: np.ndarray, q: np.ndarray, m: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The entropy that is added by pooling shares `p` and `q`, which have weights `m` and `n`."""
    return m * _x_log_x(p) + n * _x_log_x(q) - (m + n) * _x_log_x((m * p + n * q) / (m + n))


#: What one label of the other side adds to a distance, given its share in two distributions and
#: the share of all nodes that each of those has.
_TERMS: dict[str, Callable[..., np.ndarray]] = {
    Distance.l1: lambda p, q, m, n: np.abs(p - q),
    Distance.hellinger: lambda p, q, m, n: (np.sqrt(p) - np.sqrt(q)) ** 2 / 2,
    Distance.jensen_shannon: lambda p, q, m, n: _mixing(p, q, np.array(0.5), np.array(0.5)),
    Distance.information: _mixing,
}


def mutual_information(counts: np.ndarray) -> float:
    """In bits."""
    shares = counts / counts.sum()
    margins = _x_log_x(shares.sum(0)).sum() + _x_log_x(shares.sum(1)).sum()
    return max(float(_x_log_x(shares[shares > 0]).sum() - margins), 0.0)


def merges(counts: np.ndarray, distance: str, at_once: bool) -> Iterator[Merge]:
    """Merge the closest rows or columns, until there is one of each. None may be empty.

    Greedily, a merged label has the pooled counts, and the other side's distances follow. At once,
    it has the weighted mean of its members' first distances (average linkage).
    """
    counts, term = counts.astype(np.float64), _TERMS[distance]
    total = counts.sum()
    tables = counts, counts.T
    sizes = [table.sum(1) for table in tables]
    alive = [np.ones(len(table), np.bool_) for table in tables]

    def from_label(side: int, label: int) -> np.ndarray:
        rows, found = np.flatnonzero(alive[side]), np.full(len(alive[side]), np.inf)
        shares = tables[side][np.ix_(rows, alive[1 - side])] / sizes[side][rows, None]
        own, weights = shares[rows.searchsorted(label)], sizes[side] / total
        found[rows] = term(own, shares, weights[label], weights[rows, None]).sum(1)
        found[label] = np.inf
        return found

    def by_column(side: int, column: np.ndarray) -> np.ndarray:
        shares, weights = (column / sizes[side])[alive[side]], sizes[side][alive[side]] / total
        return term(shares[:, None], shares, weights[:, None], weights)

    distances = [np.stack([from_label(s, n) for n in range(len(tables[s]))]) for s in range(2)]
    for _ in range(sum(counts.shape) - 2):
        least, side = min(
            (round(float(each.min()), _PLACES), s) for s, each in enumerate(distances)
        )
        own, table, size, other = distances[side], tables[side], sizes[side], 1 - side
        pair = divmod(int(np.argmax(own <= least + 10.0**-_PLACES)), len(own))
        kept, gone = sorted(pair, key=lambda label: (-size[label], label))
        if not at_once:
            change = by_column(other, table[kept] + table[gone])
            change -= by_column(other, table[kept]) + by_column(other, table[gone])
            distances[other][np.ix_(alive[other], alive[other])] += change
        mean = np.average(own[[kept, gone]], 0, size[[kept, gone]])
        table[kept], table[gone] = table[kept] + table[gone], 0
        size[kept], alive[side][gone] = size[kept] + size[gone], False
        own[kept] = own[:, kept] = mean if at_once else from_label(side, kept)
        own[gone] = own[:, gone] = np.inf
        yield Merge(side, kept, gone, max(least, 0.0), counts)
