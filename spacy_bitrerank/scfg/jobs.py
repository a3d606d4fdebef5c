"""Resumable stages of independent tasks, on this machine's cores or on a Dask cluster.

A task is a function that fills a folder and returns a little JSON. The folder appears only when
the task has finished, and is named after the function and the arguments of its whole stage. Those
name earlier folders, or stored content, so a task's folder can never answer for other input.
"""

import hashlib
import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .. import __version__
from ..errors import BitrerankError
from ..files import atomic_path
from .progress import Progress, quiet

MB = 10**6
#: What the program needs before any task starts, and the most that an ordinary task adds.
_BASE_MEMORY, TASK_MEMORY = 250 * MB, 250 * MB
_RESULT, _LOCK, _MARKER = "result.json", "lock", "unfinished-bitrerank-job.txt"
_CONNECT_SECONDS = 10
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Resources:
    """Where a job runs. None of this changes its output."""

    #: The most tasks at once on this machine. By default, one for each core.
    workers: int | None = None
    #: Bytes for all of them together.
    memory: int = 4000 * MB
    #: The address of a Dask scheduler, whose workers then run the tasks.
    scheduler: str | None = None
    progress: Progress = quiet

    def __post_init__(self) -> None:
        if self.memory < _BASE_MEMORY + TASK_MEMORY:
            raise BitrerankError(
                f"The memory limit is {self.memory / MB:,.0f} MB, and one worker needs "
                f"{(_BASE_MEMORY + TASK_MEMORY) // MB} MB. Raise it."
            )

    def at_once(self, task_memory: int) -> int:
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        return max(1, min(self.workers or cores, (self.memory - _BASE_MEMORY) // task_memory))


class Done(NamedTuple):
    folder: Path
    result: Any


class Job:
    def __init__(self, folder: Path, resources: Resources, cluster: Executor | None) -> None:
        self.folder, self.resources, self._cluster = folder, resources, cluster
        #: Whether there is work in the folder that should outlast a fault in the input.
        self.costly = False

    def store(self, content: bytes | memoryview) -> Path:
        """Put input where tasks can read it."""
        path = self.folder / "stored" / _digest(content)
        if not path.exists():
            with atomic_path(path) as draft:
                draft.write_bytes(content)
        return path

    def run(
        self,
        title: str,
        function: Callable[..., Any],
        tasks: Sequence[tuple],
        process_memory: int | None = None,
    ) -> list[Done]:
        """Call `function(folder, *task)` for each task that an earlier run has not finished.

        Arguments must have a `repr` that says all about them. Locally, tasks are threads, unless
        they hold the interpreter's lock: `process_memory` then says what a process of them needs.
        """
        name = _digest(repr((__version__, function.__module__, function.__name__, tasks)).encode())
        stage = self.folder / f"{function.__name__.strip('_')}-{name}"
        stage.mkdir(exist_ok=True)
        folders = [stage / str(number) for number in range(len(tasks))]
        left = [pair for pair in zip(folders, tasks, strict=True) if not pair[0].exists()]
        if resumed := len(tasks) - len(left):
            title = f"{title} (resumed after {resumed:,})"
        self.costly |= process_memory is not None
        with self._executor(process_memory, len(left)) as executor:
            futures: list[Future] = []
            try:
                futures.extend(executor.submit(_perform, function, *pair) for pair in left)
                # In order, so that the fault that is reported is always the first.
                for future in self.resources.progress(futures, title):
                    future.result()
            finally:
                for future in futures:
                    future.cancel()
        return [Done(folder, json.loads((folder / _RESULT).read_bytes())) for folder in folders]

    @contextmanager
    def _executor(self, process_memory: int | None, n_tasks: int) -> Iterator[Executor]:
        if self._cluster is not None:
            yield self._cluster
            return
        size = min(self.resources.at_once(process_memory or TASK_MEMORY), max(n_tasks, 1))
        if process_memory is None:
            with ThreadPoolExecutor(size) as threads:
                yield threads
            return
        # Unlike the standard library's pool, this one does not run the user's script again.
        from loky import ProcessPoolExecutor

        processes = ProcessPoolExecutor(
            size, initializer=_end_with, initargs=[os.getpid()], env={"OMP_NUM_THREADS": "1"}
        )
        try:
            yield processes
        finally:
            processes.shutdown(kill_workers=True)


@contextmanager
def open_job(output: str | Path, resources: Resources | None = None) -> Iterator[Job]:
    """Work in `OUTPUT.partial`, which stays only if there is something to resume."""
    from filelock import FileLock, Timeout

    resources = resources or Resources()
    folder = Path(f"{Path(output).resolve()}.partial")
    if folder.exists() and not (folder / _MARKER).exists():
        raise BitrerankError(f"{folder}: this is needed for unfinished work. Move it away.")
    with ExitStack() as stack:
        cluster = (
            _connect(resources.scheduler, resources.progress, stack)
            if resources.scheduler
            else None
        )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARKER).write_text(
            "Run the same command again to resume, or delete this folder.\n"
        )
        try:
            stack.enter_context(FileLock(folder / _LOCK, timeout=0))
        except Timeout:
            raise BitrerankError(f"{output}: another run is writing this. Wait for it.") from None
        job = Job(folder, resources, cluster)
        try:
            yield job
        except BitrerankError:
            if not job.costly:
                _remove(folder)
            raise
        _remove(folder)


def _remove(folder: Path) -> None:
    # A folder that is half gone must not be resumed from.
    with tempfile.TemporaryDirectory(
        prefix=f".{folder.name}.", dir=folder.parent, ignore_cleanup_errors=True
    ) as bin_:
        folder.rename(Path(bin_) / folder.name)


def _connect(address: str, progress: Progress, stack: ExitStack) -> Executor:
    try:
        from distributed import Client
    except ImportError:
        raise BitrerankError(
            "A cluster needs Dask. Install this package with its `cluster` extra."
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BitrerankError(f"{address}: no Dask scheduler answers here ({error}).") from error
    stack.enter_context(client)
    for _ in progress(
        iter(lambda: bool(client.nthreads()), True), f"Waiting for workers at {address}"
    ):
        time.sleep(0.2)
    return client.get_executor(pure=False)


def _end_with(parent: int) -> None:
    """A worker would otherwise outlive a run that is killed, and keep its memory."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _perform(function: Callable[..., Any], folder: Path, task: tuple) -> None:
    if not folder.parent.is_dir():
        raise BitrerankError(
            f"{folder.parent.parent}: a worker cannot see this folder. Put the output on a file "
            "system that all workers share, under the same path."
        )
    if folder.exists():
        return
    draft = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
    try:
        (draft / _RESULT).write_text(json.dumps(function(draft, *task)), "utf-8")
        draft.rename(folder)
    except OSError:
        # A worker that the cluster had given up for lost may have finished it too.
        if not folder.exists():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def batches(
    items: Iterable[_Item], most: int, cost: Callable[[_Item], int]
) -> Iterator[list[_Item]]:
    """Work for one task each. A batch ends as soon as its cost reaches `most`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += cost(item)
        if total >= most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def stamp_of(files: Iterable[Path]) -> str:
    """An argument for tasks that read the user's files, which changes when those do."""
    stats = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return _digest(repr(stats).encode())


def _digest(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
