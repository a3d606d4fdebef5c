import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.grammar import Grammar, Label, Rule
from spacy_bitrerank.translation.builtin import Engine, SCFGTranslator
from spacy_bitrerank.translation.protocols import Translation
from spacy_bitrerank.translation.system import System
from spacy_bitrerank.translation.training import train_system
from spacy_bitrerank.workflows.decoding import Decoding


@pytest.fixture(scope="module")
def translator(system):
    return SCFGTranslator().from_disk(system)


def linked(translator, sentence):
    words = sentence.split()
    [translation] = translator([words])
    return {(words[i], translation.tokens[j]) for i, j, _ in translation.links}


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("我们 喜欢 汤姆 的 猫 。", "We like cat of Tom."),
        ("我們 喜歡 醫生 的 車 。", "We like car of doctor."),
        ("我们 2031 年 来 。", "We came in 2031."),
        ("我们 喜欢 北京 。", "We like Beijing."),
        ("我们 喜欢 王小明 。", "We like Wang Xiaoming."),
        ("我们 喜欢 北京猫 。", "We like Beijing cat."),
        ("iPhone", "iPhone"),
        ("我们 喜欢 Microsoftware猫 。", "We like Microsoftware cat."),
        ("1234567890123猫", "1234567890123 cat"),
        ("8000 万 猫", "80 million cat"),
        ("１.5億猫", "150 million cat"),
        ("10 - 15亿", "1 billion to 1.5 billion"),
        ("5000 到 1万", "5,000 to 10,000"),
        ("3万5千 猫 1亿2000万", "35,000 cat 120 million"),
        ("3万5 猫 1,234,567万", "35,000 cat 12.34567 billion"),
        ("3 万 亿", "3 trillion"),
        ("20 多 万猫", "More than 200,000 cat"),
    ],
)
def test_translates(translator, source, text):
    assert translator([source.split()])[0].text == text


def test_links_survive_reordering_splitting_and_joining(translator):
    assert linked(translator, "老师 的 书") >= {("老师", "teacher"), ("的", "of")}
    assert linked(translator, "北京猫") == {("北京猫", "Beijing"), ("北京猫", "cat")}
    assert linked(translator, "毛 泽东") == {("毛", "Mao"), ("泽东", "Zedong")}


@pytest.mark.parametrize(
    "word",
    ["|||", "[X]", "[X,1]", "<s>", "</s>", "<unk>", "ＮＢＡ", "https://a.org/B?c=1", "😀", "＆"],
)
def test_unknown_words_pass_through_as_written(translator, word):
    assert (word, word) in linked(translator, f"我们 喜欢 {word} 。")


@given(st.lists(st.sampled_from(["我们", "的", "李", "年", " "]) | st.text(max_size=4), max_size=8))
def test_any_words_give_valid_links(translator, words):
    [translation] = translator([words])
    assert list(translation.links) == sorted(translation.links)
    for i, j, strength in translation.links:
        assert words[i].strip() and translation.tokens[j] and 0 < strength <= 1
    assert all(0 <= start < stop <= len(words) for start, stop, _ in translation.constituents)


@pytest.fixture(scope="module")
def labelled(system):
    noun, phrase, verb, clause = (Label(name, name.lower()) for name in ("N", "NP", "V", "VP"))
    rules = [
        Rule(noun, ("老师",), ("teacher",)),
        Rule(noun, ("猫",), ("cat",)),
        Rule(verb, ("喜欢",), ("like",)),
        Rule(phrase, (noun, "的", noun), (1, "of", 0)),
        Rule(clause, (verb, phrase), (0, 1)),
        Rule(Label("S", "s"), (clause,), (0, "!"), features=(("good", 1.0),)),
    ]
    fields = {"grammar": Grammar.from_rules(rules), "open_labels": (Label("OPEN", "open"),)}
    weights = {"glue": -1.0, "good": 1.0, "gloss": -9.0}
    return Engine(replace(System.load(system), weights=weights, **fields), 16)


@pytest.mark.parametrize(
    ("sentence", "spans"),
    [
        ("喜欢|老师|的|猫", "0-4:S 0-1:V 1-4:NP 1-2:N 3-4:N"),
        ("老师|的|猫|猫", "0-3:NP 0-1:N 2-3:N 3-4:N"),
        ("喜欢|老师的|猫", "0-3:S 0-1:V 1-3:NP 2-3:N"),
        ("老师|的|猫猫", "0-1:N"),
        ("8000|万|猫", "0-2:OPEN 2-3:N"),
        ("20|多|万猫|老师", "3-4:N"),
        ("iPhone||猫", "0-2:OPEN 2-3:N"),
    ],
)
def test_constituents_are_the_rules_spans_in_whole_words(labelled, sentence, spans):
    found = labelled.translate(sentence.split("|")).constituents
    assert [f"{start}-{stop}:{label}" for start, stop, label in found] == spans.split()


def test_empty_and_long_sentences(translator):
    empty, long = translator([[], ["我们", "喜欢", "汤姆", "的", "猫", "。"] * 100])
    assert empty == Translation("", (), (), ())
    assert long.text == " ".join(["We like cat of Tom."] * 100)


def test_copies_threads_and_batches_agree(translator, bitext, system, tmp_path):
    sentences = [source[::-1] for source, _ in bitext]
    expected = translator(sentences)
    translator.to_disk(tmp_path)
    for file in system.iterdir():
        assert (tmp_path / file.name).read_bytes() == file.read_bytes()
    copy = pickle.loads(pickle.dumps(translator))
    assert (copy.source_lang, copy.target_lang) == ("zh", "en")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda words: copy([words])[0], sentences[::-1])) == expected[::-1]


def test_markup_is_ordinary_text_in_training_too(tmp_path):
    marks = {"|||": "<unk>", "[X]": "</s>", "<s>": "[X,1]"}
    pairs = [([a], [b]) for a, b in marks.items()]
    train_system(pairs, "xx", "xx").save(tmp_path)
    [translation] = SCFGTranslator().from_disk(tmp_path)([list(marks)])
    assert [token.lower() for token in translation.tokens] == ["<unk>", "</s>", "[x,1]"]


def test_a_word_of_both_languages_takes_its_capital_from_its_new_place(tmp_path):
    pairs = [
        ("les parents", "parents"),
        ("dorment", "sleep"),
        ("les parents dorment", "parents sleep"),
    ]
    train_system([(s.split(), t.split()) for s, t in pairs * 3], "fr", "en").save(tmp_path)
    [translation] = SCFGTranslator().from_disk(tmp_path)([["Les", "parents", "dorment"]])
    assert translation.text == "Parents sleep"


@pytest.mark.parametrize(
    ("source", "reference", "is_reached"),
    [
        ("Foo 喜欢 Bar", "Foo like Bar", True),
        ("Foo 喜欢 Bar", "Bar like Foo", False),
        ("15 猫 30", "30 cat 15", False),
        ("我们 喜欢 Cat 猫", "We like Cat cat", True),
        ("80 猫 8000万", "80 cat 80 million", True),
    ],
)
def test_a_placeholder_reaches_only_its_own_word(translator, source, reference, is_reached):
    found = Decoding(translator.engine).decode(source.split(), reference=reference.split())
    assert [each.translation.text for each in found.hypotheses] == [reference] * is_reached


def test_a_system_of_format_1_opens_whole():
    translator = SCFGTranslator().from_disk(Path(__file__).with_name("format1"))
    assert translator([["我们", "需要", "猫", "。"]])[0].text == "We need cats."
    assert "dropping" in translator.engine.system.weights


def test_an_empty_translator_says_so(tmp_path):
    with pytest.raises(BitrerankError, match="has no system"):
        SCFGTranslator()([["你好"]])
    with pytest.raises(BitrerankError, match="no such model file"):
        SCFGTranslator().from_disk(tmp_path)


def test_needs_neither_spacy_nor_torch():
    code = (
        "import sys, spacy_bitrerank.translation.builtin, spacy_bitrerank.translation.training;"
        "print({'spacy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
