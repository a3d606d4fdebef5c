"""Pairing the spans of two sentences that cover the same links."""

import numpy as np

from ..index import mix
from ..kernels import in_place
from .spans import NODES, NONE, Side

MAX_PARTNERS = 100_000
#: `source` and `target` number its two spans, and `label` is a hash of both labels.
PARTNERS = np.dtype(
    [(name, np.int32) for name in ("start", "stop", "low", "high", "source", "target")]
    + [("label", np.uint64), ("is_tight", np.bool_)],
    align=True,
)


@in_place
def find_partners(source: Side, target: Side, out: np.ndarray) -> int:
    """List them by first source word, the higher first. Return how many, or NONE if too many."""
    count, places = 0, target.places
    for start in range(source.state[0].words):
        number = source.places[start].span
        while number != NONE:
            span = source.spans[number]
            edge = span.low
            while edge and not places[edge - 1].high:
                edge -= 1
            for low in range(edge, span.low + 1):
                other = places[low].span
                while other != NONE:
                    partner = target.spans[other]
                    if places[partner.stop].before == places[span.high].before:
                        if count == len(out):
                            return NONE
                        pair, count = out[count], count + 1
                        pair.start, pair.stop, pair.source = start, span.stop, number
                        pair.low, pair.high, pair.target = low, partner.stop, other
                        reach = partner.low, partner.high, span.low, span.high
                        pair.is_tight = reach == (start, span.stop, low, partner.stop)
                        pair.label = mix(span.hash, partner.hash)
                    other = partner.next
            number = span.next
    return count


@in_place
def choose_one_each(source: Side, target: Side, pairs: np.ndarray) -> int:
    """Keep the roots' pair and then, from below, each whose nodes are free. Return their number.

    This marks a node as taken by emptying its span's reach, which is not needed again.
    """
    sizes = pairs[0].stop - pairs[0].start, pairs[0].high - pairs[0].low
    has_roots = sizes == (source.state[0].words, target.state[0].words)
    for step in range(1 - has_roots, len(pairs) + 1 - has_roots):
        pair = pairs[-step]
        ours, theirs = source.spans[pair.source], target.spans[pair.target]
        if ours.high and theirs.high:
            ours.high *= source.state[0].kind != NODES
            theirs.high *= target.state[0].kind != NODES
        else:
            pair.source = NONE
    count = 0
    for number in range(len(pairs)):
        if pairs[number].source != NONE:
            pairs[count], count = pairs[number], count + 1
    return count
