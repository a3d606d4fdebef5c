"""CoNLL-U files, and CoNLL-X, which has the same ten columns. Every fault names its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from ..errors import BitrerankError
from ..files import display_name, read_lines
from ..parsing.trees import ROOT, find_fault, from_conll

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
EMPTY = "_"
NO_SPACE = "SpaceAfter=No"
#: The keys of the comments that only one sentence can have.
_NAMING = {"sent_id", "text"}
_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
_HEAD = re.compile(r"-?[0-9]{1,9}|_")


@dataclass
class Sentence:
    """Comments and rows as the file has them, multiword tokens and empty nodes included."""

    comments: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    file: str = ""
    #: Where it starts, comments included.
    first_line: int = 0
    #: The line number of each word.
    lines: list[int] = field(default_factory=list)

    @property
    def word_rows(self) -> list[list[str]]:
        return [row for row in self.rows if row[ID].isdecimal()]

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.word_rows]

    @property
    def words(self) -> list[str]:
        return self.column(FORM)

    def tokens(self) -> Iterator[tuple[list[str], int]]:
        """The row of each token of the text, and how many words it stands for."""
        covered = 0
        for row in self.rows:
            first, dash, last = row[ID].partition("-")
            if dash:
                covered = int(last)
                yield row, covered - int(first) + 1
            elif first.isdecimal() and int(first) > covered:
                yield row, 1

    @property
    def spaces(self) -> list[bool]:
        """Whether a space follows each word."""
        return [
            place == size and _has_space(row)
            for row, size in self.tokens()
            for place in range(1, size + 1)
        ]

    @property
    def text(self) -> str:
        return "".join(row[FORM] + " " * _has_space(row) for row, _ in self.tokens()).rstrip(" ")

    @property
    def records_spaces(self) -> bool:
        """CoNLL-X does not, and nor does CoNLL-U that was converted from it."""
        return not all(map(_has_space, self.rows)) or self.comment("text") == self.text

    def comment(self, key: str) -> str | None:
        for line in self.comments:
            if _key(line) == key:
                return line.partition("=")[2].strip()
        return None

    def set_comment(self, key: str, value: str | None) -> None:
        """Set a comment, where it stands if there is one. None removes it."""
        keys = [_key(line) for line in self.comments]
        place = keys.index(key) if key in keys else len(keys)
        # A line break inside a value would end the comment.
        lines = [] if value is None else [f"# {key} = {' '.join(value.splitlines())}".rstrip()]
        self.comments[place : place + 1] = lines

    def fault(self, word: int, cause: str) -> BitrerankError:
        return BitrerankError(f"{self.file}, line {self.lines[word]}: {cause}.")

    def tree(self) -> tuple[list[int], list[str]]:
        """The gold heads and labels in spaCy's convention, checked to be one tree."""
        numbers, words = self.column(HEAD), self.words
        for word, number in enumerate(numbers):
            if number == EMPTY:
                raise self.fault(word, f"{words[word]!r} has no head, and a gold tree is needed")
            if int(number) == word + 1:
                raise self.fault(word, f"{words[word]!r} is its own head, which is a cycle")
        heads = from_conll([int(number) for number in numbers])
        if found := find_fault(heads):
            word, cause = found
            raise self.fault(word, f"{words[word]!r} is not part of a tree: {cause}")
        labels = self.column(DEPREL)
        return heads, [ROOT if head == word else labels[word] for word, head in enumerate(heads)]

    def format(self) -> str:
        return "\n".join([*self.comments, *map("\t".join, self.rows), "", ""])


def deprel(label: str) -> str:
    """One of spaCy's labels as CoNLL-U writes it."""
    return "root" if label == ROOT else label


def scored_relation(label: str) -> str:
    """What CoNLL-18 compares of a label: the relation without its subtype."""
    return label.partition(":")[0].lower()


def _key(comment: str) -> str:
    return comment[1:].partition("=")[0].strip()


def _has_space(row: list[str]) -> bool:
    return NO_SPACE not in row[MISC].split("|")


def _row_fault(row: list[str], expected_id: int) -> str | None:
    if len(row) != len(COLUMNS):
        return f"expected 10 columns separated by tabs, found {len(row)}"
    if "" in row:
        return f"the {COLUMNS[row.index('')]} column is empty; write _ for no value"
    if not _ID.fullmatch(row[ID]):
        return f"the ID {row[ID]!r} is not a word number, a range or an empty node"
    first, dash, last = row[ID].partition("-")
    if first.isdecimal() and int(first) != expected_id:
        hint = "; put a blank line between sentences" if int(first) == 1 else ""
        return f"expected word {expected_id}, found ID {row[ID]}{hint}"
    if dash and int(last) <= int(first):
        return f"the range {row[ID]} covers fewer than two words"
    if not _HEAD.fullmatch(row[HEAD]):
        return f"the HEAD {row[HEAD]!r} is not a word number"
    return None


def _cells(line: str) -> list[str]:
    return [cell.strip(" ") for cell in line.strip(" \t").split("\t")]


def is_first_row(line: str) -> bool:
    """Whether the words of a sentence could begin with this line."""
    return "\t" in line and _row_fault(_cells(line), 1) is None


def _wordless(name: str, line: int) -> BitrerankError:
    return BitrerankError(
        f"{name}, line {line}: these comments have no words after them. Remove them, or check "
        "that the file is whole."
    )


def _finished(sentence: Sentence, line: int) -> Sentence:
    if sum(size for _, size in sentence.tokens()) != len(sentence.lines) or not sentence.lines:
        raise BitrerankError(
            f"{sentence.file}, line {line}: the sentence that ends here lacks words, "
            "or has a multiword token that does not match them."
        )
    return sentence


def read_conllu(
    path: str | Path, keep_empty: bool = False, encoding: str | None = None
) -> Iterator[Sentence]:
    """Read sentences one at a time. Their trees are checked when `Sentence.tree` is called.

    With `keep_empty`, comments that name a sentence and have no words after them are a sentence.
    """
    name = display_name(path)
    sentence = Sentence(file=name)
    # The first line and the naming keys of the comments that a blank line has followed.
    apart, names = 0, set[str]()
    for number, line in enumerate(chain(read_lines(path, encoding), [""]), 1):
        line = line.strip(" \t")
        if not line.strip():
            names = set() if sentence.rows else _NAMING.intersection(map(_key, sentence.comments))
            if sentence.rows or keep_empty and names:
                yield _finished(sentence, number - 1) if sentence.rows else sentence
                sentence, apart, names = Sentence(file=name), 0, set()
            apart, sentence.first_line = apart or sentence.first_line, 0
            continue
        sentence.first_line = sentence.first_line or number
        if line.startswith("#"):
            if names and _key(line) in names:
                # This sentence would get the name and the translation of that one.
                raise _wordless(name, apart)
            sentence.comments.append(line)
        else:
            row = _cells(line)
            if cause := _row_fault(row, len(sentence.lines) + 1):
                raise BitrerankError(f"{name}, line {number}: {cause}.")
            sentence.rows.append(row)
            if row[ID].isdecimal():
                sentence.lines.append(number)
    if apart and not keep_empty:
        raise _wordless(name, apart)
