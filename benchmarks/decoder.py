"""Time, memory and model scores of `bitrerank mt decode` beside Joshua and cdec, on one core.

python benchmarks/decoder.py INPUT --joshua-config FILE --joshua COMMAND --cdec COMMAND

All have the same grammar, language model, weights, span limit and pop limit. cdec spends that limit
on each label of a span, and the other two on the span. Joshua also tries only the 20 best rules of
a source side, unless its config sets `num-translation-options`.
"""

import math
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import typer
from inputs import write_lines
from timing import BITRERANK, Timing, medians, timed, use_one_core

from spacy_bitrerank.files import read_lines, split_words, write_text
from spacy_bitrerank.scfg.arpa import write_arpa
from spacy_bitrerank.scfg.decoder import PASS_THROUGH, Decoder
from spacy_bitrerank.scfg.formats import FORMATS, write_rules
from spacy_bitrerank.scfg.formats.dialects import DENSE
from spacy_bitrerank.scfg.grammar import Label, Rule, X
from spacy_bitrerank.scfg.table import from_rules
from spacy_bitrerank.translation.joshua import JoshuaEngine

GOAL = Label(X.source, "GOAL")
#: Joshua adds in single precision, and cdec prints six digits.
ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 2e-3, 1e-5


@dataclass
class Contender:
    """A command that reads sentences and prints `0 ||| text ||| features ||| total` for each."""

    name: str
    command: list[str]
    lines: list[str]
    #: What its totals lack of ours.
    constant: float = 0.0

    def run(self, folder: Path, copies: int) -> Timing:
        write_lines(folder / "in", self.lines * copies)
        # The paths in a Joshua config start from the working folder.
        return timed(self.command, folder, folder / "in", Path.cwd())

    def scores(self, folder: Path) -> np.ndarray:
        """Those of its last run, with -inf for a sentence that it could not translate."""
        scores = np.full(len(self.lines), -np.inf)
        for number, *_, total in (line.split("|||") for line in read_lines(folder / "out")):
            scores[int(number) % len(scores)] = float(total) + self.constant
        return scores


def ours(system: Sequence[str], decoder: Decoder, lines: list[str]) -> Contender:
    options = ["--n-best", "1", "--workers", "1", "--pop-limit", str(decoder.pop_limit)]
    return Contender("ours", [*BITRERANK, "mt", "decode", *system, *options], lines)


def joshua(command: str, config: Path, decoder: Decoder, lines: list[str]) -> Contender:
    # With `-top-n 0` it prints its best without making a list, which is its fastest.
    options = ["-c", str(config), "-threads", "1", "-pop-limit", str(decoder.pop_limit)]
    options += ["-top-n", "0", "-output-format", "%i ||| %s ||| ||| %c"]
    return Contender("Joshua", shlex.split(command) + options, lines)


def cdec(command: str, decoder: Decoder, lines: list[str], folder: Path) -> Contender:
    """Write a decoder's model for cdec, where any word can pass through under one label."""
    grammar, weights, labels = decoder.grammar, decoder.weights, FORMATS["cdec"].labels
    # Unnamed values are the fastest to read.
    unnamed = {DENSE.format(n): values for n, values in enumerate(grammar.features.values())}
    rules = replace(grammar, features=unnamed)
    for name, each, features in (
        ("grammar.gz", [rules[n] for n in range(len(rules))], list(unnamed)),
        ("glue", list(glue_rules(decoder)), ["Glue"]),
    ):
        with write_text(folder / name) as out:
            write_rules(from_rules(each, features), features, "cdec", out)
    write_arpa(decoder.lm, folder / "lm.gz")
    theirs = {f"PhraseModel_{n}": weights.get(name, 0) for n, name in enumerate(grammar.features)}
    theirs |= {
        "LanguageModel": weights.get("lm", 0),
        "LanguageModel_OOV": weights.get("unknown_words", 0),
        # It counts -log10(e) for a word.
        "WordPenalty": -math.log(10) * weights.get("words", 0),
        "PassThrough": decoder.score(PASS_THROUGH),
        "Glue": 1,
    }
    write_lines(folder / "weights", [f"{name} {weight}" for name, weight in theirs.items()])
    settings = [
        "formalism=scfg",
        f"grammar={folder / 'grammar.gz'}",
        f"scfg_extra_glue_grammar={folder / 'glue'}",
        "scfg_no_hiero_glue_grammar=true",
        f"goal={labels.write(GOAL)}",
        f"scfg_max_span_limit={decoder.max_span}",
        "add_pass_through_rules=true",
        f"scfg_default_nt={labels.write(decoder.conventions.open_labels[0])}",
        f"feature_function=KLanguageModel {folder / 'lm.gz'}",
        "feature_function=WordPenalty",
        f"weights={folder / 'weights'}",
        f"cubepruning_pop_limit={decoder.pop_limit}",
    ]
    write_lines(folder / "cdec.ini", settings)
    options = ["-c", str(folder / "cdec.ini"), "--quiet", "--k_best", "1"]
    constant = decoder.score(decoder.conventions.constants)
    return Contender("cdec", shlex.split(command) + options, lines, constant)


def glue_rules(decoder: Decoder) -> Iterator[Rule]:
    """Their one feature is the score of the join."""
    # The decoder's last label is in no rule.
    for label, join in zip(decoder.labels[:-1], decoder.joins, strict=False):
        if join is not None:
            price = (("Glue", decoder.score(join)),)
            first = price if decoder.conventions.glue_first else ()
            yield Rule(GOAL, (label,), (0,), features=first)
            yield Rule(GOAL, (GOAL, label), (0, 1), features=price)


def contenders_of(
    config: Path,
    lines: list[str],
    folder: Path,
    joshua_command: str = "",
    cdec_command: str = "",
    pop_limit: int | None = None,
) -> list[Contender]:
    """Ours, and then each peer that has a command."""
    engine = JoshuaEngine(config, pop_limit)
    contenders = [ours(["--joshua-config", str(config)], engine.decoder, lines)]
    if joshua_command:
        contenders.append(joshua(joshua_command, config, engine.decoder, lines))
    if cdec_command:
        keys = [" ".join(p.key for p in engine.prepare(split_words(s))[0]) for s in lines]
        contenders.append(cdec(cdec_command, engine.decoder, keys, folder))
    return contenders


def compare(contenders: Sequence[Contender], folder: Path, copies: int, repeats: int) -> None:
    """Print a table. The first contender is ours."""
    use_one_core()
    contenders[0].run(folder, 1)  # The first run ever compiles the kernels.
    runs = [partial(c.run, folder / c.name, n) for c in contenders for n in (0, copies)]
    timings = medians(runs, repeats)
    own = contenders[0].scores(folder / contenders[0].name)
    words = copies * sum(len(split_words(line)) for line in contenders[0].lines)
    print(f"{copies * len(own):,} sentences, {words:,} words. Scores are the peer's less ours.")
    print("Times are seconds by the clock, and of the processor in brackets.")
    print("| | all | start-up | the rest | memory, MB | mean score | better / equal / worse |")
    print("|---|---|---|---|---|---|---|")
    for contender, empty, full in zip(contenders, timings[::2], timings[1::2], strict=True):
        scores = contender.scores(folder / contender.name)
        differences = scores - own
        equal = np.isclose(scores, own, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)
        better, worse = (np.sum(~equal & (sign * differences > 0)) for sign in (1, -1))
        parts = full, empty, np.subtract(full, empty)
        times = " | ".join(f"{seconds:.2f} ({cpu:.2f})" for seconds, cpu, _ in parts)
        print(
            f"| {contender.name} | {times} | {full.peak:,.0f} "
            f"| {differences.mean():+.3f} | {better} / {equal.sum()} / {worse} |"
        )


def main(
    file: Path = typer.Argument(help="A tokenised sentence on each line."),
    joshua_config: Path = typer.Option(help="The system."),
    joshua_command: str = typer.Option("", "--joshua", help="What starts JoshuaDecoder."),
    cdec_command: str = typer.Option("", "--cdec", help="What starts cdec."),
    pop_limit: int | None = typer.Option(None, min=1, help="By default the system's."),
    copies: int = typer.Option(1, min=1, help="How many times over to give the input."),
    repeats: int = typer.Option(3, min=1, help="The runs that each figure is the median of."),
) -> None:
    lines = [line for line in read_lines(file) if line.strip()]
    with tempfile.TemporaryDirectory() as name:
        folder, peers = Path(name), (joshua_command, cdec_command)
        contenders = contenders_of(joshua_config, lines, folder, *peers, pop_limit)
        compare(contenders, folder, copies, repeats)


if __name__ == "__main__":
    typer.run(main)
