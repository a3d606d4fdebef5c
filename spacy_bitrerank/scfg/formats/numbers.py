"""The fields of a block of rules that hold counts and features."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import distinct
from ..tokens import Fault, Tokens, as_floats, refuse
from .dialects import COUNT_FEATURE, DENSE, FEATURE_NAMES, Format, check_width

#: What Moses makes of a score of 0.
_LOG_OF_ZERO = -100.0
_LARGEST = float(np.finfo(np.float32).max)


class _Cells(NamedTuple):
    """Feature values in the order of the file, each with its row and an index into `columns`."""

    columns: list[str]
    ids: np.ndarray
    rows: np.ndarray
    values: np.ndarray


def read_numbers(
    fields: Mapping[str, Tokens], format: Format, known: Sequence[str]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The counts, with 0 for none, and a column for each feature, the `known` ones first."""
    if "count" in fields:
        return _counts(Tokens.single(fields["count"].joined())), {}
    counts, cells = _scores(fields) if "scores" in fields else _features(fields["features"], format)
    return counts, _spread(cells, len(counts), known)


def _features(items: Tokens, format: Format) -> tuple[np.ndarray, _Cells]:
    texts, ids = distinct(items.texts)
    # cdec also divides features with semicolons.
    if pc.match_substring(texts, ";").true_count:
        items = Tokens.split(pc.replace_substring_regex(items.joined(), "([0-9]);", r"\1 "))
        texts, ids = distinct(items.texts)
    halves = pc.split_pattern(texts, "=", max_splits=1, reverse=True)
    bounds = halves.offsets.to_numpy()
    names = pc.if_else(np.diff(bounds) == 2, halves.values.take(bounds[:-1]), "")
    numbers = halves.values.take(bounds[1:] - 1)

    is_count = np.asarray(pc.equal(names, COUNT_FEATURE))[ids]
    counts = _counts(Tokens(items.where(is_count).offsets, numbers.take(ids[is_count])))
    ids, rows = ids[~is_count], items.rows[~is_count]
    values = _finite(numbers, ids, rows)
    names, name_ids = distinct(names)
    return counts, _cells(names, name_ids[ids], rows, values, format.sign)


def _scores(fields: Mapping[str, Tokens]) -> tuple[np.ndarray, _Cells]:
    scores, counts, sparse = fields["scores"], fields["counts"], fields["sparse"]
    logs = _unsigned(scores)
    logs = np.log(logs, out=np.full(len(logs), _LOG_OF_ZERO), where=logs > 0)
    _unsigned(counts)
    refuse(
        sparse.lengths % 2 > 0, lambda _: "the sparse features are not pairs of a name and a value"
    )
    names, values = (sparse.where(sparse.places % 2 == half) for half in (0, 1))
    # A name is never empty, so the empty one comes first and stands for the scores.
    texts, ids = distinct(pa.concat_arrays([pa.array([""]), names.texts]))
    ids, rows = np.append(np.zeros(len(logs), int), ids[1:]), np.append(scores.rows, names.rows)
    order = np.argsort(rows, kind="stable")
    numbers = np.append(logs, _finite(*distinct(values.texts), values.rows))
    cells = _cells(texts, ids[order], rows[order], numbers[order])
    return _counts(counts.where(counts.places == 2), _share), cells


def _unsigned(tokens: Tokens) -> np.ndarray:
    values = _finite(*distinct(tokens.texts), tokens.rows)
    tokens.refuse(
        values < 0,
        lambda text: f"{float(text):g} is negative, and Moses's scores and counts cannot be",
    )
    return values


def _finite(texts: pa.Array, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    values = as_floats(texts)[ids]
    bad = ~(np.abs(values) <= _LARGEST)
    refuse(bad, lambda n: f"{texts[ids[n]].as_py()!r} is not a finite number", rows)
    return values


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**63):
        raise ValueError(f"the count {text!r} is not a whole number below 2^63")
    return int(text)


def _share(text: str) -> int:
    """Moses shares one count among the rules of a phrase, so it can be a fraction."""
    return _count(str(max(1, round(float(text))))) if float(text) else 0


def _counts(tokens: Tokens, read: Callable[[str], int] = _count) -> np.ndarray:
    """The first of each row, or 0."""
    found, ids = tokens.read(read)
    counts, given = np.zeros(len(tokens.lengths), np.int64), tokens.lengths > 0
    counts[given] = np.array(found, np.int64)[ids[tokens.offsets[:-1][given]]]
    return counts


def _cells(
    names: pa.Array, ids: np.ndarray, rows: np.ndarray, values: np.ndarray, sign: int = 1
) -> _Cells:
    """A value with an empty name is named by its place among those of its row."""
    unnamed = np.asarray(pc.equal(names, ""))[ids]
    sizes = np.bincount(rows[unnamed])
    ids[unnamed] = np.arange(sizes.sum()) + np.repeat(len(names) + sizes - sizes.cumsum(), sizes)
    columns = [*map(FEATURE_NAMES.read, names.to_pylist())]
    columns += map(DENSE.format, range(sizes.max(initial=0)))
    # Adding 0 turns -0 into 0.
    return _Cells(columns, ids, rows, np.where(unnamed, sign * values + 0, values))


def _spread(cells: _Cells, size: int, known: Sequence[str]) -> dict[str, np.ndarray]:
    columns = {name: number for number, name in enumerate(known)}
    numbers = np.zeros(len(cells.columns), np.int64)
    for id_ in pc.unique(cells.ids).to_pylist():
        numbers[id_] = columns.setdefault(cells.columns[id_], len(columns))
        try:
            check_width(len(columns))
        except ValueError as error:
            raise Fault(cells.rows[np.argmax(cells.ids == id_)], str(error)) from None
    places = numbers[cells.ids] * size + cells.rows
    # Where two values share a place, one finds the other's number there.
    matrix, order = np.zeros(len(columns) * size, np.int32), np.arange(len(places))
    matrix[places] = order
    refuse(
        matrix[places] != order,
        lambda n: f"the feature {cells.columns[cells.ids[n]]} is given twice",
        cells.rows,
    )
    values = matrix.view(np.float32)
    values[places] = cells.values
    return dict(zip(columns, values.reshape(len(columns), size), strict=True))
