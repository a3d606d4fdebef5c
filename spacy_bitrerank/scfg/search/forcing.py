"""Constrained decoding: the candidates whose words are a stretch of the reference.

An item then stands for its label and that stretch, which starts at its one "first word" and stops
at its "state". Every match is pushed and nothing is pruned, so the answer is exact. The language
model gives all derivations of the reference one score, and is left out.

A placeholder stands for one word of the source. So each such word has a random mark, and an item
must copy words whose marks add up to those of its span. It keeps that sum as its "estimate".
"""

from ..index import ABSENT
from ..kernels import in_place, inlined
from .pool import (
    GOAL,
    Model,
    Pool,
    alternative,
    enqueue,
    glue_cost,
    new_candidate,
    rule_at,
    rules_with,
)

#: Columns of the trail: where a target symbol starts, and the item or word that it now has.
_AT, _CHOICE = range(2)
_UNTRIED = -2


@in_place
def push_matches(model: Model, pool: Pool, cube: int, number: int) -> None:
    """Push every candidate of a cube that matches the reference anywhere."""
    while True:
        rule = rule_at(model, number)
        for start in range(1 if rule.label == GOAL else len(model.reference) + 1):
            _match(model, pool, cube, number, start)
        if not rule.has_next or pool.usage[0].overflow:
            return
        number += 1


@inlined
def _match(model: Model, pool: Pool, cube: int, number: int, start: int) -> None:
    rules, rule = rules_with(model, number), rule_at(model, number)
    trail, reference = pool.trail, model.reference
    trail[0, _AT], trail[0, _CHOICE], depth = start, _UNTRIED, 0
    while depth >= 0 and not pool.usage[0].overflow:
        if depth == rule.stop - rule.start:
            _push_match(model, pool, number)
            depth -= 1
            continue
        symbol, at, choice = (
            rules.words[rule.start + depth],
            trail[depth, _AT],
            trail[depth, _CHOICE],
        )
        if symbol >= 0:
            fits = choice == _UNTRIED and at < len(reference)
            fits = fits and (reference[at].word == symbol or reference[at].placeholder == symbol)
            choice, after = 0 if fits else ABSENT, at + 1
        else:
            is_first = choice == _UNTRIED
            choice = (
                pool.children[cube, ~symbol]
                if is_first
                else alternative(pool, number, ~symbol, choice)
            )
            while choice != ABSENT and pool.first_words[choice, 0] != at:
                choice = alternative(pool, number, ~symbol, choice)
            after = pool.items[choice].state
        if choice == ABSENT:
            depth -= 1
        else:
            trail[depth, _CHOICE], depth = choice, depth + 1
            trail[depth, _AT], trail[depth, _CHOICE] = after, _UNTRIED


@inlined
def _push_match(model: Model, pool: Pool, number: int) -> None:
    rules, rule = rules_with(model, number), rule_at(model, number)
    row, inside, copied = new_candidate(pool), 0.0, 0.0
    if pool.usage[0].overflow:
        return
    for depth in range(rule.stop - rule.start):
        symbol = rules.words[rule.start + depth]
        if symbol < 0:
            pool.children[row, ~symbol] = pool.trail[depth, _CHOICE]
            inside += pool.items[pool.trail[depth, _CHOICE]].score
            copied += pool.items[pool.trail[depth, _CHOICE]].estimate
        elif model.reference[pool.trail[depth, _AT]].placeholder == symbol:
            copied += model.reference[pool.trail[depth, _AT]].mark
    if copied != pool.usage[0].due:
        pool.usage[0].candidates -= 1
        return
    item, start, stop = pool.items[row], pool.trail[0, _AT], pool.trail[rule.stop - rule.start, _AT]
    item.cost = rule.score + glue_cost(model, pool, number, row)
    item.score, item.rule, item.label = inside + item.cost, number, rule.label
    pool.first_words[row, 0], item.first_words, item.state = start, 1, stop
    item.signature, item.estimate = start << 32 | stop, copied
    enqueue(pool, row)
