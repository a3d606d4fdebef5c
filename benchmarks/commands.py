"""The jobs that time whole commands: each of `bitrerank`, and `spacy train`."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import inputs as kinds
from inputs import TREES, USUAL_TREE_PAIRS, Inputs, Kind
from jobs import ALL_CORES, COMMANDS, TRAINING, Job, Row, run_of
from library import FAST, SLOW
from timing import BITRERANK, Timing, medians, timed

from spacy_bitrerank.pretrained import locate

#: Stands for a path that does not exist yet.
OUT = "OUT"
_RELABEL = f"grammar -o {OUT}", kinds.grammar, USUAL_TREE_PAIRS
#: A row's name, which starts its command; the rest of that; its input; and the usual sentences.
ONE_CORE: dict[str, tuple[str, Kind, int]] = {
    "parse --model zh": ("source", kinds.chinese, 2 * SLOW),
    "parse --model zh-sm": ("source", kinds.chinese, FAST),
    "parse --model zh-sm --no-rerank": ("source", kinds.chinese, FAST),
    "parse --model zh-sm --format html": ("source", kinds.chinese, FAST // 2),
    "evaluate --model zh-sm": ("trees.conllu", kinds.pud, FAST),
    "translate --model zh-sm": ("source", kinds.chinese, FAST),
    "align": ("source target", kinds.french, 1000),
    "mt train --rounds 0": (
        f"source target --source-lang fr --target-lang en -o {OUT}",
        kinds.french,
        200,
    ),
    "mt tune --model zh-sm --rounds 1": (f"source target -o {OUT}", kinds.chinese, 50),
    "mt decode --model zh-sm": ("source", kinds.chinese, FAST),
    "mt score": ("target translations", kinds.translations, 40),
    "grammar extract": (f"{' '.join(TREES)} -o {OUT}", kinds.tree_pairs, USUAL_TREE_PAIRS),
    "grammar trees": ("trees.conllu", kinds.ewt, 1000),
    "grammar stats": ("grammar", kinds.grammar, USUAL_TREE_PAIRS),
    "grammar correct": _RELABEL,
    "grammar collapse": _RELABEL,
    "grammar refine": _RELABEL,
    "grammar prune": _RELABEL,
    "grammar filter": (f"grammar source.txt -o {OUT}", kinds.filtering, 200),
    "grammar export --format joshua": ("grammar", kinds.grammar, USUAL_TREE_PAIRS),
    "grammar import --format joshua": (f"rules -o {OUT}", kinds.exported, USUAL_TREE_PAIRS),
}
EVERY_CORE = {
    "parse --model zh": ("source", kinds.chinese, 100),
    "parse --model zh-sm": ("source", kinds.chinese, 300),
}
CONFIGS = Path(__file__).resolve().parent.parent / "configs"
_EPOCH = "--paths.train trees.conllu --paths.dev dev.conllu --training.max_epochs 1"


def command_jobs(inputs: Inputs) -> Iterator[Job]:
    yield Job(COMMANDS, "--help", _help)
    for section, table in (COMMANDS, ONE_CORE), (ALL_CORES, EVERY_CORE):
        for name, (rest, kind, usual) in table.items():
            command = [*BITRERANK, *name.split(), *rest.split()]
            yield Job(section, name, partial(three_sizes, inputs, command, kind, usual))


def training_jobs(inputs: Inputs) -> Iterator[Job]:
    parts = [f"--paths.{name}={locate('zh-sm')}" for name in ("base", "segmenter", "translator")]
    for config, options, usual in (
        ("zh-base.cfg", [], 15),
        ("graph-base.cfg", [], 100),
        ("zh-sm.cfg", parts, 100),
    ):
        train = [sys.executable, "-m", "spacy", "train", str(CONFIGS / config), "-o", OUT]
        command = [*train, *_EPOCH.split(), *options]
        yield Job(TRAINING, config, partial(three_sizes, inputs, command, kinds.gsd, usual))


def _help(scratch: Path) -> Row:
    (timing,) = medians([partial(timed, [*BITRERANK, "--help"], scratch)], 3)
    return {"runs": [run_of(0, timing)]}


def three_sizes(inputs: Inputs, command: list[str], kind: Kind, usual: int, scratch: Path) -> Row:
    def run(size: int) -> tuple[int, Timing]:
        folder, words = inputs.made(kind, size)
        (own := scratch / str(size)).mkdir()
        arguments = [str(own / "output") if each == OUT else each for each in command]
        timing = timed(arguments, own, cwd=folder)
        shutil.rmtree(own)
        return words, timing

    least, *larger = inputs.sizes(usual)
    # Start-up is taken from the other runs, so a cold one would flatter them.
    runs = [min(run(least), run(least)), *map(run, larger)]
    return {"runs": [run_of(*each) for each in runs]}
