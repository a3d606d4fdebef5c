"""`bitrerank grammar correct`, `collapse` and `refine`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..scfg.labels.options import DEFAULT_KEEP, Collapsing, Correcting, Distance, Refining, Step
from .resources import MEMORY, SCHEDULER, WORKERS, resources

if TYPE_CHECKING:
    from ..scfg.jobs import Resources

_GRAMMAR = typer.Argument(metavar="DIR", help="An extracted grammar, which is left as it is.")
_OUTPUT = typer.Option(..., "--output", "-o", help="The new grammar folder.")


def correct(
    grammar: Path = _GRAMMAR,
    output: Path = _OUTPUT,
    smoothing: float = typer.Option(
        Correcting.smoothing, help="What is taken from each rule's count."
    ),
    trust: float = typer.Option(
        Correcting.trust, help="How many times better than the parser's label another must score."
    ),
    max_rounds: int = typer.Option(Correcting.max_rounds, help="The most rounds of EM."),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
) -> None:
    """Repair the labels that the whole corpus contradicts, and extract again."""
    step = Correcting(smoothing, trust, max_rounds)
    _run(grammar, output, step, resources(workers, memory, scheduler))


def collapse(
    grammar: Path = _GRAMMAR,
    output: Path = _OUTPUT,
    distance: Distance = typer.Option(Collapsing.distance, help="How labels are compared."),
    at_once: bool = typer.Option(
        False, "--at-once", help="Measure distances once, and not again after each merge."
    ),
    keep: float | None = typer.Option(
        None,
        metavar="SHARE",
        help="Keep this share of the mutual information between the two sides' labels. "
        f"With no other limit, {DEFAULT_KEEP}.",
    ),
    labels: int | None = typer.Option(None, metavar="N", help="Stop at N joint labels or fewer."),
    max_distance: float | None = typer.Option(None, help="Stop before a merge further than this."),
    merges: int | None = typer.Option(None, metavar="N", help="Stop after N merges."),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
) -> None:
    """Merge the labels that translate alike, and extract again."""
    step = Collapsing(distance, at_once, keep, labels, max_distance, merges)
    _run(grammar, output, step, resources(workers, memory, scheduler))


def refine(
    grammar: Path = _GRAMMAR,
    output: Path = _OUTPUT,
    min_effect: float = typer.Option(
        Refining.min_effect, help="From 0 to 1, how far a label's fillers must settle the order."
    ),
    significance: float = typer.Option(
        Refining.significance, help="The chance allowed of splitting any label for no reason."
    ),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
) -> None:
    """Split the labels whose words take different orders, and extract again."""
    _run(grammar, output, Refining(min_effect, significance), resources(workers, memory, scheduler))


def report_steps(records: Sequence[dict[str, Any]]) -> None:
    describers = {"correct": _corrected, "collapse": _collapsed, "refine": _refined}
    for record in records:
        typer.echo("\n  ".join(describers[record["step"]](record)))


def _run(grammar: Path, output: Path, step: Step, where: "Resources") -> None:
    from ..scfg import table
    from ..scfg.labels.relabelling import relabel_grammar

    made = relabel_grammar(grammar, output, [step], where)
    report_steps(made.about["relabelling"][-1:])
    files = sorted(file.name for file in output.iterdir() if file.suffix)
    notes = [name for name in files if name not in (table.MANIFEST, table.SKIPPED_FILE)]
    typer.echo(f"Wrote {output}: {len(made):,} rules, with {', '.join(notes)}.")


def _corrected(record: dict[str, Any]) -> Iterator[str]:
    rounds = record["rounds"]
    yield (
        f"Corrected {record['changed']:,} of {record['nodes']:,} nodes in {len(rounds)} "
        f"round{'s' * (len(rounds) > 1)}."
        + f" The last still changed {rounds[-1]:,}: raise --max-rounds."
        * bool(rounds[-1])
    )
    for side, was, now, times in record["commonest"]:
        yield f"{times:>7,}  {side} {was} to {now}"


def _collapsed(record: dict[str, Any]) -> Iterator[str]:
    before, after = ("{:,} × {:,} ({:,} joint)".format(*record[n]) for n in ("before", "after"))
    yield (
        f"Collapsed {before} labels to {after}, keeping {record['information']:.0%} of their "
        "mutual information."
    )


def _refined(record: dict[str, Any]) -> Iterator[str]:
    size = len(record["splits"])
    yield f"Split {size} label{'s' * (size != 1)}, after testing {record['tested']:,} gaps."
    for split in record["splits"]:
        subtypes = (f"{name} ({', '.join(words)})" for name, words in split["subtypes"].items())
        yield f"{split['side']} {' from '.join(subtypes)}"
