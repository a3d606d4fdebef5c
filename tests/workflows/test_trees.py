import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.language import Language

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.scfg.extraction.records import OPEN, Record
from spacy_bitrerank.scfg.jobs import Job, Resources
from spacy_bitrerank.workflows import pipelines, trees
from spacy_bitrerank.workflows.trees import (
    NO_TREE,
    TOO_LONG,
    conllu_trees,
    parsed_trees,
    tokenized_text,
)


def rows(*words):
    """CoNLL-U from "ID FORM UPOS XPOS HEAD DEPREL"."""
    return "".join("{}\t{}\t_\t{}\t{}\t_\t{}\t{}\t_\t_\n".format(*word.split()) for word in words)


def untagged(tree):
    return re.sub(r"\([A-Z]+ ", "(", tree)


def leaves(tree):
    return re.findall(r" ([^ ()]+)\)", tree)


@pytest.fixture
def write(tmp_path):
    def write(*lines):
        (tmp_path / "input").write_text("\n".join(lines) + "\n", "utf-8")
        return tmp_path / "input"

    return write


@pytest.fixture
def job(tmp_path):
    """Tasks run in this process, which has imported torch already."""
    with ThreadPoolExecutor(2) as threads:
        yield Job(tmp_path, Resources(), threads)


@pytest.fixture
def treebank(write):
    return write(
        "# newdoc\n",
        "# sent_id = 1\n"
        + rows("1-2 du _ _ _ _", "1 de ADP _ 3 case", "2 le DET _ 3 det", "3 pain NOUN _ 0 root"),
        "# sent_id = 2\n",
        rows("1 a X _ 2 dep", "2 b X _ 1 dep"),
        rows("1 a X _ _ _"),
        rows("1 a X _ 1 dep"),
        rows("1 a X _ 5 dep"),
        rows("1 dogs _ NNS 2 _", "1.1 do _ _ _ _", "2 bark _ VBP 0 root"),
        rows(*(f"{word + 1} a X _ {word} dep" for word in range(1001))),
        "# text =",
    )


def test_every_conllu_sentence_has_a_record_with_its_first_line(treebank):
    assert list(conllu_trees(treebank).rows) == [
        Record(3, "(NP (ADP de) (DET le) (NOUN pain))"),
        Record(9, ""),
        *(Record(line, "", NO_TREE) for line in (11, 14, 16, 18)),
        Record(20, "(VBP_P (NNS dogs) (VBP bark))"),
        Record(24, "", TOO_LONG),
        Record(1026, ""),
    ]


def test_relations_as_labels(treebank):
    assert [row.text for row in conllu_trees(treebank, "relation").rows if row.text] == [
        "(root (case (ADP de)) (det (DET le)) (NOUN pain))",
        "(root (dep (NNS dogs)) (VBP bark))",
    ]
    with pytest.raises(BitrerankError, match="'tag'. Choose from pos, relation, fine"):
        conllu_trees(treebank, "tag")


def test_sentences_that_run_together_are_an_error(write):
    with pytest.raises(BitrerankError, match="line 2: .* blank line between sentences"):
        list(conllu_trees(write(rows("1 a X _ 0 root") * 2)).rows)


def test_the_main_process_needs_neither_spacy_nor_torch(toy):
    code = f"""
import sys
from spacy_bitrerank.workflows.trees import *
list(conllu_trees({str(toy)!r}).rows)
parsed_trees(None, "-", "zh"), tokenized_text(None, "-", "en")
print({{"spacy", "torch"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_fitted_parser_gives_the_gold_trees_in_order(job, bases, toy, write, monkeypatch):
    monkeypatch.setattr(trees, "_CHUNK_CHARACTERS", 60)
    path = write(*(" ".join(sentence.words) for sentence in read_conllu(toy)))
    found = parsed_trees(job, path, bases["graph"], tokenized=True, labels="relation")
    gold = enumerate(conllu_trees(toy, "relation").rows, 1)
    assert found.trees
    assert [(row.line, untagged(row.text)) for row in found.rows] == [
        (line, untagged(row.text)) for line, row in gold
    ]


def test_a_parser_that_finds_sentences_gives_one_tree_a_line(job, bases, write):
    path = write("我 喜欢 猫 。 我 喜欢 猫 。")
    (row,) = parsed_trees(job, path, bases["transition"], tokenized=True, labels="relation").rows
    assert (len(leaves(row.text)), row.text.count("(root ")) == (8, 1)


def test_chinese_raw_and_tokenised(job, write):
    path = write(
        "我喜欢猫。 \u3000他喜欢狗。",
        " ",
        "( 我喜 欢 10\u00a0000 \u00a0",
        "猫 " * 1001,
        "a" * 60_000,
    )
    raw = list(parsed_trees(job, path, "zh-sm").rows)
    assert leaves(raw[0].text) == ["我", "喜欢", "猫", "。", "他", "喜欢", "狗", "。"]
    assert raw[0].text.startswith("(VP (PRON 我) (VERB 喜欢)")
    kept = list(parsed_trees(job, path, "zh-sm", tokenized=True).rows)
    assert leaves(kept[2].text) == [OPEN, "我喜", "欢", "10\u00a0000", "\u00a0"]
    words = list(tokenized_text(job, path, "zh-sm").rows)
    assert words[0].text == "我 喜欢 猫 。 他 喜欢 狗 。"
    for found in raw, kept, words:
        assert [found[1], *found[3:]] == [(2, "", ""), (4, "", TOO_LONG), (5, "", TOO_LONG)]


def test_a_language_code_tokenises(job, write, monkeypatch):
    monkeypatch.setattr(pipelines, "_MAX_STRINGS", 0)
    found = tokenized_text(job, write("Don't  (go).\tNow", "", "Hi"), "en")
    assert [row.text for row in found.rows] == ["Do n't ( go ) . Now", "", "Hi"]
    assert not found.trees
    assert pipelines._load.cache_info().currsize == 0


def test_work_is_reused_until_the_pipeline_changes(job, bases, write, tmp_path):
    path, model = write("我 喜欢 猫"), shutil.copytree(bases["graph"], tmp_path / "model")

    def stages():
        list(parsed_trees(job, path, model, tokenized=True).rows)
        return len(list(tmp_path.glob("analyse-*")))

    assert [stages(), stages()] == [1, 1]
    os.utime(model / "parser" / "model", (0, 0))
    assert stages() == 2


def test_a_pipeline_that_cannot_parse_is_refused_before_any_reading(job, tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")
    for name in tmp_path / "blank", "en":
        with pytest.raises(BitrerankError, match="has no parser, only a tokenizer"):
            parsed_trees(job, "absent", name)
    for name in tmp_path / "absent", "absent":
        with pytest.raises(BitrerankError, match="absent: there is no pipeline here"):
            parsed_trees(job, "absent", name)


@Language.component("merge_everything")
def merge_everything(doc):
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:])
    return doc


def test_a_pipeline_may_not_change_given_words(job, bases, write, tmp_path):
    nlp = spacy.load(bases["graph"])
    nlp.add_pipe("merge_everything")
    nlp.to_disk(tmp_path / "merging")
    with pytest.raises(BitrerankError, match="changes the words of tokenised text"):
        list(parsed_trees(job, write("我 喜欢"), tmp_path / "merging", tokenized=True).rows)
