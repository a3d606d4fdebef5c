"""Finding the best derivation of a sentence under a grammar, a language model and weights."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import BitrerankError
from .chart import DOT, FIRST_OWN_RULE, JOINING_GLUE, TRIE_ROOT, Chart, Trie, search
from .cube import GOAL, ITEM, RULE, USAGE, Model, Pool, Rules
from .derivation import Derivation, Step
from .grammar import Grammar, Label, Rule, X
from .index import ABSENT, Index, pack
from .kernels import in_place
from .lm import ROOT, UNKNOWN, Automaton, LanguageModel, advance
from .rows import Rows, numbered

#: The features of a rule that the decoder makes for a word that no other rule translates alone.
PASS_THROUGH = (("pass_through", 1.0),)
_CACHED_RULES = 10_000
_FIRST_ROOM = 256


class Option(NamedTuple):
    """A rule without gaps that holds for one place in one sentence."""

    start: int
    rule: Rule


class Decoder:
    """Safe to share between threads. A feature that `weights` lacks counts for nothing.

    Beside the rules' features there are `lm`, `words` (of the target), `unknown_words` (to the
    language model), `glue` (joins) and `pass_through`. Glue accepts every label.
    """

    def __init__(
        self,
        grammar: Grammar,
        lm: LanguageModel,
        weights: Mapping[str, float],
        *,
        pop_limit: int,
        max_span: int,
    ) -> None:
        if min(pop_limit, max_span) < 1:
            raise BitrerankError(
                f"The pop limit and the span limit are at least 1, not {pop_limit} and {max_span}."
            )
        self.grammar, self.lm, self.weights = grammar, lm, dict(weights)
        self.pop_limit, self.max_span = pop_limit, max_span
        self._source_ids = numbered(grammar.source_words)
        self._label_ids = numbered(grammar.labels)
        sources = grammar.sources
        alone = np.unique(sources.values[sources.offsets[:-1][sources.lengths() == 1]])
        if not sources.lengths().all() or (alone < 0).any():
            raise BitrerankError("A rule's source side must have a word, or at least two gaps.")
        #: The source words that some rule of the grammar translates alone.
        self.known_words = frozenset(grammar.source_words[word] for word in alone.tolist())

        index, sides = _source_trie(sources)
        rules, promise = self._scored_rules()
        self._ranking = np.lexsort((-promise, sides)).astype(np.int32)
        self._rules = Rules(rules.records[self._ranking], rules.symbols)
        sides = sides[self._ranking]
        self._rules.records["has_next"][:-1] = sides[1:] == sides[:-1]
        firsts = np.flatnonzero(np.diff(sides, prepend=ABSENT))
        self._trie = Trie(index.slots, np.full(len(index) + 1, ABSENT, np.int32))
        self._trie.best_rules[sides[firsts]] = firsts
        self._max_gaps = int(rules.records["gaps"].max(initial=2))
        self._ranked_rule = lru_cache(_CACHED_RULES)(lambda rank: grammar[self._ranking.item(rank)])
        self._compiled = lru_cache(_CACHED_RULES)(self._compile)

    def __call__(self, words: Sequence[str], options: Iterable[Option] = ()) -> Derivation:
        if not words:
            return Derivation(self._weight("lm") * self.lm.score([]), ())
        max_span = min(self.max_span, len(words))
        own = self._with_pass_through(words, [o for o in options if len(o.rule.source) <= max_span])
        own_rules, own_spans = self._own_rules(own, (len(words), max_span + 1, 2))
        model = Model(self._rules, own_rules, self.lm.automaton, self._weight("lm"))
        unseen = len(self._source_ids)
        ids = np.array([self._source_ids.get(word, unseen) for word in words], np.int32)
        room = _FIRST_ROOM
        while True:
            chart = Chart(
                ids,
                own_spans,
                np.zeros_like(own_spans),
                np.zeros((len(words) + 1, 2), np.int64),
                np.empty(room, DOT),
                np.empty(max_span + 2, np.int64),
            )
            pool = self._pool(room, len(words) * (max_span + 1))
            best, score = search(model, self._trie, chart, pool)
            if not pool.usage["overflow"][0]:
                return Derivation(score, self._pieces(pool, own, best))
            room *= 4

    def features(self, derivation: Derivation) -> dict[str, float]:
        """The values whose weighted sum is the derivation's score."""
        words = [output.word for output in derivation.outputs()]
        return derivation.rule_features() | {
            "lm": self.lm.score(words),
            "words": len(words),
            "unknown_words": self.lm.encode(words).count(UNKNOWN),
            "glue": max(len(derivation.pieces) - 1, 0),
        }

    def _weight(self, name: str) -> float:
        return float(self.weights.get(name, 0.0))

    def _scored_rules(self) -> tuple[Rules, np.ndarray]:
        """The rules in the grammar's order, and their scores with a guess at their fluency."""
        grammar = self.grammar
        records = np.zeros(len(grammar), RULE)
        records["label"] = grammar.left_sides
        records["start"], records["stop"] = (
            grammar.targets.offsets[:-1],
            grammar.targets.offsets[1:],
        )
        for name, values in grammar.features.items():
            records["score"] += self._weight(name) * values.astype(np.float32)
        rules = Rules(records, grammar.targets.values.copy())
        lm_ids = np.array(self.lm.encode(grammar.target_words), np.int32)
        weights = self._weight("words"), self._weight("unknown_words"), self._weight("lm")
        promise = np.empty(len(grammar), np.float32)
        _score_words(rules, lm_ids, self.lm.automaton, weights, promise)
        return rules, promise

    def _compile(self, rule: Rule) -> tuple[float, int, list[int]]:
        """The score, label and target symbols of an option's rule."""
        symbols = self.lm.encode(map(str, rule.target))
        counts = ("words", len(symbols)), ("unknown_words", symbols.count(UNKNOWN))
        score = sum(self._weight(name) * value for name, value in (*rule.features, *counts))
        return score, self._label_ids.get(rule.label, len(self._label_ids)), symbols

    def _with_pass_through(self, words: Sequence[str], options: list[Option]) -> list[Option]:
        covered = {start for start, rule in options if len(rule.source) == 1}
        options += [
            Option(start, pass_through(word))
            for start, word in enumerate(words)
            if start not in covered and word not in self.known_words
        ]
        return sorted(options, key=lambda option: (option.start, len(option.rule.source)))

    def _own_rules(self, options: list[Option], shape: tuple[int, ...]) -> tuple[Rules, np.ndarray]:
        """The glue rules and the sorted options, and which of them each span has."""
        symbols = [~0, ~1]
        records = [(0.0, GOAL, 0, 1, 1, False), (self._weight("glue"), GOAL, 0, 2, 2, False)]
        ranges: dict[tuple[int, int], list[int]] = {}
        for number, (start, rule) in enumerate(options, FIRST_OWN_RULE):
            score, label, target = self._compiled(rule)
            records.append((score, label, len(symbols), len(symbols) + len(target), 0, False))
            symbols += target
            ranges.setdefault((start, len(rule.source)), [number, number])[1] += 1
        spans = np.zeros(shape, np.int64)
        for span, numbers in ranges.items():
            spans[span] = numbers
        return Rules(np.array(records, RULE), np.array(symbols, np.int32)), spans

    def _pool(self, room: int, n_cells: int) -> Pool:
        """Room is a guess that the caller raises on overflow, so any pop limit is affordable."""
        n_candidates = 4 * room
        pops = min(self.pop_limit, n_candidates + 1)
        rows = n_candidates + n_cells * min(pops, room // 4)
        return Pool(
            np.empty(rows, ITEM),
            np.empty((rows, self.lm.order - 1), np.int32),
            np.empty((rows, self._max_gaps), np.int32),
            np.empty(n_candidates, np.int64),
            np.empty(pops, np.int64),
            np.array([(0, 0, n_candidates, 0)], USAGE),
        )

    def _pieces(self, pool: Pool, own: list[Option], row: int) -> tuple[Step, ...]:
        rules, lengths = pool.items["rule"], pool.items["length"]

        def step(row: int, start: int) -> Step:
            number = rules.item(row)
            rule = self._ranked_rule(number) if number >= 0 else own[~number - FIRST_OWN_RULE].rule
            children: list[Step] = []
            position = start
            for symbol in rule.source:
                if isinstance(symbol, Label):
                    children.append(step(pool.children.item(row, len(children)), position))
                    position = children[-1].stop
                else:
                    position += 1
            return Step(rule, start, position, tuple(children))

        pieces = []
        while rules[row] == ~JOINING_GLUE:
            row, last = pool.children[row, :2].tolist()
            pieces.append(step(last, lengths.item(row)))
        pieces.append(step(pool.children.item(row, 0), 0))
        return tuple(reversed(pieces))


def pass_through(word: str) -> Rule:
    return Rule(X, (word,), (word,), ((0, 0, 1.0),), PASS_THROUGH)


def _source_trie(sources: Rows) -> tuple[Index, np.ndarray]:
    """The trie's edges, and the node at which each source side ends."""
    index, lengths = Index(room=sources.size), sources.lengths()
    nodes = np.full(sources.size, TRIE_ROOT, np.int32)
    for depth in range(lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > depth)
        symbols = sources.values[sources.offsets[longer] + depth]
        nodes[longer] = index.add(pack(nodes[longer], symbols)) + 1
    return index, nodes


@in_place
def _score_words(
    rules: Rules,
    lm_ids: np.ndarray,
    lm: Automaton,
    weights: tuple[float, float, float],
    promise: np.ndarray,
) -> None:
    """Give the rules the language model's word ids, and all that follows from their target side."""
    word_weight, unknown_weight, lm_weight = weights
    for number in range(len(rules.records)):
        rule, state, fluency = rules.records[number], np.int64(ROOT), 0.0
        for place in range(rule.start, rule.stop):
            if rules.symbols[place] < 0:
                rule.gaps += 1
                state = np.int64(ROOT)
            else:
                word = rules.symbols[place] = lm_ids[rules.symbols[place]]
                rule.score += word_weight + unknown_weight * (word == UNKNOWN)
                score, state = advance(lm, state, np.int64(word))
                fluency += score
        promise[number] = rule.score + lm_weight * fluency
