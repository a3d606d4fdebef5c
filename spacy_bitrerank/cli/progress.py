"""Progress bars on standard error."""

import sys
from collections.abc import Iterable


def progress_bar(steps: Iterable, name: str) -> Iterable:
    """Shown only for jobs that take a while, and rarely redrawn unless a terminal shows it."""
    from tqdm import tqdm

    return tqdm(steps, name, delay=2, mininterval=0.2 if sys.stderr.isatty() else 5)
