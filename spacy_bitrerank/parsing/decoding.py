"""What the k-best decoders share: their contract with callers, and arrays that grow."""

import numpy as np
from numba import njit

Trees = tuple[np.ndarray, np.ndarray]
"""Heads, int32 (m, n), and scores, float64 (m,), best first."""

_MOST_TREES = 2**31 - 1


def checked_request(arcs: np.ndarray, k: int) -> tuple[np.ndarray, int]:
    """The arguments in the one form that the kernels are compiled for."""
    if arcs.ndim != 2 or arcs.shape[0] != arcs.shape[1] or not arcs.size:
        raise ValueError(f"arcs has shape {arcs.shape}; for n words it must be (n + 1, n + 1)")
    if k < 1:
        raise ValueError(f"k is {k}; ask for at least one tree")
    return np.array(arcs, dtype=np.float32, order="C"), min(int(k), _MOST_TREES)


def empty_tree() -> Trees:
    """The only tree over no words."""
    return np.zeros((1, 0), np.int32), np.zeros(1)


@njit(cache=True, nogil=True)
def doubled(rows: np.ndarray) -> np.ndarray:
    """A copy of a contiguous array with room for as many rows again."""
    larger = np.empty((2 * len(rows),) + rows.shape[1:], rows.dtype)
    for i in range(rows.size):  # a slice assignment would take seconds to compile
        larger.flat[i] = rows.flat[i]
    return larger
