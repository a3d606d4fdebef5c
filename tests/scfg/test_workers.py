import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice

import pytest

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg import workers
from spacy_bitrerank.scfg.workers import in_order, in_order_on, processes


@pytest.fixture
def started(monkeypatch):
    """Threads stand in for processes, and are counted."""
    pools = []
    monkeypatch.setattr(
        workers, "processes", lambda size: pools.append(size) or ThreadPoolExecutor(size)
    )
    monkeypatch.setattr(workers, "_call_and_freeze", lambda function, task: function(*task))
    return pools


def on_cluster(function, tasks, size):
    with ThreadPoolExecutor(size) as cluster:
        yield from in_order_on(cluster, function, tasks, lambda: size)


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("run", [in_order, on_cluster])
def test_endless_tasks_are_answered_in_order_and_read_little_ahead(run, size, started):
    numbers = count()
    with closing(run(hex, zip(numbers), size)) as answers:
        assert list(islice(answers, 200)) == [((n,), hex(n)) for n in range(200)]
    assert next(numbers) <= 202 + 4 * size


def test_all_the_workers_run_at_once(started):
    together = threading.Barrier(3, timeout=60)
    answers = in_order(lambda n: n < 3 and together.wait(), zip(range(12)), 3)
    assert sorted(answer for _, answer in islice(answers, 3)) == [0, 1, 2]
    answers.close()
    assert started == [1, 1]


def test_a_few_tasks_start_no_process(started):
    assert [answer for _, answer in in_order(hex, zip([1, 2]), 8)] == ["0x1", "0x2"]
    assert not started


def test_an_answer_does_not_wait_for_the_next_task(started):
    is_answered = threading.Event()

    def tasks():
        yield (1,)
        yield (int(is_answered.wait(60)) + 1,)

    answers = in_order(hex, tasks(), 2)
    assert next(answers)[1] == "0x1"
    is_answered.set()
    assert [answer for _, answer in answers] == ["0x2"]


@pytest.mark.parametrize(("texts", "message"), [("1 2 a b", "'a'"), ("1 2", "the input")])
def test_the_first_fault_comes_after_the_answers_before_it(texts, message, started):
    def tasks():
        yield from zip(texts.split())
        raise ValueError("the input")

    answers = in_order(int, tasks(), 2)
    assert [answer for _, answer in islice(answers, 2)] == [1, 2]
    with pytest.raises(ValueError, match=message):
        next(answers)


def test_a_killed_worker_gets_a_message():
    with pytest.raises(BitrerankError, match="was killed.*--workers"), processes(1) as pool:
        pool.submit(os.kill, pool.submit(os.getpid).result(), signal.SIGKILL).result()


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="no signal masks")
def test_a_worker_starts_with_ctrl_c_blocked():
    parent = os.getpid()

    def blocked():
        time.sleep(0.02)
        return os.getpid(), signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, [])

    answers = {answer for _, answer in in_order(blocked, [()] * 12, 2)}
    assert {(pid == parent, is_blocked) for pid, is_blocked in answers} == {
        (True, False),
        (False, True),
    }
