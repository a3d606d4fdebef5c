"""The results table: both base parsers, reranked with machine English and with the controls."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from tqdm import tqdm

from .. import load
from ..errors import report_without_traceback
from ..files import write_text
from ..pipeline.controls import Setting
from ..pipeline.evaluation import evaluate
from ..pipeline.loading import find_reranker
from .tables import markdown

BASES = ("transition", "graph")
#: Each is trained and scored in its own setting, and kept in a folder with this ending.
SETTINGS: dict[Setting, str] = {"machine": "", "none": "-none", "shuffled": "-shuffled"}
_NAMES = {"machine": "machine English", "none": "no English", "shuffled": "shuffled English"}


def measure(
    training: Path, treebank: Path, splits: list[str], controls: bool
) -> Iterator[dict[str, Any]]:
    for base in BASES:
        pipelines = {
            setting: load(training / f"{base}{ending}" / "model-best")
            for setting, ending in SETTINGS.items()
            if controls or setting == "machine"
        }
        for split in tqdm(splits, base):
            results = {
                setting: evaluate(nlp, treebank / f"{split}.conllu", translation=setting)
                for setting, nlp in pipelines.items()
            }
            for setting, result in results.items():
                yield {
                    "parser": base,
                    "split": split,
                    "translation": setting,
                    "beta": find_reranker(pipelines[setting]).beta,
                    **result.summary(),
                    "machine_gain": results["machine"].gain(result.right["reranked"]),
                }


def interval(gain: dict[str, float]) -> str:
    return f"{gain['uas']:+.2f} ({gain['low']:+.2f}, {gain['high']:+.2f})"


def table(rows: list[dict[str, Any]], split: str) -> str:
    def line(parser: str, trees: str, scores: dict[str, float], *rest: str) -> list[str]:
        return [parser, trees, *(f"{scores[name]:.2f}" for name in ("uas", "las", "uem")), *rest]

    heading = "parser", "trees", "UAS", "LAS", "UEM", "β", "UAS over base"
    lines = []
    for base in BASES:
        own = [row for row in rows if (row["parser"], row["split"]) == (base, split)]
        lines.append(line(base, "base", own[0]["base"]))
        for row in own:
            ahead = "" if row["translation"] == "machine" else interval(row["machine_gain"])
            name, beta = _NAMES[row["translation"]], f"{row['beta']:.2f}"
            lines.append(line("", name, row["reranked"], beta, interval(row["gain"]), ahead))
        lines.append(line("", f"oracle of {own[0]['candidates']:.1f}", own[0]["oracle"]))
    return f"### {split}\n\n" + markdown([*heading, "machine English over this"], lines, 2)


def main(
    training: Path,
    treebank: Path,
    output: Path,
    split: list[str] = typer.Option(["dev", "test"]),
    controls: bool = True,
) -> None:
    """Score the pipelines under TRAINING, and write results.md and results.json to OUTPUT."""
    rows = list(measure(training, treebank, split, controls))
    text = "\n".join(table(rows, each) for each in split)
    with write_text(output / "results.json") as out:
        json.dump(rows, out, indent=2)
    with write_text(output / "results.md") as out:
        out.write(text)
    print(text)


if __name__ == "__main__":
    report_without_traceback()
    typer.run(main)
