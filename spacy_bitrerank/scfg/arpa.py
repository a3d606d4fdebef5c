r"""Language models in the ARPA text format.

A word that is spelt like a marker is written with a backslash before it, as `\<s>`.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..errors import BitrerankError
from ..files import display_name, read_lines, write_text
from .lm import BEGIN, END, FIRST_WORD, NEVER, ROOT, UNKNOWN, LanguageModel

_MARKERS = {"<unk>": UNKNOWN, "<s>": BEGIN, "</s>": END}
_LIKE_MARKER = re.compile(r"\\*(<unk>|</?s>)")
_FIELD = re.compile(r"[^ \t\r\n]+")
_COUNT = re.compile(r"ngram +(\d+) *= *(\d+)")


def write_arpa(lm: LanguageModel, path: str | Path) -> None:
    spellings = ["", *_MARKERS, *map(_escape, lm.vocabulary)]
    texts, lengths = [""], [0]
    for context, word in zip(lm.contexts[1:].tolist(), lm.words[1:].tolist(), strict=True):
        texts.append(spellings[word] if context == ROOT else f"{texts[context]} {spellings[word]}")
        lengths.append(lengths[context] + 1)
    sections = [np.flatnonzero(np.equal(lengths, n)) for n in range(1, lm.order + 1)]
    scores, backoffs = lm.scores.astype(np.float32), lm.backoffs.astype(np.float32)
    with write_text(path) as out:
        out.write("\\data\\\n")
        out.writelines(f"ngram {n}={len(nodes)}\n" for n, nodes in enumerate(sections, 1))
        for n, nodes in enumerate(sections, 1):
            out.write(f"\n\\{n}-grams:\n")
            for node in nodes:
                backoff = f"\t{backoffs[node]!s}" if n < lm.order else ""
                out.write(f"{scores[node]!s}\t{texts[node]}{backoff}\n")
        out.write("\n\\end\\\n")


def _escape(word: str) -> str:
    if not _FIELD.fullmatch(word):
        raise BitrerankError(f"The ARPA format cannot hold the word {word!r}: it splits at spaces.")
    return f"\\{word}" if _LIKE_MARKER.fullmatch(word) else word


def read_arpa(path: str | Path) -> LanguageModel:
    """A marker that the file lacks gets the score -99."""
    return _Reader(path).read()


class _Reader:
    def __init__(self, path: str | Path) -> None:
        self.path = path
        self.line_number = 0
        self.ids = dict(_MARKERS)
        #: (context, word) -> node, for what the file has listed.
        self.nodes: dict[tuple[int, int], int] = {}
        self.entries = [(ROOT, word, NEVER, 0.0) for word in range(FIRST_WORD)]

    def read(self) -> LanguageModel:
        lines = self._lines()
        if "\\data\\" not in lines:
            raise self._error("the file ends with no `\\data\\` line, so it is not an ARPA model")
        counts: list[int] = []
        while match := _COUNT.fullmatch(line := next(lines, "")):
            if int(match[1]) != len(counts) + 1:
                raise self._error(f"expected `ngram {len(counts) + 1}=COUNT`, found `{line}`")
            counts.append(int(match[2]))
        if not counts:
            raise self._error(f"expected `ngram 1=COUNT`, found `{line}`")
        for length, count in enumerate(counts, 1):
            self._expect(f"\\{length}-grams:", line)
            found = 0
            while (line := next(lines, "")) and not line.startswith("\\"):
                self._add(_FIELD.findall(line), length, length == len(counts))
                found += 1
            if found != count:
                raise self._error(f"the header promises {count} {length}-grams, found {found}")
        self._expect("\\end\\", line)
        spellings = list(self.ids)[len(_MARKERS) :]
        contexts, words, scores, backoffs = zip(*self.entries, strict=True)
        return LanguageModel(
            len(counts),
            [word[1:] if _LIKE_MARKER.fullmatch(word) else word for word in spellings],
            np.array(contexts, np.int32),
            np.array(words, np.int32),
            np.array(scores, np.float32),
            np.array(backoffs, np.float32),
        )

    def _lines(self) -> Iterator[str]:
        for line in read_lines(self.path):
            self.line_number += 1
            if content := line.strip(" \t"):
                yield content

    def _add(self, fields: list[str], length: int, is_longest: bool) -> None:
        if len(fields) - length not in (1, 2):
            raise self._error(
                f"expected a score, {length} word(s) and an optional back-off weight, "
                f"found {len(fields)} fields"
            )
        score = self._number(fields[0])
        backoff = self._number(fields[-1]) if len(fields) > length + 1 else 0.0
        spellings = fields[1 : length + 1]
        if length == 1:
            self.ids.setdefault(spellings[0], len(self.entries))
        context = ROOT
        try:
            for spelling in spellings[:-1]:
                context = self.nodes[context, self.ids[spelling]]
            word = self.ids[spellings[-1]]
        except KeyError:
            raise self._error(
                f"`{' '.join(spellings)}` has a context or last word that is not listed before it"
            ) from None
        if (context, word) in self.nodes:
            raise self._error(f"`{' '.join(spellings)}` is listed twice")
        node = self.nodes[context, word] = word if length == 1 else len(self.entries)
        self.entries[node : node + 1] = [(context, word, score, 0.0 if is_longest else backoff)]

    def _number(self, field: str) -> float:
        try:
            value = float(field)
        except ValueError:
            value = math.nan
        if not value < math.inf:
            raise self._error(f"expected a number, found `{field}`")
        return max(value, NEVER)

    def _expect(self, wanted: str, line: str) -> None:
        if line != wanted:
            found = f"`{line}`" if line else "the end of the file"
            raise self._error(f"expected `{wanted}`, found {found}")

    def _error(self, cause: str) -> BitrerankError:
        return BitrerankError(f"{display_name(self.path)}, line {self.line_number}: {cause}.")
