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
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .. import __version__
from ..errors import BitrerankError
from ..files import atomic_path
from .progress import Progress, quiet
from .workers import in_order, in_order_on, processes

MB = 10**6
#: What the program needs before any task starts, and the most that an ordinary task adds.
_BASE_MEMORY, TASK_MEMORY = 250 * MB, 250 * MB
_RESULT, _LOCK, _MARKER = "result.json", "lock", "unfinished-bitrerank-job.txt"
_NOTE = "made-"
_CONNECT_SECONDS = 10
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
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

    def alone(self) -> "Resources":
        """For work on a GPU, which one process keeps to itself."""
        if self.scheduler or (self.workers or 1) > 1:
            raise BitrerankError("--gpu-id runs in one process. Omit --workers and --scheduler.")
        return replace(self, workers=1)


def machine_memory() -> int:
    """Half of this machine's or container's, for tasks too large to fill its cores otherwise."""
    sizes = []
    with suppress(AttributeError, OSError, ValueError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text("ascii")))
    return max(min(sizes) // 2, _BASE_MEMORY + TASK_MEMORY) if sizes else Resources.memory


class Done(NamedTuple):
    folder: Path
    result: Any


class Job:
    def __init__(
        self,
        folder: Path,
        resources: Resources,
        cluster: Executor | None,
        cluster_size: Callable[[], int] = lambda: 1,
    ) -> None:
        self.folder, self.resources = folder, resources
        self._cluster, self._cluster_size = cluster, cluster_size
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
        stage = self.folder / f"{function.__name__.strip('_')}-{_name(function, tasks)}"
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
        return [Done(folder, result_in(folder)) for folder in folders]

    def each(
        self, function: Callable[..., Any], tasks: Iterable[tuple], process_memory: int
    ) -> Generator[tuple[tuple, Path], None, None]:
        """`run` for any number of tasks, each read as needed and given back with its folder.

        A task's folder is named after its own arguments, so it outlasts changes in the others.
        """
        stage = self.folder / function.__name__.strip("_")
        stage.mkdir(exist_ok=True)
        self.costly |= any(stage.iterdir()) or any(self.folder.glob(f"{_NOTE}*"))
        calls = ((function, stage / _name(function, task), task) for task in tasks)
        if self._cluster is None:
            answers = in_order(_perform, calls, self.resources.at_once(process_memory))
        else:
            answers = in_order_on(self._cluster, _perform, calls, self._cluster_size)
        with closing(answers):
            for (_, folder, task), _ in answers:
                self.costly = True
                yield task, folder

    def note_made(self, output: Path, key: object, folders: Iterable[Path]) -> None:
        """Remember that one output is finished, in place of the tasks that it was made from."""
        self._note(output, key).touch()
        for folder in folders:
            _remove(folder)

    def has_made(self, output: Path, key: object) -> bool:
        """Whether an earlier run noted this output with this key, and it is untouched since."""
        return output.is_file() and self._note(output, key).exists()

    def _note(self, output: Path, key: object) -> Path:
        named = __version__, output.resolve(), stamp_of([output]), key
        return self.folder / f"{_NOTE}{_digest(repr(named).encode())}"

    @contextmanager
    def _executor(self, process_memory: int | None, n_tasks: int) -> Iterator[Executor]:
        if self._cluster is not None:
            yield self._cluster
            return
        size = min(self.resources.at_once(process_memory or TASK_MEMORY), max(n_tasks, 1))
        with ThreadPoolExecutor(size) if process_memory is None else processes(size) as executor:
            yield executor


def _name(function: Callable[..., Any], arguments: object) -> str:
    return _digest(repr((__version__, function.__module__, function.__name__, arguments)).encode())


def result_in(folder: Path) -> Any:
    """What the finished task with this folder returned."""
    return json.loads((folder / _RESULT).read_bytes())


@contextmanager
def open_job(output: str | Path, resources: Resources | None = None) -> Iterator[Job]:
    """Work in `OUTPUT.partial`, which stays only if there is something to resume."""
    from filelock import FileLock, Timeout

    resources = resources or Resources()
    folder = Path(f"{Path(output).resolve()}.partial")
    if folder.exists() and not (folder / _MARKER).exists():
        raise BitrerankError(f"{folder}: this is needed for unfinished work. Move it away.")
    with ExitStack() as stack:
        cluster, size = (
            _connect(resources.scheduler, resources.progress, stack)
            if resources.scheduler
            else (None, lambda: 1)
        )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARKER).write_text(
            "Run the same command again to resume, or delete this folder.\n"
        )
        try:
            stack.enter_context(FileLock(folder / _LOCK, timeout=0))
        except Timeout:
            raise BitrerankError(f"{output}: another run is writing this. Wait for it.") from None
        job = Job(folder, resources, cluster, size)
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


def _connect(
    address: str, progress: Progress, stack: ExitStack
) -> tuple[Executor, Callable[[], int]]:
    """The cluster, and what counts its threads."""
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
    return client.get_executor(pure=False), lambda: max(1, sum(client.nthreads().values()))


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
