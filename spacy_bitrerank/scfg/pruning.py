"""Making a smaller grammar of a larger one. The rules that stay keep their features and order.

The methods apply in the order of the fields of `PruneSettings`. One pass over the parts finds where
`top_gapped` cuts, a second selects rules, and a third drops cycles and joins what is left.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import BitrerankError
from ..files import check_apart, display_name
from .columns import UNARY, label_ids
from .cycles import closes_cycle
from .jobs import Job, Resources, open_job, stamp_of
from .matching import Matcher, read_test_set
from .shuffle import TASK_ROWS
from .table import COUNT, RULES, RuleTable, check_output, from_rules, publish, read_part, write_part

DEFAULT_PER_SOURCE = 40
_SOURCE_SIDE = ("source", "source_gaps", "target_gaps")
_KEPT, _UNARY, _SCORES = "rules.parquet", "unary.parquet", "scores.npy"
_LEAST = {"top_gapped": 0, "min_count": 1, "min_gapped_count": 1, "max_span": 1, "per_source": 1}
#: What says which edge a unary rule is.
_EDGE = ("source_label", "target_label", "source_gaps", "target_gaps")


@dataclass(frozen=True)
class PruneSettings:
    """With no method named, `per_source` is 40."""

    #: How many of the whole grammar's rules with gaps to keep. Phrase pairs stay.
    top_gapped: int | None = None
    min_count: int | None = None
    min_gapped_count: int | None = None
    #: A file of tokenised sentences, one of which a rule's source side must match.
    test_set: str | Path | None = None
    #: The most words that such a match may cover.
    max_span: int | None = None
    #: How many to keep of the remaining rules of each source side.
    per_source: int | None = None
    #: Cycles are broken unless this is False. True names that as a method, so it can run alone.
    break_cycles: bool | None = None
    #: What makes a rule the better one: a higher count, or a higher value of this feature.
    by: str = COUNT
    #: A lower value instead, for a feature that is a cost.
    ascending: bool = False

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise BitrerankError(
                    f"--{name.replace('_', '-')} is {value}. Give {least} or more, or leave it out."
                )
        if self.max_span and self.test_set is None:
            raise BitrerankError("--max-span limits the matches in a test set. Add --test-set.")
        if self.ascending and self.by == COUNT:
            raise BitrerankError("--ascending is for a feature that is a cost. Name it with --by.")

    def completed(self) -> "PruneSettings":
        """With the defaults that depend on what else is named."""
        methods = self.top_gapped, self.min_count, self.min_gapped_count, self.test_set
        named = self.break_cycles or any(method is not None for method in methods)
        return replace(
            self,
            per_source=self.per_source or (None if named else DEFAULT_PER_SOURCE),
            break_cycles=self.break_cycles is not False,
        )


class Pruned(NamedTuple):
    #: At least one, so that even a grammar without rules has its columns.
    parts: list[Path]
    #: How many rules were dropped for closing a cycle.
    cyclic: int


class _Part(NamedTuple):
    """Its stamp keeps a resumed job from mistaking a new grammar for the old one."""

    path: Path
    stamp: str


class _Cut(NamedTuple):
    """Of a part's rules with gaps, those above `score` stay, and the first `ties` that equal it."""

    score: float
    ties: int


class _Piece(NamedTuple):
    path: Path
    rows: int
    dropped: tuple[int, ...]


def prune_grammar(
    table: RuleTable | str | Path,
    output: str | Path,
    settings: PruneSettings | None = None,
    resources: Resources | None = None,
) -> RuleTable:
    """Write the rules that `settings` keep as a new grammar folder."""
    table = RuleTable.of(table)
    settings = (settings or PruneSettings()).completed()
    if settings.by not in (COUNT, *table.features):
        raise BitrerankError(
            f"{table.path}: --by is {settings.by!r}, and this grammar has no such feature. Name "
            f"one of: {', '.join([COUNT, *table.features])}."
        )
    check_inputs_stay(output, table, settings.test_set)
    check_output(output)
    record = {name: value for name, value in asdict(settings).items() if value is not None}
    sentences = None
    if settings.test_set is not None:
        sentences = read_test_set(settings.test_set)
        record["test_set"] = display_name(settings.test_set)
    with open_job(output, resources) as job:
        parts, cyclic = prune_parts(job, table, settings, sentences)
        record |= {"rules_before": len(table), "cyclic_rules": cyclic}
        about = table.about | {"pruning": [*table.about.get("pruning", []), record]}
        return publish(output, {RULES: parts}, table.features, about)


def check_inputs_stay(output: str | Path, table: RuleTable, test_set: str | Path | None) -> None:
    """Refuse a folder whose writing would change the input."""
    check_apart(output, table.path)
    if test_set is not None and Path(output).resolve() in Path(test_set).resolve().parents:
        raise BitrerankError(
            f"{output}: writing here would delete the test set, {test_set}. Name another folder."
        )


def prune_parts(
    job: Job, table: RuleTable, settings: PruneSettings, sentences: Sequence[Sequence[str]] | None
) -> Pruned:
    """Do just what `settings` name, with no defaults, and leave the parts in the job's folder."""
    parts = list(map(_identify, table.parts()))
    cuts: Sequence[_Cut | None] = [None] * len(parts)
    if settings.top_gapped is not None:
        cuts = _cuts(job, parts, settings, settings.top_gapped)
    text = None if sentences is None else job.store(json.dumps(sentences).encode())
    tasks = [(part, settings, cut, text) for part, cut in zip(parts, cuts, strict=True)]
    done = job.run("Pruning", _select, tasks)
    unary = [folder for folder, result in done if result["unary"]]
    dropped = _cyclic_rows(unary) if unary and settings.break_cycles else {}
    pieces = [
        _Piece(folder / _KEPT, result["rows"], dropped.get(folder, ()))
        for folder, result in done
        if result["rows"]
    ]
    joined = job.run("Joining", _join, [(group, table.features) for group in _groups(pieces)])
    return Pruned(
        [Path(result or folder / _KEPT) for folder, result in joined],
        sum(map(len, dropped.values())),
    )


def _identify(path: Path) -> _Part:
    if not path.is_file():
        raise BitrerankError(f"{path}: this part is missing. Copy or extract the grammar again.")
    return _Part(path, stamp_of([path]))


def _scores(rules: pa.Table, settings: PruneSettings) -> np.ndarray:
    """Higher is better, and an unknown value is the worst."""
    values = np.asarray(rules[settings.by], np.float64)
    return np.where(np.isnan(values), -np.inf, -values if settings.ascending else values)


def _has_gaps(rules: pa.Table) -> np.ndarray:
    return np.asarray(pc.not_equal(rules["source_gaps"], ""))


def _check_counts(rules: pa.Table, part: _Part, settings: PruneSettings) -> None:
    if not rules[COUNT].null_count:
        return
    found = f"{part.path.parent.parent}: this grammar has rules without a count"
    if settings.min_count or settings.min_gapped_count:
        raise BitrerankError(f"{found}. Leave out --min-count and --min-gapped-count.")
    if settings.by == COUNT and (settings.per_source or settings.top_gapped):
        features = RuleTable(part.path.parent.parent).features
        raise BitrerankError(
            f"{found}, so the best are not known. Rank them with --by and one of its features "
            f"({', '.join(features) or 'it has none'}), or use only --test-set or --break-cycles."
        )


def _cuts(job: Job, parts: Sequence[_Part], settings: PruneSettings, room: int) -> list[_Cut]:
    """Share out the places of the best rules with gaps. Of equals, the earlier rule wins."""
    done = job.run("Ranking", _count_scores, [(part, settings) for part in parts])
    best = np.empty((2, 0))
    for folder, _ in done:
        scores, sizes = np.hstack([best, np.load(folder / _SCORES)])
        best = _histogram(scores, sizes, room)
    score = float(best[0, -1]) if best.size else np.inf
    room -= int(best[1, :-1].sum())
    cuts = []
    for folder, _ in done:
        scores, sizes = np.load(folder / _SCORES)
        cuts.append(_Cut(score, min(room, int(sizes[scores == score].sum()))))
        room -= cuts[-1].ties
    return cuts


def _count_scores(folder: Path, part: _Part, settings: PruneSettings) -> None:
    rules = read_part(part.path, list({"source_gaps", COUNT, settings.by}))
    _check_counts(rules, part, settings)
    scores = _scores(rules, settings)[_has_gaps(rules)]
    np.save(folder / _SCORES, _histogram(scores, np.ones(len(scores)), settings.top_gapped or 0))


def _histogram(scores: np.ndarray, sizes: np.ndarray, room: int) -> np.ndarray:
    """The distinct scores from the best, over how many rules have each, until `room` is filled."""
    negated, places = np.unique(-scores, return_inverse=True)
    sizes = np.bincount(places, sizes)
    return np.stack([-negated, sizes])[:, : np.searchsorted(sizes.cumsum(), room) + 1]


def _select(
    folder: Path, part: _Part, settings: PruneSettings, cut: _Cut | None, text: Path | None
) -> dict[str, Any]:
    rules = read_part(part.path)
    _check_counts(rules, part, settings)
    gapped, keep = _has_gaps(rules), np.ones(len(rules), np.bool_)
    if cut:
        scores = _scores(rules, settings)
        keep = ~gapped | (scores > cut.score)
        keep[np.flatnonzero(gapped & (scores == cut.score))[: cut.ties]] = True
    if settings.min_count:
        keep &= np.asarray(rules[COUNT]) >= settings.min_count
    if settings.min_gapped_count:
        keep &= ~gapped | (np.asarray(rules[COUNT]) >= settings.min_gapped_count)
    if not keep.all():
        rules = rules.filter(keep)
    if text:
        rules = _matcher(text, settings.max_span).filter(rules)
    if settings.per_source and len(rules):
        rules = rules.filter(_ranks(rules, _scores(rules, settings)) < settings.per_source)
    write_part(rules, folder / _KEPT)
    rows = np.flatnonzero(pc.equal(rules["source"], UNARY))
    if len(rows):
        unary = rules.take(rows)
        columns = {name: unary[name] for name in _EDGE}
        write_part(
            pa.table(columns | {"score": _scores(unary, settings), "row": rows}), folder / _UNARY
        )
    return {"rows": len(rules), "unary": len(rows)}


@lru_cache(1)
def _matcher(text: Path, max_span: int | None) -> Matcher:
    """Built once by each worker. The file is named after its content."""
    return Matcher(json.loads(text.read_bytes()), max_span)


def _ranks(rules: pa.Table, scores: np.ndarray) -> np.ndarray:
    """Each rule's place among those of its source side, which are adjacent, from 0."""
    is_first = np.zeros(len(rules), np.bool_)
    for name in _SOURCE_SIDE:
        is_first[1:] |= np.asarray(pc.not_equal(rules[name][1:], rules[name][:-1]))
    places = np.arange(len(rules))
    firsts = np.maximum.accumulate(places * is_first)
    ranks = np.empty_like(places)
    ranks[np.lexsort((-scores, firsts))] = places - firsts
    return ranks


def _cyclic_rows(folders: Sequence[Path]) -> dict[Path, tuple[int, ...]]:
    """The rows to drop from each folder's rules, so that no cycle is left among them all."""
    tables = [read_part(folder / _UNARY) for folder in folders]
    unary = pa.concat_tables(tables)
    order = np.argsort(-np.asarray(unary["score"]), kind="stable")
    drop = np.empty(len(unary), np.bool_)
    sources, targets = (
        pa.chunked_array(unary[left].chunks + unary[gap].chunks, pa.string())
        for left, gap in zip(_EDGE[:2], _EDGE[2:], strict=True)
    )
    labels, gaps = label_ids(sources, targets)[1].reshape(2, -1)
    drop[order] = closes_cycle(labels[order], gaps[order])
    shares = np.split(drop, np.cumsum(list(map(len, tables)))[:-1])
    return {
        folder: tuple(np.asarray(table["row"])[share].tolist())
        for folder, table, share in zip(folders, tables, shares, strict=True)
    }


def _groups(pieces: Sequence[_Piece]) -> Iterator[list[_Piece]]:
    group: list[_Piece] = []
    rows = 0
    for piece in pieces:
        if group and rows + piece.rows > TASK_ROWS:
            yield group
            group, rows = [], 0
        group.append(piece)
        rows += piece.rows
    yield group


def _join(folder: Path, pieces: Sequence[_Piece], features: Sequence[str]) -> str | None:
    """Write the pieces as one part, or name the one piece that will do as it is."""
    if len(pieces) == 1 and not pieces[0].dropped:
        return str(pieces[0].path)
    tables = []
    for piece in pieces:
        keep = np.ones(piece.rows, np.bool_)
        keep[list(piece.dropped)] = False
        tables.append(read_part(piece.path).filter(keep))
    rules = pa.concat_tables(tables).combine_chunks() if tables else from_rules([], features)
    write_part(rules, folder / _KEPT)
    return None
