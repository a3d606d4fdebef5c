import math
import pickle
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.scfg.decoder import Conventions, Decoder, Option
from spacy_bitrerank.scfg.grammar import Grammar, Label, Rule, X
from spacy_bitrerank.scfg.kneser_ney import estimate
from spacy_bitrerank.scfg.lm import FIRST_WORD, LanguageModel
from spacy_bitrerank.scfg.search.pool import DOTS

# Joined with "::", the last two would be one label.
LABELS = [X, Label("N", "::V"), Label("N::", "V")]
WEIGHTS = {"f": 1.0, "lm": 0.7, "words": 0.3, "unknown_words": -0.2, "glue": -0.4}
WEIGHTS["pass_through"] = -1.0
LM = estimate([["x", "y", "z"], ["y", "x"]], 3)


@st.composite
def rules(draw):
    symbols = st.sampled_from(["a", "b", *LABELS])
    source = draw(st.lists(symbols, min_size=1, max_size=4))
    gaps = range(sum(symbol in LABELS for symbol in source))
    target = draw(st.permutations([*gaps, *draw(st.lists(st.sampled_from("xyzw"), max_size=3))]))
    score = draw(st.integers(-8, 8)) / 4
    # Unary rules point down this list, so they have no cycle.
    below = LABELS.index(source[0]) + 1 if source in [[label] for label in LABELS] else 0
    label = draw(st.sampled_from(LABELS[below:] or [Label("top", "top")]))
    return Rule(label, tuple(source), tuple(target), (), (("f", score),))


def exhaustive(grammar, lm, words, max_span):
    """The best score of every translation, by listing all derivations."""

    def best(scored):
        table = {}
        for text, score in scored:
            table[text] = max(score, table.get(text, -math.inf))
        return list(table.items())

    def matches(source, start, stop):
        if not source or start == stop:
            yield from [()] if not source and start == stop else []
        elif source[0] in LABELS:
            for end in range(start + 1, stop - len(source) + 2):
                for rest in matches(source[1:], end, stop):
                    yield (derive(source[0], start, end), *rest)
        elif source[0] == words[start]:
            yield from matches(source[1:], start + 1, stop)

    @cache
    def derive(label, start, stop):
        found = []
        if label == X and stop == start + 1 and all(r.source != (words[start],) for r in grammar):
            found.append(((words[start],), WEIGHTS["pass_through"]))
        for rule in (rule for rule in grammar if rule.label == label):
            for cells in matches(rule.source, start, stop):
                for fillers in product(*cells):
                    parts = [(t,) if isinstance(t, str) else fillers[t][0] for t in rule.target]
                    found.append((sum(parts, ()), rule.features[0][1] + sum(f[1] for f in fillers)))
        return best(found)

    @cache
    def glued(stop):
        if not stop:
            return [((), -WEIGHTS["glue"])]
        return best(
            (left + right, a + b + WEIGHTS["glue"])
            for start in range(max(0, stop - max_span), stop)
            for label in {X, *(rule.label for rule in grammar)}
            for (left, a), (right, b) in product(glued(start), derive(label, start, stop))
        )

    return {
        text: score
        + WEIGHTS["lm"] * lm.score(text)
        + WEIGHTS["words"] * len(text)
        + WEIGHTS["unknown_words"] * sum(word not in lm.vocabulary for word in text)
        for text, score in glued(len(words))
    }


def decoder(rules, lm=LM, pop_limit=10, max_span=10):
    return Decoder(Grammar.from_rules(rules), lm, WEIGHTS, pop_limit=pop_limit, max_span=max_span)


def text(derivation):
    return tuple(output.word for output in derivation.outputs())


def check(found, search, scores):
    """Each has distinct words, and a score that its steps and its features both add up to."""
    texts = [text(derivation) for derivation in found]
    assert texts == [tuple(found.text(n)) for n in range(len(found))]
    assert len(set(texts)) == len(texts)
    assert list(found.scores) == pytest.approx(sorted(found.scores, reverse=True), abs=1e-9)
    names = search.feature_names
    features = found.features(names)
    assert features @ [WEIGHTS[name] for name in names] == pytest.approx(found.scores, abs=1e-4)
    for derivation, words, row in zip(found, texts, features, strict=True):
        assert derivation.score <= scores[words] + 1e-4
        own = sum(dict(step.rule.features).get("f", 0) for step in derivation.steps())
        assert row[names.index("f")] == pytest.approx(own)
        assert row[names.index("glue")] == len(derivation.pieces) - 1


CASES = {
    "grammar": st.lists(rules(), min_size=6, max_size=14),
    "corpus": st.lists(st.lists(st.sampled_from("xyz"), max_size=6), min_size=1, max_size=6),
    "order": st.integers(1, 6),
    "words": st.lists(st.sampled_from("ab"), min_size=1, max_size=4),
    "max_span": st.sampled_from([2, 5, 5]),
}


@settings(max_examples=250)
@given(**CASES, holes=st.sets(st.integers(0, 30), max_size=6))
def test_matches_exhaustive_search(grammar, corpus, order, words, max_span, holes):
    lm = without(estimate(corpus, order), holes)
    scores = exhaustive(grammar, lm, words, max_span)
    search = decoder(grammar, lm, 0, max_span)
    found = search(words).n_best(25)
    check(found, search, scores)
    assert list(found.scores) == pytest.approx(sorted(scores.values())[::-1][:25], abs=1e-4)
    narrow = decoder(grammar, lm, 2, max_span)
    check(narrow(words).n_best(5), narrow, scores)


def without(lm, holes):
    """Prune some n-grams that are no context, though longer ones may end in them."""
    first = FIRST_WORD + len(lm.vocabulary)
    kept = np.ones(len(lm.words), bool)
    kept[[n + first for n in holes if n + first < len(kept) and n + first not in lm.contexts]] = (
        False
    )
    columns = (np.cumsum(kept, dtype=np.int32) - 1)[lm.contexts], lm.words, lm.scores, lm.backoffs
    return LanguageModel(lm.order, lm.vocabulary, *(column[kept] for column in columns))


@settings(max_examples=100)
@given(**CASES, other=st.lists(st.sampled_from("xyzwab"), max_size=4))
def test_a_reference_is_reached_by_its_best_derivation_or_not_at_all(
    grammar, corpus, order, words, max_span, other
):
    lm = estimate(corpus, order)
    scores = exhaustive(grammar, lm, words, max_span)
    search = decoder(grammar, lm, 1, max_span)
    for reference in *sorted(scores)[:: len(scores) // 4 + 1], tuple(other):
        found = search(words, reference=reference).n_best(3)
        check(found, search, scores)
        expected = (
            [(reference, pytest.approx(scores[reference], abs=1e-4))] if reference in scores else []
        )
        assert [(text(each), each.score) for each in found] == expected


@pytest.mark.parametrize(("label", "expected"), [(LABELS[1], "zyx"), (LABELS[2], "xyz")])
def test_three_gaps_reorder_only_under_their_label(label, expected):
    grammar = [Rule(label, (s,), (t,), ((0, 0, 1.0),)) for s, t in zip("abc", "xyz", strict=True)]
    grammar.append(Rule(X, (LABELS[1],) * 3, (2, 1, 0), (), (("f", 20.0),)))
    outputs = decoder(grammar)(list("abc")).best().outputs()
    assert [(o.word, o.links) for o in outputs] == [(t, [("xyz".index(t), 1.0)]) for t in expected]


def test_links_follow_words_around_gaps():
    grammar = [
        Rule(X, ("a", "b"), ("x",), ((0, 0, 0.2), (1, 0, 1.0))),
        Rule(X, (X, "c", X), (1, "y", 0), ((1, 1, 0.4),), (("f", 20.0),)),
    ]
    outputs = decoder(grammar)(["a", "b", "c", "new"]).best().outputs()
    assert [(o.word, o.links) for o in outputs] == [
        ("new", [(3, 1.0)]),
        ("y", [(2, 0.4)]),
        ("x", [(0, 0.2), (1, 1.0)]),
    ]


def test_options_hold_only_at_their_place():
    option = Option(1, Rule(X, ("q",), ("y",)))
    assert text(decoder([])(["q", "q"], [option]).best()) == ("q", "y")


def test_long_and_empty_sentences():
    search = decoder([Rule(X, ("a",), ("x",)), Rule(X, (X, X), (1, 0))])
    assert text(search(["a"] * 3000).best()) == ("x",) * 3000
    assert text(search([]).best()) == ()


A, B = Label("A", "A"), Label("B", "B")


def test_the_worst_rule_of_a_unary_cycle_is_left_out():
    grammar = [
        Rule(A, ("a",), ("x",)),
        Rule(B, (A,), (0, "y"), (), (("f", 9.0),)),
        Rule(A, (B,), (0, "z"), (), (("f", 8.0),)),
        Rule(A, (A,), (0, "w"), (), (("f", 10.0),)),
    ]
    found = decoder(grammar, pop_limit=0)(["a"]).n_best(9)
    assert list(map(text, found)) == [("x", "y"), ("x",)]
    assert found[0].tree(["(", "y"]) == "(GOAL (B::B{0-1} (A::A{0-1} -LRB-) y))"


def test_glue_takes_only_its_labels_each_at_its_own_price():
    grammar = [Rule(A, ("a",), ("x",), (), (("f", 9.0),)), Rule(B, ("a",), ("y",))]
    grammar.append(Rule(A, ("b",), ("z",), (), (("f", 9.0),)))
    conventions = Conventions({B: (("f", -0.5),)}, glue_first=True, constants=(("f", 3.0),))
    search = Decoder(
        Grammar.from_rules(grammar), LM, {"f": 1}, pop_limit=1, max_span=2, conventions=conventions
    )
    (found,) = listed = search(["a", "a", "b"]).n_best(5)
    assert (text(found), found.score, listed.features(["f"]).item()) == (("y", "y", "b"), 2, 2)
    assert search.with_weights({"f": 2})(["a"]).best().score == 5
    assert search(["a"]).best().score == 2.5


def test_an_unknown_word_can_fill_a_gap_under_an_open_label():
    grammar = Grammar.from_rules([Rule(A, ("a", B), (0, "x"), (), (("f", 9.0),))])
    conventions = Conventions(open_labels=(A, B))
    search = Decoder(grammar, LM, WEIGHTS, pop_limit=9, max_span=2, conventions=conventions)
    assert text(search(["a", "new"]).best()) == ("new", "x")


def test_chart_statistics():
    grammar = [Rule(label, (w,), ("x",)) for label in (A, B) for w in "ab"]
    grammar += [Rule(A, (label, "b"), (0, "y")) for label in (A, B)]
    found = decoder(grammar, pop_limit=0)(["a", "b"]).statistics()
    assert found[:4] == (3, 5, 2, 6)


@given(st.lists(rules(), max_size=5))
def test_grammar_keeps_its_rules(tmp_path_factory, given_rules):
    path = tmp_path_factory.mktemp("grammar") / "grammar.zip"
    Grammar.from_rules(given_rules).save(path)
    loaded = pickle.loads(pickle.dumps(Grammar.load(path)))
    assert [loaded[n] for n in range(len(loaded))] == given_rules


def test_rules_of_many_gaps_do_not_match_in_every_way():
    """There are 3,876 ways to cut 20 words in five, and more to cut their beginnings."""
    rules = [Rule(X, ("a",), ("b",)), Rule(X, (X, X), (0, 1)), Rule(X, (X,) * 5, (4, 3, 2, 1, 0))]
    search = decoder(rules, max_span=20)
    forest = search(["a"] * 20)
    assert text(forest.best()) == ("b",) * 20
    assert search._room[DOTS] <= 16_384
