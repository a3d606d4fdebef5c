import random

import pytest

from spacy_bitrerank.scfg.labels.options import Collapsing, Refining
from spacy_bitrerank.scfg.labels.relabelling import refine_grammar, relabel_grammar

NOUNS = [f"n{number}" for number in range(8)]


@pytest.fixture(scope="module")
def rows(phrase):
    found = [phrase(n, f"after{a}", False) for n in NOUNS for a in range(8)]
    found += [phrase(n, f"before{a}", True) for n in NOUNS for a in range(4)]
    found += [phrase(n, "important", number % 2) for number, n in enumerate(NOUNS)]
    found += [phrase(n, f"rare-{n}", False) for n in NOUNS]
    alone = [(f"(A {word})", f"(JJ {word.upper()})", "0-0") for word in ("before0", "unseen")]
    return found + alone


def labels_of(grammar, word):
    return {rule.label.source: rule.count for rule in grammar if rule.source == (word,)}


def test_adjectives_split_and_nouns_do_not(grammar_of, rows, listed, tmp_path):
    refined = refine_grammar(grammar_of(rows), tmp_path / "out")
    assert labels_of(refined, "after0") == {"A": 8}
    assert labels_of(refined, "before0") == {"A~2": 9}
    assert labels_of(refined, "important") == {"A": 4, "A~2": 4}
    assert labels_of(refined, "unseen") == {"A": 1}
    assert labels_of(refined, "n0") == {"N": 14}
    abstract = {str(r): r.count for r in refined if not any(isinstance(s, str) for s in r.source)}
    assert abstract == {
        "[NP::NP] ||| [N::NN,1] [A::JJ,2] ||| [A::JJ,2] [N::NN,1]": 76,
        "[NP::NP] ||| [A~2::JJ,1] [N::NN,2] ||| [A~2::JJ,1] [N::NN,2]": 36,
    }
    split, nouns = listed(refined, "splits.tsv")
    assert (split["order"], split["straight"], split["swapped"]) == ("[A] N", "36", "76")
    assert float(split["l1"]) == pytest.approx(2 - 2 * 4 / 76, abs=1e-3)
    assert (nouns["order"], nouns["subtype"]) == ("A [N]", "")
    fillers = {row["filler"]: row["belongs_to"] for row in listed(refined, "fillers.tsv")}
    assert (fillers["important"], fillers["before1"]) == ("A A~2", "A~2")


def test_unseen_words_go_with_rare_ones_and_not_with_most(grammar_of, rows, phrase, tmp_path):
    rare = [phrase("n0", f"new{number}", True) for number in range(20)]
    refined = refine_grammar(grammar_of(rows + rare), tmp_path / "out")
    assert labels_of(refined, "unseen").keys() == labels_of(refined, "before0").keys() == {"A"}
    assert labels_of(refined, "after0").keys() == {"A~2"}


@pytest.mark.parametrize("seed", range(5))
def test_chance_splits_nothing(grammar_of, phrase, tmp_path, seed):
    draw = random.Random(seed)
    words = [(f"n{draw.randrange(150)}", f"a{draw.randrange(150)}") for _ in range(300)]
    grammar = grammar_of([phrase(*pair, draw.random() < 0.2) for pair in words])
    refined = refine_grammar(grammar, tmp_path / "out", Refining(min_effect=0))
    assert refined.about["relabelling"][0]["tested"] == 2
    assert list(refined) == list(grammar)


def test_a_repeated_phrase_is_one_piece_of_evidence(grammar_of, phrase, tmp_path):
    grammar = grammar_of([phrase("n", "a", True), phrase("m", "b", False)] * 100)
    assert list(refine_grammar(grammar, tmp_path / "out")) == list(grammar)


def test_with_one_tree_its_label_is_split(grammar_of, rows, tmp_path):
    refined = refine_grammar(grammar_of(rows, scheme="target"), tmp_path / "out")
    assert {rule.label for rule in refined if rule.source == ("before1",)} == {("X", "JJ~2")}


def test_a_collapsed_label_splits_and_compounds_stay_whole(grammar_of, rows, tmp_path):
    rows = [(s.replace("(A before1", "(ADJ before1"), *rest) for s, *rest in rows]
    rows += [("(S (ADJ before1) (N n0) (V v))", "(S (JJ BEFORE1) (NN N0) (V v))", "0-0 1-1 2-2")]
    steps = Collapsing(merges=1), Refining()
    refined = relabel_grammar(grammar_of(rows, max_virtual=2), tmp_path / "out", steps)
    assert labels_of(refined, "before1") == labels_of(refined, "before0") == {"A~2": 9}
    assert {rule.label.source for rule in refined} == {
        "A",
        "A~2",
        "N",
        "V",
        "NP",
        "S",
        "ADJ+N",
        "N+V",
    }


@pytest.mark.corpora
def test_real_french(french, listed, tmp_path):
    refined = refine_grammar(french, tmp_path / "out")
    assert [row["subtype"] for row in listed(refined, "splits.tsv") if row["subtype"]] == ["A~2"]
    homes = {row["filler"]: row["belongs_to"] for row in listed(refined, "fillers.tsv")}
    assert {homes[word] for word in ("politique", "européen", "économique")} == {"A"}
    assert {homes[word] for word in ("même", "bonne", "nouveau")} == {"A~2"}
    assert homes["important"] == "A A~2"
