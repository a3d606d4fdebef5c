"""`bitrerank mt`: building translation systems."""

from pathlib import Path

import typer

from .progress import progress_bar, report_left_out

app = typer.Typer(help="Build machine translation systems.", no_args_is_help=True)


@app.command()
def train(
    source: Path = typer.Argument(help="Raw text, one sentence a line; may be gzipped."),
    target: Path = typer.Argument(help="Its translation, line by line."),
    output: Path = typer.Option(..., "--output", "-o", help="The folder to write the system to."),
    source_lang: str = typer.Option(..., help="The spaCy code of the source language."),
    target_lang: str = typer.Option(..., help="The spaCy code of the target language."),
    segmenter: str | None = typer.Option(
        None, help="A pipeline that finds the source words. By default, spaCy's tokenizer."
    ),
    lm_text: Path | None = typer.Option(None, help="More raw text in the target language."),
    lm_order: int = typer.Option(3, min=1, help="The order of the language model."),
) -> None:
    """Train a translation system from line-parallel text."""
    from ..workflows import mt

    report = mt.train(
        source,
        target,
        output,
        source_lang,
        target_lang,
        segmenter=segmenter,
        lm_text=lm_text,
        lm_order=lm_order,
        progress=progress_bar,
    )
    report_left_out((fault, line) for fault, lines in report.skipped.items() for line in lines)
    typer.echo(
        f"Wrote {output}: {report.rules:,} rules and {report.ngrams:,} n-grams "
        f"from {report.pairs:,} pairs."
    )
