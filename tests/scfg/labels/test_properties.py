import tempfile
from collections import Counter, defaultdict
from dataclasses import asdict
from itertools import combinations, groupby
from math import prod
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg import shuffle
from spacy_bitrerank.scfg.grammar import Label, Rule
from spacy_bitrerank.scfg.jobs import Resources, open_job
from spacy_bitrerank.scfg.labels import properties
from spacy_bitrerank.scfg.labels.disorder import Disorder, out_of_order
from spacy_bitrerank.scfg.labels.patterns import reorders
from spacy_bitrerank.scfg.labels.properties import Pattern, grammar_properties, measure
from spacy_bitrerank.scfg.table import from_rules, publish, write_part

N, A, NP, B = Label("N", "NN"), Label("A", "JJ"), Label("NP", "NP"), Label("A", "NN")
PARTS = [
    [
        Rule(N, ("voiture",), ("car",), count=5),
        Rule(NP, ("voiture",), ("car",), count=1),
        Rule(N, ("voiture",), ("auto",), count=1),
        Rule(NP, (N, A), (1, 0), count=3),
        Rule(NP, (N, A), (0, 1), count=1),
    ],
    [],
    [
        Rule(A, ("rouge",), ("red",), count=4),
        Rule(NP, (A, N), (0, 1), count=2),
        Rule(NP, (N, N), (1, 0), count=1),
        Rule(NP, ("de", "la", N), (0, "'s"), count=2),
    ],
]


def grammar(folder, parts):
    paths = [folder / f"{number}.parquet" for number in range(len(parts))]
    for rules, path in zip(parts, paths, strict=True):
        write_part(from_rules(rules, []), path)
    return publish(folder / "grammar", {"rules": paths}, [], {})


def test_a_small_grammar_by_hand(tmp_path):
    found = grammar_properties(grammar(tmp_path, PARTS))
    assert (found.rules, found.gapped_rules, found.phrase_pairs) == (9, 5, 3)
    assert (found.labels, found.source_labels, found.target_labels) == (3, 3, 3)
    assert found.spurious_ambiguity == pytest.approx((2 + 1 + 1) / 3)
    # Of 16 gaps, 10 are N and 6 are A.
    assert found.patterns == (
        Pattern("[1] [2] :: [2] [1]", 4, 2, 2 / 9, (10 * 6 + 10 * 10) / 256),
        Pattern("w [1] :: [1] w", 2, 1, 1 / 3, 10 / 16),
    )
    assert (found.labelling_share, found.rule_sparsity) == pytest.approx((5 / 18, 13 / 18))
    assert found.labelling_fit == 10 / 16
    # N A swaps 3 times of 4, A N never, and the lone N N is judged by the other six.
    assert found.reordering_precision == pytest.approx((3 * 2 / 3 + 0 + 2 + 3 / 6) / 7)
    assert found.unlabelled_precision == pytest.approx((4 * 3 / 6 + 3 * 2 / 6) / 7)


def test_a_job_can_measure_twice(tmp_path):
    parts = grammar(tmp_path, PARTS).parts()
    with open_job(tmp_path / "job") as job:
        assert measure(job, parts) == measure(job, parts)


def test_a_grammar_without_rules_has_no_figures(tmp_path):
    found = asdict(grammar_properties(grammar(tmp_path, [[]])))
    assert set(found.values()) == {0, None, ()}


def test_faults_are_named(tmp_path):
    table = grammar(tmp_path, PARTS)
    with pytest.raises(BitrerankError, match="needs --scratch"):
        grammar_properties(table, Resources(scheduler="unused"))
    with pytest.raises(BitrerankError, match="the grammar's"):
        grammar_properties(table, scratch=table.path / "rules")
    with pytest.raises(BitrerankError, match="no such folder"):
        grammar_properties(table, scratch=tmp_path / "absent")
    table.parts()[2].unlink()
    with pytest.raises(BitrerankError, match="00002.parquet: this grammar is damaged"):
        grammar_properties(table)


@pytest.mark.parametrize(
    "source, target, expected",
    [
        ("[1] w [2]", "[2] w [1]", True),
        ("[1] w", "w [1]", True),
        ("[1] w [2]", "[1] [2] w", True),
        ("w [1]", "[1]", False),
        ("w [1]", "w [1] w", False),
        ("[1] w [2]", "[1] w [2]", False),
    ],
)
def test_which_patterns_reorder(source, target, expected):
    assert reorders(source, target) is expected


LABELS, WORDS = st.sampled_from([N, A, B]), st.sampled_from(["w", "[1]", "é"])


@st.composite
def rules(draw):
    source = draw(st.lists(WORDS | LABELS, min_size=1, max_size=3))
    gaps = range(sum(isinstance(symbol, Label) for symbol in source))
    target = draw(st.permutations([*gaps, *draw(st.lists(WORDS, max_size=2))]))
    count = draw(st.none() | st.integers(1, 3))
    return Rule(draw(LABELS), tuple(source), tuple(target), count=count)


def shape(side):
    runs = groupby(side, lambda symbol: isinstance(symbol, str))
    return " ".join("w" if w else " ".join(f"[{n + 1}]" for n in run) for w, run in runs)


def oracle(rules, top):
    """By listing every instance."""
    lefts, pairs, instances = defaultdict(set), Counter(), []
    for rule in rules:
        gaps = tuple(symbol for symbol in rule.source if isinstance(symbol, Label))
        numbers = iter(range(len(gaps)))
        source = shape([s if isinstance(s, str) else next(numbers) for s in rule.source])
        order = [symbol for symbol in rule.target if isinstance(symbol, int)]
        if gaps:
            instances += [(source, shape(rule.target), gaps, order)] * (rule.count or 1)
        else:
            pair = tuple(" ".join(s).replace("[", "\\[") for s in (rule.source, rule.target))
            lefts[pair].add(rule.label)
            pairs[pair] += rule.count or 1
    uses = Counter(gap for each in instances for gap in each[2])
    labels = {rule.label for rule in rules} | set(uses)
    patterns, counts = [], Counter(each[:2] for each in instances if reorders(*each[:2]))
    for sides in sorted(counts, key=lambda sides: (-counts[sides], sides))[:top]:
        seen = {each[2] for each in instances if each[:2] == sides}
        share = len(seen) / len(labels) ** sides[0].count("[")
        fit = sum(prod(uses[gap] / uses.total() for gap in gaps) for gaps in seen)
        patterns.append(
            Pattern(" :: ".join(sides), counts[sides], len(seen), share, pytest.approx(fit))
        )
    labelled, blind = [], []
    for number, (source, _, gaps, order) in enumerate(instances):
        others = [each for n, each in enumerate(instances) if n != number and each[0] == source]
        if len(gaps) > 1 and others:
            blind.append(fmean(each[3] == order for each in others))
            alike = [each for each in others if each[2] == gaps] or others
            labelled.append(fmean(each[3] == order for each in alike))
    best = sorted(pairs, key=lambda pair: (-pairs[pair], pair))[:top]
    means = {
        "spurious_ambiguity": [len(lefts[pair]) for pair in best],
        "reordering_precision": labelled,
        "unlabelled_precision": blind,
    }
    return {name: pytest.approx(fmean(v)) if v else None for name, v in means.items()} | {
        "phrase_pairs": len(pairs),
        "labels": len(labels),
        "source_labels": len({label.source for label in labels}),
        "target_labels": len({label.target for label in labels}),
        "uncounted_rules": sum(rule.count is None for rule in rules),
        "precision_instances": len(blind),
        "patterns": tuple(patterns),
    }


@settings(max_examples=25)
@given(st.lists(rules(), min_size=1, max_size=6) | st.lists(rules(), min_size=25, max_size=40))
def test_counting_agrees_with_brute_force(rules):
    parts = [[rule for rule in rules if len(rule.source) == size] for size in (1, 2, 3)]
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.multiple(properties, TOP_PHRASE_PAIRS=3, TOP_PATTERNS=3),
        patch.object(shuffle, "TASK_ROWS", 8),
    ):
        found = grammar_properties(grammar(Path(folder), parts))
    expected = oracle(rules, 3)
    assert {name: getattr(found, name) for name in expected} == expected


def test_words_out_of_order_by_hand():
    outputs = [["The", "car", "red", "stops"], ["a", "b", "a"], []]
    references = [["the", "red", "car", "goes"], ["b", "a"], ["c"]]
    assert out_of_order(outputs, references) == Disorder(5, 1, 0.2)
    assert out_of_order([["a"]], [["b"]]) == Disorder(0, 0, None)


@given(st.text("abc", max_size=7), st.text("abcd", max_size=7))
def test_words_out_of_order_agree_with_brute_force(output, reference):
    first, second = (
        {each for size in range(8) for each in combinations(words, size)}
        for words in (output, reference)
    )
    matched = sum(min(output.count(word), reference.count(word)) for word in "abc")
    found = out_of_order([output], [reference])
    assert (found.matched, found.misplaced) == (matched, matched - max(map(len, first & second)))
