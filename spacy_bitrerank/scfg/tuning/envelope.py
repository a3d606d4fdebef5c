"""Och's (2003) exact line search.

Along a direction each hypothesis's score is a line, and a sentence's choice changes only at the
corners of its lines' upper envelope. Sweeping the corners of all sentences in order gives the BLEU
of every step. Nothing is sorted but corners: a line that is below the winners of both ends where
those cross is never on top, which leaves few of a list to walk along.
"""

import numpy as np

from ..kernels import in_place
from .bleu import WIDTH, bleu
from .pool import Lists

#: Corners closer than this share of the searched range are one corner, apart from rounding.
_NARROW = 1e-7
_BEFORE, _AFTER = range(2)


def line_search(
    lists: Lists, scores: np.ndarray, slopes: np.ndarray, low: float, high: float
) -> tuple[float, float]:
    """The step from `low` to `high` at which `scores + step * slopes` choose best, and its BLEU.

    It is the middle of the best stretch, and of equally good ones the nearest to 0.
    """
    corners, changes = np.empty(len(scores)), np.empty((len(scores), 2), np.int64)
    firsts, scratch = np.empty(len(lists.offsets) - 1, np.int64), np.empty(len(scores), np.int64)
    count = _corners(lists.offsets, scores, slopes, low, high, firsts, corners, changes, scratch)
    order = np.argsort(corners[:count])
    edges = np.concatenate([[low], corners[order], [high]])
    totals = lists.untranslated + lists.statistics[firsts].sum(0)
    bleus = np.empty(count + 1)
    _sweep(lists.statistics, changes[order], totals, bleus)
    bleus[np.diff(edges) <= _NARROW * (high - low)] = -1
    middles = ((edges[:-1] + edges[1:]) / 2)[bleus == bleus.max()]
    return middles[np.abs(middles).argmin()], bleus.max()


@in_place
def _contenders(
    scores: np.ndarray, slopes: np.ndarray, low: float, high: float, kept: np.ndarray
) -> tuple[int, int]:
    """The line on top at `low`, and how many lines in `kept` may overtake it by `high`."""
    left = right = 0
    left_top = right_top = -np.inf
    for row in range(len(scores)):
        if scores[row] + low * slopes[row] > left_top:
            left, left_top = row, scores[row] + low * slopes[row]
        if scores[row] + high * slopes[row] > right_top:
            right, right_top = row, scores[row] + high * slopes[row]
    count = 0
    if slopes[right] > slopes[left]:
        crossing = (scores[left] - scores[right]) / (slopes[right] - slopes[left])
        height = scores[right] + crossing * slopes[right]
        for row in range(len(scores)):
            if scores[row] + crossing * slopes[row] >= height:
                kept[count] = row
                count += 1
    return left, count


@in_place
def _corners(
    offsets: np.ndarray,
    all_scores: np.ndarray,
    all_slopes: np.ndarray,
    low: float,
    high: float,
    firsts: np.ndarray,
    corners: np.ndarray,
    changes: np.ndarray,
    kept: np.ndarray,
) -> int:
    """Fill in each sentence's choice at `low`, and the steps at which one gives way to another."""
    count = 0
    for sentence in range(len(firsts)):
        begin, end = offsets[sentence], offsets[sentence + 1]
        scores, slopes = all_scores[begin:end], all_slopes[begin:end]
        top, n_kept = _contenders(scores, slopes, low, high, kept)
        firsts[sentence] = begin + top
        while True:
            corner, following = high, top
            for row in kept[:n_kept]:
                if slopes[row] > slopes[top]:
                    crossing = (scores[top] - scores[row]) / (slopes[row] - slopes[top])
                    if crossing < corner:
                        corner, following = crossing, row
            if following == top:
                break
            corners[count] = corner
            changes[count, _BEFORE], changes[count, _AFTER] = begin + top, begin + following
            count += 1
            top = following
    return count


@in_place
def _sweep(
    statistics: np.ndarray, changes: np.ndarray, totals: np.ndarray, bleus: np.ndarray
) -> None:
    bleus[0] = bleu(totals)
    for corner in range(len(changes)):
        before, after = changes[corner, _BEFORE], changes[corner, _AFTER]
        for column in range(WIDTH):
            totals[column] += statistics[after, column] - statistics[before, column]
        bleus[corner + 1] = bleu(totals)
