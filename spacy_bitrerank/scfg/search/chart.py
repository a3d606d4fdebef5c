"""CKY over a trie of source sides, for rules with any number of labelled gaps.

Spans are visited from the last start to the first, and from short to long. A dot is a trie node
that matches from the current start to some end; only the current start's dots are kept. The glue
rules then join cells from left to right. As spans are limited, the cost is linear in the words.
"""

from typing import NamedTuple

import numpy as np

from ..index import ABSENT, find_pair
from ..kernels import in_place, inlined
from ..lm import END, advance
from .cube import pop_best, push_cube
from .pool import (
    DOTS,
    ENDING,
    GOAL,
    JOINING,
    OPENING,
    Model,
    Pool,
    accept,
    close_cell,
    new_candidate,
    struct,
)

TRIE_ROOT = 0
#: How many listed edges can be checked in the time of one lookup by hash.
_EDGES_PER_LOOKUP = 16
#: `child` is the best item for the last symbol, or ABSENT after a word. `inside` sums the scores
#: of those items, and `promise` adds that of the node's best rule. `outlook` adds the node's own,
#: if the dot has two gaps and may take a third, and is otherwise minus infinity.
DOT = struct(f4="inside promise outlook", i4="node previous child gaps first_edge stop_edge")
#: `words` has the `word_bit` of each word that leaves it, which spares most lookups that fail.
#: The gaps that leave it are listed from `first_edge`, and `outlook` is the best promise beyond it.
NODE = struct(f4="promise outlook", u4="words", i4="rule first_edge stop_edge")
GAP_EDGE = struct(i4="label node")
#: The sentence's own rules for the span, and what `close_cell` returns.
CELL = struct(i4="first_own stop_own first_label first_glued")


class Trie(NamedTuple):
    #: Finds a node's child by symbol; the node is one more than the number found.
    slots: np.ndarray
    #: `rule` is a node's best, or ABSENT, and `promise` its score with a guess at its fluency.
    nodes: np.ndarray
    gap_edges: np.ndarray


class Chart(NamedTuple):
    words: np.ndarray
    #: [end] -> the sum of the marks of the words to be copied before it (see `forcing`).
    marks: np.ndarray
    #: [start, length]
    cells: np.ndarray
    #: [end] -> the best glue item.
    glued: np.ndarray
    dots: np.ndarray
    #: [length] -> where the dots of that length start.
    dot_starts: np.ndarray
    #: [label] -> its best item in the cell at hand, or 0.
    present: np.ndarray
    #: Room for the promises of the cubes that a span may try. Empty means that it tries all.
    promises: np.ndarray


@inlined
def word_bit(word: int) -> np.uint32:
    """`py_func` takes an array."""
    return np.uint32(1) << np.uint32(word & 31)


@in_place
def search(model: Model, trie: Trie, chart: Chart, pool: Pool) -> int:
    """The item for the whole sentence, or ABSENT. Void if the pool has overflowed."""
    n_words, max_span, usage = len(chart.words), chart.cells.shape[1] - 1, pool.usage[0]
    for start in range(n_words - 1, -1, -1):
        root, node = chart.dots[0], trie.nodes[TRIE_ROOT]
        root.node, root.gaps, root.inside = TRIE_ROOT, 0, 0
        root.first_edge, root.stop_edge = node.first_edge, node.stop_edge
        chart.dot_starts[0], chart.dot_starts[1] = 0, 1
        for length in range(1, min(max_span, n_words - start) + 1):
            _parse_span(model, trie, chart, pool, start, length)
            if usage.overflow:
                return ABSENT
    for end in range(1, n_words + 1):
        _glue(model, chart, pool, end)
    row, whole = chart.glued[n_words], pool.items[0]
    while row != ABSENT and not usage.overflow:
        item, cost = pool.items[row], 0.0
        if not model.is_forced:
            cost = model.lm_weight * advance(model.lm, np.int64(item.state), np.int64(END))[0]
        if not model.is_forced or item.state == len(model.reference):
            whole.cost, whole.score, whole.rule, whole.label = (
                cost,
                item.score + cost,
                ~ENDING,
                GOAL,
            )
            whole.signature, whole.first_words, pool.children[0, 0] = 0, 0, row
            accept(pool, 0, 1)
        row = item.next
    return usage.cell if usage.items > usage.cell else ABSENT


@inlined
def _parse_span(
    model: Model, trie: Trie, chart: Chart, pool: Pool, start: int, length: int
) -> None:
    starts, cell = chart.dot_starts, chart.cells[start, length]
    starts[length + 1] = starts[length]
    pool.usage[0].due = chart.marks[start + length] - chart.marks[start]
    word = np.int64(chart.words[start + length - 1])
    for dot in range(starts[length - 1], starts[length]):
        if trie.nodes[chart.dots[dot].node].words & word_bit(word):
            _move_dot(trie, chart, pool, dot, _child(trie, chart, dot, word), ABSENT, length)
    # Phrases have a pop limit of their own.
    for own in range(np.int64(cell.first_own), cell.stop_own):
        push_cube(model, pool, new_candidate(pool), ~own)
    for dot in range(starts[length], starts[length + 1]):
        rule = np.int64(trie.nodes[chart.dots[dot].node].rule)
        if rule != ABSENT and not chart.dots[dot].gaps:
            push_cube(model, pool, new_candidate(pool), rule)
    pop_best(model, pool, length == 1)
    for matched in range(1, length):
        _move_over_cell(trie, chart, pool, start, matched, length)

    # A dot that no symbol extends is not kept, so the later dots move down.
    kept, least = starts[length], _threshold(chart, length, np.bool_(False))
    least_outlook = _threshold(chart, length, np.bool_(True))
    for dot in range(starts[length], starts[length + 1]):
        step, node = chart.dots[dot], trie.nodes[chart.dots[dot].node]
        if node.rule != ABSENT and step.gaps and step.promise >= least:
            row = new_candidate(pool)
            while step.gaps:
                if step.child != ABSENT:
                    pool.children[row, step.gaps - 1] = step.child
                step = chart.dots[step.previous]
            push_cube(model, pool, row, np.int64(node.rule))
        step = chart.dots[dot]
        if -np.inf < step.outlook < least_outlook:
            step.stop_edge = step.first_edge
        if node.words or step.first_edge < step.stop_edge:
            chart.dots[kept], kept = step, kept + 1
    starts[length + 1] = kept
    pop_best(model, pool, np.bool_(False))
    cell.first_label, cell.first_glued = close_cell(model, pool)
    # Rules that begin with a gap can now use this cell.
    _move_over_cell(trie, chart, pool, start, 0, length)


@inlined
def _threshold(chart: Chart, length: int, of_outlook: bool) -> float:
    """The least promise, or outlook, of a dot that is worth going on with.

    With many labels there are far more cubes than pops. With few, rules of many gaps match in
    every way that a span can be cut.
    """
    heap, dots = chart.promises, chart.dots[chart.dot_starts[length] : chart.dot_starts[length + 1]]
    if not 0 < len(heap) < len(dots):
        return -np.inf
    heap[:] = -np.inf
    for dot in range(len(dots)):
        value = dots[dot].outlook if of_outlook else dots[dot].promise
        if value > heap[0]:
            place, child = 0, 1
            while child < len(heap):
                child += child + 1 < len(heap) and heap[child + 1] < heap[child]
                if heap[child] >= value:
                    break
                heap[place], place, child = heap[child], child, 2 * child + 1
            heap[place] = value
    return heap[0]


@inlined
def _move_over_cell(
    trie: Trie, chart: Chart, pool: Pool, start: int, matched: int, length: int
) -> None:
    """Extend the dots of `matched` words to `length` words by each label of the cell between."""
    first = row = chart.cells[start + matched, length - matched].first_label
    n_labels = 0
    while row != ABSENT:
        chart.present[pool.items[row].label], n_labels = row, n_labels + 1
        row = pool.items[row].next_label
    for dot in range(chart.dot_starts[matched], chart.dot_starts[matched + 1] if n_labels else 0):
        edges = trie.gap_edges[chart.dots[dot].first_edge : chart.dots[dot].stop_edge]
        # Most nodes have fewer gaps to offer than the cell has labels.
        if len(edges) <= _EDGES_PER_LOOKUP * n_labels:
            for number in range(len(edges)):
                row = chart.present[edges[number].label]
                if row:
                    _move_dot(trie, chart, pool, dot, edges[number].node, row, length)
            continue
        row = first
        while row != ABSENT:
            node = _child(trie, chart, dot, ~np.int64(pool.items[row].label))
            _move_dot(trie, chart, pool, dot, node, row, length)
            row = pool.items[row].next_label
    while first != ABSENT:
        chart.present[pool.items[first].label], first = 0, pool.items[first].next_label


@inlined
def _child(trie: Trie, chart: Chart, dot: int, symbol: int) -> int:
    """The node that a symbol leads to, or TRIE_ROOT for none."""
    return find_pair(trie.slots, np.int64(chart.dots[dot].node), symbol) + 1


@inlined
def _move_dot(
    trie: Trie, chart: Chart, pool: Pool, dot: int, node: int, child: int, length: int
) -> None:
    if node == TRIE_ROOT:
        return
    if chart.dot_starts[length + 1] == len(chart.dots):
        pool.usage[0].overflow = DOTS
        return
    moved = chart.dots[chart.dot_starts[length + 1]]
    chart.dot_starts[length + 1] += 1
    moved.node, moved.previous, moved.child = node, dot, child
    moved.gaps = chart.dots[dot].gaps + (child != ABSENT)
    moved.inside = chart.dots[dot].inside + (pool.items[child].score if child != ABSENT else 0)
    moved.promise = moved.inside + trie.nodes[node].promise
    moved.first_edge, moved.stop_edge = trie.nodes[node].first_edge, trie.nodes[node].stop_edge
    is_deep = moved.gaps > 1 and moved.first_edge < moved.stop_edge
    moved.outlook = moved.inside + trie.nodes[node].outlook if is_deep else -np.inf


@inlined
def _glue(model: Model, chart: Chart, pool: Pool, end: int) -> None:
    pool.usage[0].due = chart.marks[end]
    for start in range(max(0, end - chart.cells.shape[1] + 1), end):
        child = chart.cells[start, end - start].first_glued
        if child != ABSENT and (not start or chart.glued[start] != ABSENT):
            row = new_candidate(pool)
            pool.children[row, 0] = chart.glued[start] if start else child
            pool.children[row, 1] = child
            push_cube(model, pool, row, np.int64(~JOINING if start else ~OPENING))
    pop_best(model, pool, np.bool_(False))
    chart.glued[end] = close_cell(model, pool)[0]
