"""The option that names the encoding of a command's input."""

import typer

from ..errors import BitrerankError
from ..files import input_encoding


def _use(context: typer.Context, name: str) -> str:
    # A context whose other options prove wrong is never closed, but the outermost one is.
    try:
        context.find_root().with_resource(input_encoding(name))
    except BitrerankError as error:
        raise typer.BadParameter(str(error)) from error
    return name


ENCODING = typer.Option(
    "utf-8",
    metavar="NAME",
    callback=_use,
    help="The encoding of all the text that is read, such as gbk or big5. Output is UTF-8.",
)
