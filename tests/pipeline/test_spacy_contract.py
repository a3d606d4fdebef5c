"""Sourcing, freezing, two instances, imperfect training data and spaCy's debug commands."""

import copy
import gc
import pickle
import weakref
from pathlib import Path

import pytest
import spacy
from spacy.cli.debug_config import debug_config
from spacy.cli.debug_data import debug_data
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import warmup_linear

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing.biaffine import MISSING
from spacy_bitrerank.parsing.trees import find_fault
from spacy_bitrerank.pipeline import learning_rate, lessons
from spacy_bitrerank.pipeline.corpus import Corpus
from spacy_bitrerank.pipeline.gold import gold_trees
from spacy_bitrerank.pipeline.listening import encoders_of
from spacy_bitrerank.pipeline.target_trees import TargetParser
from spacy_bitrerank.translation.protocols import Translation
from spacy_bitrerank.workflows.jackknife import Jackknife

CONFIGS = Path(__file__).parents[2] / "configs"
BUILT_IN = ["segmenter", "graph-base", "transition-base", "zh-base", "zh-sm"] + [
    f"{scorer}{kind}" for scorer in ("rerank", "contextual") for kind in ("", "-spaced")
]
WORDS = ["老师", "的", "朋友", "买", "了", "苹果", "。"]
LISTENING = {
    "@architectures": "spacy_bitrerank.ContextualScorer.v1",
    "width": 16,
    "depth": 1,
    "tok2vec": {"@architectures": "spacy.Tok2VecListener.v1", "width": 64},
}


def words(nlp, words=WORDS, **annotations):
    return Doc(nlp.vocab, words, [False] * len(words), **annotations)


def trees(nlp):
    return nlp(words(nlp))[:]._.candidates


def add_reranker(nlp, toy, name="bitrerank", **settings):
    reranker = nlp.add_pipe("bitrerank", name, config={"translator": None, **settings})
    examples = list(Corpus(toy)(nlp))
    reranker.initialize(lambda: examples, nlp=nlp)
    return reranker


def reloaded(nlp):
    return spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())


@pytest.fixture
def nlp(bases, toy):
    nlp = spacy.load(bases["graph"])
    add_reranker(nlp, toy, beta=0.5)
    return nlp


@pytest.mark.parametrize("base", ["graph", "transition"])
def test_a_pipeline_that_is_sourced_under_other_names_is_the_same(bases, toy, base):
    source, nlp = spacy.load(bases[base]), spacy.blank("zh")
    add_reranker(source, toy, beta=0.5)
    expected = trees(source)
    for name in source.pipe_names:
        nlp.add_pipe(name, name if name == "tok2vec" else f"my_{name}", source=source)
    assert trees(nlp) == trees(reloaded(nlp)) == trees(source) == expected


def test_a_sourced_reranker_reads_the_parser_of_its_new_pipeline(nlp, bases):
    expected, other = trees(nlp), spacy.load(bases["transition"])
    other.add_pipe("bitrerank", source=nlp)
    assert trees(other) == trees(reloaded(other)) != expected
    assert trees(nlp) == expected


def test_a_sourced_reranker_forgets_the_candidates_of_its_dev_set(nlp, bases, toy):
    example = next(Corpus(toy)(nlp))
    nlp.get_pipe("bitrerank").initialize(lambda: [example], nlp=nlp, dev=lambda _: [example])
    other = spacy.load(bases["transition"])
    other.add_pipe("bitrerank", source=nlp)
    found, expected = (
        each(Doc(each.vocab).from_bytes(example.predicted.to_bytes()))[:]._.candidates
        for each in (other, reloaded(other))
    )
    assert found == expected


def test_a_sourced_reranker_keeps_only_its_latest_pipeline_alive(nlp):
    expected, hosts = trees(nlp), []
    for _ in range(3):
        other = spacy.blank("zh")
        other.add_pipe("bitrerank", source=nlp)
        hosts.append(weakref.ref(other))
    gc.collect()
    assert [host() for host in hosts] == [None, None, other]
    for each in pickle.loads(pickle.dumps(nlp)), copy.deepcopy(nlp), nlp:
        gc.collect()
        assert trees(each) == expected


def test_a_reranker_that_a_config_sources_reads_its_new_parser(nlp, bases, tmp_path):
    nlp.to_disk(tmp_path)
    config = nlp.config.interpolate()
    config["components"] = {name: {"source": str(bases["transition"])} for name in nlp.pipe_names}
    config["components"]["bitrerank"] = {"source": str(tmp_path)}
    other = spacy.util.load_model_from_config(config, auto_fill=True)
    assert trees(other) == trees(reloaded(other)) != trees(nlp)


def test_a_reranker_that_is_sourced_alone_says_what_it_lacks(nlp):
    other = spacy.blank("zh")
    other.add_pipe("bitrerank", source=nlp)
    with pytest.raises(BitrerankError, match="no parser runs before it"):
        trees(other)


def test_a_scorer_that_is_sourced_without_its_encoder_says_so(bases, toy):
    source, nlp = spacy.load(bases["graph"]), spacy.blank("zh")
    add_reranker(source, toy, model=LISTENING)
    source.replace_listeners("tok2vec", "parser", ["model.tok2vec"])
    for name in "parser", "bitrerank":
        nlp.add_pipe(name, source=source)
    with pytest.raises(BitrerankError, match="listens to a tok2vec, and none comes before"):
        trees(nlp)


def test_a_scorers_listener_can_be_replaced(bases, toy):
    nlp = spacy.load(bases["graph"])
    add_reranker(nlp, toy, model=LISTENING, beta=0.5)
    expected = trees(nlp)
    for name in "parser", "bitrerank":
        nlp.replace_listeners("tok2vec", name, ["model.tok2vec"])
    nlp.remove_pipe("tok2vec")
    assert [tree[:2] for tree in trees(nlp)] == [tree[:2] for tree in expected]


def test_a_frozen_pipeline_annotates_and_is_unchanged_while_another_component_learns(nlp):
    expected, frozen = trees(nlp), nlp.pipe_names
    before = nlp.get_pipe("bitrerank").model.to_bytes()
    nlp.add_pipe("ner")
    examples = [Example(words(nlp), words(nlp, ents=["B-JOB", *"OOOOOO"]))]
    with nlp.select_pipes(disable=frozen):
        optimizer = nlp.initialize(lambda: examples)
    assert list(nlp.update(examples, sgd=optimizer, exclude=frozen, annotates=frozen)) == ["ner"]
    assert trees(nlp) == expected
    assert nlp.get_pipe("bitrerank").model.to_bytes() == before


def test_the_rate_is_thincs_in_spacy_train_and_steady_by_hand(bases):
    ours, thincs = learning_rate.schedule(0.003, 2, 5), warmup_linear(0.003, 2, 5)
    assert [next(ours) for _ in range(6)] == [next(thincs) for _ in range(6)]
    assert spacy.load(bases["transition"]).resume_training().learn_rate == 0.001


def test_a_pipeline_whose_config_has_no_optimizer_loads(nlp, tmp_path):
    del nlp.config["training"]["optimizer"]
    nlp.to_disk(tmp_path)
    assert trees(spacy.load(tmp_path)) == trees(nlp)


def test_a_parser_that_is_frozen_still_knows_its_encoder(nlp):
    with nlp.select_pipes(disable=["parser"]):
        nlp.add_pipe("sentencizer")
    assert encoders_of(nlp, "parser") == [nlp.get_pipe("tok2vec")]


def test_of_two_instances_the_last_decides_and_each_keeps_its_settings(nlp, toy):
    first = trees(nlp)
    add_reranker(nlp, toy, "second", k=3, beta=1.0)
    with nlp.select_pipes(disable=["bitrerank"]):
        second = trees(nlp)
    for each in nlp, reloaded(nlp):
        doc = each(words(each))
        assert doc[:]._.candidates == second
        assert [token.head.i for token in doc] == second[0].heads
        with each.select_pipes(disable=["second"]):
            assert trees(each) == first
    assert (len(first), len(second)) == (12, 3)


def test_a_parser_that_is_trained_alongside_gives_its_present_candidates(toy):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("zh")
    nlp.add_pipe("graph_parser", config={"model": {"tok2vec": {"depth": 1, "width": 32}}})
    reranker = nlp.add_pipe("bitrerank", config={"translator": None})
    examples = list(Corpus(toy)(nlp))[:3]
    optimizer = nlp.initialize(lambda: examples)
    reranker.initialize(lambda: examples, nlp=nlp, dev=lambda _: examples)
    for _ in range(3):
        nlp.update(examples, sgd=optimizer)
    found = nlp(examples[0].predicted.copy())[:]._.candidates
    expected = reloaded(nlp)(examples[0].predicted.copy())[:]._.candidates
    assert [tree[:3] for tree in found] == [tree[:3] for tree in expected]
    learnt = reranker.lessons(examples)[0].evidence.candidates
    assert {tuple(tree.heads) for tree in learnt} == {tuple(tree.heads) for tree in expected}


def gold(example):
    return [(tree.words.tolist(), tree.heads.tolist()) for tree in gold_trees(example)]


def imperfect(nlp):
    """Examples, each with the heads that can be learnt from it."""
    whole = {"heads": [2, 0, 3, 3, 3, 3, 3], "deps": [*"abc", "ROOT", *"def"]}
    partial = {"heads": [None, None, 3, 3, None, 3, 3], "deps": ["", "", "c", "ROOT", "", *"ef"]}
    split, joined = ["老", "师", *WORDS[1:]], [*WORDS[:3], "买了", *WORDS[5:]]
    _ = MISSING
    cases = [
        (WORDS, partial, [_, _, 3, 3, _, 3, 3]),
        (split, whole, [_, _, _, 4, 4, 4, 4, 4]),
        (joined, whole, [2, 0, 3, _, 3, 3]),
        (split, partial, [_, _, _, 4, 4, _, 4, 4]),
        (split, {}, [_] * 8),
        (["".join(WORDS)], whole, [_]),
    ]
    for tokens, annotations, heads in cases:
        predicted = words(nlp, tokens, sent_starts=[not i for i in range(len(tokens))])
        yield Example(predicted, words(nlp, **annotations)), heads


def test_only_arcs_that_are_annotated_and_aligned_are_learnt():
    for example, heads in imperfect(spacy.blank("zh")):
        assert gold(example) == [(list(range(len(heads))), heads)]


def test_misaligned_whitespace_does_not_hide_a_sentence_start():
    nlp = spacy.blank("zh")
    reference = words(nlp, ["猫", "\n", "狗"], heads=[0, 2, 2], deps=["ROOT", "dep", "ROOT"])
    predicted = Doc(nlp.vocab, ["猫", "狗"], [True, False])
    assert gold(Example(predicted, reference)) == [([0], [0]), ([1], [0])]


@pytest.mark.parametrize("settings", [{}, {"model": LISTENING, "search": "projective"}])
def test_imperfect_examples_and_empty_translations_train(bases, settings):
    spacy.util.fix_random_seed(0)
    nlp = spacy.load(bases["graph"])
    reranker = nlp.add_pipe("bitrerank", config={"translator": None, "margin": 1.0, **settings})
    examples = [example for example, _ in imperfect(nlp)]
    examples.append(Example(words(nlp, []), words(nlp, [])))
    examples[0].predicted._.translation, examples[1].predicted._.translation = "", " "
    examples[2].predicted._.translation, examples[2].predicted[:]._.alignment = "No links", []
    reranker.initialize(lambda: examples, nlp=nlp)
    optimizer = reranker.create_optimizer()
    losses = [reranker.update(examples, sgd=optimizer)["bitrerank"] for _ in range(8)]
    assert 0 <= losses[-1] < losses[0]
    assert reranker.update(examples[4:], sgd=optimizer) == {"bitrerank": 0}
    assert find_fault([token.head.i for token in nlp(examples[0].predicted)]) is None


def test_examples_with_no_tree_are_refused(nlp):
    with pytest.raises(BitrerankError, match="learns from gold trees"):
        nlp.get_pipe("bitrerank").initialize(lambda: [Example(words(nlp), words(nlp))], nlp=nlp)


def test_a_stream_of_examples_is_not_all_remembered(nlp, toy, monkeypatch):
    monkeypatch.setattr(lessons, "MAX_STREAMED", 2)
    reranker = add_reranker(nlp, toy, "second")

    def remembered_after(*numbers):
        for pair in (["猫", str(number)] for number in numbers):
            reference = words(nlp, pair, heads=[0, 0], deps=["ROOT", "dep"])
            reranker.update([Example(words(nlp, pair), reference)])
        return len(reranker._lessons._known)

    with nlp.memory_zone():
        assert remembered_after(1, 2) == 12
    assert remembered_after(3, 4, 5, 6) == 14


def test_the_target_parser_takes_empty_translations_and_keeps_no_word(bases):
    parse = TargetParser(str(bases["graph"]))
    found = parse([Translation("", tokens) for tokens in [(), ("",), ("zebra",)]])
    assert [tree.heads for tree in found] == [[], [0], [0]]
    assert "zebra" not in parse._nlp.vocab.strings


@pytest.mark.parametrize("name", ["cfg", "model"])
def test_a_damaged_component_says_what_to_do(nlp, tmp_path, name):
    reranker = nlp.get_pipe("bitrerank")
    reranker.to_disk(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:20])
    with pytest.raises(BitrerankError, match="damaged.*Copy or save"):
        reranker.from_disk(tmp_path)
    with pytest.raises(BitrerankError, match="damaged.*Copy or save"):
        reranker.from_bytes(reranker.to_bytes()[:-9])


@pytest.fixture
def overrides(toy, bases, segmenter, system, tiny_encoder, tmp_path):
    def of(config):
        paths = {"train": toy, "dev": toy, "base": bases["graph"], "segmenter": segmenter}
        paths |= {"translator": system, "cache": tmp_path}
        saved = spacy.util.load_config(config)
        found = {f"paths.{name}": str(paths[name]) for name in saved["paths"] if name in paths}
        found["nlp.lang"] = "zh"
        if "factory" in saved["components"].get("transformer", ()):
            found |= {name.replace("__", "."): value for name, value in tiny_encoder.items()}
            if saved["components"]["transformer"]["model"].get("adapted"):
                found["components.transformer.model.adapted"] = 1
        return found

    return of


@pytest.mark.parametrize("name", BUILT_IN)
def test_spacy_debugs_the_config_and_the_data(name, overrides, monkeypatch, capsys):
    # Training the folds is slow, and has tests of its own.
    monkeypatch.setattr(Jackknife, "parse", lambda self, corpus, docs, *_: docs)
    config = CONFIGS / f"{name}.cfg"
    debug_config(config, overrides=overrides(config), show_funcs=True)
    # Twelve sentences are too few for spaCy, which is its only complaint.
    with pytest.raises(SystemExit):
        debug_data(config, config_overrides=overrides(config), silent=False)
    report = capsys.readouterr().out
    assert "Pipeline can be initialized with data" in report
    assert "Corpus is loadable" in report
    assert "1 error" in report and "Low number of examples to train a new pipeline" in report
