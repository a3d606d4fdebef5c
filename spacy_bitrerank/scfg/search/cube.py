"""Cube pruning (Chiang 2007): filling one chart cell with its best items.

Popping a candidate pushes its neighbours, which have the next rule or the next item in one gap.
Only gaps from the last one changed onwards may change, so each candidate is reached by one path and
no set of visited ones is needed. A new item also pushes the unary rules over it, which have no
cycle.

An item keeps what the language model needs from it: the first words, whose score is only an
estimate until their context is known, and the state after its last word. The first words end as
soon as no n-gram extends them to the left (Heafield et al. 2011).
"""

import numpy as np

from ..index import ABSENT, SEED, mix
from ..kernels import in_place, inlined
from ..lm import BEGIN, ROOT, predict
from .forcing import push_matches
from .pool import (
    GOAL,
    JOINING,
    Model,
    Pool,
    accept,
    alternative,
    dequeue,
    enqueue,
    glue_cost,
    new_candidate,
    rule_at,
    rules_with,
)

#: Where `changed` says that the rule, and no gap, was changed last.
_RULE_CHANGED = -1


@in_place
def push_cube(model: Model, pool: Pool, row: int, rule: int) -> None:
    """`row` has the best item for each gap, and `rule` is the best of its source side."""
    if pool.usage[0].overflow:
        return
    if model.is_forced:
        push_matches(model, pool, row, rule)
    else:
        _push(model, pool, row, rule, _RULE_CHANGED)


@in_place
def pop_best(model: Model, pool: Pool, must_glue: bool) -> None:
    """Turn the best of the pushed candidates into items of the current cell, and drop the rest."""
    usage, pops = pool.usage[0], 0
    while usage.heap and not usage.overflow and (pops < model.pop_limit or must_glue):
        row, pops = dequeue(pool), pops + 1
        candidate = pool.items[row]
        item = accept(pool, row, rule_at(model, candidate.rule).gaps)
        must_glue = must_glue and model.glue[JOINING, candidate.label] == -np.inf
        if pops >= model.pop_limit and not must_glue:
            break
        if not model.is_forced:
            _push_neighbours(model, pool, row)
        if item != ABSENT and model.unary[candidate.label] != ABSENT:
            above = new_candidate(pool)
            pool.children[above, 0] = item
            push_cube(model, pool, above, np.int64(model.unary[candidate.label]))
    usage.candidates = usage.heap = 0


@inlined
def _push_neighbours(model: Model, pool: Pool, row: int) -> None:
    number = np.int64(pool.items[row].rule)
    rule = rule_at(model, number)
    for change in range(np.int64(pool.items[row].changed), rule.gaps):
        if change == _RULE_CHANGED:
            other = 0 if rule.has_next else ABSENT
        else:
            other = alternative(pool, number, change, pool.children[row, change])
        if other != ABSENT:
            neighbour = new_candidate(pool)
            if pool.usage[0].overflow:
                return
            for gap in range(rule.gaps):
                pool.children[neighbour, gap] = other if gap == change else pool.children[row, gap]
            _push(model, pool, neighbour, number + (change == _RULE_CHANGED), change)


@inlined
def _push(model: Model, pool: Pool, row: int, number: int, changed: int) -> None:
    item, lm = pool.items[row], model.lm
    rules, rule = rules_with(model, number), rule_at(model, number)
    is_closed, is_stuck = rule.label == GOAL or lm.order == 1, False
    state = np.int64(lm.nodes[BEGIN].state if rule.label == GOAL else ROOT)
    inside, fluency, estimate, seen, signature = 0.0, 0.0, 0.0, 0, SEED
    for place in range(rule.start, rule.stop):
        symbol = rules.lm_words[place]
        child = pool.children[row, ~symbol] if symbol < 0 else row
        for k in range(pool.items[child].first_words if symbol < 0 else 1):
            word = pool.first_words[child, k] if symbol < 0 else symbol
            step, node = predict(lm, state, np.int64(word))
            fluency, state = fluency + step, np.int64(lm.nodes[node].state)
            if not is_closed:
                pool.first_words[row, seen], seen = word, seen + 1
                estimate, signature = estimate + step, mix(signature, np.uint64(word))
                is_stuck |= lm.opens[node] == -seen
                is_closed = seen == lm.order - 1 or not (is_stuck or lm.opens[node] == seen)
        if symbol < 0:
            filler = pool.items[child]
            inside, fluency = inside + filler.score, fluency - filler.estimate
            if filler.is_closed:
                state, is_closed = np.int64(filler.state), True
    item.cost = rule.score + model.lm_weight * fluency + glue_cost(model, pool, number, row)
    item.score, item.estimate = inside + item.cost, estimate
    item.rule, item.changed, item.label = number, changed, rule.label
    item.state, item.first_words, item.is_closed = state, seen, is_closed
    item.signature = mix(signature, np.uint64(2 * state + is_closed))
    enqueue(pool, row)
