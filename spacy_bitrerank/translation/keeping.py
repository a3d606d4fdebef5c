"""Keeping a training run's translations on disk, so that the next run need not make them again."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from ..files import digest_of
from .builtin import SCFGTranslator
from .cache import Cache
from .protocols import Constituent, Link, Translation, Words
from .system import FILES


class KeptTranslator(SCFGTranslator):
    """The built-in translator, with its results kept under a digest of its whole system."""

    def __init__(self, translator: SCFGTranslator, folder: Path) -> None:
        vars(self).update(vars(translator))
        self._folder = folder
        self._cache = Cache(self._identity, folder, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is an ordinary translator, as a saved one is."""
        state = {name: v for name, v in vars(self).items() if name not in ("_folder", "_cache")}
        return SCFGTranslator, (), state

    def __call__(self, sentences: Sequence[Words]) -> list[Translation]:
        found = self._cache.fetch(list(map(list, sentences)), super().__call__)
        return [
            Translation(
                text,
                tuple(tokens),
                tuple(map(Link._make, links)),
                None if spans is None else tuple(map(Constituent._make, spans)),
            )
            for text, tokens, links, spans in found
        ]

    def from_disk(self, path: str | Path) -> SCFGTranslator:
        self._cache = Cache(self._identity, self._folder, 0)
        return super().from_disk(path)

    def _identity(self) -> list[Any]:
        with tempfile.TemporaryDirectory() as folder:
            self.to_disk(folder)
            digests = [digest_of(Path(folder, name)).hex() for name in FILES]
        return ["built-in", __version__, self.pop_limit, digests]
