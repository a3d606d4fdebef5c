"""Which source sides can apply to some sentence of a test set.

A side matches if its words occur in order within one sentence, each gap covering at least one
word. Labels play no part. An index lists the sentences of each word and of each pair of adjacent
words, so a side is tried only where its two rarest both occur, until it first matches. A try
takes one step for each symbol and word of the sentence, in however many ways the gaps might fall.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import BitrerankError
from ..files import display_name, read_lines, split_words
from .columns import Column, distinct, is_gap, split
from .index import ABSENT, Index, find_pair, pack, unpack
from .kernels import in_place
from .rows import Rows, encode
from .table import escape

#: Beside the words' numbers. In the index `_GAP` stands for any word.
_GAP, _UNSEEN = -1, -2
#: So long before any sentence that no span limit reaches it.
_NEVER = -(2**40)


class Sides(NamedTuple):
    """A `source` column, with each distinct side split once."""

    symbols: pa.Array
    sides: Rows
    #: For each row, its side.
    rows: np.ndarray

    @staticmethod
    def of(column: Column) -> "Sides":
        sides, rows = distinct(column)
        return Sides(*split(sides), rows)


class _Text(NamedTuple):
    sentences: Rows
    #: Numbers each pair of a word and the one before it.
    pairs: np.ndarray
    #: For each pair, the sentences that have it.
    places: Rows
    max_span: int


class Matcher:
    """An index of tokenised sentences. Safe to share between threads."""

    def __init__(self, sentences: Sequence[Sequence[str]], max_span: int | None = None) -> None:
        check_span(max_span)
        words, text = encode(sentences)
        self._words = pa.array(map(escape, words), pa.string())
        anything = np.full_like(text.values, _GAP)
        # A pair across two sentences only costs a try that fails.
        before = np.concatenate([np.roll(text.values, 1), anything, anything])
        index = Index()
        pairs = index.add(pack(before, np.concatenate([text.values, text.values, anything])))
        pairs, owners = unpack(np.unique(pack(pairs, np.tile(text.owners(), 3))))
        longest = int(text.lengths().max(initial=0))
        self._text = _Text(
            text,
            index.slots,
            Rows.from_lengths(np.bincount(pairs), owners),
            min(max_span or longest, longest),
        )

    def __call__(self, sources: Sides) -> np.ndarray:
        """Whether each row matches."""
        ids = np.array(pc.index_in(sources.symbols, self._words).fill_null(_UNSEEN))
        ids[is_gap(sources.symbols)] = _GAP
        sides = Rows(sources.sides.offsets, ids[sources.sides.values])
        found = np.zeros(sides.size, np.bool_)
        _match_all(self._text, sides, np.empty(self._text.max_span + 1, np.int64), found)
        return found[sources.rows]

    def filter(self, rules: pa.Table) -> pa.Table:
        return rules.filter(self(Sides.of(rules["source"])))


def read_test_set(path: str | Path) -> list[list[str]]:
    """The words of each line, blank lines included."""
    sentences = list(map(split_words, read_lines(path)))
    if not any(sentences):
        raise BitrerankError(
            f"{display_name(path)}: there are no words here, so no rule would be kept. Give "
            "tokenised source text, one sentence a line."
        )
    return sentences


def check_span(max_span: int | None) -> None:
    if max_span is not None and max_span < 1:
        raise BitrerankError(f"--max-span is {max_span}. Give 1 or more, or leave it out.")


@in_place
def _match_all(text: _Text, sides: Rows, starts: np.ndarray, found: np.ndarray) -> None:
    offsets, places = text.places.offsets, text.places.values
    for number in range(len(found)):
        side = sides.values[sides.offsets[number] : sides.offsets[number + 1]]
        if len(side) > text.max_span:
            continue
        rarest = second = places[:0]
        before = np.int64(_GAP)
        for place in range(len(side)):
            word = np.int64(side[place])
            pair = find_pair(text.pairs, _GAP if word == _GAP else before, word)
            if pair == ABSENT:
                rarest = places[:0]
                break
            sentences = places[offsets[pair] : offsets[pair + 1]]
            if place == 0:
                rarest = second = sentences
            elif len(sentences) < len(rarest):
                rarest, second = sentences, rarest
            elif place == 1 or len(sentences) < len(second):
                second = sentences
            before = word
        at = 0
        for sentence in rarest:
            while at + 1 < len(second) and second[at] < sentence:
                at += 1
            if second[at] == sentence and _matches(text, sentence, side, starts):
                found[number] = True
                break


@in_place
def _matches(text: _Text, sentence: int, side: np.ndarray, starts: np.ndarray) -> bool:
    """`starts[n]` is the latest start from which the first n symbols reach the present word."""
    for n in range(len(side) + 1):
        starts[n] = _NEVER
    for place in range(text.sentences.offsets[sentence], text.sentences.offsets[sentence + 1]):
        word, starts[0] = text.sentences.values[place], place
        for n in range(len(side) - 1, -1, -1):
            if side[n] == _GAP:
                starts[n + 1] = max(starts[n + 1], starts[n])
            else:
                starts[n + 1] = starts[n] if side[n] == word else _NEVER
        if place - starts[len(side)] < text.max_span:
            return True
    return False
