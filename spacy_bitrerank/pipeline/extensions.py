"""The extension attributes: views of a Doc's records, in terms of its present tokens."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from spacy.tokens import Doc, Span, Token

from ..errors import BitrerankError
from ..parsing.trees import Candidate, find_fault
from . import records
from .records import FOUND, GIVEN, Record
from .sentences import over_tokens, sentence_starts, set_sentence_starts
from .tokenizer import UNSEGMENTED


def register_extensions() -> None:
    """Define the attributes. Making a `bitrerank` does this; installing the package does not."""
    Span.set_extension("candidates", getter=_candidates, setter=_set_candidates, force=True)
    Span.set_extension("translation", getter=_translation, setter=_set_translation, force=True)
    Span.set_extension("translation_tokens", getter=_tokens, setter=_set_tokens, force=True)
    Span.set_extension("alignment", getter=_alignment, setter=_set_alignment, force=True)
    Token.set_extension("aligned", getter=_aligned, force=True)
    Doc.set_extension("translation", getter=_joined, setter=_set_whole, force=True)


def words_of(span: Span) -> list[Token]:
    # A bare Vocab, such as stored Docs are often read with, leaves `is_space` unset.
    return [token for token in span if not token.text.isspace()]


def word_places(span: Span) -> dict[int, int]:
    """From each word's token number in the span to its number among the words."""
    return {word.i - span.start: place for place, word in enumerate(words_of(span))}


def _own_record(words: list[Token]) -> Record:
    return records.read(GIVEN, words) | records.read(FOUND, words)


def _record(words: list[Token]) -> Record:
    return _own_record(words) or records.read_joined(words)


def _translation(span: Span) -> str | None:
    return _record(words_of(span)).get("text")


def _tokens(span: Span) -> list[str]:
    return list(_record(words_of(span)).get("tokens", ()))


def _alignment(span: Span) -> list[tuple[int, int]]:
    words = words_of(span)
    return [(words[i].i - span.start, j) for i, j in _record(words).get("links", ())]


def _aligned(token: Token) -> list[str]:
    doc = token.doc
    words = words_of(token.sent if doc.has_annotation("SENT_START") else doc[:])
    if not (record := _own_record(words)):
        words = words_of(doc[token.i : token.i + 1])
        record = records.read_joined(words, exact=False)
    if "tokens" not in record:
        return []
    return [record["tokens"][j] for i, j in record.get("links", ()) if words[i].i == token.i]


def _candidates(span: Span) -> list[Candidate]:
    return _over_span(span, records.candidates(_own_record(words_of(span))))


def base_tree(span: Span) -> Candidate | None:
    """The tree that the base parser put first."""
    record = _own_record(words_of(span))
    trees = records.candidates({"candidates": [record["base"]]} if "base" in record else record)
    return _over_span(span, [max(trees, key=lambda tree: tree.base_score)])[0] if trees else None


def _over_span(span: Span, trees: list[Candidate]) -> list[Candidate]:
    places = np.array([word.i - span.start for word in words_of(span)])
    candidates = []
    for tree in trees:
        heads, deps = over_tokens(len(span), [places], [tree])
        candidates.append(tree._replace(heads=heads.tolist(), deps=deps))
    return candidates


def _joined(doc: Doc) -> str | None:
    return records.read_joined(words_of(doc[:]), exact=False).get("text")


def _set_whole(doc: Doc, text: str | None) -> None:
    _set_translation(doc[:], text)


def _set_translation(span: Span, text: str | None) -> None:
    if not isinstance(text, str | None):
        raise BitrerankError(f"A translation is a string, but {span.text!r} was given {text!r}.")
    # Links and tokens that were given for another translation do not hold for this one.
    replaced = records.read(GIVEN, words_of(span)).get("text") not in (None, text)
    _give(span, {"text": text} | ({"tokens": None, "links": None} if replaced else {}))


def _set_tokens(span: Span, tokens: Iterable[str] | None) -> None:
    if isinstance(tokens, str):
        raise BitrerankError(f"translation_tokens is a list of strings, not {tokens!r}.")
    _give(span, {"tokens": None if tokens is None else list(map(str, tokens))})


def _set_alignment(span: Span, alignment: Iterable[tuple[int, int]] | None) -> None:
    if alignment is None:
        return _give(span, {"links": None})
    try:
        pairs = sorted({(operator.index(i), operator.index(j)) for i, j in alignment})
    except (TypeError, ValueError):
        raise BitrerankError(
            f"An alignment is a list of (source, target) numbers, but {span.text!r} was given "
            f"{alignment!r}."
        ) from None
    words, places = words_of(span), word_places(span)
    for i, j in pairs:
        if i not in places or j < 0:
            raise BitrerankError(
                f"The link {i}-{j} is out of range: {span.text!r} has the tokens 0 to "
                f"{len(span) - 1}, and whitespace cannot be linked."
            )
    # After parsing, the links refer to the translation that the user was shown.
    shown = {name: value for name, value in _record(words).items() if name in ("text", "tokens")}
    if "tokens" in shown:
        records.check_links([word.text for word in words], pairs, shown["tokens"])
    return _give(span, shown | {"links": [(places[i], j) for i, j in pairs]})


def _set_candidates(span: Span, candidates: Iterable[Any] | None) -> None:
    places = word_places(span)
    if candidates and span.doc.user_data.get(UNSEGMENTED):
        raise BitrerankError(
            "This Doc's tokens are not words yet. Set candidates on a Doc(vocab, words=...)."
        )
    trees = []
    for number, candidate in enumerate(candidates or ()):
        where = f"Candidate {number} of {span.text!r}"
        if not len(candidate.heads) == len(candidate.deps) == len(span):
            raise BitrerankError(
                f"{where} needs a head and a label for each of {len(span)} tokens."
            )
        heads = [places.get(candidate.heads[token], -1) for token in places]
        if fault := find_fault(heads):
            raise BitrerankError(f"{where} is not a tree at word {fault[0]}: {fault[1]}.")
        score = float(candidate.base_score)
        trees.append((heads, [candidate.deps[token] for token in places], score, score, 0.0))
    _give(span, {"candidates": trees or None})


def _give(span: Span, fields: Record) -> None:
    """Store what the user gave, which makes the span one sentence."""
    doc, words = span.doc, words_of(span)
    if not words:
        return
    own = records.extent(words)
    for start, end in records.spans(doc, GIVEN):
        if (start, end) != own and start < own[1] and own[0] < end:
            raise BitrerankError(
                f"{span.text!r} overlaps {doc.text[start:end]!r}, which was already given a "
                "translation or candidates as one sentence. Set those to None first."
            )
    records.write(GIVEN, words, records.read(GIVEN, words) | fields)
    outdated = ("candidates", "base") if "candidates" in fields else records.TRANSLATION
    records.write(FOUND, words, records.read(FOUND, words) | dict.fromkeys(outdated))
    set_sentence_starts(doc, sentence_starts(doc))
