"""`bitrerank grammar stats`."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

from ..errors import BitrerankError
from ..files import check_standard_input
from .encoding import ENCODING
from .resources import MEMORY, WORKERS, resources

_LOWER, _HIGHER = "lower", "higher"


def stats(
    grammar: Path = typer.Argument(metavar="DIR", help="A grammar folder, which is left as it is."),
    test_source: Path | None = typer.Option(
        None, metavar="FILE", help="Also decode this, a sentence on each line."
    ),
    test_target: Path | None = typer.Option(
        None, metavar="FILE", help="Its references, for reachability and words out of order."
    ),
    model: str | None = typer.Option(
        None,
        metavar="SYSTEM",
        help="Decode raw text with this folder from `mt train`. By default DIR itself decodes, "
        "and the text is tokenised.",
    ),
    tokenized: bool = typer.Option(
        False, "--tokenized", help="With --model, take the words between spaces."
    ),
    max_words: int = typer.Option(
        20, min=0, metavar="N", help="Try to reach the references of sources up to this long."
    ),
    as_json: bool = typer.Option(False, "--json", help="Print every figure as JSON."),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = typer.Option(
        None, metavar="ADDRESS", help="Count on this Dask cluster, which can see DIR and --scratch."
    ),
    scratch: Path | None = typer.Option(
        None, metavar="FOLDER", help="Where temporary files go. By default, where the system's do."
    ),
    encoding: str = ENCODING,
) -> None:
    """Measure the labels: spurious ambiguity, rule sparsity and reordering precision."""
    if test_source is None and (test_target or model or tokenized):
        raise BitrerankError("--test-target, --model and --tokenized need --test-source. Add it.")
    check_standard_input(test_source, test_target)
    from ..workflows.label_stats import Trial, label_stats

    trial = Trial(test_source, test_target, model, tokenized, max_words) if test_source else None
    report = label_stats(grammar, trial, resources(workers, memory, scheduler), scratch)
    typer.echo(json.dumps(report, indent=2) if as_json else "\n".join(_lines(report)))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield "{rules:,} rules: {gapped_rules:,} with gaps, {phrase_pairs:,} phrase pairs".format_map(
        report
    )
    yield "{labels:,} labels: {source_labels:,} source, {target_labels:,} target".format_map(report)
    if uncounted := report["uncounted_rules"]:
        yield f"{uncounted:,} rules have no count, so each counts once."
    yield ""
    yield from _table([("property", "measure", "value", "better"), *_measures(report)], "<<><")
    if reach := report["reachability"]:
        yield (
            "\nReached {reached:,} of the {tried:,} references whose source has up to "
            "{max_words:,} words, and gave up on {given_up:,}.".format_map(reach)
        )
    if report["patterns"]:
        rows = [
            (p["pattern"], f"{p['count']:,}", f"{p['labellings']:,}")
            + (_percent(p["share"]), _percent(p["fit"]))
            for p in report["patterns"]
        ]
        yield ""
        header = "reordering pattern", "count", "labellings", "share", "fit"
        yield from _table([header, *rows], "<>>>>")


def _measures(report: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    properties: dict[str, list[tuple[str, str, Callable[[float], str], str]]] = {
        "spurious ambiguity": [
            ("left sides per frequent phrase pair", "spurious_ambiguity", _number, _LOWER),
            ("chart entries per cell", "chart.entries_per_cell", _number, ""),
            ("  that differ only in label", "chart.label_variants_per_cell", _number, _LOWER),
        ],
        "rule sparsity": [
            ("labellings that the top patterns have", "labelling_share", _percent, _HIGHER),
            ("chance that labels fit those patterns", "labelling_fit", _percent, _HIGHER),
            (
                "rule applications per sentence",
                "chart.rule_applications_per_sentence",
                _number,
                _HIGHER,
            ),
            ("references reachable", "reachability.share", _percent, _HIGHER),
        ],
        "reordering precision": [
            ("order predicted with labels", "reordering_precision", _percent, _HIGHER),
            ("  and without them", "unlabelled_precision", _percent, ""),
            ("words out of order", "out_of_order.share", _percent, _LOWER),
        ],
    }
    for title, rows in properties.items():
        for number, (measure, path, show, better) in enumerate(rows):
            section, _, name = path.rpartition(".")
            if figures := report[section] if section else report:
                value = "n/a" if figures[name] is None else show(figures[name])
                yield "" if number else title, measure, value, better


def _number(value: float) -> str:
    return f"{value:,.2f}"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _table(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignments, widths, strict=True)
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip()
