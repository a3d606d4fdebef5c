"""The best derivations with distinct words, lazily (Huang and Chiang 2005, algorithm 3).

Each item has a list of its derivations, best first, which grows on demand. One whose words the
list already has is dropped there and then, so that spurious ambiguity costs little. Row `i` of the
derivations is only the head of item `i`'s list.
"""

from typing import NamedTuple

import numpy as np

from ..index import ABSENT, GOLDEN, SEED, mix
from ..kernels import in_place, inlined
from .pool import Model, Pool, rule_at, rules_with, struct

UNKNOWN = -2
#: Its words have a polynomial `hash`. `next` is the item's next derivation, and `rival` its next
#: best candidate.
DERIVATION = struct(f8="score", u8="hash power", i4="item edge next rival changed n_words n_edges")
#: `edge` is the next whose first candidate is to be made, `rival` the best candidate, and `last`
#: the one whose successors are to be made.
QUEUE = struct(i4="edge rival last")


class Lists(NamedTuple):
    derivations: np.ndarray
    children: np.ndarray
    queues: np.ndarray
    #: Derivations that wait, each with the place of its first step and word when it is written.
    stack: np.ndarray
    #: The rows in use.
    size: np.ndarray


@in_place
def find_best(model: Model, pool: Pool, lists: Lists, root: int, best: np.ndarray) -> int:
    """Fill `best` with the derivations of `root`. Return how many, or ABSENT for lack of room."""
    lists.size[0] = pool.usage[0].items
    for item in range(len(pool.heap), lists.size[0]):
        lists.derivations[item].item, lists.derivations[item].next = item, UNKNOWN
        queue = lists.queues[item]
        queue.edge, queue.rival, queue.last = pool.items[item].edge, ABSENT, ABSENT
    last = root
    for count in range(len(best)):
        lists.stack[0, 0], depth = last, 1
        while depth:
            needed = _extend(model, pool, lists, lists.stack[depth - 1, 0])
            if lists.size[0] == len(lists.derivations):
                return ABSENT
            lists.stack[depth, 0] = needed
            depth += 1 if needed != ABSENT else -1
        last = best[count] = lists.derivations[last].next
        if last == ABSENT:
            return count
    return len(best)


@inlined
def _extend(model: Model, pool: Pool, lists: Lists, last: int) -> int:
    """Find what follows the end of a list, or return another whose follower is needed first."""
    rows, children = lists.derivations, lists.children
    item = rows[last].item
    queue = lists.queues[item]
    while queue.edge != ABSENT:
        gaps = rule_at(model, pool.edges[queue.edge].rule).gaps
        for gap in range(gaps):
            head = pool.edge_children[queue.edge, gap]
            if rows[head].next == UNKNOWN:
                return head
            children[lists.size[0], gap] = rows[head].next
        if not _offer(pool, lists, item, queue.edge, gaps, 0):
            return ABSENT
        queue.edge = pool.edges[queue.edge].previous
    while rows[last].next == UNKNOWN:
        if queue.last != ABSENT:
            edge, changed = rows[queue.last].edge, rows[queue.last].changed
            gaps = rule_at(model, pool.edges[edge].rule).gaps
            for gap in range(changed, gaps):
                if rows[children[queue.last, gap]].next == UNKNOWN:
                    return children[queue.last, gap]
            for change in range(changed, gaps):
                for gap in range(gaps):
                    child = children[queue.last, gap]
                    children[lists.size[0], gap] = rows[child].next if gap == change else child
                exists = children[lists.size[0], change] != ABSENT
                if exists and not _offer(pool, lists, item, edge, gaps, change):
                    return ABSENT
        row = queue.last = queue.rival
        if row == ABSENT:
            rows[last].next = ABSENT
            break
        queue.rival = rows[row].rival
        _measure(model, pool, lists, row)
        known = rows[item].next
        while known != UNKNOWN and rows[known].hash != rows[row].hash:
            known = rows[known].next
        if known == UNKNOWN:
            rows[last].next = row
    return ABSENT


@inlined
def _offer(pool: Pool, lists: Lists, item: int, edge: int, gaps: int, changed: int) -> bool:
    """Queue the first free row, which has its children. Say whether there is still a free one."""
    rows, row, queue = lists.derivations, lists.size[0], lists.queues[item]
    new = rows[row]
    new.score, new.item, new.edge = pool.edges[edge].cost, item, edge
    new.changed, new.next = changed, UNKNOWN
    for gap in range(gaps):
        new.score += rows[lists.children[row, gap]].score
    before, after = ABSENT, queue.rival
    while after != ABSENT and rows[after].score > new.score:
        before, after = after, rows[after].rival
    new.rival = after
    if before == ABSENT:
        queue.rival = row
    else:
        rows[before].rival = row
    lists.size[0] += 1
    return lists.size[0] < len(rows)


@inlined
def _measure(model: Model, pool: Pool, lists: Lists, row: int) -> None:
    own = lists.derivations[row]
    rules, rule = (
        rules_with(model, pool.edges[own.edge].rule),
        rule_at(model, pool.edges[own.edge].rule),
    )
    own.hash, own.power, own.n_words, own.n_edges = 0, 1, 0, 1
    for place in range(rule.start, rule.stop):
        symbol = rules.words[place]
        if symbol >= 0:
            own.hash = own.hash * GOLDEN + mix(SEED, np.uint64(symbol))
            own.power, own.n_words = own.power * GOLDEN, own.n_words + 1
        else:
            child = lists.derivations[lists.children[row, ~symbol]]
            own.hash, own.power = own.hash * child.power + child.hash, own.power * child.power
            own.n_words, own.n_edges = own.n_words + child.n_words, own.n_edges + child.n_edges


@in_place
def unfold(
    model: Model,
    pool: Pool,
    lists: Lists,
    best: np.ndarray,
    steps: np.ndarray,
    words: np.ndarray,
    lm_words: np.ndarray,
) -> None:
    """Write the words of derivations, and for each step its rule and its last child's label.

    A step comes before its children, which are in source order.
    """
    rows, pending = lists.derivations, lists.stack
    first_step = first_word = 0
    for number in range(len(best)):
        pending[0, 0], pending[0, 1], pending[0, 2], stack = best[number], first_step, first_word, 1
        while stack:
            stack -= 1
            row, step, at = pending[stack, 0], pending[stack, 1], pending[stack, 2]
            steps[step, 0] = pool.edges[rows[row].edge].rule
            rules, rule = rules_with(model, steps[step, 0]), rule_at(model, steps[step, 0])
            steps[step, 1], below = 0, step + 1
            for gap in range(rule.gaps):
                child = lists.children[row, gap]
                pending[stack + gap, 0], pending[stack + gap, 1] = child, below
                below, steps[step, 1] = (
                    below + rows[child].n_edges,
                    pool.items[rows[child].item].label,
                )
            for place in range(rule.start, rule.stop):
                symbol = rules.words[place]
                if symbol >= 0:
                    words[at], lm_words[at], at = symbol, rules.lm_words[place], at + 1
                else:
                    pending[stack + ~symbol, 2] = at
                    at += rows[lists.children[row, ~symbol]].n_words
            stack += rule.gaps
        first_step += rows[best[number]].n_edges
        first_word += rows[best[number]].n_words
