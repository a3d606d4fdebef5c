"""Time every interface beside its peers, and write the tables and the plot of docs/speed.md."""

import json
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import mt_peers
import typer
from commands import command_jobs, training_jobs
from figures import points
from inputs import Inputs
from jobs import ALL_CORES, Job, Row
from library import accuracy_jobs, library_jobs
from plot import plot
from report import filled, tables
from timing import ONE_THREAD

from spacy_bitrerank.files import write_text

CORES = sorted(os.sched_getaffinity(0))
_PEER_HELP = f"A parser, or one of {', '.join(mt_peers.NAMES)}."


def settings(option: str, values: Sequence[str], pattern: str) -> dict[str, re.Match]:
    found = [re.fullmatch(f"(?P<name>[^=]+)={pattern}", value) for value in values]
    if not all(found):
        raise typer.BadParameter(f"{values[found.index(None)]!r}. See --help.", param_hint=option)
    return {each["name"]: each for each in found}


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(CORES)} cores" + (f" of an {model[1]}" if model else "")


def pin(cores: Any) -> None:
    os.sched_setaffinity(0, {cores.get()})
    os.environ.update(ONE_THREAD)


def clocked(job: Job) -> tuple[str, Row, float]:
    start = time.perf_counter()
    return job.key, job(), time.perf_counter() - start


def measured(jobs: Sequence[Job], lanes: int) -> Iterator[tuple[str, Row, float]]:
    """Each lane has a core and takes the next job. Those for all cores come last, and alone."""
    cores = multiprocessing.SimpleQueue()
    for core in CORES[-lanes:]:
        cores.put(core)
    with multiprocessing.Pool(lanes, pin, [cores]) as pool:
        yield from pool.imap_unordered(clocked, [job for job in jobs if job.section != ALL_CORES])
    for name in ONE_THREAD:
        os.environ.pop(name, None)
    yield from map(clocked, [job for job in jobs if job.section == ALL_CORES])


def save(path: Path, text: str) -> None:
    with write_text(path) as out:
        out.write(text)


def publish(results: dict[str, Any], page: Path, around: str | None) -> None:
    picture = page.with_suffix(".svg")
    if found := points(list(results["rows"].values()), results["accuracy"]):
        plot(found, picture)
    text = tables(results, picture.name)
    save(page, text if around is None else filled(around, text))


def main(
    output: Path = typer.Option(
        "metrics/speed", "--output", "-o", help="For speed.json, speed.md and speed.svg."
    ),
    data: Path = typer.Option(
        ..., envvar="BITRERANK_DATA", exists=True, help="A local copy of the corpora."
    ),
    peer: list[str] = typer.Option([], metavar="NAME=COMMAND", help=_PEER_HELP),
    accuracy: list[str] = typer.Option(
        [], metavar="NAME=UAS,measured|published", help="A peer's, on GSDSimp test from raw text."
    ),
    lines: list[str] = typer.Option([], metavar="NAME=N", help="A parser's usual input, in lines."),
    only: str = typer.Option(
        "", metavar="REGEX", help="Run the rows whose 'section: name' has this, and keep the rest."
    ),
    scale: float = typer.Option(1.0, min=0, help="Multiplies the size of every input."),
    lanes: int = typer.Option(
        min(2, len(CORES)), min=1, max=len(CORES), help="Rows at once, on a core each."
    ),
    page: Path | None = typer.Option(
        None, exists=True, help="Also fill this page, and put the plot beside it."
    ),
) -> None:
    peers = {name: found[2] for name, found in settings("--peer", peer, "(.+)").items()}
    sizes = {name: int(found[2]) for name, found in settings("--lines", lines, r"(\d+)").items()}
    scores = settings("--accuracy", accuracy, r"(\d+\.?\d*), ?(measured|published)")
    inputs = Inputs(data.resolve(), output.resolve() / "inputs", scale)
    parsers = {name: command for name, command in peers.items() if name not in mt_peers.NAMES}
    # The short jobs come last, so that the lanes end together.
    jobs = [
        *library_jobs(inputs, parsers, sizes),
        *accuracy_jobs(inputs),
        *training_jobs(inputs),
        *mt_peers.mt_peer_jobs(inputs, peers),
        *command_jobs(inputs),
    ]
    output.mkdir(parents=True, exist_ok=True)
    path = output / "speed.json"
    results = json.loads(path.read_text("utf-8")) if path.exists() else {"rows": {}, "accuracy": {}}
    results["machine"] = machine()
    results["accuracy"] |= {name: (float(found[2]), found[3]) for name, found in scores.items()}
    rows, failures = results["rows"], 0
    for key, row, seconds in measured([job for job in jobs if re.search(only, job.key)], lanes):
        print(f"{seconds:6.1f} s  {key}", row.get("error", ""), file=sys.stderr)
        failures += "error" in row
        rows[key] = row
        results["rows"] = {job.key: rows[job.key] for job in jobs if job.key in rows} | rows
        save(path, json.dumps(results, indent=1))
    publish(results, output / "speed.md", None)
    if page:
        publish(results, page, page.read_text("utf-8"))
    print((output / "speed.md").read_text("utf-8"), end="")
    raise typer.Exit(bool(failures))


if __name__ == "__main__":
    typer.run(main)
