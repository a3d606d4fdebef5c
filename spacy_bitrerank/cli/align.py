"""`bitrerank align`: word links between two tokenised files."""

from enum import StrEnum
from pathlib import Path

import typer

from ..devices import CPU, use_gpu
from ..errors import BitrerankError
from ..files import STANDARD_STREAM, write_text
from ..scfg.link_methods import AGREEMENT, ALIGNER_METHODS
from .encoding import ENCODING
from .progress import progress_bar
from .resources import GPU_ID


class Method(StrEnum):
    statistical = "statistical"
    encoder = "encoder"


def align(
    source: Path = typer.Argument(help="Tokenised text, one sentence a line; may be gzipped."),
    target: Path = typer.Argument(help="Its tokenised translation, line by line."),
    method: Method = typer.Option(Method.statistical, help="How links are found."),
    model: str | None = typer.Option(
        None,
        help="A pipeline or translation system whose lexicon to start from. By default, the "
        "bundled one if it knows the words.",
    ),
    encoder: str | None = typer.Option(
        None,
        help="For --method encoder, a Hugging Face encoder's name or folder. By default, "
        "multilingual BERT.",
    ),
    symmetrize: str = typer.Option(
        AGREEMENT,
        metavar="METHOD",
        help=f"How the two directions are combined: {', '.join(ALIGNER_METHODS)}.",
    ),
    output: Path = typer.Option(STANDARD_STREAM, "--output", "-o", help="Where to write."),
    gpu_id: int = GPU_ID,
    encoding: str = ENCODING,
) -> None:
    """Align words: one line of i-j links, counted from 0, for each pair of lines."""
    from ..workflows.aligning import align_files, align_files_by_encoder, link_line

    by_encoder = method is Method.encoder
    if encoder and not by_encoder:
        raise BitrerankError("--encoder is for the encoder method. Add --method encoder.")
    if model and by_encoder:
        raise BitrerankError("--model is for the statistical method. Name an encoder by --encoder.")
    if gpu_id != CPU and not by_encoder:
        raise BitrerankError("--gpu-id is for the encoder method. Add --method encoder.")
    use_gpu(gpu_id)
    find_links = align_files_by_encoder if by_encoder else align_files
    with write_text(output) as out:
        for links in find_links(source, target, model or encoder, progress_bar, symmetrize):
            out.write(link_line(links) + "\n")
