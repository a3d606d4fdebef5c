"""`bitrerank parse`."""

from pathlib import Path
from typing import Literal

import typer

from .. import load
from ..files import STANDARD_STREAM, write_text
from .encoding import ENCODING


def parse(
    file: Path = typer.Argument(STANDARD_STREAM, help="The input. By default, standard input."),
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
    output: Path = typer.Option(STANDARD_STREAM, "--output", "-o", help="Where to write."),
    encoding: str = ENCODING,
) -> None:
    """Parse text, and print its trees with their translations."""
    from ..display.page import file_page
    from ..pipeline.inputs import Source
    from ..pipeline.loading import reranker_names, working_pipeline
    from ..pipeline.outputs import parse_file

    is_treebank = any(suffix.lower().startswith(".conll") for suffix in file.suffixes)
    kind = kind or ("conllu" if is_treebank else "text")
    source = Source(file, kind, translations, alignments, use_given=translation == "given")
    nlp = load(model)
    if no_rerank:
        working = working_pipeline(nlp)
        working.select_pipes(disable=reranker_names(working))
    with write_text(output) as out:
        if output_format == "html":
            out.writelines(file_page(nlp, source))
        else:
            out.writelines(parse_file(nlp, source, output_format))
