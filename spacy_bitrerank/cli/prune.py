"""`bitrerank grammar prune` and `bitrerank grammar filter`."""

from pathlib import Path
from typing import Any

import typer

from .encoding import ENCODING
from .formats import FormatName
from .resources import MEMORY, SCHEDULER, WORKERS, resources

_GRAMMAR = typer.Argument(metavar="DIR", help="A grammar folder, which is left as it is.")
_MAX_SPAN = typer.Option(
    None, metavar="N", help="The most words that a match may cover. By default, a whole sentence."
)


def prune(
    grammar: Path = _GRAMMAR,
    output: Path = typer.Option(..., "--output", "-o", help="The new grammar folder."),
    top_gapped: int | None = typer.Option(
        None, metavar="N", help="Keep the N most frequent rules with gaps, and all phrase pairs."
    ),
    min_count: int | None = typer.Option(None, metavar="K", help="Keep rules seen K times."),
    min_gapped_count: int | None = typer.Option(
        None, metavar="K", help="Keep rules with gaps seen K times, and all phrase pairs."
    ),
    test_set: Path | None = typer.Option(
        None, metavar="FILE", help="Keep rules that match a line of this tokenised source text."
    ),
    max_span: int | None = _MAX_SPAN,
    per_source: int | None = typer.Option(
        None, metavar="N", help="Keep the N most frequent rules of each source side."
    ),
    break_cycles: bool | None = typer.Option(
        None,
        "--break-cycles/--keep-cycles",
        help="Cycles of unary rules are broken unless kept. Give --break-cycles to do only that.",
        show_default=False,
    ),
    by: str = typer.Option(
        "count", metavar="FEATURE", help="Rank rules by this, the highest first."
    ),
    ascending: bool = typer.Option(False, "--ascending", help="With --by, the lowest first."),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
    encoding: str = ENCODING,
) -> None:
    """Make a smaller grammar. Methods combine, in the order below; with none, --per-source 40."""
    from ..scfg.pruning import PruneSettings, prune_grammar

    settings = PruneSettings(
        top_gapped=top_gapped,
        min_count=min_count,
        min_gapped_count=min_gapped_count,
        test_set=test_set,
        max_span=max_span,
        per_source=per_source,
        break_cycles=break_cycles,
        by=by,
        ascending=ascending,
    )
    pruned = prune_grammar(grammar, output, settings, resources(workers, memory, scheduler))
    typer.echo(_summary(pruned.about["pruning"][-1], len(pruned), output))


def filter_(
    grammar: Path = _GRAMMAR,
    test_set: Path = typer.Argument(
        metavar="TEST", help="Tokenised source text, one sentence a line; may be gzipped."
    ),
    output: Path = typer.Option(..., "--output", "-o", help="The folder to write the files to."),
    format: FormatName = typer.Option("plain", help="A listing with counts, or a decoder's own."),
    max_span: int | None = _MAX_SPAN,
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
    encoding: str = ENCODING,
) -> None:
    """Write the rules that match each line of a test set: grammar.0, grammar.1 and so on."""
    from ..scfg.filtering import filter_grammar

    where = resources(workers, memory, scheduler)
    sizes = filter_grammar(grammar, test_set, output, format, max_span, where)
    typer.echo(
        f"Wrote {output}: grammar.0 to grammar.{len(sizes) - 1}, with {min(sizes):,} to "
        f"{max(sizes):,} rules each."
    )


def _summary(record: dict[str, Any], kept: int, output: Path) -> str:
    steps = {
        "top_gapped": "of the rules with gaps, the {top_gapped:,} best by {by}",
        "min_count": "rules seen {min_count:,} times or more",
        "min_gapped_count": "of the rules with gaps, those seen {min_gapped_count:,} times or more",
        "test_set": "rules that match {test_set}",
        "max_span": "within {max_span:,} words",
        "per_source": "for each source side, the {per_source:,} best by {by}",
    }
    lines = [text.format_map(record) for name, text in steps.items() if name in record]
    if record["break_cycles"]:
        lines.append(f"no unary cycles ({record['cyclic_rules']:,} dropped)")
    return "\n  ".join([f"Kept {kept:,} of {record['rules_before']:,} rules in {output}:", *lines])
