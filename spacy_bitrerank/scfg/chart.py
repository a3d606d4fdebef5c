"""CKY over a trie of source sides, for rules with any number of labelled gaps.

Spans are visited from the last start to the first, and from short to long. A dot is a trie node
that matches from the current start to some end; only the current start's dots are kept. The glue
rules then join cells from left to right. As spans are limited, the cost is linear in the words.
"""

from typing import NamedTuple

import numpy as np

from .cube import Model, Pool, fill_cell, new_candidate, push_corner
from .index import ABSENT, find_pair
from .kernels import in_place
from .lm import END, advance

TRIE_ROOT = 0
#: The first two of a sentence's own rules: GOAL -> [any], and GOAL -> [GOAL] [any].
OPENING_GLUE, JOINING_GLUE, FIRST_OWN_RULE = range(3)
DOT = np.dtype(
    [
        ("node", np.int32),
        ("previous", np.int32),
        ("child", np.int32),  # The best item for the last symbol, or ABSENT after a word.
        ("gaps", np.int32),
    ]
)


class Trie(NamedTuple):
    #: Finds a node's child by symbol; the node is one more than the number found.
    slots: np.ndarray
    #: For each node, its best rule or ABSENT.
    best_rules: np.ndarray


class Chart(NamedTuple):
    words: np.ndarray
    #: [start, length] -> the first and the stop of the sentence's own rules for that span.
    own_rules: np.ndarray
    #: [start, length] -> the first and the stop row of the cell's items.
    cells: np.ndarray
    #: [end] -> the same for the glue items.
    glued: np.ndarray
    dots: np.ndarray
    #: [length] -> where the dots of that length start.
    dot_starts: np.ndarray


@in_place
def search(model: Model, trie: Trie, chart: Chart, pool: Pool) -> tuple[int, float]:
    """The best item for the whole sentence, and its score. Void if the pool has overflowed."""
    n_words, max_span = len(chart.words), chart.cells.shape[1] - 1
    for start in range(n_words - 1, -1, -1):
        chart.dots[0].node, chart.dots[0].gaps = TRIE_ROOT, 0
        chart.dot_starts[0], chart.dot_starts[1] = 0, 1
        for length in range(1, min(max_span, n_words - start) + 1):
            _parse_span(model, trie, chart, pool, start, length)
    for end in range(1, n_words + 1):
        _glue(model, chart, pool, end)
    best, best_score = ABSENT, -np.inf
    for row in range(chart.glued[n_words, 0], chart.glued[n_words, 1]):
        ending, _ = advance(model.lm, np.int64(pool.items[row].state), np.int64(END))
        score = pool.items[row].score + model.lm_weight * ending
        if score > best_score:
            best, best_score = row, score
    return best, best_score


@in_place
def _parse_span(
    model: Model, trie: Trie, chart: Chart, pool: Pool, start: int, length: int
) -> None:
    starts = chart.dot_starts
    starts[length + 1] = starts[length]
    word = np.int64(chart.words[start + length - 1])
    for dot in range(starts[length - 1], starts[length]):
        _move_dot(trie, chart, pool, dot, word, np.int64(ABSENT), length)
    for matched in range(1, length):
        _move_over_cell(trie, chart, pool, start, matched, length)

    for dot in range(starts[length], starts[length + 1]):
        rule = trie.best_rules[chart.dots[dot].node]
        if rule != ABSENT:
            row, step = new_candidate(pool), chart.dots[dot]
            while step.gaps:
                if step.child != ABSENT:
                    pool.children[row, step.gaps - 1] = step.child
                step = chart.dots[step.previous]
            push_corner(model, pool, row, rule)
    for own in range(chart.own_rules[start, length, 0], chart.own_rules[start, length, 1]):
        push_corner(model, pool, new_candidate(pool), ~own)
    chart.cells[start, length, 0], chart.cells[start, length, 1] = fill_cell(model, pool, length)
    # Rules that begin with a gap can now use this cell.
    _move_over_cell(trie, chart, pool, start, np.int64(0), length)


@in_place
def _move_over_cell(
    trie: Trie, chart: Chart, pool: Pool, start: int, matched: int, length: int
) -> None:
    """Extend the dots of `matched` words to `length` words by each label of the cell between."""
    cell = chart.cells[start + matched, length - matched]
    row = cell[0]
    while row < cell[1]:
        gap = ~np.int64(pool.items[row].label)
        for dot in range(chart.dot_starts[matched], chart.dot_starts[matched + 1]):
            _move_dot(trie, chart, pool, dot, gap, row, length)
        row = pool.items[row].group_stop


@in_place
def _move_dot(
    trie: Trie, chart: Chart, pool: Pool, dot: int, symbol: int, child: int, length: int
) -> None:
    found = find_pair(trie.slots, np.int64(chart.dots[dot].node), symbol)
    if found == ABSENT:
        return
    if chart.dot_starts[length + 1] == len(chart.dots):
        pool.usage[0].overflow = 1
        return
    moved = chart.dots[chart.dot_starts[length + 1]]
    chart.dot_starts[length + 1] += 1
    moved.node, moved.previous, moved.child = found + 1, dot, child
    moved.gaps = chart.dots[dot].gaps + (child != ABSENT)


@in_place
def _glue(model: Model, chart: Chart, pool: Pool, end: int) -> None:
    for start in range(max(0, end - chart.cells.shape[1] + 1), end):
        if start and chart.glued[start, 0] == chart.glued[start, 1]:
            continue
        child = chart.cells[start, end - start, 0]
        while child < chart.cells[start, end - start, 1]:
            row = new_candidate(pool)
            pool.children[row, 0] = chart.glued[start, 0] if start else child
            pool.children[row, 1] = child
            push_corner(model, pool, row, ~(JOINING_GLUE if start else OPENING_GLUE))
            child = pool.items[child].group_stop
    chart.glued[end, 0], chart.glued[end, 1] = fill_cell(model, pool, end)
