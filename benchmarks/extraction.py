"""Time, memory and disk of `bitrerank grammar extract`, alone and beside its peers.

python benchmarks/extraction.py grex SOURCE TARGET LINKS --peer "java -cp ... RuleLearner"
python benchmarks/extraction.py moses SOURCE TARGET LINKS --peer extract-rules
python benchmarks/extraction.py scale SOURCE TARGET LINKS --pairs 30000 --pairs 300000

SOURCE and TARGET have one bracketed tree a line. Figures are of whole processes, on Linux.
"""

import os
import shlex
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread

import typer
from inputs import TREES, write_tree_pairs
from timing import BITRERANK, medians, timed, use_one_core

from spacy_bitrerank.files import read_lines
from spacy_bitrerank.scfg.table import RuleTable

app = typer.Typer(add_completion=False)
OURS = [*BITRERANK, "grammar", "extract", "-o", "grammar"]
WORDS = ["--source", "source.txt", "--target", "target.txt", "--alignments", "links"]
GREX = ["source", "target", "links", "5", "10", "true", "false", "false", "1"]


@contextmanager
def corpus(files, pairs):
    with tempfile.TemporaryDirectory() as name:
        write_tree_pairs(zip(*map(read_lines, files), strict=True), pairs, Path(name))
        yield Path(name)


def compare(ours, theirs, folder, repeats):
    use_one_core()
    timed(ours, folder)  # The first run ever compiles the kernels.
    own, peer = medians([partial(timed, each, folder) for each in (ours, theirs)], repeats)
    for name, (seconds, _, peak) in ("ours", own), ("peer", peer):
        print(f"{name}: {seconds:.2f} s, {peak:,.0f} MB")
    grammar = RuleTable(folder / "grammar")
    print(f"{peer.seconds / own.seconds:.1f} times as fast on one core")
    print(f"ours: {grammar.about['instances']:,} instances of {len(grammar):,} rules")


@app.command()
def grex(
    source: Path,
    target: Path,
    links: Path,
    peer: str = typer.Option(..., help="The command that starts grex's RuleLearner."),
    pairs: int = 20_000,
    repeats: int = 3,
):
    """The joint scheme at the default limits. grex prints instances and counts nothing."""
    with corpus((source, target, links), pairs) as folder:
        compare(OURS + TREES, shlex.split(peer) + GREX, folder, repeats)
        print(f"peer: {sum(' ||| ' in line for line in read_lines(folder / 'out')):,} instances")


@app.command()
def moses(
    source: Path,
    target: Path,
    links: Path,
    peer: str = typer.Option(..., help="Moses's extract-rules."),
    peer_options: str = "",
    pairs: int = 1000,
    repeats: int = 3,
):
    """The hiero scheme. extract-rules writes instances and counts nothing."""
    theirs = [peer, "target.txt", "source.txt", "links", "rules", *shlex.split(peer_options)]
    with corpus((source, target, links), pairs) as folder:
        compare([*OURS, *WORDS, "--scheme", "hiero"], theirs, folder, repeats)
        print(f"peer: {sum(1 for _ in read_lines(folder / 'rules')):,} instances")


def size_of(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total / 1e6


@app.command()
def scale(
    source: Path,
    target: Path,
    links: Path,
    pairs: list[int] = typer.Option([30_000, 300_000]),
    options: str = typer.Option("", help="More options for `grammar extract`."),
):
    """A table row for each size, on all cores."""

    def watch(folder, sizes, stop):
        while not stop.wait(0.25):
            sizes.append(size_of(folder / "grammar.partial"))

    print("| pairs | instances | rules | s | memory, MB | scratch, MB | grammar, MB | opens, ms |")
    for size in pairs:
        with corpus((source, target, links), size) as folder:
            sizes, stop = [0], Event()
            Thread(target=watch, args=(folder, sizes, stop), daemon=True).start()
            seconds, _, peak = timed(OURS + TREES + shlex.split(options), folder)
            stop.set()
            start = time.perf_counter()
            grammar = RuleTable(folder / "grammar")
            opening = 1000 * (time.perf_counter() - start)
            print(
                f"| {grammar.about['pairs']:,} | {grammar.about['instances']:,} | {len(grammar):,} "
                f"| {seconds:.1f} | {peak:,.0f} | {max(sizes):,.0f} | {size_of(grammar.path):,.0f} "
                f"| {opening:.1f} |"
            )


if __name__ == "__main__":
    app()
