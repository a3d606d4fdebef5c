"""Max-heaps that merge in amortised O(log n), for the k-best decoders' kernels.

Any number of heaps live in one record array whose dtype includes `HEAP_FIELDS`. A heap is the
index of its top record, or `NONE`. Ties are broken the same way on every run.
"""

import numpy as np
from numba import njit

NONE = -1
HEAP_FIELDS = [("score", "f8"), ("heap_left", "i8"), ("heap_right", "i8")]


@njit(cache=True, nogil=True)
def merge(records: np.ndarray, first: int, second: int) -> int:
    """Join two heaps into one, which replaces both."""
    top = last = NONE
    while first != NONE and second != NONE:
        if records[second]["score"] > records[first]["score"]:
            first, second = second, first
        if last == NONE:
            top = first
        else:
            records[last]["heap_left"] = first
        last, first = first, records[first]["heap_right"]
        records[last]["heap_right"] = records[last]["heap_left"]
    rest = second if first == NONE else first
    if last == NONE:
        return rest
    records[last]["heap_left"] = rest
    return top


@njit(cache=True, nogil=True)
def pop(records: np.ndarray, heap: int) -> int:
    """The heap that is left without its top record."""
    return merge(records, records[heap]["heap_left"], records[heap]["heap_right"])
