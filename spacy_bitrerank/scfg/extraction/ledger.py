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

_SLOTS, _PROBES = 2**17, 64
NEW, COUNTED, REPEATED = range(3)


class Ledger(NamedTuple):
    #: A slot holds a row's number plus one.
    slots: np.ndarray
    keys: np.ndarray
    counts: np.ndarray
    text: Rows
    size: np.ndarray
    #: A key counts once on each occasion other than 0. Each row has the last on which it did.
    occasion: np.ndarray
    occasions: np.ndarray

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
        np.zeros(1, np.int64),
        np.empty(rows, np.int32),
    )


@inlined
def enter(ledger: Ledger, key: np.uint64) -> tuple[int, int]:
    """Count a key, and return its row and what happened. A NEW row's text must be written."""
    occasion, slot = ledger.occasion[0], key % np.uint64(_SLOTS)
    for _ in range(_PROBES):
        row = ledger.slots[slot] - 1
        is_current = occasion and row >= 0 and ledger.occasions[row] == occasion
        if row >= 0 and ledger.keys[row] == key:
            if is_current:
                return row, REPEATED
            ledger.counts[row], ledger.occasions[row] = ledger.counts[row] + 1, occasion
            return row, COUNTED
        if not is_current:
            break
        # What this occasion has seen must not be forgotten.
        slot = (slot + np.uint64(1)) % np.uint64(_SLOTS)
    row = ledger.size[0]
    ledger.slots[slot] = ledger.size[0] = row + 1
    ledger.keys[row], ledger.counts[row], ledger.occasions[row] = key, 1, occasion
    return row, NEW


@inlined
def written(ledger: Ledger) -> int:
    return np.int64(ledger.text.offsets[ledger.size[0]])  # type: ignore[return-value]
