"""The max-margin loss over a sentence's candidates."""

import numpy as np


def margin_loss(scores: np.ndarray, errors: np.ndarray, margin: float) -> tuple[float, np.ndarray]:
    """The loss and its gradient, given each tree's score and wrong heads. Gold comes first."""
    augmented = scores + margin * (errors - errors[0])
    rival = int(augmented.argmax())
    gradient = np.zeros_like(scores)
    gradient[rival] += 1
    gradient[0] -= 1
    return float(augmented[rival] - scores[0]), gradient
