"""Scoring counted rules, which makes them a grammar. Probabilities are natural logarithms."""

from collections.abc import Iterable, Sequence

import numpy as np

from .counting import Counted, Pruning, count_rules
from .grammar import FULL_STRENGTH, Grammar, X
from .hiero import BARRED, MAX_TARGET, PAD
from .index import pack
from .lexicon import look_up
from .progress import Progress, quiet
from .rows import Rows, encode
from .storage import rounded

#: Features are rounded to multiples of one over this.
_STEPS = 8


def learn_grammar(
    sources: Iterable[Sequence[str | None]],
    targets: Iterable[Sequence[str]],
    links: Sequence[np.ndarray],
    pruning: Pruning,
    progress: Progress = quiet,
) -> Grammar:
    """The hiero grammar of aligned sentence pairs.

    A pair's links are rows of two positions. No rule contains a source word that is None.
    """
    source_words, source = encode(sources)
    target_words, target = encode(targets)
    aligned = Rows.from_lengths(np.array(list(map(len, links))), np.concatenate(links))
    table = _WordTable(source, target, aligned)
    if None in source_words:
        source.values[source.values == source_words.index(None)] = BARRED
    rules = count_rules(source, target, aligned, pruning, progress)

    bits = np.flatnonzero(
        np.unpackbits(rules.links.astype("<i8").view(np.uint8), bitorder="little")
    )
    owners, (i, j) = bits // 64, np.divmod(bits % 64, MAX_TARGET)
    forward, backward = table.probabilities(rules.sources[owners, i], rules.targets[owners, j])
    strengths = np.ceil(np.sqrt(forward * backward) * FULL_STRENGTH)
    features = _count_features(rules) | {
        "lexical_target": _lexical_weight(rules.targets, owners, j, forward, table.target_alone),
        "lexical_source": _lexical_weight(rules.sources, owners, i, backward, table.source_alone),
    }
    source_words, source_sides = _compact(
        np.where(rules.sources == ~1, ~0, rules.sources), source_words
    )
    target_words, target_sides = _compact(rules.targets, target_words)
    return Grammar(
        [X],
        source_words,
        target_words,
        np.zeros(len(rules.counts), np.int32),
        source_sides,
        target_sides,
        Rows.from_lengths(
            np.bincount(owners, minlength=len(rules.counts)),
            np.stack([i, j, strengths], axis=1).astype(np.uint8),
        ),
        {name: rounded(values, _STEPS) for name, values in features.items()},
    )


def _count_features(rules: Counted) -> dict[str, np.ndarray]:
    is_gapped = (rules.sources == ~0).any(axis=1)
    source_ends = rules.sources[np.arange(len(is_gapped)), (rules.sources != PAD).sum(axis=1) - 1]
    first_gap, second_gap = ((rules.targets == ~n).argmax(axis=1) for n in range(2))
    swaps = (rules.sources == ~1).any(axis=1) & (second_gap < first_gap)
    swaps |= (rules.sources[:, 0] == ~0) & (rules.targets[:, 0] != ~0) & (source_ends >= 0)
    return {
        "target_given_source": np.log(rules.counts / rules.source_counts),
        "source_given_target": np.log(rules.counts / rules.target_counts),
        "rarity": np.expm1(1 / rules.counts) / np.expm1(1),
        "phrase": ~is_gapped,
        "gapped": is_gapped,
        "reordering": swaps,
        "dropping": rules.targets[:, 0] == PAD,
    }


class _WordTable:
    """Word translation probabilities, as relative frequencies of links (Koehn et al. 2003)."""

    def __init__(self, source: Rows, target: Rows, links: Rows) -> None:
        owners = links.owners()
        source_places = source.offsets[owners] + links.values[:, 0]
        target_places = target.offsets[owners] + links.values[:, 1]
        self.pairs, self.counts = np.unique(
            pack(source.values[source_places], target.values[target_places]), return_counts=True
        )
        self.source_totals, self.source_alone = self._margins(source.values, source_places)
        self.target_totals, self.target_alone = self._margins(target.values, target_places)

    @staticmethod
    def _margins(text: np.ndarray, linked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's count, and its probability given no partner."""
        size = text.max() + 1
        alone = np.bincount(np.delete(text, linked), minlength=size)
        return np.bincount(text[linked], minlength=size) + alone, alone / max(alone.sum(), 1)

    def probabilities(self, sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        """P(target | source) and P(source | target)."""
        counts = look_up(self.pairs, self.counts, pack(sources, targets))
        return counts / self.source_totals[sources], counts / self.target_totals[targets]


def _lexical_weight(
    sides: np.ndarray, rules: np.ndarray, places: np.ndarray, given: np.ndarray, alone: np.ndarray
) -> np.ndarray:
    """Over the words of each side, the product of their mean probability given their partners."""
    cells = rules * sides.shape[1] + places
    n_links = np.bincount(cells, minlength=sides.size).reshape(sides.shape)
    means = np.bincount(cells, given, sides.size).reshape(sides.shape) / np.maximum(n_links, 1)
    chances = np.where(n_links, means, alone[np.maximum(sides, 0)])
    return np.log(np.where(sides >= 0, chances, 1)).sum(axis=1)


def _compact(sides: np.ndarray, words: list) -> tuple[list, Rows]:
    """Drop the padding, and the words that no rule has."""
    symbols = sides[sides != PAD]
    used, symbols[symbols >= 0] = np.unique(symbols[symbols >= 0], return_inverse=True)
    return [words[n] for n in used], Rows.from_lengths((sides != PAD).sum(axis=1), symbols)
