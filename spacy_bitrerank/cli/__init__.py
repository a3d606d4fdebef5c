"""The `bitrerank` command. Commands import what they need when they run, so help is quick."""

import gc
import os
import sys

import typer

from ..errors import BitrerankError, describe
from ..garbage import collect_rarely
from . import grammar, mt
from .align import align
from .evaluate import evaluate
from .parse import parse
from .translate import translate

app = typer.Typer(
    help="Dependency parsing that lets a translation choose the tree.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (parse, evaluate, translate, align):
    app.command()(command)
app.add_typer(grammar.app, name="grammar")
app.add_typer(mt.app, name="mt")


def main() -> None:
    collect_rarely()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="bitrerank")
    except (BitrerankError, OSError) as error:
        _settle_output()
        sys.exit(describe(error))
    finally:
        gc.freeze()


def _settle_output() -> None:
    """Python would try again at exit to write what it could not, and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
