"""The stages of extraction.

1. Each chunk of the corpus is checked and kept, and its word links are counted.
2. Each chunk's instances are listed, with lexical weights from those counts.
3. The instances are counted and scored (see `scoring`).
"""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...errors import BitrerankError
from ..jobs import Job
from ..shuffle import KEY, read_run, reduce_runs, run_path, runs_of, write_run
from ..table import (
    CORPUS,
    COUNT,
    LABELS,
    RULES,
    SKIPPED_FILE,
    TEXT,
    RuleTable,
    publish,
    read_part,
    write_part,
)
from ..tally import sum_runs, summed
from .corpus import Chunk, Reading, Skipped, usable_pairs
from .instances import TOO_MANY, list_instances, side_kind
from .lexical import link_counts, word_weights
from .links import read_links
from .scoring import (
    FEATURES,
    PART,
    as_runs,
    score_by_source,
    split_columns,
    sum_by_target,
)
from .settings import Settings
from .spans import new_side
from .spelling import Half

_TARGETS = "targets"


class Extracted(NamedTuple):
    """A grammar whose files are still those of the job."""

    parts: dict[str, list[Path]]
    about: dict[str, Any]
    skipped: list[Skipped]

    def publish(self, output: str | Path) -> RuleTable:
        notes = {SKIPPED_FILE: _as_tsv(self.skipped)}
        return publish(output, self.parts, FEATURES, self.about, notes)


def extract(job: Job, chunks: Sequence[Chunk], reading: Reading, settings: Settings) -> Extracted:
    checked = job.run("Checking pairs", _check, [(chunk, reading) for chunk in chunks])
    skipped = [Skipped(*row) for done in checked for row in done.result["skipped"]]
    corpus = [done.folder / PART for done in checked]
    n_pairs = sum(chunk.size for chunk in chunks)
    _require_a_pair(n_pairs, skipped)
    words, _ = sum_runs(job, "Counting links", runs_of(checked))

    listed = job.run("Extracting", _list, [(part, reading, settings, words) for part in corpus])
    name = chunks[0].names[0]
    skipped += [Skipped(p, name, line, TOO_MANY) for d in listed for p, line in d.result["refused"]]
    _require_a_pair(n_pairs, skipped)
    if not (instances := sum(done.result["instances"] for done in listed)):
        raise BitrerankError(
            f"{name}: the links allow no rule within the limits. Raise --max-phrase or --max-rule."
        )
    label_tally, label_sums = sum_runs(job, "Counting labels", runs_of(listed, LABELS))
    labels = job.run("Writing labels", _write_labels, [(path,) for path in label_sums])

    summed_up = reduce_runs(job, "Counting targets", sum_by_target, [runs_of(listed, _TARGETS)])
    inputs = runs_of(listed, RULES), runs_of(summed_up)
    scored = reduce_runs(job, "Scoring rules", score_by_source, inputs, label_tally)
    about = {
        "settings": asdict(settings),
        "corpus": reading._asdict(),
        "pairs": n_pairs - len(skipped),
        "skipped": Counter(each.reason for each in skipped),
        "instances": instances,
    }
    parts = {
        RULES: [done.folder / PART for done in scored],
        LABELS: [done.folder / PART for done in labels],
        CORPUS: corpus,
    }
    return Extracted(parts, about, sorted(skipped))


def skipped_pairs(grammar: RuleTable) -> list[Skipped]:
    with (grammar.path / SKIPPED_FILE).open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return [Skipped(int(pair), name, int(line), reason) for pair, name, line, reason in rows]


def _as_tsv(skipped: Sequence[Skipped]) -> str:
    text = StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows([Skipped._fields, *skipped])
    return text.getvalue()


def _require_a_pair(n_pairs: int, skipped: Sequence[Skipped]) -> None:
    if len(skipped) == n_pairs:
        _, name, line, reason = skipped[0]
        raise BitrerankError(f"No pair can be used. The first has {reason}: {name}, line {line}.")


def _check(folder: Path, chunk: Chunk, reading: Reading) -> dict[str, Any]:
    table, skipped, arrays = usable_pairs(chunk, reading)
    write_part(table, folder / PART)
    return {"skipped": skipped, "runs": [write_run(link_counts(*arrays), run_path(folder))]}


def _list(
    folder: Path, part: Path, reading: Reading, settings: Settings, words: Path
) -> dict[str, Any]:
    table = read_part(part)
    sentences = reading.sentences(table, settings.keep_tags)
    links = read_links(table["links"], str(part), table["pair"].to_numpy())
    weights = word_weights(sentences[0].words, sentences[1].words, links, words)
    sides = [new_side(side_kind(settings, each)) for each in settings.labelled(*reading.trees)]
    source, target = map(Half, sentences, weights, sides)
    runs: dict[str, list[int]] = {RULES: [], _TARGETS: [], LABELS: []}
    refused: set[int] = set()
    instances = 0
    for sheet, labels, uses in list_instances(source, target, links, settings, refused):
        size = labels.size[0]
        nodes, instances = labels.counts[:size].astype(np.int64), instances + int(uses[:size].sum())
        columns = {KEY: labels.keys[:size], "text": labels.strings(), "nodes": nodes}
        tables = *as_runs(sheet), summed(pa.table(columns | {COUNT: uses[:size]}))
        for (kind, sizes), run in zip(runs.items(), tables, strict=True):
            sizes.append(write_run(run, run_path(folder, len(sizes), kind)))
    places = [[table[name][row].as_py() for name in ("pair", "line")] for row in refused]
    return {**runs, "instances": instances, "refused": places}


def _write_labels(folder: Path, path: Path) -> None:
    table = read_run(path)
    names = dict(zip(TEXT, split_columns(table["text"], np.arange(len(table)), 2), strict=False))
    write_part(pa.table(names | {name: table[name] for name in ("nodes", COUNT)}), folder / PART)
