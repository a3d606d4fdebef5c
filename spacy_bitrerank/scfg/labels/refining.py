"""Splitting a label in two where what fills it settles the order of a rule."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..extraction.extractor import Checked
from ..extraction.parts import SIDES, Part, renamed
from ..extraction.records import SUBTYPE
from ..extraction.scoring import PART
from ..jobs import Job
from ..shuffle import read_run
from ..table import ESCAPE, FILLERS_FILE, SPLITS_FILE, as_tsv, write_part
from .contests import Evidence, Gap, fillers_of, sightings, weigh_contests
from .derivations import derive
from .nodes import (
    Inventory,
    Outcome,
    read_inventories,
    rewritten,
    shown,
    spelt_labels,
    take_inventory,
    takes_subtype,
)
from .options import Refining

#: A filler belongs to each subtype whose order it is expected to take at least this often.
_SHARE = 0.2
_SPLIT_COLUMNS = (
    *("side", "label", "subtype", "fixed_side", "order", "straight", "swapped"),
    *("l1", "effect", "p", "subtype_order"),
)
_FILLER_COLUMNS = "side", "label", "filler", "straight", "swapped", "belongs_to"


class _Split(NamedTuple):
    code: int
    #: What the new subtype adds to the label, and whether it is that of the swapped order.
    suffix: str
    is_swapped: bool
    #: The fillers that have it where no contest decides, and those that belong to both.
    marked: list[int]
    both: list[int]


def refine(job: Job, corpus: Checked, settings: Refining) -> Outcome:
    parts = corpus.parts
    inventory = take_inventory(job, parts)
    sides, renames = read_inventories(inventory), parts[0].renames()
    evidence, files = weigh_contests(job, parts, inventory)
    divisible = {
        (side, label)
        for side, own in enumerate(sides)
        for spelling, label in own.numbers.items()
        if takes_subtype(spelling, parts[0], side)
    }
    chosen = [e for e in choose(evidence, settings) if (e.gap.side, e.gap.label) in divisible]
    codes = pa.array([each.gap.code for each in chosen], pa.int64())
    tables = (table.filter(pc.is_in(table["code"], codes)) for table in map(read_run, files))
    fillers = pa.concat_tables(tables)
    splits, filler_rows, summaries, made = [], [], [], {}
    for each in chosen:
        side, own = SIDES[each.gap.side], sides[each.gap.side]
        name = own.names[each.gap.label]
        members = [shown(s) for s, label in own.numbers.items() if label == each.gap.label]
        suffix = _new_suffix([name, *members], own, renames[each.gap.side])
        renames[each.gap.side].update({member + suffix: name + suffix for member in members})
        table = fillers.filter(pc.equal(fillers["code"], each.gap.code))
        split, rows = _sort_fillers(each, table, name, suffix)
        splits.append(split)
        filler_rows += [(side, name, *row) for row in rows]
        made[each.gap] = name + suffix, ("straight", "swapped")[split.is_swapped]
        examples = {
            label: [r[0] for r in rows if r[3] == label][:5] for label in (name, name + suffix)
        }
        summaries.append({"side": side, "effect": round(each.effect, 3), "subtypes": examples})

    if splits:
        stored = job.store(json.dumps(splits).encode())
        done = job.run("Refining", _mark, [(part, inventory, stored) for part in parts])
        parts = [p._replace(path=task.folder / PART) for p, task in zip(parts, done, strict=True)]
    ranked = sorted(evidence, key=lambda each: (each.gap not in made, _importance(each)))
    described = [_describe(each, sides, *made.get(each.gap, ("", ""))) for each in ranked]
    notes = {
        SPLITS_FILE: as_tsv([_SPLIT_COLUMNS, *described]),
        FILLERS_FILE: as_tsv([_FILLER_COLUMNS, *filler_rows]),
    }
    return Outcome(
        renamed(job, parts, renames), {"tested": len(evidence), "splits": summaries}, notes
    )


def choose(evidence: Sequence[Evidence], settings: Refining) -> list[Evidence]:
    """A label is judged by the contest in which its rarer order is commonest.

    It is split if its fillers settle that order, and do so better than those of the other gap.
    """
    effects = {each.gap: each.effect for each in evidence}
    main: dict[tuple[int, int], Evidence] = {}
    for each in sorted(evidence, key=_importance):
        main.setdefault((each.gap.side, each.gap.label), each)
    return [
        each
        for each in main.values()
        if each.p * len(main) < settings.significance
        and each.effect >= settings.min_effect
        and each.effect >= effects.get(each.gap._replace(which=1 - each.gap.which), 0.0)
    ]


def _importance(evidence: Evidence) -> tuple[int, float]:
    return -min(evidence.straight, evidence.swapped), -evidence.effect


def _new_suffix(stems: Sequence[str], inventory: Inventory, renames: dict[str, str]) -> str:
    taken = {*map(shown, inventory.numbers), *renames, *renames.values()}
    suffixes = (f"~{number}" for number in count(2))
    return next(s for s in suffixes if taken.isdisjoint(stem + s for stem in stems))


def _sort_fillers(
    evidence: Evidence, table: pa.Table, name: str, suffix: str
) -> tuple[_Split, list[tuple[str, int, int, str]]]:
    """The label stays with the order that rare fillers take, so that unseen ones have that too."""
    is_swapped = evidence.rare_swaps < 0.5
    straight, swapped = table["straight"].to_numpy(), table["swapped"].to_numpy()
    usual, unusual = (straight, swapped) if is_swapped else (swapped, straight)
    # The mean of a beta posterior, whose prior is as weak as the effect is strong.
    weight = 1 / max(evidence.effect, 1e-6) - 1
    prior = min(evidence.rare_swaps, 1 - evidence.rare_swaps)
    shares = (unusual + weight * prior) / (usual + unusual + weight)
    both = (np.minimum(shares, 1 - shares) >= _SHARE) & (np.minimum(usual, unusual) > 0)
    hashes, marked = table["filler"].to_numpy(), shares > 0.5
    homes = np.where(both, f"{name} {name}{suffix}", np.where(marked, name + suffix, name))
    words = zip(table["word"].to_pylist(), table["is_phrase"].to_pylist(), strict=True)
    spelt = [word[:-1].removeprefix(ESCAPE) + " …" * is_phrase for word, is_phrase in words]
    rows = zip(spelt, straight.tolist(), swapped.tolist(), homes.tolist(), strict=True)
    lists = (sorted(hashes[chosen].tolist()) for chosen in (marked, both))
    split = _Split(evidence.gap.code, suffix, is_swapped, *lists)
    return split, sorted(rows, key=lambda row: (-row[1] - row[2], row[0]))


def _describe(evidence: Evidence, sides: Sequence[Inventory], subtype: str, order: str) -> tuple:
    gap, names = evidence.gap, sides[evidence.gap.side].names
    pair = [names[gap.first], names[gap.second]]
    pair[gap.which] = f"[{pair[gap.which]}]"
    figures = f"{evidence.l1:.3f}", f"{evidence.effect:.3f}", f"{evidence.p:.2g}"
    label, counts = (SIDES[gap.side], names[gap.label], subtype), evidence[1:3]
    return *label, SIDES[gap.fixed], " ".join(pair), *counts, *figures, order


def _mark(folder: Path, part: Part, inventory: Path, splits_file: Path) -> None:
    sides = read_inventories(inventory)
    splits = [_Split(*each) for each in json.loads(splits_file.read_bytes())]
    derived = derive(part, sides)
    table = derived.loaded.table
    for side in np.flatnonzero(part.labelled).tolist():
        sentences = derived.loaded.halves[side].sentences
        (spellings, ids), labels = spelt_labels(sentences), sides[side].of(sentences)
        fillers, seen = fillers_of(sentences)[0], sightings(derived, side, part.labelled)
        is_divisible = np.array([takes_subtype(s, part, side) for s in spellings], np.bool_)[ids]
        new: dict[int, str] = {}
        for split in splits:
            if (gap := Gap.of(split.code)).side != side:
                continue
            is_marked = (labels == gap.label) & np.isin(fillers, np.array(split.marked, np.uint64))
            # A filler of both subtypes has, in the contest itself, that of the order it is in.
            rows = np.flatnonzero(seen.codes == split.code)
            rows = rows[np.isin(fillers[seen.nodes[rows]], np.array(split.both, np.uint64))]
            is_marked[seen.nodes[rows]] = seen.swapped[rows] == split.is_swapped
            is_marked &= is_divisible
            subtypes = [s + SUBTYPE * (SUBTYPE not in s) + split.suffix for s in spellings]
            new |= {node: subtypes[ids[node]] for node in np.flatnonzero(is_marked).tolist()}
        table = rewritten(table, side, sentences, new)
    write_part(table, folder / PART)
