"""Grouping sentences of similar length, so that padded tensors waste little."""

from collections.abc import Iterator, Sequence

import numpy as np


def padded_groups(
    sentences: Sequence[np.ndarray], cells: int
) -> Iterator[tuple[list[int], np.ndarray, np.ndarray]]:
    """Yield groups of at most `cells` padded positions, longest sentences first.

    A sentence is an array of row numbers. A group is the places of its sentences in the input,
    their rows padded with 0 to shape (sentences, longest), and their lengths.
    """
    order = sorted(range(len(sentences)), key=lambda place: -len(sentences[place]))
    start = 0
    while start < len(order):
        longest = len(sentences[order[start]])
        places = order[start : start + max(1, cells // longest)]
        places = [place for place in places if 2 * len(sentences[place]) >= longest]
        rows = np.zeros((len(places), longest), np.int64)
        for padded, place in zip(rows, places, strict=True):
            padded[: len(sentences[place])] = sentences[place]
        yield places, rows, np.array([len(sentences[place]) for place in places])
        start += len(places)
