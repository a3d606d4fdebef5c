"""Counting instances into rules, and giving those their features.

Rules are grouped by source side, where they are counted, scored and written. Only their hashes go
the long way, to be summed by target side and then rejoin them. Probabilities are natural logarithms
of relative frequencies, and "labels" means the left side.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..index import mix
from ..kernels import in_place
from ..rows import Rows
from ..shuffle import KEY, Share, run_path, stable_order, write_run
from ..strings import TAB, as_bytes, as_strings, in_one_piece
from ..table import COUNT, TEXT, write_part
from ..tally import group, look_up, numbers, totals
from .spelling import FACTS, Sheet

PART = "part.parquet"
LABEL_FEATURES = (
    "labelled_target_given_source",
    "labelled_source_given_target",
    "labels_given_sides",
    "labels_given_source",
    "labels_given_target",
    "sides_given_labels",
)
FEATURES = (
    "target_given_source",
    "source_given_target",
    *LABEL_FEATURES,
    "lexical_target",
    "lexical_source",
    "rarity",
    "lexical",
    "abstract",
    "target_words",
)
_mix = mix.py_func  # type: ignore[attr-defined]


def as_runs(sheet: Sheet) -> tuple[pa.Table, pa.Table]:
    """The rules in the order of their source sides, and what is to be summed by target side."""
    size = sheet.ledger.size[0]
    order = stable_order(sheet.sources[:size])
    facts, sources, counts = (
        sheet.facts.take(order),
        sheet.sources[order],
        sheet.ledger.counts[order],
    )
    packed = pa.Array.from_buffers(pa.binary(FACTS.itemsize), size, [None, pa.py_buffer(facts)])
    rules = {
        KEY: sources,
        "facts": packed,
        "text": sheet.ledger.strings().take(order),
        COUNT: counts,
    }
    targets = {KEY: facts["target"], "label": facts["label"], "source": sources, COUNT: counts}
    return pa.table(rules), _sorted(targets)


def sum_by_target(folder: Path, share: Share) -> dict[str, Any]:
    targets, labels, sources, counts = (column.to_numpy() for column in share.read().columns)
    labelled = _mix(targets, labels)
    sums = {"target": totals(targets, counts), "labelled_target": totals(labelled, counts)}
    # Exact up to 16 million, and beyond that as exact as the features.
    run = {KEY: sources, "labelled": labelled} | {n: v.astype(np.float32) for n, v in sums.items()}
    return {"runs": [write_run(_sorted(run), run_path(folder))]}


def score_by_source(folder: Path, rules: Share, by_target: Share, label_tally: Path) -> None:
    table, sums = rules.read(), by_target.read()
    facts = np.frombuffer(in_one_piece(table["facts"]).buffers()[1], FACTS, len(table))
    rows, count = _distinct_rules(facts, table[COUNT].to_numpy())
    sources = numbers(table[KEY].to_numpy()[rows])
    order = stable_order(~count.astype(np.uint64) << np.uint64(32))
    order = order[stable_order(sources[order].astype(np.uint64) << np.uint64(32))]
    rows, count, sources = rows[order], count[order], sources[order]
    facts = facts.take(rows)

    partners = _rows_of(sums["labelled"].to_numpy(), _mix(facts["target"], facts["label"]))
    target, labelled_target = (sums[n].to_numpy()[partners] for n in ("target", "labelled_target"))
    source, sides = np.bincount(sources, count)[sources], totals(facts["sides"], count)
    ratios = {
        "target_given_source": sides / source,
        "source_given_target": sides / target,
        "labelled_target_given_source": count / source,
        "labelled_source_given_target": count / target,
        "labels_given_sides": count / sides,
        "labels_given_source": totals(_mix(facts["label"], sources.astype(np.uint64)), count)
        / source,
        "labels_given_target": labelled_target / target,
        "sides_given_labels": count / look_up(label_tally, facts["label"]),
    }
    features = {name: np.log(values).astype(np.float32) for name, values in ratios.items()} | {
        "lexical_target": facts["lexical_target"],
        "lexical_source": facts["lexical_source"],
        "rarity": (np.expm1(1 / count) / np.expm1(1)).astype(np.float32),
        "lexical": ~facts["has_gaps"],
        "abstract": ~facts["has_words"],
        "target_words": facts["words"],
    }
    text = dict(zip(TEXT, split_columns(table["text"], rows, len(TEXT)), strict=True))
    write_part(pa.table(text | {COUNT: count.astype(np.int64)} | features), folder / PART)


def split_columns(texts: pa.ChunkedArray, order: np.ndarray, number: int) -> list[pa.Array]:
    """The columns of texts in which each is ended by a tab."""
    text = as_bytes(texts)
    offsets = np.zeros((number, len(order) + 1), np.int32)
    values = np.empty((number, len(text.values) + 1), np.uint8)
    _split(text, order, offsets, values)
    return [as_strings(Rows(*column)) for column in zip(offsets, values, strict=True)]


@in_place
def _split(text: Rows, order: np.ndarray, offsets: np.ndarray, values: np.ndarray) -> None:
    one = np.uint64(1)
    for row in range(len(order)):
        place = np.uint64(text.offsets[order[row]])
        for column in range(len(offsets)):
            out, at = values[column], np.uint64(offsets[column, row])
            while text.values[place] != TAB:
                out[at], at, place = text.values[place], at + one, place + one
            offsets[column, row + 1], place = at, place + one


def _distinct_rules(facts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each rule its count, and the row of its most frequent links and their weights."""
    keys = _mix(facts["sides"], facts["label"])
    rules = numbers(keys)
    votes = (
        totals(keys + facts["links"], counts).astype(np.uint64) << np.uint64(32) | facts["links"]
    )
    sums = np.bincount(rules, counts)
    best, rows = np.zeros(len(sums), np.uint64), np.empty(len(sums), np.int64)
    np.maximum.at(best, rules, votes)
    winners = np.flatnonzero(votes == best[rules])
    rows[rules[winners]] = winners
    return rows, sums


def _rows_of(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted key, a row that has it."""
    ids, firsts = group(np.concatenate([keys, wanted]))
    return firsts[ids[len(keys) :]]


def _sorted(columns: dict[str, np.ndarray]) -> pa.Table:
    order = stable_order(columns[KEY])
    return pa.table({name: values[order] for name, values in columns.items()})
