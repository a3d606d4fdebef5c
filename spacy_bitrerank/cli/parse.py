"""`bitrerank parse`."""

from pathlib import Path
from typing import Literal

import typer

from ..files import STANDARD_STREAM
from .encoding import ENCODING
from .plugins import plugins_for
from .progress import on_terminal
from .resources import FILE_OR_FOLDER, GPU_ID, SCHEDULER, SHARE_OF_MEMORY, WORKERS, resources


def parse(
    file: Path = typer.Argument(
        STANDARD_STREAM, help="A file or a folder of files. By default, standard input."
    ),
    model: str = typer.Option("zh", help="A bundled pipeline's name, or a pipeline's folder."),
    kind: Literal["text", "lines", "conllu"] | None = typer.Option(
        None,
        "--input",
        help="Running text, a sentence a line, or CoNLL-U. Default: text, or conllu for .conll*.",
    ),
    translations: Path | None = typer.Option(
        None, help="Your own translations: a line for each input line or CoNLL-U sentence."
    ),
    alignments: Path | None = typer.Option(
        None, help="Your own i-j links, from CoNLL-U words to space-separated translations."
    ),
    translation: Literal["machine", "given"] = typer.Option(
        "machine", help="'given' uses the '# text_en' comments of a CoNLL-U file."
    ),
    no_rerank: bool = typer.Option(False, "--no-rerank", help="Keep the base parser's trees."),
    output_format: Literal["conllu", "jsonl", "html"] = typer.Option(
        "conllu",
        "--format",
        help="jsonl adds the links and all the candidates; html is a page that shows them.",
    ),
    output: Path = FILE_OR_FOLDER,
    workers: int | None = WORKERS,
    memory: str | None = SHARE_OF_MEMORY,
    scheduler: str | None = SCHEDULER,
    gpu_id: int = GPU_ID,
    encoding: str = ENCODING,
) -> None:
    """Parse text, and print its trees with their translations."""
    where = resources(workers, memory, scheduler, on_terminal(output))
    from ..workflows import parsing

    with plugins_for(model):
        parsing.parse(
            file,
            output,
            model,
            kind=kind,
            format=output_format,
            rerank=not no_rerank,
            translations=translations,
            alignments=alignments,
            use_given=translation == "given",
            resources=where,
            gpu_id=gpu_id,
        )
