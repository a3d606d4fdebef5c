"""Translating a sentence under a grammar, a language model and weights."""

import copy
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import BitrerankError
from .forest import Forest
from .grammar import Features, Grammar, Label, Rule, X
from .index import ABSENT
from .lm import UNKNOWN, LanguageModel
from .rows import numbered
from .search.chart import CELL, DOT, Chart, search
from .search.pool import (
    CANDIDATES,
    DOTS,
    EDGE,
    EDGES,
    FIRST_OWN_RULE,
    GOAL,
    ITEM,
    RULE,
    USAGE,
    WANTED,
    Model,
    Pool,
    Rules,
)
from .search.rulebook import UNKNOWN_WORDS, WORDS, Rulebook

#: The features of a rule that the decoder makes for a word that no other rule translates alone.
PASS_THROUGH = (("pass_through", 1.0),)
GLUE = (("glue", 1.0),)
#: The widest span limit, and the most edges in the chart of one sentence.
MAX_SPAN, MAX_EDGES = 200, 2**23
_UNPRUNED = 2**62
_CACHED_RULES = 20_000
#: How many of the source sides that match a span are scored.
_CUBES_PER_POP, _FEWEST_CUBES = 2, 64


class ChartTooLarge(BitrerankError):
    pass


class Option(NamedTuple):
    """A rule without gaps that holds for one place in one sentence."""

    start: int
    rule: Rule


@dataclass(frozen=True)
class Conventions:
    """What a decoder adds to a grammar."""

    #: The labels that can be glued, each with the features of a join. By default all, with `GLUE`.
    glue: Mapping[Label, Features] | None = None
    #: Whether the sentence's first piece counts as a join too.
    glue_first: bool = False
    #: What stands for the label X of an option or of a word that passes through. All can be glued.
    open_labels: tuple[Label, ...] = (X,)
    #: Whether a word can pass through even if a rule translates it.
    always_pass: bool = False
    #: What every translation has once.
    constants: Features = ()


class Decoder:
    """Safe to share between threads. A feature that `weights` lacks counts for nothing.

    Beside the rules' features there are `lm` (to base 10), `words` (of the target), `unknown_words`
    (to the language model), `glue` and `pass_through`. A `pop_limit` of 0 turns pruning off. Of the
    unary rules on a cycle, the worst is left out.
    """

    def __init__(
        self,
        grammar: Grammar,
        lm: LanguageModel,
        weights: Mapping[str, float],
        *,
        pop_limit: int,
        max_span: int,
        conventions: Conventions | None = None,
    ) -> None:
        if pop_limit < 0 or not 1 <= max_span <= MAX_SPAN:
            raise BitrerankError(
                f"The pop limit is at least 0 and the span limit from 1 to {MAX_SPAN}, not "
                f"{pop_limit} and {max_span}."
            )
        self.grammar, self.lm, self.conventions = grammar, lm, conventions or Conventions()
        self.pop_limit, self.max_span = pop_limit, max_span
        self._book = Rulebook(grammar, lm)
        self._source_ids = numbered(grammar.source_words)
        self.target_ids = numbered(grammar.target_words)
        #: The last stands for any other label that an option may have.
        self.labels = list(dict.fromkeys([*grammar.labels, *self.conventions.open_labels]))
        self.labels.append(Label("", ""))
        self._label_ids = numbered(self.labels)
        joins = self.conventions.glue
        #: For each label the features of a join, or None.
        self.joins = [
            GLUE if joins is None else joins.get(label, () if self._is_open(label) else None)
            for label in self.labels
        ]
        glued = np.array([features is not None for features in self.joins])
        alone = self._book.symbols[glued[grammar.left_sides[self._book.single]]]
        #: The source words that some rule of the grammar translates alone.
        self.known_words = frozenset(grammar.source_words[w] for w in np.unique(alone[alone >= 0]))
        self.rule = lru_cache(_CACHED_RULES)(grammar.__getitem__)
        # Guesses that grow on overflow, so any pop limit is affordable.
        self._room = {DOTS: 4096, CANDIDATES: 512 + 4 * min(pop_limit, 10_000)}
        self._weigh(weights)

    def with_weights(self, weights: Mapping[str, float]) -> "Decoder":
        other = copy.copy(self)
        other._weigh(weights)
        return other

    def __call__(
        self,
        words: Sequence[str],
        options: Iterable[Option] = (),
        reference: Sequence[str] | None = None,
        copies: Mapping[int, str] | None = None,
    ) -> Forest:
        """Search. With a reference, find all its derivations instead, without pruning.

        `copies` has the places of placeholders in `words`, each with its word in the reference.
        """
        max_span = min(self.max_span, len(words))
        own = self._own(words, [o for o in options if len(o.rule.source) <= max_span])
        new_words: dict[str, int] = {}

        def word_id(word: str) -> int:
            found = self.target_ids.get(word)
            size = len(self.target_ids)
            return new_words.setdefault(word, size + len(new_words)) if found is None else found

        cells = np.zeros((len(words), max_span + 1), CELL)
        records: list[tuple] = [
            (0, GOAL, 0, 1, 1, False),
            (0, GOAL, 0, 2, 2, False),
            (0, GOAL, 0, 1, 1, False),
        ]
        ids, lm_ids = [~0, ~1], [~0, ~1]
        spans: dict[tuple[int, int], list[int]] = {}
        for number, (start, rule) in enumerate(own, FIRST_OWN_RULE):
            score, label, encoded = self._compiled(rule)
            records.append((score, label, len(ids), len(ids) + len(encoded), 0, False))
            ids += map(word_id, rule.target)  # type: ignore[arg-type]
            lm_ids += encoded
            spans.setdefault((start, len(rule.source)), [number, number, 0, 0])[1] += 1
        for span, numbers in spans.items():
            cells[span] = tuple(numbers)
        marks, placeholders = np.zeros(len(words) + 1, np.int64), {}
        for place, word in (copies or {}).items():
            marks[place + 1] = zlib.crc32(word.encode()) >> 1
            placeholders[word] = word_id(words[place]), marks[place + 1]
        wanted = [(word_id(word), *placeholders.get(word, (ABSENT, 0))) for word in reference or ()]
        model = Model(
            self.ranked.rules,
            Rules(np.array(records, RULE), np.array(ids, np.int32), np.array(lm_ids, np.int32)),
            self.lm.automaton,
            self._weight("lm"),
            self.ranked.unary,
            self._glue,
            self.pop_limit if self.pop_limit and reference is None else _UNPRUNED,
            np.array(wanted, WANTED),
            reference is not None,
        )
        unseen = len(self._source_ids)
        source = np.array([self._source_ids.get(word, unseen) for word in words], np.int32)
        pool, root = self._search(model, source, marks.cumsum(), cells) if words else (None, ABSENT)
        rules = [rule for _, rule in own]
        return Forest(self, model, pool, root, rules, list(new_words))

    @cached_property
    def feature_names(self) -> list[str]:
        """Those of the grammar and of the decoder. An option may have others."""
        added = [*PASS_THROUGH, *self.conventions.constants]
        added += [feature for features in set(self.joins) for feature in features or ()]
        own = ["lm", "words", "unknown_words", *sorted({name for name, _ in added})]
        return list(dict.fromkeys([*own, *self.grammar.features]))

    def score(self, features: Features) -> float:
        return sum(self._weight(name) * value for name, value in features)

    def _weight(self, name: str) -> float:
        return float(self.weights.get(name, 0.0))

    def _is_open(self, label: Label) -> bool:
        return label in self.conventions.open_labels

    def _weigh(self, weights: Mapping[str, float]) -> None:
        self.weights = dict(weights)
        counts = self._book.counts
        columns = [("words", counts[:, WORDS]), ("unknown_words", counts[:, UNKNOWN_WORDS])]
        scores = np.zeros(len(self.grammar), np.float32)
        for name, values in *columns, *self.grammar.features.items():
            if self._weight(name):
                scores += np.multiply(values, self._weight(name), dtype=np.float32)
        # Tables by label have one more entry, at -1, for GOAL.
        self.ranked = self._book.ranked(scores, self._weight("lm"), len(self.labels) + 1)
        joining = np.array([-np.inf if j is None else self.score(j) for j in [*self.joins, None]])
        is_free = np.isfinite(joining) & (not self.conventions.glue_first)
        self._glue = np.stack([np.where(is_free, 0.0, joining), joining])
        self._compiled = lru_cache(_CACHED_RULES)(self._compile)

    def _compile(self, rule: Rule) -> tuple[float, int, list[int]]:
        """The score, label and language model's words of an option's rule."""
        encoded = self.lm.encode(map(str, rule.target))
        counts = ("words", len(encoded)), ("unknown_words", encoded.count(UNKNOWN))
        label = self._label_ids.get(rule.label, len(self.labels) - 1)
        return self.score((*rule.features, *counts)), label, encoded

    def _own(self, words: Sequence[str], options: list[Option]) -> list[Option]:
        covered = {start for start, rule in options if len(rule.source) == 1 and rule.label == X}
        options += [
            Option(start, Rule(X, (word,), (word,), ((0, 0, 1.0),), PASS_THROUGH))
            for start, word in enumerate(words)
            if self.conventions.always_pass or start not in covered and word not in self.known_words
        ]
        if self.conventions.open_labels != (X,):
            options = [
                Option(start, rule._replace(label=label))
                for start, rule in options
                for label in (self.conventions.open_labels if rule.label == X else [rule.label])
            ]
        return sorted(options, key=lambda option: (option.start, len(option.rule.source)))

    def _search(
        self, model: Model, words: np.ndarray, marks: np.ndarray, cells: np.ndarray
    ) -> tuple[Pool, int]:
        max_span = cells.shape[1] - 1
        room = self._room | {
            EDGES: min((cells.size + 2 * len(words) + 1) * min(model.pop_limit, 256), MAX_EDGES)
        }
        own = model.own.records
        longest = max(self._book.max_target, (own["stop"] - own["start"]).max())
        gaps = max(2, min(self._book.max_gaps, max_span))
        cubes = max(_FEWEST_CUBES, _CUBES_PER_POP * model.pop_limit)
        promises = np.empty(cubes if cubes < MAX_EDGES else 0, np.float32)
        while True:
            rows = room[CANDIDATES] + room[EDGES]
            glued, starts = np.empty(len(words) + 1, np.int64), np.empty(max_span + 2, np.int64)
            pool = Pool(
                np.empty(rows, ITEM),
                np.empty((rows, max(1, self.lm.order - 1)), np.int32),
                np.empty((room[CANDIDATES], gaps), np.int32),
                np.empty((room[EDGES], gaps), np.int32),
                np.empty(room[EDGES], EDGE),
                np.empty(room[CANDIDATES], np.int64),
                np.zeros(2 << room[CANDIDATES].bit_length(), np.int32),
                np.zeros(len(self.labels) + 1, np.int32),
                np.empty(room[CANDIDATES], np.int64),
                np.empty((longest + 1, 2), np.int64),
                np.zeros(1, USAGE),
            )
            pool.usage["items"] = pool.usage["cell"] = room[CANDIDATES]
            dots, present = np.empty(room[DOTS], DOT), np.zeros(len(self.labels), np.int32)
            chart = Chart(words, marks, cells, glued, dots, starts, present, promises)
            root = search(model, self.ranked.trie, chart, pool)
            if not (short := pool.usage["overflow"].item()):
                return pool, root
            if room[short] >= MAX_EDGES:
                advice = "" if model.is_forced else ", or lower the pop limit"
                raise ChartTooLarge(
                    f"The chart of this sentence of {len(words):,} words has over {MAX_EDGES:,} "
                    f"entries. Split the sentence{advice}."
                )
            room[short] = min(4 * room[short], MAX_EDGES)
            if short != EDGES and model.pop_limit != _UNPRUNED:
                self._room[short] = room[short]
