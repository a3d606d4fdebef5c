"""Keeping a pipeline that only this package sees from remembering every word it meets."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from spacy.language import Language

_LOCKS: WeakKeyDictionary[Language, threading.Lock] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LOCKS.clear)


@contextmanager
def forgetting(nlp: Language) -> Iterator[None]:
    """A memory zone, which threads enter in turn. Docs made inside must not be used outside."""
    with _LOCKS.setdefault(nlp, threading.Lock()), nlp.memory_zone():
        yield
