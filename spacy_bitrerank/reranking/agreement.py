"""How the spans of a sentence agree with the constituents of the translator's derivation.

The scorer gives a subtree a score for the class of its span, which it reads from the subtree's
head. This divides each class by agreement, so that scoring and search stay one look-up a word.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..translation.protocols import Constituent
from .instances import Instance

#: The classes of a span that is no constituent. Those of constituents follow from MATCHES on.
NO_DERIVATION, CROSSES_NONE, CROSSES_ONE, CROSSES_MORE, MATCHES = range(5)
#: A constituent is one word, or longer.
_LENGTHS = 2
#: This many of the commonest labels have scores of their own.
LABELS = 64


class Agreement(nn.Module):
    def __init__(self, labels: Sequence[str], width: int) -> None:
        super().__init__()
        #: Any other label is number 0.
        self.numbers = {label: number for number, label in enumerate(labels, 1)}
        self.classes = MATCHES + _LENGTHS * (len(labels) + 1)
        outputs = MATCHES + _LENGTHS + len(labels)
        self.weight = nn.Parameter(torch.zeros(outputs, width))
        self.bias = nn.Parameter(torch.zeros(outputs))

    @staticmethod
    def common_labels(instances: Sequence[Instance]) -> list[str]:
        found = (own.label for each in instances for own in each.translation.constituents or ())
        return [label for label, _ in Counter(found).most_common(LABELS)]

    def classify(self, size: int, constituents: Sequence[Constituent] | None) -> np.ndarray:
        """(first, last): the class of each span of `size` words, which are counted from 1."""
        if constituents is None:
            return np.full((size + 1, size + 1), NO_DERIVATION, np.int16)
        starts, stops = np.array([each[:2] for each in constituents], int).reshape(-1, 2).T
        at = np.arange(size + 1)[:, None]
        # (position, constituent): a span crosses it if one end is outside and the other cuts it.
        before, after = at <= starts, at > stops
        first_cuts, last_cuts = (at > starts + 1) & ~after, ~before & (at < stops)
        crossed = np.matmul(before, last_cuts.T, dtype=np.float32)
        crossed += np.matmul(first_cuts, after.T, dtype=np.float32)
        classes = np.minimum(CROSSES_NONE + crossed, CROSSES_MORE).astype(np.int16)
        labels = np.array([self.numbers.get(each.label, 0) for each in constituents], int)
        classes[starts + 1, stops] = MATCHES + _LENGTHS * labels + (stops - starts > 1)
        return classes

    def divide(self, spans: np.ndarray, constituents: Sequence[Constituent] | None) -> np.ndarray:
        """The classes `spans`, each divided into those of `classify`."""
        return spans.astype(np.int16) * self.classes + self.classify(len(spans) - 1, constituents)

    def forward(self, words: Tensor, by_span: Tensor) -> Tensor:
        """(sentence, head, class): the scores `by_span` for the classes that `divide` gives."""
        scores = nn.functional.linear(words, self.weight, self.bias)
        others, lengths, labels = scores.split([MATCHES, _LENGTHS, len(self.numbers)], dim=2)
        matches = nn.functional.pad(labels, (1, 0))[..., None] + lengths[..., None, :]
        own = torch.cat([others, matches.flatten(2)], dim=2)
        return (by_span[..., None] + own[..., None, :]).flatten(2)
