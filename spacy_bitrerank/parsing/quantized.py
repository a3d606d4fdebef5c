"""Linear maps in 8-bit integers, with one step for each row of the weights and of the input.

Sums of integers are exact, so a row's result does not depend on the rest of its batch.
"""

from functools import cache

import numpy as np
import torch
from numba import njit
from torch import Tensor

_LEVELS = 127
_MAGNITUDE = np.int32(0x7FFFFFFF)


@cache
def has_int8() -> bool:
    """Elsewhere torch multiplies integers in a plain loop, far slower than floats."""
    return bool(torch.cpu.get_capabilities().get("avx512_vnni"))


class Quantized:
    def __init__(self, weights: Tensor, bias: Tensor | None) -> None:
        levels, self._steps = _quantize(weights.float().contiguous().numpy())
        self._levels = torch.from_numpy(levels).T.contiguous()
        self._bias = np.zeros_like(self._steps) if bias is None else bias.float().numpy()

    def __call__(self, vectors: Tensor) -> Tensor:
        levels, steps = _quantize(vectors.flatten(0, -2).contiguous().numpy())
        sums = torch._int_mm(torch.from_numpy(levels), self._levels)
        _restore(sums.numpy(), steps, self._steps, self._bias)
        return sums.view(torch.float32).unflatten(0, vectors.shape[:-1])


@njit(cache=True, nogil=True, error_model="numpy")
def _quantize(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels, steps = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    # Magnitudes are ordered as their bits are, and a maximum of integers can be vectorised.
    bits, largest = rows.view(np.int32), steps.view(np.int32)
    for i in range(len(rows)):
        most = np.int32(0)
        for j in range(rows.shape[1]):
            most = max(most, np.int32(bits[i, j] & _MAGNITUDE))
        largest[i] = most
        steps[i] = max(steps[i] / _LEVELS, 1e-30)
        scale = np.float32(1) / steps[i]
        for j in range(rows.shape[1]):
            levels[i, j] = np.int32(np.rint(rows[i, j] * scale))
    return levels, steps


@njit(cache=True, nogil=True)
def _restore(sums: np.ndarray, rows: np.ndarray, columns: np.ndarray, bias: np.ndarray) -> None:
    """Turn the sums into floats, in their own memory."""
    line = np.empty(sums.shape[1], np.float32)
    floats = sums.view(np.float32)
    for i in range(len(sums)):
        for j in range(len(line)):
            line[j] = np.float32(sums[i, j]) * rows[i] * columns[j] + bias[j]
        for j in range(len(line)):
            floats[i, j] = line[j]
