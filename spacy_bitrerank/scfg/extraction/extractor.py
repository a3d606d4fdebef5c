"""The stages of extraction.

1. Each chunk of the corpus is checked and kept, and its word links are counted.
2. Each chunk's instances are listed, with lexical weights from those counts.
3. The instances are counted and scored (see `scoring`).

Labels may be improved between the first two.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...errors import BitrerankError
from ..jobs import Done, Job
from ..shuffle import KEY, read_run, reduce_runs, run_path, runs_of, write_run
from ..table import (
    CORPUS,
    COUNT,
    LABELS,
    RULES,
    SKIPPED_FILE,
    TEXT,
    Note,
    RuleTable,
    as_tsv,
    publish,
    read_part,
    write_part,
)
from ..tally import sum_runs, summed
from .corpus import Chunk, Reading, Skipped, kept_parts, usable_pairs
from .instances import TOO_MANY, list_instances
from .lexical import link_counts
from .parts import Part, kept_renames, renamed, renames_note
from .scoring import (
    FEATURES,
    PART,
    as_runs,
    score_by_source,
    split_columns,
    sum_by_target,
)
from .settings import Settings

_TARGETS = "targets"


class Checked(NamedTuple):
    """A corpus that is ready for extraction."""

    parts: list[Part]
    #: The tally of its word links.
    words: Path
    #: Its source file, as messages name it.
    name: str
    n_pairs: int
    skipped: list[Skipped]
    #: What each step of relabelling has done, and the files in which the latest ones say more.
    relabelling: tuple[dict[str, Any], ...] = ()
    notes: Mapping[str, Note] = {}


class Extracted(NamedTuple):
    """A grammar whose files are still those of the job."""

    parts: dict[str, list[Path]]
    about: dict[str, Any]
    skipped: list[Skipped]
    notes: Mapping[str, Note]

    def publish(self, output: str | Path) -> RuleTable:
        notes = {SKIPPED_FILE: as_tsv([Skipped._fields, *self.skipped]), **self.notes}
        return publish(output, self.parts, FEATURES, self.about, notes)


def check(job: Job, chunks: Sequence[Chunk], reading: Reading, settings: Settings) -> Checked:
    checked = job.run("Checking pairs", _check, [(chunk, reading) for chunk in chunks])
    skipped = [Skipped(*row) for done in checked for row in done.result["skipped"]]
    n_pairs = sum(chunk.size for chunk in chunks)
    _require_a_pair(n_pairs, skipped)
    parts = [Part(done.folder / PART, reading, settings) for done in checked]
    words, _ = sum_runs(job, "Counting links", runs_of(checked))
    return Checked(parts, words, chunks[0].names[0], n_pairs, skipped)


def reopen(job: Job, grammar: RuleTable, settings: Settings | None = None) -> Checked:
    """The corpus that a grammar has kept, with its labels. By default, its settings stay too."""
    files, about = kept_parts(grammar), grammar.about
    with grammar.trusting():
        reading = Reading(**{name: tuple(each) for name, each in about["corpus"].items()})
        settings, pairs = settings or Settings(**about["settings"]), int(about["pairs"])
    settings.labelled(*reading.trees)
    for file in files:
        # So that a message about damage names the user's file, and not our copy.
        read_part(file)
    parts = [Part(job.store(file.read_bytes()), reading, settings) for file in files]
    counted = job.run("Reading the corpus", _count_links, [(part,) for part in parts])
    words, _ = sum_runs(job, "Counting links", runs_of(counted))
    skipped = skipped_pairs(grammar)
    return Checked(
        renamed(job, parts, kept_renames(grammar)),
        words,
        f"the corpus of {grammar.path}",
        pairs + len(skipped),
        # Those are in the corpus, and may fit the limits this time.
        [each for each in skipped if each.reason != TOO_MANY],
        tuple(about.get("relabelling", ())),
    )


def extract(job: Job, corpus: Checked) -> Extracted:
    listed = job.run("Extracting", _list, [(part, corpus.words) for part in corpus.parts])
    refused = (place for done in listed for place in done.result["refused"])
    skipped = corpus.skipped + [Skipped(p, corpus.name, line, TOO_MANY) for p, line in refused]
    _require_a_pair(corpus.n_pairs, skipped)
    if not (instances := sum(done.result["instances"] for done in listed)):
        raise BitrerankError(
            f"{corpus.name}: the links allow no rule within the limits. Raise --max-phrase or "
            "--max-rule."
        )
    label_tally, labels = _sum_labels(job, listed)
    summed_up = reduce_runs(job, "Counting targets", sum_by_target, [runs_of(listed, _TARGETS)])
    inputs = runs_of(listed, RULES), runs_of(summed_up)
    scored = reduce_runs(job, "Scoring rules", score_by_source, inputs, label_tally)
    first = corpus.parts[0]
    renames = first.renames()
    about = {
        "settings": asdict(first.settings),
        "corpus": first.reading._asdict(),
        "pairs": corpus.n_pairs - len(skipped),
        "skipped": Counter(each.reason for each in skipped),
        "instances": instances,
    }
    if corpus.relabelling:
        about |= {"relabelling": corpus.relabelling, "renames": sum(map(len, renames))}
    parts = {
        RULES: [done.folder / PART for done in scored],
        LABELS: labels,
        CORPUS: [part.path for part in corpus.parts],
    }
    return Extracted(parts, about, sorted(skipped), {**corpus.notes, **renames_note(renames)})


def count_labels(job: Job, parts: Sequence[Part]) -> list[Path]:
    """The files of the table of labels, with its aligned nodes but with no rule counted."""
    return _sum_labels(job, job.run("Aligning nodes", _list, [(part, None) for part in parts]))[1]


def skipped_pairs(grammar: RuleTable) -> list[Skipped]:
    rows = grammar.listed(SKIPPED_FILE, len(Skipped._fields))
    with grammar.trusting():
        return [Skipped(int(pair), name, int(line), reason) for pair, name, line, reason in rows]


def _require_a_pair(n_pairs: int, skipped: Sequence[Skipped]) -> None:
    if len(skipped) == n_pairs:
        _, name, line, reason = skipped[0]
        raise BitrerankError(f"No pair can be used. The first has {reason}: {name}, line {line}.")


def _check(folder: Path, chunk: Chunk, reading: Reading) -> dict[str, Any]:
    table, skipped, arrays = usable_pairs(chunk, reading)
    write_part(table, folder / PART)
    return {"skipped": skipped, "runs": [write_run(link_counts(*arrays), run_path(folder))]}


def _count_links(folder: Path, part: Part) -> dict[str, Any]:
    _, (source, target), links = part.load()
    counts = link_counts(source.sentences.words, target.sentences.words, links)
    return {"runs": [write_run(counts, run_path(folder))]}


def _list(folder: Path, part: Part, words: Path | None) -> dict[str, Any]:
    """Without the tally of `words`, list only the labels."""
    table, (source, target), links = part.load(words)
    runs: dict[str, list[int]] = {RULES: [], _TARGETS: [], LABELS: []}
    refused: set[int] = set()
    instances = 0
    batches = list_instances(source, target, links, part.settings, refused, words is None)
    for sheet, labels, uses in batches:
        size = labels.size[0]
        nodes, instances = labels.counts[:size].astype(np.int64), instances + int(uses[:size].sum())
        columns = {KEY: labels.keys[:size], "text": labels.strings(), "nodes": nodes}
        tables = *as_runs(sheet), summed(pa.table(columns | {COUNT: uses[:size]}))
        for (kind, sizes), run in zip(runs.items(), tables, strict=True):
            sizes.append(write_run(run, run_path(folder, len(sizes), kind)))
    places = [[table[name][row].as_py() for name in ("pair", "line")] for row in refused]
    return {**runs, "instances": instances, "refused": places}


def _sum_labels(job: Job, listed: Sequence[Done]) -> tuple[Path, list[Path]]:
    tally, sums = sum_runs(job, "Counting labels", runs_of(listed, LABELS))
    written = job.run("Writing labels", _write_labels, [(path,) for path in sums])
    return tally, [done.folder / PART for done in written]


def _write_labels(folder: Path, path: Path) -> None:
    table = read_run(path)
    names = dict(zip(TEXT, split_columns(table["text"], np.arange(len(table)), 2), strict=False))
    write_part(pa.table(names | {name: table[name] for name in ("nodes", COUNT)}), folder / PART)
