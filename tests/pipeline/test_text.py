"""Awkward text, batches and preset boundaries, through each kind of pipeline."""

import pytest
import spacy
from spacy.tokens import Doc

import spacy_bitrerank
from spacy_bitrerank.parsing.adapters import Pretrained
from spacy_bitrerank.parsing.pieces import MAX_WORDS
from spacy_bitrerank.parsing.trees import find_fault
from spacy_bitrerank.pipeline import bundled

AWKWARD = [
    "",
    " ",
    "\u3000\n\n\t",
    "猫",
    "。",
    "\u3000\u3000我喜欢猫。\r\n\r\n\t他想\t看书 ！ ",
    "😀👨\u200d👩\u200d👧🇨🇳很好❤\ufe0f",
    "𠮷野家的𩸽很好吃。",
    "我买了ｉＰｈｏｎｅ１５。",
    "\u200b",
    "\ufeff猫 \u200b \u200d狗\x00",
    "★★★倩碧VC安瓶",
    "他说Привет和こんにちは，안녕 مرحبا。",
    "Hello world. This is English.",
]
NEWS = [
    "他在北京的一所大学工作。",
    "好",
    "尽管面临诸多困难，该公司去年的销售额仍然增长了百分之十五，超过了分析人士的预期。",
    "",
    "這座城市很大。我們明天去那裡看望老師的朋友。",
    "警方表示，事故原因仍在调查之中。",
]
each_bundle = pytest.mark.parametrize("nlp", ["zh-sm", "zh", "blank"], indirect=True)


@pytest.fixture(scope="module")
def small():
    return spacy_bitrerank.load("zh-sm")


@pytest.fixture(scope="module")
def large():
    return spacy_bitrerank.load("zh")


@pytest.fixture(scope="module")
def blank(small):
    nlp = spacy.blank("zh")
    nlp.add_pipe("bitrerank", config={"bundled": "zh-sm"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bundled, "load", lambda *_, **__: small)
        nlp("猫")
    return nlp


@pytest.fixture(scope="module")
def transition(train_reranker):
    return spacy_bitrerank.load(train_reranker("transition"))


@pytest.fixture(params=["zh-sm", "zh", "blank", "transition"])
def nlp(request):
    name = {"zh-sm": "small", "zh": "large"}.get(request.param, request.param)
    return request.getfixturevalue(name)


def words(doc):
    return [token.text for token in doc]


def sentences(doc):
    return [sent.text for sent in doc.sents]


def analysis(doc):
    return [(token.tag_, token.head.i, token.dep_, token._.aligned) for token in doc]


def check(doc, text):
    assert doc.text == text
    assert "".join(sent.text_with_ws for sent in doc.sents) == text
    for sent in doc.sents:
        heads = [token.head.i - sent.start for token in sent]
        assert find_fault(heads) is None
        assert [token.dep_ == "ROOT" for token in sent] == [token == sent.root for token in sent]
        if text.strip():
            assert not any(token.head.is_space for token in sent)
            assert sent._.candidates[0].heads == heads


def test_any_text_is_kept_and_each_sentence_is_one_tree(nlp):
    for text, doc in zip(AWKWARD, nlp.pipe(AWKWARD), strict=True):
        check(doc, text)
    for text in AWKWARD[:4]:
        check(nlp(text), text)


def test_whitespace_hangs_on_the_word_before_it(nlp):
    doc = nlp("\u3000猫\t。\n\n\u3000狗")
    spaces = [(token.head.text, token.dep_) for token in doc if token.is_space]
    assert spaces == [("猫", "dep"), ("猫", "dep"), ("。", "dep")]


def test_invisible_characters_change_no_analysis(nlp):
    text = "\ufeff他在北\u200b京工\u200d作。\u200b我喜欢\u00ad猫。\u200e"
    doc, clean = nlp(text), nlp("他在北京工作。我喜欢猫。")
    check(doc, text)
    assert analysis(doc) == analysis(clean)


def test_emoji_are_whole_in_the_translation(small):
    assert "👨\u200d👩\u200d👧" in small("我喜欢👨\u200d👩\u200d👧。")._.translation


@each_bundle
def test_what_closes_after_a_full_stop_stays_with_it(nlp):
    wanted = [
        ["他说：“我们明天去北京。”", "她笑了。"],
        ["他說：「我們明天去北京。」", "她笑了。"],
        ['他说："我们明天去北京。"', "她笑了。"],
        ["他来了。", '"你好。"', "她笑了。"],
        ["他问：“她说‘好。’”", "我不知道。"],
        ["他说：“太好了！”。", "她笑了。"],
        ["他来了。", "😀我很高兴。"],
    ]
    docs = list(nlp.pipe(map("".join, wanted)))
    assert list(map(sentences, docs)) == wanted
    assert all(word == "。" for doc in docs for word in words(doc) if "。" in word)


@each_bundle
def test_a_url_is_one_word_and_is_not_translated(nlp):
    url = "https://zh.wikipedia.org/wiki/北京?a=1"
    doc = nlp(f"见{url}了解更多。")
    assert words(doc)[:2] == ["见", url]
    assert url in doc[:]._.translation_tokens


def test_a_sentence_of_600_words_is_one_tree(nlp):
    tokens = ["他", "在", "北京", "工作", "，"] * 120
    doc = nlp(Doc(nlp.vocab, tokens, [False] * 600, sent_starts=[True] + [False] * 599))
    check(doc, "".join(tokens))
    (sent,) = doc.sents
    assert len(sent._.candidates) == 1
    assert all("Beijing" in token._.aligned for token in list(doc)[2::5])


def test_a_long_sentence_without_punctuation_is_parsed_in_pieces(small):
    text = "他在北京工作" * 150
    doc = small(text)
    check(doc, text)
    assert max(map(len, doc.sents)) > MAX_WORDS


def test_a_document_of_30000_characters_is_parsed_like_its_paragraphs(blank):
    paragraph = "\u3000\u3000他在北京工作。详见https://example.com/" + "a" * 200 + "。\n\n"
    doc = blank(paragraph * 130)
    check(doc, paragraph * 130)
    assert len(doc.text) > 30_000
    trees = [[token.dep_ for token in sent if not token.is_space] for sent in doc.sents]
    assert trees == trees[:2] * 130


def test_results_do_not_depend_on_batch_size_or_order(nlp):
    def results(docs):
        docs = list(docs)
        trees = [tree for doc in docs for sent in doc.sents for tree in sent._.candidates]
        found = [(words(doc), analysis(doc), doc._.translation) for doc in docs]
        return found, [tree[:2] for tree in trees], [tree.score for tree in trees]

    *alone, scores = results(map(nlp, NEWS))
    for docs in nlp.pipe(NEWS), reversed(list(nlp.pipe(NEWS[::-1], batch_size=4))):
        *together, own = results(docs)
        assert together == alone
        assert own == pytest.approx(scores, abs=1e-3)


def test_the_encoder_pads_a_sentence_alike_in_any_batch(large, monkeypatch):
    widths, call = set(), Pretrained.__call__

    def record(self, ids, lengths):
        widths.update((length, ids.shape[1]) for length in lengths.tolist())
        return call(self, ids, lengths)

    monkeypatch.setattr(Pretrained, "__call__", record)
    texts = ["猫" * length for length in (5, 6, 7, 9)]
    list(large.get_pipe("transformer").pipe(map(large.make_doc, texts)))
    assert widths == {(5, 6), (6, 6), (7, 14), (9, 14)}


def test_preset_tokens_and_sentence_starts_are_kept(nlp):
    tokens = ["他在", "北", "京工作", "。", "我", "喜欢", "猫", "和", "狗", "。"]
    starts = [place in (0, 6) for place in range(10)]
    doc = nlp(Doc(nlp.vocab, tokens, [False] * 10, sent_starts=list(starts)))
    check(doc, "".join(tokens))
    assert (words(doc), [token.is_sent_start for token in doc]) == (tokens, starts)


def test_a_preset_start_in_raw_text_cuts_a_word(nlp):
    doc = nlp.make_doc("他在北京工作")
    doc[3].is_sent_start = True
    assert sentences(nlp(doc)) == ["他在北", "京工作"]


def test_a_preset_start_on_an_indent_is_kept(nlp):
    doc = nlp.make_doc("我喜欢猫。\u3000他在北京工作。")
    doc[5].is_sent_start = True
    check(doc := nlp(doc), doc.text)
    assert sentences(doc) == ["我喜欢猫。", "\u3000他在北京工作。"]


def test_a_sentencizers_sentences_are_kept_but_for_one_of_whitespace(blank):
    doc = spacy.blank("zh").add_pipe("sentencizer")(blank.make_doc("我喜欢猫。\n\n他来了。\n"))
    assert sentences(blank(doc)) == ["我喜欢猫。", "\n\n他来了。\n"]


def test_whitespace_after_a_given_translation_stays_with_its_sentence(nlp):
    doc = nlp.make_doc("我喜欢猫\t他来了")
    doc[:4]._.translation = "I like cats"
    assert sentences(nlp(doc)) == ["我喜欢猫\t", "他来了"]


@each_bundle
def test_the_parts_of_a_latin_word_are_no_sentences(nlp):
    tokens = ["Wi", "Fi", "很", "快", "。"]
    assert sentences(nlp(Doc(nlp.vocab, tokens, [False] * 5))) == ["WiFi很快。"]


@pytest.mark.parametrize("nlp", ["zh-sm", "zh"], indirect=True)
def test_atoms_that_were_merged_before_parsing_stay_merged(nlp):
    doc = nlp.make_doc("他在北京大学工作。")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:6])
    assert words(nlp(doc)) == ["他", "在", "北京大学", "工作", "。"]
