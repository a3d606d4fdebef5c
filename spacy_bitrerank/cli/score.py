"""`bitrerank mt score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..files import STANDARD_STREAM, display_name
from .encoding import ENCODING

if TYPE_CHECKING:
    from ..scfg.metrics import Report, Result


def score(
    reference: Path = typer.Argument(help="Raw text, one sentence a line; may be gzipped."),
    hypotheses: list[Path] | None = typer.Argument(
        None,
        help="Translations, line by line. Later files are tested against the first. By default, "
        "standard input.",
    ),
    more_references: list[Path] | None = typer.Option(
        None, "--reference", help="A further reference; may be repeated."
    ),
    lowercase: bool = typer.Option(False, "--lowercase", help="Ignore case in BLEU and chrF too."),
    language: str | None = typer.Option(
        None, metavar="CODE", help="The translations' language, which chooses the tokenizer."
    ),
    metrics: list[str] | None = typer.Option(
        None,
        metavar="NAMES",
        help="Some of bleu,chrf,ter,meteor. By default, all that are installed.",
    ),
    resamples: int = typer.Option(1000, help="The number of bootstrap resamples."),
    seed: int = typer.Option(12345, help="Their seed. The default is sacrebleu's."),
    as_json: bool = typer.Option(False, "--json", help="Print JSON in place of a table."),
    encoding: str = ENCODING,
) -> None:
    """Score translations, with 95% intervals and paired bootstrap tests."""
    from ..scfg.metrics import score_files

    systems = hypotheses or [Path(STANDARD_STREAM)]
    report = score_files(
        [reference, *(more_references or [])],
        systems,
        metrics=" ".join(metrics or []).replace(",", " ").split(),
        language=language,
        lowercase=lowercase,
        resamples=resamples,
        seed=seed,
    )
    for note in report.notes:
        typer.echo(note, err=True)
    names = [display_name(path) for path in systems]
    typer.echo(_json(report, names) if as_json else _table(report, names))


def _table(report: "Report", names: list[str]) -> str:
    width = max(map(len, names))
    lines = []
    for metric, signature in report.signatures.items():
        lines.append(f"{metric}  {signature}")
        for name, system in zip(names, report.systems, strict=True):
            value, difference, p = system[metric]
            line = "  {} {:6.2f} ({:.2f} to {:.2f})".format(name.ljust(width), *value)
            if difference and p:
                line += "  {:+.2f} ({:+.2f} to {:+.2f})  p = {:.4f}".format(*difference, p)
            lines.append(line)
    return "\n".join(lines)


def _json(report: "Report", names: list[str]) -> str:
    systems = [
        {"name": name} | {metric: _fields(result) for metric, result in system.items()}
        for name, system in zip(names, report.systems, strict=True)
    ]
    return json.dumps(report._asdict() | {"systems": systems}, indent=2)


def _fields(result: "Result") -> dict[str, Any]:
    fields = result.score._asdict()
    if result.difference:
        fields |= {"difference": result.difference._asdict(), "p": result.p}
    return fields
