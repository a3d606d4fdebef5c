"""Breaking the cycles of unary rules, on which a decoder would never finish a span.

Edges are taken from the best to the worst, and one that would close a cycle is dropped. So each
dropped edge is the worst on a cycle whose other edges all stay. A topological order is kept up as
edges arrive (Pearce and Kelly's algorithm): an edge that agrees with it needs no search, and any
other searches only the nodes that lie between its ends.
"""

from collections.abc import Sequence

import numpy as np

from .index import Index, pack, unpack


def closes_cycle(labels: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Which to drop of some unary rules, given the best first as the numbers of their labels."""
    # Rules on one edge, which differ in their target words, share the fate of the best.
    edges = Index()
    rows = edges.add(pack(labels, gaps))
    parents, children = unpack(edges.keys())
    graph = _Acyclic(max(parents.max(initial=0), children.max(initial=0)) + 1)
    return ~np.fromiter(map(graph.add, parents.tolist(), children.tolist()), np.bool_)[rows]


class _Acyclic:
    def __init__(self, size: int) -> None:
        self._ranks = list(range(size))
        self._children: list[set[int]] = [set() for _ in range(size)]
        self._parents: list[set[int]] = [set() for _ in range(size)]

    def add(self, parent: int, child: int) -> bool:
        """Add the edge and say so, unless it closes a cycle."""
        ranks = self._ranks
        if ranks[parent] >= ranks[child]:
            between = range(ranks[child], ranks[parent])
            below = self._reach(child, self._children, between, self._parents[parent])
            if parent == child or not below:
                return False
            above = self._reach(parent, self._parents, between, set())
            moved = above + below
            for node, rank in zip(moved, sorted(ranks[node] for node in moved), strict=True):
                ranks[node] = rank
        self._children[parent].add(child)
        self._parents[child].add(parent)
        return True

    def _reach(
        self, start: int, edges: Sequence[set[int]], between: range, barred: set[int]
    ) -> list[int]:
        """The nodes that `start` leads to, by rank; none if any of them is barred."""
        if start in barred:
            return []
        seen, queue = {start}, [start]
        for node in queue:
            if not barred.isdisjoint(edges[node]):
                return []
            new = [other for other in edges[node] - seen if self._ranks[other] in between]
            seen.update(new)
            queue += new
        return sorted(queue, key=self._ranks.__getitem__)
