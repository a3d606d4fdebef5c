import json

import pytest

from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.workflows import distillation
from spacy_bitrerank.workflows.corpora import TREEBANKS, fingerprint, write_treebank
from spacy_bitrerank.workflows.sources import Downloads

HELD_OUT = "这座图书馆建于一九二三年，藏书十万册。"


def test_a_paragraph_with_part_of_a_held_out_sentence_is_dropped_in_either_script():
    edited = "城裡有河。這座圖書館 建於一九二三年，後來遷走了。"
    other = "这座图书馆很大。"
    found = distillation.unseen([edited, other, other, "你好！"], [HELD_OUT, "你好。"])
    assert list(found) == [other]


def test_passages_are_read_without_their_questions(tmp_path):
    paragraphs = [{"context": HELD_OUT, "qas": [{"question": "何时？"}]}]
    (tmp_path / "text").mkdir()
    (tmp_path / "text/some.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    assert Downloads(tmp_path).passages("some") == [HELD_OUT]


def test_the_reranker_gets_sentences_that_the_base_does_not(toy, tmp_path):
    sentences = list(read_conllu(toy))
    write_treebank(sentences[:2], tmp_path / "gold.conllu")
    write_treebank(sentences * 3, tmp_path / "labelled.conllu")
    distillation.divide(tmp_path / "labelled.conllu", tmp_path / "gold.conllu", tmp_path / "out")
    base, reranker = (
        [each.text for each in read_conllu(tmp_path / "out" / f"{name}.conllu")]
        for name in ("base", "reranker")
    )
    assert reranker and set(base).isdisjoint(reranker)
    assert sorted(base + reranker) == sorted(each.text for each in sentences + sentences[:2])


@pytest.mark.corpora
def test_the_open_text_has_no_test_sentence(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    distillation.text(tmp_path / "open.txt")
    letters = fingerprint((tmp_path / "open.txt").read_text("utf-8"))
    assert len(letters) > 100_000
    for sentence in read_conllu(data / "treebanks" / TREEBANKS["test"]):
        assert fingerprint(sentence.text) not in letters
