from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.rows import Rows
from spacy_bitrerank.scfg.tuning import Hypotheses, tune
from spacy_bitrerank.scfg.tuning.bleu import bleu, statistics
from spacy_bitrerank.scfg.tuning.envelope import line_search
from spacy_bitrerank.scfg.tuning.pool import Pool, best_totals, score_all
from spacy_bitrerank.scfg.tuning_methods import METHODS

SENTENCE = st.lists(st.integers(0, 2), max_size=9)
each_method = pytest.mark.parametrize("method", METHODS)


def hypotheses(words, features):
    return Hypotheses(Rows.from_lists(words), np.array(features, float))


def text(words):
    return " ".join(map(str, words))


def corpus_bleu(translations, references):
    wanted = [text(reference) for (reference,) in references]
    return BLEU(tokenize="none").corpus_score([text(t) for t in translations], [wanted])


@given(st.lists(SENTENCE, min_size=1, max_size=4), st.lists(SENTENCE, min_size=1, max_size=3))
def test_statistics_and_scores_are_sacrebleus(translations, references):
    found = statistics(Rows.from_lists(translations), Rows.from_lists(references))
    for words, row in zip(translations, found, strict=True):
        theirs = BLEU(tokenize="none").corpus_score([text(words)], [[text(r)] for r in references])
        assert row.tolist() == [theirs.sys_len, theirs.ref_len, *theirs.counts, *theirs.totals]
        assert bleu(row.astype(float)) == pytest.approx(theirs.score)


@pytest.mark.parametrize("whole", [True, False], ids=["with ties", "without"])
@given(st.integers(0, 10**6))
def test_the_line_search_finds_what_trying_every_crossing_does(whole, seed):
    random = np.random.default_rng(seed)
    pool = Pool([[random.integers(3, size=6)] for _ in range(4)], 2)
    decoded = []
    for size in random.integers(1, 9, 4):
        words = [random.integers(3, size=random.integers(9)).tolist() for _ in range(size)]
        features = random.normal(0, 2, (size, 2))
        decoded.append(hypotheses(words, features.round() if whole else features))
    pool.add(decoded)
    lists, low, high = pool.lists, -2, 3
    scores, slopes = (score_all(lists, axis) for axis in np.eye(2))

    def bleu_at(step):
        return bleu(best_totals(lists, np.array([1.0, step])))

    lines = combinations(zip(scores, slopes, strict=True), 2)
    crossings = {(a - b) / (n - m) for (a, m), (b, n) in lines if m != n}
    edges = sorted({low, high, *(x for x in crossings if low < x < high)})
    step, found = line_search(lists, scores, slopes, low, high)
    assert found == max(bleu_at((a + b) / 2) for a, b in pairwise(edges)) == bleu_at(step)
    assert low < step < high


def test_lists_are_merged_without_duplicates():
    pool = Pool([[np.arange(4)], [np.arange(2)], [np.arange(2)]], 1)
    none = hypotheses([], [])
    pool.add([hypotheses([[0], [1], [0]], [[1], [2], [1]]), none, hypotheses([[0]], [[5]])])
    again = hypotheses([[0, 1, 2, 3], [1], [0]], [[3], [2.000001], [4]])
    # Four words of eight, all right.
    assert pool.add([again, none, none]) == pytest.approx(100 / np.e)
    assert pool.lists.offsets.tolist() == [0, 4, 5]
    assert pool.lists.features.tolist() == [[1, 2, 3, 4, 5]]
    assert pool.lists.statistics[:, 0].tolist() == [1, 1, 4, 1, 1]
    assert pool.lists.untranslated.tolist() == [0, 2] + [0] * 8


class Toy:
    """Gives the 8 best of 60 spoilt copies of each reference.

    Its features are a hint at the wrong words in thousands, noise in hundredths, the length, and
    one that is the same throughout a list but for rounding.
    """

    START = np.array([0.0002, 100.0, -0.5, 7.0])
    IDEAL = np.array([0.001, 0.0, 0.6, 0.0])

    def __init__(self):
        random = np.random.default_rng(0)
        self.references = [[random.permutation(12)] for _ in range(40)]
        self.choices, self.asked = [], []
        for (reference,) in self.references:
            words, features = [], []
            for _ in range(60):
                row = np.resize(reference, random.integers(7, 16))
                row[random.random(len(row)) < 0.25] = -1
                hint = 1000 * (random.normal(0, 0.3) - (row < 0).sum() - max(len(row) - 12, 0))
                words.append(row.tolist())
                features.append([hint, random.normal(0, 0.01), len(row), random.normal(30, 1e-5)])
            self.choices.append((words, np.array(features)))

    def __call__(self, weights):
        self.asked.append(weights)
        orders = [np.argsort(-features @ weights)[:8] for _, features in self.choices]
        return [
            hypotheses([words[row] for row in order], features[order])
            for (words, features), order in zip(self.choices, orders, strict=True)
        ]

    def bleu(self, weights):
        return corpus_bleu([each.words.row(0) for each in self(weights)], self.references)


@each_method
def test_tuning_finds_the_feature_that_matters_and_the_right_length(method):
    toy = Toy()
    tuned = tune(toy, toy.START, toy.references, method)
    assert tuned.history == pytest.approx([toy.bleu(w).score for w in list(toy.asked)])
    reached = toy.bleu(tuned.weights)
    assert tuned.bleu == max(tuned.history) == pytest.approx(reached.score)
    assert tuned.history[0] < 40 and tuned.bleu > toy.bleu(toy.IDEAL).score - 1 > 80
    assert reached.ratio == pytest.approx(1, abs=0.04)
    assert tuned.weights[3] == 7
    spreads = np.array([1500, 0.01, 2.5, 0])
    sizes = [np.linalg.norm(weights * spreads) for weights in (tuned.weights, toy.START)]
    assert 0.5 < sizes[0] / sizes[1] < 2


@each_method
def test_the_seed_decides_the_weights(method):
    toy = Toy()
    runs = [tune(toy, toy.START, toy.references, method, 1, seed).weights for seed in (0, 0, 1)]
    assert runs[0].tolist() == runs[1].tolist() != runs[2].tolist()


@each_method
def test_the_start_is_kept_if_the_decoder_does_worse_with_anything_else(method):
    toy = Toy()

    def decode(weights):
        if (weights == toy.START).all():
            return toy(weights)
        return [hypotheses([[-1]], [[0, 0, 1, 30]])] * len(toy.references)

    tuned = tune(decode, toy.START, toy.references, method)
    assert tuned.weights.tolist() == toy.START.tolist()
    # The second round brings nothing new, and is the last.
    assert tuned.history == [tuned.bleu, 0, 0]


@each_method
@pytest.mark.parametrize("start", [[0.0, 0.0], [-1.0, 0.1]])
def test_empty_hypotheses_lists_and_references(method, start):
    def decode(weights):
        rows = [([], [0, 1]), ([0, 1, 2, 3], [1, 0])]
        both = hypotheses(*zip(*sorted(rows, key=lambda row: -weights @ row[1]), strict=True))
        return [both, hypotheses([], []), hypotheses([[]], [[0, 0]]), hypotheses([[]], [[0, 0]])]

    tuned = tune(
        decode, np.array(start), [[np.arange(4)], [np.arange(4)], [np.arange(0)], []], method
    )
    assert (tuned.history[0], tuned.bleu) == (0, pytest.approx(100 / np.e))
    for sentences in 0, 2:
        lists = [hypotheses([], [])] * sentences
        nothing = tune(lambda _, lists=lists: lists, start, [[np.arange(4)]] * sentences, method)
        assert (nothing.weights.tolist(), nothing.history) == (start, [0])


@pytest.mark.parametrize(
    "lists, options, message",
    [
        ([], {}, "translations of 0 sentences and references for 1"),
        ([hypotheses([[0]], [[np.inf]])], {}, "Dev sentence 1: .* finite"),
        ([hypotheses([[0]], [[1, 2]])], {}, "need 1 finite features"),
        ([], {"method": "pro"}, "Choose from mira, mert"),
        ([], {"seed": -1}, "not negative"),
    ],
)
def test_bad_input(lists, options, message):
    with pytest.raises(BitrerankError, match=message):
        tune(lambda _: lists, np.ones(1), [[np.arange(4)]], **options)
