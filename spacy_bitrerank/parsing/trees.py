"""Dependency trees as lists of heads.

`heads[i]` is the index of word i's head, from 0, and a root is its own head, as in spaCy. The
decoders count as CoNLL does, from 1 with 0 for the root; `from_conll` and `to_conll` convert.
"""

from collections.abc import Sequence
from typing import NamedTuple

ROOT = "ROOT"
UNSPECIFIED = "dep"


class Candidate(NamedTuple):
    """One labelled tree for a sentence."""

    heads: list[int]
    deps: list[str]
    #: The base parser's score, on its own scale.
    base_score: float = 0.0
    #: The mixed score by which candidates are ranked.
    score: float = 0.0
    #: The reranking network's score.
    model_score: float = 0.0


def from_conll(heads: Sequence[int]) -> list[int]:
    return [head - 1 if head else word for word, head in enumerate(heads)]


def to_conll(heads: Sequence[int]) -> list[int]:
    return [0 if head == word else head + 1 for word, head in enumerate(heads)]


def roots(heads: Sequence[int]) -> list[int]:
    return [word for word, head in enumerate(heads) if head == word]


def find_fault(heads: Sequence[int]) -> tuple[int, str] | None:
    """The first word that keeps `heads` from being one tree, and why. None for a tree."""
    for word, head in enumerate(heads):
        if not 0 <= head < len(heads):
            return word, f"its head is outside the sentence of {len(heads)} words"
    found = roots(heads)
    visited_from = [-1] * len(heads)
    for start in range(len(heads)):
        word = start
        while visited_from[word] < 0 and heads[word] != word:
            visited_from[word] = start
            word = heads[word]
        if visited_from[word] == start:
            return word, "its chain of heads is a cycle, which never reaches the root"
    return (found[1], "it is a second root, and a sentence has one") if found[1:] else None


def with_one_root(heads: Sequence[int], deps: Sequence[str]) -> tuple[list[int], list[str]]:
    """Make a forest a tree, by attaching its other roots to the first."""
    heads, deps = list(heads), list(deps)
    first, *others = roots(heads)
    deps[first] = ROOT
    for word in others:
        heads[word], deps[word] = first, UNSPECIFIED
    return heads, deps
