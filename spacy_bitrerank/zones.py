"""Keeping a pipeline that only this package sees from remembering every word it meets."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from weakref import WeakKeyDictionary

from spacy.language import Language

_LOCKS: WeakKeyDictionary[Language, threading.Lock] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LOCKS.clear)


@contextmanager
def forgetting(nlp: Language) -> Iterator[None]:
    """A memory zone, which threads enter in turn. Docs made inside must not be used outside."""
    with _LOCKS.setdefault(nlp, threading.Lock()):
        # Zones do not nest: ending this one would end the caller's too.
        is_open = nlp.vocab.in_memory_zone  # type: ignore[attr-defined]
        with nullcontext() if is_open else nlp.memory_zone():
            yield
