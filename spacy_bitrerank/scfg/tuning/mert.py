"""Minimum error rate training: line searches along the axes and random directions."""

from collections.abc import Iterable

import numpy as np

from .bleu import bleu
from .envelope import line_search
from .pool import Lists, best_totals, score_all
from .region import Region

_RESTARTS, _RANDOM_DIRECTIONS, _MOST_SWEEPS = 3, 5, 5
#: In BLEU points. Less is not worth a move, and says nothing about other text.
_LEAST_GAIN = 0.002


def mert(lists: Lists, region: Region, random: np.random.Generator) -> np.ndarray:
    """Climb from the centre and from random points. The worse half drops out after each sweep."""

    def sweep(weights: np.ndarray) -> tuple[np.ndarray, float]:
        others = [region.random_direction(random) for _ in range(_RANDOM_DIRECTIONS)]
        return climb(lists, region, weights, random.permutation([*region.axes(), *others]))

    jumps = [region.random_direction(random) * random.uniform() for _ in range(_RESTARTS)]
    points = [region.centre, *(region.centre + region.radius * jump for jump in jumps)]
    reached = -np.inf
    for _ in range(_MOST_SWEEPS):
        climbs = sorted(map(sweep, points), key=lambda each: -each[1])
        points = [weights for weights, _ in climbs[: (len(climbs) + 1) // 2]]
        if len(climbs) == 1 and climbs[0][1] == reached:
            break
        reached = climbs[0][1]
    return points[0]


def climb(
    lists: Lists, region: Region, weights: np.ndarray, directions: Iterable[np.ndarray]
) -> tuple[np.ndarray, float]:
    """Take the best step in each direction in turn. Return the weights and their BLEU."""
    scores, reached = score_all(lists, weights), bleu(best_totals(lists, weights))
    for direction in directions:
        slopes = score_all(lists, direction)
        step, found = line_search(lists, scores, slopes, *region.steps(weights, direction))
        if found > reached + _LEAST_GAIN:
            weights, reached = weights + step * direction, found
            slopes *= step
            scores += slopes
    return weights, reached
