"""Lines of text as rows of a grammar.

Arrow and NumPy work on whole columns. Python sees only the distinct words and labels of a block.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import count, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import BitrerankError
from ..columns import distinct
from ..grammar import Label, X
from ..index import ABSENT, Index, pack
from ..shuffle import KEY
from ..table import COUNT, TEXT, escape
from ..tokens import Fault, Tokens, parse_in_order, refuse
from .dialects import Format, Side
from .numbers import read_numbers

BLOCK_LINES = 20_000
_OWN_COLUMNS = (*TEXT, COUNT, KEY)
_LEFT_SIDE = re.compile(r"\[([^ ]+)\]")
_OWN_LABEL = r"^\[[^\[\]]+\]$"
_LINK = re.compile("([0-9]+)-([0-9]+)")
#: In place of a gap's number.
_WORD, _UNNUMBERED = -2, -1
#: Numbers are cut to this, which is past the end of any side.
_HIGHEST = 2**31 - 1
_remember = lru_cache(2**17)


class _Symbol(NamedTuple):
    #: As a grammar stores it.
    word: str = ""
    number: int = _WORD
    #: Both halves are empty if it has no label.
    source_label: str = ""
    target_label: str = ""


class _Side(NamedTuple):
    symbols: Tokens
    #: The distinct words, and which of them each symbol is.
    words: pa.Array
    ids: np.ndarray
    #: For each symbol its index in `gaps`, or ABSENT.
    gap_at: np.ndarray
    gaps: Tokens
    numbers: np.ndarray
    #: The source labels of the gaps, and their target labels.
    labels: list[pa.Array]

    def stored(self, order: np.ndarray) -> pa.Array:
        """The text, given the place of each gap among those of the source side."""
        ids = self.ids.copy()
        ids[self.gap_at != ABSENT] = len(self.words) + order
        gaps = pa.array([f"[{n + 1}]" for n in range(order.max(initial=0) + 1)])
        return Tokens(self.symbols.offsets, pa.concat_arrays([self.words, gaps]).take(ids)).joined()


def read_rows(lines: Iterable[str], format: Format, name: str, first: int = 1) -> pa.Table:
    """The rules of the file `name` from line `first`, each with a hash of its source side."""
    lines = iter(lines)
    tables: list[pa.Table] = []
    features: list[str] = []
    for number in count(first, BLOCK_LINES):
        block = pa.array(list(islice(lines, BLOCK_LINES)), pa.string())
        if tables and not len(block):
            break
        trimmed = pc.ascii_ltrim(block, " \t")
        is_comment = np.asarray(pc.starts_with(trimmed, "#"))
        if "label" not in format.fields:
            is_comment = is_comment & ~np.asarray(pc.match_substring(block, "|||"))
        kept = np.flatnonzero(np.asarray(pc.not_equal(trimmed, "")) & ~is_comment)
        try:
            tables.append(parse_in_order(partial(_rules, format, features), block.take(kept)))
        except Fault as fault:
            line = number + kept[fault.row]
            raise BitrerankError(f"{name}, line {line}: {fault.cause}.") from None
        features = tables[-1].column_names[len(_OWN_COLUMNS) :]
    rows = pa.concat_tables(tables, promote_options="default")
    filled = [rows[name].fill_null(0) for name in features]
    return pa.table([*rows.select(_OWN_COLUMNS).columns, *filled], rows.column_names)


def _rules(format: Format, features: Sequence[str], lines: pa.Array) -> pa.Table:
    fields = _fields(Tokens.split(lines), format)
    if "label" in fields:
        labels, ids = Tokens.single(fields["label"].joined()).read(partial(_left_side, format))
    else:
        (fields["source"], one), (fields["target"], other) = (
            _cut_label(fields[side]) for side in ("source", "target")
        )
        pairs = Tokens.single(pc.binary_join_element_wise(one, other, " "))
        labels, ids = pairs.read(partial(_own_labels, format))
    left_sides = [_strings(label[half] for label in labels).take(ids) for half in (0, 1)]

    source = _side(fields["source"], format.source, format)
    refuse(source.symbols.lengths == 0, lambda _: "the source side is empty")
    numbers = np.where(source.numbers == _UNNUMBERED, source.gaps.places + 1, source.numbers)
    by_number = Index()
    source.gaps.refuse(
        by_number.add(pack(source.gaps.rows, numbers)) != np.arange(len(numbers)),
        lambda _: "two gaps of the source side have the same number",
    )
    links = fields.get("links") or Tokens(np.zeros(len(lines) + 1, int), _strings([]))
    ends, ids = links.read(_link)
    links = Tokens(links.offsets, _strings(f"{i}-{j}" for i, j in ends).take(ids))
    places = np.array([[min(end, _HIGHEST) for end in link] for link in ends], int)
    places = places.reshape(-1, 2)[ids].T
    target = _side(fields["target"], format.target, format)

    sides = source, target
    fits = (places < [side.symbols.lengths[links.rows] for side in sides]).all(axis=0)
    # The gap at each end of each link.
    touched = np.array(
        [
            side.gap_at[side.symbols.offsets[links.rows[fits]] + place[fits]]
            for side, place in zip(sides, places, strict=True)
        ]
    )
    if "label" in fields:
        found = by_number.find(pack(target.gaps.rows, target.numbers))
        candidates = np.array([found, np.arange(len(found))])
    else:
        candidates = touched[:, np.unique(pack(*touched[::-1]), return_index=True)[1]]
    partners = _pair(source, target, candidates[:, (candidates != ABSENT).all(axis=0)], format)
    links.refuse(~fits, lambda link: f"the link {link} points past the end of a side")
    counts, columns = read_numbers(fields, format, features)

    text = source.stored(source.gaps.places)
    gap_labels = [Tokens(source.gaps.offsets, half).joined() for half in source.labels]
    own = (
        *left_sides,
        text,
        target.stored(source.gaps.places[partners]),
        *gap_labels,
        links.where((touched == ABSENT).all(axis=0)).joined(),
        pa.array(counts, mask=counts == 0),
        _keys(pc.binary_join_element_wise(text, *gap_labels, "\n")),
    )
    return pa.table([*own, *columns.values()], [*_OWN_COLUMNS, *columns])


def _fields(tokens: Tokens, format: Format) -> dict[str, Tokens]:
    """Every field of the format. One that a line lacks is empty."""
    is_bar = np.array(pc.equal(tokens.texts, "|||"))
    starts, ends = tokens.offsets[:-1], tokens.offsets[1:]
    is_bar[starts] = False
    bars = np.append(np.flatnonzero(is_bar), len(is_bar))
    firsts = bars.searchsorted(tokens.offsets)
    sizes = np.diff(firsts) + 1
    # The peers allow further fields, for trees and properties.
    too_many = (sizes > format.required) & (len(format.fields) == format.required)
    refuse(
        (sizes < format.required) | too_many,
        lambda row: _unlike(f"this has {sizes[row]} field(s)", format),
    )
    fields = {}
    for number, name in enumerate(format.fields):
        stops = np.minimum(bars.take(firsts[:-1] + number, mode="clip"), ends)
        fields[name] = tokens.between(np.minimum(starts, stops), stops)
        starts = stops + 1
    return fields


@_remember
def _left_side(format: Format, text: str) -> Label:
    if not (found := _LEFT_SIDE.fullmatch(text)):
        raise ValueError(_unlike(f"the left side {text!r} is not a label in brackets", format))
    return format.labels.read(found[1])


def _cut_label(side: Tokens) -> tuple[Tokens, pa.Array]:
    """The side without the label at its end, and that label or an empty string."""
    starts, stops = side.offsets[:-1], side.offsets[1:]
    last = side.between(np.maximum(starts, stops - 1), stops).joined()
    is_label = np.asarray(pc.match_substring_regex(last, _OWN_LABEL))
    return side.between(starts, stops - is_label), pc.if_else(is_label, last, "")


@_remember
def _own_labels(format: Format, pair: str) -> Label:
    source, target = pair.split(" ")
    if source and target:
        return format.labels.read((source + target)[1:-1])
    if source or target:
        raise ValueError(_unlike("only one side ends in a label", format))
    # The line is from a phrase table.
    return X


def _side(tokens: Tokens, side: Side, format: Format) -> _Side:
    symbols, ids = tokens.read(partial(_symbol, side, format))
    words, numbers, *labels = (list(map(attrgetter(name), symbols)) for name in _Symbol._fields)
    number = np.array(numbers, int)[ids]
    is_gap = number != _WORD
    gap_at = np.where(is_gap, np.cumsum(is_gap) - 1, ABSENT)
    halves = [_strings(half).take(ids[is_gap]) for half in labels]
    return _Side(tokens, _strings(words), ids, gap_at, tokens.where(is_gap), number[is_gap], halves)


@_remember
def _symbol(side: Side, format: Format, text: str) -> _Symbol:
    if not (found := re.fullmatch(side.pattern, text)):
        return _Symbol(escape(side.words.read(text)))
    label, number = map(found.groupdict().get, ("label", "number"))
    halves = format.labels.read(label) if label else ()
    return _Symbol("", min(int(number), _HIGHEST) if number else _UNNUMBERED, *halves)


def _pair(source: _Side, target: _Side, candidates: np.ndarray, format: Format) -> np.ndarray:
    """The source gap of each target gap, given the pairs of the two that could go together."""
    partners = np.zeros(len(target.numbers), int)
    free = np.ones(len(source.numbers), bool)
    theirs, own = (pc.binary_join_element_wise(*side.labels, " ") for side in (source, target))

    def relabelled(gaps: np.ndarray, n: int) -> str:
        before, after = source.gaps.texts[partners[gaps[n]]], target.gaps.texts[gaps[n]]
        return f"the gap {before} is {after} on the target side"

    # The first gap of every rule chooses, then the second, and so on.
    for turn in range(target.gaps.lengths.max(initial=0)):
        choosing = target.gaps.places == turn
        chosen, gaps = candidates[:, free[candidates[0]] & choosing[candidates[1]]]
        target.gaps.refuse(
            choosing & (np.bincount(gaps, minlength=len(partners)) != 1),
            lambda gap: _unlike(f"the target gap {gap} has no source gap of its own", format),
        )
        partners[gaps], free[chosen] = chosen, False
        labels = theirs.take(chosen), own.take(gaps)
        wrong = np.asarray(pc.and_(pc.not_equal(*labels), pc.not_equal(labels[1], " ")))
        refuse(wrong, partial(relabelled, gaps), target.gaps.rows[gaps])
    source.gaps.refuse(
        free, lambda gap: _unlike(f"the source gap {gap} is not on the target side", format)
    )
    return partners


def _link(text: str) -> tuple[int, int]:
    if not (found := _LINK.fullmatch(text)):
        raise ValueError(f"{text!r} is not a link such as 0-1")
    return int(found[1]), int(found[2])


def _keys(sources: pa.Array) -> np.ndarray:
    texts, ids = distinct(sources.cast(pa.binary()))
    digests = [hashlib.blake2b(text, digest_size=8).digest() for text in texts.to_pylist()]
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)[ids]


def _strings(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.string())


def _unlike(cause: str, format: Format) -> str:
    return f"{cause}. A {format.name} rule looks like `{format.example}`"
