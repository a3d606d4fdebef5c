"""Discounted relative frequencies of labels in hashed contexts, summed by the shuffle."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..index import mix
from ..jobs import Job
from ..shuffle import KEY, Run, Share, reduce_runs, stable_order
from ..table import COUNT
from ..tally import group

#: A context's first entry has no label, and its `share` is what discounting has left over. The
#: others are its labels, the commonest first.
ENTRY = np.dtype([("label", np.int64), ("share", np.float32)])
_KEYS, _ENTRIES = "keys", "entries"
_mix = mix.py_func  # type: ignore[attr-defined]


class Estimates(NamedTuple):
    #: The sorted context of each entry.
    keys: np.ndarray
    entries: np.ndarray


def as_run(contexts: np.ndarray, labels: np.ndarray, counts: np.ndarray | None = None) -> pa.Table:
    """One row for each context and label."""
    ids, firsts = group(_mix(contexts, labels.view(np.uint64)))
    order = stable_order(contexts[firsts])
    rows, sums = firsts[order], np.bincount(ids, counts, len(firsts))[order]
    return pa.table({KEY: contexts[rows], "label": labels[rows], COUNT: sums.astype(np.int64)})


def estimate(job: Job, title: str, runs: Sequence[Run], discount: float) -> Path:
    """A folder for `open_estimates`."""
    parts = [done.folder for done in reduce_runs(job, title, _estimate, [runs], discount)]
    return job.run(title, _join, [(parts,)])[0].folder


def open_estimates(folder: Path) -> Estimates:
    """They stay on disk, where all tasks share them."""
    keys, entries = (
        np.memmap(folder / _KEYS, np.uint64, "r"),
        np.memmap(folder / _ENTRIES, ENTRY, "r"),
    )
    return Estimates(np.asarray(keys), np.asarray(entries))


def _estimate(folder: Path, share: Share, discount: float) -> None:
    summed = as_run(*(column.to_numpy() for column in share.read().columns))
    contexts, labels, counts = (column.to_numpy() for column in summed.columns)
    ids, firsts = group(contexts)
    kept = np.maximum(counts - discount, 0)
    totals = np.bincount(ids, counts)
    rows, left_over = np.flatnonzero(kept), 1 - np.bincount(ids, kept) / totals
    heads = np.unique(ids[rows])
    entries = np.empty(len(heads) + len(rows), ENTRY)
    entries["label"] = np.append(np.full(len(heads), -1), labels[rows])
    entries["share"] = np.append(left_over[heads], kept[rows] / totals[ids[rows]])
    keys = np.append(contexts[firsts[heads]], contexts[rows])
    order = np.lexsort((entries["label"], -entries["share"], entries["label"] >= 0, keys))
    keys[order].tofile(folder / _KEYS)
    entries[order].tofile(folder / _ENTRIES)


def _join(folder: Path, parts: Sequence[Path]) -> None:
    # One more entry, of the highest key, ends every list and keeps the files from being empty.
    ends = np.full(1, np.iinfo(np.uint64).max), np.zeros(1, ENTRY)
    for name, end in zip((_KEYS, _ENTRIES), ends, strict=True):
        with (folder / name).open("wb") as file:
            file.writelines((part / name).read_bytes() for part in parts)
            file.write(end.tobytes())
