"""What the reranker needs from a translator and from an aligner."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

Words = Sequence[str]


class Link(NamedTuple):
    source: int
    target: int
    strength: float = 1.0


class Constituent(NamedTuple):
    """The source words from `start` to `stop` that one rule covers, and the rule's source label."""

    start: int
    stop: int
    label: str


class Translation(NamedTuple):
    text: str
    tokens: tuple[str, ...]
    #: Sorted. None means that nobody has aligned this translation yet.
    links: tuple[Link, ...] | None = None
    #: Those of the derivation, each before its parts. None means that there is no derivation.
    constituents: tuple[Constituent, ...] | None = None


class Stored(Protocol):
    """Built empty from its config, then filled from a folder that it can write again."""

    def to_disk(self, path: Path) -> None: ...

    def from_disk(self, path: Path) -> object: ...


class Translator(Stored, Protocol):
    def __call__(self, sentences: Sequence[Words]) -> list[Translation]:
        """Translate sentences, each given as its words in the user's own spelling."""
        ...


class Aligner(Stored, Protocol):
    def fit(self, pairs: Sequence[tuple[Words, Words]]) -> None:
        """Learn from sentence pairs, on top of whatever has been loaded."""
        ...

    def __call__(self, pairs: Sequence[tuple[Words, Words]]) -> list[tuple[Link, ...]]:
        """The sorted links of each pair. One pair's links do not depend on the others."""
        ...
