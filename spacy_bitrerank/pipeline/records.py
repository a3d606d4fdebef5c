"""What a Doc stores about each sentence: what the user gave, and what the component found.

A record is a plain dict in `doc.user_data`, under the kind of key that spaCy uses for Span
extensions, so `DocBin`, `Doc.from_docs` and `Span.as_doc` carry it along. It counts words,
which are tokens other than whitespace, and keeps their offsets to notice retokenising.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from spacy.tokens import Doc, Token

from ..errors import BitrerankError
from ..parsing.trees import Candidate

FORMAT = 1
GIVEN = "bitrerank_given"
FOUND = "bitrerank_found"
#: The fields that make up a translation. The others are "candidates" and, where the search
#: has displaced the base parser's own tree from those, "base".
TRANSLATION = ("text", "tokens", "links")
Record = dict[str, Any]


def _store(doc: Doc) -> dict[Any, Record]:
    return doc.user_data


def extent(words: Sequence[Token]) -> tuple[int, int]:
    """The character offsets under which the record of these words is kept."""
    return words[0].idx, words[-1].idx + len(words[-1])


def _key(kind: str, words: Sequence[Token]) -> tuple:
    return "._.", kind, *extent(words)


def _offsets(words: Sequence[Token]) -> list[int]:
    start = words[0].idx
    return [word.idx - start for word in words]


def spans(doc: Doc, kind: str) -> Iterator[tuple[int, int]]:
    """The character offsets of the records of one kind."""
    for key in list(doc.user_data):
        if isinstance(key, tuple) and key[:2] == ("._.", kind) and 0 <= key[2] < key[3]:
            yield key[2], key[3]


def stored(doc: Doc, kind: str) -> list[Record]:
    return [_store(doc)["._.", kind, start, end] for start, end in spans(doc, kind)]


def clear(doc: Doc, kind: str) -> None:
    for start, end in spans(doc, kind):
        del _store(doc)["._.", kind, start, end]


def copy_given(source: Doc, target: Doc, fields: Sequence[str]) -> None:
    """Add these fields of what the user gave to a Doc with the same text."""
    for start, end in spans(source, GIVEN):
        key = "._.", GIVEN, start, end
        record = _store(source)[key]
        kept = {name: record[name] for name in (*fields, "format", "offsets") if name in record}
        _store(target)[key] = _store(target).get(key, {}) | kept


def write(kind: str, words: Sequence[Token], record: Record) -> None:
    """Store a record's fields that are not None, or remove it if there are none."""
    store, key = _store(words[0].doc), _key(kind, words)
    if fields := {name: value for name, value in record.items() if value is not None}:
        store[key] = {**fields, "format": FORMAT, "offsets": _offsets(words)}
    else:
        store.pop(key, None)


def read(kind: str, words: Sequence[Token]) -> Record:
    """The record for exactly these words, or an empty one.

    If the words were retokenised since, links move to the words that now hold their text, and
    candidates, being trees over other words, are left out.
    """
    record = dict(_store(words[0].doc).get(_key(kind, words), ())) if words else {}
    if not record:
        return record
    if record.pop("format") > FORMAT:
        raise BitrerankError("This Doc was saved by a newer spacy-bitrerank. Upgrade to read it.")
    before, now = list(record.pop("offsets")), _offsets(words)
    if before != now:
        record.pop("candidates", None)
        record.pop("base", None)
        if "links" in record:
            record["links"] = _moved(record["links"], before, words)
    return record


def _moved(links: list, before: list[int], words: Sequence[Token]) -> list[tuple[int, int]]:
    start, end = extent(words)
    bounds = [*before, end - start]
    return sorted(
        {
            (place, target)
            for source, target in links
            for place, word in enumerate(words)
            if bounds[source] - len(word) < word.idx - start < bounds[source + 1]
        }
    )


def candidates(record: Record) -> list[Candidate]:
    trees = record.get("candidates", ())
    return [Candidate(list(heads), list(deps), *scores) for heads, deps, *scores in trees]


def has_translation(record: Record) -> bool:
    return any(field in record for field in TRANSLATION)


def check_links(
    words: Sequence[str], links: Sequence[Sequence[int]], tokens: Sequence[str]
) -> None:
    for source, target in links:
        if target >= len(tokens):
            raise BitrerankError(
                f"The link {source}-{target} of {' '.join(words)!r} is out of range: its "
                f"translation has {len(tokens)} tokens, counted from 0: {list(tokens)}. "
                "Correct the link, or first set sent._.translation_tokens."
            )
