"""From a grammar folder to the arrays that the decoder reads."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from .columns import Column, distinct, is_gap, split
from .grammar import FULL_STRENGTH, Grammar, Label
from .index import pack, unpack
from .rows import Rows
from .table import ESCAPE, TEXT, RuleTable, from_rules, read_part

#: The decoder works these out, and would add a rule's own values to them. Its `words` is the
#: extractor's `target_words`.
DECODER_FEATURES = ("lm", "words", "target_words", "unknown_words", "glue", "pass_through")
_LAST_LINKED_PLACE = np.iinfo(np.uint8).max


def load_grammar(table: RuleTable | str | Path) -> Grammar:
    """All the rules in memory, in their order, so prune a large grammar first.

    The `DECODER_FEATURES` are left out, and so are links past the 256th symbol of a side.
    """
    table = RuleTable.of(table)
    features = [name for name in table.features if name not in DECODER_FEATURES]
    parts = [read_part(part, [*TEXT, *features]) for part in table.parts()]
    return as_grammar(pa.concat_tables(parts or [from_rules([], features)]), features)


def as_grammar(rules: pa.Table, features: Sequence[str]) -> Grammar:
    labels, left_sides, gap_labels = _labels(rules)
    source_words, sources = _side(rules["source"])
    sources.values[sources.values < 0] = ~gap_labels
    target_words, targets = _side(rules["target"])
    return Grammar(
        labels,
        source_words,
        target_words,
        left_sides,
        sources,
        targets,
        _links(rules["links"]),
        {name: rules[name].cast(pa.float32()).fill_null(0).to_numpy() for name in features},
    )


def _labels(rules: pa.Table) -> tuple[list[Label], np.ndarray, np.ndarray]:
    """The labels, that of each rule, and that of each gap, rule after rule."""
    names, ids = [], []
    for side in ("source", "target"):
        # A left side is one label, so those come first, one for each rule.
        both = rules[f"{side}_label"].chunks + rules[f"{side}_gaps"].chunks
        symbols, rows = split(pa.chunked_array(both, pa.string()))
        names.append(symbols)
        ids.append(rows.values)
    pairs, numbers = distinct(pa.array(pack(*ids)))
    sides = (n.take(i).to_pylist() for n, i in zip(names, unpack(pairs.to_numpy()), strict=True))
    return list(map(Label, *sides)), numbers[: len(rules)].copy(), numbers[len(rules) :]


def _side(column: Column) -> tuple[list[str], Rows]:
    """The words, and the sides with `~number` for each gap."""
    symbols, rows = split(column)
    gaps = is_gap(symbols)
    ids = np.cumsum(~gaps, dtype=np.int32) - 1
    ids[gaps] = [-int(gap[1:-1]) for gap in symbols.filter(gaps).to_pylist()]
    words = [word.removeprefix(ESCAPE) for word in symbols.filter(~gaps).to_pylist()]
    return words, Rows(rows.offsets, ids[rows.values])


def _links(column: Column) -> Rows:
    symbols, rows = split(column)
    links = [(*map(int, link.split("-")), FULL_STRENGTH) for link in symbols.to_pylist()]
    values = np.array(links, np.int64).reshape(-1, 3)
    if not (fits := values[:, :2].max(axis=1) <= _LAST_LINKED_PLACE).all():
        kept = fits[rows.values]
        lengths = np.bincount(rows.owners()[kept], minlength=rows.size)
        rows = Rows.from_lengths(lengths, rows.values[kept])
    return Rows(rows.offsets, values.astype(np.uint8).take(rows.values, axis=0))
