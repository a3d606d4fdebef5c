"""`bitrerank grammar export` and `bitrerank grammar import`."""

from pathlib import Path
from typing import Literal

import typer

from ..errors import BitrerankError
from .encoding import ENCODING
from .progress import progress_bar
from .resources import MEMORY, SCHEDULER, WORKERS, resources

FormatName = Literal["plain", "joshua", "cdec", "moses"]


def export(
    grammar: Path = typer.Argument(metavar="DIR", help="A grammar folder."),
    format: FormatName = typer.Option("plain", help="A listing with counts, or a decoder's own."),
    output: Path = typer.Option(
        "-", "--output", "-o", metavar="FILE", help="Gzipped if it ends in .gz.", show_default=False
    ),
    glue: Path | None = typer.Option(
        None, metavar="FILE", help="Also write the glue rules for this grammar's labels."
    ),
) -> None:
    """Write a grammar as text, to standard output or a file."""
    from ..scfg.formats import export_glue, export_grammar
    from ..scfg.table import RuleTable

    table = RuleTable(grammar)
    if glue:
        if glue.resolve() == output.resolve():
            raise BitrerankError(f"{glue}: the rules go here. Name another file for --glue.")
        goal = export_glue(table, format, glue)
        typer.echo(f"Wrote {glue}: glue rules whose goal label is {goal}.", err=True)
    export_grammar(table, format, output, progress_bar)


def import_(
    file: Path = typer.Argument(help="One rule a line; may be gzipped. - is standard input."),
    format: FormatName = typer.Option(..., help="The format of the file."),
    output: Path = typer.Option(..., "--output", "-o", help="The folder to write the grammar to."),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
    encoding: str = ENCODING,
) -> None:
    """Make a grammar folder from a text grammar."""
    from ..scfg.formats import import_grammar

    table = import_grammar(file, format, output, resources(workers, memory, scheduler))
    typer.echo(f"Wrote {output}: {len(table):,} rules with {len(table.features):,} feature(s).")
