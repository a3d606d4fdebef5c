"""The `bitrerank` command. Commands import what they need when they run, so help is quick."""

import gc
import sys

import typer

from ..errors import BitrerankError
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
    # Importing the libraries makes many objects and no garbage, and much of start-up and exit
    # would go to looking for some.
    gc.set_threshold(100_000)
    try:
        app(prog_name="bitrerank")
    except BitrerankError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}.")
    finally:
        gc.freeze()
