"""Parsing a file, and writing its sentences as CoNLL-U or JSON lines."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Span

from ..parsing.trees import to_conll
from ..zones import forgetting
from .conllu import DEPREL, EMPTY, FORM, HEAD, MISC, NO_SPACE, UPOS, XPOS, Sentence, deprel
from .convert import annotate, new_sentence
from .extensions import register_extensions, word_places, words_of
from .inputs import Kind, Source, Unit
from .loading import require_parser, target_lang
from .running import in_batches

#: Stands for the number of a sentence in running text, which only the batches before it can give.
#: Every format has it before any of the user's text.
_NUMBER = "{number}"
_nfc = partial(unicodedata.normalize, "NFC")


class Piece(NamedTuple):
    """A sentence's part of the output, and what an HTML page needs to know of it."""

    text: str
    words: int = 0
    is_reranked: bool = False
    is_changed: bool = False


#: It must keep no Span, as the Docs are freed.
Writer = Callable[[Sentence, Span], Piece]


def parse_file(nlp: Language, source: Source, output_format: str = "conllu") -> Iterator[str]:
    """The output of a pipeline that is already loaded, a sentence at a time."""
    with replace(source, target_lang=target_lang(nlp)).checked() as (batches, _):
        parsed = (parse_units(nlp, each, source.kind, WRITERS[output_format]) for each in batches)
        yield from (piece.text for piece in numbered(chain.from_iterable(parsed), source.kind))


def parse_units(nlp: Language, units: Iterable[Unit], kind: Kind, write: Writer) -> list[Piece]:
    """A piece for each sentence, yet to be `numbered`."""
    require_parser(nlp)
    register_extensions()
    lang = target_lang(nlp)
    with forgetting(nlp):
        return [
            write(_annotated(unit, span, _NUMBER if kind == "text" else unit.number, lang), span)
            for doc, unit in in_batches(nlp, ((unit.doc(nlp, kind), unit) for unit in units))
            for span in filter(words_of, doc.sents if kind == "text" else [doc[:]])
        ]


def numbered(pieces: Iterable[Piece], kind: Kind) -> Iterator[Piece]:
    for number, piece in enumerate(pieces, 1):
        if kind == "text":
            piece = piece._replace(text=piece.text.replace(_NUMBER, str(number), 1))
        yield piece


def _annotated(unit: Unit, span: Span, number: int | str, lang: str) -> Sentence:
    sentence = unit.sentence or new_sentence(span)
    annotate(sentence, span)
    if sentence.comment("sent_id") is None:
        sentence.set_comment("sent_id", str(number))
    if sentence.comment("text") is None:
        sentence.set_comment("text", sentence.text if unit.sentence else span.text.strip())
    _set_translation(sentence, f"text_{lang}", span._.translation)
    return sentence


def _conllu(sentence: Sentence, _span: Span) -> Piece:
    """The format asks for NFC, and allows no whitespace in a word but single inner spaces."""
    rows = [row for row, _ in sentence.tokens()]
    text = sentence.text
    for row, following in pairwise(rows):
        left, right = row[FORM], following[FORM]
        # NFC would join a word that begins with an accent to the one before it.
        if (
            left[-1].isspace()
            or right[0].isspace()
            or _nfc(left) + _nfc(right) != _nfc(left + right)
        ):
            row[MISC] = "|".join(each for each in row[MISC].split("|") if each != NO_SPACE) or EMPTY
    for row in rows:
        row[FORM] = " ".join(row[FORM].split()) or EMPTY
    if sentence.text != text:
        sentence.set_comment("text", sentence.text)
    return Piece(_nfc(sentence.format()))


def _set_translation(sentence: Sentence, key: str, translation: str | None) -> None:
    """A translation that the file came with is kept, under another name."""
    original = sentence.comment(key)
    if translation and translation != original:
        sentence.set_comment(key, translation)
        if original and sentence.comment(f"{key}_original") is None:
            sentence.set_comment(f"{key}_original", original)


def _json(sentence: Sentence, span: Span) -> Piece:
    """Heads are numbered as in CoNLL-U, and links count words from 0."""
    places = word_places(span)
    candidates = [
        tree._asdict()
        | {
            "heads": to_conll([places[tree.heads[token]] for token in places]),
            "deps": [deprel(tree.deps[token]) for token in places],
        }
        for tree in span._.candidates
    ]
    record = {
        "id": sentence.comment("sent_id"),
        "text": sentence.comment("text"),
        "words": sentence.words,
        "upos": sentence.column(UPOS),
        "xpos": sentence.column(XPOS),
        "heads": list(map(int, sentence.column(HEAD))),
        "deps": sentence.column(DEPREL),
        "translation": span._.translation,
        "translation_tokens": span._.translation_tokens,
        "alignment": [(places[i], j) for i, j in span._.alignment],
        "candidates": candidates,
    }
    return Piece(json.dumps(record, ensure_ascii=False) + "\n")


WRITERS: dict[str, Writer] = {"conllu": _conllu, "jsonl": _json}
