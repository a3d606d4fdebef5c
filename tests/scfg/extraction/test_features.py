import math
from collections import Counter

import pytest

from spacy_bitrerank.scfg.grammar import Label

SOURCES = [
    "(NP (D les) (N voitures) (A bleues))",
    "(NP (D les) (N voitures) (A bleues))",
    "(NP (D les) (N voitures))",
    "(NP (D les) (A belles) (N autos))",
    "(S (V voitures) (A bleues))",
]
TARGETS = [
    "(NP (JJ blue) (NNS cars))",
    "(NP (JJ blue) (NNS cars))",
    "(NP (DT the) (NNS wagons))",
    "(NP (JJ very) (JJ fine) (NNS cars))",
    "(S (JJ blue) (NNS cars))",
]
LINKS = ["1-1 2-0", "1-1 2-0", "0-0 1-1", "1-0 1-1 2-2", "0-1 1-0"]


@pytest.fixture(scope="module")
def grammar(extract):
    return extract(SOURCES, TARGETS, LINKS, max_virtual=2)


def find(grammar, label, *source):
    return [rule for rule in grammar if (rule.label, rule.source) == (label, source)]


def test_probabilities_are_relative_frequencies(grammar):
    def parts(rule):
        gaps = [symbol for symbol in rule.source if isinstance(symbol, Label)]
        target = tuple(gaps[t] if isinstance(t, int) else t for t in rule.target)
        return {"l": rule.label, "s": rule.source, "t": target, "o": rule.target}

    ratios = {
        "target_given_source": ("sto", "s"),
        "source_given_target": ("sto", "t"),
        "labelled_target_given_source": ("lsto", "s"),
        "labelled_source_given_target": ("lsto", "t"),
        "labels_given_sides": ("lsto", "sto"),
        "labels_given_source": ("ls", "s"),
        "labels_given_target": ("lt", "t"),
        "sides_given_labels": ("lsto", "l"),
    }
    for name, events in ratios.items():
        counts = Counter()
        for rule in grammar:
            for event in events:
                counts[event, *map(parts(rule).get, event)] += rule.count
        found = [math.exp(dict(rule.features)[name]) for rule in grammar]
        sums = [[counts[e, *map(parts(rule).get, e)] for e in events] for rule in grammar]
        assert found == pytest.approx([joint / given for joint, given in sums], rel=1e-5)
        assert min(found) < 1


def test_lexical_weights_rarity_and_indicators(grammar):
    (rule,) = find(grammar, Label("NP", "NP"), "les", "voitures", "bleues")
    values = dict(rule.features)
    assert (rule.count, rule.links) == (2, ((1, 1, 1.0), (2, 0, 1.0)))
    # "voitures" has four links and "cars" four, three of them to each other.
    assert math.exp(values["lexical_target"]) == pytest.approx(3 / 3 * 3 / 4)
    assert math.exp(values["lexical_source"]) == pytest.approx(3 / 3 * 3 / 4 * 3 / 3)
    assert values["rarity"] == pytest.approx((math.exp(1 / 2) - 1) / (math.e - 1))
    assert [values[name] for name in ("lexical", "abstract", "target_words")] == [1, 0, 2]

    (rule,) = find(grammar, Label("A", "JJ+JJ"), "belles")
    assert math.exp(dict(rule.features)["lexical_target"]) == pytest.approx(1 / 2 * 1 / 2)
    assert dict(rule.features)["lexical_source"] == 0
    (rule,) = find(grammar, Label("S", "S"), Label("V", "NNS"), Label("A", "JJ"))
    assert [dict(rule.features)[name] for name in ("lexical", "abstract", "rarity")] == [0, 1, 1]


def test_links_skip_gaps_and_are_the_most_frequent(extract, grammar):
    (rule,) = find(grammar, Label("NP", "NP"), Label("D+N", "NNS"), "bleues")
    assert rule.links == ((1, 0, 1.0),)
    found = extract(["a b"] * 3, ["x y"] * 3, ["0-0 1-1", "0-1 1-0", "0-1 1-0"], scheme="hiero")
    (rule,) = find(found, Label("X", "X"), "a", "b")
    assert (rule.count, rule.links) == (3, ((0, 1, 1.0), (1, 0, 1.0)))


def test_the_folder_answers_sql(grammar):
    query = "SELECT target, count FROM rules WHERE source = ? AND source_label = 'N'"
    assert grammar.sql(query, ["voitures"]) == [("cars", 2), ("wagons", 1)]
    query = "SELECT target_label, nodes, count FROM labels WHERE source_label = 'N'"
    assert grammar.sql(query) == [("NNS", 4, 4)]
    assert grammar.sql("SELECT source, links FROM corpus WHERE pair = 3") == [
        (SOURCES[2], LINKS[2])
    ]
    assert grammar.sql("SELECT sum(count) FROM rules") == [(grammar.about["instances"],)]
