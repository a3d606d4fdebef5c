"""What a search has found: its best derivations with their features, and figures of its chart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import BitrerankError
from .derivation import Derivation, Step
from .grammar import Features, Rule
from .index import ABSENT
from .lm import UNKNOWN
from .rows import Rows, numbered
from .search.kbest import DERIVATION, QUEUE, Lists, find_best, unfold
from .search.pool import FIRST_OWN_RULE, GOAL, JOINING, OPENING, Model, Pool

if TYPE_CHECKING:
    from .decoder import Decoder

MAX_N_BEST = 10_000


class ChartStatistics(NamedTuple):
    """Glue is left out of all but the last."""

    #: Spans with an entry.
    cells: int = 0
    entries: int = 0
    #: Entries that differ from an earlier one of their cell only in label.
    label_variants: int = 0
    #: Rules applied, each over one choice of entries for its gaps.
    rule_applications: int = 0
    #: Applications that were scored, kept or not.
    candidates: int = 0


@dataclass(frozen=True, eq=False)
class Forest:
    decoder: "Decoder"
    model: Model
    #: None for an empty sentence.
    pool: Pool | None
    root: int
    own_rules: Sequence[Rule]
    #: The target words that the grammar lacks. They are numbered after its own.
    new_words: Sequence[str]

    def best(self) -> Derivation | None:
        """None only if a reference cannot be reached."""
        return next(iter(self.n_best(1)), None)

    def n_best(self, size: int) -> "NBest":
        """The best derivation of each of the best translations."""
        if not 1 <= size <= MAX_N_BEST:
            raise BitrerankError(
                f"An n-best list has from 1 to {MAX_N_BEST:,} entries, not {size}."
            )
        if self.pool is None or self.root == ABSENT:
            count = int(self.pool is None and not len(self.model.reference))
            nothing = Rows(np.zeros(count + 1, np.int32), np.zeros(0, np.int32))
            steps = nothing._replace(values=np.zeros((0, 2), np.int32))
            return NBest(self, np.zeros(count), nothing, nothing, steps)
        usage, best = self.pool.usage[0], np.empty(size, np.int64)
        room, count = usage["items"] + usage["edges"] + 64 * size, ABSENT
        while count == ABSENT:
            lists = Lists(
                np.empty(room, DERIVATION),
                np.empty((room, self.pool.children.shape[1]), np.int32),
                np.empty(usage["items"], QUEUE),
                np.empty((usage["items"] + 1, 3), np.int64),
                np.zeros(1, np.int64),
            )
            count, room = find_best(self.model, self.pool, lists, self.root, best), 4 * room
        found = lists.derivations.take(best[:count])
        words = Rows.from_lengths(found["n_words"], np.empty(found["n_words"].sum(), np.int32))
        steps = Rows.from_lengths(found["n_edges"], np.empty((found["n_edges"].sum(), 2), np.int32))
        lm_words = Rows(words.offsets, np.empty_like(words.values))
        unfold(
            self.model, self.pool, lists, best[:count], steps.values, words.values, lm_words.values
        )
        return NBest(self, found["score"], words, lm_words, steps)

    def statistics(self) -> ChartStatistics:
        if self.pool is None:
            return ChartStatistics()
        usage = self.pool.usage[0]
        items = self.pool.items[len(self.pool.heap) : usage["items"]]
        items = items[items["label"] != GOAL]
        cells = items["cell"].astype(np.uint64)
        kinds = np.unique(np.stack([cells, items["signature"]]), axis=1).shape[1]
        rules = self.pool.edges["rule"][: usage["edges"]]
        applied = np.count_nonzero((rules >= 0) | (rules <= ~FIRST_OWN_RULE))
        sizes = len(np.unique(cells)), len(items), len(items) - kinds, applied, usage["tried"]
        return ChartStatistics(*map(int, sizes))


class NBest(Sequence[Derivation]):
    """Derivations with distinct words, best first. The arrays are there before any object is."""

    def __init__(
        self, forest: Forest, scores: np.ndarray, words: Rows, lm_words: Rows, steps: Rows
    ) -> None:
        self.forest, self._decoder = forest, forest.decoder
        #: Ids in the grammar's `target_words`, and then in the forest's `new_words`.
        self.words, self._lm_words, self._steps = words, lm_words, steps
        self.scores = scores + self._decoder.score(self._decoder.conventions.constants)
        if forest.model.is_forced or forest.pool is None:
            self.scores += forest.model.lm_weight * self._decoder.lm.score_all(lm_words)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, number: int) -> Derivation:  # type: ignore[override]
        number = range(len(self))[number]
        numbers = self._steps.row(number)[:, 0].tolist()
        steps = (self._rule(rule) for rule in numbers if not _is_glue(rule))
        pieces: list[Step] = []
        for first in steps:
            pieces.append(_step(first, pieces[-1].stop if pieces else 0, steps))
        return Derivation(self.scores.item(number), tuple(pieces))

    def text(self, number: int) -> list[str]:
        known, new = self._decoder.grammar.target_words, self.forest.new_words
        ids = self.words.row(number).tolist()
        return [known[word] if word < len(known) else new[word - len(known)] for word in ids]

    def features(self, names: Sequence[str]) -> np.ndarray:
        """A row for each derivation. Its weighted sum is the score, if `names` has them all."""
        decoder, columns = self._decoder, numbered(names)
        rules, labels = self._steps.values.T.astype(np.int64)
        is_join = (rules == ~JOINING) | (rules == ~OPENING) & decoder.conventions.glue_first
        # Joins come after the sentence's own rules, one for each label.
        first_join = FIRST_OWN_RULE + len(self.forest.own_rules)
        kinds, which = np.unique(
            np.where(is_join, ~(first_join + labels), rules), return_inverse=True
        )
        values = np.zeros((len(kinds) + 1, len(names)))

        def add(row: int, features: Features) -> None:
            for name, value in features:
                if name in columns:
                    values[row, columns[name]] += value

        n_own = kinds.searchsorted(0)
        for row, own in enumerate((~kinds[:n_own]).tolist()):
            if own >= first_join:
                add(row, decoder.joins[own - first_join] or ())
            elif own >= FIRST_OWN_RULE:
                add(row, self._rule(~own).features)
        numbers = decoder.ranked.numbers[kinds[n_own:]]
        for name in columns.keys() & decoder.grammar.features.keys():
            values[n_own:-1, columns[name]] = decoder.grammar.features[name][numbers]
        add(-1, decoder.conventions.constants)
        totals = np.zeros((len(self), len(names))) + values[-1]
        if len(which):
            totals += np.add.reduceat(values[which], self._steps.offsets[:-1])
        unknown = self._lm_words.owners()[self._lm_words.values == UNKNOWN]
        for name, column in {
            "lm": decoder.lm.score_all(self._lm_words),
            "words": self.words.lengths(),
            "unknown_words": np.bincount(unknown, minlength=len(self)),
        }.items():
            if name in columns:
                totals[:, columns[name]] += column
        return totals

    def _rule(self, number: int) -> Rule:
        if number < 0:
            return self.forest.own_rules[~number - FIRST_OWN_RULE]
        return self._decoder.rule(self._decoder.ranked.numbers.item(number))


def _is_glue(rule: int) -> bool:
    return ~FIRST_OWN_RULE < rule < 0


def _step(rule: Rule, start: int, below: Iterator[Rule]) -> Step:
    children: list[Step] = []
    position = start
    for symbol in rule.source:
        if isinstance(symbol, str):
            position += 1
        else:
            children.append(_step(next(below), position, below))
            position = children[-1].stop
    return Step(rule, start, position, tuple(children))
