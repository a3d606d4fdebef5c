import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc


@pytest.fixture(scope="module")
def nlp(segmenter):
    return spacy.load(segmenter)


def test_it_fits_its_training_words_in_both_scripts(nlp):
    assert [token.text for token in nlp("学生正在看新书。")] == [
        "学生",
        "正在",
        "看",
        "新",
        "书",
        "。",
    ]
    assert [token.text for token in nlp("學生正在看新書。")] == [
        "學生",
        "正在",
        "看",
        "新",
        "書",
        "。",
    ]


def test_a_line_break_ends_a_sentence(nlp):
    assert [sentence.text for sentence in nlp("\n我喜\n\u3000欢猫").sents] == [
        "\n我喜\n\u3000",
        "欢猫",
    ]


def test_given_tokens_are_kept_and_only_unknown_boundaries_are_set(nlp):
    words = list("我喜欢猫。他在北京工作。")
    free = nlp(Doc(nlp.vocab, words, [False] * len(words)))
    assert [token.text for token in free] == words
    assert [len(sentence) for sentence in free.sents] == [5, 7]
    fixed = Doc(nlp.vocab, words, [False] * len(words), sent_starts=[True] + [False] * 11)
    assert len(list(nlp(fixed).sents)) == 1


def test_urls_numbers_and_clusters_are_never_cut(nlp):
    atoms = [
        "见",
        "https://a.example/b?c=1",
        "和",
        "1,200.5",
        "个",
        "👨‍👩‍👧",
        "Café",
        "a.b@c.example",
    ]
    assert [token.text for token in nlp.make_doc("".join(atoms[:-1]) + " " + atoms[-1])] == atoms


@given(st.text(st.sampled_from("猫喜欢。 \n\t\u3000\u200b\u0301a1") | st.characters(codec="utf-8")))
def test_the_text_is_never_changed(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    assert all(token.is_space or token.text.split() == [token.text] for token in doc)


def test_a_long_line_is_segmented_like_its_parts(nlp):
    words = ["学生", "正在", "看", "新", "书", "。"] * 600
    assert [token.text for token in nlp("".join(words))] == words
