"""Parsing blocks of lines a column at a time, and still naming the first line that is wrong."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .columns import distinct
from .kernels import in_place
from .rows import Rows
from .strings import SPACE, TAB, as_bytes, as_strings, put, put_byte

Meaning = TypeVar("Meaning")


class Fault(Exception):
    def __init__(self, row: int, cause: str) -> None:
        self.row, self.cause = int(row), cause


def refuse(bad: np.ndarray, cause: Callable[[int], str], rows: np.ndarray | None = None) -> None:
    """Raise a fault for the first bad item. Items are rows, or else lie in these `rows`."""
    if bad.any():
        item = int(bad.argmax())
        raise Fault(item if rows is None else rows[item], cause(item))


def parse_in_order(parse: Callable[[pa.Array], Meaning], lines: pa.Array) -> Meaning:
    """`parse` makes one check after another, so a later check may fail on an earlier line."""
    try:
        return parse(lines)
    except Fault as fault:
        parse_in_order(parse, lines[: fault.row])
        raise


@dataclass(frozen=True, eq=False)
class Tokens:
    """Some strings for each row."""

    offsets: np.ndarray
    texts: pa.Array

    @staticmethod
    def split(lines: pa.Array) -> "Tokens":
        """At runs of spaces and tabs, since a word may hold any other white space."""
        text = as_bytes(lines)
        size = int(text.offsets[-1] - text.offsets[0])
        tokens = Rows.room((size + len(lines)) // 2, size, np.uint8)
        offsets = np.zeros(len(lines) + 1, np.int32)
        _split(text, tokens, offsets)
        return Tokens(offsets, as_strings(tokens.part(0, offsets[-1])))

    @staticmethod
    def single(texts: pa.Array) -> "Tokens":
        return Tokens(np.arange(len(texts) + 1), texts)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each token."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def places(self) -> np.ndarray:
        """The place of each token in its row."""
        return np.arange(len(self.texts)) - self.offsets[self.rows]

    def between(self, starts: np.ndarray, stops: np.ndarray) -> "Tokens":
        """A row for each range of `texts`."""
        text, offsets = as_bytes(self.texts), np.append(0, np.cumsum(stops - starts))
        size = np.sum(text.offsets[stops] - text.offsets[starts])
        tokens = Rows.room(offsets[-1], size, np.uint8)
        _copy(text, starts.astype(np.int64), stops.astype(np.int64), tokens)
        return Tokens(offsets, as_strings(tokens))

    def where(self, kept: np.ndarray) -> "Tokens":
        chosen = np.flatnonzero(kept)
        return Tokens(chosen.searchsorted(self.offsets), self.texts.take(chosen))

    def joined(self, separator: str = " ") -> pa.Array:
        lists = pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.texts)
        return pc.binary_join(lists, separator)

    def refuse(self, bad: np.ndarray, cause: Callable[[str], str]) -> None:
        """Raise a fault for the first bad token, given what to say of its text."""
        if bad.any():
            refuse(bad, lambda token: cause(self.texts[token].as_py()), self.rows)

    def read(self, meaning: Callable[[str], Meaning]) -> tuple[list[Meaning], np.ndarray]:
        """What the distinct tokens mean, and which each is. A `ValueError` becomes a fault."""
        texts, ids = distinct(self.texts)
        meanings: list[Meaning] = []
        try:
            for text in texts.to_pylist():
                meanings.append(meaning(text))
        except ValueError as error:
            raise Fault(self.rows[np.argmax(ids == len(meanings))], str(error)) from None
        return meanings, ids


def as_floats(texts: pa.Array) -> np.ndarray:
    """NaN for what is not a number."""
    try:
        return texts.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        # Arrow does not say which it was.
        return np.array(list(map(_float, texts.to_pylist())))


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


@in_place
def _split(lines: Rows, tokens: Rows, offsets: np.ndarray) -> None:
    found = start = at = 0
    for row in range(len(offsets) - 1):
        stop = lines.offsets[row + 1]
        for place in range(lines.offsets[row], stop + 1):
            byte = lines.values[np.uint64(place)] if place < stop else np.uint8(SPACE)
            if byte != SPACE and byte != TAB:
                at = put_byte(tokens.values, at, byte)
            elif at > start:
                found, start = found + 1, at
                tokens.offsets[found] = at
        offsets[row + 1] = found


@in_place
def _copy(text: Rows, starts: np.ndarray, stops: np.ndarray, out: Rows) -> None:
    """Whole ranges at once, which is several times as fast as Arrow's `take`."""
    found = at = 0
    for row in range(len(starts)):
        start = text.offsets[starts[row]]
        for token in range(starts[row], stops[row]):
            found += 1
            out.offsets[found] = at + text.offsets[token + 1] - start
        at = put(out.values, at, text.values, start, text.offsets[stops[row]])
