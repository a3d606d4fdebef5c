"""What a Doc stores about each sentence: what the user gave, and what the component found.

A record is a plain dict in `doc.user_data`, under the kind of key that spaCy uses for Span
extensions, so `DocBin`, `Doc.from_docs` and `Span.as_doc` carry it along. It counts words,
which are tokens other than whitespace, and keeps their offsets to notice retokenising.

`Span.as_doc` also copies the records from outside the span, and `Doc.from_docs` shifts those onto
other text. So a key holds a checksum of its text, and counts only where that matches. Keys with no
checksum, from earlier versions, are read too.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from spacy.tokens import Doc, Token

from ..errors import BitrerankError
from ..parsing.trees import Candidate

FORMAT = 1
GIVEN = "bitrerank_given"
FOUND = "bitrerank_found"
#: The fields that make up a translation. The others are "candidates" and, where the base
#: parser's own tree is not the first of those with the best base score, "base".
TRANSLATION = ("text", "tokens", "links")
Record = dict[str, Any]
Key = tuple[str, str, int, int]
#: spaCy puts a Doc's text together anew each time that it is asked for.
_TEXTS: WeakKeyDictionary[Doc, str] = WeakKeyDictionary()


def _store(doc: Doc) -> dict[Any, Record]:
    return doc.user_data


def extent(words: Sequence[Token]) -> tuple[int, int]:
    """The character offsets under which the record of these words is kept."""
    return words[0].idx, words[-1].idx + len(words[-1])


def _name(kind: str, text: str) -> str:
    return f"{kind}:{zlib.crc32(''.join(text.split()).encode()):08x}"


def _keys(kind: str, words: Sequence[Token]) -> tuple[Key, Key]:
    """The key for these words, with its checksum and without."""
    name = _name(kind, "".join(word.text for word in words))
    return ("._.", name, *extent(words)), ("._.", kind, *extent(words))


def _all_keys(doc: Doc, kind: str) -> list[Key]:
    keys = (key for key in _store(doc) if isinstance(key, tuple) and len(key) == 4)
    return [key for key in keys if key[0] == "._." and key[1].startswith(kind)]


def _own_keys(doc: Doc, kind: str) -> Iterator[Key]:
    """The keys of the records that are about this Doc's text."""
    if keys := _all_keys(doc, kind):
        text = _TEXTS.get(doc) or _TEXTS.setdefault(doc, doc.text)
        for key in keys:
            _, name, start, end = key
            if 0 <= start < end <= len(text) and name in (kind, _name(kind, text[start:end])):
                yield key


def _offsets(words: Sequence[Token]) -> list[int]:
    start = words[0].idx
    return [word.idx - start for word in words]


def spans(doc: Doc, kind: str) -> Iterator[tuple[int, int]]:
    """The character offsets of the records of one kind."""
    return (key[2:] for key in _own_keys(doc, kind))


def stored(doc: Doc, kind: str) -> list[Record]:
    return [_store(doc)[key] for key in _own_keys(doc, kind)]


def clear(doc: Doc, kind: str) -> None:
    for key in _all_keys(doc, kind):
        del _store(doc)[key]


def copy_given(source: Doc, target: Doc, fields: Sequence[str]) -> None:
    """Add these fields of what the user gave to a Doc with the same text."""
    present = {key[2:]: key for key in _own_keys(target, GIVEN)}
    for key in _own_keys(source, GIVEN):
        record, key = _store(source)[key], present.get(key[2:], key)
        kept = {name: record[name] for name in (*fields, "format", "offsets") if name in record}
        _store(target)[key] = _store(target).get(key, {}) | kept


def write(kind: str, words: Sequence[Token], record: Record) -> None:
    """Store a record's fields that are not None, or remove it if there are none."""
    store, keys = _store(words[0].doc), _keys(kind, words)
    for key in keys:
        store.pop(key, None)
    if fields := {name: value for name, value in record.items() if value is not None}:
        store[keys[0]] = {**fields, "format": FORMAT, "offsets": _offsets(words)}


def _open(doc: Doc, key: Key) -> Record:
    record = dict(_store(doc)[key])
    if record.pop("format") > FORMAT:
        raise BitrerankError("This Doc was saved by a newer spacy-bitrerank. Upgrade to read it.")
    return record


def read(kind: str, words: Sequence[Token]) -> Record:
    """The record for exactly these words, or an empty one.

    If the words were retokenised since, links move to the words that now hold their text, and
    candidates, being trees over other words, are left out.
    """
    keys = [key for key in _keys(kind, words) if key in _store(words[0].doc)] if words else []
    if not keys:
        return {}
    record = _open(words[0].doc, keys[0])
    if list(record["offsets"]) != _offsets(words):
        record.pop("candidates", None)
        record.pop("base", None)
        if "links" in record:
            record["links"] = _moved(record, keys[0], words)
    del record["offsets"]
    return record


def read_joined(words: Sequence[Token], exact: bool = True) -> Record:
    """The translations that overlap these words, as one. `exact` asks for the very same text.

    Retokenising can join sentences, move their edges, and merge whitespace into their words.
    """
    if not words:
        return {}
    doc, (start, end) = words[0].doc, extent(words)
    found = [key for kind in (FOUND, GIVEN) for key in _own_keys(doc, kind)]
    found = [key for key in found if key[2] < end and start < key[3] and "text" in _store(doc)[key]]
    keys: list[Key] = []
    for key in sorted(found, key=lambda key: (key[2], -key[3])):
        if not keys or keys[-1][3] <= key[2]:
            keys.append(key)
    if not keys or exact and not _are_exactly(keys, words):
        return {}
    parts = [_open(doc, key) for key in keys]
    joined: Record = {"text": " ".join(part["text"] for part in parts if part["text"])}
    if all("tokens" in part for part in parts):
        tokens: list[str] = []
        links = []
        for key, part in zip(keys, parts, strict=True):
            links += [(i, len(tokens) + j) for i, j in _moved(part, key, words)]
            tokens += part["tokens"]
        joined.update(tokens=tokens, links=sorted(links))
    return joined


def _are_exactly(keys: list[Key], words: Sequence[Token]) -> bool:
    text, (start, end) = _TEXTS[words[0].doc], extent(words)
    held = "".join(text[key[2] : key[3]] for key in keys)
    is_inside = start <= keys[0][2] and keys[-1][3] <= end
    return is_inside and "".join(held.split()) == "".join(text[start:end].split())


def _moved(record: Record, key: Key, words: Sequence[Token]) -> list[tuple[int, int]]:
    """A record's links, from those of the words that now hold their text."""
    bounds = [*(key[2] + offset for offset in record["offsets"]), key[3]]
    starts = [word.idx + len(word) - len(word.text.lstrip()) for word in words]
    ends = [word.idx + len(word.text.rstrip()) for word in words]
    return sorted(
        {
            (place, j)
            for i, j in record.get("links", ())
            for place in range(bisect_right(ends, bounds[i]), bisect_left(starts, bounds[i + 1]))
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
