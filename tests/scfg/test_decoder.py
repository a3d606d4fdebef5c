import math
import pickle
from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.decoder import Decoder, Option
from spacy_bitrerank.scfg.grammar import Grammar, Label, Rule, X
from spacy_bitrerank.scfg.kneser_ney import estimate

# Joined with "::", the last two would be one label.
LABELS = [X, Label("N", "::V"), Label("N::", "V")]
WEIGHTS = {"f": 1.0, "lm": 0.7, "words": 0.3, "unknown_words": -0.2, "glue": -0.4}
WEIGHTS["pass_through"] = -1.0
LM = estimate([["x", "y", "z"], ["y", "x"]], 3)


@st.composite
def rules(draw):
    symbols = st.sampled_from(["a", "b", *LABELS])
    source = draw(
        st.lists(symbols, min_size=1, max_size=4).filter(lambda s: len(s) > 1 or s[0] not in LABELS)
    )
    gaps = range(sum(symbol in LABELS for symbol in source))
    target = draw(st.permutations([*gaps, *draw(st.lists(st.sampled_from("xyzw"), max_size=3))]))
    score = draw(st.integers(-8, 8)) / 4
    return Rule(draw(st.sampled_from(LABELS)), tuple(source), tuple(target), (), (("f", score),))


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
            for label in LABELS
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


@settings(max_examples=300)
@given(
    grammar=st.lists(rules(), min_size=6, max_size=16),
    corpus=st.lists(st.lists(st.sampled_from("xyz"), max_size=6), min_size=1, max_size=6),
    order=st.integers(1, 5),
    words=st.lists(st.sampled_from("ab"), min_size=1, max_size=5),
    max_span=st.sampled_from([2, 5, 5]),
)
def test_matches_exhaustive_search(grammar, corpus, order, words, max_span):
    lm = estimate(corpus, order)
    scores = exhaustive(grammar, lm, words, max_span)
    found = decoder(grammar, lm, 10**9, max_span)(words)
    assert found.score == pytest.approx(max(scores.values()), abs=1e-4)
    assert found.score == pytest.approx(scores[text(found)], abs=1e-4)

    narrow = decoder(grammar, lm, 2, max_span)
    pruned = narrow(words)
    assert pruned.score <= scores[text(pruned)] + 1e-4
    total = sum(WEIGHTS[name] * value for name, value in narrow.features(pruned).items())
    assert pruned.score == pytest.approx(total, abs=1e-4)


@pytest.mark.parametrize(("label", "expected"), [(LABELS[1], "zyx"), (LABELS[2], "xyz")])
def test_three_gaps_reorder_only_under_their_label(label, expected):
    grammar = [Rule(label, (s,), (t,), ((0, 0, 1.0),)) for s, t in zip("abc", "xyz", strict=True)]
    grammar.append(Rule(X, (LABELS[1],) * 3, (2, 1, 0), (), (("f", 20.0),)))
    outputs = decoder(grammar)(list("abc")).outputs()
    assert [(o.word, o.links) for o in outputs] == [(t, [("xyz".index(t), 1.0)]) for t in expected]


def test_links_follow_words_around_gaps():
    grammar = [
        Rule(X, ("a", "b"), ("x",), ((0, 0, 0.2), (1, 0, 1.0))),
        Rule(X, (X, "c", X), (1, "y", 0), ((1, 1, 0.4),), (("f", 20.0),)),
    ]
    outputs = decoder(grammar)(["a", "b", "c", "new"]).outputs()
    assert [(o.word, o.links) for o in outputs] == [
        ("new", [(3, 1.0)]),
        ("y", [(2, 0.4)]),
        ("x", [(0, 0.2), (1, 1.0)]),
    ]


def test_options_hold_only_at_their_place():
    option = Option(1, Rule(X, ("q",), ("y",)))
    assert text(decoder([])(["q", "q"], [option])) == ("q", "y")


def test_long_and_empty_sentences():
    search = decoder([Rule(X, ("a",), ("x",)), Rule(X, (X, X), (1, 0))])
    assert text(search(["a"] * 3000)) == ("x",) * 3000
    assert text(search([])) == ()


def test_unary_rules_are_refused():
    with pytest.raises(BitrerankError, match="must have a word"):
        decoder([Rule(X, (LABELS[1],), (0,))])


@given(st.lists(rules(), max_size=5))
def test_grammar_keeps_its_rules(tmp_path_factory, given_rules):
    path = tmp_path_factory.mktemp("grammar") / "grammar.zip"
    Grammar.from_rules(given_rules).save(path)
    loaded = pickle.loads(pickle.dumps(Grammar.load(path)))
    assert [loaded[n] for n in range(len(loaded))] == given_rules
