"""Progress bars and notices on standard error."""

import sys
from collections.abc import Iterable
from pathlib import Path

from ..files import STANDARD_STREAM
from ..scfg.progress import Progress, quiet

_LINES_SHOWN = 10


def progress_bar(steps: Iterable, name: str) -> Iterable:
    """Shown only for jobs that take a while, and rarely redrawn unless a terminal shows it."""
    from tqdm import tqdm

    return tqdm(steps, name, delay=2, mininterval=0.2 if sys.stderr.isatty() else 5)


def on_terminal(output: Path) -> Progress:
    """A bar for a terminal only, unless the output is going there too."""
    is_shared = str(output) == STANDARD_STREAM and sys.stdout.isatty()
    return progress_bar if sys.stderr.isatty() and not is_shared else quiet


def report_left_out(faults: Iterable[tuple[str, int]]) -> None:
    """Each is what a sentence pair had, and its line."""
    by_fault: dict[str, list[int]] = {}
    for fault, line in faults:
        by_fault.setdefault(fault, []).append(line)
    for fault, lines in by_fault.items():
        shown = ", ".join(map(str, lines[:_LINES_SHOWN])) + ", ..." * (len(lines) > _LINES_SHOWN)
        print(f"Left out {len(lines):,} pair(s) with {fault}: line {shown}", file=sys.stderr)
