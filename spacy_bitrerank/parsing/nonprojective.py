"""Exact k-best trees whose arcs may cross, after Camerini, Fratta and Maffioli (1980).

Chu-Liu-Edmonds contracts cycles of best arcs into groups, then expands them into the best tree.
The same contraction shows which arc of that tree costs least to give up. The second best tree is
the best one without that arc, and the trees that remain fall into two subsets, with the arc and
without it. Subsets wait in a heap, each under the score of its own second best tree.

An arc from the root ranks below every other arc, whatever its score. That ranks trees first by
how few words depend on the root, so single-rooted trees come out first at no extra cost, and the
search stops where they end.

Each tree takes two dense contractions: O(k n²) time in all, and O(n² + k n) memory.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from .decoding import Trees, checked_request, doubled, empty_tree
from .skew_heap import HEAP_FIELDS, NONE, merge, pop

ROOT = 0
ALL_TREES = 0  # the first subset, which has no constraint
HIGHEST_SCORE = float(np.finfo(np.float32).max)  # stands for +inf, which cannot be subtracted

SUBSET = np.dtype(
    [
        *HEAP_FIELDS,  # scored by the subset's second best tree
        ("parent", "i8"),  # the subset that one more constraint narrows to this one
        ("head", "i8"),  # the arc of that constraint
        ("dependent", "i8"),
        ("is_required", "?"),  # otherwise it is banned
        ("tree", "i8"),  # the subset's best tree, as a row of the output
        ("weakest", "i8"),  # a word whose arc in that tree is not in the second best
    ],
    align=True,
)

# A word, or a contracted cycle of groups. Group w is word w, and cycles follow the words.
GROUP = np.dtype(
    [
        ("head", "i8"),  # the best arc into the group
        ("dependent", "i8"),
        ("score", "f8"),  # what that arc gains over the arcs inside the group that it displaces
        ("lead", "f8"),  # and over the next best arc from the same head
        ("cycle", "i8"),  # the group that this one was contracted into, or NONE
        ("is_displaced", "?"),  # the tree enters this group by the arc of an enclosing one
    ],
    align=True,
)


class Graph(NamedTuple):
    entering: np.ndarray  # (group, head): the best gain of an arc from that head into the group
    groups: np.ndarray
    outermost: np.ndarray  # (word,): the largest group so far that holds the word
    displaced: np.ndarray  # (word,): the score lost by entering that group at this word


def k_best_nonprojective(arcs: np.ndarray, k: int) -> Trees:
    """The k best trees in which exactly one word depends on the root. Arcs may cross.

    `arcs[h, d]` scores head h for dependent d, and position 0 is the root. A score of -inf or NaN
    forbids its arc, so fewer than k trees may come back, or none. `heads[i, d - 1]` is the head of
    word d in tree i.
    """
    arcs, k = checked_request(arcs, k)
    if len(arcs) == 1:
        return empty_tree()
    heads, scores = _decode(arcs, k)
    order = np.argsort(-scores, kind="stable")  # rounding may have swapped near ties
    return heads[order], scores[order]


@njit(cache=True, nogil=True)
def _load(graph: Graph, arcs: np.ndarray, subsets: np.ndarray, index: int) -> None:
    """Start afresh, with the arcs that a subset allows."""
    entering = graph.entering
    for word in range(len(arcs)):
        graph.outermost[word], graph.displaced[word] = word, 0.0
        for head in range(len(arcs)):
            score = np.float64(arcs[head, word])
            entering[word, head] = min(score, HIGHEST_SCORE) if score > -np.inf else -np.inf
    while index != ALL_TREES:
        subset = subsets[index]
        if subset["is_required"]:
            for head in range(len(arcs)):
                if head != subset["head"]:
                    entering[subset["dependent"], head] = -np.inf
        else:
            entering[subset["dependent"], subset["head"]] = -np.inf
        index = subset["parent"]


@njit(cache=True, nogil=True)
def _choose_arc(graph: Graph, index: int) -> None:
    """Give a group its best arc from outside, from the root only if there is no other."""
    entering, outermost, displaced = graph.entering, graph.outermost, graph.displaced
    head, best = ROOT, -np.inf
    for word in range(1, len(outermost)):
        if entering[index, word] > best and outermost[word] != index:
            head, best = word, entering[index, word]
    group = graph.groups[index]
    group["head"], group["score"] = head, entering[index, head]
    best = runner_up = -np.inf
    for word in range(1, len(outermost)):
        if outermost[word] == index:
            gain = entering[word, head] - displaced[word]
            displaced[word] += group["score"]
            if gain > best:
                group["dependent"] = word
            best, runner_up = max(best, gain), max(runner_up, min(best, gain))
    group["lead"] = best - runner_up


@njit(cache=True, nogil=True)
def _closes_cycle(graph: Graph, newest: int) -> bool:
    """Whether the arcs chosen so far lead from the newest group back to it."""
    index = graph.outermost[graph.groups[newest]["head"]]
    while ROOT < index < newest:
        index = graph.outermost[graph.groups[index]["head"]]
    return index == newest


@njit(cache=True, nogil=True)
def _contract(graph: Graph, member: int, cycle: int) -> None:
    """Make the cycle that runs through `member` into the group numbered `cycle`."""
    entering, groups, outermost = graph.entering, graph.groups, graph.outermost
    for head in range(len(outermost)):
        entering[cycle, head] = -np.inf
    while groups[member]["cycle"] == NONE:
        groups[member]["cycle"] = cycle
        score = groups[member]["score"]
        for head in range(len(outermost)):
            entering[cycle, head] = max(entering[cycle, head], entering[member, head] - score)
        member = outermost[groups[member]["head"]]
    for word in range(1, len(outermost)):
        if groups[outermost[word]]["cycle"] == cycle:
            outermost[word] = cycle


@njit(cache=True, nogil=True)
def _best_tree(graph: Graph, heads: np.ndarray) -> int:
    """Write the best tree and count the groups, or return NONE if no tree has a single root."""
    groups = graph.groups
    index, count, roots = 1, len(heads) + 1, 0
    for group in groups:
        group["cycle"], group["is_displaced"] = NONE, False
    while index < count:
        _choose_arc(graph, index)
        roots += groups[index]["head"] == ROOT
        if roots > 1 or groups[index]["score"] == -np.inf:
            return NONE
        if _closes_cycle(graph, index):
            _contract(graph, index, count)
            count += 1
        index += 1
    for index in range(count - 1, ROOT, -1):
        if not groups[index]["is_displaced"]:
            inner = groups[index]["dependent"]
            heads[inner - 1] = groups[index]["head"]
            while inner != index:
                groups[inner]["is_displaced"] = True
                inner = groups[inner]["cycle"]
    return count


@njit(cache=True, nogil=True)
def _weakest_arc(graph: Graph, count: int, heads: np.ndarray) -> tuple[int, float]:
    """The word of the best tree whose arc costs least to give up, and that cost."""
    size = len(heads) + 1
    dominates = np.zeros((size, size), np.bool_)
    for word in range(1, size):
        ancestor = word
        while ancestor != ROOT:
            dominates[ancestor, word] = True
            ancestor = heads[ancestor - 1]
    weakest, least = NONE, np.inf
    for index in range(1, count):
        group = graph.groups[index]
        if group["is_displaced"]:
            continue
        # A new head below the group would close a cycle, and the root would gain a second child.
        cost = group["lead"]
        for head in range(1, size):
            if head != group["head"] and not dominates[group["dependent"], head]:
                cost = min(cost, group["score"] - graph.entering[index, head])
        if cost < least:
            weakest, least = group["dependent"], cost
    return weakest, least


@njit(cache=True, nogil=True)
def _rank(graph: Graph, count: int, solved: np.ndarray, known: np.ndarray) -> tuple[int, float]:
    """As `_weakest_arc` for the tree `known`, which may only tie with the one just `solved`."""
    for word in range(1, len(known) + 1):
        if solved[word - 1] != known[word - 1]:
            return word, 0.0
    return _weakest_arc(graph, count, known)


@njit(cache=True, nogil=True)
def _divide(subsets: np.ndarray, parent: int, heads: np.ndarray, first: int) -> None:
    """Write the halves of a subset, without its weakest arc and with it, from `first` on."""
    tree, word = subsets[parent]["tree"], subsets[parent]["weakest"]
    for index in range(first, first + 2):
        half = subsets[index]
        half["parent"], half["head"], half["dependent"] = parent, heads[tree, word - 1], word
        half["is_required"] = index > first
        half["tree"] = tree if half["is_required"] else NONE


@njit(cache=True, nogil=True)
def _decode(arcs: np.ndarray, k: int) -> Trees:
    n = len(arcs) - 1
    entering, groups = np.empty((2 * n, n + 1)), np.empty(2 * n, GROUP)
    graph = Graph(entering, groups, np.empty(n + 1, np.int64), np.empty(n + 1))
    heads, scores = np.empty((1, n), np.int32), np.empty(1)
    subsets = np.empty(4, SUBSET)
    subsets[ALL_TREES]["tree"] = NONE
    index, made, found, heap = ALL_TREES, 1, 0, NONE
    while index < made:
        if found == len(scores):
            heads, scores, subsets = doubled(heads), doubled(scores), doubled(subsets)
        subset, solved = subsets[index], heads[found]
        _load(graph, arcs, subsets, index)
        count = _best_tree(graph, solved)
        if count == NONE:
            break
        if subset["tree"] == NONE:
            subset["tree"], scores[found] = found, 0.0
            for word in range(1, n + 1):
                scores[found] += arcs[solved[word - 1], word]
            found += 1
            if found == k:
                break
        subset["weakest"], cost = _rank(graph, count, solved, heads[subset["tree"]])
        if subset["weakest"] != NONE:
            subset["score"] = scores[subset["tree"]] - cost
            subset["heap_left"] = subset["heap_right"] = NONE
            heap = merge(subsets, heap, index)
        index += 1
        if index == made and heap != NONE:
            _divide(subsets, heap, heads, made)
            heap, made = pop(subsets, heap), made + 2
    return heads[:found], scores[:found]
