"""What surrounds each word of a tree: all that a higher-order score may depend on.

Trees count as CoNLL does: `heads[d - 1]` is the head of word d, and 0 is the root.
"""

import numpy as np
from numba import njit

#: The columns of a table of parts. A missing sibling or grandparent is NOBODY.
HEAD, SIBLING, GRANDPARENT, FIRST, LAST, SIZE = COLUMNS = range(6)
NOBODY = -1
WIDTH = len(COLUMNS)


@njit(cache=True, nogil=True)
def fill_parts(heads: np.ndarray, parts: np.ndarray) -> int:
    """Fill row d - 1 for word d. Returns how many subtrees have gaps, or -1 for a cycle.

    The sibling is the next child towards the head. FIRST, LAST and SIZE describe the subtree.
    """
    n = len(heads)
    for i in range(n):
        parts[i, HEAD] = heads[i]
        parts[i, SIBLING] = NOBODY
        parts[i, GRANDPARENT] = heads[heads[i] - 1] if heads[i] else NOBODY
        parts[i, FIRST] = parts[i, LAST] = i + 1
        parts[i, SIZE] = 0
    # Until the sizes are counted, their column holds each word's latest child.
    for word in range(1, n + 1):
        head = heads[word - 1]
        if head:
            before = parts[head - 1, SIZE]
            if before > head:
                parts[word - 1, SIBLING] = before
            elif before and word < head:
                parts[before - 1, SIBLING] = word
            parts[head - 1, SIZE] = word
    for i in range(n):
        parts[i, SIZE] = 1
    for word in range(1, n + 1):
        above, steps = heads[word - 1], 0
        while above:
            steps += 1
            if steps > n:
                return -1
            parts[above - 1, FIRST] = min(parts[above - 1, FIRST], word)
            parts[above - 1, LAST] = max(parts[above - 1, LAST], word)
            parts[above - 1, SIZE] += 1
            above = heads[above - 1]
    gaps = 0
    for i in range(n):
        gaps += parts[i, LAST] - parts[i, FIRST] >= parts[i, SIZE]
    return gaps


@njit(cache=True, nogil=True)
def tree_parts(trees: np.ndarray) -> np.ndarray:
    """(tree, word, column) for trees of shape (tree, word)."""
    parts = np.empty((trees.shape[0], trees.shape[1], WIDTH), np.int64)
    for tree in range(len(trees)):
        fill_parts(trees[tree], parts[tree])
    return parts
