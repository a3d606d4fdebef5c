"""A checked part of a corpus, with all that says how its spans are labelled."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...errors import BitrerankError
from ..jobs import Job
from ..rows import Rows
from ..table import RENAMES_FILE, RuleTable, as_tsv, read_part
from .corpus import Reading
from .instances import side_kind
from .lexical import word_weights
from .links import read_links
from .settings import Settings
from .spans import new_side
from .spelling import Half

SIDES = "source", "target"
#: For each side, the labels of spans that are replaced, and by what.
Renames = Sequence[dict[str, str]]
#: What no label of a tree has: a space, a tab, a line break, or a byte that is not UTF-8.
_NO_LABEL = re.compile(r"[ \t\n\ud800-\udfff]")


class Loaded(NamedTuple):
    table: pa.Table
    halves: list[Half]
    links: Rows


class Part(NamedTuple):
    path: Path
    reading: Reading
    settings: Settings
    #: `Renames`, as JSON.
    renames_file: Path | None = None

    @property
    def labelled(self) -> tuple[bool, bool]:
        return self.settings.labelled(*self.reading.trees)

    def renames(self) -> Renames:
        """A side without labels keeps its own, for a later extraction that has them."""
        return json.loads(self.renames_file.read_bytes()) if self.renames_file else [{}, {}]

    def load(self, words: Path | None = None) -> Loaded:
        """Words have lexical weights only if the tally of `words` is given."""
        table = read_part(self.path)
        sentences = self.reading.sentences(table, self.settings.keep_tags)
        links = read_links(table["links"], str(self.path), table["pair"].to_numpy())
        weights = [np.zeros(0)] * 2
        if words:
            weights = word_weights(sentences[0].words, sentences[1].words, links, words)
        sides = (
            new_side(side_kind(self.settings, labelled), own if labelled else {})
            for labelled, own in zip(self.labelled, self.renames(), strict=True)
        )
        return Loaded(table, list(map(Half, sentences, weights, sides)), links)


def renamed(job: Job, parts: Sequence[Part], renames: Renames) -> list[Part]:
    changed = [{old: new for old, new in sorted(own.items()) if old != new} for own in renames]
    file = job.store(json.dumps(changed).encode()) if any(changed) else None
    return [part._replace(renames_file=file) for part in parts]


def renames_note(renames: Renames) -> dict[str, str]:
    rows = [(side, *row) for side, own in zip(SIDES, renames, strict=True) for row in own.items()]
    return {RENAMES_FILE: as_tsv([("side", "label", "becomes"), *rows])} if rows else {}


def kept_renames(grammar: RuleTable) -> Renames:
    found: dict[str, dict[str, str]] = {side: {} for side in SIDES}
    size = grammar.about.get("renames", 0)
    rows = grammar.listed(RENAMES_FILE, 3) if size or (grammar.path / RENAMES_FILE).exists() else []
    for line, (side, old, new) in enumerate(rows, 2):
        if side not in found or _NO_LABEL.search(old + new):
            raise BitrerankError(
                f"{grammar.path / RENAMES_FILE}, line {line}: write source or target, a label, and "
                "what it becomes, with tabs between and no spaces."
            )
        found[side][old] = new
    if len(rows) != size:
        raise BitrerankError(
            f"{grammar.path / RENAMES_FILE}: this has {len(rows):,} rows, and the grammar was made "
            f"with {size:,}. Copy the grammar again, or relabel the first one."
        )
    return list(found.values())
