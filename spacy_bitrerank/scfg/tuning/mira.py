"""K-best batch MIRA (Cherry and Foster 2012).

For each sentence in turn the weights move from a fear, a hypothesis with a high score and low
BLEU, towards a hope, which is high in both. A hypothesis's BLEU is that of a background corpus
with it added. The background follows the model's own choices and not the hopes, so that it is
short, and length is rewarded, just when the model's translations are short. An epoch reads every
feature of every hypothesis twice, once to learn and once to judge the averaged weights.
"""

from itertools import pairwise

import numpy as np

from ..kernels import in_place
from .bleu import LENGTH, REFERENCE_LENGTH, WIDTH, bleu
from .mert import climb
from .pool import Lists, best_totals, score_list
from .region import Region

_EPOCHS = 20
#: A small dev set is gone through several times in an epoch.
_LEAST_UPDATES = 1000
#: The paper's C, the longest step, for features of spread 1.
_CAP = 0.04
#: The size of the weights while learning, which sets scores against BLEU.
_SIZE = 3.0
#: The number of sentences that the background stands for.
_MEMORY = 300


def mira(lists: Lists, region: Region, random: np.random.Generator) -> np.ndarray:
    sentences = len(lists.offsets) - 1
    weights = region.centre * _SIZE / region.size
    # Adding 1 keeps BLEU above 0, where it would not tell hypotheses apart.
    background = best_totals(lists, weights) * _MEMORY / sentences + 1
    scratch = np.empty(np.diff(lists.offsets).max()), np.empty(WIDTH), np.empty(len(weights))
    summed, averages = np.zeros_like(weights), []
    for _ in range(_EPOCHS):
        order = random.permutation(max(sentences, _LEAST_UPDATES)) % sentences
        _epoch(lists, order, region.units**2, weights, summed, background, *scratch)
        averages.append(region.clipped(region.rescaled(summed)))
    best = max(averages, key=lambda average: bleu(best_totals(lists, average)))
    # Margins only approximate the brevity penalty, so the length is set exactly.
    return climb(lists, region, best, [_length_axis(lists, region)])[0]


def _length_axis(lists: Lists, region: Region) -> np.ndarray:
    """That of the feature which follows a hypothesis's length most closely."""
    covariances = np.zeros(len(region.free))
    for begin, end in pairwise(lists.offsets):
        lengths = lists.statistics[begin:end, LENGTH]
        covariances += (lists.features[:, begin:end] * (lengths - lengths.mean())).sum(1)
    return region.axes()[np.abs(covariances * region.units)[region.free].argmax()]


@in_place
def _epoch(
    lists: Lists,
    order: np.ndarray,
    rates: np.ndarray,
    weights: np.ndarray,
    summed: np.ndarray,
    background: np.ndarray,
    scores: np.ndarray,
    totals: np.ndarray,
    difference: np.ndarray,
) -> None:
    for sentence in order:
        begin, end = lists.offsets[sentence], lists.offsets[sentence + 1]
        score_list(lists, sentence, weights, scores)
        # Or the brevity penalty of empty translations would round to 0.
        background[LENGTH] = max(background[LENGTH], background[REFERENCE_LENGTH] / 10)
        # In this unit a better word is worth about 1, however good the system is.
        unit = background[REFERENCE_LENGTH] / bleu(background)
        hope = fear = chosen = 0
        hope_gain = fear_gain = 0.0
        for row in range(end - begin):
            for column in range(WIDTH):
                totals[column] = background[column] + lists.statistics[begin + row, column]
            gain = unit * bleu(totals)
            if row == 0 or scores[row] + gain > scores[hope] + hope_gain:
                hope, hope_gain = row, gain
            if row == 0 or scores[row] - gain > scores[fear] - fear_gain:
                fear, fear_gain = row, gain
            if scores[row] > scores[chosen]:
                chosen = row
        loss = hope_gain - fear_gain - (scores[hope] - scores[fear])
        norm = 0.0
        for feature in range(len(weights)):
            values = lists.features[feature]
            difference[feature] = values[begin + hope] - values[begin + fear]
            norm += rates[feature] * difference[feature] ** 2
        step = min(_CAP, loss / norm) if loss > 0 and norm > 0 else 0.0
        for feature in range(len(weights)):
            weights[feature] += step * rates[feature] * difference[feature]
            summed[feature] += weights[feature]
        for column in range(WIDTH):
            background[column] += (
                lists.statistics[begin + chosen, column] - (background[column] - 1) / _MEMORY
            )
