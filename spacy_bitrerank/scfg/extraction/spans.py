"""The spans of one sentence that may be a left side or a gap, with their labels.

A span qualifies if it has links and the words that they reach are linked to nothing outside it.
Spans are chained by their first word, each before those that lie below it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..index import ABSENT, find_sorted
from ..kernels import Struct, in_place
from ..rows import Rows
from ..strings import SPACE, as_bytes, hash_all, hash_bytes, put, put_byte
from .records import MAX_WORDS, SUBTYPE
from .sentences import MAX_NODES, Sentences

#: Which spans a side has: any, labelled X; its tree's nodes; or any, labelled from the tree.
PLAIN, NODES, SAMT = range(3)
NONE = -1
MAX_SPANS = 50 * MAX_WORDS
_X, _PLUS, _SLASH, _BACKSLASH = b"X+/\\"
_LABEL_BYTES = 10**7
_MARK = tuple(SUBTYPE.encode())

#: `low` to `high` are the words that its links reach. `node` is set if it is one of the tree.
SPAN = np.dtype(
    [(name, np.int32) for name in ("start", "stop", "low", "high", "label", "label_end", "next")]
    + [("node", np.int32), ("hash", np.uint64)],
    align=True,
)
#: One for each word and one for the end. `before` counts the links of earlier words. `span` and
#: `node` are the first of those that start here.
PLACE = np.dtype([(name, np.int32) for name in ("low", "high", "before", "span", "node")])
STATE = np.dtype(
    [(name, np.int64) for name in ("kind", "words", "first_word", "spans", "bytes", "overflow")]
)


class Side(NamedTuple):
    """Room for one sentence after another."""

    state: np.ndarray
    places: np.ndarray
    spans: np.ndarray
    #: Labels, each with a space after it.
    labels: np.ndarray
    next_nodes: np.ndarray
    #: The sorted hashes of the labels that are to be replaced, and what replaces each.
    old_labels: np.ndarray
    new_labels: Rows


def new_side(kind: int, renames: Mapping[str, str]) -> Side:
    offsets, text = as_bytes(pa.array(list(renames), pa.string()))
    hashes = np.empty(len(renames), np.uint64)
    hash_all(text, offsets[:-1], offsets[1:], hashes)
    order = np.argsort(hashes)
    state = np.zeros(1, STATE)
    state["kind"] = kind
    return Side(
        state,
        np.empty(MAX_WORDS + 1, PLACE),
        np.empty(MAX_SPANS, SPAN),
        np.empty(_LABEL_BYTES, np.uint8),
        np.empty(MAX_NODES, np.int32),
        hashes[order],
        as_bytes(pa.array(list(renames.values()), pa.string()).take(order)),
    )


@in_place
def begin(side: Side, sentences: Sentences, row: int, links: np.ndarray, column: int) -> None:
    state, places = side.state[0], side.places
    state.first_word = sentences.words.offsets[row]
    state.words = sentences.words.offsets[row + 1] - state.first_word
    state.spans = state.bytes = state.overflow = 0
    for word in range(state.words + 1):
        place = places[word]
        place.low, place.high, place.before, place.span, place.node = MAX_WORDS, 0, 0, NONE, NONE
    for link in range(len(links)):
        place, partner = places[links[link, column]], links[link, 1 - column]
        place.low, place.high = min(place.low, partner), max(place.high, partner + 1)
        places[links[link, column] + 1].before += 1
    for word in range(state.words):
        places[word + 1].before += places[word].before


@in_place
def add_nodes(side: Side, other: Side, nodes: np.ndarray, chars: np.ndarray, virtual: int) -> None:
    """Add a tree's nodes, and the runs of up to `virtual` siblings below each."""
    # A node's left sibling, or else whatever came before its parent's first word.
    before = side.next_nodes
    for number in range(len(nodes)):
        node, last, first = nodes[number], number - 1, number
        while last >= 0 and nodes[last].start >= node.start:
            first, last = last, before[last]
        before[number] = last
        if virtual > 1 and first < number:
            _add_virtual(side, other, nodes, chars, number, virtual)
        if _add(side, other, node.start, node.stop):
            side.spans[side.state[0].spans - 1].node = number
            _append_label(side, chars, node, SPACE)


@in_place
def _add_virtual(
    side: Side, other: Side, nodes: np.ndarray, chars: np.ndarray, parent: int, most: int
) -> None:
    before, whole = side.next_nodes, nodes[parent]
    # Shorter runs first, since they lie below longer ones.
    for size in range(2, most + 1):
        last, found = parent - 1, False
        while last >= 0 and nodes[last].start >= whole.start:
            first = _sibling(nodes, before, last, size - 1, whole.start)
            if first != NONE and (nodes[first].start, nodes[last].stop) != (
                whole.start,
                whole.stop,
            ):
                found = True
                if _add(side, other, nodes[first].start, nodes[last].stop):
                    for steps in range(size - 1, -1, -1):
                        part = nodes[_sibling(nodes, before, last, steps, whole.start)]
                        _append_label(side, chars, part, _PLUS if steps else SPACE)
            last = before[last]
        if not found or side.state[0].overflow:
            return


@in_place
def _sibling(nodes: np.ndarray, before: np.ndarray, node: int, steps: int, edge: int) -> int:
    """The sibling so many steps to the left, with no bare word between."""
    for _ in range(steps):
        left = before[node]
        if left < 0 or nodes[left].start < edge or nodes[left].stop != nodes[node].start:
            return NONE
        node = left
    return node


@in_place
def add_phrases(
    side: Side, other: Side, nodes: np.ndarray, chars: np.ndarray, longest: int, tight: bool
) -> None:
    """Add every span of up to `longest` words, labelled from `nodes` if there are any."""
    places, size = side.places, side.state[0].words
    for number in range(len(nodes) - 1, -1, -1):
        place = places[nodes[number].start]
        side.next_nodes[number], place.node = place.node, number
    for start in range(size):
        for stop in range(start + 1, min(start + longest, size) + 1):
            if tight and not (places[start].high and places[stop - 1].high):
                continue
            if _add(side, other, start, stop):
                first, sign, second = _samt_label(side, nodes, start, stop)
                if first == NONE:
                    _label_x(side)
                else:
                    _append_label(side, chars, nodes[first], sign)
                    if second != NONE:
                        _append_label(side, chars, nodes[second], SPACE)


@in_place
def _samt_label(side: Side, nodes: np.ndarray, start: int, stop: int) -> tuple[int, int, int]:
    """The first that fits: a node, two nodes, or a node that lacks one on the right or left."""
    if not len(nodes):
        return NONE, SPACE, NONE
    node = _lowest(side, nodes, start, stop)
    if node != NONE:
        return node, SPACE, NONE
    node = side.places[start].node
    while node != NONE:
        end = nodes[node].stop
        rest = _lowest(side, nodes, min(end, stop), max(end, stop))
        if rest != NONE:
            return node, _PLUS if end < stop else _SLASH, rest
        node = side.next_nodes[node]
    for begin in range(start - 1, -1, -1):
        missing, node = _lowest(side, nodes, begin, start), _lowest(side, nodes, begin, stop)
        if missing != NONE and node != NONE:
            return node, _BACKSLASH, missing
    return NONE, SPACE, NONE


@in_place
def _lowest(side: Side, nodes: np.ndarray, start: int, stop: int) -> int:
    node = side.places[start].node
    while node != NONE and nodes[node].stop < stop:
        node = side.next_nodes[node]
    return node if node != NONE and nodes[node].stop == stop else NONE


@in_place
def add_long_partners(side: Side, other: Side, longest: int, whole: bool) -> None:
    """Add what the other side's nodes reach, if over `longest` words, and perhaps the whole."""
    for number in range(other.state[0].spans + whole):
        start, stop, is_whole = 0, side.state[0].words, number == other.state[0].spans
        if not is_whole:
            start, stop = other.spans[number].low, other.spans[number].high
        known = side.places[start].span
        while known != NONE and side.spans[known].stop != stop:
            known = side.spans[known].next
        if (
            (is_whole or stop - start > longest)
            and known == NONE
            and _add(side, other, start, stop)
        ):
            _label_x(side)


@in_place
def _add(side: Side, other: Side, start: int, stop: int) -> bool:
    """Add a span if it qualifies. Its label is to be appended."""
    state, places = side.state[0], side.places
    low, high = MAX_WORDS, 0
    for word in range(start, stop):
        low, high = min(low, places[word].low), max(high, places[word].high)
    links = places[stop].before - places[start].before
    if not links or links != other.places[high].before - other.places[low].before:
        return False
    if state.spans == len(side.spans):
        state.overflow = 1
        return False
    span = side.spans[state.spans]
    span.start, span.stop, span.low, span.high, span.label = start, stop, low, high, state.bytes
    span.node, span.next, places[start].span = NONE, places[start].span, state.spans
    state.spans += 1
    return True


@in_place
def _append_label(side: Side, chars: np.ndarray, node: Struct, sign: int) -> None:
    state = side.state[0]
    if state.bytes + node.label_end - node.label + 3 * MAX_SPANS < len(side.labels):
        is_alone = sign == SPACE and state.bytes == side.spans[state.spans - 1].label
        mark = node.label
        while mark < node.label_end and not (
            chars[mark] == _MARK[0] and chars[mark + 1] == _MARK[1] and chars[mark + 2] == _MARK[2]
        ):
            mark += 1
        state.bytes = put(side.labels, state.bytes, chars, node.label, mark)
        if is_alone and mark < node.label_end:
            state.bytes = put(side.labels, state.bytes, chars, mark + len(_MARK), node.label_end)
        _end_label(side, sign)
    else:
        state.overflow = 1


@in_place
def _label_x(side: Side) -> None:
    side.state[0].bytes = put_byte(side.labels, side.state[0].bytes, _X)
    _end_label(side, SPACE)


@in_place
def _end_label(side: Side, sign: int) -> None:
    state = side.state[0]
    span = side.spans[state.spans - 1]
    if sign == SPACE and len(side.old_labels):
        found = find_sorted(side.old_labels, hash_bytes(side.labels, span.label, state.bytes))
        if found != ABSENT:
            offsets, text = side.new_labels
            if span.label + offsets[found + 1] - offsets[found] + 3 * MAX_SPANS < len(side.labels):
                state.bytes = put(side.labels, span.label, text, offsets[found], offsets[found + 1])
            else:
                state.overflow = 1
    span.label_end = state.bytes = put_byte(side.labels, state.bytes, sign)
    span.hash = hash_bytes(side.labels, span.label, span.label_end)
