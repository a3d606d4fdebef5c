import shutil

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc
from thinc.api import Adam
from transformers import BertConfig, BertModel

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing import adapters
from spacy_bitrerank.parsing.adapters import Pretrained
from spacy_bitrerank.pipeline.corpus import Corpus
from spacy_bitrerank.pipeline.evaluation import evaluate


@pytest.fixture(scope="module")
def folder(train, tiny_encoder):
    short = {"training__max_steps": 80, "training__eval_frequency": 80}
    fast = {"training__optimizer__learn_rate__initial_rate": 0.02}
    adapted = {"components__transformer__model__adapted": 1}
    return train("zh-base", **tiny_encoder, **short, **fast, **adapted)


@pytest.fixture(scope="module")
def nlp(folder):
    return spacy.load(folder)


def rows(nlp, text):
    doc = nlp.get_pipe("transformer")(nlp.make_doc(text))
    return doc._.trf_data.tensors[0][:, 0]


def test_one_encoder_serves_words_tags_and_trees(nlp, toy, monkeypatch):
    scores = evaluate(nlp, toy, raw=True).summary()
    assert min(scores["words_f1"], scores["upos"], scores["reranked"]["uas"]) > 80
    passes, call = [], Pretrained.__call__
    monkeypatch.setattr(Pretrained, "__call__", lambda *given: passes.append(1) or call(*given))
    assert [token.text for token in nlp("我喜欢猫。")] == ["我", "喜欢", "猫", "。"]
    assert passes == [1]


def test_merged_atoms_are_aligned_as_given_words_are(nlp):
    raw = nlp("我喜欢猫。")
    given = nlp(Doc(nlp.vocab, [token.text for token in raw], [False] * len(raw)))
    for doc in (raw, given):
        assert doc._.trf_data.align.lengths.tolist() == [1, 2, 1, 1]
        assert doc._.trf_data.align.dataXd.tolist() == [0, 1, 2, 3, 4]


def test_the_adapters_are_trained_and_saved_without_the_encoder(nlp, folder):
    fresh = spacy.load(folder)
    assert np.array_equal(rows(fresh, "我喜欢猫。"), rows(nlp, "我喜欢猫。"))
    (network,) = (shim._model for shim in fresh.get_pipe("transformer").model.layers[0].shims)
    assert {name.split(".")[0] for name in network.state_dict()} == {"mix", "down", "up"}
    network.start()
    assert not np.allclose(rows(fresh, "我喜欢猫。"), rows(nlp, "我喜欢猫。"), atol=0.05)


def test_a_sentence_is_encoded_alike_in_any_script_and_company(nlp):
    alone = rows(nlp, "老师买了苹果。")
    assert rows(nlp, "老師買了蘋果。") == pytest.approx(alone)
    assert rows(nlp, "我喜欢猫！老师买了苹果。他")[5:-1] == pytest.approx(alone, abs=0.05)


@pytest.mark.parametrize("text", ["", "\n", "\u200b", "猫" * 1200, "http://" + "a/" * 900, "𠮷😀"])
def test_any_text_has_a_row_for_each_atom(nlp, text):
    _, doc = nlp.pipe(["", text])
    assert doc.text == text
    assert doc._.trf_data.align.lengths.sum() == len(nlp.make_doc(text))
    assert all(np.isfinite(each).all() for each in doc._.trf_data.tensors)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [("name", "/no/such/folder", "Cannot load"), ("layers", 3, "has 2 layers")],
)
def test_a_wrong_encoder_is_named(folder, setting, value, message):
    nlp = spacy.load(folder, config={f"components.transformer.model.{setting}": value})
    with pytest.raises(BitrerankError, match=message):
        nlp("猫")


def test_another_encoder_of_the_same_shape_is_refused(folder, tiny_encoder, tmp_path):
    original = tiny_encoder["components__transformer__model__name"]
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    config = {"components.transformer.model.name": str(tmp_path)}
    assert spacy.load(folder, config=config)("猫")[0].dep_ == "ROOT"
    BertModel(BertConfig.from_pretrained(original)).save_pretrained(tmp_path)
    with pytest.raises(BitrerankError, match="not the encoder that"):
        spacy.load(folder, config=config)("猫")


def test_a_disabled_transformer_is_named(nlp):
    with pytest.raises(BitrerankError, match="Keep the transformer enabled"):
        nlp("我喜欢猫。", disable=["transformer"])


def test_integers_agree_with_floats_and_follow_the_adapters_in_training(folder, toy, monkeypatch):
    monkeypatch.setattr(adapters, "has_int8", lambda: True)
    nlp = spacy.load(folder)
    exact = spacy.load(folder, config={"components.transformer.model.bfloat16": False})
    before = rows(nlp, "我喜欢猫。")
    assert 0 < np.abs(before - rows(exact, "我喜欢猫。")).max() < 0.2
    # spaCy applies an encoder's gradient a step late.
    for _ in range(2):
        nlp.update(list(Corpus(toy)(nlp)), sgd=Adam(0.1))
    exact.from_bytes(nlp.to_bytes())
    after = rows(nlp, "我喜欢猫。")
    assert np.abs(after - rows(exact, "我喜欢猫。")).max() < 0.2 < np.abs(after - before).max()
