"""Greedy L1 collapsing beside Hanneman and Matthews's label-collapse, from the same counts.

python benchmarks/collapsing.py GRAMMAR... --peer "java -cp ... LabelCollapser"

The peer reads counts and prints merges, so that is all that is timed of ours. Figures are seconds
of whole processes on one core, on Linux.
"""

import shlex
import sys
import tempfile
from functools import partial
from pathlib import Path

import typer
from timing import medians, timed, use_one_core

from spacy_bitrerank.scfg.labels.collapsing import MAX_LABELS
from spacy_bitrerank.scfg.table import RuleTable

OURS = """
import numpy as np
from spacy_bitrerank.scfg.labels.merging import merges
*sides, nodes = np.loadtxt("counts", str, comments=None, delimiter="\\t").T
(sources, rows), (targets, columns) = (np.unique(side, return_inverse=True) for side in sides)
counts = np.zeros((len(sources), len(targets)))
counts[rows, columns] = nodes.astype(int)
for side, kept, gone, distance, _ in merges(counts, "l1", False):
    print(*(sources, targets)[side][[kept, gone]], distance)
"""
COMMON = "{0} in (select {0} from labels group by 1 order by sum(nodes) desc limit {1})"


def write_counts(grammar: Path, folder: Path, labels: int = MAX_LABELS) -> list[int]:
    """Write the counts of each side's commonest labels, and say how many each side has."""
    common = " and ".join(COMMON.format(n, labels) for n in ("source_label", "target_label"))
    rows = RuleTable(grammar).sql(
        f"select source_label, target_label, nodes from labels where {common}"
    )
    (folder / "counts").write_text("".join(f"{s}\t{t}\t{n}\n" for s, t, n in rows), "utf-8")
    return [len({row[side] for row in rows}) for side in range(2)]


def commands(peer: str, sizes: list[int]) -> tuple[list[str], list[str]]:
    """Ours and the peer's, which both merge until each side has one label."""
    options = f"--input counts counts --stop iters {sum(sizes) - 2}".split()
    return [sys.executable, "-c", OURS], [*shlex.split(peer), *options]


def main(grammars: list[Path], peer: str = typer.Option(...), repeats: int = 3) -> None:
    use_one_core()
    print("| labels | ours | peer | ratio |\n|---|--:|--:|--:|")
    for grammar in grammars:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            sizes = write_counts(grammar, folder)
            runs = [partial(timed, command, folder) for command in commands(peer, sizes)]
            ours, theirs = (t.cpu for t in medians(runs, repeats))
        print(f"| {sizes[0]} × {sizes[1]} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    typer.run(main)
