"""What labels are worth in translation: every scheme and technique, on one language pair."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import stdev
from typing import Annotated, Any

import typer

from ..errors import report_without_traceback
from ..files import write_text
from ..scfg import metrics
from ..scfg.extraction.settings import Settings
from ..scfg.jobs import Resources, open_job
from ..scfg.labels.options import Collapsing, Distance, steps_named
from . import mt
from .label_study import Arm, Sizes, Study, Text
from .tables import markdown

_HEADLINE_RUNS = 3
_COARSE = Settings(max_virtual=2)
_FINE, _MINIMAL = replace(_COARSE, keep_tags=True), Settings(minimal=True)
JOINT = Arm("joint", _COARSE, runs=_HEADLINE_RUNS)
_COLLAPSED = Arm("collapse", _COARSE, steps_named("collapse"))
_SAMT_COLLAPSED = Arm("samt on both sides, collapse", Settings("samt"), [Collapsing(keep=0.8)])
#: Each is scored on the test set, against the first.
ARMS = (
    JOINT,
    Arm("hiero", Settings("hiero"), runs=_HEADLINE_RUNS),
    Arm("source", replace(_COARSE, scheme="source")),
    Arm("target", replace(_COARSE, scheme="target")),
    Arm("samt", Settings("samt", source_labels=False)),
    Arm("correct", _COARSE, steps_named("correct")),
    _COLLAPSED,
    Arm("refine", _COARSE, steps_named("refine")),
    Arm("default", _COARSE, steps_named("default"), _HEADLINE_RUNS),
    Arm("small", _COARSE, steps_named("small")),
    Arm("fine", _FINE, steps_named("fine")),
    _SAMT_COLLAPSED,
    Arm("minimal", _MINIMAL),
    Arm("minimal, default", _MINIMAL, steps_named("default")),
)
#: Ways to collapse. These are scored on the dev set alone, against the first.
CHOICES = (
    JOINT,
    _COLLAPSED,
    *(Arm(f"l1, keep {keep}", _COARSE, [Collapsing(keep=keep)]) for keep in (0.8, 0.7)),
    *(
        Arm(f"{distance}, keep 0.8", _COARSE, [Collapsing(distance, keep=0.8)])
        for distance in list(Distance)[1:]
    ),
    Arm("l1 at once, keep 0.8", _COARSE, [Collapsing(at_once=True, keep=0.8)]),
    Arm("fine, keep 0.8", _FINE, [Collapsing(keep=0.8)]),
    _SAMT_COLLAPSED,
)
_PROPERTIES = "labels", "rules", "left sides", "fit", "precision"
_DECODER = "variants", "applications", "reached", "out of order", "words/s"


def choice_table(study: Study, arms: Sequence[Arm] = CHOICES) -> str:
    lines = [study.on_dev(arm)["lines"] for arm in arms]
    scores = metrics.score([study.dev[1].lines], lines, metrics=["bleu"]).systems
    rows = [
        [arm.name, *_properties(study.built(arm)), *_score(score["BLEU"])]
        for arm, score in zip(arms, scores, strict=True)
    ]
    return markdown(["labels from", *_PROPERTIES, "dev BLEU", "less joint"], rows)


def score_tables(study: Study, test: Text, arms: Sequence[Arm] = ARMS) -> Iterator[str]:
    """The scores, and then the properties."""
    runs = [[study.tested(arm, test, seed) for seed in range(arm.runs)] for arm in arms]
    outputs = [run["lines"] for own in runs for run in own]
    report = metrics.score([test.lines], outputs, runs=[arm.runs for arm in arms])
    rows = []
    for arm, own, scores in zip(arms, runs, report.systems, strict=True):
        spread = f"{stdev(run['bleu'] for run in own):.2f}" if arm.runs > 1 else ""
        rows.append(
            [arm.name, *(cell for each in scores.values() for cell in _score(each)), spread]
        )
    heading = [cell for name in report.signatures for cell in (name, "less joint")]
    yield markdown(["system", *heading, "BLEU's s.d."], rows)
    rows = [
        [arm.name, *_properties(study.built(arm)), *_in_decoder(own[0])]
        for arm, own in zip(arms, runs, strict=True)
    ]
    yield markdown(["system", *_PROPERTIES, *_DECODER], rows)


def _score(result: metrics.Result) -> list[str]:
    gain = "{:+.2f} ({:+.2f}, {:+.2f})".format(*result.difference) if result.difference else ""
    return [f"{result.score.value:.2f}", gain]


def _properties(built: dict[str, Any]) -> list[str]:
    found = built["grammar"]
    formats = {"labels": ",", "rules": ",", "spurious_ambiguity": ".2f", "labelling_fit": ".1%"}
    formats["reordering_precision"] = ".1%"
    return ["" if found[n] is None else format(found[n], spec) for n, spec in formats.items()]


def _in_decoder(run: dict[str, Any]) -> list[str]:
    return [
        f"{run['chart']['label_variants_per_cell']:.1f}",
        f"{run['chart']['rule_applications_per_sentence']:,.0f}",
        f"{run['reach']['reached']} of {run['reach']['tried']}",
        f"{run['out_of_order'] or 0:.1%}",
        f"{run['words_per_second']:,.0f}",
    ]


def main(
    corpus: Annotated[Path, typer.Argument(help="A folder with train, dev and test files.")],
    language: Annotated[str, typer.Argument(help="The source language, and its files' ending.")],
    test: Annotated[str, typer.Argument(help="The name of the test files, such as test2009.")],
    output: Path,
    source_pipeline: Annotated[Path, typer.Option()],
    target_pipeline: Annotated[Path, typer.Option()],
    segmenter: Path | None = None,
    rounds: int = Sizes().rounds,
    workers: int | None = None,
) -> None:
    """Write OUTPUT/results.md, and keep each system. Run it again to resume."""

    def files(folder: Path, name: str) -> list[Path]:
        return [folder / f"{name}.{ending}" for ending in (language, "en")]

    source, target = files(corpus, "train")
    parsers = source_pipeline, target_pipeline
    text = mt.Corpus(source, target, language, "en", segmenter, parsers, dev=files(corpus, "dev"))
    with open_job(output, Resources(workers)) as job:
        study = Study(job, text, output, Sizes(rounds=rounds))
        tables = [*score_tables(study, study.test(*files(corpus, test))), choice_table(study)]
        with write_text(output / "results.md") as file:
            file.write("\n".join(tables))


if __name__ == "__main__":
    report_without_traceback()
    typer.run(main)
