"""The time and memory of whole processes, on Linux."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
BITRERANK = [sys.executable, "-m", "spacy_bitrerank.cli"]
_MEASURE = [sys.executable, Path(__file__).resolve().with_name("measure.py")]


class Timing(NamedTuple):
    seconds: float
    #: Seconds of processor time, which other work on the machine disturbs less.
    cpu: float
    #: Megabytes.
    peak: float


def use_one_core() -> None:
    """For this process and all that it starts."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def timed(
    command: Sequence[str], folder: Path, source: str | Path = os.devnull, cwd: Path | None = None
) -> Timing:
    """Run a command, by default in `folder`, and leave `out` and `err` there."""
    measure = [*_MEASURE, source, folder / "out", folder / "err", *command]
    code, seconds, cpu, peak = subprocess.check_output(measure, cwd=cwd or folder).split()
    if int(code):
        _fail(command, int(code), folder)
    return Timing(float(seconds), float(cpu), _megabytes(peak))


def served(
    command: Sequence[str], folder: Path, requests: Sequence[Path]
) -> Iterator[tuple[Timing, str]]:
    """Time each answer of a process that reads a path on each line, and prints a line for it.

    The first includes start-up, and each has its own peak.
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    start, used = time.perf_counter(), 0.0
    with (folder / "err").open("w") as err, subprocess.Popen(command, stderr=err, **pipes) as child:
        proc = Path("/proc", str(child.pid))
        clock = ~child.pid << 3 | 2  # What clock_getcpuclockid gives, which Python lacks.
        for request in requests:
            print(request, file=child.stdin, flush=True)
            if not (answer := child.stdout.readline()):
                _fail(command, child.wait(), folder)
            seconds, cpu = time.perf_counter() - start, time.clock_gettime(clock) - used
            peak = re.search(r"VmHWM:\s*(\d+)", (proc / "status").read_text())[1]
            yield Timing(seconds, cpu, _megabytes(peak)), answer
            (proc / "clear_refs").write_text("5")  # This resets the peak.
            start, used = time.perf_counter(), time.clock_gettime(clock)


def _megabytes(kibibytes: str | bytes) -> float:
    return int(kibibytes) * 1024 / 1e6


def _fail(command: Sequence[str], code: int, folder: Path) -> None:
    said = (folder / "err").read_text("utf-8", "replace")[-2000:]
    sys.exit(f"{shlex.join(command)} ended with {code}:\n{said}")


def medians(runs: Sequence[Callable[[], Timing]], repeats: int) -> list[Timing]:
    """The runs take turns, so that a busy spell of the machine falls on all alike."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [sorted(each)[repeats // 2] for each in zip(*rounds, strict=True)]
