"""Mixing the network's score with the base parser's, and choosing the weight beta."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

BETAS = np.linspace(0, 1, 101).round(2).tolist()


class Mix(NamedTuple):
    """Each score is divided by its spread, so that beta means the same over any base parser."""

    beta: float = 0.0
    model_spread: float = 1.0
    base_spread: float = 1.0

    @property
    def base_weight(self) -> float:
        """What one point of base score is worth in points of the network's."""
        return (1 - self.beta) / self.beta * self.model_spread / self.base_spread

    def __call__(self, model: Any, base: Any) -> Any:
        return self.beta * model / self.model_spread + (1 - self.beta) * base / self.base_spread


def choose_mix(
    model: Sequence[np.ndarray],
    base: Sequence[np.ndarray],
    errors: Sequence[np.ndarray],
    betas: Sequence[float] = BETAS,
) -> Mix:
    """The first mix with the fewest wrong heads. Each array covers one sentence's candidates."""
    spreads = _spread(model), _spread(base)
    every_mix = Mix(np.array(betas)[:, None], *spreads)  # type: ignore[arg-type]
    sentences = zip(model, base, errors, strict=True)
    wrong = np.sum([own[every_mix(a, b).argmax(axis=1)] for a, b, own in sentences], axis=0)
    return Mix(betas[wrong.argmin()], *spreads)


def _spread(scores: Sequence[np.ndarray]) -> float:
    """The standard deviation within sentences: differences between them decide nothing."""
    return float(np.concatenate([each - each.mean() for each in scores]).std()) or 1.0
