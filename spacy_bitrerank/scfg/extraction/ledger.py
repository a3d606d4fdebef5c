"""Counting things by their hashes inside a kernel, so that few need their text written.

Only recent keys are remembered, in a table that fits the processor's cache. A key may thus have
several rows, which the shuffle adds up like those of other tasks.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..kernels import inlined
from ..rows import Rows
from ..strings import as_strings

_SLOTS = 2**17


class Ledger(NamedTuple):
    #: A slot holds a row's number plus one.
    slots: np.ndarray
    keys: np.ndarray
    counts: np.ndarray
    text: Rows
    size: np.ndarray

    def clear(self) -> None:
        self.slots[:] = self.size[:] = 0

    def strings(self) -> pa.Array:
        return as_strings(self.text.part(0, self.size[0]))


def new_ledger(rows: int, n_bytes: int) -> Ledger:
    return Ledger(
        np.zeros(_SLOTS, np.int32),
        np.empty(rows, np.uint64),
        np.empty(rows, np.int32),
        Rows.room(rows, n_bytes, np.uint8),
        np.zeros(1, np.int64),
    )


@inlined
def enter(ledger: Ledger, key: np.uint64) -> int:
    """Count a key, and return its row. If the count is now 1, the row's text must be written."""
    slot = key % np.uint64(_SLOTS)
    row = ledger.slots[slot] - 1
    if row >= 0 and ledger.keys[row] == key:
        ledger.counts[row] += 1
        return row
    row = ledger.size[0]
    ledger.slots[slot] = ledger.size[0] = row + 1
    ledger.keys[row], ledger.counts[row] = key, 1
    return row


@inlined
def written(ledger: Ledger) -> int:
    return np.int64(ledger.text.offsets[ledger.size[0]])  # type: ignore[return-value]
