"""Run a command, and print its status, seconds, processor seconds and peak kibibytes.

python benchmarks/measure.py INPUT OUTPUT ERRORS COMMAND...

A child's peak starts at its parent's, so this small process stands between.
"""

import re
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

SAMPLE_SECONDS = 0.5


def family(pid: str) -> list[str]:
    files = Path("/proc", pid).glob("task/*/children")
    return [
        pid,
        *(each for f in files for child in f.read_text().split() for each in family(child)),
    ]


def sample(pid: str, totals: list[int]) -> None:
    """The system keeps the peak of one process. That of several has to be watched for."""
    while True:
        time.sleep(SAMPLE_SECONDS)
        with suppress(OSError):
            if len(pids := family(pid)) > 1:
                maps = "".join(Path("/proc", each, "smaps_rollup").read_text() for each in pids)
                totals.append(sum(map(int, re.findall(r"^Pss: *(\d+)", maps, re.M))))


def main(source: str, out: str, err: str, *command: str) -> None:
    start, totals = time.perf_counter(), []
    with Path(source).open() as stdin, Path(out).open("w") as stdout, Path(err).open("w") as stderr:
        child = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr)
    Thread(target=sample, args=(str(child.pid), totals), daemon=True).start()
    code, used = child.wait(), resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = max([used.ru_maxrss, *totals])
    print(code, time.perf_counter() - start, used.ru_utime + used.ru_stime, peak)


if __name__ == "__main__":
    main(*sys.argv[1:])
