"""Feature weights that raise a decoder's BLEU on a dev set.

Each round optimises on all n-best lists so far, and decodes again. The lists say nothing of what
the decoder would find under very different weights, so a round stays within a radius of the best
weights yet. The radius grows after a round that beat them, and shrinks after one that did not.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import BitrerankError
from ..progress import Progress, quiet
from ..tuning_methods import MERT, MIRA, check_method
from .mert import mert
from .mira import mira
from .pool import Hypotheses, Lists, Pool, best_totals
from .region import Region

__all__ = ["Hypotheses", "Tuned", "tune"]

_OPTIMISERS = {MIRA: mira, MERT: mert}
#: Radii are fractions of the size of the weights.
_FIRST_RADIUS, _LARGEST_RADIUS, _PLATEAU_RADIUS = 0.3, 0.6, 2.0
_GROW, _SHRINK = 1.5, 0.6


class Tuned(NamedTuple):
    weights: np.ndarray
    #: From 0 to 100, of the decoder's best translations under `weights`.
    bleu: float
    #: The same for the start, and then for each round.
    history: list[float]


def tune(
    decode: Callable[[np.ndarray], Sequence[Hypotheses]],
    start: np.ndarray,
    references: Sequence[Sequence[np.ndarray]],
    method: str = MIRA,
    rounds: int = 8,
    seed: int = 0,
    progress: Progress = quiet,
) -> Tuned:
    """The best weights that were decoded with: the start's, or those of one of the rounds.

    `decode(weights)` gives a list for each sentence, in which higher `features @ weights` is
    better, and is called at most `rounds + 1` times. `references[s]` are arrays of word ids.
    """
    check_method(method)
    if seed < 0:
        raise BitrerankError(f"The seed is {seed}. Give one that is not negative.")
    best = start = np.array(start, np.float64)
    pool = Pool(references, len(start))
    random = np.random.default_rng(seed)
    history = [pool.add(decode(start.copy()))]
    radius = _FIRST_RADIUS
    for _ in progress(range(rounds), "Tuning"):
        region = Region(pool.lists, start, best, radius)
        if not region.free.any():
            break
        weights = _optimised(method, pool.lists, region, random)
        known = pool.size
        history.append(pool.add(decode(weights.copy())))
        if history[-1] > max(history[:-1]):
            best, radius = weights, min(radius * _GROW, _LARGEST_RADIUS)
        elif pool.size == known:
            break
        else:
            radius *= _SHRINK
    return Tuned(best, max(history), history)


def _optimised(
    method: str, lists: Lists, region: Region, random: np.random.Generator
) -> np.ndarray:
    weights = _OPTIMISERS[method](lists, region, random)
    # On a small dev set, there may be nothing to gain or lose nearby.
    if (best_totals(lists, weights) == best_totals(lists, region.centre)).all():
        region.radius = _PLATEAU_RADIUS * region.size
        weights = _OPTIMISERS[method](lists, region, random)
    return region.rescaled(weights)
