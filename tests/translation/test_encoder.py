import pickle

import pytest
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.files import read_lines
from spacy_bitrerank.scfg.jobs import open_job
from spacy_bitrerank.scfg.symmetrisation import positions
from spacy_bitrerank.translation.encoder import MAX_WORDS, EncoderAligner, spell
from spacy_bitrerank.workflows import linking

FRENCH = "the black cat drinks milk .", "le chat noir boit du lait ."
CHINESE = "他 说 ： “ 我 在 银行 工作 。 ”", 'He said : " I work at a bank . "'


@pytest.fixture(scope="module")
def aligner():
    return EncoderAligner(cache_size=0)


def split(*pairs):
    return [(source.split(), target.split()) for source, target in pairs]


def places(links):
    return {link[:2] for link in links}


def test_links_follow_meaning_and_not_order(aligner):
    french, chinese = aligner(split(FRENCH, CHINESE))
    assert places(french) - {(4, 4)} == {(0, 0), (1, 2), (2, 1), (3, 3), (4, 5), (5, 6)}
    assert places(chinese) >= {(0, 0), (1, 1), (3, 3), (4, 4), (6, 8), (7, 5), (9, 10)}
    assert list(chinese) == sorted(chinese)
    assert all(0.1 < link.strength <= 1 for link in french + chinese)


def test_links_depend_on_neither_the_script_nor_the_other_pairs(aligner):
    traditional = "他 說 ： 「 我 在 銀行 工作 。 」", CHINESE[1]
    assert aligner(split(FRENCH, traditional))[1] == aligner(split(CHINESE))[0]


def test_each_direction_gives_a_word_one_partner(aligner):
    forward, reverse = aligner.directions(split(("", "chat"), ("potato", "pomme de terre")))
    assert list(positions(forward)) == [[], [(0, 0), (0, 1), (0, 2)]]
    assert list(map(len, positions(reverse))) == [0, 1]


def test_links_a_corpus_in_a_job(aligner, tmp_path, monkeypatch):
    monkeypatch.setattr(linking, "_encoder_aligner", lambda: aligner)
    with open_job(tmp_path / "out") as job:
        french, empty = linking.find_links(job, split(FRENCH, ("cat", "")), "encoder", "union")
    assert set(french.split()) >= {"0-0", "1-2", "2-1", "3-3", "4-5", "5-6"}
    assert empty == ""


def test_spelling():
    assert spell(["``", "Don’t", "&amp;", "-LRB-", "R&D", "…"], "en") == [
        *['"', "Don't", "&", "(", "R&D", "..."]
    ]
    assert spell(["ＮＡＳＡ", "學習"], "xx") == ["NASA", "学习"]
    assert spell(["學習", "する"], "xx") == ["學習", "する"]


def test_words_without_pieces_shift_nothing(aligner):
    odd = "\u200b [SEP] 🦖 the black🦖 cat " + "x" * 900, "le chat noir"
    links, empty, single = aligner(split(odd, ("", "chat"), ("cat", "chat")))
    assert places(links) >= {(4, 2), (5, 1)}
    assert empty == ()
    assert places(single) == {(0, 0)}


def test_a_sentence_longer_than_the_encoder_is_linked_to_its_end(aligner):
    filler = ["It", "rained", "in", "Oslo", "."] * 100
    source, target = filler + FRENCH[0].split(), FRENCH[1].split()
    assert sum(map(len, aligner._encoder._pieces(source))) > 512
    assert places(aligner([(source, target)])[0]) >= {(502, 1), (504, 5), (505, 6)}
    with pytest.raises(BitrerankError, match="2001 words.*too long"):
        aligner([(["a"] * (MAX_WORDS + 1), target)])


def test_only_the_layers_needed_are_loaded_and_none_is_pickled(aligner):
    assert len(aligner._encoder.model.encoder.layer) == 8
    assert len(pickle.dumps(aligner)) < 2000
    with pytest.raises(BitrerankError, match="layers 1 to 12"):
        EncoderAligner(layer=13)(split(FRENCH))


def test_the_command(aligner, tmp_path):
    files = [str(tmp_path / name) for name in ("source", "target")]
    for side, name in enumerate(("source", "target")):
        (tmp_path / name).write_text(f"{FRENCH[side]}\n\n{CHINESE[side]}\n", "utf-8")

    def run(*options):
        return CliRunner().invoke(app, ["align", *files, "-o", str(tmp_path / "out"), *options])

    assert run("--method", "encoder").exit_code == 0
    assert list(read_lines(tmp_path / "out")) == [
        " ".join(f"{i}-{j}" for i, j, _ in links)
        for links in aligner(split(FRENCH, ("", ""), CHINESE))
    ]
    assert "Add --method encoder" in str(run("--encoder", "x").exception)
    assert "by --encoder" in str(run("--method", "encoder", "--model", "zh").exception)
    assert "Cannot load" in str(run("--method", "encoder", "--encoder", str(tmp_path)).exception)


@pytest.mark.corpora
def test_error_rate_on_the_hansards(aligner, data):
    folder = data / "alignments" / "hansards-fr-en"
    found = aligner(split(*(line.split("|||") for line in read_lines(folder / "enfr.src-tgt"))))
    hits = total = 0
    for links, line in zip(found, read_lines(folder / "enfr.gold"), strict=True):
        named = {f"{i + 1}-{j + 1}" for i, j, _ in links}
        sure = {link for link in line.split() if "-" in link}
        hits += len(named & sure) + len(named & set(line.replace("p", "-").split()))
        total += len(named) + len(sure)
    assert 1 - hits / total < 0.052
