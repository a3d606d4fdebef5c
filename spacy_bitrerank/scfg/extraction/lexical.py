"""Word translation probabilities, as relative frequencies of links (Koehn et al. 2003).

A word without links counts as linked to an empty word.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..index import SEED, mix
from ..rows import Rows
from ..shuffle import KEY
from ..table import COUNT
from ..tally import look_up

_EMPTY, _ANY = np.uint64(0), SEED


class _Events(NamedTuple):
    #: The places of each link's words in the text. The empty word's is one past the last.
    sources: np.ndarray
    targets: np.ndarray
    #: Three rows: for the pair of words, for the source word and for the target word.
    keys: np.ndarray


def link_counts(source: Rows, target: Rows, links: Rows) -> pa.Table:
    """`source` and `target` hold the hashes of the words."""
    keys, counts = np.unique(_events(source, target, links).keys, return_counts=True)
    return pa.table({KEY: keys, COUNT: counts})


def word_weights(source: Rows, target: Rows, links: Rows, tally: Path) -> list[np.ndarray]:
    """For each side, the log of each word's mean probability given its partners."""
    events = _events(source, target, links)
    both, sources, targets = look_up(tally, events.keys.ravel()).reshape(3, -1)
    weights = []
    for words, places, given in (
        (source, events.sources, targets),
        (target, events.targets, sources),
    ):
        size = len(words.values)
        sums, times = np.bincount(places, both / given)[:size], np.bincount(places)[:size]
        weights.append(np.log(sums / times))
    return weights


def _events(source: Rows, target: Rows, links: Rows) -> _Events:
    owners = links.owners()
    linked = [side.offsets[owners] + links.values[:, n] for n, side in enumerate((source, target))]
    sizes = len(source.values), len(target.values)
    alone = [np.flatnonzero(np.bincount(linked[n], minlength=sizes[n]) == 0) for n in range(2)]
    sources = np.concatenate([linked[0], alone[0], np.full(len(alone[1]), sizes[0])])
    targets = np.concatenate([linked[1], np.full(len(alone[0]), sizes[1]), alone[1]])
    ours, theirs = (
        np.append(source.values, _EMPTY)[sources],
        np.append(target.values, _EMPTY)[targets],
    )
    anything, combine = np.full(len(ours), _ANY), mix.py_func  # type: ignore[attr-defined]
    keys = [combine(ours, theirs), combine(ours, anything), combine(anything, theirs)]
    return _Events(sources, targets, np.stack(keys))
