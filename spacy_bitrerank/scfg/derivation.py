"""What the decoder returns: rule applications, from which the words and links follow."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .grammar import Rule, X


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
        """Each before its children, from left to right."""
        pending = list(reversed(self.pieces))
        while pending:
            yield (step := pending.pop())
            pending.extend(reversed(step.children))

    def outputs(self) -> list[Output]:
        return [output for piece in self.pieces for output in _outputs(piece)]

    def tree(self, words: Sequence[str]) -> str:
        """The target side in brackets, with source spans. `words` spell the outputs."""
        spelt = (word.replace("(", "-LRB-").replace(")", "-RRB-") for word in words)
        return f"({' '.join(['GOAL', *(_bracketed(piece, spelt) for piece in self.pieces)])})"


def _bracketed(step: Step, words: Iterator[str]) -> str:
    label = "X" if step.rule.label == X else "::".join(step.rule.label)
    parts = [
        next(words) if isinstance(symbol, str) else _bracketed(step.children[symbol], words)
        for symbol in step.rule.target
    ]
    return f"({' '.join([f'{label}{{{step.start}-{step.stop}}}', *parts])})"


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
