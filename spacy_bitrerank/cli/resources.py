"""The options that say where a long job runs and writes."""

import re
from typing import TYPE_CHECKING

import typer

from ..devices import CPU
from ..errors import BitrerankError
from ..files import STANDARD_STREAM
from ..scfg.progress import Progress
from .progress import progress_bar

if TYPE_CHECKING:
    from ..scfg.jobs import Resources

WORKERS = typer.Option(None, min=1, help="The most tasks at once. By default, one for each core.")
MEMORY = typer.Option("4GB", metavar="SIZE", help="The memory limit for all local tasks together.")
SHARE_OF_MEMORY = typer.Option(
    None, metavar="SIZE", help="The memory limit for all workers. By default, half the machine's."
)
GPU_ID = typer.Option(
    CPU, min=CPU, metavar="N", help="Run on this GPU, in one process; -1 is none."
)
SCHEDULER = typer.Option(
    None, metavar="ADDRESS", help="Run on this Dask cluster, whose workers can see the output path."
)
FILE_OR_FOLDER = typer.Option(
    STANDARD_STREAM, "--output", "-o", help="The file, or for a folder the folder, to write."
)
_SIZE = re.compile(r"(\d+\.?\d*) ?([MGT])(i?)B?", re.IGNORECASE)


def resources(
    workers: int | None,
    memory: str | None,
    scheduler: str | None,
    progress: Progress = progress_bar,
) -> "Resources":
    from ..scfg.jobs import Resources, machine_memory

    if memory is None:
        return Resources(workers, machine_memory(), scheduler, progress)
    if not (size := _SIZE.fullmatch(memory)):
        raise BitrerankError(f"--memory is {memory!r}. Give a size such as 4GB or 800MB.")
    unit = (1024 if size[3] else 1000) ** ("MGT".index(size[2].upper()) + 2)
    return Resources(workers, int(float(size[1]) * unit), scheduler, progress)
