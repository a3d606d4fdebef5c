"""Grouping sentences of similar length, so that padded tensors waste little."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

Group = tuple[list[int], np.ndarray, np.ndarray]
STEP = 8
#: A group with this many sentences is quick enough, and takes more only if they pad little.
_ENOUGH, _NEARLY = 8, 0.8


def padded_groups(sentences: Sequence[np.ndarray], cells: int) -> Iterator[Group]:
    """Yield groups of at most `cells` padded positions, longest sentences first.

    A sentence is an array of row numbers. A group is the places of its sentences in the input,
    their rows padded with 0 to shape (sentences, longest), and their lengths.
    """
    order = sorted(range(len(sentences)), key=lambda place: -len(sentences[place]))
    start = 0
    while start < len(order):
        longest = len(sentences[order[start]])
        places = order[start : start + max(1, cells // longest)]
        places = [
            place
            for number, place in enumerate(places)
            if len(sentences[place]) >= longest * (0.5 if number < _ENOUGH else _NEARLY)
        ]
        yield _group(sentences, places, longest)
        start += len(places)


def steady_groups(sentences: Sequence[np.ndarray], cells: int, markers: int) -> Iterator[Group]:
    """Like `padded_groups`, but a sentence's padding depends on its own length alone.

    A sum over a padded row is rounded differently for each width, and in bfloat16 that is enough
    to change a parse. With `markers` more positions, each width is a multiple of STEP.
    """
    by_width = defaultdict(list)
    for place, rows in enumerate(sentences):
        by_width[len(rows) + -(len(rows) + markers) % STEP].append(place)
    for width, places in sorted(by_width.items(), reverse=True):
        size = max(1, cells // width)
        for start in range(0, len(places), size):
            yield _group(sentences, places[start : start + size], width)


def _group(sentences: Sequence[np.ndarray], places: list[int], width: int) -> Group:
    rows = np.zeros((len(places), width), np.int64)
    for padded, place in zip(rows, places, strict=True):
        padded[: len(sentences[place])] = sentences[place]
    return places, rows, np.array([len(sentences[place]) for place in places])
