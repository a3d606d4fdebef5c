"""Planting wrong labels in a grammar's trees, to see how many `grammar correct` repairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import typer

from ..errors import report_without_traceback
from ..scfg.extraction.extractor import Checked, reopen
from ..scfg.extraction.parts import Part
from ..scfg.jobs import Job
from ..scfg.labels.contests import fillers_of
from ..scfg.labels.correcting import correct
from ..scfg.labels.nodes import Inventory, is_writable, read_inventories, rewritten, take_inventory
from ..scfg.labels.options import Correcting
from ..scfg.labels.properties import scratch_job
from ..scfg.labels.relabelling import check_steps
from ..scfg.table import RuleTable, write_part
from ..scfg.tally import totals
from .tables import markdown

RATE = 0.03
#: A word is frequent if the corpus has it this often.
FREQUENT = 20
KINDS = "frequent words", "other words", "phrases"


class Tally(NamedTuple):
    planted: int
    repaired: int
    untouched: int
    #: Those of the untouched that correcting changed. Where the trees are gold, they are broken.
    changed: int


def trial(
    job: Job, corpus: Checked, settings: Correcting, rate: float = RATE, seed: int = 0
) -> dict[str, Tally]:
    """A wrong label is that of another node of the same kind: a word's, or a phrase's."""
    parts = corpus.parts
    check_steps([settings], parts[0].labelled)
    sides, random = read_inventories(take_inventory(job, parts)), np.random.default_rng(seed)
    used, spoilt = np.flatnonzero(parts[0].labelled).tolist(), []
    fillers, phrases = [], []
    for part in parts:
        table, halves, _ = part.load()
        for side in used:
            sentences = halves[side].sentences
            labels, (hashes, _, is_phrase) = sides[side].of(sentences), fillers_of(sentences)
            wrong: dict[int, str] = {}
            for kind in (is_phrase, ~is_phrase):
                nodes = np.flatnonzero(kind & (random.random(len(kind)) < rate)).tolist()
                drawn = random.choice(labels[kind], len(nodes)).tolist() if nodes else []
                wrong |= {n: sides[side].spellings[d] for n, d in zip(nodes, drawn, strict=True)}
            wrong = {node: label for node, label in wrong.items() if is_writable(label)}
            table = rewritten(table, side, sentences, wrong)
            fillers.append(hashes + np.uint64(side))
            phrases.append(is_phrase)
        write_part(table, sink := pa.BufferOutputStream())
        spoilt.append(part._replace(path=job.store(sink.getvalue())))
    versions = parts, spoilt, correct(job, corpus._replace(parts=spoilt), settings).parts
    right, planted, corrected = (_labels(each, sides, used) for each in versions)
    words = np.concatenate(fillers)
    kinds = np.where(np.concatenate(phrases), 2, totals(words, np.ones(len(words))) < FREQUENT)
    is_wrong, ends_right = planted != right, corrected == right
    outcomes = is_wrong, is_wrong & ends_right, ~is_wrong, ~is_wrong & ~ends_right
    return {
        name: Tally(*(int(each[kinds == kind].sum()) for each in outcomes))
        for kind, name in enumerate(KINDS)
    }


def _labels(parts: Sequence[Part], sides: Sequence[Inventory], used: Sequence[int]) -> np.ndarray:
    loaded = (part.load().halves for part in parts)
    return np.concatenate([sides[n].of(halves[n].sentences) for halves in loaded for n in used])


def main(grammars: list[Path]) -> None:
    """Print what becomes of errors in each grammar's trees, by default and with no smoothing."""
    rows = []
    for path in grammars:
        grammar = RuleTable(path)
        with scratch_job(grammar, None, None) as job:
            corpus = reopen(job, grammar)
            for name, settings in {"default": Correcting(), "plain": Correcting(0, 1)}.items():
                tallies = trial(job, corpus, settings).values()
                repaired = (
                    f"{t.repaired / max(t.planted, 1):.0%} of {t.planted:,}" for t in tallies
                )
                changed = sum(t.changed for t in tallies) / sum(t.untouched for t in tallies)
                rows.append([path.name, name, *repaired, f"{changed:.2%}"])
    heading = ["trees", "settings", *(f"repaired, {kind}" for kind in KINDS), "others changed"]
    print(markdown(heading, rows, 2), end="")


if __name__ == "__main__":
    report_without_traceback()
    typer.run(main)
