"""The parser's input files, paired with the user's translations and links, as Docs."""

import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Literal

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import BitrerankError
from ..files import check_standard_input, display_name, read_lines
from ..scfg.jobs import batches
from .bundled import keep_words
from .conllu import Sentence, is_first_row, read_conllu
from .convert import words_doc
from .corpus import given_translation
from .running import BATCH_TOKENS
from .sentences import INSIDE, START, set_sentence_starts

Kind = Literal["text", "lines", "conllu"]
#: spaCy's own limit on a text.
MAX_LINE = 1_000_000
_LINK = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


@dataclass
class Unit:
    """A paragraph, a line or a CoNLL-U sentence."""

    #: Its first line, or for CoNLL-U its place among the sentences, from 1.
    number: int
    text: str = ""
    sentence: Sentence | None = None
    translation: str | None = None
    links: list[tuple[int, int]] | None = None

    @property
    def size(self) -> int:
        return len(self.sentence.word_rows if self.sentence else self.text) + 1

    def doc(self, nlp: Language, kind: Kind) -> Doc:
        doc = words_doc(nlp.vocab, [self.sentence]) if self.sentence else nlp.make_doc(self.text)
        if kind == "lines":
            set_sentence_starts(doc, np.where(np.arange(len(doc)), INSIDE, START))
        if self.translation is not None:
            doc._.translation = self.translation
        if self.links is not None:
            doc[:]._.alignment = self.links
        return keep_words(doc) if self.sentence else doc


def kind_of(path: Path) -> Kind:
    """What a file's name says that it holds."""
    is_treebank = any(suffix.lower().startswith(".conll") for suffix in path.suffixes)
    return "conllu" if is_treebank else "text"


@dataclass(frozen=True)
class Source:
    path: Path
    kind: Kind = "text"
    translations: Path | None = None
    alignments: Path | None = None
    #: Whether a CoNLL-U file's own translations are to be used.
    use_given: bool = False
    #: Their language.
    target_lang: str = "en"

    def __post_init__(self) -> None:
        check_standard_input(self.path, self.translations, self.alignments)
        if self.translations and self.kind == "text":
            raise BitrerankError(
                "--translations cannot be paired with running text, whose sentences are not known "
                "yet. Put one sentence on each line and add --input lines, or use --input conllu."
            )
        if self.use_given and (self.kind != "conllu" or self.translations):
            raise BitrerankError(
                "--translation given reads the comments of --input conllu, without --translations."
            )
        if self.alignments and not (
            self.kind == "conllu" and (self.translations or self.use_given)
        ):
            raise BitrerankError(
                "--alignments links known words, so it needs --input conllu and translations."
            )

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.path, self.translations, self.alignments) if path]

    def batches(self) -> Iterator[list[Unit]]:
        """What is parsed at once. An empty file has one batch, to try the pipeline on."""
        found = batches(self._units(), BATCH_TOKENS, lambda unit: unit.size)
        yield from chain([next(found, [])], found)

    @contextmanager
    def checked(self) -> Iterator[tuple[Iterable[list[Unit]], int | None]]:
        """The batches and their number, read once first so that a fault comes before any output.

        A pipe that is paired with no other file is not held back, and streams.
        """
        if all(path.is_file() for path in self.paths):
            yield self.batches(), sum(1 for _ in self.batches())
        elif len(self.paths) == 1:
            yield self.batches(), None
        else:
            with tempfile.TemporaryFile() as spool:
                size = sum(bool(spool.write(pickle.dumps(batch))) for batch in self.batches())
                spool.seek(0)
                yield (pickle.load(spool) for _ in range(size)), size

    def _units(self) -> Iterator[Unit]:
        units = self._read()
        if self.translations:
            units = self._with_translations(units, self.translations)
        elif self.use_given:
            units = _with_own_translations(units, self.target_lang)
        return self._with_links(units, self.alignments) if self.alignments else units

    def _read(self) -> Iterator[Unit]:
        if self.kind == "conllu":
            for number, sentence in enumerate(read_conllu(self.path), 1):
                yield Unit(number, sentence.text, sentence)
            return
        paragraph, has_begun = None, False
        for number, line in enumerate(read_lines(self.path), 1):
            if len(line) > MAX_LINE:
                raise BitrerankError(
                    f"{display_name(self.path)}, line {number}: this line has {len(line):,} "
                    f"characters, and the limit is {MAX_LINE:,}. Break it into paragraphs."
                )
            if not has_begun and is_first_row(line):
                raise BitrerankError(
                    f"{display_name(self.path)}, line {number}: this is a row of CoNLL-U or "
                    "CoNLL-X, and not text. Add --input conllu."
                )
            has_begun = has_begun or line.strip()[:1] not in ("", "#")
            if self.kind == "lines":
                yield Unit(number, line.strip())
                continue
            if paragraph and (not line.strip() or max(paragraph.size, len(line)) >= BATCH_TOKENS):
                yield paragraph
                paragraph = None
            if paragraph:
                paragraph.text += "\n" + line.strip()
            elif line.strip():
                paragraph = Unit(number, line.strip())
        if paragraph:
            yield paragraph

    def _paired(self, units: Iterator[Unit], path: Path) -> Iterator[tuple[Unit, str]]:
        """Each unit with its line. Blank lines at the end of either file do not count."""
        pairs, paired = zip_longest(units, read_lines(path)), 0
        for number, (unit, line) in enumerate(pairs, 1):
            if unit is not None and line is not None:
                paired = number
                yield unit, line.strip()
            elif (line or (unit.text if unit else "")).strip():
                longer = number + sum(1 for _ in pairs)
                ours, theirs = (longer, paired) if unit else (paired, longer)
                raise BitrerankError(
                    f"{display_name(path)} has {theirs} lines, but {display_name(self.path)} has "
                    f"{ours} {'lines' if self.kind == 'lines' else 'sentences'}. "
                    "They must pair one to one."
                )

    def _with_translations(self, units: Iterator[Unit], path: Path) -> Iterator[Unit]:
        for unit, line in self._paired(units, path):
            if line and not unit.text:
                raise BitrerankError(
                    f"{display_name(path)}, line {unit.number}: this translates a blank line of "
                    f"{display_name(self.path)}. Check that the files pair line by line."
                )
            unit.translation = line
            yield unit

    def _with_links(self, units: Iterator[Unit], path: Path) -> Iterator[Unit]:
        for unit, line in self._paired(units, path):
            place = f"{display_name(path)}, line {unit.number}"
            assert unit.sentence and unit.translation is not None
            sizes = len(unit.sentence.lines), len(unit.translation.split())
            unit.links = []
            for field in line.split():
                if not (match := _LINK.fullmatch(field)):
                    raise BitrerankError(f"{place}: {field!r} is not a link such as 0-2.")
                link = int(match[1]), int(match[2])
                if link[0] >= sizes[0] or link[1] >= sizes[1]:
                    raise BitrerankError(
                        f"{place}: the link {field} is out of range. The sentence has {sizes[0]} "
                        f"words and its translation {sizes[1]}, and links count from 0."
                    )
                unit.links.append(link)
            yield unit


def _with_own_translations(units: Iterator[Unit], target_lang: str) -> Iterator[Unit]:
    for unit in units:
        assert unit.sentence
        unit.translation = given_translation(unit.sentence, target_lang)
        yield unit
