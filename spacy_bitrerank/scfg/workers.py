"""Worker processes, and calls that are shared among workers but answered in order."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import copy_context
from queue import Empty, Queue, SimpleQueue
from typing import Any, NamedTuple

from ..errors import BitrerankError
from ..garbage import collect_rarely

#: The tasks for each worker that may be read before an earlier one is answered.
_AHEAD = 4
#: Starting a process costs more than it saves, unless more tasks than this wait for each worker.
_BACKLOG = 2


class _Call(NamedTuple):
    task: tuple
    outcome: Future


@contextmanager
def processes(size: int) -> Iterator[Executor]:
    # Unlike the standard library's pool, this one does not run the user's script again.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        size, initializer=_work_for, initargs=[os.getpid()], env={"OMP_NUM_THREADS": "1"}
    )
    try:
        yield pool
    except BrokenExecutor as error:
        raise BitrerankError(
            "A worker process was killed, perhaps for lack of memory. Lower --workers or "
            "--memory, and run this again."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _work_for(parent: int) -> None:
    """A worker would otherwise outlive a run that is killed, and keep its memory."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    collect_rarely()
    # Ctrl-C reaches all the processes, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def in_order(
    function: Callable[..., Any], tasks: Iterable[tuple], workers: int
) -> Generator[tuple[tuple, Any], None, None]:
    """Each task with `function(*task)`, for any number of tasks, in flat memory.

    The caller's thread is one of the workers. The others are processes, each started only when
    tasks pile up. A thread reads the tasks, so no answer waits for input that is slow to come.
    """
    if workers == 1:
        yield from ((task, function(*task)) for task in tasks)
        return
    with ExitStack() as pools, closing(_Team(function, workers, pools)) as team:
        read = copy_context().run
        threading.Thread(target=read, args=[team.read, tasks], daemon=True).start()
        yield from team.answers()


class _Team:
    def __init__(self, function: Callable[..., Any], size: int, pools: ExitStack) -> None:
        self._function, self._size, self._pools = function, size, pools
        #: None ends either queue.
        self._unanswered = Queue[_Call | None](_AHEAD * size)
        self._unclaimed = SimpleQueue[_Call | None]()
        self._started, self._is_closed, self._lock = 1, False, threading.Lock()

    def read(self, tasks: Iterable[tuple]) -> None:
        try:
            for task in tasks:
                call = _Call(task, Future())
                self._unclaimed.put(call)
                self._unanswered.put(call)
                with self._lock:
                    if self._is_closed:
                        return
                    self._grow()
        except BaseException as error:
            fault = _Call((), Future())
            fault.outcome.set_exception(error)
            self._unanswered.put(fault)
        else:
            self._unanswered.put(None)

    def _grow(self) -> None:
        if self._started < self._size and self._unclaimed.qsize() > _BACKLOG * self._started:
            self._started += 1
            pool = self._pools.enter_context(processes(1))
            threading.Thread(target=self._serve, args=[pool], daemon=True).start()

    def _serve(self, pool: Executor) -> None:
        def remotely(*task: Any) -> Any:
            with self._lock:
                future = pool.submit(_call_and_freeze, self._function, task)
            return future.result()

        _block_interrupts()
        while call := self._unclaimed.get():
            _settle(call, remotely)

    def answers(self) -> Iterator[tuple[tuple, Any]]:
        while call := self._unanswered.get():
            with suppress(Empty):
                while not call.outcome.done() and (other := self._unclaimed.get_nowait()):
                    _settle(other, self._function)
            yield call.task, call.outcome.result()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for queue in self._unanswered, self._unclaimed:
            with suppress(Empty):
                while True:
                    queue.get_nowait()
        for _ in range(self._started):
            self._unclaimed.put(None)


def _block_interrupts() -> None:
    """A process that this thread starts is then deaf to Ctrl-C even before it can ignore it."""
    if hasattr(signal, "pthread_sigmask"):
        from multiprocessing import resource_tracker

        # The pool would start this with its process, and starting it lifts the block.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _settle(call: _Call, function: Callable[..., Any]) -> None:
    """A fault waits its turn, so that the one that is reported is always the first."""
    try:
        call.outcome.set_result(function(*call.task))
    except Exception as error:
        call.outcome.set_exception(error)


def _call_and_freeze(function: Callable[..., Any], task: tuple) -> Any:
    """The pool may look for garbage after every task, and what the first one loaded is none."""
    result = function(*task)
    if not gc.get_freeze_count():
        gc.freeze()
    return result


def in_order_on(
    cluster: Executor,
    function: Callable[..., Any],
    tasks: Iterable[tuple],
    workers: Callable[[], int],
) -> Generator[tuple[tuple, Any], None, None]:
    """`in_order` on a cluster, whose number of workers may change."""
    calls = deque[_Call]()

    def answers(left: int) -> Iterator[tuple[tuple, Any]]:
        while len(calls) > left:
            yield calls[0].task, calls[0].outcome.result()
            calls.popleft()

    try:
        for task in tasks:
            calls.append(_Call(task, cluster.submit(function, *task)))
            yield from answers(_AHEAD * workers())
        yield from answers(0)
    finally:
        for call in calls:
            call.outcome.cancel()
