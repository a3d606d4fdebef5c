"""The bundled pipelines, as built."""

import pytest
import spacy
from spacy.tokens import DocBin

import spacy_bitrerank
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing.adapters import Pretrained
from spacy_bitrerank.pipeline.evaluation import evaluate
from spacy_bitrerank.pretrained import FOLDER, locate, locate_system
from spacy_bitrerank.workflows import decoding
from spacy_bitrerank.workflows.bundle import bundle

TEXT = "他在北京的一所大学工作。"


@pytest.fixture(scope="module")
def nlp():
    return spacy_bitrerank.load("zh")


def test_both_fit_in_45_megabytes_and_share_a_translator():
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 45e6
    assert locate_system("zh") == locate_system("zh-sm") != locate("zh-sm")


def test_one_encoder_pass_gives_words_tags_trees_and_a_translation(nlp, monkeypatch):
    passes, call = [], Pretrained.__call__
    monkeypatch.setattr(Pretrained, "__call__", lambda *given: passes.append(1) or call(*given))
    doc = nlp(TEXT)
    assert passes == [1]
    assert (doc[0].dep_, doc[0].head.text, doc[2].pos_) == ("nsubj", "工作", "PROPN")
    assert doc[2]._.aligned == ["Beijing"]


def test_a_parsed_doc_does_not_carry_the_encoders_output(nlp):
    assert len(DocBin(store_user_data=True, docs=[nlp(TEXT)]).to_bytes()) < 5000


def test_a_parsed_doc_works_as_any_other(nlp):
    doc = nlp(TEXT)
    assert doc[:].as_doc().text == TEXT
    assert not doc[0].vector.any()


@pytest.mark.parametrize(
    "text",
    [
        "《谁动了我的奶酪？》是一本书。",
        "他主演了《你好！李焕英》和其他电影。",
        "我们去了Yahoo!公司参观。",
    ],
)
def test_a_title_or_a_name_does_not_end_a_sentence(nlp, text):
    assert [sentence.text for sentence in nlp(text + TEXT).sents] == [text, TEXT]


def test_an_untrained_component_can_turn_the_search_off():
    nlp = spacy.blank("zh")
    reranker = nlp.add_pipe("bitrerank", config={"bundled": "zh-sm", "search": False})
    assert nlp(TEXT)[0].dep_ == "nsubj"
    assert reranker.delegate.pipeline(reranker).get_pipe("bitrerank").chooser.search is False


def test_a_saved_copy_has_the_translator_but_not_the_encoder(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    assert locate_system(tmp_path).is_relative_to(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 25e6
    assert next(spacy.load(tmp_path)(TEXT).sents)._.candidates == nlp(TEXT)[:]._.candidates


def test_the_encoder_can_come_from_a_folder(monkeypatch, tiny_encoder):
    monkeypatch.setenv("BITRERANK_ENCODER", tiny_encoder["components__transformer__model__name"])
    with pytest.raises(BitrerankError, match="encoder.* has 2 layers, not 10"):
        spacy_bitrerank.load("zh", config={"components": {"bitrerank": {"k": 3}}})(TEXT)


def test_a_different_translator_is_not_shared(train_reranker, toy, tmp_path):
    with pytest.raises(BitrerankError, match="another translator"):
        bundle(train_reranker("graph"), toy, FOLDER / "zh.md", tmp_path / "out", share="zh-sm")
    assert not (tmp_path / "out").exists()


def test_a_pipeline_saved_without_the_later_settings_opens(train_reranker):
    folder = train_reranker("graph")
    expected = spacy.load(folder)(TEXT)[:]._.candidates
    later = ("search", "target_pipeline", "bundled", "merge", "children")
    lines = (folder / "config.cfg").read_text("utf-8").splitlines(keepends=True)
    kept = [line for line in lines if line.split(" = ")[0] not in later]
    assert len(kept) == len(lines) - len(later)
    (folder / "config.cfg").write_text("".join(kept), "utf-8")
    assert spacy.load(folder)(TEXT)[:]._.candidates == expected


@pytest.mark.corpora
@pytest.mark.parametrize(
    ("name", "raw", "floor"), [("GSDSimp/zh_gsdsimp", False, 87.8), ("GSD/zh_gsd", True, 85.0)]
)
def test_accuracy_on_dev(nlp, data, name, raw, floor):
    path = data / f"treebanks/UD_Chinese-{name}-ud-dev.conllu"
    assert evaluate(nlp, path, raw).scores("reranked")["uas"] > floor


def test_numbers_foreign_words_and_addresses_come_through_whole():
    wanted = [
        "MP3",
        "USB-C",
        "010-12345678",
        "https://a.org/b?c=1",
        "1,299.50",
        "C++",
        "A380",
        " -5",
    ]
    lines = {word: f"他不喜欢{word}和猫。" for word in wanted} | {"80 million": "病例达8000万。"}
    nlp, system = spacy_bitrerank.load("zh-sm"), decoding.load("zh-sm")
    for words, (word, line) in zip(
        system.source_words([*lines.values()]), lines.items(), strict=True
    ):
        assert word in nlp(line)._.translation
        assert word in system.decode(words).hypotheses[0].translation.text
