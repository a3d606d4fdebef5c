"""Merging the labels that are aligned to the same labels of the other side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..extraction.extractor import Checked, count_labels
from ..extraction.parts import SIDES, renamed
from ..jobs import Job
from ..table import DENDROGRAM_FILE, MERGES_FILE, TEXT, as_tsv, read_part
from .dendrogram import dendrogram
from .merging import merges, mutual_information
from .nodes import Outcome
from .options import Collapsing

#: The most labels of a side that are clustered. Each rarer one first joins the nearest of those.
MAX_LABELS = 300
_BATCH = 10_000


class Row(NamedTuple):
    """A merge, and how things stand after it. Step 0 is the start, with rare labels joined."""

    step: int
    side: str
    kept: str
    merged: str
    distance: float
    source_labels: int
    target_labels: int
    joint_labels: int
    #: The share of the mutual information of step 0 that remains.
    information: float
    applied: bool


def collapse(job: Job, corpus: Checked, settings: Collapsing) -> Outcome:
    parts = corpus.parts
    table = pa.concat_tables(map(read_part, count_labels(job, parts)))
    nodes = table["nodes"].to_numpy()
    names, ids = zip(*(_by_frequency(table[name], nodes) for name in TEXT[:2]), strict=True)
    homes = [_homes(ids[side], ids[1 - side], nodes) for side in range(2)]
    counts = np.zeros([min(len(each), MAX_LABELS) for each in names])
    np.add.at(counts, (homes[0][ids[0]], homes[1][ids[1]]), nodes)
    history = merge_history(counts, names, settings)
    last = [row for row in history if row.applied][-1]

    renames = parts[0].renames()
    for side, own in enumerate(names):
        final = {name: name for name in own}
        for row in reversed(history[1 : last.step + 1]):
            if row.side == SIDES[side]:
                final[row.merged] = final[row.kept]
        moves = {name: final[own[home]] for name, home in zip(own, homes[side], strict=True)}
        earlier = {old: moves.get(new, new) for old, new in renames[side].items()}
        renames[side].update(moves | earlier)
    record = {
        "before": [*map(len, names), len(table)],
        "after": [last.source_labels, last.target_labels, last.joint_labels],
        "applied": last.step,
        "information": last.information,
    }
    leaves = [own[:MAX_LABELS] for own in names]
    joins = [
        [(r.step, r.kept, r.merged, r.distance) for r in history if r.side == s] for s in SIDES
    ]
    notes = {
        MERGES_FILE: as_tsv([Row._fields, *history]),
        DENDROGRAM_FILE: dendrogram(leaves, joins, last.step),
    }
    return Outcome(renamed(job, parts, renames), record, notes)


def merge_history(
    counts: np.ndarray, names: Sequence[Sequence[str]], settings: Collapsing
) -> list[Row]:
    """Every merge, down to one label a side, with those before the stop marked as applied."""
    start, sizes = mutual_information(counts), list(counts.shape)
    rows = [Row(0, "", "", "", 0.0, sizes[0], sizes[1], int(np.count_nonzero(counts)), 1.0, True)]
    for step, merge in enumerate(merges(counts, settings.distance, settings.at_once), 1):
        sizes[merge.side] -= 1
        information = round(mutual_information(merge.counts) / start, 6) if start > 1e-12 else 1.0
        is_applied = (
            rows[-1].applied
            and information >= (settings.keep or 0)
            and rows[-1].joint_labels > (settings.labels or 0)
            and (settings.max_distance is None or merge.distance <= settings.max_distance)
            and (settings.merges is None or step <= settings.merges)
        )
        own, joint = names[merge.side], int(np.count_nonzero(merge.counts))
        labels = SIDES[merge.side], own[merge.kept], own[merge.gone]
        rows.append(
            Row(step, *labels, merge.distance, sizes[0], sizes[1], joint, information, is_applied)
        )
    return rows


def _by_frequency(column: pa.ChunkedArray, nodes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """A side's labels, the commonest first, and the number of each row's."""
    encoded = column.combine_chunks().dictionary_encode()
    names, ids = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    totals = np.bincount(ids, nodes).tolist()
    order = sorted(range(len(names)), key=lambda label: (-totals[label], names[label]))
    return [names[label] for label in order], np.argsort(order)[ids]


def _homes(labels: np.ndarray, partners: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """For each label itself or, if it is rare, the nearest common one in Hellinger's distance."""

    def roots(start: int, stop: int) -> np.ndarray:
        rows = (start <= labels) & (labels < stop)
        counts = np.zeros((stop - start, MAX_LABELS + 1))
        np.add.at(counts, (labels[rows] - start, partners[rows].clip(0, MAX_LABELS)), nodes[rows])
        return np.sqrt(counts / counts.sum(1, keepdims=True))

    homes = np.arange(labels.max() + 1)
    common = roots(0, min(MAX_LABELS, len(homes)))
    for start in range(MAX_LABELS, len(homes), _BATCH):
        stop = min(start + _BATCH, len(homes))
        homes[start:stop] = (roots(start, stop) @ common.T).round(9).argmax(1)
    return homes
