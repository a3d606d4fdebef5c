"""Bringing the rows with equal keys together, in bounded memory.

Map tasks write *runs*: Arrow files sorted by a 64-bit hash. Each reduce task takes one range of
hashes from every run. Where there are many runs, they are first regrouped into narrower ones, so
that the number of reads grows with the rows and not with their square. Ranges depend on the data
alone, and so the output does not depend on the workers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .jobs import Done, Job

KEY = "key"
#: About how many rows a task holds at once.
TASK_ROWS = 200_000
#: The most runs that a task reads.
FAN_IN = 128
_HALF = 32


class Run(NamedTuple):
    path: Path
    rows: int


class Share(NamedTuple):
    """The rows of some runs whose keys are from `low` up to `high`."""

    runs: tuple[Run, ...]
    low: int = 0
    high: int = 2**64

    def read(self) -> pa.Table:
        """Run after run. A column that a run lacks is null."""
        bounds = np.array([self.low, self.high - 1], np.uint64)
        pieces = []
        for run in self.runs:
            batch = _mapped(run.path)
            keys = batch[KEY].to_numpy()
            start, stop = keys.searchsorted(bounds[0]), keys.searchsorted(bounds[1], "right")
            # A copy, so that the file need not stay mapped.
            pieces.append(pa.table(pa.concat_batches([batch[start:stop]])))
        return pa.concat_tables(pieces, promote_options="default").combine_chunks()

    def cut(self, ways: int) -> Iterator["Share"]:
        step = (self.high - self.low) >> _HALF
        edges = (self.low + (step * n // ways << _HALF) for n in range(ways + 1))
        return (Share(self.runs, low, high) for low, high in pairwise(edges))


def stable_order(keys: np.ndarray) -> np.ndarray:
    """What sorts 64-bit keys by their upper halves, which is all that a run needs."""
    # Sorting plain numbers is several times as fast as a stable `argsort`.
    lower = np.uint64(2**_HALF - 1)
    return (np.sort(keys & ~lower | np.arange(len(keys), dtype=np.uint64)) & lower).view(np.int64)


def read_run(path: Path) -> pa.Table:
    return pa.table(_mapped(path))


def _mapped(path: Path) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).get_batch(0)


def write_run(table: pa.Table, sink: Path | pa.NativeFile) -> int:
    """Write rows, which the shuffle needs in the order of `KEY`, and return their number."""
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_batch(pa.record_batch(columns, schema=table.schema))
    return len(table)


def run_path(folder: Path, number: int = 0) -> Path:
    return folder / f"{number}.arrow"


def runs_of(done: Iterable[Done]) -> list[Run]:
    """The runs of tasks that have listed the rows of each under `runs` in their result."""
    return [
        Run(run_path(folder, number), rows)
        for folder, result in done
        for number, rows in enumerate(result["runs"])
    ]


def reduce_runs(
    job: Job, title: str, function: Callable[..., Any], runs: Sequence[Run], *arguments: Any
) -> list[Done]:
    """Call `function(folder, share, *arguments)` in the order of the keys, and delete the runs."""
    groups = [Share(tuple(runs))]
    while len(groups[0].runs) > FAN_IN:
        groups = _narrower(job, groups)
    shares = [
        share
        for group in groups
        for share in group.cut(sum(run.rows for run in group.runs) // TASK_ROWS + 1)
    ]
    done = job.run(title, function, [(share, *arguments) for share in shares])
    _delete(groups)
    return done


def _narrower(job: Job, groups: Sequence[Share]) -> list[Share]:
    size = len(groups[0].runs)
    ways = min(FAN_IN, -(-size // FAN_IN))
    starts = range(0, size, ways)
    parts = [part for group in groups for part in group.cut(ways)]
    tasks = [(part._replace(runs=part.runs[n : n + ways]),) for part in parts for n in starts]
    merged = iter(runs_of(job.run("Sorting", _merge, tasks)))
    _delete(groups)
    return [part._replace(runs=tuple(next(merged) for _ in starts)) for part in parts]


def _merge(folder: Path, share: Share) -> dict[str, Any]:
    table = share.read()
    order = stable_order(table[KEY].to_numpy())
    return {"runs": [write_run(table.take(order), run_path(folder))]}


def _delete(groups: Iterable[Share]) -> None:
    for group in groups:
        for run in group.runs:
            run.path.unlink(missing_ok=True)
