"""Making a grammar folder from text of any size: parse it in chunks, then group by source side."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import BitrerankError
from ...files import display_name, read_lines
from ..jobs import Done, Job, Resources, open_job
from ..shuffle import KEY, Share, reduce_runs, run_path, runs_of, write_run
from ..table import COUNT, RULES, TEXT, RuleTable, check_output, publish, write_part
from .dialects import FORMATS, check_width, format_named

CHUNK_LINES = 20_000
#: A share of the rules is sorted in one more piece for each so many features.
_FEATURES_AT_ONCE = 32
# The text comes after its hash in case two source sides have the same one.
_ORDER = [(name, "ascending") for name in (KEY, "source", "source_gaps", "target_gaps")]


def import_grammar(
    path: str | Path, format: str, output: str | Path, resources: Resources | None = None
) -> RuleTable:
    """Read a text grammar, which may be gzipped, into the folder `output`."""
    format_named(format)
    check_output(output)
    name = display_name(path)
    with open_job(output, resources) as job:
        parsed = _parse_all(job, path, format)
        features = list(dict.fromkeys(f for done in parsed for f in done.result["features"]))
        try:
            check_width(len(features))
        except ValueError as error:
            raise BitrerankError(f"{name}: {error}.") from None
        grouped = reduce_runs(job, "Grouping", _group, [runs_of(parsed)], features)
        parts = [folder / part for folder, parts in grouped for part in parts]
        about = {"imported": {"file": Path(name).name, "format": format}}
        return publish(output, {RULES: parts}, features, about)


def _parse_all(job: Job, path: str | Path, format: str) -> list[Done]:
    tasks = [
        (job.store(chunk), format, display_name(path), 1 + number * CHUNK_LINES)
        for number, chunk in enumerate(job.resources.progress(_chunks(path), "Reading"))
    ]
    return job.run("Parsing", _parse, tasks)


def _chunks(path: str | Path) -> Iterator[bytes]:
    """At least one, so that an empty grammar has a part."""
    lines = read_lines(path)
    for number in count():
        if not (chunk := list(islice(lines, CHUNK_LINES))) and number:
            return
        yield "\n".join(chunk).encode()


def _parse(folder: Path, chunk: Path, format: str, name: str, first: int) -> dict[str, Any]:
    # The reader needs Numba, whose start-up an export is spared.
    from .reader import read_rows

    rows = read_rows(chunk.read_bytes().decode().split("\n"), FORMATS[format], name, first)
    return {
        "runs": [write_run(rows.sort_by(KEY), run_path(folder))],
        "features": rows.drop_columns([*TEXT, COUNT, KEY]).column_names,
    }


def _group(folder: Path, share: Share, features: Sequence[str]) -> list[str]:
    parts = []
    for number, piece in enumerate(share.cut(len(features) // _FEATURES_AT_ONCE + 1)):
        # The sort is stable, and the runs are in the order of the file.
        rows = piece.read().sort_by([*_ORDER, (COUNT, "descending")])
        columns = {name: rows[name] for name in (*TEXT, COUNT)}
        found, zeros = set(rows.column_names), np.zeros(len(rows), np.float32)
        columns |= {name: rows[name].fill_null(0) if name in found else zeros for name in features}
        parts.append(f"{number}.parquet")
        write_part(pa.table(columns), folder / parts[-1])
    return parts
