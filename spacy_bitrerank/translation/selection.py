"""The rules that a system keeps of an extracted grammar, and the features that it adds to them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..scfg.extraction.scoring import LABEL_FEATURES
from ..scfg.grammar import FULL_STRENGTH, Grammar, Label, X
from ..scfg.index import ABSENT, pack, unpack
from ..scfg.lexicon import Lexicon, Side
from ..scfg.loading import as_grammar
from ..scfg.rows import Rows
from ..scfg.storage import rounded
from ..scfg.table import COUNT, TEXT, read_part, write_part
from .dictionary import Dictionary, dictionary

#: In the corpus, a source word that has a placeholder and was not copied. No input can match it.
UNCOPIED = "UNCOPIED"
PART = "rules.parquet"
_FEATURES = (
    "target_given_source",
    "source_given_target",
    "lexical_target",
    "lexical_source",
    "rarity",
)
#: Where there is one label, these repeat the others or say nothing.
_LABEL_FEATURES = (*LABEL_FEATURES, "abstract")
#: Features are rounded to multiples of one over this.
_STEPS = 4
#: Links that every word is credited with, as a rare word often lacks one by mistake.
_BENEFIT_OF_DOUBT = 10
_OPEN_LABELS = 3
#: A translation must neither drop a number nor make one up.
_LOST_NUMBER = -50


class Selection(NamedTuple):
    """Counts are of sentence pairs."""

    #: The most frequent rules kept for each source side.
    per_source: int = 12
    #: The least count of a rule with gaps, for each of its source words.
    min_gapped: int = 3
    #: A phrase pair seen once needs this few source words, or one target word linked to them all.
    rare_words: int = 1
    #: The least share of its source side's count that a rule has.
    min_share: float = 0.005


def select(folder: Path, part: Path, selection: Selection, labelled: bool) -> None:
    """A task: write the rules that stay of one part of a grammar."""
    rules = read_part(part, [*TEXT, COUNT, "target_words", *_FEATURES, *_LABEL_FEATURES * labelled])
    counts, gaps = rules[COUNT].to_numpy(), _sizes(rules["source_gaps"])
    words, others = _sizes(rules["source"]) - gaps, rules["target_words"].to_numpy()
    is_one_word = (others == 1) & (_sizes(rules["links"]) == words)
    is_short = (words <= selection.rare_words) | is_one_word
    needed = np.where(gaps, selection.min_gapped * np.maximum(words, 1), np.where(is_short, 1, 2))
    shares = np.exp(rules["target_given_source"].to_numpy())
    rules = rules.filter((counts >= needed) & (shares >= selection.min_share))
    rules = rules.filter(pc.invert(pc.match_substring(rules["source"], UNCOPIED)))

    sides = pc.binary_join_element_wise(
        *rules.select(["source", "source_gaps", "target_gaps"]), "\t"
    )
    ids = sides.combine_chunks().dictionary_encode().indices.to_numpy()
    # Among equally frequent rules, the one whose words translate each other best.
    weight = rules["lexical_target"].to_numpy() + rules["lexical_source"].to_numpy()
    order = np.lexsort((-weight, -rules[COUNT].to_numpy(), ids))
    ranks = np.arange(len(ids)) - np.searchsorted(ids[order], ids[order])
    write_part(rules.take(order[ranks < selection.per_source]), folder / PART)


def assemble(parts: Sequence[Path], lexicon: Lexicon) -> Grammar:
    """The selected rules in the order of their words, which compresses well, with all features."""
    rules = pa.concat_tables(map(read_part, parts)).sort_by("source")
    grammar = as_grammar(
        rules, [n for n in (*_FEATURES, *_LABEL_FEATURES) if n in rules.schema.names]
    )
    del rules
    words = dictionary(lexicon.source.language, lexicon.target.language)
    links = _Links(grammar, lexicon, words)
    has_gaps = _sums(grammar.sources, grammar.sources.values < 0) > 0
    features = grammar.features | links.omissions() | links.confirmation()
    features |= {"phrase": ~has_gaps, "gapped": has_gaps, "reordering": _reorders(grammar)}
    grammar.links.values[:, 2] = np.ceil(links.strengths() * FULL_STRENGTH).clip(1, FULL_STRENGTH)
    return replace(
        grammar, features={n: rounded(v, _STEPS) for n, v in features.items() if v.any()}
    )


def open_labels(grammar: Grammar) -> tuple[Label, ...]:
    """The labels that an unknown word is likeliest to have: those of the most words alone."""
    alone = grammar.sources.lengths() == 1
    alone &= grammar.sources.values[grammar.sources.offsets[:-1]] >= 0
    counts = np.bincount(grammar.left_sides[alone])
    commonest = np.argsort(-counts, kind="stable")[:_OPEN_LABELS]
    return tuple(grammar.labels[label] for label in commonest) or (X,)


def _sizes(column: pa.ChunkedArray) -> np.ndarray:
    return pc.count_substring(column, " ").to_numpy() + (pc.binary_length(column).to_numpy() > 0)


def _sums(sides: Rows, values: np.ndarray) -> np.ndarray:
    return np.bincount(sides.owners(), values, sides.size).astype(np.float32)


def _reorders(grammar: Grammar) -> np.ndarray:
    """Whether gaps change places, or a first gap goes behind the source's last word."""
    (starts, sources), (others, targets) = grammar.sources, grammar.targets
    gaps, owners = targets[targets < 0], grammar.targets.owners()[targets < 0]
    swaps = np.zeros(len(grammar), np.bool_)
    swaps[owners[1:][(gaps[1:] > gaps[:-1]) & (owners[1:] == owners[:-1])]] = True
    moves = (sources[starts[:-1]] < 0) & (sources[starts[1:] - 1] >= 0)
    return swaps | moves & (targets[others[:-1]] != ~0)


class _Links:
    """The links of all rules, and what the aligner and the dictionary think of their words."""

    def __init__(self, grammar: Grammar, lexicon: Lexicon, words: Dictionary) -> None:
        self.grammar, self.lexicon, self.words = grammar, lexicon, words
        owners, self.sides = grammar.links.owners(), (grammar.sources, grammar.targets)
        #: For each side, where each link is among its symbols.
        self.places = [
            s.offsets[owners] + grammar.links.values[:, n] for n, s in enumerate(self.sides)
        ]
        linked = (side.values[places] for side, places in zip(self.sides, self.places, strict=True))
        keys, self.numbers = np.unique(pack(*linked), return_inverse=True)
        #: The distinct pairs of words, which `numbers` counts in.
        self.pairs = unpack(keys)
        self.stems = (
            list(map(words.source_stem, grammar.source_words)),
            list(map(words.target_stem, grammar.target_words)),
        )
        self.ids = [
            np.array([side.ids.get(stem, ABSENT) for stem in stems], np.int64)
            for side, stems in zip((lexicon.source, lexicon.target), self.stems, strict=True)
        ]

    def strengths(self) -> np.ndarray:
        """The geometric mean of the two word translation probabilities."""
        sources, targets = (ids[words] for ids, words in zip(self.ids, self.pairs, strict=True))
        both = self.lexicon.links_between(sources, targets)
        totals = _seen(self.lexicon.source)[sources] * _seen(self.lexicon.target)[targets]
        # The aligner never saw a placeholder, which is a copy.
        is_copy = (sources == ABSENT) | (targets == ABSENT)
        return np.where(is_copy, 1, both / np.sqrt(np.maximum(totals, 1)))[self.numbers]

    def omissions(self) -> dict[str, np.ndarray]:
        """How usual it is for the unlinked words to be so, which tells a particle from a noun."""
        features = {}
        for n, name in enumerate(("source", "target")):
            known, side = getattr(self.lexicon, name), self.sides[n]
            rates = (np.append(known.unlinked, 0) + 0.5) / (_seen(known) + _BENEFIT_OF_DOUBT)
            costs = np.log(rates[self.ids[n]], dtype=np.float32)
            costs[[stem.isdecimal() for stem in self.stems[n]]] = _LOST_NUMBER
            values = costs[np.maximum(side.values, 0)]
            values[self.places[n]] = values[side.values < 0] = 0
            features[f"unlinked_{name}"] = _sums(side, values)
        return features

    def confirmation(self) -> dict[str, np.ndarray]:
        """How many of a rule's words the dictionary knows and does, or does not, translate so."""
        grammar, words, symbols = self.grammar, self.words, self.grammar.sources.values
        has_gloss = np.array([bool(words.glosses(word)) for word in grammar.source_words], bool)
        pairs = zip(*(side.tolist() for side in self.pairs), strict=True)
        agrees = [
            has_gloss[s] and self.stems[1][t] in words.hints(grammar.source_words[s])
            for s, t in pairs
        ]
        listed, confirmed = np.zeros((2, len(symbols)), bool)
        listed[self.places[0]] = has_gloss[symbols[self.places[0]]]
        confirmed[self.places[0][np.array(agrees, bool)[self.numbers]]] = True
        right, wrong = (_sums(grammar.sources, listed & each) for each in (confirmed, ~confirmed))
        rare = wrong * grammar.features["rarity"]
        return {"confirmed": right, "unconfirmed": wrong, "unconfirmed_rare": rare}


def _seen(side: Side) -> np.ndarray:
    """How often each word occurs, and then a 0 for ABSENT."""
    return np.append(side.linked + side.unlinked, 0)
