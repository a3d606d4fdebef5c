"""Arrow's strings as rows of bytes, and what kernels do with those: copy, number and hash."""

from typing import Any

import numpy as np
import pyarrow as pa
from numba import void
from numba.core import cgutils
from numba.extending import intrinsic

from .index import SEED, mix
from .kernels import in_place, inlined
from .rows import Rows

SPACE, TAB, ZERO = b" \t0"
PADDING = 16


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    """Without a copy, if it is so already. An empty column may have no piece at all."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def as_bytes(strings: pa.Array | pa.ChunkedArray) -> Rows:
    """Without a copy, if they are in one piece. The arrays are read-only."""
    if isinstance(strings, pa.ChunkedArray):
        strings = in_one_piece(strings)
    _, offsets, values = strings.buffers()
    found = Rows(
        np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset),
        np.frombuffer(values or b"", np.uint8),
    )
    # Numba would otherwise compile a kernel once for each kind of buffer.
    found.offsets.flags.writeable = found.values.flags.writeable = False
    return found


def as_strings(rows: Rows) -> pa.Array:
    buffers = pa.py_buffer(rows.offsets), pa.py_buffer(rows.values)
    return pa.StringArray.from_buffers(rows.size, *buffers)


@inlined
def hash_bytes(text: np.ndarray, start: int, stop: int) -> np.uint64:
    state, eight = SEED, np.uint64(0)
    for place in range(start, stop):
        eight = eight << np.uint64(8) | np.uint64(text[np.uint64(place)])
        if (place - start) & 7 == 7:
            state, eight = mix(state, eight), np.uint64(0)
    return mix(state, eight)


@in_place
def hash_all(text: np.ndarray, starts: np.ndarray, stops: np.ndarray, out: np.ndarray) -> None:
    for number in range(len(out)):
        out[number] = hash_bytes(text, starts[number], stops[number])


@inlined
def put(out: np.ndarray, at: int, text: np.ndarray, start: int, stop: int) -> int:
    """Copy bytes to `out[at:]`, and return where they end."""
    # Unsigned indices spare the test for negative ones.
    for step in range(stop - start):
        out[np.uint64(at + step)] = text[np.uint64(start + step)]
    return at + stop - start


@intrinsic
def _copy_block(_context: Any, out: Any, at: Any, text: Any, start: Any) -> Any:
    types = out, at, text, start

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to, source = (
            builder.gep(
                context.make_array(types[n])(context, builder, arguments[n]).data,
                [arguments[n + 1]],
            )
            for n in (0, 2)
        )
        cgutils.raw_memcpy(builder, to, source, cgutils.intp_t(PADDING), 1)

    return void(*types), build


@inlined
def put_padded(out: np.ndarray, at: int, text: np.ndarray, start: int, stop: int) -> int:
    """`put` for arrays with `PADDING` bytes to spare, which takes one step for most words."""
    for step in range(0, stop - start, PADDING):
        _copy_block(out, at + step, text, start + step)  # type: ignore[call-arg]
    return at + stop - start


@inlined
def put_byte(out: np.ndarray, at: int, byte: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@inlined
def put_number(out: np.ndarray, at: int, number: int) -> int:
    if number < 10:
        return put_byte(out, at, ZERO + number)
    power = 10
    while power * 10 <= number:
        power *= 10
    while power:
        at, power = put_byte(out, at, ZERO + number // power % 10), power // 10
    return at
