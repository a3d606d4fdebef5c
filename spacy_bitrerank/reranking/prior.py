"""The base parser's opinion of trees that it did not list, estimated from those that it did.

A parser gives whole trees and their scores. What a tree loses against the best is shared among
the arcs in which they differ, and an arc costs the least that any tree charges it. An arc in no
tree costs more than the whole list spans, or the parser would have listed it.
"""

import numpy as np

#: Both in units of the spread of base scores within a sentence.
UNLISTED_COST = 1.0
RELABEL_COST = 1.0


def arc_scores(heads: np.ndarray, scores: np.ndarray, spread: float) -> np.ndarray:
    """(word, head), at most 0. The best tree's arcs score 0."""
    size, losses = heads.shape[1], scores - scores.max()
    differs = heads != heads[scores.argmax()]
    shares = differs * (losses / differs.sum(axis=1).clip(min=1))[:, None]
    arcs = np.full((size, size), losses.min() - UNLISTED_COST * spread)
    np.maximum.at(arcs, (np.broadcast_to(np.arange(size), heads.shape), heads), shares)
    return arcs
