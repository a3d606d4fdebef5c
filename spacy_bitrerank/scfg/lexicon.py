"""What the word aligner has learnt: how often words occur, and how often they are linked."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from .index import pack, unpack
from .rows import numbered
from .storage import read_model, write_model


@dataclass(frozen=True, eq=False)
class Side:
    """The words of one language, with their expected counts in and out of links."""

    language: str
    words: list[str] = field(default_factory=list)
    linked: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    unlinked: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    @cached_property
    def ids(self) -> dict[str, int]:
        return numbered(self.words)

    @cached_property
    def totals(self) -> tuple[float, float]:
        return float(self.linked.sum()), float(self.unlinked.sum())


@dataclass(frozen=True, eq=False)
class Lexicon:
    source: Side
    target: Side
    #: Sorted keys of a source id and a target id, and the expected links of each.
    pairs: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    def links_between(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return look_up(self.pairs, self.counts, pack(sources, targets))

    def save(self, path: Path) -> None:
        sources, targets = unpack(self.pairs)
        header = {}
        arrays = {"sources": sources, "targets": targets, "counts": self.counts}
        for name, side in ("source", self.source), ("target", self.target):
            header[name] = {"language": side.language, "words": side.words}
            arrays |= {f"{name}/linked": side.linked, f"{name}/unlinked": side.unlinked}
        write_model(path, header, arrays)

    @staticmethod
    def load(path: Path) -> "Lexicon":
        with read_model(path) as fields:
            source, target = (
                Side(**fields[n], linked=fields[f"{n}/linked"], unlinked=fields[f"{n}/unlinked"])
                for n in ("source", "target")
            )
            pairs = pack(fields["sources"], fields["targets"])
            return Lexicon(source, target, pairs, fields["counts"])


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The value of each wanted key among the sorted `keys`, or 0."""
    if not len(keys):
        return np.zeros(wanted.shape, values.dtype)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], 0)
