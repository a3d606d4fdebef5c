"""Correcting a parser's labels by what the whole corpus says: hard EM over minimal rules."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..extraction.constituents import FAILED, penn_brackets
from ..extraction.extractor import Checked
from ..extraction.parts import SIDES, Part
from ..extraction.scoring import PART
from ..extraction.sentences import words_of
from ..jobs import Job
from ..shuffle import RUNS, run_path, runs_of, write_run
from ..table import CHANGES_FILE, TREE_FILES, Note, as_tsv, write_part
from . import viterbi
from .derivations import derive, with_lone_words
from .estimates import as_run, estimate, open_estimates
from .nodes import (
    Inventory,
    Outcome,
    all_nodes,
    is_writable,
    read_inventories,
    rewritten,
    shown,
    take_inventory,
)
from .options import Correcting

_STEPS, _STATE = "steps.npy", "state.npy"
#: `scores` are those of the round in which the label last changed.
_LABELLING = np.dtype([("given", np.int64), ("label", np.int64), ("scores", np.float32, 2)])
_COLUMNS = "pair", "side", "first", "last", "was", "now", "before", "after", "words"
_COMMONEST = 10


def correct(job: Job, corpus: Checked, settings: Correcting) -> Outcome:
    parts = corpus.parts
    inventory = take_inventory(job, parts)
    sizes = _sizes(read_inventories(inventory))
    done = derived = job.run("Deriving", _derive, [(part, inventory, settings) for part in parts])
    rounds = []
    for number in range(1, settings.max_rounds + 1):
        model = estimate(job, f"Counting, round {number}", runs_of(done), settings.smoothing)
        tasks = [
            (first.folder / _STEPS, last.folder / _STATE, model, sizes, settings.trust)
            for first, last in zip(derived, done, strict=True)
        ]
        done = job.run(f"Correcting, round {number}", _relabel, tasks)
        rounds.append(sum(task.result["changed"] for task in done))
        if not rounds[-1]:
            break

    ends = np.maximum.accumulate([0, *(task.result["last"] for task in derived)]).tolist()
    stretches = zip(parts, done, pairwise([*ends[:-1], corpus.n_pairs]), strict=True)
    last = [(part, inventory, task.folder / _STATE, *pairs) for part, task, pairs in stretches]
    written = job.run("Writing trees", _write, last)
    changes: Counter[tuple[str, ...]] = Counter()
    for task in written:
        changes.update({tuple(change): times for *change, times in task.result})
    record = {
        "nodes": sum(task.result["nodes"] for task in derived),
        "changed": changes.total(),
        "rounds": rounds,
        "commonest": [[*change, times] for change, times in changes.most_common(_COMMONEST)],
    }
    names = [name for name, labelled in zip(TREE_FILES, parts[0].labelled, strict=True) if labelled]
    notes: dict[str, Note] = {name: [task.folder / name for task in written] for name in names}
    heading = job.store(as_tsv([_COLUMNS]).encode())
    notes[CHANGES_FILE] = [heading, *(task.folder / CHANGES_FILE for task in written)]
    new = [
        part._replace(path=task.folder / PART) for part, task in zip(parts, written, strict=True)
    ]
    return Outcome(new, record, notes)


def _sizes(sides: Sequence[Inventory]) -> list[int]:
    """Each side has one more label, for being absent."""
    return [len(side.names) + 1 for side in sides]


def _derive(folder: Path, part: Part, inventory: Path, _settings: Correcting) -> dict[str, Any]:
    """Its counts can be summed only once, so other settings need a stage of their own."""
    sides = read_inventories(inventory)
    loaded, steps, labels = with_lone_words(derive(part, sides), part, sides)
    state, width = np.zeros(len(steps), _LABELLING), _sizes(sides)[1]
    state["given"] = state["label"] = labels[:, 0] * width + labels[:, 1]
    np.save(folder / _STEPS, steps)
    last = int(loaded.table["pair"].to_numpy().max(initial=0))
    nodes = int((labels < np.subtract(_sizes(sides), 1))[:, list(part.labelled)].sum())
    return {"nodes": nodes, "last": last, **_save(folder, steps, state, width)}


def _save(folder: Path, steps: np.ndarray, state: np.ndarray, width: int) -> dict[str, Any]:
    np.save(folder / _STATE, state)
    run = as_run(*viterbi.count(steps, state["label"].copy(), width))
    return {RUNS: [write_run(run, run_path(folder))]}


def _relabel(
    folder: Path,
    steps_file: Path,
    state_file: Path,
    estimates: Path,
    sizes: list[int],
    trust: float,
) -> dict[str, Any]:
    steps, state = np.load(steps_file), np.load(state_file)
    model = viterbi.Model(open_estimates(estimates), sizes[0], sizes[1], float(np.log(trust)))
    labels, scores = viterbi.best_labels(model, steps, state["given"].copy(), state["label"].copy())
    changed = labels != state["label"]
    state["label"], state["scores"][changed] = labels, scores[changed]
    return {"changed": int(changed.sum()), **_save(folder, steps, state, sizes[1])}


def _write(
    folder: Path, part: Part, inventory: Path, state_file: Path, before: int, last: int
) -> list[Any]:
    """Write the corrected part, its changes, and a tree for each pair after `before`, to `last`."""
    sides, state = read_inventories(inventory), np.load(state_file)
    (table, halves, _), steps, old = with_lone_words(derive(part, sides), part, sides)
    new = np.stack(np.divmod(state["label"], _sizes(sides)[1]), axis=1)
    pairs, rows = table["pair"].to_pylist(), []
    for side in np.flatnonzero(part.labelled).tolist():
        (names, spellings, _), sentences = sides[side], halves[side].sentences
        changed = np.flatnonzero(new[:, side] != old[:, side])
        changed = changed[np.array(list(map(is_writable, spellings)))[new[changed, side]]]
        nodes, labels = steps["nodes"][changed, side], new[changed, side].tolist()
        spelt = dict(zip(nodes.tolist(), (spellings[label] for label in labels), strict=True))
        table = rewritten(table, side, sentences, spelt)
        by_pair = dict(zip(pairs, table[SIDES[side]].to_pylist(), strict=True))
        lines = (by_pair.get(n, FAILED) for n in range(before + 1, last + 1))
        text = shown(penn_brackets("".join(f"{line}\n" for line in lines)))
        (folder / TREE_FILES[side]).write_bytes(text.encode())
        for row, (start, stop, *_), was, now, scores in zip(
            sentences.nodes.owners()[nodes].tolist(),
            all_nodes(sentences)[nodes].tolist(),
            old[changed, side].tolist(),
            labels,
            np.exp(state["scores"][changed].astype(float)).tolist(),
            strict=True,
        ):
            words = " ".join(words_of(sentences, row)[start:stop])
            place = pairs[row], SIDES[side], start, stop - 1
            rows.append((*place, names[was], names[now], *(f"{s:.4g}" for s in scores), words))
    write_part(table, folder / PART)
    (folder / CHANGES_FILE).write_bytes(as_tsv(sorted(rows)).encode())
    return [[*change, n] for change, n in Counter((r[1], r[4], r[5]) for r in rows).items()]
