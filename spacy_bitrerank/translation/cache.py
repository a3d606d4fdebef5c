"""Remembering what a large model has said: in memory, and on disk if there is a folder."""

import hashlib
import json
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..errors import BitrerankError

#: The format version is in the name, so that two versions can share a folder.
FILE = "cache-1.sqlite"
MEMORY_SIZE = 50_000
#: An interrupted run loses at most this many results.
_SAVE_EVERY = 512
_SECONDS_TO_WAIT = 120


class Cache:
    """Maps inputs to results, both JSON values. `identity()` is all else that results depend on."""

    def __init__(self, identity: Callable[[], Any], folder: str | Path | None, size: int) -> None:
        if size < 0:
            raise BitrerankError(f"cache_size is 0 or more, not {size}.")
        self._identity, self._size = identity, size
        self._path = None if folder is None else Path(folder).expanduser() / FILE
        self._salt: str | None = None
        self._recent: OrderedDict[str, str] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._identity, self._path and self._path.parent, self._size)

    def keep_in(self, folder: Path) -> None:
        """Use this folder, unless one was named."""
        self._path = self._path or folder / FILE

    def fetch(self, inputs: Sequence[Any], compute: Callable[[list[Any]], list[Any]]) -> list[Any]:
        """The result for each input. `compute` gets those that are new, once, shortest first."""
        keys = list(map(json.dumps, inputs))
        with self._lock:
            found = {key: self._recent[key] for key in keys if key in self._recent}
            found |= self._read([key for key in keys if key not in found])
            new = {key: each for key, each in zip(keys, inputs, strict=True) if key not in found}
            order = sorted(new, key=len)
            for start in range(0, len(order), _SAVE_EVERY):
                some = order[start : start + _SAVE_EVERY]
                results = map(json.dumps, compute([new[key] for key in some]))
                fresh = dict(zip(some, results, strict=True))
                self._write(fresh)
                found |= fresh
            self._remember(found)
        return [json.loads(found[key]) for key in keys]

    def _remember(self, results: dict[str, str]) -> None:
        for key, result in results.items():
            self._recent[key] = result
            self._recent.move_to_end(key)
        while len(self._recent) > self._size:
            self._recent.popitem(last=False)

    def _digest(self, key: str) -> bytes:
        if self._salt is None:
            self._salt = json.dumps(self._identity())
        return hashlib.sha256((self._salt + key).encode()).digest()

    def _read(self, keys: list[str]) -> dict[str, str]:
        if self._path is None or not keys:
            return {}
        digests = {key: self._digest(key) for key in keys}
        with _open(self._path) as database:
            return {
                key: result
                for key, digest in digests.items()
                for (result,) in database.execute(
                    "SELECT result FROM results WHERE key=?", [digest]
                )
            }

    def _write(self, results: dict[str, str]) -> None:
        if self._path is not None:
            rows = [(self._digest(key), result) for key, result in results.items()]
            with _open(self._path) as database:
                database.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", rows)


@contextmanager
def _open(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction on a connection of its own, since a connection does not survive a fork."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, _SECONDS_TO_WAIT)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result TEXT)"
            )
            yield database
    except (OSError, sqlite3.Error) as error:
        raise BitrerankError(
            f"{path}: this cache cannot be used: {error}. Delete it, or set `cache` to another "
            "folder or to null."
        ) from error
