"""Scoring counted rules, which makes them a grammar. Probabilities are natural logarithms."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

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
_STEPS = 4
#: Links that every word is credited with, as a rare word often lacks one by mistake.
_BENEFIT_OF_DOUBT = 10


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
    features = _count_features(rules)
    for name, sides, places, given, margin in (
        ("target", rules.targets, j, forward, table.target),
        ("source", rules.sources, i, backward, table.source),
    ):
        weights = _lexical_weights(sides, owners, places, given, margin)
        features[f"lexical_{name}"], features[f"unlinked_{name}"] = weights
    source_vocabulary, source_sides = _compact(
        np.where(rules.sources == ~1, ~0, rules.sources), source_words
    )
    target_vocabulary, target_sides = _compact(rules.targets, target_words)
    return Grammar(
        [X],
        source_vocabulary,
        target_vocabulary,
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


class _Margin(NamedTuple):
    """For each word, how often it is without a link, and that plus its links."""

    unlinked: np.ndarray
    total: np.ndarray


def _margin(text: np.ndarray, linked: np.ndarray) -> _Margin:
    size = text.max() + 1
    unlinked = np.bincount(np.delete(text, linked), minlength=size)
    return _Margin(unlinked, unlinked + np.bincount(text[linked], minlength=size))


class _WordTable:
    """Word translation probabilities, as relative frequencies of links (Koehn et al. 2003)."""

    def __init__(self, source: Rows, target: Rows, links: Rows) -> None:
        owners = links.owners()
        source_places = source.offsets[owners] + links.values[:, 0]
        target_places = target.offsets[owners] + links.values[:, 1]
        self.pairs, self.counts = np.unique(
            pack(source.values[source_places], target.values[target_places]), return_counts=True
        )
        self.source = _margin(source.values, source_places)
        self.target = _margin(target.values, target_places)

    def probabilities(self, sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        """P(target | source) and P(source | target)."""
        counts = look_up(self.pairs, self.counts, pack(sources, targets))
        return counts / self.source.total[sources], counts / self.target.total[targets]


def _lexical_weights(
    sides: np.ndarray, rules: np.ndarray, places: np.ndarray, given: np.ndarray, margin: _Margin
) -> tuple[np.ndarray, np.ndarray]:
    """Two products over the words of each side.

    The first is of their mean probability given their partners. The second is of how often those
    without a partner go without one, which tells leaving out a particle from leaving out a noun.
    """
    cells = rules * sides.shape[1] + places
    n_links = np.bincount(cells, minlength=sides.size).reshape(sides.shape)
    sums = np.bincount(cells, given, sides.size).reshape(sides.shape)
    lexical, omitted = np.ones((2, *sides.shape))
    np.divide(sums, n_links, out=lexical, where=n_links > 0)
    alone = (sides >= 0) & (n_links == 0)
    times = margin.unlinked[sides[alone]]
    lexical[alone] = times / margin.unlinked.sum()
    omitted[alone] = times / (margin.total[sides[alone]] + _BENEFIT_OF_DOUBT)
    return np.log(lexical).sum(axis=1), np.log(omitted).sum(axis=1)


def _compact(sides: np.ndarray, words: list) -> tuple[list, Rows]:
    """Drop the padding, and the words that no rule has."""
    symbols = sides[sides != PAD]
    used, symbols[symbols >= 0] = np.unique(symbols[symbols >= 0], return_inverse=True)
    return [words[n] for n in used], Rows.from_lengths((sides != PAD).sum(axis=1), symbols)
