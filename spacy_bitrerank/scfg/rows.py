"""Sequences of unequal length in two flat arrays, and text encoded that way."""

from array import array
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

Symbol = TypeVar("Symbol", bound=Hashable)


class Rows(NamedTuple):
    offsets: np.ndarray
    values: np.ndarray

    @staticmethod
    def from_lengths(lengths: np.ndarray, values: np.ndarray) -> "Rows":
        offsets = np.zeros(len(lengths) + 1, np.int32 if len(values) < 2**31 else np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return Rows(offsets, values)

    @staticmethod
    def from_lists(lists: Iterable[Sequence[int]]) -> "Rows":
        lengths, values = array("i"), array("i")
        for row in lists:
            values.extend(row)
            lengths.append(len(row))
        return Rows.from_lengths(np.array(lengths, np.int32), np.array(values, np.int32))

    @staticmethod
    def room(rows: int, values: int, dtype: DTypeLike) -> "Rows":
        """For a kernel to fill. Room that is never written to costs no memory."""
        offsets = np.empty(rows + 1, np.int32)
        offsets[0] = 0
        return Rows(offsets, np.empty(values, dtype))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets).astype(np.int64)

    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths())

    def row(self, number: int) -> np.ndarray:
        return self.values[self.offsets[number] : self.offsets[number + 1]]

    def part(self, start: int, stop: int) -> "Rows":
        offsets = self.offsets[start : stop + 1]
        return Rows(offsets - offsets[0], self.values[offsets[0] : offsets[-1]])


def encode(sentences: Iterable[Iterable[Symbol]]) -> tuple[list[Symbol], Rows]:
    """The distinct words in order of appearance, and the sentences as indices into them."""
    ids: dict[Symbol, int] = {}
    rows = Rows.from_lists([ids.setdefault(w, len(ids)) for w in words] for words in sentences)
    return list(ids), rows


def numbered(words: Iterable[Symbol], first: int = 0) -> dict[Symbol, int]:
    return {word: number for number, word in enumerate(words, first)}
