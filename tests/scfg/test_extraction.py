import math
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.scfg.counting import Pruning
from spacy_bitrerank.scfg.features import learn_grammar
from spacy_bitrerank.scfg.grammar import X
from spacy_bitrerank.scfg.hiero import MAX_SOURCE, MAX_TARGET

KEEP_ALL = Pruning(per_source=1000, min_gapped=0, min_composed=1, min_share=0, min_dropped_share=0)


def learn(*pairs, pruning=KEEP_ALL):
    sources, targets, links = zip(*pairs, strict=True)
    arrays = [np.array(sorted(pair), np.int32).reshape(-1, 2) for pair in links]
    grammar = learn_grammar(sources, targets, arrays, pruning)
    return {(r.source, r.target): r for r in map(grammar.__getitem__, range(len(grammar)))}


def by_definition(source, target, links):
    """The rules that tight phrase pairs give."""
    tight = []
    for (a, b), (c, d) in product(*(combinations(range(len(s) + 1), 2) for s in (source, target))):
        rows = {i for i, j in links if c <= j < d}
        columns = {j for i, j in links if a <= i < b}
        if rows and (min(rows), max(rows), min(columns, default=0)) == (a, b - 1, c):
            tight += [(a, b, c, d)] * (max(columns) == d - 1)
    for a, b, c, d in tight:
        inner = [box for box in tight if a <= box[0] and box[1] <= b]
        apart = [(p, q) for p, q in product(inner, inner) if p[1] < q[0]]
        for gaps in [(), *((box,) for box in inner), *apart]:
            left, right = dict(enumerate(source)), dict(enumerate(target))
            for number, (e, f, g, h) in enumerate(gaps):
                left |= dict.fromkeys(range(e, f)) | {e: X}
                right |= dict.fromkeys(range(g, h)) | {g: number}
            sides = [
                tuple(side[k] for k in range(*span) if side[k] is not None)
                for side, span in [(left, (a, b)), (right, (c, d))]
            ]
            has_link = any(a <= i < b and isinstance(left[i], str) for i, _ in links)
            if has_link and len(sides[0]) <= MAX_SOURCE and len(sides[1]) <= MAX_TARGET:
                yield tuple(sides)


@given(
    st.permutations(range(7)),
    st.sets(st.integers(0, 6)),
    st.sets(st.tuples(*[st.integers(0, 6)] * 2), max_size=2),
)
def test_rules_are_those_of_the_definition(order, unlinked, extra):
    source, target = "abcdefg", "tuvwxyz"
    links = {(i, j) for i, j in enumerate(order) if i not in unlinked} | extra
    expected, found = set(by_definition(source, target, links)), learn((source, target, links))
    assert expected <= found.keys()
    words = {(source[i], target[j]) for i, j in links}
    for (left, right), rule in found.items():
        # The others have unlinked words at an edge, and no gap.
        assert (left, right) in expected or X not in left
        assert {(left[i], right[j]) for i, j, _ in rule.links} == {
            (s, t) for s, t in words if s in left or t in right
        }


def test_features():
    rules = learn(*[("a", "x", {(0, 0)})] * 3, ("a", "y", {(0, 0)}), *[("b", "y", {(0, 0)})] * 1)
    features = dict(rules[("a",), ("y",)].features)
    for name, chance in [("target_given_source", 1 / 4), ("source_given_target", 1 / 2)]:
        assert features[name] == pytest.approx(math.log(chance), abs=0.125)
        assert features[f"lexical_{name[:6]}"] == pytest.approx(math.log(chance), abs=0.125)
    assert (features["rarity"], features["phrase"], features["gapped"]) == (1, 1, 0)
    assert dict(rules[("a",), ("x",)].features)["rarity"] == pytest.approx(0.23, abs=0.125)


def test_pruning_keeps_the_frequent_and_what_cannot_be_composed():
    pairs = [("abcd", "xyz", {(0, 0), (1, 1), (2, 2), (3, 2)}), *[("a", "w", {(0, 0)})] * 2]
    rules = learn(*pairs, pruning=Pruning(per_source=1, min_gapped=2, min_composed=2))
    assert {("".join(s), "".join(t)) for s, t in rules} == {("a", "w"), ("b", "y"), ("cd", "z")}


def test_barred_words_are_only_in_gaps_and_unlinked_ones_can_be_dropped():
    assert learn((["a", None], "xy", {(0, 0), (1, 1)})).keys() == {
        (("a",), ("x",)),
        (("a", X), ("x", 0)),
    }
    assert (("b",), ()) in learn(("ab", "x", {(0, 0)}))
