"""Importing and loading make many objects and little garbage, and looking for it is slow."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """For a process that is this package's own."""
    gc.set_threshold(100_000)


@contextmanager
def paused() -> Iterator[None]:
    """For anyone's process, whose settings are as they were afterwards."""
    # Another thread's pause may be about to end, so only one that will enable it disables it.
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def not_collecting() -> Iterator[None]:
    """`paused`, for objects that will last."""
    with paused():
        yield
        if not gc.get_freeze_count():
            # This makes the new objects old without a visit to each for each generation.
            gc.freeze()
            gc.unfreeze()
