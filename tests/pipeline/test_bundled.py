"""A `bitrerank` that was never trained, on Chinese pipelines."""

import pickle
import subprocess
import sys
from itertools import pairwise

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

import spacy_bitrerank
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing.trees import Candidate, find_fault
from spacy_bitrerank.pipeline import bundled
from spacy_bitrerank.pipeline.corpus import Corpus

TEXT = "他在北京工作。這座城市很大。"
ATOMS = {"nlp": {"tokenizer": {"@tokenizers": "spacy_bitrerank.AtomTokenizer.v1"}}}


@pytest.fixture(scope="module")
def small():
    return spacy_bitrerank.load("zh-sm")


@pytest.fixture(scope="module", autouse=True)
def all_loads(small):
    """Record each load of a bundle. Those with default settings share one, to save time."""
    names = []

    def load(name, config):
        names.append(name)
        plain = name == "zh-sm" and not config
        return small if plain else spacy_bitrerank.load(name, config=config)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bundled, "load", load)
        yield names


@pytest.fixture
def loads(all_loads):
    all_loads.clear()
    return all_loads


def untrained(nlp=None, **settings):
    nlp = nlp or spacy.blank("zh")
    nlp.add_pipe("bitrerank", config={"bundled": "zh-sm", **settings})
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return untrained()


def words(doc):
    return [token.text for token in doc]


def analysis(doc):
    tokens = [(t.text, t.tag_, t.pos_, str(t.morph), t.head.i, t.dep_, t._.aligned) for t in doc]
    trees = [[tree[:2] for tree in sent._.candidates] for sent in doc.sents]
    return tokens, trees, [(sent.text, sent._.translation, sent._.alignment) for sent in doc.sents]


def test_it_works_in_a_new_process_with_no_import_and_no_setting():
    program = (
        "import spacy; nlp = spacy.blank('zh'); nlp.add_pipe('bitrerank');"
        "doc = nlp('他在北京工作。'); print(*doc, doc._.translation)"
    )
    command = [sys.executable, "-X", "utf8", "-c", program]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.stdout.startswith("他 在 北京 工作 。 "), done.stderr
    assert "Beijing" in done.stdout


@pytest.mark.parametrize("config", [{}, ATOMS], ids=["characters", "atoms"])
def test_the_analysis_is_the_bundles_own(small, config):
    nlp = untrained(spacy.blank("zh", config=config))
    texts = [TEXT, "", " \n", "\u3000我用 iPhone  15看http://a.cn/b\n它值3.5元 ", "猫"]
    docs = [nlp.make_doc(text) for text in texts]
    for text, doc, parsed in zip(texts, docs, nlp.pipe(docs, batch_size=3), strict=True):
        assert parsed is doc
        assert doc.text == text
        assert analysis(doc) == analysis(small(text)) == analysis(nlp(text))
        assert doc.user_data.keys() == small(text).user_data.keys()


def test_a_second_pass_changes_nothing(nlp):
    doc = nlp(TEXT)
    assert analysis(doc) == analysis(nlp(doc))


def test_entities_spans_and_user_data_survive():
    nlp = spacy.blank("zh")
    patterns = [{"label": "ODD", "pattern": "京工"}, {"label": "LOC", "pattern": "這座城市"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    doc = untrained(nlp).make_doc(TEXT + "我喜欢猫。")
    doc.user_data["mine"], doc.cats["news"] = 1, 0.5
    doc.spans["marks"] = [Span(doc, 16, 18, "A", kb_id="Q1", span_id="x"), doc[0:7], doc[19:19]]
    doc.spans["marks"].attrs["by"] = "me"
    nlp(doc)
    assert [(ent.text, ent.label_) for ent in doc.ents] == [("京工", "ODD"), ("這座城市", "LOC")]
    assert [(s.text, s.label_, s.kb_id_, s.id_) for s in doc.spans["marks"]] == [
        ("欢猫", "A", "Q1", "x"),
        ("他在北京工作。", "", "", ""),
        ("", "", "", ""),
    ]
    assert (doc.user_data["mine"], doc.cats["news"], doc.spans["marks"].attrs["by"]) == (
        1,
        0.5,
        "me",
    )
    assert words(doc)[2:6] == ["北", "京", "工", "作"]
    assert "城市" in words(doc)
    for sent in doc.sents:
        assert sent._.candidates[0].heads == [token.head.i - sent.start for token in sent]


@given(
    st.lists(
        st.sampled_from([*"。 \n\u3000\u0301\u0600猫", "北京", "喜欢", "abc", "3.5"]), min_size=1
    ),
    st.lists(st.integers(0, 20)),
    st.integers(0, 20),
)
def test_any_text_and_any_edges_survive(nlp, pieces, edges, start):
    doc = nlp.make_doc("".join(pieces))
    spans = [doc[a:b] for a, b in pairwise(sorted({edge % (len(doc) + 1) for edge in edges}))]
    doc.ents = [Span(doc, span.start, span.end, "X") for span in spans[::2]]
    doc.spans["all"] = spans
    first = doc[start % len(doc)]
    first.is_sent_start = True
    offset, is_word = first.idx, not first.is_space and any(not t.is_space for t in doc[: first.i])
    extents = [(span.start_char, span.end_char) for span in spans]
    nlp(doc)
    assert doc.text == "".join(pieces)
    assert [(s[0].idx, s[-1].idx + len(s[-1])) for s in doc.spans["all"]] == extents
    assert [(ent.start_char, ent.end_char) for ent in doc.ents] == extents[::2]
    assert not is_word or offset in [sent.start_char for sent in doc.sents]
    for sent in doc.sents:
        assert find_fault([token.head.i - sent.start for token in sent]) is None


def test_a_preset_sentence_start_cuts_a_word(nlp):
    doc = nlp.make_doc("他在北京工作")
    doc[3].is_sent_start = True
    assert [sent.text for sent in nlp(doc).sents] == ["他在北", "京工作"]


def test_no_sentence_begins_inside_an_entity(nlp):
    doc = nlp.make_doc(TEXT)
    doc.ents = [Span(doc, 4, 9, "TITLE")]
    assert len(list(nlp(doc).sents)) == 1


def test_merged_entities_do_not_pass_for_words():
    nlp = spacy.blank("zh")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "北京"}])
    nlp.add_pipe("merge_entities")
    assert words(untrained(nlp)("他在北京工作。")) == ["他", "在", "北京", "工作", "。"]


@pytest.mark.parametrize(
    ("tokens", "merge", "expected"),
    [
        ("他在 北 京 工作", None, "他在 北 京 工作"),
        ("他在 北 京 工作", True, "他在 北京 工作"),
        ("他 在 北 京", None, "他 在 北京"),
        ("他 在 北 京", False, "他 在 北 京"),
    ],
)
def test_which_tokens_are_merged(tokens, merge, expected):
    nlp = untrained(merge=merge)
    doc = nlp(Doc(nlp.vocab, tokens.split(), [False] * len(tokens.split())))
    assert words(doc) == expected.split()
    assert len(doc[:]._.candidates[0].heads) == len(doc)


def test_one_character_words_are_kept_if_tagged_or_marked(nlp):
    tagged = Doc(nlp.vocab, list("北京"), [False] * 2, tags=["A", "B"])
    assert (
        words(nlp(tagged)) == words(nlp(bundled.keep_words(nlp.make_doc("北京")))) == ["北", "京"]
    )


def test_another_tokenizers_characters_are_kept():
    nlp = spacy.blank("zh")
    nlp.tokenizer = lambda text: Doc(nlp.vocab, list(text), [False] * len(text))
    assert words(untrained(nlp)("北京")) == ["北", "京"]


@Language.component("test_bundled_treebank_parser")
def treebank_parser(doc):
    """A stand-in for zh_core_web_sm: its own words, tags, entities and relations."""
    return Doc(
        doc.vocab,
        ["他", "在", "北京", "大学", "工作", "，", "我", "喜欢", "猫", "。"],
        [False] * 10,
        tags=["PN", "P", "NR", "NN", "VV", "PU", "PN", "VV", "NN", "PU"],
        pos=["X", *[""] * 9],
        heads=[4, 3, 3, 4, 4, 4, 7, 7, 7, 7],
        deps=["top", "prep", "nn", "pobj", "ROOT", "punct", "top", "ROOT", "dobj", "punct"],
        ents=["O", "O", "B-ORG", "I-ORG", *["O"] * 6],
    )


def test_after_another_parser_only_the_trees_are_replaced():
    nlp = spacy.blank("zh")
    nlp.add_pipe("test_bundled_treebank_parser")
    before = nlp("")
    doc = untrained(nlp)("")
    assert [(t.text, t.tag_, t.ent_iob_, t.ent_type_, t.is_sent_start) for t in doc] == [
        (t.text, t.tag_, t.ent_iob_, t.ent_type_, t.is_sent_start) for t in before
    ]
    assert [token.dep_ for token in doc[6:]] == ["nsubj", "ROOT", "obj", "punct"]
    assert not {token.dep_ for token in doc} & {"top", "prep", "nn", "pobj", "dobj"}
    assert [(doc[i].pos_, str(doc[i].morph)) for i in (0, 6)] == [("X", ""), ("PRON", "Person=1")]


def test_a_given_translation_and_its_links_win(nlp):
    doc = nlp.make_doc("我喜欢猫。他在北京工作。")
    doc[:5]._.translation, doc[:5]._.alignment = "Cats please me", [(0, 2), (2, 1), (3, 0)]
    first, second = nlp(doc).sents
    assert first._.translation == "Cats please me"
    assert [token._.aligned for token in first] == [["me"], ["please"], ["Cats"], []]
    assert "Beijing" in second._.translation


def test_given_candidates_win_and_keep_their_tokens(nlp):
    doc = nlp.make_doc("北京。他在北京工作。")
    doc[:3]._.candidates = [Candidate([2, 0, 2], ["a", "b", "ROOT"])]
    nlp(doc)
    assert [(token.head.i, token.dep_) for token in doc[:3]] == [(2, "a"), (0, "b"), (2, "ROOT")]
    assert words(doc[3:]) == ["他", "在", "北京", "工作", "。"]


def test_changed_settings_reach_the_bundle():
    nlp = untrained(k=3, beta=0.0, translator=None)
    nlp.rename_pipe("bitrerank", "other")
    sent = next(nlp(TEXT).sents)
    base_scores = [tree.base_score for tree in sent._.candidates]
    assert (len(base_scores), sent._.translation) == (3, "")
    assert base_scores == sorted(base_scores, reverse=True)
    reranker = nlp.get_pipe("other")
    assert reranker.delegate.pipeline(reranker).get_pipe("bitrerank").beta == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"target_lang": "de"},
        {"model": {"@architectures": "spacy_bitrerank.WindowMLP.v1", "width": 8}},
        {"candidates": {"@misc": "spacy_bitrerank.GivenCandidates.v1"}},
    ],
)
def test_settings_that_need_other_weights_are_refused(settings):
    with pytest.raises(BitrerankError, match=f"only with the default {next(iter(settings))}"):
        untrained(**settings)(TEXT)


def test_an_unknown_bundle_is_refused():
    with pytest.raises(BitrerankError, match="one of zh, zh-sm, not 'zh-lg'"):
        untrained(bundled="zh-lg")


def test_another_language_is_told_how_to_train(loads):
    nlp = untrained(spacy.blank("en"))
    with pytest.raises(BitrerankError, match=r"not 'en'.*spacy train.*docs/training.md"):
        list(nlp.pipe(["One two"]))
    assert loads == []


def test_the_error_handler_is_used():
    nlp, failed = untrained(), []
    nlp.set_error_handler(lambda name, component, docs, error: failed.append(name))
    bad = nlp.make_doc("猫")
    bad[:]._.alignment = [(0, 0)]
    assert [doc.text for doc in nlp.pipe([bad, TEXT], batch_size=1)] == [TEXT]
    assert failed == ["bitrerank"]


def test_the_bundle_is_loaded_once_and_only_to_parse(loads):
    nlp = untrained()
    nlp.initialize()
    nlp.to_bytes()
    assert loads == []
    assert analysis(nlp(TEXT)) == analysis(*nlp.pipe([TEXT]))
    assert loads == ["zh-sm"]


def test_a_saved_pipeline_is_small_and_still_delegates(nlp, tmp_path):
    expected = analysis(nlp(TEXT))
    nlp.to_disk(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 100_000
    assert len(pickled := pickle.dumps(nlp)) < 1_000_000
    for copy in spacy.load(tmp_path), untrained().from_bytes(nlp.to_bytes()), pickle.loads(pickled):
        assert analysis(copy(TEXT)) == expected


def test_a_sourced_component_delegates(nlp):
    other = spacy.blank("zh")
    other.add_pipe("bitrerank", source=nlp)
    assert analysis(other(TEXT)) == analysis(nlp(TEXT))


def test_two_processes(nlp):
    texts = [TEXT, "我喜欢猫。", "", "他来了"]
    expected = list(map(analysis, nlp.pipe(texts)))
    assert list(map(analysis, nlp.pipe(texts, n_process=2, batch_size=1))) == expected


def test_training_starts_from_fresh_weights(toy, loads):
    nlp = untrained(spacy_bitrerank.load("zh-sm", exclude=["bitrerank"]), translator=None)
    reranker, examples = nlp.get_pipe("bitrerank"), list(Corpus(toy)(nlp))
    reranker.initialize(lambda: examples, nlp=nlp)
    assert reranker.update(examples, sgd=reranker.create_optimizer())["bitrerank"] > 0
    assert nlp(TEXT).has_annotation("DEP")
    assert loads == []


def test_spacys_evaluate_scores_the_bundles_trees(nlp, small):
    assert nlp.evaluate([Example(nlp.make_doc(TEXT), small(TEXT))])["dep_uas"] == 1
