"""The text columns of a rule table as numbers, without a Python object for each row."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .rows import Rows

Column: TypeAlias = pa.Array | pa.ChunkedArray
#: A source side that is one gap alone.
UNARY = "[1]"


def distinct(column: Column) -> tuple[pa.Array, np.ndarray]:
    """The values in order of appearance, and each row as an index into them."""
    coded = column.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    return coded.dictionary, coded.indices.to_numpy()


def split(column: Column) -> tuple[pa.Array, Rows]:
    """The distinct symbols, and each row's symbols as indices into them."""
    # Arrow splits an empty string into one symbol, and a null into none.
    lists = pc.split_pattern(pc.if_else(pc.equal(column, ""), None, column), " ")
    symbols, ids = distinct(pc.list_flatten(lists))
    return symbols, Rows.from_lengths(np.asarray(pc.list_value_length(lists).fill_null(0)), ids)


def is_gap(symbols: pa.Array) -> np.ndarray:
    return np.asarray(pc.starts_with(symbols, "["))


def label_ids(sources: Column, targets: Column) -> tuple[pa.Array, np.ndarray]:
    """`distinct` for pairs of labels. A space joins each pair, as no label has one."""
    return distinct(pc.binary_join_element_wise(sources, targets, " "))
