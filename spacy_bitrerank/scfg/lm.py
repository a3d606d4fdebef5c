"""A back-off n-gram language model, run as an automaton.

Every n-gram is a node. A state is the node of the longest end of the history that can still
matter, so histories with the same future share a state. Scores are logarithms to base 10.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .index import ABSENT, Index, find_pair, pack
from .kernels import in_place
from .rows import numbered
from .storage import read_model, write_model

#: The empty history. A word's id is the node of its unigram, and the markers come first.
ROOT, UNKNOWN, BEGIN, END, FIRST_WORD = range(5)
#: The customary score of BEGIN, which is never predicted.
NEVER = -99.0
_NODE = np.dtype(
    [("score", np.float32), ("backoff", np.float32), ("shorter", np.int32), ("state", np.int32)]
)


class Automaton(NamedTuple):
    nodes: np.ndarray
    #: Finds the n-grams above unigrams by context and word, counting from `first_bigram`.
    slots: np.ndarray
    first_bigram: int
    order: int


@in_place
def _extend(lm: Automaton, context: int, word: int) -> int:
    if context == ROOT:
        return word
    found = find_pair(lm.slots, context, word)
    return ABSENT if found == ABSENT else found + lm.first_bigram


@in_place
def advance(lm: Automaton, state: int, word: int) -> tuple[float, np.int64]:
    """The score of `word` in `state`, and the state after it."""
    score = 0.0
    node = _extend(lm, state, word)
    while node == ABSENT:
        score += lm.nodes[state].backoff
        state = lm.nodes[state].shorter
        node = _extend(lm, state, word)
    return score + lm.nodes[node].score, np.int64(lm.nodes[node].state)


@in_place
def _link(lm: Automaton, contexts: np.ndarray, words: np.ndarray, matters: np.ndarray) -> None:
    """Give each node its longest proper suffix in the model, and the state that follows it."""
    for node in range(UNKNOWN, len(words)):
        context, shorter = np.int64(contexts[node]), ABSENT
        while shorter == ABSENT and context != ROOT:
            context = np.int64(lm.nodes[context].shorter)
            shorter = _extend(lm, context, np.int64(words[node]))
        shorter = max(shorter, ROOT)
        lm.nodes[node].shorter = shorter
        lm.nodes[node].state = node if matters[node] else lm.nodes[shorter].state


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """The arrays have one entry for each node, shorter n-grams first."""

    order: int
    #: The words from FIRST_WORD on. The markers have no spelling, so `<s>` is a word like any.
    vocabulary: list[str]
    contexts: np.ndarray
    words: np.ndarray
    scores: np.ndarray
    backoffs: np.ndarray

    @cached_property
    def ids(self) -> dict[str, int]:
        return numbered(self.vocabulary, FIRST_WORD)

    @cached_property
    def automaton(self) -> Automaton:
        first_bigram = FIRST_WORD + len(self.vocabulary)
        index = Index()
        index.add(pack(self.contexts[first_bigram:], self.words[first_bigram:]))
        nodes = np.zeros(len(self.words), _NODE)
        nodes["score"], nodes["backoff"] = self.scores, self.backoffs
        matters = self.backoffs != 0
        matters[self.contexts] = True
        automaton = Automaton(nodes, index.slots, first_bigram, self.order)
        _link(automaton, self.contexts, self.words, matters)
        return automaton

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def score(self, sentence: Iterable[str]) -> float:
        """The score of a whole sentence, its end included."""
        total, state = 0.0, int(self.automaton.nodes[BEGIN]["state"])
        for word in [*self.encode(sentence), END]:
            score, state = advance(self.automaton, state, word)
            total += score
        return total

    def save(self, path: Path) -> None:
        arrays = {
            "context_steps": np.diff(self.contexts, prepend=0).astype(np.int32),
            "words": self.words,
            "scores": self.scores,
            "backoffs": self.backoffs,
        }
        write_model(path, {"order": self.order, "vocabulary": self.vocabulary}, arrays)

    @staticmethod
    def load(path: Path) -> "LanguageModel":
        with read_model(path) as fields:
            contexts = np.cumsum(fields.pop("context_steps"), dtype=np.int32)
            return LanguageModel(contexts=contexts, **fields)
