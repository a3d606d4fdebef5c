"""Exact k-best projective trees, with first-order or adjacent-sibling scores.

One pass fills Eisner's (1996) chart with the best score of each span, with McDonald and Pereira's
(2006) rule for arcs when there are sibling scores. It keeps no back-pointers. Derivations are then
made only where a tree needs them, as in algorithm 3 of Huang and Chiang (2005): once a tree is
out, each derivation in it finds the next best one of its own span, from the bottom up.

The chart costs O(n³) time and O(n²) memory. Each tree adds O(n) derivations, found by O(n) heap
operations and at worst one scan over the splits of each of its spans.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from .decoding import Trees, checked_request, doubled, empty_tree
from .parts import HEAD, NOBODY, SIBLING, tree_parts
from .skew_heap import HEAP_FIELDS, NONE, merge, pop

# A span is (kind, a, b), where word b may lie on either side of word a.
COMPLETE = 0  # a, with all its descendants on one side, which end at b
INCOMPLETE = 1  # the arc from a to b, with all that lies between them
FACING = 2  # two complete spans, of a and of b, that meet between them
SENTENCE = 3  # a is the root and b the last word
Span = tuple[int, int, int]

UNKNOWN = -2  # a link between derivations that has not been needed yet
BARE_WORD = 0  # the one derivation of every (COMPLETE, a, a)

DERIVATION = np.dtype(
    [
        *HEAP_FIELDS,  # the heap holds the candidates that wait to follow this one
        ("kind", "i8"),
        ("a", "i8"),
        ("b", "i8"),
        ("split", "i8"),
        ("first", "i8"),  # derivations of the two parts; UNKNOWN stands for the best
        ("second", "i8"),
        ("successor", "i8"),  # the next best derivation of the same span, or NONE
        ("is_best", "?"),
    ],
    align=True,
)
SPANS_PER_WORD = 3  # a tree has at most one span of each kind for each word
RECORDS_PER_SPAN = 5  # the best derivations of two parts, and three candidates

_NO_SIBLINGS = np.zeros((0, 0, 0), np.float32)


class Chart(NamedTuple):
    arcs: np.ndarray  # (head, dependent)
    siblings: np.ndarray  # (head, sibling, dependent), or empty
    best: np.ndarray  # (kind, a, b): the span's best score


class Forest(NamedTuple):
    derivations: np.ndarray
    size: np.ndarray  # (1,): how many of them are in use
    best: np.ndarray  # (kind, a, b): the span's best derivation, or UNKNOWN


def k_best_projective(arcs: np.ndarray, k: int, siblings: np.ndarray | None = None) -> Trees:
    """The k best projective trees in which exactly one word depends on the root.

    `arcs[h, d]` scores head h for dependent d, and position 0 is the root. `siblings[h, s, d]` is
    added for each of the tree's `sibling_triples`. A score of -inf or NaN forbids its arc or
    triple, so fewer than k trees may come back, or none. `heads[i, d - 1]` is the head of word d
    in tree i.
    """
    arcs, k = checked_request(arcs, k)
    if siblings is None:
        siblings = _NO_SIBLINGS
    elif siblings.shape == (len(arcs),) * 3:
        siblings = np.require(siblings, np.float32, ["C", "A", "W"])
    else:
        raise ValueError(f"siblings has shape {siblings.shape}; it must be {(len(arcs),) * 3}")
    return _decode(arcs, siblings, k) if len(arcs) > 1 else empty_tree()


def sibling_triples(heads: np.ndarray) -> np.ndarray:
    """Rows (h, s, d) where s and d are adjacent children on one side of word h, s the nearer."""
    parts = tree_parts(np.array([heads], np.int64))[0]
    triples = np.column_stack([parts[:, HEAD], parts[:, SIBLING], np.arange(len(parts)) + 1])
    return triples[parts[:, SIBLING] != NOBODY]


@njit(cache=True, nogil=True)
def _max_sum(first: np.ndarray, second: np.ndarray) -> float:
    best = -np.inf
    for i in range(len(first)):
        score = first[i] + second[i]
        best = score if score > best else best
    return best


@njit(cache=True, nogil=True)
def _best_after_sibling(chart: Chart, head: int, dependent: int) -> float:
    """The best score of an incomplete span under the second-order rule."""
    arc = np.float64(chart.arcs[head, dependent])
    best = chart.best[COMPLETE, dependent, head + (1 if head < dependent else -1)] + arc
    for sibling in range(min(head, dependent) + 1, max(head, dependent)):
        parts = chart.best[INCOMPLETE, head, sibling] + chart.best[FACING, dependent, sibling]
        score = parts + (arc + chart.siblings[head, sibling, dependent])
        best = score if score > best or best != best else best
    return best


@njit(cache=True, nogil=True)
def _fill_chart(arcs: np.ndarray, siblings: np.ndarray) -> Chart:
    size = len(arcs)
    chart = Chart(arcs, siblings, np.zeros((SENTENCE, size, size)))
    complete, incomplete, facing = chart.best[COMPLETE], chart.best[INCOMPLETE], chart.best[FACING]
    by_end = np.zeros((size, size))  # `complete` transposed, so that every scan runs along rows
    for width in range(1, size - 1):
        for i in range(1, size - width):
            j = i + width
            inner = _max_sum(complete[i, i:j], complete[j, i + 1 : j + 1])
            if siblings.size:
                facing[i, j] = facing[j, i] = inner
                incomplete[i, j] = _best_after_sibling(chart, i, j)
                incomplete[j, i] = _best_after_sibling(chart, j, i)
            else:
                incomplete[i, j] = inner + arcs[i, j]
                incomplete[j, i] = inner + arcs[j, i]
            rightward = _max_sum(incomplete[i, i + 1 : j + 1], by_end[j, i + 1 : j + 1])
            complete[i, j] = by_end[j, i] = rightward
            complete[j, i] = by_end[i, j] = _max_sum(incomplete[j, i:j], by_end[i, i:j])
    return chart


@njit(cache=True, nogil=True)
def _rule(chart: Chart, span: Span, split: int) -> tuple[Span, Span, float]:
    """The two parts that a split cuts a span into, and the score for joining them.

    Splits count from a: each falls between the words `near` and `far`.
    """
    kind, a, b = span
    step = 1 if a < b else -1
    near = a + step * split
    far = near + step
    if kind == SENTENCE:
        return (COMPLETE, far, 1), (COMPLETE, far, b), np.float64(chart.arcs[a, far])
    if kind == COMPLETE:
        return (INCOMPLETE, a, far), (COMPLETE, far, b), 0.0
    if kind == FACING:
        return (COMPLETE, a, near), (COMPLETE, b, far), 0.0
    arc = np.float64(chart.arcs[a, b])
    if chart.siblings.size and near != a:
        return (INCOMPLETE, a, near), (FACING, near, b), arc + chart.siblings[a, near, b]
    return (COMPLETE, a, near), (COMPLETE, b, far), arc


@njit(cache=True, nogil=True)
def _span_of(derivation: np.void) -> Span:
    return derivation["kind"], derivation["a"], derivation["b"]


@njit(cache=True, nogil=True)
def _add(forest: Forest, span: Span, split: int, score: float) -> int:
    """A new derivation from the best of both parts."""
    index = forest.size[0]
    forest.size[0] += 1
    new = forest.derivations[index]
    new["kind"], new["a"], new["b"] = span
    new["split"], new["score"], new["is_best"] = split, score, False
    new["first"] = new["second"] = new["successor"] = UNKNOWN
    new["heap_left"] = new["heap_right"] = NONE
    return index


@njit(cache=True, nogil=True)
def _add_next_split(chart: Chart, forest: Forest, span: Span, last: int, ceiling: float) -> int:
    """Derive a span by the split that ranks just after `last`, which scored `ceiling`."""
    best_split, best_score = NONE, -np.inf
    for split in range(abs(span[1] - span[2])):
        first, second, weight = _rule(chart, span, split)
        score = chart.best[first] + chart.best[second] + weight
        if score > best_score and (score < ceiling or (score == ceiling and split > last)):
            best_split, best_score = split, score
    return NONE if best_split == NONE else _add(forest, span, best_split, best_score)


@njit(cache=True, nogil=True)
def _best_derivation(chart: Chart, forest: Forest, span: Span) -> int:
    if span[1] == span[2]:
        return BARE_WORD
    if forest.best[span] == UNKNOWN:
        index = forest.best[span] = _add_next_split(chart, forest, span, NONE, np.inf)
        if index != NONE:
            forest.derivations[index]["is_best"] = True
    return forest.best[span]


@njit(cache=True, nogil=True)
def _unfold(chart: Chart, forest: Forest, tree: int, members: np.ndarray, heads: np.ndarray) -> int:
    """Write a tree's heads, list its derivations with wholes before parts, and count them."""
    members[0] = tree
    done, count = 0, 1
    while done < count:
        whole = forest.derivations[members[done]]
        done += 1
        if whole["kind"] == SENTENCE:
            heads[whole["split"]] = 0
        elif whole["kind"] == INCOMPLETE:
            heads[whole["b"] - 1] = whole["a"]
        if whole["first"] == UNKNOWN:
            first, second, _ = _rule(chart, _span_of(whole), whole["split"])
            whole["first"] = _best_derivation(chart, forest, first)
            whole["second"] = _best_derivation(chart, forest, second)
        for part in (whole["first"], whole["second"]):
            if part != BARE_WORD:
                members[count] = part
                count += 1
    return count


@njit(cache=True, nogil=True)
def _find_successor(chart: Chart, forest: Forest, index: int) -> None:
    """Find the next best derivation of a span, given the successors of this one's parts.

    The first part advances only while the second is at its best, and the split only while both
    are, so that no candidate is reached twice.
    """
    derivations = forest.derivations
    last = derivations[index]
    span, split = _span_of(last), last["split"]
    first, second = derivations[last["first"]], derivations[last["second"]]
    heap = pop(derivations, index)
    if first["is_best"] and second["is_best"]:
        heap = merge(derivations, heap, _add_next_split(chart, forest, span, split, last["score"]))
    weight = _rule(chart, span, split)[2]
    next_first = first["successor"] if second["is_best"] else NONE
    for one, other in ((next_first, last["second"]), (last["first"], second["successor"])):
        if one != NONE and other != NONE:
            score = derivations[one]["score"] + derivations[other]["score"] + weight
            new = _add(forest, span, split, score)
            derivations[new]["first"], derivations[new]["second"] = one, other
            heap = merge(derivations, heap, new)
    last["successor"] = heap


@njit(cache=True, nogil=True)
def _new_forest(n: int, capacity: int) -> Forest:
    best = np.full((SENTENCE + 1, n + 1, n + 1), UNKNOWN, np.int32)
    forest = Forest(np.empty(capacity, DERIVATION), np.ones(1, np.int64), best)
    bare = forest.derivations[BARE_WORD]
    bare["score"], bare["successor"], bare["is_best"] = 0.0, NONE, True
    return forest


@njit(cache=True, nogil=True)
def _decode(arcs: np.ndarray, siblings: np.ndarray, k: int) -> Trees:
    n = len(arcs) - 1
    chart = _fill_chart(arcs, siblings)
    members = np.empty(SPANS_PER_WORD * n, np.int64)
    room_per_tree = RECORDS_PER_SPAN * len(members)
    forest = _new_forest(n, 2 * room_per_tree)
    heads, scores = np.empty((1, n), np.int32), np.empty(1)
    found = 0
    tree = _best_derivation(chart, forest, (SENTENCE, 0, n))
    while tree != NONE:
        if found == len(scores):
            heads, scores = doubled(heads), doubled(scores)
        if forest.size[0] + room_per_tree > len(forest.derivations):
            forest = Forest(doubled(forest.derivations), forest.size, forest.best)
        count = _unfold(chart, forest, tree, members, heads[found])
        scores[found] = forest.derivations[tree]["score"]
        found += 1
        if found == k:
            break
        for index in members[:count][::-1]:
            if forest.derivations[index]["successor"] == UNKNOWN:
                _find_successor(chart, forest, index)
        tree = forest.derivations[tree]["successor"]
    return heads[:found], scores[:found]
