"""`bitrerank translate`: raw text through a pipeline's translator."""

from pathlib import Path

import typer

from .. import load
from ..files import STANDARD_STREAM, write_text
from .encoding import ENCODING


def translate(
    file: Path = typer.Argument(STANDARD_STREAM, help="Raw text. By default, standard input."),
    model: str = typer.Option("zh", help="A bundled pipeline's name, or a pipeline's folder."),
    output: Path = typer.Option(STANDARD_STREAM, "--output", "-o", help="Where to write."),
    encoding: str = ENCODING,
) -> None:
    """Translate raw text: one line out for each line in."""
    from ..pipeline.running import translate_file

    with write_text(output) as out:
        for translation in translate_file(load(model), file):
            out.write(translation + "\n")
