"""A grammar for each sentence of a test set.

The rules are narrowed to the whole set, then to a block of sentences, then to each sentence. So the
full grammar is read once, and a rule is split and formatted once for each block that needs it.
"""

import io
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..files import atomic_folder, replaceable_folder, split_words
from .formats import write_rules
from .formats.dialects import format_named
from .jobs import Job, Resources, open_job
from .matching import Matcher, Sides, check_span, read_test_set
from .pruning import PruneSettings, check_inputs_stay, prune_parts
from .table import RuleTable, read_part

_NAME = "grammar.{}"
_BLOCK = 100
#: The most rules that are held as text.
_LINES = 50_000


def rules_by_sentence(
    table: RuleTable | str | Path,
    sentences: Iterable[Sequence[str] | str],
    max_span: int | None = None,
) -> Iterator[pa.Table]:
    """The rows that match each sentence, which is a list of words or a tokenised line.

    Only those of a block of sentences are in memory; the rest wait in a temporary folder.
    """
    table = RuleTable.of(table)
    check_span(max_span)
    words = [split_words(s) if isinstance(s, str) else list(s) for s in sentences]
    with tempfile.TemporaryDirectory() as scratch:
        parts = _narrowed(Job(Path(scratch), Resources(), None), table, words, max_span)
        for start in range(0, len(words), _BLOCK):
            block = words[start : start + _BLOCK]
            rules = pa.concat_tables(_matching(parts, block, max_span))
            sides = Sides.of(rules["source"])
            for sentence in block:
                yield rules.filter(Matcher([sentence], max_span)(sides))


def filter_grammar(
    table: RuleTable | str | Path,
    test_set: str | Path,
    output: str | Path,
    format: str = "plain",
    max_span: int | None = None,
    resources: Resources | None = None,
) -> list[int]:
    """Write `grammar.0`, `grammar.1`... for the lines of a file, and return their sizes."""
    table = RuleTable.of(table)
    format_named(format)
    check_span(max_span)
    check_inputs_stay(output, table, test_set)
    _check_output(output)
    sentences = read_test_set(test_set)
    with open_job(output, resources) as job:
        parts = _narrowed(job, table, sentences, max_span)
        tasks = [
            (job.store(json.dumps(sentences[n : n + _BLOCK]).encode()), parts, max_span)
            for n in range(0, len(sentences), _BLOCK)
        ]
        done = job.run("Writing", _write, [(*task, table.features, format) for task in tasks])
        files = [folder / str(n) for folder, sizes in done for n in range(len(sizes))]
        _check_output(output)
        with atomic_folder(output, _NAME.format(0)) as folder:
            for number, file in enumerate(files):
                # Not moved, as the job must stay whole until the output is.
                try:
                    (folder / _NAME.format(number)).hardlink_to(file)
                except OSError:
                    shutil.copyfile(file, folder / _NAME.format(number))
        return [size for _, sizes in done for size in sizes]


def _check_output(output: str | Path) -> None:
    replaceable_folder(output, _NAME.format(0), r"grammar\.\d+")


def _narrowed(
    job: Job, table: RuleTable, sentences: Sequence[Sequence[str]], max_span: int | None
) -> list[Path]:
    # The settings only record that there is a test set; its sentences are passed beside them.
    settings = PruneSettings(test_set="", max_span=max_span, break_cycles=False)
    return prune_parts(job, table, settings, sentences).parts


def _matching(
    parts: Sequence[Path], block: Sequence[Sequence[str]], max_span: int | None
) -> Iterator[pa.Table]:
    return map(Matcher(block, max_span).filter, map(read_part, parts))


def _write(
    folder: Path,
    text: Path,
    parts: Sequence[Path],
    max_span: int | None,
    features: Sequence[str],
    format: str,
) -> list[int]:
    block = json.loads(text.read_bytes())
    matchers, sizes = [Matcher([sentence], max_span) for sentence in block], [0] * len(block)
    for number in range(len(block)):
        (folder / str(number)).touch()
    for rules in _matching(parts, block, max_span):
        for start in range(0, len(rules), _LINES):
            rows = rules.slice(start, _LINES)
            lines, sides = _lines(rows, features, format), Sides.of(rows["source"])
            for number, matcher in enumerate(matchers):
                chosen = lines[matcher(sides)].tolist()
                sizes[number] += len(chosen)
                with (folder / str(number)).open("ab") as out:
                    out.write(b"".join(chosen))
    return sizes


def _lines(rows: pa.Table, features: Sequence[str], format: str) -> np.ndarray:
    with io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n") as text:
        write_rules(rows, features, format, text)
        text.seek(0)
        return np.array(text.buffer.readlines(), object)
