from xml.etree import ElementTree

import pytest

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.extraction.extractor import reopen
from spacy_bitrerank.scfg.jobs import open_job
from spacy_bitrerank.scfg.labels.dendrogram import dendrogram
from spacy_bitrerank.scfg.labels.options import Collapsing, Correcting, Refining
from spacy_bitrerank.scfg.labels.relabelling import correct_grammar, refine_grammar, relabel_grammar
from spacy_bitrerank.workflows.grammar import Settings, extract_again
from spacy_bitrerank.workflows.planting import trial


@pytest.fixture(scope="module")
def adjectives(phrase):
    def rows(tag, nouns=range(8)):
        tags = "N", "NN", tag, "JJ"
        return [phrase(f"n{n}", f"a{a}", a < 3, tags) for n in nouns for a in range(10)]

    return rows


def source_labels(grammar):
    return {rule.label.source for rule in grammar} - {"N", "NP"}


@pytest.mark.parametrize("tag", ["(", "A-", "A="])
def test_a_tag_that_cannot_have_a_subtype_is_not_split(grammar_of, adjectives, tmp_path, tag):
    grammar = grammar_of(adjectives(tag))
    refined = refine_grammar(grammar, tmp_path / "out")
    assert refined.about["relabelling"][0]["splits"] == []
    assert list(refined) == list(grammar)


def test_a_final_hyphen_is_no_obstacle_if_tags_are_kept(grammar_of, adjectives, tmp_path):
    refined = refine_grammar(grammar_of(adjectives("A-"), keep_tags=True), tmp_path / "out")
    assert source_labels(refined) == {"A-", "A-~2"}


def test_a_bracket_in_a_merged_label_stays_whole(grammar_of, adjectives, tmp_path):
    grammar = grammar_of(adjectives("A") + adjectives("(", [0]))
    refined = relabel_grammar(grammar, tmp_path / "out", [Collapsing(merges=1), Refining()])
    assert source_labels(refined) == {"A", "A~2"}
    assert refined.about["instances"] == grammar.about["instances"]


@pytest.mark.parametrize("tag", ["A\u200cB", "A\u00a0B", '"', "名", "A~2", "-LRB-"])
def test_renamed_labels_are_read_back(grammar_of, adjectives, tmp_path, tag):
    grammar = grammar_of(adjectives(tag) + adjectives("Z", [0]))
    refined = relabel_grammar(grammar, tmp_path / "out", [Collapsing(merges=1), Refining()])
    assert source_labels(refined) == {tag, f"{tag}~2"}
    assert list(extract_again(refined.path, tmp_path / "again")) == list(refined)


@pytest.mark.parametrize(("usual", "becomes"), [("(", "N-SBJ"), ("-LRB-", "-LRB-"), ("A-", "A-")])
def test_a_correction_never_garbles_a_tagged_node(grammar_of, listed, tmp_path, usual, becomes):
    rows = [(f"({tag} w)", "(T w)", "0-0") for tag in ["N-SBJ"] + [usual] * 200]
    corrected = correct_grammar(grammar_of(rows), tmp_path / "out")
    assert (corrected.path / "source.trees").read_text("utf-8").startswith(f"({becomes} w)\n")
    assert len(listed(corrected, "changes.tsv")) == (usual == becomes)
    assert source_labels(corrected) == {usual}
    assert corrected.about["instances"] == len(rows)


def test_no_bracket_is_planted_on_a_phrase(grammar_of, tmp_path):
    grammar = grammar_of([("(NP (( x))", "x", "0-0")] * 50, scheme="source")
    with open_job(tmp_path / "out") as job:
        tally = trial(job, reopen(job, grammar), Correcting(), rate=1)["frequent words"]
    assert tally.planted + tally.untouched == 100


def test_nothing_is_planted_without_labels(grammar_of, tmp_path):
    grammar = grammar_of([("a", "b", "0-0")], scheme="hiero")
    with pytest.raises(BitrerankError, match="no labels"), open_job(tmp_path / "out") as job:
        trial(job, reopen(job, grammar), Correcting())


def test_renames_outlast_a_scheme_that_does_not_use_them(grammar_of, adjectives, tmp_path):
    grammar = grammar_of(adjectives("A") + adjectives("Z", [0]))
    collapsed = relabel_grammar(grammar, tmp_path / "out", [Collapsing(merges=1)])
    hiero = extract_again(collapsed.path, tmp_path / "hiero", Settings("hiero"))
    assert list(extract_again(hiero.path, tmp_path / "again")) == list(collapsed)


def test_the_dendrogram_has_room_for_long_labels():
    label = "PRON-nmod:poss+NOUN-compound+PUNCT-punct"
    picture = ElementTree.fromstring(dendrogram([[label], ["T"]], [[], []], 0))
    [text] = [each for each in picture.iterfind(".//{*}text") if each.text == label]
    assert float(text.attrib["x"]) > 7 * len(label)
