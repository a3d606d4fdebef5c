"""`bitrerank mt`: building, tuning, running and scoring translation systems."""

from pathlib import Path
from typing import Literal

import typer

from ..errors import BitrerankError
from ..files import check_standard_input
from ..scfg.extraction.constituents import Labels
from ..scfg.extraction.settings import Scheme, Settings
from ..scfg.labels.options import COMBINATIONS, steps_named
from ..scfg.link_methods import AGREEMENT, ALIGNER_METHODS
from .decode import decode
from .encoding import ENCODING
from .progress import report_left_out
from .relabel import report_steps
from .resources import MEMORY, SCHEDULER, WORKERS, resources
from .score import score

app = typer.Typer(help="Build, tune, run and score translation systems.", no_args_is_help=True)
_Optimiser = Literal["mira", "mert"]
_METHOD = typer.Option("mira", help="What chooses the weights.")
_ROUNDS = typer.Option(8, min=0, help="The most times that the dev set is decoded again.")
_SEED = typer.Option(0, min=0, help="Tuning is the same for the same seed.")
_LENGTH = typer.Option(
    1.0, min=1, max=2, help="Aim at translations this much longer than the dev set's."
)
_PARSER = typer.Option(None, help="A spaCy pipeline that parses this side. For Chinese, zh-sm.")


@app.command()
def train(
    source: Path = typer.Argument(help="Raw text, one sentence a line; may be gzipped."),
    target: Path = typer.Argument(help="Its translation, line by line."),
    output: Path = typer.Option(..., "--output", "-o", help="The folder to write the system to."),
    source_lang: str = typer.Option(..., help="The spaCy code of the source language."),
    target_lang: str = typer.Option(..., help="The spaCy code of the target language."),
    scheme: Scheme = typer.Option(Scheme.hiero, help="Where labels come from."),
    source_pipeline: str | None = _PARSER,
    target_pipeline: str | None = _PARSER,
    labels: Labels = typer.Option("pos", help="What names the constituents of their trees."),
    relabel: str | None = typer.Option(
        None,
        metavar="STEPS",
        help="Improve the labels: "
        + "; ".join(f"{name} ({steps})" for name, steps in COMBINATIONS.items())
        + "; or any of those steps, with commas between.",
    ),
    segmenter: str | None = typer.Option(
        None,
        help="A pipeline that finds the source words. By default, zh-sm for Chinese and otherwise "
        "spaCy's tokenizer.",
    ),
    dev_source: Path | None = typer.Option(
        None, help="Raw text to tune on. By default, a part of a large corpus is held out."
    ),
    dev_target: list[Path] = typer.Option([], help="Its translation. Repeat it for several."),
    lm_text: list[Path] = typer.Option(
        [], help="More raw text in the target language. Repeatable."
    ),
    lm_order: int = typer.Option(3, min=1, help="The order of the language model."),
    lm_min_count: int = typer.Option(2, min=1, help="The least count of a trigram or longer."),
    symmetrize: str = typer.Option(
        AGREEMENT, metavar="METHOD", help=f"How links are chosen: {', '.join(ALIGNER_METHODS)}."
    ),
    max_rule: int | None = typer.Option(None, min=1, help="As for `grammar extract`."),
    max_phrase: int = typer.Option(10, min=1, help="The same."),
    max_virtual: int = typer.Option(1, min=1, help="The same."),
    minimal: bool = typer.Option(False, "--minimal", help="The same."),
    per_source: int = typer.Option(12, min=1, help="The rules kept for each source side."),
    min_gapped: int = typer.Option(
        3, min=0, help="The sentences that a rule with gaps needs, for each of its source words."
    ),
    rare_words: int = typer.Option(1, min=1, help="The longest source of a phrase seen only once."),
    grammar: Path | None = typer.Option(None, help="A folder for the grammar before any pruning."),
    method: _Optimiser = _METHOD,
    rounds: int = _ROUNDS,
    seed: int = _SEED,
    length_ratio: float = _LENGTH,
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
    encoding: str = ENCODING,
) -> None:
    """Train and tune a system from line-parallel text. Run it again to resume."""
    from ..translation.selection import Selection
    from ..workflows import mt

    if bool(dev_source) != bool(dev_target):
        raise BitrerankError("Give both --dev-source and --dev-target, or neither.")
    check_standard_input(source, target, dev_source, *dev_target, *lm_text)
    corpus = mt.Corpus(
        source,
        target,
        source_lang,
        target_lang,
        segmenter,
        (source_pipeline, target_pipeline),
        lm_text,
        [dev_source, *dev_target] if dev_source else [],
        symmetrize,
        labels,
    )
    extraction = Settings(scheme, max_rule, max_phrase, max_virtual, minimal=minimal)
    selection = Selection(per_source, min_gapped, rare_words)
    steps = () if relabel is None else steps_named(relabel)
    recipe = mt.Recipe(extraction, selection, lm_order, lm_min_count, steps)
    where = resources(workers, memory, scheduler)
    tuning = mt.Tuning(method, rounds, seed, length_ratio=length_ratio)
    report = mt.train(corpus, output, recipe, tuning, where, grammar)
    report_left_out((fault, line) for fault, lines in report.skipped.items() for line in lines)
    report_steps(report.relabelling)
    typer.echo(
        f"Wrote {output}: {report.rules:,} rules and {report.ngrams:,} n-grams "
        f"from {report.pairs:,} pairs."
    )
    if report.history:
        typer.echo(f"Tuned on {report.dev_pairs:,} sentences. {_gain(report.history)}")
    elif rounds:
        typer.echo("It is not tuned, as the corpus is too small to spare a dev set. Give one.")


@app.command()
def tune(
    source: Path = typer.Argument(help="Raw text that the system was not trained on."),
    references: list[Path] = typer.Argument(help="One or more translations of it."),
    model: str = typer.Option(..., help="A folder from `mt train`, or with -o a pipeline."),
    output: Path | None = typer.Option(
        None, "--output", "-o", help="A folder for a tuned copy. By default, the weights change."
    ),
    method: _Optimiser = _METHOD,
    rounds: int = _ROUNDS,
    seed: int = _SEED,
    length_ratio: float = _LENGTH,
    n_best: int = typer.Option(100, min=2, help="Translations of each sentence in each round."),
    pop_limit: int = typer.Option(50, min=0, help="Entries tried for each span."),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
    encoding: str = ENCODING,
) -> None:
    """Choose a system's weights for BLEU on a dev set. Run it again to resume."""
    from ..workflows import mt

    tuning, where = (
        mt.Tuning(method, rounds, seed, n_best, pop_limit, length_ratio),
        resources(workers, memory, scheduler),
    )
    history = mt.tune(model, [source, *references], output, tuning, where)
    typer.echo(f"Wrote {output or model}. {_gain(history)}")


def _gain(history: list[float]) -> str:
    rounds = " ".join(f"{bleu:.2f}" for bleu in history[1:])
    return (
        f"BLEU over lower-cased words went from {history[0]:.2f} to {max(history):.2f} ({rounds})."
    )


app.command()(decode)
app.command()(score)
