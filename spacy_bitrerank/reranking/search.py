"""Searching past the list: recombining arcs exactly, then moving them one at a time.

The arc scores alone have an exact best tree, which may join arcs from any of the candidates and
from none. From that, or from a better candidate, hill-climbing under the whole score gives a word
another head, or swaps it with its head, until no move gains.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..parsing.eisner import k_best_projective
from ..parsing.nonprojective import k_best_nonprojective
from ..parsing.parts import FIRST, GRANDPARENT, HEAD, LAST, NOBODY, SIBLING, WIDTH, fill_parts

#: A word may move to this many heads, the best by arc score.
HEADS_TRIED = 4
_MOST_SWEEPS = 10
_LEAST_GAIN = 1e-4


class Tables(NamedTuple):
    """One sentence's scores, indexed from 1 with 0 for the root. A tree's is a sum over words."""

    #: (dependent, head)
    arcs: np.ndarray
    #: (position, [siblings, grandparents], [dependent, head, third word], rank)
    triples: np.ndarray
    #: ([first, last], word, position): where the word's subtree begins and ends.
    edges: np.ndarray
    #: (word, class) for the class of its subtree's span, and (first, last) for that class.
    by_span: np.ndarray
    spans: np.ndarray


def search(tables: Tables, listed: np.ndarray, projective: bool) -> np.ndarray:
    """A tree that scores at least as high as any listed. Heads count as in CoNLL."""
    decode = k_best_projective if projective else k_best_nonprojective
    starts = np.vstack([listed, decode(tables.arcs.T, 1)[0]]).astype(np.int64)
    options = np.argsort(-tables.arcs[:, 1:], axis=1)[:, :HEADS_TRIED] + 1
    return _climb(tables, starts, options, projective)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _word_score(tables: Tables, word: int, parts: np.ndarray) -> float:
    i = word - 1
    head, first, last = parts[i, HEAD], parts[i, FIRST], parts[i, LAST]
    score = tables.arcs[word, head] + tables.edges[0, word, first] + tables.edges[1, word, last]
    score += tables.by_span[word, tables.spans[first, last]]
    roles = tables.triples
    for kind, third in enumerate((parts[i, SIBLING], parts[i, GRANDPARENT])):
        for r in range(roles.shape[3] if third != NOBODY else 0):
            score += roles[word, kind, 0, r] * roles[head, kind, 1, r] * roles[third, kind, 2, r]
    return score


@njit(cache=True, nogil=True)
def _gain(tables: Tables, old: np.ndarray, new: np.ndarray) -> float:
    """How much better the tree with the parts `new` is. Only words whose parts differ count."""
    gain = 0.0
    for i in range(len(old)):
        for column in range(LAST + 1):
            if old[i, column] != new[i, column]:
                gain += _word_score(tables, i + 1, new) - _word_score(tables, i + 1, old)
                break
    return gain


@njit(cache=True, nogil=True)
def _climb(tables: Tables, starts: np.ndarray, options: np.ndarray, projective: bool) -> np.ndarray:
    heads = starts[0].copy()
    parts, trial = np.empty((len(heads), WIDTH), np.int64), np.empty((len(heads), WIDTH), np.int64)
    gaps = fill_parts(heads, parts)
    for start in range(1, len(starts)):
        found = fill_parts(starts[start], trial)
        if _gain(tables, parts, trial) > 0:
            heads, parts, trial, gaps = starts[start].copy(), trial, parts, found
    for _ in range(_MOST_SWEEPS):
        has_moved = False
        for word in range(1, len(heads) + 1):
            for new in options[word]:
                old, above_new = heads[word - 1], heads[new - 1]
                is_swap = above_new == word
                if new in (old, word) or not (old or is_swap):
                    continue
                heads[word - 1], heads[new - 1] = new, old if is_swap else above_new
                found = fill_parts(heads, trial)
                is_allowed = found >= 0 and (found <= gaps or not projective)
                if is_allowed and _gain(tables, parts, trial) > _LEAST_GAIN:
                    parts, trial, gaps, has_moved = trial, parts, found, True
                else:
                    heads[word - 1], heads[new - 1] = old, above_new
        if not has_moved:
            break
    return heads
