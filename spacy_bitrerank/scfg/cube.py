"""Cube pruning (Chiang 2007): filling one chart cell with its best items.

A candidate is a rule with an item for each gap. Popping it pushes its neighbours, which have the
next rule or the next item in one gap. Only gaps from the last one changed onwards may change, so
each candidate is reached by one path and no set of visited ones is needed.

An item keeps what the language model needs from it: its first `order - 1` words, whose score is
only an estimate until their context is known, and the state after its last word.
"""

from typing import NamedTuple

import numpy as np

from .kernels import in_place
from .lm import BEGIN, ROOT, Automaton, advance

#: The label of glue items. They start the sentence, so their context is known.
GOAL = -1
#: Where `Item.changed` says that the rule, and no gap, was changed last.
_RULE_CHANGED = -1

RULE = np.dtype(
    [
        ("score", np.float32),
        ("label", np.int32),
        ("start", np.int32),  # Of its target side in `Rules.symbols`.
        ("stop", np.int32),
        ("gaps", np.int16),
        ("has_next", np.bool_),  # The next rule has the same source side, and is no better.
    ],
    align=True,
)
ITEM = np.dtype(
    [
        ("score", np.float64),
        ("estimate", np.float64),  # The language model's score for the first words.
        ("rule", np.int32),  # In the grammar, or `~number` among the sentence's own rules.
        ("label", np.int32),
        ("state", np.int32),
        ("length", np.int32),  # Of the source span.
        ("group_stop", np.int32),  # Where the cell's items with this label end.
        ("first_words", np.int16),
        ("changed", np.int16),
    ],
    align=True,
)


class Rules(NamedTuple):
    records: np.ndarray
    #: The language model's word ids, and `~number` for gaps.
    symbols: np.ndarray


class Model(NamedTuple):
    grammar: Rules
    own: Rules
    lm: Automaton
    lm_weight: float


class Pool(NamedTuple):
    """Items, one to a row. The first `len(heap)` rows hold the current cell's candidates."""

    items: np.ndarray
    first_words: np.ndarray
    children: np.ndarray
    heap: np.ndarray
    #: The candidates that the current cell has accepted. Its length is the pop limit.
    accepted: np.ndarray
    #: One record of `USAGE`.
    usage: np.ndarray


USAGE = np.dtype([("candidates", "i8"), ("heap", "i8"), ("items", "i8"), ("overflow", "i8")])


@in_place
def new_candidate(pool: Pool) -> int:
    """A free row, for the caller to give children to and `push`."""
    usage = pool.usage[0]
    if usage.candidates == len(pool.heap):
        # The search runs on harmlessly, and is repeated with more room.
        usage.overflow = 1
    else:
        usage.candidates += 1
    return usage.candidates - 1


@in_place
def push(model: Model, pool: Pool, row: int, rule: int, changed: int) -> None:
    usage = pool.usage[0]
    if usage.overflow:
        return
    item = pool.items[row]
    item.rule, item.changed = rule, changed
    _score(model, pool, row)
    place = usage.heap
    usage.heap += 1
    while place and pool.items[pool.heap[(place - 1) // 2]].score < item.score:
        pool.heap[place] = pool.heap[(place - 1) // 2]
        place = (place - 1) // 2
    pool.heap[place] = row


@in_place
def push_corner(model: Model, pool: Pool, row: int, rule: int) -> None:
    """Push the best candidate of a cube."""
    push(model, pool, row, np.int64(rule), np.int64(_RULE_CHANGED))


@in_place
def _pop(pool: Pool) -> int:
    heap, items, usage = pool.heap, pool.items, pool.usage[0]
    usage.heap -= 1
    best, moved = heap[0], heap[usage.heap]
    place, child = 0, 1
    while child < usage.heap:
        if child + 1 < usage.heap and items[heap[child + 1]].score > items[heap[child]].score:
            child += 1
        if items[heap[child]].score <= items[moved].score:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = moved
    return best


@in_place
def _record(model: Model, rule: int) -> np.record:
    return model.grammar.records[rule] if rule >= 0 else model.own.records[~rule]


@in_place
def _score(model: Model, pool: Pool, row: int) -> None:
    item, lm = pool.items[row], model.lm
    rule = _record(model, item.rule)
    symbols = model.grammar.symbols if item.rule >= 0 else model.own.symbols
    context = lm.order - 1
    wanted = 0 if rule.label == GOAL else context
    state = np.int64(lm.nodes[BEGIN].state if rule.label == GOAL else ROOT)
    score, fluency, estimate, seen = np.float64(rule.score), 0.0, 0.0, 0
    for place in range(rule.start, rule.stop):
        is_gap = symbols[place] < 0
        child = pool.children[row, ~symbols[place]] if is_gap else row
        for k in range(pool.items[child].first_words if is_gap else 1):
            word = pool.first_words[child, k] if is_gap else symbols[place]
            step, state = advance(lm, state, np.int64(word))
            fluency += step
            if seen < wanted:
                pool.first_words[row, seen] = word
                estimate += step
                seen += 1
        if is_gap:
            filler = pool.items[child]
            score += filler.score
            fluency -= filler.estimate
            if filler.first_words == context or filler.label == GOAL:
                state = np.int64(filler.state)
    item.score, item.estimate = score + model.lm_weight * fluency, estimate
    item.label, item.state, item.first_words = rule.label, state, seen


@in_place
def _push_neighbours(model: Model, pool: Pool, row: int) -> None:
    item = pool.items[row]
    rule = _record(model, item.rule)
    for change in range(np.int64(item.changed), rule.gaps):
        if change == _RULE_CHANGED:
            if not rule.has_next:
                continue
        elif pool.children[row, change] + 1 == pool.items[pool.children[row, change]].group_stop:
            continue
        neighbour = new_candidate(pool)
        for gap in range(rule.gaps):
            pool.children[neighbour, gap] = pool.children[row, gap] + (gap == change)
        push(model, pool, neighbour, item.rule + (change == _RULE_CHANGED), change)


@in_place
def _interchangeable(pool: Pool, row: int, other: int) -> bool:
    a, b = pool.items[row], pool.items[other]
    if a.state != b.state or a.label != b.label or a.first_words != b.first_words:
        return False
    k = 0
    while k < a.first_words and pool.first_words[row, k] == pool.first_words[other, k]:
        k += 1
    return k == a.first_words


@in_place
def _accept(pool: Pool, row: int, count: int) -> int:
    """Add to the `count` accepted candidates, which stay in order of label and then score."""
    items, accepted = pool.items, pool.accepted
    place = 0
    while place < count and not _interchangeable(pool, row, accepted[place]):
        place += 1
    if place < count and items[accepted[place]].score >= items[row].score:
        return count
    count = max(count, place + 1)
    while place:
        before = items[accepted[place - 1]]
        if (before.label, -before.score) <= (items[row].label, -items[row].score):
            break
        accepted[place] = accepted[place - 1]
        place -= 1
    accepted[place] = row
    return count


@in_place
def fill_cell(model: Model, pool: Pool, length: int) -> tuple[int, int]:
    """Turn the best of the pushed candidates into items, and return the rows that they take."""
    usage = pool.usage[0]
    count = 0
    for pops_left in range(len(pool.accepted) - 1, -1, -1):
        if not usage.heap:
            break
        row = _pop(pool)
        count = _accept(pool, row, count)
        if pops_left:
            _push_neighbours(model, pool, row)
    usage.candidates = usage.heap = 0
    start = usage.items
    if usage.overflow or start + count > len(pool.items):
        usage.overflow = 1
        return start, start
    usage.items = group_stop = start + count
    for row in range(start + count - 1, start - 1, -1):
        _copy(pool, pool.accepted[row - start], row)
        if row + 1 < group_stop and pool.items[row + 1].label != pool.items[row].label:
            group_stop = row + 1
        pool.items[row].length, pool.items[row].group_stop = length, group_stop
    return start, start + count


@in_place
def _copy(pool: Pool, source: int, row: int) -> None:
    pool.items[row] = pool.items[source]
    for k in range(pool.first_words.shape[1]):
        pool.first_words[row, k] = pool.first_words[source, k]
    for gap in range(pool.children.shape[1]):
        pool.children[row, gap] = pool.children[source, gap]
