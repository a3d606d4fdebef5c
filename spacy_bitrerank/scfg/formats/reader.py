"""Lines of text as rows of a grammar.

A fault is a `ValueError` until `read_rows` adds the file and the line.
"""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...errors import BitrerankError
from ..grammar import Label, X
from ..shuffle import KEY
from ..table import COUNT, TEXT, escape
from .dialects import COUNT_FEATURE, DENSE, FEATURE_NAMES, Format, Side

#: Each feature becomes a column.
MAX_FEATURES = 1000
#: What Moses makes of a score of 0.
_LOG_OF_ZERO = -100.0
_LARGEST = float(np.finfo(np.float32).max)
_FIELDS = re.compile(r" \|\|\|(?= |$)")
_LEFT_SIDE = re.compile(r" *\[([^ ]+)\] *")
_OWN_LABEL = re.compile(r"(.*?) *(?<![^ ])\[([^ \[\]]+)\] *")
_LINK = re.compile("([0-9]+)-([0-9]+)")
# cdec also divides features with these.
_SEMICOLON = re.compile(";(?<=[0-9];)")
_SCHEMA = pa.schema(
    [*((name, pa.string()) for name in TEXT), (COUNT, pa.int64()), (KEY, pa.uint64())]
)
_remember = lru_cache(2**15)


class _Gap(NamedTuple):
    text: str
    label: Label | None
    number: int | None


class _Source(NamedTuple):
    text: str
    size: int
    #: By their places.
    gaps: dict[int, _Gap]
    #: The labels of the gaps on each side.
    labels: tuple[str, str]
    key: int


class _Features(NamedTuple):
    #: Empty for an unnamed value.
    names: tuple[str, ...]
    values: list[float]


def read_rows(lines: Iterable[str], format: Format, name: str, first: int = 1) -> pa.Table:
    """The rules of the file `name` from line `first`, each with a hash of its source side."""
    rows: list[tuple] = []
    # Lines with the same features fill their columns together.
    groups: dict[tuple[str, ...], tuple[list[int], list[list[float]]]] = {}
    columns: dict[str, None] = {}
    for number, line in enumerate(lines, first):
        line = line.replace("\t", " ").strip(" ")
        if not line or (line[0] == "#" and ("label" in format.fields or "|||" not in line)):
            continue
        try:
            row, (names, values) = _rule(line, format)
            if names not in groups:
                groups[names] = [], []
                columns |= dict.fromkeys(_columns(names))
                check_width(len(columns))
        except ValueError as error:
            raise BitrerankError(f"{name}, line {number}: {error}.") from None
        groups[names][0].append(len(rows))
        groups[names][1].append(values)
        rows.append(row)

    features: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(rows), np.float32))
    for names, (places, matrix) in groups.items():
        at = np.array(places)
        for text, column, cells in zip(names, _columns(names), np.array(matrix).T, strict=True):
            features[column][at] = cells if text else format.sign * cells + 0
    arrays = [pa.array([row[n] for row in rows], field.type) for n, field in enumerate(_SCHEMA)]
    return pa.table([*arrays, *features.values()], [*_SCHEMA.names, *features])


def check_width(features: int) -> None:
    if features > MAX_FEATURES:
        raise ValueError(
            f"there are more than {MAX_FEATURES:,} distinct features, and each needs a column. "
            "Remove the sparse ones"
        )


def _rule(line: str, format: Format) -> tuple[tuple, _Features]:
    texts = _FIELDS.split(line)
    # The peers allow further fields, for trees and properties.
    if len(texts) < format.required or (len(texts) > len(format.fields) == format.required):
        raise _unlike(f"this has {len(texts)} field(s)", format)
    fields = dict(zip(format.fields, texts, strict=False))
    if "label" in fields:
        label = _left_side(fields["label"], format)
    else:
        label, fields["source"], fields["target"] = _own_labels(fields, format)
    source = _source(fields["source"], format)
    links = list(map(_link, _split(fields.get("links", ""))))
    target, target_gaps = _target(fields["target"], source, links, format)
    for i, j in links:
        if i >= source.size or j >= len(target):
            raise ValueError(f"the link {i}-{j} points past the end of a side")
    words = " ".join(
        [f"{i}-{j}" for i, j in links if i not in source.gaps and j not in target_gaps]
    )
    count, features = _numbers(fields)
    row = (*label, source.text, " ".join(target), *source.labels, words, count or None, source.key)
    return row, features


@_remember
def _left_side(text: str, format: Format) -> Label:
    if not (found := _LEFT_SIDE.fullmatch(text)):
        raise _unlike(f"the left side {text.strip()!r} is not a label in brackets", format)
    return format.labels.read(found[1])


def _own_labels(fields: dict[str, str], format: Format) -> tuple[Label, str, str]:
    source, target = (_OWN_LABEL.fullmatch(fields[side]) for side in ("source", "target"))
    if source and target:
        return format.labels.read(f"{source[2]}][{target[2]}"), source[1], target[1]
    if source or target:
        raise _unlike("only one side ends in a label", format)
    # The line is from a phrase table.
    return X, fields["source"], fields["target"]


@_remember
def _symbol(text: str, side: Side, format: Format) -> str | _Gap:
    """A gap, or a word as a grammar stores it."""
    if not (found := re.fullmatch(side.pattern, text)):
        return escape(side.words.read(text))
    label, number = map(found.groupdict().get, ("label", "number"))
    return _Gap(text, format.labels.read(label) if label else None, int(number) if number else None)


@_remember
def _source(text: str, format: Format) -> _Source:
    symbols: list[str] = []
    gaps: dict[int, _Gap] = {}
    for place, word in enumerate(_split(text)):
        if isinstance(symbol := _symbol(word, format.source, format), _Gap):
            gaps[place] = (
                symbol if symbol.number is not None else symbol._replace(number=len(gaps) + 1)
            )
            symbol = f"[{len(gaps)}]"
        symbols.append(symbol)
    if not symbols:
        raise ValueError("the source side is empty")
    if len({gap.number for gap in gaps.values()}) < len(gaps):
        raise ValueError("two gaps of the source side have the same number")
    pairs = [gap.label or X for gap in gaps.values()]
    labels = " ".join([p.source for p in pairs]), " ".join([p.target for p in pairs])
    stored = " ".join(symbols)
    key = hashlib.blake2b("\n".join([stored, *labels]).encode(), digest_size=8).digest()
    return _Source(stored, len(symbols), gaps, labels, int.from_bytes(key))


def _target(
    text: str, source: _Source, links: Sequence[tuple[int, int]], format: Format
) -> tuple[list[str], list[int]]:
    """The symbols, with gaps numbered in source order, and the places of the gaps."""
    symbols: list[str] = []
    places: list[int] = []
    free = {i: (n, gap) for n, (i, gap) in enumerate(source.gaps.items(), 1)}
    for place, word in enumerate(_split(text)):
        if isinstance(symbol := _symbol(word, format.target, format), _Gap):
            if "label" in format.fields:
                partners = [i for i, (_, gap) in free.items() if gap.number == symbol.number]
            else:
                partners = [i for i in free if (i, place) in links]
            if len(partners) != 1:
                raise _unlike(f"the target gap {word} has no source gap of its own", format)
            number, partner = free.pop(partners[0])
            if symbol.label not in (None, partner.label):
                raise ValueError(f"the gap {partner.text} is {word} on the target side")
            places.append(place)
            symbol = f"[{number}]"
        symbols.append(symbol)
    for _, gap in free.values():
        raise _unlike(f"the source gap {gap.text} is not on the target side", format)
    return symbols, places


@_remember
def _link(text: str) -> tuple[int, int]:
    if not (found := _LINK.fullmatch(text)):
        raise ValueError(f"{text!r} is not a link such as 0-1")
    return int(found[1]), int(found[2])


def _numbers(fields: dict[str, str]) -> tuple[int | None, _Features]:
    """The count and the features."""
    if "count" in fields:
        return _count(fields["count"].strip(" ")), _Features((), [])
    if "scores" in fields:
        return _scores(fields)
    text = fields.get("features", "")
    if "=" not in text and ";" not in text:
        values = _floats(_split(text))
        return None, _Features(("",) * len(values), values)
    pairs = [item.rpartition("=") for item in _split(_SEMICOLON.sub(" ", text))]
    counts = [_count(value) for name, _, value in pairs if name == COUNT_FEATURE]
    pairs = [pair for pair in pairs if pair[0] != COUNT_FEATURE]
    features = _Features(tuple([pair[0] for pair in pairs]), _floats([pair[2] for pair in pairs]))
    return counts[0] if counts else None, features


def _scores(fields: dict[str, str]) -> tuple[int | None, _Features]:
    scores, counts = (_floats(_split(fields.get(name, ""))) for name in ("scores", "counts"))
    if (lowest := min(scores + counts, default=0)) < 0:
        raise ValueError(f"{lowest:g} is negative, and Moses's scores and counts cannot be")
    if len(sparse := _split(fields.get("sparse", ""))) % 2:
        raise ValueError("the sparse features are not pairs of a name and a value")
    logs = [math.log(score) if score else _LOG_OF_ZERO for score in scores]
    features = _Features(("",) * len(logs) + tuple(sparse[::2]), logs + _floats(sparse[1::2]))
    if len(counts) < 3 or not counts[2]:
        return None, features
    # Moses shares one count among the rules of a phrase, so it can be a fraction.
    return _count(str(max(1, round(counts[2])))), features


@_remember
def _columns(names: tuple[str, ...]) -> list[str]:
    dense = map(DENSE.format, range(len(names)))
    columns = [FEATURE_NAMES.read(name) if name else next(dense) for name in names]
    if len(set(columns)) < len(columns):
        raise ValueError(f"the feature {max(columns, key=columns.count)} is given twice")
    return columns


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**63):
        raise ValueError(f"the count {text!r} is not a whole number below 2^63")
    return int(text)


def _floats(texts: Sequence[str]) -> list[float]:
    try:
        values = list(map(float, texts))
        if sum(map(abs, values)) <= _LARGEST:
            return values
    except ValueError:
        pass
    return list(map(_float, texts))


def _float(text: str) -> float:
    try:
        if abs(value := float(text)) <= _LARGEST:
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a finite number")


def _split(text: str) -> list[str]:
    """At spaces only: `str.split` would also divide a word at U+0085 or U+00A0."""
    return list(filter(None, text.split(" ")))


def _unlike(cause: str, format: Format) -> ValueError:
    return ValueError(f"{cause}. A {format.name} rule looks like `{format.example}`")
