r"""Language models in the ARPA text format, read and written in blocks of lines.

A word that is spelt like a marker is written with a backslash before it, as `\<s>`.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import BitrerankError
from ..files import display_name, read_lines, write_text
from .index import ABSENT, Index, pack
from .kernels import in_place
from .lm import FIRST_WORD, NEVER, ROOT, UNKNOWN, LanguageModel
from .rows import Rows
from .strings import as_bytes, hash_bytes
from .tokens import Fault, Tokens, as_floats, parse_in_order, refuse

#: In the order of their ids, from UNKNOWN.
_MARKERS = ("<unk>", "<s>", "</s>")
#: What KenLM gives `<unk>` where the file does not.
_MISSING_UNKNOWN = -100.0
_LIKE_MARKER = re.compile(r"\\*(<unk>|</?s>)")
_FIELD = re.compile(r"[^ \t\r\n]+")
_COUNT = re.compile(r"ngram +(\d+) *= *(\d+)")
_BLOCK_LINES = 2**14
#: The most room that is set aside on the header's word alone.
_MAX_ROOM = 2**25


def write_arpa(lm: LanguageModel, path: str | Path) -> None:
    spellings = pa.array(["", *_MARKERS, *map(_escape, lm.vocabulary)])
    bounds = [ROOT + 1]
    for _ in range(lm.order):
        bounds.append(int(np.count_nonzero(lm.contexts < bounds[-1])))
    sections = list(enumerate(pairwise(bounds), 1))
    with write_text(path) as out:
        out.write("\\data\\\n")
        out.writelines(f"ngram {length}={stop - start}\n" for length, (start, stop) in sections)
        for length, (start, stop) in sections:
            out.write(f"\n\\{length}-grams:\n")
            for first in range(start, stop, _BLOCK_LINES):
                nodes = np.arange(first, min(first + _BLOCK_LINES, stop))
                out.write("\n".join(_lines(lm, spellings, nodes, length).to_pylist()) + "\n")
        out.write("\n\\end\\\n")


def _lines(lm: LanguageModel, spellings: pa.Array, nodes: np.ndarray, length: int) -> pa.Array:
    weights = [lm.scores, lm.backoffs] if length < lm.order else [lm.scores]
    score, *backoff = (pc.cast(each[nodes].astype(np.float32), pa.string()) for each in weights)
    words: list[pa.Array] = []
    for _ in range(length):
        words, nodes = [spellings.take(lm.words[nodes]), *words], lm.contexts[nodes]
    join = pc.binary_join_element_wise
    return join(score, join(*words, " "), *backoff, "\t")


def _escape(word: str) -> str:
    if not _FIELD.fullmatch(word):
        raise BitrerankError(f"The ARPA format cannot hold the word {word!r}: it splits at spaces.")
    return f"\\{word}" if _LIKE_MARKER.fullmatch(word) else word


def read_arpa(path: str | Path) -> LanguageModel:
    """If the file lacks `<unk>`, that scores -100. Another missing marker, or `-inf`, is -99."""
    return _Reader(path).read()


class _Reader:
    def __init__(self, path: str | Path) -> None:
        self.path, self.lines, self.line_number = path, read_lines(path), 0

    def read(self) -> LanguageModel:
        if "\\data\\" not in iter(self._next, ""):
            raise self._error("the file ends with no `\\data\\` line, so it is not an ARPA model")
        counts: list[int] = []
        while match := _COUNT.fullmatch(line := self._next()):
            if int(match[1]) != len(counts) + 1:
                raise self._error(f"expected `ngram {len(counts) + 1}=COUNT`, found `{line}`")
            counts.append(int(match[2]))
        if not counts:
            raise self._error(f"expected `ngram 1=COUNT`, found `{line}`")
        builder = _Builder(len(counts))
        for length, count in enumerate(counts, 1):
            self._expect(f"\\{length}-grams:", line)
            builder.listed.append(Index(min(count, _MAX_ROOM)))
            found = 0
            for block in self._section():
                try:
                    found += parse_in_order(partial(builder.add, found), block)
                except Fault as fault:
                    self.line_number += fault.row + 1
                    raise self._error(fault.cause) from None
                self.line_number += len(block)
            line = self._next()
            if found != count:
                raise self._error(f"the header promises {count} {length}-grams, found {found}")
        self._expect("\\end\\", line)
        return builder.finish()

    def _next(self) -> str:
        """The next line that is not blank, if there is one."""
        for line in self.lines:
            self.line_number += 1
            if content := line.strip(" \t"):
                return content
        return ""

    def _section(self) -> Iterator[pa.Array]:
        """Blocks of lines, up to one that starts with a backslash."""
        while lines := list(islice(self.lines, _BLOCK_LINES)):
            block = pa.array(lines, pa.string())
            stop = pc.index(pc.starts_with(pc.ascii_ltrim(block, " \t"), "\\"), True).as_py()
            if stop >= 0:
                self.lines = chain(lines[stop:], self.lines)
                yield block[:stop]
                return
            yield block

    def _expect(self, wanted: str, line: str) -> None:
        if line != wanted:
            found = f"`{line}`" if line else "the end of the file"
            raise self._error(f"expected `{wanted}`, found {found}")

    def _error(self, cause: str) -> BitrerankError:
        return BitrerankError(f"{display_name(self.path)}, line {self.line_number}: {cause}.")


class _Builder:
    """Numbers the nodes in the order of the file, after the markers."""

    def __init__(self, order: int) -> None:
        self.order = order
        self.vocabulary: list[str] = []
        #: As in KenLM, a word is known by a 64-bit hash.
        self.hashes = Index()
        self.hashes.add(_hashes(pa.array(_MARKERS)))
        #: For each length so far, its n-grams by context and word.
        self.listed: list[Index] = []
        scores = np.array([NEVER, _MISSING_UNKNOWN, NEVER, NEVER], np.float32)
        words = np.arange(FIRST_WORD, dtype=np.int32)
        self.markers = np.full_like(words, ROOT), words, scores, np.zeros_like(scores)
        #: The blocks of the model's contexts, words, scores and back-off weights.
        self.columns = [[column] for column in self.markers]

    def add(self, before: int, lines: pa.Array) -> int:
        """Add n-grams after so many of their length, and count them."""
        length, tokens = len(self.listed), Tokens.split(lines)
        rows = np.flatnonzero(tokens.lengths)
        starts, sizes = tokens.offsets[rows], tokens.lengths[rows]
        expected = f"expected a score, {length} word(s) and an optional back-off weight"
        bad = (sizes <= length) | (sizes > length + 2)
        refuse(bad, lambda n: f"{expected}, found {sizes[n]} fields", rows)
        scores = _weights(tokens.texts.take(starts), rows)
        backoffs, given = np.zeros_like(scores), sizes == length + 2
        backoffs[given] = _weights(tokens.texts.take(starts[given] + length + 1), rows[given])
        if length == self.order:
            backoffs[:] = 0

        grams = tokens.between(starts + 1, starts + 1 + length)
        ids = (self.hashes.add if length == 1 else self.hashes.find)(_hashes(grams.texts))
        *history, words = np.where(ids == ABSENT, ABSENT, ids + UNKNOWN).reshape(-1, length).T
        contexts = self._find(history) if history else np.full_like(words, ROOT)
        unlisted = "has a context or last word that is not listed before it"
        bad = (contexts == ABSENT) | (words == ABSENT)
        refuse(bad, lambda n: f"`{grams.joined()[n]}` {unlisted}", rows)
        bad = self.listed[-1].add(pack(contexts, words)) != before + np.arange(len(rows))
        refuse(bad, lambda n: f"`{grams.joined()[n]}` is listed twice", rows)

        found = contexts, words, scores, backoffs
        is_marker = (words < FIRST_WORD) & (length == 1)
        for column, markers, values in zip(self.columns, self.markers, found, strict=True):
            markers[words[is_marker]] = values[is_marker]
            column.append(values[~is_marker])
        if length == 1:
            spellings = grams.texts.filter(~is_marker).to_pylist()
            self.vocabulary += [w[1:] if _LIKE_MARKER.fullmatch(w) else w for w in spellings]
        return len(rows)

    def finish(self) -> LanguageModel:
        self.listed.clear()
        return LanguageModel(self.order, self.vocabulary, *map(np.concatenate, self.columns))

    def _find(self, words: list[np.ndarray]) -> np.ndarray:
        """The nodes of n-grams, or ABSENT, given their first words, their second, and so on."""
        nodes, first = words[0], FIRST_WORD + len(self.vocabulary)
        # Of the markers, only `<unk>` may be used without being listed.
        is_listed = self.listed[0].find(pack(np.full_like(nodes, ROOT), nodes)) != ABSENT
        nodes = np.where(is_listed | (nodes == UNKNOWN), nodes, ABSENT)
        for index, word in zip(self.listed[1:], words[1:], strict=False):
            found = index.find(pack(nodes, word))
            nodes, first = np.where(found == ABSENT, ABSENT, found + first), first + len(index)
        return nodes


def _weights(texts: pa.Array, rows: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        values = as_floats(texts).astype(np.float32)
    refuse(~(values < np.inf), lambda n: f"expected a number, found `{texts[n]}`", rows)
    return np.nan_to_num(values, neginf=NEVER)


def _hashes(words: pa.Array) -> np.ndarray:
    hashes = np.empty(len(words), np.int64)
    _hash_all(as_bytes(words), hashes)
    return hashes


@in_place
def _hash_all(words: Rows, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        hashes[row] = hash_bytes(words.values, words.offsets[row], words.offsets[row + 1])
