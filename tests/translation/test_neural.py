import json
import os
import pickle
import shutil
from pathlib import Path

import pytest
import sentencepiece
import spacy
import torch
import transformers
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.pipeline.translating import Translating, neural_translator
from spacy_bitrerank.translation import neural
from spacy_bitrerank.translation.neural import NeuralTranslator, halves, join_words
from spacy_bitrerank.translation.statistical import StatisticalAligner
from spacy_bitrerank.workflows import jackknife

CONFIGS = Path(__file__).parents[2] / "configs"
T5 = "google-t5/t5-small"
TINY = {"d_model": 32, "max_position_embeddings": 66, "dropout": 0.0} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 64}.items()
}


@pytest.fixture(scope="module")
def pairs(toy):
    return [(sentence.words, sentence.comment("text_en")) for sentence in read_conllu(toy)]


@pytest.fixture(scope="module")
def pieces(pairs, tmp_path_factory):
    """The files of a sentencepiece model and of its vocabulary."""
    stem = tmp_path_factory.mktemp("pieces") / "pieces"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text for words, english in pairs for text in ("".join(words), english)),
        model_prefix=str(stem),
        model_type="bpe",
        vocab_size=250,
        character_coverage=1.0,
        minloglevel=2,
    )
    known = [line.split("\t")[0] for line in read(stem.with_suffix(".vocab"))]
    vocabulary = {piece: number for number, piece in enumerate(["<pad>", *known])}
    stem.with_suffix(".json").write_text(json.dumps(vocabulary))
    return str(stem.with_suffix(".model")), str(stem.with_suffix(".json"))


def read(path):
    return path.read_text("utf-8").splitlines()


def save(folder, model, tokenizer, batch, steps):
    """Fit a model with random weights to one batch, so that its output can be foretold."""
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def make_marian(pairs, pieces, tmp_path_factory):
    def make(steps):
        with pytest.warns(UserWarning, match="sacremoses"):
            tokenizer = transformers.MarianTokenizer(pieces[0], *pieces)
        pad, end = tokenizer.pad_token_id, tokenizer.eos_token_id
        marks = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": end}
        config = transformers.MarianConfig(
            vocab_size=len(tokenizer),
            forced_eos_token_id=end,
            scale_embedding=True,
            **marks,
            **TINY,
        )
        torch.manual_seed(0)
        sources, targets = ["".join(words) for words, _ in pairs], [text for _, text in pairs]
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        model = transformers.MarianMTModel(config)
        return save(tmp_path_factory.mktemp("marian"), model, tokenizer, batch, steps)

    return make


@pytest.fixture(scope="module")
def marian(make_marian):
    return make_marian(steps=150)


@pytest.mark.parametrize(
    ("lang", "words", "text"),
    [
        ("zh", "他 在 New York 住 了 3 年 。", "他在New York住了3年。"),
        ("en", 'I do n\'t say " no " ( ever ) .', 'I don\'t say "no" (ever).'),
        ("zh", "", ""),
    ],
)
def test_words_are_joined_as_the_language_writes_them(lang, words, text):
    assert join_words(words.split(), lang) == text


def test_a_text_is_cut_at_its_best_mark():
    assert halves("One two. Three, four five six") == ["One two.", "Three, four five six"]
    assert halves("Oh. It costs 1,000 in all") == ["Oh. It costs", "1,000 in all"]
    assert halves("猫") == ["猫"]


@pytest.mark.parametrize("settings", [{"beams": 1}, {"beams": 3, "batch_pieces": 50}])
def test_marian_translates_in_the_order_given(marian, pairs, settings):
    translator = NeuralTranslator(marian, "zh", "en", **settings)
    *found, empty = translator([*(words for words, _ in pairs), []])
    assert [each.text for each in found] == [text for _, text in pairs]
    assert found[0].tokens[-1] == "." and found[0].links is None
    assert empty[:2] == ("", ())


def test_a_sentence_beyond_the_models_positions_is_translated_whole(marian, pairs):
    words, text = pairs[0]
    found = NeuralTranslator(marian, "zh", "en")
    engine, seen = found._engine, []
    generate = engine._generate
    engine._generate = lambda rows: seen.extend(rows) or [text] * len(generate(rows))
    [whole] = found([words * 64])
    # The parts are all alike, so the model meets one of them.
    [part] = seen
    assert engine.tokenizer.decode(part).count("。") * whole.text.count(text) == 64


def test_output_that_never_ends_is_not_passed_off_as_a_translation(make_marian):
    with pytest.warns(UserWarning, match="does not stop"):
        [found] = NeuralTranslator(make_marian(steps=0), "zh", "en", beams=1)([["我", "猫"]])
    assert found.text == "我 猫"


def test_the_disk_cache_is_keyed_by_model_and_settings(marian, pairs, tmp_path, monkeypatch):
    model = shutil.copytree(marian, tmp_path / "model")
    words, text = pairs[0]
    first = NeuralTranslator(model, "zh", "en", cache=tmp_path, cache_size=0)
    first([words])
    monkeypatch.setattr(neural._Engine, "translate", lambda self, texts: ["anew"] * len(texts))

    def again(**settings):
        return NeuralTranslator(model, "zh", "en", cache=tmp_path, **settings)([words])[0].text

    assert again() == pickle.loads(pickle.dumps(first))([words])[0].text == text
    assert len(pickle.dumps(first)) < 2000
    assert again(beams=2) == "anew"
    os.utime(model / "model.safetensors", (0, 0))
    assert again() == "anew"


def test_a_multilingual_model_writes_the_language_asked_for(pieces, tmp_path):
    tokenizer = transformers.M2M100Tokenizer(*pieces[::-1], src_lang="zh")
    labels = []
    for code, text in {"en": "cat", "fr": "chat"}.items():
        tokenizer.tgt_lang = code
        labels.append({"input_ids": tokenizer(text_target=text)["input_ids"]})
    batch = tokenizer(["猫", "猫"], return_tensors="pt")
    batch["labels"] = tokenizer.pad(labels, return_tensors="pt")["input_ids"]
    torch.manual_seed(0)
    still = {"attention_dropout": 0.0, "encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0}
    config = transformers.M2M100Config(
        vocab_size=400, pad_token_id=tokenizer.pad_token_id, **still, **TINY
    )
    save(tmp_path, transformers.M2M100ForConditionalGeneration(config), tokenizer, batch, 60)

    def translate(**codes):
        return NeuralTranslator(tmp_path, "zh", "xx", beams=1, **codes)([["猫"]])[0].text

    assert [translate(source_code="zh", target_code=c) for c in ("en", "fr")] == ["cat", "chat"]
    with pytest.raises(BitrerankError, match="is multilingual"):
        translate()
    with pytest.raises(BitrerankError, match="no language 'cat'"):
        translate(source_code="zh", target_code="cat")


def test_bad_settings_and_pickled_weights_are_refused(marian, tmp_path):
    with pytest.raises(BitrerankError, match="beams is at least 1"):
        NeuralTranslator(marian, "zh", "en", beams=0)
    with pytest.raises(BitrerankError, match="takes no language codes"):
        NeuralTranslator(marian, "zh", "en", target_code="en")([["猫"]])
    shutil.copytree(marian, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(BitrerankError, match="Cannot load.*safetensors"):
        NeuralTranslator(tmp_path, "zh", "en")([["猫"]])


def test_t5_finds_its_own_prefix_and_translates():
    sentences = [["The", "house", "is", "small", "."], ["I", "do", "n't", "like", "cats", "."]]
    house, cats = NeuralTranslator(T5, "en", "fr")(sentences)
    assert house.tokens == ("La", "maison", "est", "petite", ".")
    assert "pas" in cats.tokens and "chats" in cats.tokens
    german = NeuralTranslator(T5, "en", "xx", prefix="translate English to German: ", beams=1)
    assert german(sentences[:1])[0].text == "Das Haus ist klein."
    with pytest.raises(BitrerankError, match="none from zh to en"):
        NeuralTranslator(T5, "zh", "en")([["猫"]])


def test_the_statistical_aligner_learns_from_neural_translations(marian, pairs):
    translating = Translating("zh", "en", neural_translator(str(marian)), StatisticalAligner, False)
    translating.fit_aligner([words for words, _ in pairs], [{}] * len(pairs))
    assert "猫" in translating.aligner.lexicon.source.ids


def test_the_ready_config_trains_saves_names_only_and_translates(
    train, bases, segmenter, marian, pairs, tmp_path
):
    config = spacy.util.load_config(CONFIGS / "rerank-neural.cfg", interpolate=True)
    assert config["components"]["bitrerank"]["translator"]["model"] == "Helsinki-NLP/opus-mt-zh-en"
    paths = {"base": bases["graph"], "segmenter": segmenter, "translator": marian}
    settings = {f"paths__{name}": str(path) for name, path in paths.items()}
    folder = train("rerank-neural", **settings, corpora__train__folds=0, training__max_epochs=1)
    assert not list((folder / "bitrerank" / "translation").iterdir())

    doc = spacy.load(folder)("我喜欢猫。")
    assert doc._.translation == pairs[0][1]
    assert doc[2]._.aligned == ["cats"]

    source, output = tmp_path / "zh", tmp_path / "en"
    source.write_text("".join(["".join(pairs[1][0]), "\n\n", *pairs[0][0], "\n"]), "utf-8")
    done = CliRunner().invoke(app, ["translate", str(source), f"--model={folder}", f"-o{output}"])
    assert done.exit_code == 0, done.exception
    assert read(output) == [pairs[1][1], "", pairs[0][1]]


@pytest.mark.parametrize(
    ("kind", "source", "target", "option"),
    [
        ("NllbTokenizer", "zho_Hans", "fra_Latn", "forced_bos_token_id"),
        ("MBart50Tokenizer", "zh_CN", "fr_XX", "forced_bos_token_id"),
        ("MBartTokenizer", "zh_CN", "fr_XX", "decoder_start_token_id"),
    ],
)
def test_each_family_is_told_its_languages_in_its_own_way(kind, source, target, option, tmp_path):
    tokenizer = getattr(transformers, kind)()
    tokenizer.add_tokens(["猫"])
    tokenizer.save_pretrained(tmp_path)
    config = transformers.MBartConfig(vocab_size=len(tokenizer), **TINY)
    transformers.MBartForConditionalGeneration(config).save_pretrained(tmp_path)
    engine = NeuralTranslator(tmp_path, "zh", "fr", source_code=source, target_code=target)._engine
    assert tokenizer.convert_ids_to_tokens(engine.options[option]) == target
    assert source in tokenizer.convert_ids_to_tokens(engine._encode(["猫"])[0])


def test_training_keeps_translations_where_no_cache_is_named(marian, pairs, tmp_path, monkeypatch):
    def translated():
        translator = NeuralTranslator(marian, "zh", "en")
        translating = Translating("zh", "en", translator, StatisticalAligner, False)
        jackknife._keep_translations(translating, tmp_path)
        return translator([pairs[0][0]])[0].text

    assert translated() == pairs[0][1]
    monkeypatch.delattr(neural, "_Engine")
    assert translated() == pairs[0][1]
