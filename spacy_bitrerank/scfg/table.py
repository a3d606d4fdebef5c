"""A grammar on disk: a folder of Parquet files, which `grammar.json` describes.

The rule `NP::NP -> les N::NNS A::JJ :: JJ NNS` is the row

    source_label  target_label  source       target   source_gaps  target_gaps  links
    NP            NP            les [1] [2]  [2] [1]  N A          NNS JJ

with a count and a column for each feature. Gaps are numbered in source order, and their labels are
listed in that order. A word that starts with `[` or a backslash has a backslash put before it.
Links join words only, by their places among the symbols of each side. Rules with the same source
side (the same `source` and gap labels) are adjacent, in one file, the most frequent first.
"""

import csv
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import BitrerankError
from ..files import atomic_folder, replaceable_folder
from .grammar import Label, Rule

if TYPE_CHECKING:
    import duckdb

FORMAT = 1
MANIFEST, SKIPPED_FILE = "grammar.json", "skipped.tsv"
TEXT = ("source_label", "target_label", "source", "target", "source_gaps", "target_gaps", "links")
#: Null where an imported grammar gave none.
COUNT = "count"
ESCAPE, ESCAPED = "\\", ("[", "\\")
#: The folders of Parquet files that a grammar may have. Only the first is always there.
RULES, CORPUS, LABELS = TABLES = ("rules", "corpus", "labels")
#: What relabelling adds. Only the first is read again.
RENAMES_FILE, MERGES_FILE, DENDROGRAM_FILE = "renames.tsv", "merges.tsv", "merges.svg"
SPLITS_FILE, FILLERS_FILE, CHANGES_FILE = "splits.tsv", "fillers.tsv", "changes.tsv"
TREE_FILES = "source.trees", "target.trees"
_OWN_ENTRY = "|".join(
    [MANIFEST, SKIPPED_FILE, RENAMES_FILE, MERGES_FILE, DENDROGRAM_FILE, SPLITS_FILE, FILLERS_FILE]
    + [CHANGES_FILE, *TREE_FILES, *(rf"{table}(/[0-9]+\.parquet)?" for table in TABLES)]
)
#: A text file, or the files that make it up.
Note = str | Sequence[Path]


class RuleTable:
    """An open grammar folder. Opening reads only its manifest."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        manifest = self.path / MANIFEST
        if not manifest.is_file():
            raise BitrerankError(
                f"{path}: there is no grammar here. Name a folder that `bitrerank grammar extract` "
                "or `bitrerank grammar import` has made."
            )
        try:
            found = json.loads(manifest.read_bytes())
            if found["format"] > FORMAT:
                raise BitrerankError(
                    f"{path}: this grammar has format {found['format']}, and this version reads "
                    f"up to {FORMAT}. Upgrade spacy-bitrerank."
                )
            self.features: list[str] = found["features"]
            #: How it was made.
            self.about: dict[str, Any] = found["about"]
            self._size = int(found["rules"])
            self._files = {name: int(found["files"].get(name, 0)) for name in TABLES}
        except BitrerankError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise _damaged(manifest, error) from error

    @staticmethod
    def of(table: "RuleTable | str | Path") -> "RuleTable":
        return table if isinstance(table, RuleTable) else RuleTable(table)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Rule]:
        for part in self.parts():
            yield from to_rules(read_part(part), self.features)

    def parts(self, table: str = RULES) -> list[Path]:
        return [_part(self.path.resolve(), table, number) for number in range(self._files[table])]

    def listed(self, name: str, columns: int) -> list[list[str]]:
        """The rows of one of its `.tsv` files, below the heading."""
        path = self.path / name
        try:
            with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
                _, *rows = csv.reader(file, delimiter="\t")
        except (FileNotFoundError, ValueError, csv.Error) as error:
            raise _damaged(path, ValueError("this file is missing, empty or no table")) from error
        for line, row in enumerate(rows, 2):
            if len(row) != columns or not all(row):
                raise _damaged(path, ValueError(f"line {line} needs {columns} columns"))
        return rows

    @contextmanager
    def trusting(self) -> Iterator[None]:
        """A field that the block misses or cannot use counts as damage."""
        try:
            yield
        except BitrerankError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise _damaged(self.path, error) from error

    def connect(self) -> "duckdb.DuckDBPyConnection":
        """A DuckDB connection with a view of each table."""
        import duckdb

        connection = duckdb.connect()
        for table in TABLES:
            if parts := self.parts(table):
                try:
                    files = connection.read_parquet(
                        list(map(_literal, parts)), hive_partitioning=False
                    )
                except duckdb.Error as error:
                    raise _damaged(self.path, error) from error
                files.create_view(table)
        return connection

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> list[tuple]:
        with self.connect() as connection:
            return connection.execute(query, parameters).fetchall()


def check_output(output: str | Path) -> None:
    """Refuse a folder that holds anything but an earlier grammar, since it would be replaced."""
    folder = replaceable_folder(output, MANIFEST, _OWN_ENTRY)
    if (folder / MANIFEST).exists() and b'"format":' not in (folder / MANIFEST).read_bytes():
        raise BitrerankError(
            f"{folder}: this holds another program's {MANIFEST}. Name a new folder."
        )


def publish(
    output: str | Path,
    parts: Mapping[str, Sequence[Path]],
    features: Sequence[str],
    about: Mapping[str, Any],
    notes: Mapping[str, Note] | None = None,
) -> RuleTable:
    """Copy the Parquet files of each table into a grammar folder, which appears whole.

    `notes` are text files to put beside them, by name.
    """
    check_output(output)
    with atomic_folder(output, MANIFEST) as folder:
        for table, paths in parts.items():
            (folder / table).mkdir()
            for number, path in enumerate(paths):
                shutil.copyfile(path, _part(folder, table, number))
        for name, note in (notes or {}).items():
            with (folder / name).open("wb") as file:
                if isinstance(note, str):
                    file.write(note.encode("utf-8", "surrogateescape"))
                else:
                    file.writelines(path.read_bytes() for path in note)
        manifest = {
            "format": FORMAT,
            "rules": sum(pq.read_metadata(path).num_rows for path in parts[RULES]),
            "features": list(features),
            "files": {table: len(paths) for table, paths in parts.items()},
            "about": about,
        }
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")
    return RuleTable(output)


def as_tsv(rows: Iterable[Iterable[Any]]) -> str:
    text = StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def read_part(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            if missing := set(columns or ()) - set(file.schema_arrow.names):
                raise pa.ArrowInvalid(f"it has no column {min(missing)}")
            return file.read(columns, use_threads=False)
    except (OSError, pa.ArrowInvalid) as error:
        raise _damaged(path, error) from error


def write_part(table: pa.Table, sink: Path | pa.NativeFile) -> None:
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )


def to_rules(table: pa.Table, features: Sequence[str]) -> Iterator[Rule]:
    for batch in table.select([*TEXT, COUNT, *features]).to_batches(max_chunksize=10_000):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            source_label, target_label, source, target, source_gaps, target_gaps, links = row[:7]
            gaps = list(map(Label, _split(source_gaps), _split(target_gaps)))
            yield Rule(
                Label(source_label, target_label),
                tuple(s if isinstance(s, str) else gaps[s] for s in map(_symbol, _split(source))),
                tuple(map(_symbol, _split(target))),
                tuple((int(i), int(j), 1.0) for i, j in (s.split("-") for s in _split(links))),
                tuple(zip(features, row[8:], strict=True)),
                count=row[7],
            )


def from_rules(rules: Sequence[Rule], features: Sequence[str]) -> pa.Table:
    """The rows of some rules. A feature that a rule lacks is 0."""
    rows = list(map(_text, rules))
    columns = {name: pa.array([row[n] for row in rows], pa.string()) for n, name in enumerate(TEXT)}
    columns[COUNT] = pa.array([rule.count for rule in rules], pa.int64())
    values = [dict(rule.features) for rule in rules]
    for name in features:
        columns[name] = np.array([each.get(name, 0) for each in values], np.float32)
    return pa.table(columns)


def _text(rule: Rule) -> tuple[str, ...]:
    gaps = [symbol for symbol in rule.source if isinstance(symbol, Label)]
    numbers = iter(range(len(gaps)))
    return (
        *rule.label,
        _side(next(numbers) if isinstance(symbol, Label) else symbol for symbol in rule.source),
        _side(rule.target),
        " ".join(gap.source for gap in gaps),
        " ".join(gap.target for gap in gaps),
        " ".join(f"{i}-{j}" for i, j, _ in rule.links),
    )


def _side(symbols: Iterable[str | int]) -> str:
    return " ".join(f"[{s + 1}]" if isinstance(s, int) else escape(s) for s in symbols)


def escape(word: str) -> str:
    return ESCAPE + word if word.startswith(ESCAPED) else word


def _symbol(text: str) -> str | int:
    return int(text[1:-1]) - 1 if text[0] == "[" else text.removeprefix(ESCAPE)


def _split(text: str) -> list[str]:
    return text.split(" ") if text else []


def _part(folder: Path, table: str, number: int) -> Path:
    return folder / table / f"{number:05}.parquet"


def _literal(path: Path) -> str:
    """DuckDB takes a path for a pattern."""
    return "".join(f"[{c}]" if c in "*?[" else c for c in str(path))


def _damaged(path: Path, error: Exception) -> BitrerankError:
    return BitrerankError(f"{path}: this grammar is damaged ({error}). Copy or extract it again.")
