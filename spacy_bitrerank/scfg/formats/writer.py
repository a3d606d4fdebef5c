"""Rows of a grammar as lines of text.

Arrow splits and joins whole columns. Python sees only the distinct words and labels of a batch.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import count, takewhile
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import BitrerankError
from ..grammar import Label
from ..table import COUNT, ESCAPE, TEXT
from .dialects import COUNT_FEATURE, DENSE, FEATURE_NAMES, Format, Side, format_named

_BATCH = 50_000
#: Among more named features than this, those that are 0 are left out.
_FEW_FEATURES = 32
#: Moses reads a score as a float32, and we read it back as a float64.
_LOWEST_LOG, _HIGHEST_LOG = -700, 88
_remember = lru_cache(2**17)


class _Gaps(NamedTuple):
    """For each gap of one side: its rule, its number from 0, and its place among the symbols."""

    rows: np.ndarray
    numbers: np.ndarray
    places: np.ndarray


def write_rules(rows: pa.Table, features: Sequence[str], format: str, out: TextIO) -> None:
    """Write a line for each row. The rows have the columns of a grammar's parts."""
    dialect = format_named(format)
    rows = rows.select([*TEXT, COUNT, *features])
    for start in range(0, len(rows), _BATCH):
        (batch,) = rows.slice(start, _BATCH).combine_chunks().to_batches()
        lines = _lines(batch, features, dialect)
        out.write(_join_lists(np.array([0, len(lines)]), lines, "\n")[0].as_py())
        out.write("\n")


def _lines(batch: pa.RecordBatch, features: Sequence[str], format: Format) -> pa.Array:
    labels = [pc.split_pattern(batch[f"{side}_gaps"], " ") for side in ("source", "target")]
    source, source_gaps = _side(batch["source"], labels, format, format.source)
    target, target_gaps = _side(batch["target"], labels, format, format.target)
    fields = {"source": source, "target": target, "links": _or_null(batch["links"])}
    if "label" in format.fields:
        pairs = _join([batch["source_label"], batch["target_label"]])
        fields["label"] = _spelled(pairs, partial(_left_side, format))
    else:
        for name, side in (("source", format.source), ("target", format.target)):
            label = _spelled(batch[f"{name}_label"], side.words.write)
            fields[name] = _join([_or_null(fields[name]), _join(["[", label, "]"], "")])
        gap_links = _gap_links(source_gaps, target_gaps, len(batch))
        fields["links"] = _join([fields["links"], _or_null(gap_links)])
    fields |= _numbers(batch, features, format)

    # An empty field is written only if something follows it.
    columns = [fields[name] for name in format.fields]
    needed = pc.is_valid(columns[-1])
    for number in reversed(range(len(columns) - 1)):
        needed = pc.or_(pc.or_(needed, pc.is_valid(columns[number])), number < format.required)
        if columns[number].null_count:
            columns[number] = pc.coalesce(columns[number], pc.if_else(needed, "", None))
    return _join(columns, " ||| ")


def _side(
    column: pa.Array, labels: Sequence[pa.ListArray], format: Format, side: Side
) -> tuple[pa.Array, _Gaps]:
    lists = pc.split_pattern(column, " ")
    offsets, symbols = lists.offsets.to_numpy(), lists.values.dictionary_encode()
    distinct, ids = symbols.dictionary.to_pylist(), symbols.indices.to_numpy().copy()
    numbers = np.array([int(s[1:-1]) if s[:1] == "[" else 0 for s in distinct], np.int32)[ids] - 1
    at = np.flatnonzero(numbers >= 0)
    rows = offsets.searchsorted(at, "right") - 1
    gaps = _Gaps(rows, numbers[at], at - offsets[rows])

    chosen = labels[0].offsets.to_numpy()[rows] + gaps.numbers
    keys = _join([*(each.values.take(chosen) for each in labels), lists.values.take(at)])
    keys = keys.dictionary_encode()
    ids[at] = keys.indices.to_numpy() + len(distinct)
    spellings = [_word(side, symbol) for symbol in distinct]
    spellings += [_gap(format, side, key) for key in keys.dictionary.to_pylist()]
    return _join_lists(offsets, pa.array(spellings, pa.string()).take(ids)), gaps


@_remember
def _word(side: Side, stored: str) -> str:
    return side.words.write(stored.removeprefix(ESCAPE)) or side.empty


@_remember
def _gap(format: Format, side: Side, key: str) -> str:
    source, target, gap = key.split(" ")
    return side.gap.format(label=format.labels.write(Label(source, target)), number=gap[1:-1])


@_remember
def _left_side(format: Format, pair: str) -> str:
    return f"[{format.labels.write(Label(*pair.split(' ')))}]"


def _gap_links(source: _Gaps, target: _Gaps, size: int) -> pa.Array:
    offsets = source.rows.searchsorted(np.arange(size + 1))
    partners = np.empty_like(target.places)
    partners[offsets[target.rows] + target.numbers] = target.places
    return _join_lists(offsets, _join([_text(source.places), _text(partners)], "-"))


def _numbers(batch: pa.RecordBatch, features: Sequence[str], format: Format) -> dict[str, pa.Array]:
    """The fields that hold the count and the features. An empty one is null."""
    counts = _text(batch[COUNT])
    if "count" in format.fields:
        return {"count": counts.fill_null("0")}
    scores = "scores" in format.fields
    dense = list(takewhile(set(features).__contains__, map(DENSE.format, count())))
    if scores and not dense:
        dense = list(features)
    named = [name for name in features if name not in dense]

    def unnamed_column(name: str) -> pa.Array:
        values, ids = _values(batch, name)
        # Adding 0 turns -0 into 0.
        return (_exponentials(values, name) if scores else _text(format.sign * values + 0)).take(
            ids
        )

    def named_column(name: str) -> pa.Array:
        values, ids = _values(batch, name)
        text = _join([FEATURE_NAMES.write(name), _text(values)], " " if scores else "=")
        return (pc.if_else(values != 0, text, None) if len(named) > _FEW_FEATURES else text).take(
            ids
        )

    def field(columns: Sequence[pa.Array]) -> pa.Array:
        return _or_null(_join(columns)) if columns else pa.nulls(len(batch), pa.string())

    unnamed_text, named_text = list(map(unnamed_column, dense)), list(map(named_column, named))
    if scores:
        counts = pc.binary_join_element_wise("0 0", counts, " ")
        return {"scores": field(unnamed_text), "counts": counts, "sparse": field(named_text)}
    counts = pc.binary_join_element_wise(COUNT_FEATURE, counts, "=")
    return {"features": field([*unnamed_text, *named_text, counts])}


def _values(batch: pa.RecordBatch, name: str) -> tuple[np.ndarray, pa.Array]:
    """A feature's distinct values, which are usually few, and which of them each row has."""
    column = batch[name].cast(pa.float32(), safe=False).fill_null(0).dictionary_encode()
    values = column.dictionary.to_numpy()
    if not np.isfinite(values).all():
        raise BitrerankError(f"The feature {name} is not a finite number in every rule.")
    return values, column.indices


def _exponentials(values: np.ndarray, name: str) -> pa.Array:
    """With the digits of a float32, or more where the logarithm would not come back from those."""
    if values.max() > _HIGHEST_LOG:
        raise BitrerankError(
            f"The feature {name} reaches {values.max():g}, and a Moses score can stand for at most "
            f"{_HIGHEST_LOG}. Choose another format."
        )
    exact = np.exp(np.maximum(values, _LOWEST_LOG), dtype=np.float64)
    short = _text(exact.astype(np.float32))
    lossy = pc.not_equal(pc.ln(short.cast(pa.float64())).cast(pa.float32()), values)
    return pc.replace_with_mask(short, lossy, _text(pc.filter(exact, lossy)))


def _spelled(column: pa.Array, spell: Callable[[str], str]) -> pa.Array:
    encoded = column.dictionary_encode()
    return pa.array(map(spell, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _text(numbers: np.ndarray | pa.Array) -> pa.Array:
    return pc.cast(numbers, pa.string())


def _or_null(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(text, ""), None, text)


def _join(columns: Sequence[pa.Array | str], separator: str = " ") -> pa.Array:
    """Row by row, without the nulls."""
    if not all(getattr(column, "null_count", 0) for column in columns):
        return pc.binary_join_element_wise(*columns, separator, null_handling="skip")
    # Arrow drops a row of nothing but nulls, so lead with an empty string and cut its separator.
    return pc.utf8_slice_codeunits(_join(["", *columns], separator), len(separator))


def _join_lists(offsets: np.ndarray, values: pa.Array, separator: str = " ") -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), values), separator)
