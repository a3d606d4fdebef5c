"""BLEU over word ids, from statistics that add up over sentences and are laid out as sacrebleu's.

N-grams are matched by comparing all positions, which for sentences is faster than hashing them.
"""

import math

import numpy as np

from ..kernels import Struct, inlined, kernel
from ..rows import Rows

ORDER = 4
LENGTH, REFERENCE_LENGTH, MATCHES, TOTALS, WIDTH = 0, 1, 2, 2 + ORDER, 2 + 2 * ORDER


def statistics(hypotheses: Rows, references: Rows) -> np.ndarray:
    """[hypotheses, WIDTH], for the translations of one sentence."""
    found = np.zeros((hypotheses.size, WIDTH), np.int32)
    arrays = (np.array(part, np.int32) for part in (*hypotheses, *references))
    _count(*arrays, found, np.empty((3, ORDER), np.int32))
    return found


@inlined
def _occurrences(
    words: Struct, at: int, end: int, text: Struct, first: int, last: int, stop: int, out: Struct
) -> None:
    """How often each prefix of `words[at:end]` starts in `text[first:last]` and ends by `stop`."""
    for n in range(ORDER):
        out[n] = 0
    for place in range(first, last):
        if text[place] == words[at]:
            for n in range(min(ORDER, end - at, stop - place)):
                if text[place + n] != words[at + n]:
                    break
                out[n] += 1


@kernel
def _count(
    offsets: np.ndarray,
    words: np.ndarray,
    reference_offsets: np.ndarray,
    reference_words: np.ndarray,
    found: np.ndarray,
    scratch: np.ndarray,
) -> None:
    seen, allowed, earlier = scratch[0], scratch[1], scratch[2]
    for row in range(len(found)):
        begin, end = offsets[row], offsets[row + 1]
        length, closest = end - begin, 0
        for number in range(len(reference_offsets) - 1):
            other = reference_offsets[number + 1] - reference_offsets[number]
            nearer = abs(closest - length) - abs(other - length)
            if number == 0 or nearer > 0 or (nearer == 0 and other < closest):
                closest = other
        found[row, LENGTH], found[row, REFERENCE_LENGTH] = length, closest
        for at in range(begin, end):
            for n in range(ORDER):
                allowed[n] = 0
            for number in range(len(reference_offsets) - 1):
                first, stop = reference_offsets[number], reference_offsets[number + 1]
                _occurrences(words, at, end, reference_words, first, stop, stop, seen)
                for n in range(ORDER):
                    allowed[n] = max(allowed[n], seen[n])
            _occurrences(words, at, end, words, begin, at, end, earlier)
            for n in range(min(ORDER, end - at)):
                found[row, TOTALS + n] += 1
                found[row, MATCHES + n] += earlier[n] < allowed[n]


@kernel
def bleu(totals: np.ndarray) -> float:
    """From 0 to 100. An order without a match is smoothed as sacrebleu does by default."""
    if totals[MATCHES] == 0 or totals[TOTALS + ORDER - 1] == 0:
        return 0.0
    matches, ngrams, stand_in = 1.0, 1.0, 1.0
    for n in range(ORDER):
        if totals[MATCHES + n] > 0:
            matches *= totals[MATCHES + n]
        else:
            stand_in /= 2
            matches *= stand_in
        ngrams *= totals[TOTALS + n]
    # The root of order 4, several times as fast as a power.
    score = 100 * math.sqrt(math.sqrt(matches / ngrams))
    if totals[LENGTH] < totals[REFERENCE_LENGTH]:
        score *= math.exp(1 - totals[REFERENCE_LENGTH] / totals[LENGTH])
    return score
