"""A grammar laid out for the search: a trie of source sides, each with its rules in order."""

from typing import NamedTuple

import numpy as np

from ...errors import BitrerankError
from ..cycles import closes_cycle
from ..grammar import Grammar
from ..index import ABSENT, Index, pack, unpack
from ..kernels import in_place
from ..lm import ROOT, UNKNOWN, Automaton, LanguageModel, advance
from ..rows import Rows
from .chart import GAP_EDGE, NODE, TRIE_ROOT, Trie, word_bit
from .pool import RULE, Rules

#: What `Rulebook.counts` has for each rule. The last is a guess, as the gaps are not yet filled.
WORDS, UNKNOWN_WORDS, FLUENCY = range(3)


class Ranked(NamedTuple):
    """What depends on the weights."""

    rules: Rules
    trie: Trie
    #: The grammar's number for each rule.
    numbers: np.ndarray
    #: For each label, its best unary rule or ABSENT.
    unary: np.ndarray


class Rulebook:
    def __init__(self, grammar: Grammar, lm: LanguageModel) -> None:
        sources = grammar.sources
        if not sources.lengths().all():
            raise BitrerankError("A rule's source side must have a word or a gap.")
        self.grammar = grammar
        self._trie, self._sides, self._parents = _source_trie(sources)

        self._records = np.zeros(len(grammar), RULE)
        self._records["label"] = grammar.left_sides
        offsets, words = grammar.targets
        self._records["start"], self._records["stop"] = offsets[:-1], offsets[1:]
        lm_ids = np.array([*lm.encode(grammar.target_words), UNKNOWN], np.int32)
        self._words = words.astype(np.int32, copy=False)
        self._lm_words = np.where(words < 0, self._words, lm_ids[np.maximum(words, 0)])
        self.counts = np.zeros((len(grammar), 3), np.float32)
        _count(self._records, self._lm_words, lm.automaton, self.counts)
        self.max_gaps = int(self._records["gaps"].max(initial=2))
        self.max_target = int(grammar.targets.lengths().max(initial=2))
        #: The rules whose source side is one symbol, and that symbol.
        self.single = np.flatnonzero(sources.lengths() == 1)
        self.symbols = sources.values[sources.offsets[self.single]]

    def ranked(self, scores: np.ndarray, lm_weight: float, n_labels: int) -> Ranked:
        """The best of a source side are those that score best with a guess at their fluency."""
        promise = scores + np.float32(lm_weight) * self.counts[:, FLUENCY]
        unary, gaps = self.single[self.symbols < 0], ~self.symbols[self.symbols < 0]
        order = np.argsort(-promise[unary], kind="stable")
        unary, gaps = unary[order], gaps[order]
        is_cyclic = closes_cycle(self.grammar.left_sides[unary], gaps)
        # As integers, floats are in order once the negative ones are turned round.
        bits = (-promise).view(np.int32)
        keys = pack(self._sides, bits ^ (bits >> 31 | np.int32(-(2**31))))
        keys[unary[is_cyclic]] = ABSENT
        numbers = np.argsort(keys, kind="stable")[is_cyclic.sum() :].astype(np.int32)

        records, sides = self._records.take(numbers), self._sides[numbers]
        records["score"], records["has_next"][:-1] = scores[numbers], sides[1:] == sides[:-1]
        firsts = np.flatnonzero(np.diff(sides, prepend=ABSENT))
        trie = self._trie._replace(nodes=self._trie.nodes.copy())
        trie.nodes["rule"][sides[firsts]] = firsts
        trie.nodes["promise"] = -np.inf
        trie.nodes["promise"][sides[firsts]] = promise[numbers[firsts]]
        if self.max_gaps > 2:
            _look_ahead(trie.nodes, self._parents)
        by_label = np.full(n_labels, ABSENT, np.int32)
        by_label[gaps] = trie.nodes["rule"][self._sides[unary]]
        return Ranked(Rules(records, self._words, self._lm_words), trie, numbers, by_label)


def _source_trie(sources: Rows) -> tuple[Trie, np.ndarray, np.ndarray]:
    """The trie with no rules yet, the node that ends each source side, and the nodes' parents."""
    index, lengths = Index(room=sources.size), sources.lengths()
    nodes, longer = np.full(sources.size, TRIE_ROOT, np.int32), np.arange(sources.size)
    for depth in range(lengths.max(initial=0)):
        longer = longer[lengths[longer] > depth]
        symbols = sources.values[sources.offsets[longer] + depth]
        nodes[longer] = index.add(pack(nodes[longer], symbols)) + 1
    parents, symbols = unpack(index.keys())
    is_word, records = symbols >= 0, np.zeros(len(index) + 1, NODE)
    bits = word_bit.py_func(symbols[is_word])  # type: ignore[attr-defined]
    np.bitwise_or.at(records["words"], parents[is_word], bits)
    gaps = np.flatnonzero(~is_word)
    gaps = gaps[np.argsort(parents[gaps], kind="stable")]
    edges = np.empty(len(gaps), GAP_EDGE)
    edges["label"], edges["node"] = ~symbols[gaps], gaps + 1
    starts = np.cumsum(np.bincount(parents[gaps] + 1, minlength=len(records) + 1))
    records["rule"], records["first_edge"], records["stop_edge"] = ABSENT, starts[:-1], starts[1:]
    return Trie(index.slots, records, edges), nodes, parents


@in_place
def _look_ahead(nodes: np.ndarray, parents: np.ndarray) -> None:
    """`parents` starts with that of node 1, and a node comes after its parent."""
    for number in range(len(nodes)):
        nodes[number].outlook = -np.inf
    for number in range(len(parents), 0, -1):
        node, parent = nodes[number], nodes[parents[number - 1]]
        parent.outlook = max(parent.outlook, node.outlook, node.promise)


@in_place
def _count(records: np.ndarray, lm_words: np.ndarray, lm: Automaton, counts: np.ndarray) -> None:
    for number in range(len(records)):
        rule, state = records[number], np.int64(ROOT)
        for place in range(rule.start, rule.stop):
            if lm_words[place] < 0:
                rule.gaps += 1
                state = np.int64(ROOT)
            else:
                score, state = advance(lm, state, np.int64(lm_words[place]))
                counts[number, WORDS] += 1
                counts[number, UNKNOWN_WORDS] += lm_words[place] == UNKNOWN
                counts[number, FLUENCY] += score
