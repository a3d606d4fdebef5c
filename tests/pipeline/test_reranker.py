import pickle

import numpy as np
import pytest
import spacy
import srsly
from spacy.tokens import Doc, DocBin
from spacy.training import Example

import spacy_bitrerank
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing.trees import Candidate, find_fault
from spacy_bitrerank.pipeline.candidates import ParserCandidates
from spacy_bitrerank.pipeline.corpus import Corpus
from spacy_bitrerank.translation.builtin import SCFGTranslator

TEXT = "老师的朋友买了苹果。他想看我的猫。"


@pytest.fixture(scope="module")
def nlp(trained):
    return spacy_bitrerank.load(trained)


def heads(span):
    return [token.head.i - span.start for token in span]


def annotations(doc):
    return [
        (s.text, heads(s), s._.translation, s._.alignment, [c[:2] for c in s._.candidates])
        for s in doc.sents
    ]


def test_candidates_are_distinct_trees_with_the_chosen_one_first(nlp):
    doc = nlp(TEXT)
    assert doc.text == TEXT
    assert len(list(doc.sents)) == 2
    for sentence in doc.sents:
        candidates = sentence._.candidates
        assert 1 < len(candidates) <= 12
        assert len({tuple(c.heads) for c in candidates}) == len(candidates)
        assert all(find_fault(c.heads) is None and c.deps.count("ROOT") == 1 for c in candidates)
        assert [c.score for c in candidates] == sorted((c.score for c in candidates), reverse=True)
        assert candidates[0].heads == heads(sentence)
        assert candidates[0].deps == [token.dep_ for token in sentence]


def test_the_best_base_score_is_the_parsers_own_tree(nlp):
    for alone, reranked in zip(
        nlp(TEXT, disable=["bitrerank"]).sents, nlp(TEXT).sents, strict=True
    ):
        assert max(reranked._.candidates, key=lambda c: c.base_score).heads == heads(alone)


def test_the_parser_is_not_changed(nlp):
    before = nlp.get_pipe("parser").to_bytes(exclude=["vocab"])
    nlp(TEXT)
    assert nlp.get_pipe("parser").to_bytes(exclude=["vocab"]) == before


def test_translation_attributes_agree(nlp):
    doc = nlp(TEXT)
    assert doc._.translation == " ".join(sentence._.translation for sentence in doc.sents)
    for sentence in doc.sents:
        tokens, links = sentence._.translation_tokens, sentence._.alignment
        assert links
        for place, token in enumerate(sentence):
            assert token._.aligned == [tokens[j] for i, j in links if i == place]


def test_a_given_translation_wins_makes_one_sentence_and_is_aligned(nlp):
    doc = nlp.make_doc("我喜欢猫。他在北京工作。")
    doc._.translation = "I like cats; he works in Beijing."
    (sentence,) = nlp(doc).sents
    assert sentence._.translation == "I like cats; he works in Beijing."
    assert sentence._.translation_tokens[2:4] == ["cats", ";"]
    assert [token._.aligned for token in sentence if token.text == "猫"] == [["cats"]]


def test_a_translation_on_one_span_leaves_the_rest_to_the_machine(nlp):
    doc = nlp.make_doc(TEXT)
    doc[10:]._.translation = "Mine."
    first, second = nlp(doc).sents
    assert second._.translation == "Mine."
    assert first._.translation not in ("", None, "Mine.")


def test_given_links_count_the_pieces_between_spaces(nlp):
    doc = Doc(nlp.vocab, ["我", "喜欢", "猫"], [False] * 3)
    doc[:]._.alignment = [(2, 3), (0, 0)]
    doc._.translation = "I like well-fed cats"
    doc = nlp(doc)
    assert doc[:]._.alignment == [(0, 0), (2, 3)]
    assert [token._.aligned for token in doc] == [["I"], [], ["cats"]]


def test_links_out_of_range_are_refused(nlp):
    doc = Doc(nlp.vocab, ["我", "喜欢", "猫"])
    with pytest.raises(BitrerankError, match="link 3-0 is out of range"):
        doc[:]._.alignment = [(3, 0)]
    doc._.translation = "I like cats"
    doc[:]._.alignment = [(2, 3)]
    with pytest.raises(BitrerankError, match="link 2-3 .* has 3 tokens"):
        nlp(doc)


def test_given_candidates_win(nlp):
    doc = Doc(nlp.vocab, ["我", "喜欢", "猫"])
    doc[:]._.candidates = [Candidate([2, 2, 2], ["a", "b", "ROOT"])]
    assert [(token.head.i, token.dep_) for token in nlp(doc)] == [(2, "a"), (2, "b"), (2, "ROOT")]
    with pytest.raises(BitrerankError, match="cycle"):
        doc[:]._.candidates = [Candidate([1, 0, 2], ["a", "b", "ROOT"])]


@pytest.mark.parametrize(
    "text",
    ["", " ", "\n\n", "猫", "\u3000\u3000我喜欢猫。\n\n\t他想看书 ！ ", "a  b 😀", "猫，" * 300],
)
def test_any_text_is_kept_and_gets_trees(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    for sentence in doc.sents if text else ():
        assert find_fault(heads(sentence)) is None
        assert not (text.strip() and any(token.head.is_space for token in sentence))


def test_results_do_not_depend_on_the_batch(nlp):
    texts = [TEXT, "", "猫吃鱼，狗吃肉。", "她想去上海。"]
    assert [annotations(d) for d in nlp.pipe(texts)] == [annotations(nlp(text)) for text in texts]


def test_two_processes_give_the_same_results(nlp):
    expected = annotations(nlp(TEXT))
    docs = nlp.pipe([TEXT] * 4, n_process=2, batch_size=2)
    assert [annotations(doc) for doc in docs] == [expected] * 4


def test_bytes_disk_and_pickle_give_the_same_pipeline(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for copy in (spacy.load(tmp_path), from_bytes, pickle.loads(srsly.pickle_dumps(nlp))):
        assert annotations(copy(TEXT)) == annotations(nlp(TEXT))
        assert copy.get_pipe("bitrerank").mix == nlp.get_pipe("bitrerank").mix


def test_a_newer_format_is_refused(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    srsly.write_json(tmp_path / "bitrerank" / "cfg", {"format": 99})
    with pytest.raises(BitrerankError, match="format 99.*Upgrade"):
        spacy.load(tmp_path)


def test_attributes_survive_docbin_and_joining(nlp):
    doc = nlp(TEXT)
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (restored,) = DocBin().from_bytes(stored).get_docs(nlp.vocab)
    assert annotations(restored) == annotations(doc)
    assert annotations(Doc.from_docs([doc, doc])) == annotations(doc) * 2


def test_a_doc_that_has_lost_its_encoding_gets_the_same_candidates(nlp):
    stored = DocBin(docs=[nlp(TEXT, disable=["bitrerank"])])
    (restored,) = stored.get_docs(nlp.vocab)
    assert annotations(nlp.get_pipe("bitrerank")(restored)) == annotations(nlp(TEXT))


def test_kept_trees_are_those_that_would_be_made_again(trained):
    nlp = spacy.load(trained)
    first, second = nlp(TEXT), nlp(TEXT)
    assert annotations(first) == annotations(second)
    one_sentence = nlp(TEXT, disable=["bitrerank"])
    one_sentence._.translation = "Mine."
    (sentence,) = nlp.get_pipe("bitrerank")(one_sentence).sents
    assert len(sentence._.candidates[0].heads) == len(one_sentence)


def test_links_follow_merged_words(nlp):
    doc = Doc(nlp.vocab, ["我", "喜欢", "猫"], [False] * 3)
    doc._.translation, doc[:]._.alignment = "I like cats", [(0, 0), (1, 1), (2, 2)]
    with nlp(doc).retokenize() as retokenizer:
        retokenizer.merge(doc[0:2])
    assert [token._.aligned for token in doc] == [["I", "like"], ["cats"]]
    assert doc[:]._.candidates == []


def test_a_missing_parser_is_named():
    nlp = spacy.blank("en")
    nlp.add_pipe("bitrerank", config={"translator": None})
    gold = Doc(nlp.vocab, ["One", "two"], heads=[0, 0], deps=["ROOT", "dep"])
    with pytest.raises(BitrerankError, match="no parser runs before it"):
        nlp.initialize(lambda: [Example(nlp.make_doc("One two"), gold)])


def test_an_untrained_reranker_cannot_be_updated():
    reranker = spacy.blank("zh").add_pipe("bitrerank")
    with pytest.raises(BitrerankError, match="has no weights"):
        reranker.update([])


def test_training_translates_and_parses_each_sentence_once(train_reranker, monkeypatch):
    seen = {"translated": 0, "parsed": 0}
    translate, parse = SCFGTranslator.__call__, ParserCandidates.__call__

    def counting_translate(self, sentences):
        seen["translated"] += len(sentences)
        return translate(self, sentences)

    def counting_parse(self, nlp, upstream, docs, sentences, k):
        seen["parsed"] += sum(map(len, sentences))
        return parse(self, nlp, upstream, docs, sentences, k)

    monkeypatch.setattr(SCFGTranslator, "__call__", counting_translate)
    monkeypatch.setattr(ParserCandidates, "__call__", counting_parse)
    train_reranker("graph")
    assert seen == {"translated": 12, "parsed": 12}


def test_the_translation_alone_can_decide_the_tree():
    """French to German: the same words and base scores, and the gold tree follows the German."""
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("fr")
    given = {"@misc": "spacy_bitrerank.GivenCandidates.v1"}
    nlp.add_pipe("bitrerank", config={"target_lang": "de", "translator": None, "candidates": given})
    words, deps = ["voir", "homme", "lunette"], ["ROOT", "obj", "nmod"]
    readings = {"sehen Mann durch": [0, 0, 0], "sehen Mann mit": [0, 0, 1]}

    def unparsed(translation):
        doc = Doc(nlp.vocab, words)
        doc._.translation, doc[:]._.alignment = translation, [(0, 0), (1, 1), (2, 2)]
        doc[:]._.candidates = [Candidate(tree, deps) for tree in readings.values()]
        return doc

    examples = [
        Example(unparsed(translation), Doc(nlp.vocab, words, heads=tree, deps=deps))
        for translation, tree in list(readings.items()) * 2
    ]
    nlp.initialize(lambda: examples)
    optimizer = nlp.get_pipe("bitrerank").create_optimizer()
    losses = [nlp.update(examples, sgd=optimizer)["bitrerank"] for _ in range(60)]
    assert losses[0] > 0 == losses[-1]
    assert {each: heads(nlp(unparsed(each))[:]) for each in readings} == readings


def test_text_en_is_used_only_when_asked_for(nlp, toy):
    assert next(Corpus(toy)(nlp)).predicted._.translation is None
    assert next(Corpus(toy, "given")(nlp)).predicted._.translation == "I like cats."


def test_controls_replace_the_translation(nlp, toy):
    def translations(setting):
        return [nlp(eg.predicted)._.translation for eg in Corpus(toy, setting)(nlp)]

    machine, shuffled = translations("machine"), translations("shuffled")
    assert set(translations("none")) == {""}
    assert set(shuffled) <= set(machine)
    assert (np.array(machine) != np.array(shuffled)).all()


def test_a_short_run_still_saves_trained_weights(trained):
    best, last = (
        trained.parent / name / "bitrerank" / "model" for name in ("model-best", "model-last")
    )
    assert best.read_bytes() == last.read_bytes()


def test_beta_one_lets_the_network_alone_rank(trained):
    nlp = spacy.load(trained, config={"components.bitrerank.beta": 1.0})
    scores = [candidate.model_score for candidate in nlp("鱼想看学生的新朋友。")[:]._.candidates]
    assert scores == sorted(set(scores), reverse=True)


def test_what_is_set_after_parsing_reads_back_and_is_checked(nlp):
    doc = nlp(TEXT)
    with pytest.raises(BitrerankError, match="link 0-50 .* out of range"):
        next(doc.sents)._.alignment = [(0, 50)]
    doc._.translation = "Mine."
    assert doc._.translation == "Mine."


def test_candidates_over_unsegmented_text_are_refused(nlp):
    with pytest.raises(BitrerankError, match="not words yet"):
        nlp.make_doc("喜欢")[:]._.candidates = [Candidate([0, 0], ["ROOT", "dep"])]


def test_a_translation_on_the_reference_is_not_silently_ignored(nlp, toy):
    example = next(Corpus(toy)(nlp))
    example.reference._.translation = "Mine."
    with pytest.raises(BitrerankError, match="Set it on example.predicted"):
        nlp.get_pipe("bitrerank").update([example])


def test_a_docbin_is_given_only_if_every_sentence_is(nlp, toy, tmp_path):
    doc = Corpus(toy, sentences_per_doc=2).references(nlp)[0]
    next(doc.sents)._.translation = "Mine."
    DocBin(docs=[doc], store_user_data=True).to_disk(tmp_path / "x.spacy")
    assert next(Corpus(tmp_path / "x.spacy")(nlp)).predicted._.translation is None
    with pytest.raises(BitrerankError, match="Doc 1: given translations were asked for"):
        Corpus(tmp_path / "x.spacy", "given")(nlp)


def test_random_weights_get_no_say_at_spacys_first_evaluation(bases, toy):
    nlp = spacy.load(bases["graph"])
    reranker = nlp.add_pipe("bitrerank", config={"translator": None})
    examples = list(Corpus(toy)(nlp))
    reranker.initialize(lambda: examples, nlp=nlp)
    spreads = []
    for _ in range(2):
        reranker.update(examples, sgd=reranker.create_optimizer())
        spreads.append(reranker.mix.model_spread)
    assert spreads[0] == 1 != spreads[1]
