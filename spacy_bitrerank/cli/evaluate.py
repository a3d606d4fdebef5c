"""`bitrerank evaluate`."""

import json
from pathlib import Path
from typing import Any, Literal

import typer

from .. import load
from ..devices import use_gpu
from .encoding import ENCODING
from .plugins import plugins_for
from .resources import GPU_ID


def evaluate(
    gold: Path = typer.Argument(..., help="A CoNLL-U or CoNLL-X file with gold trees."),
    model: str = typer.Option("zh", help="A bundled pipeline's name, or a pipeline's folder."),
    raw: bool = typer.Option(False, "--raw", help="Start from running text, not gold words."),
    translation: Literal["machine", "given", "none", "shuffled"] = typer.Option(
        "machine", help="'given' reads '# text_en'; 'none' and 'shuffled' are controls."
    ),
    as_json: bool = typer.Option(False, "--json", help="Print JSON in place of a table."),
    gpu_id: int = GPU_ID,
    encoding: str = ENCODING,
) -> None:
    """Score a pipeline before and after reranking, as the CoNLL-18 shared task does."""
    from ..pipeline import evaluation

    use_gpu(gpu_id)
    with plugins_for(model):
        nlp = load(model)
    found = evaluation.evaluate(nlp, gold, raw, translation)
    settings = {"model": model, "raw": raw, "translation": translation}
    report = settings | found.summary() | found.breakdown()
    print(json.dumps(report, indent=2) if as_json else _table(report))


def _table(report: dict[str, Any]) -> str:
    gain = report["gain"]
    rows = [
        f"{system:<9}" + "".join(f"{report[system][m]:8.2f}" for m in ("uas", "las", "uem"))
        for system in ("base", "reranked", "oracle")
    ]
    return "\n".join(
        [
            f"model: {report['model']}, input: {'raw text' if report['raw'] else 'gold words'}, "
            f"translation: {report['translation']}",
            f"{report['sentences']} sentences, {report['words']} words, "
            f"{report['candidates']:.1f} candidates a sentence",
            f"words {report['words_f1']:.2f}, sentences {report['sentences_f1']:.2f}, "
            f"UPOS {report['upos']:.2f}, XPOS {report['xpos']:.2f}",
            "",
            f"{'':<9}{'UAS':>8}{'LAS':>8}{'UEM':>8}",
            *rows,
            "",
            "gain: {uas:+.2f} UAS (95% interval {low:+.2f} to {high:+.2f})".format(**gain),
            "",
            *_breakdown("relation", report["by_relation"]),
            "",
            *_breakdown("length", report["by_length"]),
        ]
    )


def _breakdown(title: str, groups: dict[str, Any]) -> list[str]:
    width = max(11, *map(len, groups))
    columns = f"{'base':>9}{'fixed':>7}{'broken':>7}{'net':>6}"

    def cells(base: float, fixed: int, broken: int, **_: float) -> str:
        return f"{base:9.2f}{fixed:7}{broken:7}{fixed - broken:{'+' * (fixed != broken)}6}"

    return [
        f"{'':<{width + 7}}    {' heads ':-^25}    {' heads and labels ':-^25}",
        f"{title:<{width}}{'words':>7}{columns}{columns}",
        *(
            f"{name:<{width}}{group['words']:7}{cells(**group['uas'])}{cells(**group['las'])}"
            for name, group in groups.items()
        ),
    ]
