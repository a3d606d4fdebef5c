"""What the decoder returns: rule applications, from which the words and links follow."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .grammar import Rule


class Step(NamedTuple):
    """A rule applied to the source words from `start` to `stop`, with a step for each gap."""

    rule: Rule
    start: int
    stop: int
    children: tuple["Step", ...]


class Output(NamedTuple):
    """A target word, its place in the rule that gave it, and its linked source positions."""

    word: str
    rule: Rule
    place: int
    links: list[tuple[int, float]]


class Derivation(NamedTuple):
    score: float
    #: The subtrees that the glue rules join, from left to right.
    pieces: tuple[Step, ...]

    def steps(self) -> Iterator[Step]:
        pending = list(self.pieces)
        while pending:
            yield (step := pending.pop())
            pending.extend(step.children)

    def outputs(self) -> list[Output]:
        return [output for piece in self.pieces for output in _outputs(piece)]

    def rule_features(self) -> dict[str, float]:
        totals: dict[str, float] = defaultdict(float)
        for step in self.steps():
            for name, value in step.rule.features:
                totals[name] += value
        return dict(totals)


def _outputs(step: Step) -> Iterator[Output]:
    rule, children = step.rule, iter(step.children)
    positions = [step.start]
    for symbol in rule.source:
        positions.append(positions[-1] + 1 if isinstance(symbol, str) else next(children).stop)
    for place, word in enumerate(rule.target):
        if isinstance(word, str):
            links = [(positions[i], strength) for i, j, strength in rule.links if j == place]
            yield Output(word, rule, place, links)
        else:
            yield from _outputs(step.children[word])
