"""The best labelling of derivations, and the counts that a labelling gives.

A label here is a pair, as the number `source * width + target`. A rule scores P(left side | right
side), discounted towards the product of what each side alone says of its label, and that towards no
preference. A cost for each label that is not the parser's keeps a word's rarer uses from being
levelled to its commonest.
"""

from typing import NamedTuple

import numpy as np

from ..extraction.spans import NONE
from ..index import ABSENT, GOLDEN, find_sorted, mix
from ..kernels import Struct, in_place, inlined
from .estimates import Estimates

#: The labels kept for a node, and the most choices of labels that are tried for a rule's gaps.
_SLOTS, _MAX_CHOICES = 4, 32
#: How many of a context's commonest labels are tried.
_TRIED = 3
#: A label is dropped if its log score is this much below the best of its node.
_BEAM = 14.0
#: A change must gain more than rounding could.
_TIE = 1e-9

#: `choice` numbers the slots of its gaps.
_SLOT = np.dtype([("label", np.int64), ("choice", np.int64), ("score", np.float64)])
#: `before` is the log score of the subtree as it was, and `after` as it is chosen to be.
_NODE = np.dtype(
    [("slots", np.int64), ("chosen", np.int64), ("before", np.float64), ("after", np.float64)]
)


class Model(NamedTuple):
    estimates: Estimates
    #: How many labels each side has.
    height: int
    width: int
    #: The log of `Correcting.trust`.
    cost: float


class _Chart(NamedTuple):
    steps: np.ndarray
    given: np.ndarray
    labels: np.ndarray
    nodes: np.ndarray
    #: A node's first slot always has its present label. The others are in order of score.
    slots: np.ndarray


def count(steps: np.ndarray, labels: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each step's right side and its two halves, with the label that is found in each."""
    contexts = np.empty((len(steps), 3), np.uint64)
    outcomes = np.empty(contexts.shape, np.int64)
    _count(steps, labels, width, contexts, outcomes)
    return contexts.ravel(), outcomes.ravel()


def best_labels(
    model: Model, steps: np.ndarray, given: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """New labels, and for each the score of its parent's subtree before and after.

    `given` are the parser's labels, and `labels` the present ones, which win a tie.
    """
    nodes, slots = np.empty(len(steps), _NODE), np.empty((len(steps), _SLOTS), _SLOT)
    _search(model, _Chart(steps, given, labels, nodes, slots))
    own = np.arange(len(steps))
    above = nodes[np.where(steps["parent"] == NONE, own, steps["parent"])]
    return slots["label"][own, nodes["chosen"]], np.stack([above["before"], above["after"]], 1)


@inlined
def _with_gap(
    keys: tuple[np.uint64, np.uint64, np.uint64], gap: Struct, label: int, width: int
) -> tuple[np.uint64, np.uint64, np.uint64]:
    """The keys of a right side, of its source half and of its target half, with one more gap."""
    source, target = np.uint64(gap.places[0] + 1) * GOLDEN, np.uint64(gap.places[1] + 1) * GOLDEN
    return (
        keys[0] + mix(source, np.uint64(label)),
        keys[1] + mix(source, np.uint64(label // width)),
        keys[2] + mix(target, np.uint64(label % width)),
    )


@in_place
def _count(
    steps: np.ndarray, labels: np.ndarray, width: int, contexts: np.ndarray, outcomes: np.ndarray
) -> None:
    for number in range(len(steps)):
        step, label = steps[number], labels[number]
        keys, child = (step.shape, step.shapes[0], step.shapes[1]), step.child
        while child != NONE:
            keys, child = _with_gap(keys, steps[child], labels[child], width), steps[child].sibling
        context, outcome = contexts[number], outcomes[number]
        context[0], context[1], context[2] = keys
        outcome[0], outcome[1], outcome[2] = label, label // width, label % width


@in_place
def _search(model: Model, chart: _Chart) -> None:
    steps, nodes, slots = chart.steps, chart.nodes, chart.slots
    for number in range(len(steps) - 1, -1, -1):
        first = slots[number, 0]
        first.label, first.score, nodes[number].slots = chart.labels[number], -np.inf, 1
        first.choice = 0
        for choice in range(_limit_choices(chart, number)):
            _try_choice(model, chart, number, choice)
        _drop_hopeless(nodes[number], slots[number])
    for number in range(len(steps)):
        node, child = nodes[number], steps[number].child
        if steps[number].parent == NONE:
            node.chosen = node.slots > 1 and slots[number, 1].score > slots[number, 0].score + _TIE
        node.after, choice = slots[number, node.chosen].score, slots[number, node.chosen].choice
        while child != NONE:
            choice, nodes[child].chosen = divmod(choice, nodes[child].slots)
            child = steps[child].sibling


@inlined
def _limit_choices(chart: _Chart, number: int) -> int:
    """Drop the least promising labels of a rule's gaps until few enough choices are left."""
    while True:
        choices, worst, loss, child = 1, NONE, -np.inf, chart.steps[number].child
        while child != NONE:
            size, slots = chart.nodes[child].slots, chart.slots[child]
            if size > 1 and slots[0].score - slots[size - 1].score >= loss:
                worst, loss = child, slots[0].score - slots[size - 1].score
            choices, child = min(choices * size, _MAX_CHOICES + 1), chart.steps[child].sibling
        if choices <= _MAX_CHOICES or worst == NONE:
            return choices
        chart.nodes[worst].slots -= 1


@inlined
def _try_choice(model: Model, chart: _Chart, number: int, choice: int) -> None:
    step, known, width = chart.steps[number], model.estimates.keys, model.width
    keys, child, rest = (step.shape, step.shapes[0], step.shapes[1]), step.child, choice
    inside = before = 0.0
    while child != NONE:
        rest, which = divmod(rest, chart.nodes[child].slots)
        slot = chart.slots[child, which]
        keys = _with_gap(keys, chart.steps[child], slot.label, width)
        inside, before = inside + slot.score, before + chart.nodes[child].before
        child = chart.steps[child].sibling
    rows = find_sorted(known, keys[0]), find_sorted(known, keys[1]), find_sorted(known, keys[2])
    present = chart.labels[number]
    score = _score(model, rows, present, chart.given[number])
    _offer(chart, number, present, choice, inside + score)
    if not choice:
        chart.nodes[number].before = before + score
    # The commonest labels of the right side; then of each half, and of both halves.
    for kind in range(4):
        for rank in range(1, _TRIED + 1 if kind < 3 else 2):
            label = _candidate(model, rows, present, kind, rank)
            if label == ABSENT:
                break
            if label != present:
                score = _score(model, rows, label, chart.given[number])
                _offer(chart, number, label, choice, inside + score)


@inlined
def _candidate(model: Model, rows: tuple[int, int, int], present: int, kind: int, rank: int) -> int:
    if not kind:
        return _ranked(model, rows[0], rank)
    source = _ranked(model, rows[1], rank) if kind & 1 else present // model.width
    target = _ranked(model, rows[2], rank) if kind & 2 else present % model.width
    return ABSENT if min(source, target) == ABSENT else source * model.width + target


@inlined
def _ranked(model: Model, row: int, rank: int) -> int:
    """A context's label of some rank, from 1. The one before it must be there."""
    keys, entries = model.estimates
    return entries[row + rank].label if row != ABSENT and keys[row + rank] == keys[row] else ABSENT


@inlined
def _probability(model: Model, row: int, label: int, otherwise: float) -> float:
    if row == ABSENT:
        return otherwise
    (keys, entries), place = model.estimates, row + 1
    while keys[place] == keys[row] and entries[place].label != label:
        place += 1
    own = entries[place].share if keys[place] == keys[row] else 0.0
    return own + entries[row].share * otherwise


@inlined
def _score(model: Model, rows: tuple[int, int, int], label: int, given: int) -> float:
    source, target = divmod(label, model.width)
    apart = _probability(model, rows[1], source, 1 / model.height)
    apart *= _probability(model, rows[2], target, 1 / model.width)
    changes = (source != given // model.width) + (target != given % model.width)
    return np.log(_probability(model, rows[0], label, apart)) - model.cost * changes


@inlined
def _offer(chart: _Chart, number: int, label: int, choice: int, score: float) -> None:
    node, slots, place = chart.nodes[number], chart.slots[number], 0
    while place < node.slots and slots[place].label != label:
        place += 1
    is_new = place == node.slots and place < _SLOTS
    place = min(place, _SLOTS - 1)
    if not score > (-np.inf if is_new else slots[place].score + _TIE):
        return
    node.slots += is_new
    while place > 1 and slots[place - 1].score < score:
        slots[place], place = slots[place - 1], place - 1
    slots[place].label, slots[place].choice, slots[place].score = label, choice, score


@inlined
def _drop_hopeless(node: Struct, slots: np.ndarray) -> None:
    while node.slots > 1 and slots[node.slots - 1].score + _BEAM < max(
        slots[0].score, slots[1].score
    ):
        node.slots -= 1
