"""Three properties of a label set, by counting in the grammar. `docs/measures.md` defines them.

One pass over the parts ranks the phrase pairs, all of whose rules are in one part, and counts the
labels and the labelled patterns. The shuffle then brings together the patterns with the same source
shape and gap labels. Beyond a task's share, memory grows only with the patterns and label names.
"""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import BitrerankError
from ..columns import Column, distinct, split
from ..index import mix
from ..jobs import Job, Resources, open_job, stamp_of
from ..shuffle import (
    KEY,
    RUNS,
    Share,
    read_run,
    reduce_runs,
    run_path,
    runs_of,
    stable_order,
    write_run,
)
from ..strings import as_bytes, hash_all
from ..table import COUNT, LABELS, TEXT, RuleTable, read_part
from ..tally import group, look_up, sum_runs, summed, totals
from .patterns import gap_orders, reorders, shapes

TOP_PHRASE_PAIRS, TOP_PATTERNS = 1000, 10
_PAIRS, _PATTERNS = "pairs", "patterns"
_LEFT, _SIDES, _GAPS = TEXT[:2], TEXT[2:4], TEXT[4:6]
_BY_FREQUENCY = [(COUNT, "descending"), *((side, "ascending") for side in _SIDES)]
_mix = mix.py_func  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Pattern:
    pattern: str
    count: int
    #: How many sequences of gap labels it has, and their share of all that are possible.
    labellings: int
    share: float
    #: The chance that it has labels which are drawn, each alone, by their frequency as gaps.
    fit: float


@dataclass(frozen=True)
class Properties:
    """A figure is None if the grammar has no rule of the kind that it is about."""

    rules: int
    gapped_rules: int
    #: Distinct pairs of sides without gaps, whatever their labels.
    phrase_pairs: int
    #: Joint labels, of left sides or of gaps.
    labels: int
    source_labels: int
    target_labels: int
    #: Rules that have no count. Each counts once.
    uncounted_rules: int
    #: Left sides for each of the most frequent phrase pairs.
    spurious_ambiguity: float | None
    #: The share of labellings that `patterns` lack, which is 1 - `labelling_share`.
    rule_sparsity: float | None
    #: The means over `patterns`.
    labelling_share: float | None
    labelling_fit: float | None
    #: The chance that another instance with the same source shape and gap labels has the gaps in
    #: the same order; then the same with any labels, and how many instances those are means of.
    reordering_precision: float | None
    unlabelled_precision: float | None
    precision_instances: int
    #: The most frequent ones that reorder.
    patterns: tuple[Pattern, ...]


def grammar_properties(
    grammar: RuleTable | str | Path,
    resources: Resources | None = None,
    scratch: str | Path | None = None,
) -> Properties:
    """Measure a grammar folder. Temporary files go under `scratch`, or where the system's do."""
    grammar = RuleTable.of(grammar)
    with scratch_job(grammar, resources, scratch) as job:
        return measure(job, grammar.parts())


@contextmanager
def scratch_job(
    grammar: RuleTable, resources: Resources | None, scratch: str | Path | None
) -> Iterator[Job]:
    """A job that reads `grammar` and leaves nothing behind."""
    if scratch is None:
        if resources and resources.scheduler:
            raise BitrerankError("--scheduler needs --scratch, a folder that all workers can see.")
    elif not Path(scratch).is_dir():
        raise BitrerankError(f"{scratch}: there is no such folder. Give --scratch one that exists.")
    elif Path(scratch).resolve().is_relative_to(grammar.path.resolve()):
        raise BitrerankError(f"{scratch}: this is the grammar's. Give --scratch another folder.")
    with (
        tempfile.TemporaryDirectory(prefix="bitrerank-", dir=scratch) as folder,
        open_job(Path(folder, "stats"), resources) as job,
    ):
        yield job


def measure(job: Job, parts: Sequence[Path]) -> Properties:
    """The same for the Parquet files of a grammar's rules, of which there is at least one."""
    # A missing part is left for its task to report.
    tasks = [(part, stamp_of(filter(Path.is_file, [part]))) for part in parts]
    counted = job.run("Counting rules", _count, tasks)
    sizes = Counter[str]()
    for done in counted:
        sizes.update(done.result["sizes"])
    pairs = read_run(counted[0].folder / _PAIRS)
    for done in counted[1:]:
        pairs = _most_frequent(pa.concat_tables([pairs, read_run(done.folder / _PAIRS)]))

    tally, sums = sum_runs(job, "Counting labels", runs_of(counted, LABELS))
    labels = pa.concat_tables(map(read_run, sums))
    gaps = int(labels[COUNT].to_numpy().sum())
    judged = reduce_runs(job, "Counting patterns", _judge, [runs_of(counted)], tally, gaps)
    patterns = read_run(judged[0].folder / _PATTERNS)
    for done in judged[1:]:
        patterns = _by_pattern(pa.concat_tables([patterns, read_run(done.folder / _PATTERNS)]))

    top = tuple(islice(_reordering(patterns, len(labels)), TOP_PATTERNS))
    share = _mean(each.share for each in top)
    labelled, unlabelled, instances = _precision(patterns)
    return Properties(
        **sizes,
        labels=len(labels),
        source_labels=len(labels["source_label"].unique()),
        target_labels=len(labels["target_label"].unique()),
        spurious_ambiguity=_mean(pairs[LABELS].to_pylist()),
        rule_sparsity=None if share is None else 1 - share,
        labelling_share=share,
        labelling_fit=_mean(each.fit for each in top),
        reordering_precision=labelled,
        unlabelled_precision=unlabelled,
        precision_instances=instances,
        patterns=top,
    )


def _count(folder: Path, part: Path, _stamp: str) -> dict[str, Any]:
    rules = read_part(part, [*_LEFT, *_SIDES, *_GAPS, COUNT])
    uncounted = rules[COUNT].null_count
    rules = rules.drop_columns(COUNT).append_column(COUNT, rules[COUNT].fill_null(1))
    has_gaps = pc.not_equal(rules["source_gaps"], "")
    gapped = rules.select([*_SIDES, *_GAPS, COUNT]).filter(has_gaps)
    pairs = _phrase_pairs(rules.filter(pc.invert(has_gaps)))
    write_run(_most_frequent(pairs), folder / _PAIRS)
    patterns = _labelled_patterns(gapped)
    return {
        "sizes": {
            "rules": len(rules),
            "gapped_rules": len(gapped),
            "phrase_pairs": len(pairs),
            "uncounted_rules": uncounted,
        },
        RUNS: [write_run(patterns, run_path(folder))],
        LABELS: [write_run(_labels(rules, patterns), run_path(folder, 0, LABELS))],
    }


def _phrase_pairs(rules: pa.Table) -> pa.Table:
    """Each with its count and its number of left sides."""
    keys = _keys(*rules.select(_SIDES))
    # An imported grammar may have a rule twice.
    is_new = np.zeros(len(rules), np.int64)
    is_new[group(_mix(keys, _keys(*rules.select(_LEFT))))[1]] = 1
    return summed(_with(rules.select([*_SIDES, COUNT]), {KEY: keys, LABELS: is_new}))


def _most_frequent(pairs: pa.Table) -> pa.Table:
    if len(pairs) <= TOP_PHRASE_PAIRS:
        return pairs
    return pairs.take(pc.select_k_unstable(pairs, TOP_PHRASE_PAIRS, _BY_FREQUENCY))


def _labelled_patterns(rules: pa.Table) -> pa.Table:
    """A run whose keys stand for the source shape and the gap labels."""
    table = _with(rules, {side: shapes(rules[side]) for side in _SIDES})
    table = _merged(_with(table, {KEY: _keys(*table.select(["source", *_GAPS]))}))
    return table.take(stable_order(table[KEY].to_numpy()))


def _merged(table: pa.Table) -> pa.Table:
    """One row for each key and target shape."""
    ids, firsts = group(_mix(table[KEY].to_numpy(), _keys(table["target"])))
    counts = np.bincount(ids, table[COUNT].to_numpy()).astype(np.int64)
    return _with(table.take(firsts), {COUNT: counts})


def _labels(rules: pa.Table, patterns: pa.Table) -> pa.Table:
    """A run of all the joint labels, with how often each is a gap."""
    left = _with(rules.select(_LEFT), {COUNT: np.zeros(len(rules), np.int64)})
    gaps, owners = _gap_labels(patterns)
    both = pa.concat_tables([left, _with(gaps, {COUNT: patterns[COUNT].to_numpy()[owners]})])
    return summed(_with(both, {KEY: _keys(*both.select(_LEFT))}))


def _gap_labels(patterns: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """The label of each gap, and the row that has it."""
    sides = [split(column) for column in patterns.select(_GAPS)]
    columns = [symbols.take(rows.values) for symbols, rows in sides]
    return pa.table(columns, names=_LEFT), sides[0][1].owners()


def _judge(folder: Path, share: Share, tally: Path, all_gaps: int) -> None:
    table = _merged(share.read())
    keys, counts = table[KEY].to_numpy(), table[COUNT].to_numpy()
    labels, owners = _gap_labels(table)
    chances = np.ones(len(table))
    np.multiply.at(chances, owners, look_up(tally, _keys(*labels)) / max(all_gaps, 1))
    agreement, has_peers = _agreement(keys, table)
    columns = {
        "labellings": np.ones(len(table)),
        "fit": chances,
        "agreement": counts * agreement,
        "lone": counts * ~has_peers,
    }
    write_run(_by_pattern(_with(table.select([*_SIDES, COUNT]), columns)), folder / _PATTERNS)


def _agreement(keys: np.ndarray, patterns: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The share of each row's peers that have its order, and whether it has peers at all.

    The peers of an instance are the other instances with its key.
    """
    targets, ids = distinct(patterns["target"])
    counts, orders = patterns[COUNT].to_numpy(), _keys(gap_orders(targets))[ids]
    peers = totals(keys, counts) - 1
    return (totals(_mix(keys, orders), counts) - 1).clip(0) / np.maximum(peers, 1), peers > 0


def _by_pattern(table: pa.Table) -> pa.Table:
    """One row for each pattern, with the sums of all other columns."""
    ids, firsts = group(_keys(*table.select(_SIDES)))
    names = table.drop_columns(list(_SIDES)).column_names
    sums = {name: np.bincount(ids, table[name].to_numpy()).astype(float) for name in names}
    return _with(table.select(_SIDES).take(firsts), sums)


def _reordering(patterns: pa.Table, labels: int) -> Iterator[Pattern]:
    for batch in patterns.sort_by(_BY_FREQUENCY).to_batches(max_chunksize=1000):
        for row in batch.to_pylist():
            if reorders(source := row["source"], row["target"]):
                labellings = int(row["labellings"])
                share = labellings / labels ** source.count("[")
                name = f"{source} :: {row['target']}"
                yield Pattern(name, int(row[COUNT]), labellings, share, row["fit"])


def _precision(patterns: pa.Table) -> tuple[float | None, float | None, int]:
    """With labels and without, and the number of instances."""
    blind, has_peers = _agreement(_keys(patterns["source"]), patterns)
    used = has_peers & (pc.count_substring(patterns["source"], "[").to_numpy() > 1)
    counts, agreement, lone = (patterns[n].to_numpy()[used] for n in (COUNT, "agreement", "lone"))
    if not (size := int(counts.sum())):
        return None, None, 0
    blind = blind[used]
    return float(agreement.sum() + lone @ blind) / size, float(counts @ blind) / size, size


def _mean(values: Iterable[float]) -> float | None:
    return fmean(found) if (found := list(values)) else None


def _with(table: pa.Table, columns: dict[str, Any]) -> pa.Table:
    """With these columns added or replaced."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def _keys(*columns: Column) -> np.ndarray:
    """A hash of each row."""
    keys, hashes = np.zeros((2, len(columns[0])), np.uint64)
    for offsets, text in map(as_bytes, columns):
        hash_all(text, offsets[:-1], offsets[1:], hashes)
        keys = _mix(keys, hashes)
    return keys
