"""Counts of hashed things over a whole corpus, summed by the shuffle and looked up from disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from .index import Index
from .jobs import Job
from .shuffle import KEY, Run, Share, read_run, reduce_runs, write_run
from .table import COUNT

_KEYS, _COUNTS = "keys", "counts"
#: How many entries are mapped into memory at once.
_WINDOW = 2_000_000


def group(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`numbers`, and where each distinct key first occurs."""
    ids = numbers(keys)
    firsts = np.empty(ids.max(initial=-1) + 1, np.int64)
    firsts[ids[::-1]] = np.arange(len(ids) - 1, -1, -1)
    return ids, firsts


def totals(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each row, the sum of the counts of the rows with its key."""
    ids = numbers(keys)
    return np.bincount(ids, counts)[ids]


def summed(table: pa.Table) -> pa.Table:
    """One row for each key, in order. Integers are added up, and text is taken from the first."""
    keys = table[KEY].to_numpy()
    ids, firsts = group(keys)
    order = np.argsort(keys[firsts])
    return pa.table(
        {
            name: np.bincount(ids, column.to_numpy())[order].astype(np.int64)
            if column.type == pa.int64()
            else column.take(firsts[order])
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
    )


def sum_runs(job: Job, title: str, runs: Sequence[Run]) -> tuple[Path, list[Path]]:
    """A folder for `look_up`, and the files of summed rows that it was made from."""
    parts = [done.folder / COUNT for done in reduce_runs(job, title, _sum, [runs])]
    return job.run(title, _join, [(parts,)])[0].folder, parts


def _sum(folder: Path, share: Share) -> None:
    write_run(summed(share.read()), folder / COUNT)


def _join(folder: Path, parts: Sequence[Path]) -> None:
    with (folder / _KEYS).open("wb") as keys, (folder / _COUNTS).open("wb") as counts:
        for part in parts:
            table = read_run(part)
            keys.write(table[KEY].to_numpy().data)
            counts.write(table[COUNT].to_numpy().data)


def look_up(folder: Path, keys: np.ndarray) -> np.ndarray:
    """The count of each key, all of which have been counted."""
    ids, firsts = group(keys)
    order = np.argsort(keys[firsts])
    wanted, found = keys[firsts[order]], np.empty(len(firsts), np.int64)
    size, done = (folder / _KEYS).stat().st_size // 8, 0
    for start in range(0, size, _WINDOW):
        shape = min(_WINDOW, size - start)
        known = np.memmap(folder / _KEYS, np.uint64, "r", 8 * start, shape)
        counts = np.memmap(folder / _COUNTS, np.int64, "r", 8 * start, shape)
        stop = int(wanted.searchsorted(known[-1], "right"))
        found[order[done:stop]] = counts[known.searchsorted(wanted[done:stop])]
        done = stop
    return found[ids]


def numbers(keys: np.ndarray) -> np.ndarray:
    """The number of each key among the distinct ones, in order of appearance."""
    return Index(len(keys)).add(keys.astype(np.int64))
