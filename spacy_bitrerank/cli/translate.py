"""`bitrerank translate`: raw text through a pipeline's translator."""

from pathlib import Path

import typer

from ..files import STANDARD_STREAM
from .encoding import ENCODING
from .plugins import plugins_for
from .progress import on_terminal
from .resources import FILE_OR_FOLDER, GPU_ID, SCHEDULER, SHARE_OF_MEMORY, WORKERS, resources


def translate(
    file: Path = typer.Argument(
        STANDARD_STREAM, help="Raw text, or a folder of it. By default, standard input."
    ),
    model: str = typer.Option("zh", help="A bundled pipeline's name, or a pipeline's folder."),
    output: Path = FILE_OR_FOLDER,
    workers: int | None = WORKERS,
    memory: str | None = SHARE_OF_MEMORY,
    scheduler: str | None = SCHEDULER,
    gpu_id: int = GPU_ID,
    encoding: str = ENCODING,
) -> None:
    """Translate raw text: one line out for each line in."""
    where = resources(workers, memory, scheduler, on_terminal(output))
    from ..workflows import parsing

    with plugins_for(model):
        parsing.translate(file, output, model, resources=where, gpu_id=gpu_id)
