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
from .kernels import in_place, inlined
from .rows import Rows, numbered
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
    #: A node's length if a longer n-gram ends in it, and otherwise 0. It is negative if pruning has
    #: left such an n-gram without the shorter one that continues this node.
    opens: np.ndarray


@inlined
def _extend(lm: Automaton, context: int, word: int) -> int:
    if context == ROOT:
        return word
    found = find_pair(lm.slots, context, word)
    return ABSENT if found == ABSENT else found + lm.first_bigram


@inlined
def predict(lm: Automaton, state: int, word: int) -> tuple[float, int]:
    """The score of `word` in `state`, and the longest n-gram that was found."""
    score = 0.0
    node = _extend(lm, state, word)
    while node == ABSENT:
        score += lm.nodes[state].backoff
        state = lm.nodes[state].shorter
        node = _extend(lm, state, word)
    return score + lm.nodes[node].score, node


@in_place
def advance(lm: Automaton, state: int, word: int) -> tuple[float, np.int64]:
    """The score of `word` in `state`, and the state after it."""
    score, node = predict(lm, state, word)
    return score, np.int64(lm.nodes[node].state)


@in_place
def _score_rows(lm: Automaton, sentences: Rows, scores: np.ndarray) -> None:
    for row in range(len(scores)):
        state, stop = np.int64(lm.nodes[BEGIN].state), sentences.offsets[row + 1]
        for place in range(sentences.offsets[row], stop + 1):
            word = sentences.values[place] if place < stop else END
            score, state = advance(lm, state, np.int64(word))
            scores[row] += score


@in_place
def _link(
    lm: Automaton, contexts: np.ndarray, words: np.ndarray, matters: np.ndarray, lengths: np.ndarray
) -> None:
    """Give each node its longest proper suffix in the model, and the state that follows it."""
    for node in range(UNKNOWN, len(words)):
        context, shorter = np.int64(contexts[node]), ABSENT
        while shorter == ABSENT and context != ROOT:
            context = np.int64(lm.nodes[context].shorter)
            shorter = _extend(lm, context, np.int64(words[node]))
        shorter = max(shorter, ROOT)
        lm.nodes[node].shorter = shorter
        lm.nodes[node].state = node if matters[node] else lm.nodes[shorter].state
        lengths[node], before = lengths[contexts[node]] + 1, lm.nodes[contexts[node]].shorter
        if lengths[shorter] + 1 == lengths[node]:
            lm.opens[shorter] = lm.opens[shorter] or lengths[shorter]
        elif lengths[before] + 2 == lengths[node]:
            lm.opens[before] = -lengths[before]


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
        opens, lengths = np.zeros((2, len(nodes)), np.int16)
        automaton = Automaton(nodes, index.slots, first_bigram, self.order, opens)
        _link(automaton, self.contexts, self.words, matters, lengths)
        return automaton

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def score(self, sentence: Iterable[str]) -> float:
        """The score of a whole sentence, its end included."""
        return self.score_all(Rows.from_lists([self.encode(sentence)])).item()

    def score_all(self, sentences: Rows) -> np.ndarray:
        """The same for encoded sentences."""
        scores = np.zeros(sentences.size)
        _score_rows(self.automaton, sentences, scores)
        return scores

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
