"""Bringing the rows with equal keys together, in bounded memory.

Map tasks write *runs*: Arrow files sorted by a 64-bit hash. Each reduce task takes one range of
hashes from every run. Where there are many runs, they are first regrouped into narrower ones, so
that the number of reads grows with the rows and not with their square. Ranges depend on the data
alone, and so the output does not depend on the workers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .jobs import Done, Job
from .strings import in_one_piece

KEY, RUNS = "key", "runs"
#: About how many rows a task holds at once.
TASK_ROWS = 100_000
#: The most runs that a task reads. Beyond this, reading slivers costs more than regrouping.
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
    columns = list(map(in_one_piece, table.columns))
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_batch(pa.record_batch(columns, schema=table.schema))
    return len(table)


def run_path(folder: Path, number: int = 0, kind: str = RUNS) -> Path:
    return folder / f"{kind}-{number}.arrow"


def runs_of(done: Iterable[Done], kind: str = RUNS) -> list[Run]:
    """The runs of tasks whose result lists the rows of each under `kind`."""
    return [
        Run(run_path(folder, number, kind), rows)
        for folder, result in done
        for number, rows in enumerate(result[kind])
    ]


def reduce_runs(
    job: Job,
    title: str,
    function: Callable[..., Any],
    inputs: Sequence[Sequence[Run]],
    *arguments: Any,
) -> list[Done]:
    """Call `function(folder, *shares, *arguments)` in the order of the keys, and delete the runs.

    It gets the same range of keys from each input. The first input is the one that takes memory.
    """
    groups = [[Share(tuple(runs))] for runs in inputs]
    while (most := max(len(shares[0].runs) for shares in groups)) > FAN_IN:
        groups = [_narrower(job, shares, min(FAN_IN, -(-most // FAN_IN))) for shares in groups]
    tasks = []
    for shares in zip(*groups, strict=True):
        ways = sum(run.rows for run in shares[0].runs) // TASK_ROWS + 1
        cuts = zip(*(share.cut(ways) for share in shares), strict=True)
        tasks += [(*cut, *arguments) for cut in cuts]
    done = job.run(title, function, tasks)
    _delete(chain.from_iterable(groups))
    return done


def _narrower(job: Job, shares: Sequence[Share], ways: int) -> list[Share]:
    """`ways` times as many shares, with so many times fewer runs in each."""
    starts = range(0, len(shares[0].runs), ways)
    parts = [part for share in shares for part in share.cut(ways)]
    tasks = [(part._replace(runs=part.runs[n : n + ways]),) for part in parts for n in starts]
    merged = iter(runs_of(job.run("Sorting", _merge, tasks)))
    _delete(shares)
    return [part._replace(runs=tuple(next(merged) for _ in starts)) for part in parts]


def _merge(folder: Path, share: Share) -> dict[str, Any]:
    table = share.read()
    order = stable_order(table[KEY].to_numpy())
    return {RUNS: [write_run(table.take(order), run_path(folder))]}


def _delete(groups: Iterable[Share]) -> None:
    for group in groups:
        for run in group.runs:
            run.path.unlink(missing_ok=True)
