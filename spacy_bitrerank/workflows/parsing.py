"""Parsing or translating a pipe, a file or a folder of files, on many cores or on a cluster.

The input is cut into the same batches wherever they run, and their answers are written in order.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from ..devices import CPU, one_core
from ..display.page import page, section_piece
from ..errors import BitrerankError
from ..files import STANDARD_STREAM, display_name, write_text
from ..pipeline.inputs import Kind, Source, Unit, kind_of
from ..pipeline.loading import target_lang
from ..pipeline.outputs import WRITERS, Piece, numbered, parse_units
from ..pipeline.running import translate_lines
from ..scfg.jobs import Resources, machine_memory, open_job, result_in
from ..scfg.progress import Counted
from ..scfg.workers import in_order
from .destinations import check_kept, destinations, is_stream
from .pipelines import Pipeline, find_pipeline, using

__all__ = ["Resources", "parse", "translate"]

Format = Literal["conllu", "jsonl", "html"]
#: The format of bare translations. Each format is also the suffix of its files.
_TRANSLATIONS = "txt"


class _Work(NamedTuple):
    """All that a batch's answer depends on, beside the batch."""

    pipeline: Pipeline
    format: str


class _Key(NamedTuple):
    """What an output was made from."""

    source: Source
    work: _Work
    batches: int
    #: Of the input as it was read, so that its encoding and translations count too.
    digest: str


def parse(
    source: str | Path,
    output: str | Path = STANDARD_STREAM,
    model: str | Path = "zh",
    *,
    kind: Kind | None = None,
    format: Format = "conllu",
    rerank: bool = True,
    translations: str | Path | None = None,
    alignments: str | Path | None = None,
    use_given: bool = False,
    resources: Resources | None = None,
    gpu_id: int = CPU,
) -> None:
    """`bitrerank parse`: a file to a file, or each file of a folder to one in another folder."""
    for name, value, allowed in ("format", format, Format), ("kind", kind or "text", Kind):
        if value not in get_args(allowed):
            raise BitrerankError(
                f"{name} is {value!r}. Choose from {', '.join(get_args(allowed))}."
            )
    paired = [Path(path) if path else None for path in (translations, alignments)]
    if any(paired) and not is_stream(Path(source)) and Path(source).is_dir():
        raise BitrerankError(
            "--translations and --alignments pair with one file, and not a folder. Put the "
            "translations in CoNLL-U comments and add --translation given."
        )
    outputs = {
        Source(path, kind or kind_of(path), paired[0], paired[1], use_given): place
        for path, place in destinations(Path(source), Path(output), f".{format}").items()
    }
    pipeline = find_pipeline(model, gpu_id)._replace(reranks=rerank)
    _run(outputs, Path(output), _Work(pipeline, format), resources)


def translate(
    source: str | Path,
    output: str | Path = STANDARD_STREAM,
    model: str | Path = "zh",
    *,
    resources: Resources | None = None,
    gpu_id: int = CPU,
) -> None:
    """`bitrerank translate`, which takes files and folders as `parse` does."""
    places = destinations(Path(source), Path(output), f".{_TRANSLATIONS}")
    outputs = {Source(path, "lines"): place for path, place in places.items()}
    _run(outputs, Path(output), _Work(find_pipeline(model, gpu_id), _TRANSLATIONS), resources)


def _run(
    outputs: dict[Source, Path], output: Path, work: _Work, resources: Resources | None
) -> None:
    resources = resources or Resources(memory=machine_memory())
    resources = resources if work.pipeline.gpu_id == CPU else resources.alone()
    inputs = [path for source in outputs for path in source.paths]
    check_kept(inputs, list(outputs.values()))
    if any(source.use_given for source in outputs):
        with using(work.pipeline) as nlp:
            lang = target_lang(nlp)
        outputs = {replace(source, target_lang=lang): place for source, place in outputs.items()}
    if not any(map(is_stream, [*inputs, output])):
        _run_job(outputs, output, work, resources)
    elif resources.scheduler:
        raise BitrerankError("--scheduler needs files, and not pipes. Name an input and -o.")
    else:
        _run_stream(next(iter(outputs)), output, work, resources)


def _run_stream(source: Source, output: Path, work: _Work, resources: Resources) -> None:
    with source.checked() as (batches, size):
        tasks = ((batch, source.kind, work) for batch in batches)
        workers = resources.at_once(work.pipeline.memory)
        with closing(in_order(_answer, tasks, workers)) as answers:
            steps = resources.progress(Counted(answers, size) if size else answers, _title(work))
            _write(source, output, work, (pieces for _, pieces in steps))


def _run_job(outputs: dict[Source, Path], output: Path, work: _Work, resources: Resources) -> None:
    """A batch's answer is kept until its file is written, and then only a note of that file."""
    # A fault in the input is to come before the job is opened, and leave an earlier one as it is.
    keys = {source: _key(source, work) for source in outputs}
    with open_job(output, resources) as job:
        left = [source for source in outputs if not job.has_made(outputs[source], keys[source])]
        size = sum(keys[source].batches for source in left)
        tasks = ((batch, source, work) for source in left for batch in source.batches())
        with closing(job.each(_answer_task, tasks, work.pipeline.memory)) as done:
            steps = resources.progress(Counted(done, size), _title(work))
            for source, own in groupby(steps, lambda step: step[0][1]):
                # A draft that grew with the answers would be left behind by a run that is killed.
                folders = [folder for _, folder in own]
                answers = (map(Piece._make, result_in(folder)) for folder in folders)
                _write(source, outputs[source], work, answers)
                job.note_made(outputs[source], keys[source], folders)


def _key(source: Source, work: _Work) -> _Key:
    digest, batches = hashlib.sha256(), 0
    for batch in source.batches():
        digest.update(repr(batch).encode())
        batches += 1
    return _Key(source, work, batches, digest.hexdigest())


def _title(work: _Work) -> str:
    return "Translating" if work.format == _TRANSLATIONS else "Parsing"


def _answer_task(_folder: Path, batch: Sequence[Unit], source: Source, work: _Work) -> list[Piece]:
    return _answer(batch, source.kind, work)


def _answer(batch: Sequence[Unit], kind: Kind, work: _Work) -> list[Piece]:
    with using(work.pipeline) as nlp, one_core():
        if work.format == _TRANSLATIONS:
            return [Piece(f"{line}\n") for line in translate_lines(nlp, [u.text for u in batch])]
        return parse_units(nlp, batch, kind, WRITERS.get(work.format, section_piece))


def _write(source: Source, output: Path, work: _Work, answers: Iterable[Iterable[Piece]]) -> None:
    pieces = numbered(chain.from_iterable(answers), source.kind)
    texts: Iterator[str] = (piece.text for piece in pieces)
    if work.format == "html":
        texts = page(pieces, Path(display_name(source.path)).name)
    is_awaited = is_stream(output)
    with write_text(output) as out:
        for text in texts:
            out.write(text)
            if is_awaited:
                out.flush()
