"""The weights that a round may try: a ball, in units that make the features comparable."""

from itertools import pairwise

import numpy as np

from .pool import Lists

#: A spread below this share of a feature's value is the rounding of a sum.
_NOISE = 1e-5


class Region:
    def __init__(self, lists: Lists, start: np.ndarray, centre: np.ndarray, radius: float) -> None:
        """`radius` is a fraction of the size of `start`."""
        rows = [_variances(lists.features[:, a:b]) for a, b in pairwise(lists.offsets)]
        variances = np.reshape(rows, (-1, len(start)))
        self._variances = variances[variances.any(1)]  # [sentences, features]
        varying = np.count_nonzero(variances, axis=0)
        #: The features that tell some hypotheses apart. Nothing is known about the others.
        self.free = varying > 0
        # A rare count hardly varies within lists, and would be given huge steps, though the
        # decoder can change it by 1 in any sentence.
        least = self.free & (np.ptp(lists.features, axis=1) >= 1) if rows else 0
        #: Standard deviations in the lists where a feature varies.
        self.spreads = np.maximum(np.sqrt(variances.sum(0) / np.maximum(varying, 1)), least)
        #: The change of each weight that is a step of length 1; 0 if it is not free.
        self.units = self.free / np.where(self.free, self.spreads, 1)
        self.size = self._size(start) or 1.0
        self.centre = self.rescaled(centre)
        self.radius = radius * self.size

    def _size(self, weights: np.ndarray) -> float:
        """How much the weighted features vary in a typical list."""
        sizes = np.sqrt((self._variances * weights**2).sum(1))
        return float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0

    def rescaled(self, weights: np.ndarray) -> np.ndarray:
        """Weights of the start's size that rank the lists as these do."""
        return np.where(self.free, weights * self.size / (self._size(weights) or 1), weights)

    def clipped(self, weights: np.ndarray) -> np.ndarray:
        """The nearest weights inside."""
        step = (weights - self.centre) * self.free
        distance = np.sqrt(np.square(step * self.spreads).sum())
        return self.centre + step * self.radius / max(distance, self.radius)

    def axes(self) -> np.ndarray:
        return np.diag(self.units)[self.free]

    def random_direction(self, random: np.random.Generator) -> np.ndarray:
        """Of length 1, as the axes are."""
        direction = random.normal(size=len(self.free)) * self.free
        return self.units * direction / np.sqrt(np.square(direction).sum())

    def steps(self, weights: np.ndarray, direction: np.ndarray) -> tuple[float, float]:
        """The least and most of a direction of length 1 that can be added to weights inside."""
        offset = (weights - self.centre) * self.spreads
        along = (offset * direction * self.spreads).sum()
        half = np.sqrt(max(along**2 + self.radius**2 - np.square(offset).sum(), 0))
        return -along - half, -along + half


def _variances(features: np.ndarray) -> np.ndarray:
    variances = (features - features[:, :1]).var(1).astype(np.float64)
    return variances * (variances > (_NOISE * (1 + np.abs(features[:, 0]))) ** 2)
