"""The jobs that time the MT toolkit beside its peers, through the benchmark that each one has."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from commands import OUT, three_sizes
from inputs import JOSHUA_SYSTEMS, TREES, USUAL_TREE_PAIRS, Inputs, first, tree_pairs, words_in
from jobs import MT_PEERS, Job, Row, run_of
from timing import BITRERANK, timed

from spacy_bitrerank.files import read_lines

JOSHUA, CDEC, GREX, LABEL_COLLAPSE = NAMES = "Joshua", "cdec", "grex", "label-collapse"
OURS = "ours"
#: Joshua's test systems, each with its usual sentences and its peers. cdec is too slow for samt.
SYSTEMS = {"hiero": (100, (JOSHUA, CDEC)), "samt": (30, (JOSHUA,))}
USUAL_LABELS = 15


def mt_peer_jobs(inputs: Inputs, peers: Mapping[str, str]) -> Iterator[Job]:
    for system, (usual, names) in SYSTEMS.items():
        if own := {name: peers[name] for name in names if name in peers}:
            yield Job(MT_PEERS, f"decoding, {system}", partial(_decode, inputs, system, usual, own))
    if GREX in peers:
        yield Job(MT_PEERS, "extraction", partial(_extract, inputs, peers[GREX]))
    if LABEL_COLLAPSE in peers:
        yield Job(MT_PEERS, "collapsing", partial(_collapse, inputs, peers[LABEL_COLLAPSE]))


def _decode(inputs: Inputs, system: str, usual: int, peers: dict[str, str], scratch: Path) -> Row:
    from decoder import contenders_of

    folder, config = inputs.data / JOSHUA_SYSTEMS / system, scratch / "joshua.config"
    # Its paths are those of Joshua's repository.
    settings = (folder / config.name).read_text("utf-8")
    config.write_text(re.sub(r"src/test/\S*/", lambda _: f"{folder}/", settings), "utf-8")
    # There are only 100 sentences, so each further copy starts them one word later.
    sentences, sizes = (
        [line.split() for line in read_lines(folder / "input.bn")],
        inputs.sizes(usual),
    )
    copies = (" ".join(words[n:] + words[:n]) for n in count() for words in sentences)
    lines, systems = first(copies, sizes[-1]), {}
    for each in contenders_of(config, lines, scratch, peers.get(JOSHUA, ""), peers.get(CDEC, "")):
        timings = (replace(each, lines=each.lines[:n]).run(scratch, 1) for n in sizes)
        systems[each.name] = list(map(run_of, (words_in(lines[:n]) for n in sizes), timings))
    return {"unit": "words", "systems": systems}


def _extract(inputs: Inputs, peer: str, scratch: Path) -> Row:
    from extraction import GREX as ARGUMENTS

    ours = [*BITRERANK, "grammar", "extract", *TREES, "-o", OUT]
    systems = {
        name: three_sizes(inputs, command, tree_pairs, USUAL_TREE_PAIRS, scratch)["runs"]
        for name, command in ((OURS, ours), (GREX, shlex.split(peer) + ARGUMENTS))
    }
    return {"unit": "words", "systems": systems}


def _collapse(inputs: Inputs, peer: str, scratch: Path) -> Row:
    from collapsing import commands, write_counts

    # Virtual nodes give labels enough.
    folder, _ = inputs.made(tree_pairs, inputs.sizes(USUAL_TREE_PAIRS)[1])
    options = ["--max-virtual", "2", "--max-rule", "1", "-o", str(scratch / "grammar")]
    timed([*BITRERANK, "grammar", "extract", *TREES, *options], scratch, cwd=folder)
    systems: dict[str, list] = {OURS: [], LABEL_COLLAPSE: []}
    for labels in inputs.sizes(USUAL_LABELS):
        sizes = write_counts(scratch / "grammar", scratch, max(labels, 2))
        for runs, command in zip(systems.values(), commands(peer, sizes), strict=True):
            runs.append(run_of(sum(sizes), timed(command, scratch)))
    return {"unit": "labels", "systems": systems}
