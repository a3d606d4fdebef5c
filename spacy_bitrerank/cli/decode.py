"""`bitrerank mt decode`: translations, n-best lists, derivations and reachability."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import typer

from ..errors import BitrerankError
from ..files import STANDARD_STREAM, check_standard_input, write_text
from .encoding import ENCODING
from .resources import WORKERS

if TYPE_CHECKING:
    from ..workflows.decoding import Decoded, Hypothesis


def decode(
    file: Path = typer.Argument(STANDARD_STREAM, help="A sentence on each line."),
    model: str | None = typer.Option(
        None, help="A folder from `mt train`, or a pipeline with the built-in translator."
    ),
    joshua_config: Path | None = typer.Option(
        None, help="In place of that, a Joshua system. Its text is tokenised."
    ),
    n_best: int | None = typer.Option(None, min=1, help="List so many distinct translations."),
    format: Literal["text", "nbest", "jsonl"] | None = typer.Option(
        None,
        help="jsonl has features, links, trees and figures of the chart. By default text, or nbest "
        "with --n-best, or jsonl with --references.",
    ),
    references: Path | None = typer.Option(
        None, help="Say whether each line of this file can be reached, and by which derivation."
    ),
    pop_limit: int | None = typer.Option(
        None, min=0, help="Entries tried for each span; 0 is all. By default 100, or Joshua's."
    ),
    tokenized: bool = typer.Option(False, "--tokenized", help="Take the words between spaces."),
    segmenter: str | None = typer.Option(
        None, help="A pipeline that finds the words, in place of the system's own."
    ),
    workers: int | None = WORKERS,
    output: Path = typer.Option(STANDARD_STREAM, "--output", "-o", help="Where to write."),
    encoding: str = ENCODING,
) -> None:
    """Translate, with one result for each line."""
    # Arrow only reads the model here, and its own allocator would keep all that it used for that.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from ..workflows.decoding import load, load_joshua

    check_standard_input(file, references)
    format = format or ("jsonl" if references else "nbest" if n_best else "text")
    if format == "text" and (n_best or 1) > 1:
        raise BitrerankError("--n-best needs --format nbest or jsonl.")
    if model and not joshua_config:
        system = load(model, pop_limit, tokenized, segmenter)
    elif joshua_config and not (model or segmenter):
        system = load_joshua(joshua_config, pop_limit)
    else:
        raise BitrerankError("Give either --model, or --joshua-config without --segmenter.")
    is_typed = str(file) == STANDARD_STREAM and sys.stdin.isatty()
    batching = {"batch_lines": 1} if is_typed else {}
    results = system.decode_file(
        file, n_best or 1, references, format != "text", workers, **batching
    )
    reached = Counter[bool | None]()
    with write_text(output) as out:
        for number, result in enumerate(results):
            out.writelines(f"{line}\n" for line in _lines(number, result, format, bool(references)))
            reached[bool(result.hypotheses) if result.is_finished else None] += 1
        out.flush()
    if references:
        given_up = f" {reached[None]:,} had too large a chart to tell." * bool(reached[None])
        typer.echo(
            f"Reached {reached[True]:,} of {reached.total():,} references.{given_up}", err=True
        )


def _lines(number: int, result: "Decoded", format: str, is_forced: bool) -> Iterator[str]:
    if format == "text":
        yield "".join(each.translation.text for each in result.hypotheses)
    elif format == "nbest":
        for translation, derivation, features in result.hypotheses:
            text = translation.text.replace("|||", "\\|\\|\\|")
            values = " ".join(f"{name}={value:.6g}" for name, value in features.items())
            yield f"{number} ||| {text} ||| {values} ||| {derivation.score:.4f}"
    else:
        fields: dict[str, Any] = {"id": number, "words": result.words}
        if is_forced:
            fields["reachable"] = bool(result.hypotheses) if result.is_finished else None
        fields["translations"] = list(map(_fields, result.hypotheses))
        fields["chart"] = result.statistics and result.statistics._asdict()
        yield json.dumps(fields, ensure_ascii=False)


def _fields(hypothesis: "Hypothesis") -> dict[str, Any]:
    translation, derivation, features = hypothesis
    return {
        "text": translation.text,
        "tokens": translation.tokens,
        "links": [link[:2] for link in translation.links or ()],
        "score": derivation.score,
        "features": features,
        "tree": derivation.tree(translation.tokens),
        "rules": [
            {"span": [step.start, step.stop], "rule": str(step.rule)} for step in derivation.steps()
        ],
    }
