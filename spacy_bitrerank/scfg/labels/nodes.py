"""The labels of a corpus's tree nodes: numbering them, and writing trees with other ones."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..extraction.parts import SIDES, Part
from ..extraction.records import SUBTYPE
from ..extraction.sentences import Sentences
from ..grammar import X
from ..jobs import Job
from ..rows import Rows
from ..strings import as_strings, hash_all
from ..table import Note
from ..tally import group

_FUNCTION_TAGS = re.compile(rb"[^ ()]*")


class Inventory(NamedTuple):
    """The labels of one side's nodes, as the grammar has them. A side with none has only X."""

    names: list[str]
    #: For each, the commonest way in which the trees spell it.
    spellings: list[str]
    #: For each spelling in the trees, the number of its label.
    numbers: dict[str, int]

    def of(self, sentences: Sentences) -> np.ndarray:
        """The label of each node."""
        spellings, ids = spelt_labels(sentences)
        return np.array([self.numbers.get(each, 0) for each in spellings], np.int64)[ids]


class Outcome(NamedTuple):
    """What a step of relabelling gives."""

    parts: list[Part]
    #: For the grammar's manifest.
    record: dict[str, Any]
    #: Files for its folder.
    notes: Mapping[str, Note]


def shown(spelling: str) -> str:
    return spelling.replace(SUBTYPE, "")


def is_writable(spelling: str) -> bool:
    """Whether any node may have this label. A bracket or a trace would change the tree's shape."""
    return spelling not in ("(", ")", "-NONE-")


def takes_subtype(spelling: str, part: Part, side: int) -> bool:
    """After a final `-` or `=`, a subtype would be stripped as a function tag."""
    strips = part.reading.tagged[side] and not part.settings.keep_tags and spelling[0] != "-"
    return is_writable(spelling) and not (strips and spelling[1:].endswith(("-", "=")))


def all_nodes(sentences: Sentences) -> np.ndarray:
    return sentences.nodes.values[: sentences.nodes.offsets[-1]]


def first_words(sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
    """For each node where its first word is among all, and whether it has more."""
    nodes = all_nodes(sentences)
    words = sentences.words.offsets[sentences.nodes.owners()] + nodes["start"]
    return words, nodes["stop"] - nodes["start"] > 1


def spelt_labels(sentences: Sentences) -> tuple[list[str], np.ndarray]:
    """The distinct labels as the trees spell them, and which each node has."""
    nodes, text = all_nodes(sentences), sentences.text.values
    starts, stops, hashes = nodes["label"], nodes["label_end"], np.empty(len(nodes), np.uint64)
    hash_all(text, starts, stops, hashes)
    ids, firsts = group(hashes)
    return [text[starts[node] : stops[node]].tobytes().decode() for node in firsts], ids


def take_inventory(job: Job, parts: Sequence[Part]) -> Path:
    """A file for `read_inventories`."""
    done = job.run("Listing labels", _count, [(part,) for part in parts])
    sides = []
    for side, renames in enumerate(parts[0].renames()):
        counts: Counter[str] = Counter()
        for task in done:
            counts.update(task.result[side])
        names: dict[str, int] = {}
        found = Inventory([], [], {})
        for spelling in sorted(counts or [X.source], key=lambda each: (-counts[each], each)):
            name = renames.get(shown(spelling), shown(spelling))
            if name not in names:
                names[name] = len(names)
                found.names.append(name)
                found.spellings.append(spelling)
            found.numbers[spelling] = names[name]
        sides.append(found)
    return job.store(json.dumps(sides).encode())


def read_inventories(path: Path) -> list[Inventory]:
    return [Inventory(*side) for side in json.loads(path.read_bytes())]


def _count(_folder: Path, part: Part) -> list[dict[str, int]]:
    sides = []
    for half, labelled in zip(part.load().halves, part.labelled, strict=True):
        spellings, ids = spelt_labels(half.sentences)
        counts = zip(spellings, np.bincount(ids).tolist(), strict=True)
        sides.append(dict(counts) if labelled else {})
    return sides


def rewritten(
    table: pa.Table, side: int, sentences: Sentences, labels: Mapping[int, str]
) -> pa.Table:
    """A part of the corpus with new labels for some nodes of one side, and all else as it was.

    The labels must be writable. One such as `-LRB-` cannot have function tags, so those go.
    """
    (offsets, values), nodes = sentences.text, all_nodes(sentences)
    chosen = np.array(list(labels), np.int64)
    chosen = chosen[np.argsort(nodes["label"][chosen])]
    starts, stops = nodes["label"][chosen], nodes["label_end"][chosen]
    new = [labels[node].encode() for node in chosen.tolist()]
    text, pieces = values.tobytes(), [b""] * (2 * len(new) + 1)
    for number, label in enumerate(new):
        if label.startswith(b"-") or label.endswith((b"-", b"=")):
            stops[number] = _FUNCTION_TAGS.match(text, stops[number]).end()  # type: ignore[union-attr]
    kept = zip([0, *stops.tolist()], [*starts.tolist(), len(text)], strict=True)
    pieces[::2], pieces[1::2] = [text[start:stop] for start, stop in kept], new
    growth = np.append(0, np.cumsum(np.array(list(map(len, new)), np.int64) - (stops - starts)))
    moved = (offsets + growth[starts.searchsorted(offsets)]).astype(np.int32)
    trees = as_strings(Rows(moved, np.frombuffer(b"".join(pieces), np.uint8)))
    return table.set_column(table.column_names.index(SIDES[side]), SIDES[side], trees)
