import pickle

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

import spacy_bitrerank
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing.embeddings import WordEmbedder
from spacy_bitrerank.parsing.trees import Candidate, find_fault
from spacy_bitrerank.pipeline.corpus import Corpus
from spacy_bitrerank.pipeline.evaluation import evaluate

OWN = {"@architectures": "spacy_bitrerank.WordEmbed.v1", "lang": "fr", "width": 16}
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 16}
WORDS, DEPS = ["voir", "un", "homme", "lunette"], ["ROOT", "det", "obj", "nmod"]
LOW, HIGH, FLAT = [0, 2, 0, 2], [0, 2, 0, 0], [0, 0, 0, 0]
TEXT = "老师的朋友买了苹果。他想看我的猫。"


def scorer(tok2vec):
    name = "spacy_bitrerank.ContextualScorer.v1"
    sizes = {"width": 32, "depth": 1, "arc_width": 16, "rank": 8, "target_width": 8}
    rates = {"dropout": 0.0, "word_dropout": 0.0, "translation_dropout": 0.0}
    return {"@architectures": name, "tok2vec": tok2vec, **sizes, **rates}


def french(tok2vec=OWN, **settings):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("fr")
    if tok2vec is LISTENER:
        nlp.add_pipe("tok2vec", config={"model": OWN})
    given = {"@misc": "spacy_bitrerank.GivenCandidates.v1"}
    config = {"target_lang": "de", "translator": None, "candidates": given, "margin": 1.0}
    nlp.add_pipe("bitrerank", config=config | {"model": scorer(tok2vec)} | settings)
    return nlp


def unparsed(nlp, trees, text="x x x x", order=range(4)):
    doc = Doc(nlp.vocab, WORDS)
    doc._.translation, doc[:]._.alignment = text, list(enumerate(order))
    doc[:]._.candidates = [Candidate(tree, DEPS) for tree in trees]
    return doc


def learn(nlp, pairs):
    examples = [Example(doc, Doc(nlp.vocab, WORDS, heads=tree, deps=DEPS)) for doc, tree in pairs]
    nlp.initialize(lambda: examples)
    optimizer = nlp.get_pipe("bitrerank").create_optimizer()
    for _ in range(70):
        nlp.update(examples, sgd=optimizer)


def heads(span):
    return [token.head.i - span[0].i for token in span]


@pytest.mark.parametrize(
    ("other", "width"), [({"text": "x x x mit"}, 8), ({"order": [0, 2, 3, 1]}, 0)]
)
def test_the_translations_words_or_their_order_alone_can_decide_the_tree(other, width):
    nlp = french(model=scorer(OWN) | {"target_width": width})
    learn(nlp, [(unparsed(nlp, [LOW, HIGH]), LOW), (unparsed(nlp, [LOW, HIGH], **other), HIGH)])
    assert heads(nlp(unparsed(nlp, [HIGH, LOW]))) == LOW
    assert heads(nlp(unparsed(nlp, [LOW, HIGH], **other))) == HIGH


def test_the_search_finds_a_tree_that_no_candidate_has():
    plain, searching = french(), french(search="projective")
    for nlp in (plain, searching):
        learn(nlp, [(unparsed(nlp, [FLAT, HIGH]), LOW)])
    assert heads(plain(unparsed(plain, [FLAT, HIGH]))) == HIGH
    doc = searching(unparsed(searching, [FLAT, HIGH]))
    assert (heads(doc), [token.dep_ for token in doc]) == (LOW, DEPS)
    found, base = doc[:]._.candidates
    assert (found.heads, base.heads) == (LOW, FLAT)
    assert found.base_score < base.base_score


@pytest.mark.parametrize(("search", "crosses"), [("projective", False), ("nonprojective", True)])
def test_arcs_cross_only_if_allowed(search, crosses):
    nlp, crossing = french(search=search), [0, 0, 0, 1]
    learn(nlp, [(unparsed(nlp, [FLAT]), crossing)])
    assert (heads(nlp(unparsed(nlp, [FLAT]))) == crossing) == crosses


def test_the_window_mlp_cannot_search():
    nlp = french(search="projective", model={"@architectures": "spacy_bitrerank.WindowMLP.v1"})
    with pytest.raises(BitrerankError, match="ContextualScorer"):
        learn(nlp, [(unparsed(nlp, [FLAT]), LOW)])


def test_a_long_doc_is_encoded_once(monkeypatch):
    nlp, sizes = french(), []
    learn(nlp, [(unparsed(nlp, [FLAT]), LOW)])
    nlp(unparsed(nlp, [FLAT]))
    forward = WordEmbedder.forward

    def counted(network, _, batch):
        sizes.extend(len(words) for words in batch.tokens if network.lang == "fr")
        return forward(network, _, batch)

    monkeypatch.setattr(WordEmbedder, "forward", counted)
    nlp(Doc.from_docs([unparsed(nlp, [FLAT, LOW]) for _ in range(150)]))
    assert sizes == [600]


def test_a_shared_encoder_is_trained_through_the_scorer():
    nlp = french(LISTENER, search="projective")
    examples = [Example(unparsed(nlp, [FLAT]), Doc(nlp.vocab, WORDS, heads=LOW, deps=DEPS))]
    nlp.initialize(lambda: examples)
    before = nlp(unparsed(nlp, [FLAT])).tensor.copy()
    optimizer = nlp.get_pipe("bitrerank").create_optimizer()
    for _ in range(40):
        nlp.update(examples, sgd=optimizer)
    doc = nlp(unparsed(nlp, [FLAT]))
    assert heads(doc) == LOW
    # Layer normalisation makes the mean a constant, unless its weights were trained.
    assert not np.allclose(doc.tensor.mean(axis=1), before.mean(axis=1), atol=1e-4)


def test_the_parse_of_the_translation_reaches_the_scorer(bases):
    nlp = french(target_pipeline=str(bases["graph"]))
    example = Example(
        unparsed(nlp, [LOW], "我 喜欢 猫 。"), Doc(nlp.vocab, WORDS, heads=LOW, deps=DEPS)
    )
    reranker = nlp.get_pipe("bitrerank")
    nlp.initialize(lambda: [example])
    assert reranker.lessons([example])[0].evidence.instance.target_tree.heads == [1, 1, 1, 1]
    assert reranker.update([example])["bitrerank"] > 0
    with pytest.raises(BitrerankError, match="neither an installed"):
        french(target_pipeline="nowhere").initialize(lambda: [example])


@pytest.fixture(scope="module", params=["graph", "transition"])
def nlp(request, contextual):
    return spacy_bitrerank.load(contextual[request.param])


def annotations(doc):
    return [(heads(s), [tree[:2] for tree in s._.candidates]) for s in doc.sents]


def test_candidates_stay_distinct_and_keep_the_parsers_own(nlp):
    bare = nlp(TEXT, disable=["bitrerank"])
    for alone, sentence in zip(bare.sents, nlp(TEXT).sents, strict=True):
        trees = sentence._.candidates
        assert len({tuple(tree.heads) for tree in trees}) == len(trees) <= 12
        assert max(trees, key=lambda tree: tree.base_score).heads == heads(alone)
        assert trees[0].heads == heads(sentence)


def test_trees_that_replace_the_parsers_are_not_searched_past(contextual):
    nlp = spacy_bitrerank.load(contextual["graph"], config={"components.bitrerank.beta": 1.0})
    doc, trees = Doc(nlp.vocab, list("我想看猫")), [[3, 3, 3, 3], [0, 0, 1, 2]]
    given = [(tree, ["ROOT" if h == i else "mine" for i, h in enumerate(tree)]) for tree in trees]
    doc[:]._.candidates = [Candidate(*tree) for tree in given]
    assert sorted(tree[:2] for tree in nlp(doc)[:]._.candidates) == sorted(given)


def test_the_base_is_scored_with_its_own_labels(contextual, toy):
    config = {"components.bitrerank.beta": 1.0, "components.bitrerank.k": 1}
    nlp = spacy_bitrerank.load(contextual["graph"], config=config)
    scores = evaluate(nlp, toy).summary()
    nlp.disable_pipe("bitrerank")
    assert scores["base"] == evaluate(nlp, toy).summary()["reranked"] != scores["reranked"]


@pytest.mark.parametrize("text", ["", " ", "猫", "\u200b", "他\n\n 想看。", "猫，" * 200])
def test_any_text_gets_trees(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    assert all(find_fault(heads(sentence)) is None for sentence in doc.sents)


def test_copies_and_batches_agree(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    expected = annotations(nlp(TEXT))
    assert annotations(spacy.load(tmp_path)(TEXT)) == expected
    assert annotations(pickle.loads(pickle.dumps(nlp))(TEXT)) == expected
    assert annotations(list(nlp.pipe(["", "猫", TEXT]))[2]) == expected


def test_a_doc_without_the_encoders_output_is_encoded_again(nlp):
    expected = [tree.model_score for tree in next(nlp(TEXT).sents)._.candidates]
    found = next(nlp(TEXT, disable=["transformer"]).sents)._.candidates
    assert [tree.model_score for tree in found] == pytest.approx(expected, abs=1e-3)


def test_a_frozen_encoder_is_read_once(nlp, toy, monkeypatch):
    nlp, reads = pickle.loads(pickle.dumps(nlp)), []
    kind, examples = type(nlp.get_pipe("transformer")), list(Corpus(toy)(nlp))
    predict = kind.predict
    monkeypatch.setattr(kind, "predict", lambda e, docs: reads.extend(docs) or predict(e, docs))
    for _ in range(3):
        assert nlp.get_pipe("bitrerank").update(examples)["bitrerank"] > 0
    assert len(reads) == len(examples)
