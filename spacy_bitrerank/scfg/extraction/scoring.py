"""Counting instances into rules, and giving those their features.

Rules pass through the shuffle twice. Grouped by target side, they are counted and get all that is
conditioned on that side. Grouped by source side, they get the rest and are written. Probabilities
are natural logarithms of relative frequencies, and "labels" means the left side.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..kernels import in_place
from ..rows import Rows
from ..shuffle import KEY, Share, run_path, stable_order, write_run
from ..strings import TAB, as_bytes, as_strings, mix
from ..table import COUNT, TEXT, write_part
from ..tally import group, look_up, totals
from .spelling import FACTS

PART = "part.parquet"
FEATURES = (
    "target_given_source",
    "source_given_target",
    "labelled_target_given_source",
    "labelled_source_given_target",
    "labels_given_sides",
    "labels_given_source",
    "labels_given_target",
    "sides_given_labels",
    "lexical_target",
    "lexical_source",
    "rarity",
    "lexical",
    "abstract",
    "target_words",
)
_mix = mix.py_func  # type: ignore[attr-defined]


def merged_instances(facts: np.ndarray, text: Rows) -> pa.Table:
    """A run with a row for each distinct rule and links."""
    ids, firsts = group(_variants(facts))
    order = stable_order(facts["target"][firsts])
    rows = firsts[order]
    return _run(facts, as_strings(text), rows, "target", {COUNT: np.bincount(ids)[order]})


def count_by_target(folder: Path, share: Share) -> dict[str, Any]:
    table = share.read()
    facts, counts = _facts(table), table[COUNT].to_numpy()
    # A rule takes its most frequent links, and with them its lexical weights.
    variants, firsts = group(_variants(facts))
    facts, counts = facts.take(firsts), np.bincount(variants, counts)
    rules, _ = group(_mix(facts["sides"], facts["label"]))
    votes = counts.astype(np.uint64) << np.uint64(32) | facts["links"]
    best = np.zeros(len(votes), np.uint64)
    np.maximum.at(best, rules, votes)
    rows = np.flatnonzero(votes == best[rules])
    rows = rows[stable_order(facts["source"][rows])]
    sums = {
        COUNT: np.bincount(rules, counts)[rules],
        "sides": totals(facts["sides"], counts),
        "target": totals(facts["target"], counts),
        "labelled_target": totals(_mix(facts["target"], facts["label"]), counts),
    }
    columns = {name: values[rows] for name, values in sums.items()}
    run = _run(_facts(table), table["text"], firsts[rows], "source", columns)
    return {"runs": [write_run(run, run_path(folder))]}


def score_by_source(folder: Path, share: Share, label_tally: Path) -> None:
    table = share.read()
    count, sources = table[COUNT].to_numpy(), group(table[KEY].to_numpy())[0]
    order = stable_order(~count.astype(np.uint64) << np.uint64(32))
    order = order[stable_order(sources[order].astype(np.uint64) << np.uint64(32))]
    facts, count, sources = _facts(table).take(order), count[order], sources[order]
    sides, target, labelled_target = (
        table[name].to_numpy()[order] for name in ("sides", "target", "labelled_target")
    )
    source = np.bincount(sources, count)[sources]
    ratios = {
        "target_given_source": sides / source,
        "source_given_target": sides / target,
        "labelled_target_given_source": count / source,
        "labelled_source_given_target": count / target,
        "labels_given_sides": count / sides,
        "labels_given_source": totals(_mix(facts["source"], facts["label"]), count) / source,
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
    text = dict(zip(TEXT, split_columns(table["text"], order, len(TEXT)), strict=True))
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


def _variants(facts: np.ndarray) -> np.ndarray:
    return _mix(_mix(facts["sides"], facts["label"]), facts["links"])


def _run(
    facts: np.ndarray, text: pa.Array, rows: np.ndarray, key: str, counts: dict[str, np.ndarray]
) -> pa.Table:
    taken = facts.take(rows)
    packed = pa.Array.from_buffers(
        pa.binary(FACTS.itemsize), len(rows), [None, pa.py_buffer(taken)]
    )
    return pa.table({KEY: taken[key], "facts": packed, "text": text.take(rows)} | counts)


def _facts(table: pa.Table) -> np.ndarray:
    return np.frombuffer(table["facts"].chunk(0).buffers()[1], FACTS, len(table))
