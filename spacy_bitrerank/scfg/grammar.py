"""Synchronous rules, one at a time as objects and many at a time as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .rows import Rows, numbered
from .storage import read_model, write_model


class Label(NamedTuple):
    source: str
    target: str


#: The only label of the hiero scheme.
X = Label("X", "X")
#: A link's strength is stored as a whole number up to this.
FULL_STRENGTH = 255


Features = tuple[tuple[str, float], ...]


class Rule(NamedTuple):
    label: Label
    #: Words, and a label for each gap.
    source: tuple[str | Label, ...]
    #: Words, and for each gap its number among the gaps of the source side, from 0.
    target: tuple[str | int, ...]
    #: Position in `source`, position in `target`, strength from 0 to 1.
    links: tuple[tuple[int, int, float], ...] = ()
    features: Features = ()
    #: How the target's words are written, if the rule knows. A `Grammar` does not keep this.
    spellings: tuple[str, ...] = ()
    #: How often it was extracted, if that is known. Nor does it keep this.
    count: int | None = None  # type: ignore[assignment]

    def __str__(self) -> str:
        """For people to read. Nothing is escaped."""
        labels = [symbol for symbol in self.source if isinstance(symbol, Label)]
        gaps = [f"[{source}::{target},{n}]" for n, (source, target) in enumerate(labels, 1)]
        in_order = iter(gaps)
        source = [symbol if isinstance(symbol, str) else next(in_order) for symbol in self.source]
        target = [symbol if isinstance(symbol, str) else gaps[symbol] for symbol in self.target]
        return f"[{'::'.join(self.label)}] ||| {' '.join(source)} ||| {' '.join(target)}"


@dataclass(frozen=True, eq=False)
class Grammar:
    """Rules as arrays. In `sources` a gap is `~label`, and in `targets` it is `~number`."""

    labels: list[Label]
    source_words: list[str]
    target_words: list[str]
    left_sides: np.ndarray
    sources: Rows
    targets: Rows
    #: Each value is a source position, a target position and a strength.
    links: Rows
    features: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.left_sides)

    def __getitem__(self, number: int) -> Rule:
        source, target = self.sources.row(number).tolist(), self.targets.row(number).tolist()
        return Rule(
            self.labels[self.left_sides[number]],
            tuple(self.labels[~s] if s < 0 else self.source_words[s] for s in source),
            tuple(~t if t < 0 else self.target_words[t] for t in target),
            tuple((i, j, value / FULL_STRENGTH) for i, j, value in self.links.row(number).tolist()),
            tuple((name, values.item(number)) for name, values in self.features.items()),
        )

    @staticmethod
    def from_rules(rules: Sequence[Rule]) -> "Grammar":
        symbols = dict.fromkeys(s for rule in rules for s in (rule.label, *rule.source))
        labels = numbered(s for s in symbols if isinstance(s, Label))
        source_ids = numbered(s for s in symbols if isinstance(s, str))
        target_ids = numbered(
            dict.fromkeys(t for rule in rules for t in rule.target if isinstance(t, str))
        )
        links = [(i, j, round(s * FULL_STRENGTH)) for rule in rules for i, j, s in rule.links]
        features: dict[str, np.ndarray] = {}
        for number, rule in enumerate(rules):
            for name, value in rule.features:
                if name not in features:
                    features[name] = np.zeros(len(rules), np.float32)
                features[name][number] = value
        return Grammar(
            list(labels),
            list(source_ids),
            list(target_ids),
            np.array([labels[rule.label] for rule in rules], np.int32),
            Rows.from_lists(
                [source_ids[s] if isinstance(s, str) else ~labels[s] for s in rule.source]
                for rule in rules
            ),
            Rows.from_lists(
                [target_ids[t] if isinstance(t, str) else ~t for t in rule.target] for rule in rules
            ),
            Rows.from_lengths(
                np.array([len(rule.links) for rule in rules], np.int64),
                np.array(links, np.uint8).reshape(-1, 3),
            ),
            features,
        )

    def save(self, path: Path) -> None:
        header = {
            "labels": self.labels,
            "source_words": self.source_words,
            "target_words": self.target_words,
            "features": list(self.features),
        }
        arrays = {f"features/{name}": values for name, values in self.features.items()}
        for name in _RAGGED:
            rows = getattr(self, name)
            arrays |= {name: rows.values, f"{name}/lengths": rows.lengths().astype(np.uint16)}
        write_model(path, header, arrays | {"left_sides": self.left_sides})

    @staticmethod
    def load(path: Path) -> "Grammar":
        with read_model(path) as fields:
            return Grammar(
                labels=[Label(*pair) for pair in fields["labels"]],
                source_words=fields["source_words"],
                target_words=fields["target_words"],
                left_sides=fields["left_sides"],
                features={name: fields[f"features/{name}"] for name in fields["features"]},
                **{n: Rows.from_lengths(fields[f"{n}/lengths"], fields[n]) for n in _RAGGED},
            )


_RAGGED = ("sources", "targets", "links")
