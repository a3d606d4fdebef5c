"""Estimating a language model by interpolated modified Kneser-Ney (Chen and Goodman 1998)."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import BitrerankError
from .index import ABSENT, pack, unpack
from .lm import BEGIN, END, FIRST_WORD, NEVER, ROOT, LanguageModel
from .rows import Rows, encode

#: For counts of 0, 1, 2 and more, where the text is too small to estimate them.
_FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


class _Ngrams(NamedTuple):
    """The n-grams of one length. `contexts` and `suffixes` index those one word shorter."""

    contexts: np.ndarray
    suffixes: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    opens_sentence: np.ndarray


def estimate(sentences: Iterable[Sequence[str]], order: int, min_count: int = 1) -> LanguageModel:
    """N-grams of three words or more that occur less than `min_count` times are left out."""
    if order < 1:
        raise BitrerankError(f"The order of a language model is at least 1, not {order}.")
    vocabulary, text = encode(sentences)
    if not text.size:
        raise BitrerankError("There is no text to estimate a language model from.")
    n_unigrams = FIRST_WORD + len(vocabulary)
    levels = _count(_with_markers(text), n_unigrams, order)

    # What lies below the unigrams: every word, UNKNOWN and END are equally likely.
    lower = np.array([1 / (len(vocabulary) + 2)])
    lower_kept, lower_nodes = np.zeros(1, bool), np.array([ROOT])
    n_nodes = 0
    contexts, words, scores, backoffs = [], [], [], []
    for length, level in enumerate(levels, 1):
        counts = level.counts
        if length < order:
            continuations = np.bincount(levels[length].suffixes, minlength=len(counts))
            counts = np.where(level.opens_sentence, counts, continuations)
        kept = level.counts >= (min_count if length > 2 else 0)
        own = np.where(kept, counts - _discounts(counts)[np.minimum(counts, 3)], 0)
        totals = np.maximum(np.bincount(level.contexts, counts, len(lower)), 1)
        spare = 1 - np.bincount(level.contexts, own, len(lower)) / totals
        lower = own / totals[level.contexts] + spare[level.contexts] * lower[level.suffixes]

        contexts.append(lower_nodes[level.contexts[kept]])
        words.append(level.words[kept])
        scores.append(np.log10(lower[kept]))
        backoffs.append(np.log10(spare[lower_kept]))
        lower_kept, lower_nodes = kept, n_nodes + np.cumsum(kept) - 1
        n_nodes += kept.sum()
    backoffs.append(np.zeros(lower_kept.sum()))
    scores[0][[ROOT, BEGIN]] = NEVER
    return LanguageModel(
        order,
        vocabulary,
        np.concatenate(contexts).astype(np.int32),
        np.concatenate(words).astype(np.int32),
        np.concatenate(scores).astype(np.float32),
        np.concatenate(backoffs).astype(np.float32),
    )


def _with_markers(text: Rows) -> np.ndarray:
    stream = np.full(len(text.values) + 2 * text.size, END, np.int32)
    stream[text.offsets[:-1] + 2 * np.arange(text.size)] = BEGIN
    stream[np.arange(len(text.values)) + 2 * text.owners() + 1] = text.values + FIRST_WORD
    return stream


def _count(stream: np.ndarray, n_unigrams: int, order: int) -> list[_Ngrams]:
    unigrams, empty = np.arange(n_unigrams), np.zeros(n_unigrams, np.int32)
    counts = np.bincount(stream[stream != BEGIN], minlength=n_unigrams)
    levels = [_Ngrams(empty, empty, unigrams, counts, unigrams == BEGIN)]
    ending = stream  # At each position, the n-gram of the current length that ends there.
    for _ in range(1, order):
        places = 1 + np.flatnonzero((ending[:-1] != ABSENT) & (stream[1:] != BEGIN))
        keys, ids, counts = np.unique(
            pack(ending[places - 1], stream[places]), return_inverse=True, return_counts=True
        )
        contexts, words = unpack(keys)
        suffixes = np.empty(len(keys), np.int32)
        suffixes[ids] = ending[places]
        opens = levels[-1].opens_sentence[contexts]
        levels.append(_Ngrams(contexts, suffixes, words, counts, opens))
        ending = np.full(len(stream), ABSENT, np.int32)
        ending[places] = ids
    return levels


def _discounts(counts: np.ndarray) -> np.ndarray:
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not seen.all():
        return _FALLBACK_DISCOUNTS
    times = np.arange(1, 4)
    discounts = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
    return np.append(0.0, discounts) if (discounts > 0).all() else _FALLBACK_DISCOUNTS
