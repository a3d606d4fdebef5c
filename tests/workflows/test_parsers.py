import shutil

import pytest
import spacy

from spacy_bitrerank.pipeline.conllu import DEPREL, FORM, HEAD, UPOS, read_conllu
from spacy_bitrerank.workflows.parsers import STEMS, as_raw, as_split, prepare, score

ROWS = [
    ("1", "L'", "DET", "2", "det", "SpaceAfter=No"),
    ("2", "ex-ami", "NOUN", "0", "root", "_"),
    ("3-4", "des", "_", "_", "_", "_"),
    ("3", "de", "ADP", "6", "case", "_"),
    ("4", "les", "DET", "6", "det", "_"),
    ("5", "10 000", "NUM", "6", "nummod", "_"),
    ("6", "chats", "NOUN", "2", "nmod", "_"),
]


@pytest.fixture
def treebank(tmp_path):
    text = "".join("{}\t{}\t_\t{}\t_\t_\t{}\t{}\t_\t{}\n".format(*row) for row in ROWS)
    (tmp_path / "fr.conllu").write_text(text)
    return tmp_path / "fr.conllu"


def shown(sentence):
    return [" ".join(row[at] for at in (FORM, UPOS, HEAD, DEPREL)) for row in sentence.rows]


def test_a_contraction_is_one_raw_token_and_a_spaced_number_two(treebank):
    assert shown(as_raw(next(read_conllu(treebank)), spacy.blank("fr"))) == [
        *("L' DET 2 det", "ex-ami NOUN 0 root", "des ADP 6 case"),
        *("10 NUM 6 nummod", "000 NUM 4 goeswith", "chats NOUN 2 nmod"),
    ]


def test_split_text_has_no_elision_and_hyphens_apart(treebank):
    assert shown(as_split(next(read_conllu(treebank)), "fr"))[:6] == [
        *("le DET 2 det", "ex NOUN 0 root", "- PUNCT 2 goeswith", "ami NOUN 2 goeswith"),
        *("de ADP 9 case", "les DET 9 det"),
    ]


def test_prepare_and_score(bases, toy, tmp_path, monkeypatch):
    for lang, stem in STEMS.items():
        shutil.copytree(bases["graph"], tmp_path / lang / "model-best")
        (tmp_path / "treebanks" / stem).parent.mkdir(parents=True)
        for split in "train", "dev", "test":
            shutil.copy(toy, tmp_path / "treebanks" / f"{stem}-{split}.conllu")
    monkeypatch.setenv("BITRERANK_DATA", str(tmp_path))
    prepare(tmp_path / "corpus")
    assert len(list(read_conllu(tmp_path / "corpus/fr/train.conllu"))) == 3 * 12
    score(tmp_path, tmp_path / "corpus", tmp_path / "table.md")
    lines = (tmp_path / "table.md").read_text().splitlines()
    assert len(lines) == 2 + 6
    assert lines[2].startswith("| fr, treebank | 100.00 (100.00, 100.00) |")
