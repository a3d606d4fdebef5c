"""Parsing a file, and writing its sentences as CoNLL-U or JSON lines."""

import json
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Literal, TypeVar

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..parsing.trees import to_conll
from ..scfg.jobs import batches
from ..zones import forgetting
from .bundled import keep_words
from .conllu import DEPREL, EMPTY, FORM, HEAD, MISC, NO_SPACE, UPOS, XPOS, Sentence, deprel
from .convert import annotate, new_sentence
from .extensions import register_extensions, word_places, words_of
from .inputs import Source, Unit
from .loading import require_parser, target_lang
from .running import BATCH_TOKENS, in_batches

Format = Literal["conllu", "jsonl"]
_Shown = TypeVar("_Shown")
_nfc = partial(unicodedata.normalize, "NFC")


def parse_file(nlp: Language, source: Source, output_format: Format = "conllu") -> Iterator[str]:
    """The output, a sentence at a time."""
    return each_sentence(nlp, source, _conllu if output_format == "conllu" else _json)


def each_sentence(
    nlp: Language, source: Source, show: Callable[[Sentence, Span], _Shown]
) -> Iterator[_Shown]:
    """What `show` makes of each parsed sentence. It must keep no Span, as the Docs are freed."""
    require_parser(nlp)
    register_extensions()
    lang, count = target_lang(nlp), 0
    for units in batches(source.checked(nlp, lang), BATCH_TOKENS, _size):
        shown = []
        with forgetting(nlp):
            for doc, unit in in_batches(nlp, ((_doc(nlp, source, unit), unit) for unit in units)):
                for span in filter(words_of, doc.sents if source.kind == "text" else [doc[:]]):
                    count += 1
                    number = count if source.kind == "text" else unit.number
                    shown.append(show(_annotated(unit, span, number, lang), span))
        yield from shown


def _size(unit: Unit) -> int:
    return len(unit.sentence.word_rows if unit.sentence else unit.text) + 1


def _annotated(unit: Unit, span: Span, number: int, lang: str) -> Sentence:
    sentence = unit.sentence or new_sentence(span)
    annotate(sentence, span)
    if sentence.comment("sent_id") is None:
        sentence.set_comment("sent_id", str(number))
    if sentence.comment("text") is None:
        sentence.set_comment("text", sentence.text if unit.sentence else span.text.strip())
    _set_translation(sentence, f"text_{lang}", span._.translation)
    return sentence


def _doc(nlp: Language, source: Source, unit: Unit) -> Doc:
    doc = source.doc(nlp, unit)
    return keep_words(doc) if unit.sentence else doc


def _conllu(sentence: Sentence, _span: Span) -> str:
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
    return _nfc(sentence.format())


def _set_translation(sentence: Sentence, key: str, translation: str | None) -> None:
    """A translation that the file came with is kept, under another name."""
    original = sentence.comment(key)
    if translation and translation != original:
        sentence.set_comment(key, translation)
        if original and sentence.comment(f"{key}_original") is None:
            sentence.set_comment(f"{key}_original", original)


def _json(sentence: Sentence, span: Span) -> str:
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
    return json.dumps(record, ensure_ascii=False) + "\n"
