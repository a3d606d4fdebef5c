"""What a search works on: rules, a heap of candidates, and the hypergraph that it builds.

A candidate is a rule with an item for each gap. Accepting one adds an edge to the item that has
its label and its signature, which is all that later scoring can see of it.
"""

from typing import NamedTuple

import numpy as np

from ..index import ABSENT, mix
from ..kernels import Struct, inlined
from ..lm import Automaton

#: The label of glue items. They start the sentence, so their context is known.
GOAL = -1
#: The first of a sentence's own rules: GOAL -> [any], GOAL -> [GOAL] [any], and the whole.
OPENING, JOINING, ENDING, FIRST_OWN_RULE = range(4)
#: What has run out of room. The search then goes on harmlessly, and is repeated with more.
DOTS, CANDIDATES, EDGES = 1, 2, 3


def struct(**fields: str) -> np.dtype:
    """Each keyword is a type, and lists the names of its fields."""
    return np.dtype(
        [(n, kind) for kind, names in fields.items() for n in names.split()], align=True
    )


#: `start` to `stop` is its target side. With `has_next`, the next rule has the same source side.
RULE = struct(f4="score", i4="label start stop", i2="gaps", b1="has_next")
#: A candidate or an item.
ITEM = struct(
    # `cost` is what its rule adds. `estimate` is the language model's score for its first words.
    f8="score cost estimate",
    u8="signature",
    # `rule` is in the grammar, or `~number` among the sentence's own. `edge` is an item's newest.
    # Then the cell's next best with this label, its next label, and its next best to glue.
    i4="rule label cell state edge next next_label next_glued",
    # `changed` is the gap by which a candidate differs from the one that led to it.
    i2="first_words changed",
    # Whether what comes before it can change the score of its first words only.
    b1="is_closed",
)
#: `previous` is the item's edge before this one.
EDGE = struct(f8="cost", i4="rule previous")
#: `due` is the sum of the marks of the source words that the current cell must copy.
USAGE = struct(i8="candidates heap items cell edges overflow tried due")
#: A word of a reference. If it can be a copy of a source word: the placeholder, and its mark.
WANTED = struct(i4="word placeholder mark")


class Rules(NamedTuple):
    records: np.ndarray
    #: The target sides twice, as ids of words and of the language model. A gap is `~number`.
    words: np.ndarray
    lm_words: np.ndarray


class Model(NamedTuple):
    grammar: Rules
    own: Rules
    lm: Automaton
    lm_weight: float
    #: For each label, its best unary rule or ABSENT.
    unary: np.ndarray
    #: [OPENING or JOINING, label] -> what gluing it adds, or minus infinity.
    glue: np.ndarray
    pop_limit: int
    #: The words that the translation must have, if `is_forced`, as `WANTED`.
    reference: np.ndarray
    is_forced: bool


class Pool(NamedTuple):
    """The first `len(heap)` rows of `items` are the current cell's candidates."""

    items: np.ndarray
    first_words: np.ndarray
    #: Of each candidate, and of each edge.
    children: np.ndarray
    edge_children: np.ndarray
    edges: np.ndarray
    heap: np.ndarray
    #: Items by signature and by label. An entry before the current cell's first is void.
    slots: np.ndarray
    by_label: np.ndarray
    #: Room for sorting a cell, and for matching a target side.
    order: np.ndarray
    trail: np.ndarray
    usage: np.ndarray


@inlined
def rules_with(model: Model, rule: int) -> Rules:
    return model.grammar if rule >= 0 else model.own


@inlined
def rule_at(model: Model, rule: int) -> Struct:
    return model.grammar.records[rule] if rule >= 0 else model.own.records[~rule]


@inlined
def glue_cost(model: Model, pool: Pool, rule: int, row: int) -> float:
    """What a candidate's rule adds for the label of its last child."""
    if rule != ~OPENING and rule != ~JOINING:
        return 0.0
    return model.glue[~rule, pool.items[pool.children[row, ~rule]].label]


@inlined
def alternative(pool: Pool, rule: int, gap: int, child: int) -> int:
    """The next best item for a gap."""
    is_glued = (rule == ~OPENING or rule == ~JOINING) and gap == ~rule
    return pool.items[child].next_glued if is_glued else pool.items[child].next


@inlined
def new_candidate(pool: Pool) -> int:
    """A free row, for the caller to fill and `enqueue`."""
    usage = pool.usage[0]
    if usage.candidates == len(pool.heap):
        usage.overflow = CANDIDATES
    else:
        usage.candidates += 1
    return usage.candidates - 1


@inlined
def enqueue(pool: Pool, row: int) -> None:
    usage, heap, items = pool.usage[0], pool.heap, pool.items
    if usage.overflow:
        return
    place = usage.heap
    usage.heap += 1
    usage.tried += 1
    while place and items[heap[(place - 1) >> 1]].score < items[row].score:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = row


@inlined
def dequeue(pool: Pool) -> int:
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


@inlined
def accept(pool: Pool, row: int, gaps: int) -> int:
    """Add a candidate's edge. Return its item if that is new or now better, and else ABSENT."""
    usage, items, candidate = pool.usage[0], pool.items, pool.items[row]
    if usage.edges == len(pool.edges) or usage.items - usage.cell == len(pool.order):
        usage.overflow = EDGES if usage.edges == len(pool.edges) else CANDIDATES
        return ABSENT
    mask = len(pool.slots) - 1
    slot = np.int64(mix(candidate.signature, np.uint64(candidate.label))) & mask
    found = pool.slots[slot]
    while found >= usage.cell:
        if items[found].signature == candidate.signature and items[found].label == candidate.label:
            break
        slot = (slot + 1) & mask
        found = pool.slots[slot]
    is_better = found < usage.cell or candidate.score > items[found].score
    if found < usage.cell:
        found = pool.slots[slot] = usage.items
        usage.items += 1
        items[found] = candidate
        items[found].edge, items[found].next, items[found].cell = ABSENT, ABSENT, usage.cell
        for k in range(candidate.first_words):
            pool.first_words[found, k] = pool.first_words[row, k]
    item, edge = items[found], pool.edges[usage.edges]
    edge.cost, edge.rule, edge.previous = candidate.cost, candidate.rule, item.edge
    for gap in range(gaps):
        pool.edge_children[usage.edges, gap] = pool.children[row, gap]
    item.score, item.edge = max(item.score, candidate.score), usage.edges
    usage.edges += 1
    return found if is_better else ABSENT


@inlined
def close_cell(model: Model, pool: Pool) -> tuple[int, int]:
    """Chain the cell's items. Return the best with its first label, and the best to glue."""
    usage, items = pool.usage[0], pool.items
    order = pool.order[: usage.items - usage.cell]
    for place in range(len(order)):
        order[place], items[usage.cell + place].cost = usage.cell + place, 0.0
    _sort(items, order)
    for place in range(len(order) - 1, -1, -1):
        item = items[order[place]]
        if pool.by_label[item.label] >= usage.cell:
            item.next = pool.by_label[item.label]
        pool.by_label[item.label], item.cost = order[place], model.glue[JOINING, item.label]
    first_label = first_glued = ABSENT
    for place in range(len(order) - 1, -1, -1):
        if pool.by_label[items[order[place]].label] == order[place]:
            items[order[place]].next_label, first_label = first_label, order[place]
    _sort(items, order)
    for place in range(len(order) - 1, -1, -1):
        if items[order[place]].cost > -np.inf:
            items[order[place]].next_glued, first_glued = first_glued, order[place]
    usage.cell = usage.items
    return first_label, first_glued


@inlined
def _sort(items: np.ndarray, order: np.ndarray) -> None:
    """By score and cost, best first. They come nearly in that order."""
    for place in range(1, len(order)):
        row, hole = order[place], place
        value = items[row].score + items[row].cost
        while hole and items[order[hole - 1]].score + items[order[hole - 1]].cost < value:
            order[hole], hole = order[hole - 1], hole - 1
        order[hole] = row
