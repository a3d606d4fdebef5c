"""The n-best lists of all rounds, merged. Of a hypothesis's words only a hash is kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import BitrerankError
from ..kernels import in_place
from ..rows import Rows
from .bleu import WIDTH, bleu, statistics

#: Sums of the same features in another order must not pass for a new hypothesis.
_DECIMALS = 3


class Hypotheses(NamedTuple):
    #: Word ids, one row for each hypothesis, best first.
    words: Rows
    #: [hypotheses, features]
    features: np.ndarray


class Lists(NamedTuple):
    """The sentences that have a hypothesis."""

    offsets: np.ndarray
    #: [features, hypotheses], so that scoring runs along memory and an axis is read alone.
    features: np.ndarray
    #: [hypotheses, WIDTH]
    statistics: np.ndarray
    #: The summed statistics of the other sentences, which count as translated by nothing.
    untranslated: np.ndarray


class Pool:
    def __init__(self, references: Sequence[Sequence[np.ndarray]], n_features: int) -> None:
        self._references = [Rows.from_lists(r.tolist() for r in each) for each in references]
        nothing = Rows.from_lists([[]])
        blank = [statistics(nothing, each) for each in self._references]
        self._blank = np.array(blank, np.float64).reshape(-1, WIDTH)
        self._keys = [np.empty(0, np.int64) for _ in references]
        self._features = np.empty((n_features, 0), np.float32)
        self._statistics = np.empty((0, WIDTH), np.int32)

    @property
    def size(self) -> int:
        return len(self._statistics)

    @property
    def lists(self) -> Lists:
        sizes = self._sizes()
        offsets = np.concatenate([[0], np.cumsum(sizes[sizes > 0])])
        return Lists(offsets, self._features, self._statistics, self._blank[sizes == 0].sum(0))

    def add(self, decoded: Sequence[Hypotheses]) -> float:
        """Merge one list for each sentence, and return the BLEU of their first hypotheses."""
        if len(decoded) != len(self._keys):
            raise BitrerankError(
                f"There are translations of {len(decoded)} sentences and references for "
                f"{len(self._keys)}. They must pair up."
            )
        sizes, firsts = self._sizes(), self._blank.copy()
        new_features, new_statistics = [], []
        for sentence, (words, features) in enumerate(decoded):
            if not words.size:
                continue
            features = np.asarray(features, np.float32)
            self._check(sentence, words, features)
            found = statistics(words, self._references[sentence])
            firsts[sentence] = found[0]
            new = self._admit(sentence, words, features)
            new_features.append(features[new])
            new_statistics.append(found[new])
        if new_features:
            places = np.repeat(np.cumsum(sizes), self._sizes() - sizes)
            self._features = np.insert(self._features, places, np.vstack(new_features).T, 1)
            self._statistics = np.insert(self._statistics, places, np.vstack(new_statistics), 0)
        return bleu(firsts.sum(0))

    def _sizes(self) -> np.ndarray:
        return np.array([len(keys) for keys in self._keys], np.int64)

    def _check(self, sentence: int, words: Rows, features: np.ndarray) -> None:
        shape = (words.size, len(self._features))
        if features.shape != shape or not np.isfinite(features).all():
            raise BitrerankError(
                f"Dev sentence {sentence + 1}: its {shape[0]} translations need {shape[1]} finite "
                "features each, one for each weight. Check the grammar and the language model."
            )

    def _admit(self, sentence: int, words: Rows, features: np.ndarray) -> list[int]:
        """The rows not seen before. The same words by another derivation are another row."""
        known = set(self._keys[sentence].tolist())
        rounded = np.rint(features * 10**_DECIMALS).astype(np.int64)
        new = []
        for row in range(words.size):
            key = hash((words.row(row).tobytes(), rounded[row].tobytes()))
            if key not in known:
                known.add(key)
                new.append(row)
        self._keys[sentence] = np.fromiter(known, np.int64)
        return new


@in_place
def score_list(lists: Lists, sentence: int, weights: np.ndarray, scores: np.ndarray) -> None:
    """Fill the start of `scores`. Unlike BLAS, this always adds in the same order."""
    begin, end = lists.offsets[sentence], lists.offsets[sentence + 1]
    for row in range(end - begin):
        scores[row] = 0.0
    for feature in range(len(weights)):
        weight = weights[feature]
        if weight != 0:
            values = lists.features[feature][begin:end]
            for row in range(len(values)):
                scores[row] += weight * values[row]


def score_all(lists: Lists, weights: np.ndarray) -> np.ndarray:
    scores = np.empty(len(lists.statistics))
    _score_all(lists, weights, scores)
    return scores


@in_place
def _score_all(lists: Lists, weights: np.ndarray, scores: np.ndarray) -> None:
    for sentence in range(len(lists.offsets) - 1):
        score_list(lists, sentence, weights, scores[lists.offsets[sentence] :])


def best_totals(lists: Lists, weights: np.ndarray) -> np.ndarray:
    """The summed statistics of the hypotheses that these weights choose."""
    scores = np.split(score_all(lists, weights), lists.offsets[1:-1])
    chosen = lists.offsets[:-1] + [each.argmax() for each in scores]
    return lists.untranslated + lists.statistics[chosen].sum(0)
