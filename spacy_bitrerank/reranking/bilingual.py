"""How the words of a sentence, its pairs of words and its spans appear in its translation."""

from typing import NamedTuple

import numpy as np
from numba import njit

from .. import languages
from ..translation.protocols import Link
from .instances import Instance

UNLINKED = -1
_DISTANCES = np.array([-12, -7, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 8, 13])
#: Signed distances, then a pair with an unlinked word; each for a head on either side.
ORDERS = 2 * (len(_DISTANCES) + 2)
UNKNOWN, SAME, CHILD, PARENT, SIBLING, GRANDCHILD, GRANDPARENT, FAR = RELATIONS = range(8)
#: A span has no links, or its image in the translation has 0, 1 or more words of other spans.
NO_LINKS, WHOLE, NEARLY_WHOLE, SCATTERED = SPANS = range(4)


class Image(NamedTuple):
    """Pairs and spans are indexed from 1, with 0 for the root."""

    #: For each word, its partner in the translation, or UNLINKED.
    partners: np.ndarray
    #: (dependent, head): the order and distance of their partners.
    orders: np.ndarray
    #: (dependent, head): one of RELATIONS, between their partners in the translation's tree.
    relations: np.ndarray
    #: (first, last): one of SPANS, unless `Agreement` has divided those further.
    spans: np.ndarray


def content_links(instance: Instance, source_lang: str, target_lang: str) -> list[Link]:
    """The links, less those between two words without content."""
    source, target = languages.get(source_lang), languages.get(target_lang)
    return [
        link
        for link in instance.translation.links or ()
        if source.normalize(instance.words[link.source]) not in source.empty_words
        or target.normalize(instance.translation.tokens[link.target]) not in target.empty_words
    ]


def partners(links: list[Link], size: int) -> np.ndarray:
    """Each word's strongest link, else its first."""
    found = np.full(size, UNLINKED)
    for link in sorted(links, key=lambda link: (link.strength, -link.target)):
        found[link.source] = link.target
    return found


def image(instance: Instance, links: list[Link]) -> Image:
    size, tree = len(instance.words), instance.target_tree
    own = partners(links, size)
    at = np.append(UNLINKED, own)
    is_linked = (at[:, None] != UNLINKED) & (at != UNLINKED)
    orders = np.where(
        is_linked, _DISTANCES.searchsorted(at - at[:, None], "right"), ORDERS // 2 - 1
    )
    orders += ORDERS // 2 * np.tri(size + 1, dtype=int)
    relations = np.full(orders.shape, UNKNOWN)
    if tree is not None and tree.heads:
        up = np.array(tree.heads)
        word, above, further = at[:, None], up[at][:, None], up[up[at]][:, None]
        cases = {
            UNKNOWN: ~is_linked,
            SAME: word == word.T,
            CHILD: above == word.T,
            PARENT: word == above.T,
            SIBLING: above == above.T,
            GRANDCHILD: further == word.T,
            GRANDPARENT: word == further.T,
        }
        relations = np.select(list(cases.values()), list(cases), FAR)
        relations[:, 0] = np.select([at == UNLINKED, up[at] == at], [UNKNOWN, CHILD], FAR)
    pairs = np.array([link[:2] for link in links], np.int64).reshape(-1, 2)
    spans = _spans(pairs, size, len(instance.translation.tokens))
    return Image(own, orders.astype(np.int8), relations.astype(np.int8), spans)


@njit(cache=True, nogil=True)
def _spans(links: np.ndarray, size: int, target_size: int) -> np.ndarray:
    lowest, highest = np.full(size + 1, target_size), np.full(size + 1, -1)
    own, before = np.zeros(size + 1, np.int64), np.zeros(target_size + 1, np.int64)
    for i in range(len(links)):
        word, target = links[i, 0] + 1, links[i, 1]
        lowest[word], highest[word] = min(lowest[word], target), max(highest[word], target)
        own[word] += 1
        before[target + 1] += 1
    for target in range(target_size):
        before[target + 1] += before[target]
    spans = np.full((size + 1, size + 1), NO_LINKS, np.int8)
    for first in range(1, size + 1):
        low, high, inside = target_size, -1, 0
        for last in range(first, size + 1):
            low, high, inside = min(low, lowest[last]), max(high, highest[last]), inside + own[last]
            if inside:
                spans[first, last] = min(WHOLE + before[high + 1] - before[low] - inside, SCATTERED)
    return spans
