"""Link probabilities under an HMM alignment model (Vogel et al. 1996), by forward-backward.

The hidden state of a word is the position of its partner. A word may also have no partner, and
the position is then remembered. Jumps further than REACH share one weight, so a pair of m and n
words costs O(m n REACH).
"""

import numpy as np

from .kernels import in_place, kernel

REACH = 7
#: Jump weights are listed from -REACH to REACH, followed by the weight of each longer jump.
N_JUMPS = 2 * REACH + 2
#: The probability that a word has no partner.
UNLINKED = 0.2


@in_place
def _spread(mass: np.ndarray, jumps: np.ndarray, direction: int, out: np.ndarray) -> None:
    """out[i] = the sum over k of mass[k] times the weight of the jump direction * (i - k)."""
    size, total = len(mass), 0.0
    for k in range(size):
        total += mass[k]
    for i in range(size):
        out[i] = total * jumps[-1]
    for step in range(-min(REACH, size - 1), min(REACH, size - 1) + 1):
        extra = jumps[REACH + direction * step] - jumps[-1]
        origins, ends = mass[max(0, -step) : size - max(0, step)], out[max(0, step) :]
        for k in range(len(origins)):
            ends[k] += extra * origins[k]


@in_place
def _jump_weight(jumps: np.ndarray, step: int) -> float:
    return jumps[REACH + step] if abs(step) <= REACH else jumps[-1]


@kernel
def link_posteriors(linked: np.ndarray, unlinked: np.ndarray, jumps: np.ndarray) -> np.ndarray:
    """P(word j is linked to position i), as [j, i].

    `linked[j, i]` is the probability of word j given the word at i, and `unlinked[j]` its
    probability given no word. The path starts before the first position and ends after the last.
    """
    n_words, size = linked.shape
    leaving, mass, moved = np.empty(size), np.ones(size), np.empty(size)
    _spread(mass, jumps, np.int64(-1), leaving)
    for i in range(size):
        leaving[i] = (1 - UNLINKED) / leaving[i]

    # `here` is the forward probability of a position, linked or only remembered.
    posteriors, here, scales = np.empty((n_words, size)), np.empty(size), np.empty(n_words)
    opening = 0.0
    for i in range(size):
        opening += _jump_weight(jumps, i + 1)
    for i in range(size):
        here[i] = _jump_weight(jumps, i + 1) / opening
        moved[i] = (1 - UNLINKED) * here[i]
    for j in range(n_words):
        total = 0.0
        for i in range(size):
            posteriors[j, i] = moved[i] * linked[j, i]
            here[i] = posteriors[j, i] + here[i] * UNLINKED * unlinked[j]
            total += here[i]
        scales[j] = 1 / total
        for i in range(size):
            here[i] *= scales[j]
            mass[i] = here[i] * leaving[i]
        _spread(mass, jumps, np.int64(1), moved)

    ahead, closing = np.empty(size), 0.0
    for i in range(size):
        closing += here[i] * _jump_weight(jumps, size - i)
    for i in range(size):
        ahead[i] = _jump_weight(jumps, size - i) / closing
    for j in range(n_words - 1, -1, -1):
        for i in range(size):
            ahead[i] *= scales[j]
            posteriors[j, i] *= ahead[i]
            mass[i] = ahead[i] * linked[j, i]
        _spread(mass, jumps, np.int64(-1), moved)
        for i in range(size):
            ahead[i] = moved[i] * leaving[i] + ahead[i] * UNLINKED * unlinked[j]
    return posteriors
