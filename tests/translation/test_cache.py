import multiprocessing
import pickle

import pytest

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.translation.cache import FILE, Cache


class Shouter:
    def __init__(self):
        self.heard = []

    def __call__(self, texts):
        self.heard += texts
        return [text.upper() for text in texts]


def test_each_input_is_computed_once_and_shortest_first():
    cache, shout = Cache(list, None, 10), Shouter()
    assert cache.fetch(["long", "a", "long"], shout) == ["LONG", "A", "LONG"]
    assert cache.fetch(["a", "b"], shout) == ["A", "B"]
    assert shout.heard == ["a", "long", "b"]


def test_memory_forgets_what_was_used_longest_ago():
    cache, shout = Cache(list, None, 2), Shouter()
    for text in "abacab":
        cache.fetch([text], shout)
    assert shout.heard == list("abcb")
    assert cache.fetch(list("wxyz"), shout) == list("WXYZ")


def test_a_folder_is_shared_only_under_the_same_identity(tmp_path):
    shout = Shouter()
    first = Cache(list, tmp_path, 0)
    for cache in first, pickle.loads(pickle.dumps(first)), Cache(dict, tmp_path, 0):
        assert cache.fetch(["猫 a"], shout) == ["猫 A"]
    assert len(shout.heard) == 2


def test_processes_write_to_one_folder_at_once(tmp_path):
    def work(start):
        for number in range(start, start + 20):
            assert Cache(list, tmp_path, 0).fetch([f"n{number}"], Shouter()) == [f"N{number}"]

    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=work, args=[start]) for start in (0, 10, 20)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
    shout = Shouter()
    Cache(list, tmp_path, 0).fetch([f"n{number}" for number in range(41)], shout)
    assert shout.heard == ["n40"]


def test_a_damaged_cache_is_named(tmp_path):
    (tmp_path / FILE).write_text("no database" * 100)
    with pytest.raises(BitrerankError, match=f"{FILE}: this cache cannot be used.*Delete it"):
        Cache(list, tmp_path, 1).fetch(["a"], Shouter())
