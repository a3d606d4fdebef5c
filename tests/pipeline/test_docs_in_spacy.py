"""The attributes under what spaCy does to Docs, and the bundled `zh-sm` in threads and zones."""

import gc
import multiprocessing
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

import spacy_bitrerank
from spacy_bitrerank.parsing.trees import Candidate, find_fault
from spacy_bitrerank.pipeline import bundled, records
from spacy_bitrerank.pipeline.extensions import base_tree
from spacy_bitrerank.pipeline.running import translate_lines
from spacy_bitrerank.translation import tokens

#: The sentences have one length, so that the offsets of one fit another.
WORK, CITY, TEA = "他在北京工作。", "这座城市很大。", "我喜欢喝绿茶。"


@pytest.fixture(scope="module")
def small():
    return spacy_bitrerank.load("zh-sm")


@pytest.fixture
def untrained(small, monkeypatch):
    monkeypatch.setattr(bundled, "load", lambda name, config: small)
    nlp = spacy.blank("zh")
    nlp.add_pipe("bitrerank", config={"bundled": "zh-sm"})
    return nlp


@pytest.fixture(params=["small", "untrained"])
def nlp(request):
    return request.getfixturevalue(request.param)


def analysis(*docs):
    return [
        (
            [(t.text, t.head.i - s.start, t.dep_, t.tag_, t._.aligned) for t in s],
            (s._.translation, s._.translation_tokens, s._.alignment),
            [candidate[:2] for candidate in s._.candidates],
        )
        for doc in docs
        for s in doc.sents
    ]


def links(tokens):
    return {token.text: token._.aligned for token in tokens}


def parsed(nlp, *sentences):
    """A Doc in which each word is linked to its own number."""
    words = [word for sentence in sentences for word in sentence]
    doc, start = Doc(nlp.vocab, words, [False] * len(words)), 0
    for sentence in sentences:
        span = doc[start : start + len(sentence)]
        span._.translation = " ".join(str(t.i) for t in span if not t.is_space)
        places = [place for place, word in enumerate(sentence) if word.strip()]
        span._.alignment = [(place, number) for number, place in enumerate(places)]
        start = span.end
    return nlp(doc)


def merge(doc, start, end):
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[start:end])


def stored(doc):
    data = DocBin(docs=[doc], store_user_data=True).to_bytes()
    return next(DocBin().from_bytes(data).get_docs(spacy.Vocab()))


def test_each_kind_of_copy_has_the_attributes(nlp):
    doc = nlp(f"\u3000{WORK}\n{CITY}")
    with warnings.catch_warnings(action="error"):
        copies = [stored(doc), doc.copy(), Doc.from_docs([nlp(""), doc])]
    copies.append(Doc(nlp.vocab).from_bytes(doc.to_bytes()))
    assert [analysis(copy) for copy in copies] == [analysis(doc)] * 4
    assert analysis(*(s.as_doc(copy_user_data=True) for s in doc.sents)) == analysis(doc)


@pytest.mark.parametrize("spaced", [False, True])
def test_cut_sentences_that_are_joined_anew_keep_their_own_attributes(small, spaced):
    first, second = (s.as_doc(copy_user_data=True) for s in small(WORK + CITY).sents)
    for docs in [small(TEA), second], [second, first], [first, small(TEA)]:
        joined = Doc.from_docs(docs, ensure_whitespace=spaced)
        assert analysis(joined) == analysis(*docs)
        assert joined._.translation == " ".join(doc._.translation for doc in docs)


def test_a_translation_given_outside_a_span_does_not_reach_other_text(small):
    doc = parsed(small, ["他", "工作", "。"], ["她", "休息", "。"])
    first = doc[:3].as_doc(copy_user_data=True)
    expected = small(TEA)
    joined = small(Doc.from_docs([first, expected], ensure_whitespace=False))
    assert [s._.translation for s in joined.sents] == ["0 1 2", expected._.translation]


def test_part_of_a_sentence_has_no_attributes(small):
    doc = small(WORK + CITY)
    for part in doc[1:4].as_doc(copy_user_data=True), doc[:3].as_doc(copy_user_data=True):
        assert (part._.translation, part[:]._.alignment, part[:]._.candidates) == (None, [], [])
        assert not any(links(part).values())
    assert doc[1:4]._.translation is None


def test_a_doc_stored_without_checksums_opens_and_can_be_changed(small):
    doc = parsed(small, ["他", "工作", "。"], ["她", "休息", "。"])
    expected = analysis(doc)
    doc.user_data = {(k[0], k[1].split(":")[0], *k[2:]): v for k, v in doc.user_data.items()}
    assert ("._.", "bitrerank_found", 0, 4) in doc.user_data
    assert analysis(stored(doc)) == analysis(small(doc.copy())) == expected
    doc[:3]._.translation = "Mine."
    assert doc._.translation == "Mine. 3 4 5"
    assert len(records.stored(doc, records.GIVEN)) == 2


def test_merge_entities_moves_links_and_leaves_other_sentences_whole(small):
    doc = parsed(small, ["他", "在", "北京", "大学", "工作"], ["她", "休息", "。"])
    other = analysis(doc)[1]
    doc.ents = [Span(doc, 2, 4, "ORG")]
    doc = spacy.blank("zh").add_pipe("merge_entities")(doc)
    for each in doc, stored(doc):
        assert each[:4]._.alignment == [(0, 0), (1, 1), (2, 2), (2, 3), (3, 4)]
        assert (each[2]._.aligned, each[:4]._.candidates) == (["2", "3"], [])
        assert analysis(each)[1] == other
    again = small(doc)[:4]
    assert (len(again._.candidates[0].heads), again[2]._.aligned) == (4, ["2", "3"])


def test_the_parts_of_a_split_word_share_its_links(small):
    doc = parsed(small, ["他", "在", "北京", "工作"])
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[2], ["北", "京"], [(doc[2], 1), doc[3]])
    assert links(doc) == {"他": ["0"], "在": ["1"], "北": ["2"], "京": ["2"], "工作": ["3"]}
    assert doc[:]._.candidates == []


@pytest.mark.parametrize(("start", "end"), [(1, 5), (2, 4), (0, 6)])
def test_links_follow_a_merge_across_sentences(small, start, end):
    doc = parsed(small, ["他", "工作", "。"], ["她", "休息", "！"])
    merge(doc, start, end)
    numbers = [str(number) for number in range(6)]
    expected = [*([n] for n in numbers[:start]), numbers[start:end], *([n] for n in numbers[end:])]
    assert [token._.aligned for token in doc] == expected
    assert doc._.translation == doc[:]._.translation == "0 1 2 3 4 5"
    assert [j for _, j in doc[:]._.alignment] == list(range(6))
    assert not any(sentence._.candidates for sentence in doc.sents)


@pytest.mark.parametrize("start", [0, 1, 2, 4])
def test_links_follow_a_merge_with_whitespace(small, start):
    doc = parsed(small, ["\t", "他", "\t", "工作", "。", "\n"])
    merge(doc, start, start + 2)
    assert [t._.aligned for t in doc if not t.is_space] == [["1"], ["3"], ["4"]]
    assert doc[:]._.translation == "1 3 4"


@pytest.mark.parametrize(
    "given",
    [
        {"translation": ""},
        {"translation": " \n"},
        {"translation": "", "alignment": []},
        {"translation": "I like cats", "alignment": []},
        {"translation_tokens": []},
        {"translation_tokens": ["", " "], "alignment": []},
    ],
)
def test_an_empty_or_unlinked_translation_gives_a_parse(nlp, given):
    doc = Doc(nlp.vocab, ["我", "喜欢", "猫"], [False] * 3)
    for name, value in given.items():
        doc[:]._.set(name, value)
    for each in nlp(doc.copy()), next(nlp.pipe([doc, nlp.make_doc(WORK)])):
        assert [(t.head.i, t.dep_) for t in each] == [(1, "nsubj"), (1, "ROOT"), (1, "obj")]
        assert each[:]._.alignment == []
        assert all(find_fault(tree.heads) is None for tree in each[:]._.candidates)


def test_a_loaded_pipeline_can_make_an_optimizer_that_learns(small):
    assert small.create_optimizer().learn_rate == 0.001


def test_the_first_of_tied_candidates_stays_the_base_tree(small):
    doc = Doc(small.vocab, ["我", "喜欢", "猫"], [False] * 3)
    poor = Candidate([0, 0, 0], ["ROOT", "obj", "obj"])
    good = Candidate([1, 1, 1], ["nsubj", "ROOT", "obj"])
    doc[:]._.candidates = [poor, good]
    sentence = small(doc)[:]
    assert sentence._.candidates[0].heads == good.heads
    assert base_tree(sentence).heads == poor.heads


def test_threads_get_the_same_results(nlp):
    texts = [WORK, CITY + TEA, "", TEA + WORK, "猫吃鱼，狗吃肉。"] * 3
    expected = [analysis(nlp(text)) for text in texts[:5]] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: analysis(nlp(text)), texts)) == expected


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_two_processes_get_the_same_results(small, method, monkeypatch):
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context(method))
    expected = analysis(small(WORK), parsed(small, ["她", "休息"]))
    given = Doc(small.vocab, ["她", "休息"], [False] * 2)
    given._.translation, given[:]._.alignment = "0 1", [(0, 0), (1, 1)]
    assert analysis(*small.pipe([WORK, given], n_process=2, batch_size=1)) == expected


def test_a_memory_zone_leaves_no_string_and_no_doc_behind(nlp, small):
    def run(number):
        with nlp.memory_zone():
            docs = list(nlp.pipe([WORK, f"{chr(0x5000 + number)}有{number}只猫。"]))
            return analysis(docs[0]), weakref.ref(docs[1])

    expected, _ = run(0)
    sizes = len(nlp.vocab.strings), len(small.vocab.strings)
    results = [run(number) for number in range(1, 4)]
    gc.collect()
    assert [(found, doc()) for found, doc in results] == [(expected, None)] * 3
    assert (len(nlp.vocab.strings), len(small.vocab.strings)) == sizes
    assert analysis(nlp(WORK)) == expected


def test_the_tokenizer_of_given_translations_keeps_no_word():
    assert tokens.tokenize("A quagga.", "en") == ("A", "quagga", ".")
    assert "quagga" not in tokens._blank("en").vocab.strings


def test_the_bundle_behind_an_untrained_component_keeps_no_word(untrained, small):
    assert untrained("他有739只鼹鼠。")[2].text == "739"
    assert "739" not in small.vocab.strings


def test_translating_lines_keeps_no_word_and_ends_no_zone_of_the_callers(small):
    lines = ["他去了Zzyzx。", "", "猫"]
    expected = translate_lines(small, lines)
    assert ["Zzyzx" in line for line in expected] == [True, False, False]
    assert "Zzyzx" not in small.vocab.strings
    with small.memory_zone():
        doc = small("Quagga")
        assert translate_lines(small, lines) == expected
        assert small.vocab.in_memory_zone and doc.text == "Quagga"
