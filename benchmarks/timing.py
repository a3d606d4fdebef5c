"""The time and memory of whole processes, on Linux."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

BITRERANK = [sys.executable, "-m", "spacy_bitrerank.cli"]
# A child's peak starts at its parent's, so a small process does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
source, out, err, *command = sys.argv[1:]
start = time.perf_counter()
code = subprocess.call(command, stdin=open(source), stdout=open(out, "w"), stderr=open(err, "w"))
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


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
    measure = [sys.executable, "-c", _MEASURE, source, folder / "out", folder / "err", *command]
    code, seconds, cpu, peak = subprocess.check_output(measure, cwd=cwd or folder).split()
    if int(code):
        said = (folder / "err").read_text("utf-8", "replace")[-2000:]
        sys.exit(f"{shlex.join(command)} ended with {int(code)}:\n{said}")
    return Timing(float(seconds), float(cpu), int(peak) * 1024 / 1e6)


def medians(runs: Sequence[Callable[[], Timing]], repeats: int) -> list[Timing]:
    """The runs take turns, so that a busy spell of the machine falls on all alike."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [sorted(each)[repeats // 2] for each in zip(*rounds, strict=True)]
