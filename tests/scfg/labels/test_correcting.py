from collections import Counter
from itertools import product
from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.scfg.extraction.extractor import reopen
from spacy_bitrerank.scfg.jobs import open_job
from spacy_bitrerank.scfg.labels.options import Collapsing, Correcting
from spacy_bitrerank.scfg.labels.relabelling import correct_grammar, relabel_grammar
from spacy_bitrerank.workflows.planting import trial

PLAIN = Correcting(smoothing=0, trust=1)


def word(source, target="T", text="w"):
    return f"({source} {text})", f"({target} {text})", "0-0"


def trees(grammar, side="source"):
    return (grammar.path / f"{side}.trees").read_text("utf-8").splitlines()


def test_the_worked_example(grammar_of, listed, tmp_path):
    def parent(tag):
        source = f"(NP ({tag} 110) (PP du règlement))"
        return source, "(NP (CD 110) (PP of the Rules of Procedure))", "0-0 1-1 2-3 2-5"

    def rules(label):
        return f"({label} du règlement)", "(PP of the Rules of Procedure)", "0-0 1-2 1-4"

    numbers = Counter({"D": 5081 - 1, "PRO": 2789 - 1, "N": 2130})
    rows = [parent("PRO"), parent("D"), *(word(tag, "CD", "110") for tag in numbers.elements())]
    # 41 of 53 is 0.7736.
    rows += [rules("PP")] * 39 + [rules("AP")] * 12
    corrected = correct_grammar(grammar_of(rows), tmp_path / "out", PLAIN)
    assert trees(corrected)[0] == "(NP (D 110) (PP du règlement))"
    assert list(listed(corrected, "changes.tsv")[0].values()) == [
        *("1", "source", "0", "0", "PRO", "D", "0.2158", "0.3931", "110")
    ]


def test_a_rule_seen_once_does_not_vouch_for_itself(grammar_of, tmp_path):
    """The wrong tag is the only one that its pair of words, or its parent's rule, has had."""
    right = "(NP (D le) (N chat))", "(NP (DT the) (NN cat))", "0-0 1-1"
    wrong = "(NP (D le) (V chat))", "(NP (DT the) (NN tomcat))", "0-0 1-1"
    others = [word(f"S{n}", f"T{n}", f"w{n}") for n in range(10)]
    grammar = grammar_of([wrong] + [right] * 30 + others)
    assert trees(correct_grammar(grammar, tmp_path / "plain", PLAIN))[0] == wrong[0]
    corrected = correct_grammar(grammar, tmp_path / "smoothed")
    assert trees(corrected) == [right[0]] * 31 + [source for source, *_ in others]
    assert corrected.about["relabelling"][0]["rounds"] == [1, 0]
    assert "[N::NN] ||| chat ||| tomcat" in map(str, corrected)


def test_a_words_rarer_use_stays(grammar_of, tmp_path):
    grammar = grammar_of([word("D")] * 200 + [word("PRO")] * 10 + [word("V")])
    found = Counter(trees(correct_grammar(grammar, tmp_path / "out")))
    assert found == {"(D w)": 201, "(PRO w)": 10}


def test_a_word_without_a_link_is_corrected_too(grammar_of, tmp_path):
    rows = [(f"(NP ({tag} le) (N chat))", "cat", "1-0") for tag in ["V"] + ["D"] * 200]
    corrected = correct_grammar(grammar_of(rows, scheme="source"), tmp_path / "out")
    assert set(trees(corrected)) == {"(NP (D le) (N chat))"}
    assert not (corrected.path / "target.trees").exists()


def test_trees_keep_their_lines_tags_and_traces(grammar_of, tmp_path):
    tree = "( (S ({}-SBJ é) (-NONE- *) (-LRB- -LRB-)) )"
    rows = [(tree.format(tag), "(S (N e) (P p))", "0-0 1-1") for tag in ["N"] * 200 + ["VERB"]]
    rows.insert(1, (rows[0][0], rows[0][1], ""))
    found = trees(correct_grammar(grammar_of(rows), tmp_path / "out"))
    assert found == [tree.format("N"), "(())", *[tree.format("N")] * 200]


def test_after_collapsing_only_what_differs_is_changed(grammar_of, tmp_path):
    rows = [word("N")] * 200 + [word("NOUN"), word("V")] + [word("V", "U", "v")] * 200
    corrected = relabel_grammar(
        grammar_of(rows), tmp_path / "o", [Collapsing(merges=1), Correcting()]
    )
    assert trees(corrected)[200:202] == ["(NOUN w)", "(N w)"]


LEAF = st.tuples(st.sampled_from("AB"), st.sampled_from("xy"))


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("PQ"), LEAF, LEAF), min_size=1, max_size=12))
def test_a_round_finds_the_best_labelling(grammar_of, tmp_path_factory, phrases):
    seen = Counter(leaf for _, *leaves in phrases for leaf in leaves)
    seen += Counter((top, (a, b)) for top, (a, _), (b, _) in phrases)

    def score(top, a, b, x, y):
        rules = (top, (a, b)), (a, x), (b, y)
        sums = [sum(n for (_, right), n in seen.items() if right == rule[1]) for rule in rules]
        return prod(seen[rule] / max(total, 1) for rule, total in zip(rules, sums, strict=True))

    rows = [
        (f"({t} ({a} {x}) ({b} {y}))", f"(T (T {x}) (T {y}))", "0-0 1-1")
        for t, (a, x), (b, y) in phrases
    ]
    one_round = Correcting(smoothing=0, trust=1, max_rounds=1)
    corrected = correct_grammar(grammar_of(rows), tmp_path_factory.mktemp("c") / "c", one_round)
    for tree, (top, (a, x), (b, y)) in zip(trees(corrected), phrases, strict=True):
        labels = tree[1], tree[4], tree[10]
        best = max(score(*each, x, y) for each in product("PQ", "AB", "AB"))
        assert score(*labels, x, y) == pytest.approx(best)
        assert labels == (top, a, b) or score(top, a, b, x, y) < best


@pytest.mark.corpora
def test_planted_errors_are_repaired(french, tmp_path):
    with open_job(tmp_path / "out") as job:
        tallies = trial(job, reopen(job, french), Correcting())
    frequent = tallies["frequent words"]
    assert frequent.planted > 500 and frequent.repaired > 0.75 * frequent.planted
    assert all(each.changed < 0.01 * each.untouched for each in tallies.values())
