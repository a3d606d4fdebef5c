"""`bitrerank grammar trees`: bracketed trees from CoNLL-U or from text."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import typer

from ..devices import CPU
from ..errors import BitrerankError
from ..files import STANDARD_STREAM, write_text
from ..scfg.extraction.constituents import FAILED, Labels, penn_brackets
from .encoding import ENCODING
from .resources import GPU_ID, MEMORY, SCHEDULER, WORKERS, resources


def trees(
    file: Path = typer.Argument(
        STANDARD_STREAM, help="CoNLL-U or, with --pipeline, one sentence a line; may be gzipped."
    ),
    pipeline: str | None = typer.Option(
        None, metavar="NAME", help="Parse with this spaCy pipeline: zh, zh-sm, a folder or package."
    ),
    tokenized: bool = typer.Option(False, "--tokenized", help="Keep the words between the spaces."),
    labels: Labels = typer.Option(
        "pos",
        help="Label a constituent by its head's part of speech, its relation, or both (fine).",
    ),
    output: Path = typer.Option(STANDARD_STREAM, "--output", "-o", help="Where to write."),
    workers: int | None = WORKERS,
    memory: str = MEMORY,
    scheduler: str | None = SCHEDULER,
    gpu_id: int = GPU_ID,
    encoding: str = ENCODING,
) -> None:
    """Write one bracketed tree a line, from dependency trees or by parsing text."""
    from ..scfg.jobs import open_job
    from ..workflows.destinations import is_stream
    from ..workflows.trees import conllu_trees, parsed_trees

    for option, is_given in ("--tokenized", tokenized), ("--gpu-id", gpu_id != CPU):
        if is_given and not pipeline:
            raise BitrerankError(f"{option} is for text that is to be parsed. Add --pipeline.")
    with ExitStack() as stack:
        if pipeline:
            place = output
            if is_stream(output):
                place = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "trees"
            where = resources(workers, memory, scheduler)
            job = stack.enter_context(open_job(place, where if gpu_id == CPU else where.alone()))
            records = parsed_trees(
                job, file, pipeline, tokenized=tokenized, labels=labels, gpu_id=gpu_id
            )
        else:
            records = conllu_trees(file, labels)
        out = stack.enter_context(write_text(output))
        for row in records.rows:
            if row.fault:
                print(f"{records.name}, line {row.line}: skipped {row.fault}.", file=sys.stderr)
            out.write(f"{FAILED if row.fault else penn_brackets(row.text)}\n")
