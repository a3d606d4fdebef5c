"""Pairing the records of a corpus's files, and setting aside the pairs that cannot be used."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...errors import BitrerankError
from ..jobs import Job
from ..rows import Rows
from ..shuffle import read_run, write_run
from ..table import CORPUS, RuleTable
from .links import read_links
from .records import MAX_WORDS, Record, Records
from .sentences import REASONS, Sentences, read_sentences, words_of

CHUNK_PAIRS = 2000
MAX_CHARACTERS = 500 * MAX_WORDS
COLUMNS = ("source", "target", "links")
_SCHEMA = pa.schema({"line": pa.int64(), "text": pa.string(), "fault": pa.string()})


class Skipped(NamedTuple):
    #: From 1.
    pair: int
    file: str
    line: int
    reason: str


class Stored(NamedTuple):
    """A file's records, in chunks that tasks can read."""

    name: str
    chunks: list[Path]
    size: int
    #: The size without the blank records at the end.
    filled: int
    #: A checksum of where its blank records are, and the line of the first that is not at the end.
    pattern: int
    first_blank: int
    #: For bracketed trees, the line of the first that has several, and whether no two are adjacent.
    first_spread: int
    is_separated: bool


class Chunk(NamedTuple):
    """The same records of each file."""

    first: int
    size: int
    names: tuple[str, ...]
    paths: tuple[Path, ...]


class Reading(NamedTuple):
    """What `Records` says of the source and of the target."""

    trees: tuple[bool, ...]
    tagged: tuple[bool, ...]

    @staticmethod
    def of(source: Records, target: Records) -> "Reading":
        return Reading((source.trees, target.trees), (source.tagged, target.tagged))

    def sentences(self, table: pa.Table, keep_tags: bool = False) -> list[Sentences]:
        strip = [tagged and not keep_tags for tagged in self.tagged]
        return list(map(read_sentences, table.select(COLUMNS[:2]), self.trees, strip))


def kept_parts(grammar: RuleTable) -> list[Path]:
    """The files of the corpus that a grammar was extracted from."""
    if not (parts := grammar.parts(CORPUS)):
        raise BitrerankError(
            f"{grammar.path}: this grammar has no corpus, as it was pruned or imported. Name the "
            "one that was extracted."
        )
    return parts


def store(job: Job, records: Records) -> Stored:
    rows = iter(job.resources.progress(records.rows, f"Reading {records.name}"))
    chunks, line_runs, use_runs = [], [np.zeros(0, np.int64)], [np.zeros(0, np.bool_)]
    while batch := list(islice(rows, CHUNK_PAIRS)):
        lines, texts, faults = map(list, zip(*batch, strict=True))
        for place in np.flatnonzero(np.array(list(map(len, texts))) > MAX_CHARACTERS):
            texts[place], faults[place] = "", f"over {MAX_CHARACTERS:,} characters"
        sink = pa.BufferOutputStream()
        write_run(pa.table([lines, texts, faults], schema=_SCHEMA), sink)
        chunks.append(job.store(sink.getvalue()))
        line_runs.append(np.array(lines))
        use_runs.append(np.array(list(map(any, zip(texts, faults, strict=True)))))
    starts, used = np.concatenate(line_runs), np.trim_zeros(np.concatenate(use_runs), "b")
    blanks, spread = starts[: len(used)][~used], starts[:-1][np.diff(starts) > 1]
    return Stored(
        records.name,
        chunks,
        len(starts),
        len(used),
        zlib.crc32(used.tobytes()),
        int(blanks[:1].sum()),
        int(spread[:1].sum()) if records.tagged else 0,
        records.tagged and not (used[1:] & used[:-1]).any(),
    )


def paired(job: Job, files: Sequence[Stored]) -> list[Chunk]:
    """A blank line is an empty sentence, unless the lengths of the files show it to be layout."""
    readings = list(product(*(_readings(job, file) for file in files)))
    fitting = [
        each for each in readings if max(f.filled for f in each) <= min(f.size for f in each)
    ]
    if not fitting:
        raise _unequal(min(readings, key=lambda each: np.ptp([file.filled for file in each])))
    if len(fitting) > 1 and len({file.pattern for file in files}) > 1:
        file = next(f for f, a, b in zip(files, *fitting[:2], strict=True) if a is not b)
        if not file.is_separated:
            raise BitrerankError(
                f"{file.name}, line {file.first_blank}: this blank line may be an empty sentence "
                "or mere layout, and the other files fit both. Write (()) for an empty sentence, "
                "and remove other blank lines."
            )
    size, names = max(file.filled for file in fitting[0]), tuple(file.name for file in files)
    if not size:
        raise BitrerankError(f"{names[0]}: there is no sentence in this file.")
    paths = zip(*(file.chunks for file in fitting[0]), strict=False)
    starts = range(0, size, CHUNK_PAIRS)
    return [Chunk(first, min(CHUNK_PAIRS, size - first), names, next(paths)) for first in starts]


def _readings(job: Job, file: Stored) -> list[Stored]:
    """The file as it stands and, if its blank lines may be layout, without. The likelier first."""
    if not file.first_blank or not (file.is_separated or file.first_spread):
        return [file]
    rows = (record for record in _records(file) if record.text or record.fault)
    packed = store(job, Records(file.name, rows))._replace(first_spread=file.first_spread)
    return [packed, file] if file.is_separated else [file, packed]


def _unequal(files: Sequence[Stored]) -> BitrerankError:
    longer, shorter = max(files, key=lambda f: f.filled), min(files, key=lambda f: f.size)
    line = next(islice(_records(longer), shorter.size, None)).line
    hint = f" Its first tree of several lines is at line {shorter.first_spread}."
    return BitrerankError(
        f"{longer.name}, line {line}: this has no partner. It is number {shorter.size + 1:,} of "
        f"{longer.filled:,}, and {shorter.name} ends after {shorter.size:,}."
        f"{hint * bool(shorter.first_spread)} The files must pair up sentence by sentence."
    )


def word_pairs(chunks: Sequence[Chunk], reading: Reading) -> Iterator[tuple[list[str], list[str]]]:
    """The words of each pair. A sentence that cannot be used has none."""
    for chunk in chunks:
        source, target = reading.sentences(_texts(_read(chunk)))
        yield from ((words_of(source, row), words_of(target, row)) for row in range(chunk.size))


def usable_pairs(chunk: Chunk, reading: Reading) -> tuple[pa.Table, list[Skipped], list[Rows]]:
    """The rows for the grammar's corpus, those left out, and the first's words and links."""
    files = _read(chunk)
    table, lines = _texts(files), [file["line"].to_numpy() for file in files]
    sides = reading.sentences(table)
    links = read_links(table["links"], chunk.names[2], lines[2])
    words = [side.words for side in sides]
    lengths = np.stack([rows.lengths() for rows in (*words, links)], axis=1)
    usable = lengths.min(axis=1) > 0
    skipped = []
    for row in np.flatnonzero(~usable).tolist():
        file = int(lengths[row].argmin())
        reason = files[file]["fault"][row].as_py()
        reason = reason or (REASONS[sides[file].faults[row]] if file < 2 else "no links")
        skipped.append(
            Skipped(chunk.first + row + 1, chunk.names[file], int(lines[file][row]), reason)
        )
    owners = links.owners()
    for link in np.flatnonzero((links.values >= lengths[owners, :2]).any(axis=1) & usable[owners]):
        row, (i, j) = owners[link], links.values[link]
        raise BitrerankError(
            f"{chunk.names[2]}, line {lines[2][row]}: the link {i}-{j} is out of range. The source "
            f"({chunk.names[0]}, line {lines[0][row]}) has {lengths[row, 0]} words, and the target "
            f"({chunk.names[1]}, line {lines[1][row]}) has {lengths[row, 1]}. Links count from 0, "
            "source first."
        )
    table = table.add_column(0, "pair", [np.arange(chunk.size) + chunk.first + 1])
    table = table.add_column(1, "line", [lines[0]])
    kept = [
        Rows.from_lengths(lengths[usable, n], rows.values[usable[rows.owners()]])
        for n, rows in enumerate((*words, links))
    ]
    return table.filter(usable) if skipped else table, skipped, kept


def _read(chunk: Chunk) -> list[pa.Table]:
    return [read_run(path)[: chunk.size] for path in chunk.paths]


def _texts(files: Sequence[pa.Table]) -> pa.Table:
    return pa.table([file["text"] for file in files], names=COLUMNS[: len(files)])


def _records(file: Stored) -> Iterator[Record]:
    tables = map(read_run, file.chunks)
    return chain.from_iterable(map(Record, *table.to_pydict().values()) for table in tables)
