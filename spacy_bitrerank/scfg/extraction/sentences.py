"""Turning bracketed trees, or tokenised text, into arrays of words and nodes.

A bracket may be a word or a tag: `(-LRB- ()`, `(PU ))`, `(( ()`, `(NN f(x))`. So at each opening
bracket the reader first tries to read a whole preterminal. Traces go, with the nodes that they
leave empty, and so do unlabelled wrappers.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..kernels import in_place, inlined
from ..rows import Rows
from ..strings import PADDING, SPACE, as_bytes, hash_bytes, put_byte
from ..table import ESCAPE
from . import records
from .records import MAX_WORDS

MAX_NODES = 10 * MAX_WORDS
_OPEN, _CLOSE, _SQUARE, _HYPHEN, _EQUALS = b"()[-="
_ESCAPE = ord(ESCAPE)
_TRACE = tuple(b"-NONE-")
#: The two stand-ins for brackets differ only in their last byte, by one as the brackets do.
_STAND_IN = tuple(records.OPEN.encode())

#: Words `start` to `stop` of a sentence, and where the label is in the text. Children come first.
NODE = np.dtype([(name, np.int32) for name in ("start", "stop", "label", "label_end")])


class Fault(IntEnum):
    NONE, EMPTY, FAILED, MALFORMED, TOO_LONG = range(5)


REASONS = {
    Fault.EMPTY: "an empty sentence",
    Fault.FAILED: "a failed parse",
    Fault.MALFORMED: "a malformed tree",
    Fault.TOO_LONG: f"over {MAX_WORDS:,} words or {MAX_NODES:,} nodes",
}


class Sentences(NamedTuple):
    text: Rows
    #: The hash of each word of each sentence.
    words: Rows
    #: Each word as a rule spells it, with a space after it.
    spellings: Rows
    nodes: Rows
    #: A sentence with a fault has no words.
    faults: np.ndarray


def read_sentences(texts: pa.Array | pa.ChunkedArray, trees: bool, strip_tags: bool) -> Sentences:
    text = as_bytes(texts)
    size = int(text.offsets[-1] - text.offsets[0]) + text.size
    found = Sentences(
        text,
        Rows.room(text.size, size, np.uint64),
        Rows.room(size, 2 * size + PADDING, np.uint8),
        Rows.room(text.size, size // 2, NODE),
        np.zeros(text.size, np.uint8),
    )
    _read_all(found, np.empty(MAX_NODES, NODE), trees, strip_tags)
    words = found.words
    return found._replace(words=Rows(words.offsets, words.values[: words.offsets[-1]]))


def words_of(sentences: Sentences, row: int) -> list[str]:
    start, stop = sentences.spellings.offsets[sentences.words.offsets[row : row + 2]]
    spelt = sentences.spellings.values[start:stop].tobytes().decode()
    return [word.removeprefix(ESCAPE) for word in spelt.split(" ")[:-1]]


def open_brackets(line: str) -> int:
    """How many more brackets a line opens than it closes, not counting words and tags."""
    return _open_brackets(np.frombuffer(line.encode(), np.uint8))


@in_place
def _open_brackets(chars: np.ndarray) -> int:
    depth, place = 0, 0
    while place < len(chars):
        end = _preterminal(chars, place, len(chars))[3] if chars[place] == _OPEN else 0
        if end:
            place = end
        else:
            depth += (chars[place] == _OPEN) - (chars[place] == _CLOSE)
            place += 1
    return depth


@in_place
def _read_all(out: Sentences, stack: np.ndarray, trees: bool, strip_tags: bool) -> None:
    for row in range(len(out.faults)):
        if trees:
            fault, words, nodes = _read_tree(out, row, stack, strip_tags)
        else:
            fault, words, nodes = _read_words(out, row)
        if words > MAX_WORDS or nodes > MAX_NODES:
            fault = Fault.TOO_LONG.value
        out.faults[row] = fault
        out.words.offsets[row + 1] = out.words.offsets[row] + (0 if fault else words)
        out.nodes.offsets[row + 1] = out.nodes.offsets[row] + (0 if fault else nodes)


@inlined
def _read_words(out: Sentences, row: int) -> tuple[int, int, int]:
    chars, stop = out.text.values, np.int64(out.text.offsets[row + 1])
    start, words = _skip_spaces(chars, np.int64(out.text.offsets[row]), stop), 0
    while start < stop:
        end = start
        while end < stop and chars[end] != SPACE:
            end += 1
        _add_word(out, out.words.offsets[row] + words, start, end)
        start, words = _skip_spaces(chars, end, stop), words + 1
    return Fault.NONE.value if words else Fault.EMPTY.value, words, 0


@inlined
def _read_tree(out: Sentences, row: int, stack: np.ndarray, strip: bool) -> tuple[int, int, int]:
    chars, stop = out.text.values, np.int64(out.text.offsets[row + 1])
    place = _skip_spaces(chars, np.int64(out.text.offsets[row]), stop)
    if place == stop:
        return Fault.EMPTY.value, 0, 0
    first_word, first_node = out.words.offsets[row], out.nodes.offsets[row]
    depth = words = nodes = 0
    is_hollow = is_bracketed = False
    while place < stop:
        if chars[place] == _OPEN:
            if depth == len(stack):
                return Fault.TOO_LONG.value, 0, 0
            node = stack[depth]
            node.start, depth = words, depth + 1
            label_end, word, word_end, end = _preterminal(chars, place, stop)
            node.label = _skip_spaces(chars, place + 1, stop)
            node.label_end = place = label_end
            if end:
                place = end - 1
                if not _is_trace(chars, node.label, label_end):
                    _add_word(out, first_word + words, word, word_end)
                    words, is_bracketed = words + 1, chars[word] == _OPEN and word_end > word + 1
            else:
                following = _skip_spaces(chars, place, stop)
                is_hollow |= following < stop and chars[following] == _CLOSE
        elif not depth:
            return Fault.MALFORMED.value, 0, 0
        elif chars[place] == _CLOSE:
            depth, place = depth - 1, place + 1
            node = stack[depth]
            if node.start < words and node.label < node.label_end:
                node.stop = words
                if strip:
                    node.label_end = _category_end(chars, node.label, node.label_end)
                out.nodes.values[first_node + nodes], nodes = node, nodes + 1
            if not depth:
                break
        else:
            end = _token_end(chars, place, stop)
            _add_word(out, first_word + words, place, end)
            place, words = end, words + 1
        place = _skip_spaces(chars, place, stop)
    if depth or _skip_spaces(chars, place, stop) < stop or (is_hollow and words):
        return Fault.MALFORMED.value, 0, 0
    # `(TOP (()))` and `(ROOT (X))` read as one word in brackets.
    if words == 1 and is_bracketed:
        nodes = 0
    return Fault.NONE.value if nodes else Fault.FAILED.value, words, nodes


@inlined
def _preterminal(chars: np.ndarray, place: int, stop: int) -> tuple[int, int, int, int]:
    """Where the label ends, the word starts and ends, and the node ends: 0 for another kind."""
    label = _skip_spaces(chars, place + 1, stop)
    plain_end = label_end = _token_end(chars, label, stop)
    if label_end == place + 1:
        label_end += 1  # The tag may be a bracket.
    word = _skip_spaces(chars, label_end, stop)
    if label < label_end < word < stop:
        after = _skip_spaces(chars, word + 1, stop)
        if after < stop and chars[after] == _CLOSE:
            return label_end, word, word + 1, after + 1
        inner, word_end = 0, word
        while word_end < stop and chars[word_end] != SPACE and (inner or chars[word_end] != _CLOSE):
            inner += (chars[word_end] == _OPEN) - (chars[word_end] == _CLOSE)
            word_end += 1
        after = _skip_spaces(chars, word_end, stop)
        if word_end > word and not inner and after < stop and chars[after] == _CLOSE:
            return label_end, word, word_end, after + 1
    return plain_end, 0, 0, 0


@inlined
def _skip_spaces(chars: np.ndarray, place: int, stop: int) -> int:
    while place < stop and chars[np.uint64(place)] == SPACE:
        place += 1
    return place


@inlined
def _token_end(chars: np.ndarray, place: int, stop: int) -> int:
    while place < stop:
        char = chars[np.uint64(place)]
        if char == SPACE or _OPEN <= char <= _CLOSE:
            break
        place += 1
    return place


@inlined
def _is_trace(chars: np.ndarray, start: int, stop: int) -> bool:
    same = stop - start == len(_TRACE)
    for step in range(len(_TRACE)):
        same = same and chars[start + step] == _TRACE[step]
    return same


@inlined
def _category_end(chars: np.ndarray, start: int, stop: int) -> int:
    """`NP-SBJ=1` is an `NP`, but `-LRB-` is itself."""
    if chars[start] != _HYPHEN:
        for place in range(start + 1, stop - 1):
            if chars[place] == _HYPHEN or chars[place] == _EQUALS:
                return place
    return stop


@inlined
def _add_word(out: Sentences, number: int, place: int, stop: int) -> None:
    chars, spelt = out.text.values, out.spellings.values
    start = at = np.int64(out.spellings.offsets[number])
    if chars[place] == _SQUARE or chars[place] == _ESCAPE:
        at = put_byte(spelt, at, _ESCAPE)
    while place < stop:
        char = np.int64(chars[place])
        if char == _STAND_IN[0] and chars[place + 1] == _STAND_IN[1]:
            which = np.int64(chars[place + 2]) - _STAND_IN[2]
            if 0 <= which <= 1:
                char, place = _OPEN + which, place + 2
        at, place = put_byte(spelt, at, char), place + 1
    out.words.values[number] = hash_bytes(spelt, start, at)
    out.spellings.offsets[number + 1] = put_byte(spelt, at, SPACE)
