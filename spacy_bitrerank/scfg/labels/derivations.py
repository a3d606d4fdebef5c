"""Each pair of trees as a tree of minimal rules, whose shape does not depend on its labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..extraction.instances import Room, new_room, pair_up
from ..extraction.parts import Loaded, Part
from ..extraction.records import MAX_WORDS
from ..extraction.settings import Scheme
from ..extraction.spans import NONE
from ..extraction.spelling import Half
from ..index import SEED, mix
from ..kernels import in_place, inlined
from ..rows import Rows
from .nodes import Inventory, first_words

#: One rule applied. Each comes before those that fill its gaps, and those are in source order,
#: from `child` by `sibling`. `nodes` numbers its node on each side, if that has labels. `places`
#: says which gap it fills of its parent, counting on each side. `shapes` has a hash of each side's
#: words and gaps, and `shape` one of both, with the order of the gaps.
STEP = np.dtype(
    [(name, np.int32) for name in ("parent", "child", "sibling")]
    + [(name, np.int32, 2) for name in ("nodes", "places")]
    + [("shapes", np.uint64, 2), ("shape", np.uint64)],
)
_GAP = np.uint64(1)
_mix = mix.py_func  # type: ignore[attr-defined]


class Derived(NamedTuple):
    loaded: Loaded
    steps: np.ndarray
    #: A row for each step, with the number of each side's label.
    labels: np.ndarray


def derive(part: Part, inventories: Sequence[Inventory]) -> Derived:
    source, target = part.labelled
    scheme = Scheme.joint if source and target else Scheme.source if source else Scheme.target
    settings = replace(part.settings, scheme=scheme, minimal=True, max_virtual=1)
    loaded = part._replace(settings=settings, renames_file=None).load()
    steps = np.empty(sum(half.sentences.nodes.offsets[-1] for half in loaded.halves), STEP)
    scratch = np.zeros(MAX_WORDS, np.int64)
    steps = steps[: _derive_all(new_room(settings), *loaded.halves, loaded.links, steps, scratch)]
    labels = np.zeros((len(steps), 2), np.int64)
    for side in np.flatnonzero(part.labelled).tolist():
        sentences = loaded.halves[side].sentences
        labels[:, side] = inventories[side].of(sentences)[steps["nodes"][:, side]]
    return Derived(loaded, steps, labels)


def with_lone_words(derived: Derived, part: Part, inventories: Sequence[Inventory]) -> Derived:
    """Add a step for the tag of each word that has no partner. Its other label is past the last."""
    steps, labels = [derived.steps], [derived.labels]
    for side in np.flatnonzero(part.labelled).tolist():
        sentences = derived.loaded.halves[side].sentences
        words, is_phrase = first_words(sentences)
        is_lone = ~is_phrase & (np.diff(words, prepend=-1) != 0)
        is_lone[derived.steps["nodes"][:, side]] = False
        nodes = np.flatnonzero(is_lone)
        lone = np.zeros(len(nodes), STEP)
        lone["parent"] = lone["child"] = lone["sibling"] = NONE
        lone["nodes"][:, side] = nodes
        empty = _mix(np.full((len(nodes), 2), SEED), np.arange(2, dtype=np.uint64))
        lone["shapes"] = empty
        lone["shapes"][:, side] = _mix(empty[:, side], sentences.words.values[words[nodes]])
        lone["shape"] = _mix(*lone["shapes"].T)
        own = np.full((len(nodes), 2), len(inventories[1 - side].names))
        own[:, side] = inventories[side].of(sentences)[nodes]
        steps.append(lone)
        labels.append(own)
    return Derived(derived.loaded, np.concatenate(steps), np.concatenate(labels))


@in_place
def _derive_all(
    room: Room, source: Half, target: Half, links: Rows, steps: np.ndarray, gap_at: np.ndarray
) -> int:
    size = 0
    for row in range(len(links.offsets) - 1):
        own = links.values[links.offsets[row] : links.offsets[row + 1]]
        count = _nest(room.partners[: max(pair_up(room, source, target, own, row), 0)], steps, size)
        for number in range(count):
            step, pair = steps[size + number], room.partners[number]
            step.nodes[0] = (
                source.sentences.nodes.offsets[row] + source.side.spans[pair.source].node
            )
            step.nodes[1] = (
                target.sentences.nodes.offsets[row] + target.side.spans[pair.target].node
            )
            _describe(room.partners, source, target, steps, size, number, gap_at)
        size += count
    return size


@inlined
def _nest(pairs: np.ndarray, steps: np.ndarray, first: int) -> int:
    """Make a step of each pair that nests with the others. Move those up, and return how many."""
    count = 0
    for number in range(len(pairs)):
        pair, parent, before = pairs[number], first + count - 1 if count else NONE, NONE
        while parent != NONE and pairs[parent - first].stop <= pair.start:
            before, parent = parent, steps[parent].parent
        if parent != NONE:
            above = pairs[parent - first]
            if pair.stop > above.stop or pair.low < above.low or pair.high > above.high:
                continue
        step, pairs[count] = steps[first + count], pair
        step.parent, step.child, step.sibling = parent, NONE, NONE
        step.places[0] = step.places[1] = 0
        if parent != NONE and before == NONE:
            steps[parent].child = first + count
        elif parent != NONE:
            steps[before].sibling = first + count
        count += 1
    return count


@inlined
def _describe(
    pairs: np.ndarray,
    source: Half,
    target: Half,
    steps: np.ndarray,
    first: int,
    number: int,
    gap_at: np.ndarray,
) -> None:
    step, pair, order = steps[first + number], pairs[number], SEED
    for side in range(2):
        half = target if side else source
        child = step.child
        while child != NONE:
            gap = pairs[child - first]
            gap_at[gap.low if side else gap.start], child = child, steps[child].sibling
        word, stop = (pair.low, pair.high) if side else (pair.start, pair.stop)
        shape, place = mix(SEED, np.uint64(side)), 0
        while word < stop:
            # A gap is never the first step, so 0 means that there is none.
            filler, gap_at[word] = gap_at[word], 0
            if filler:
                gap, steps[filler].places[side] = pairs[filler - first], place
                shape, word, place = mix(shape, _GAP), gap.high if side else gap.stop, place + 1
                order = mix(order, np.uint64(steps[filler].places[0]))
            else:
                shape = mix(
                    shape, half.sentences.words.values[half.side.state[0].first_word + word]
                )
                word += 1
        step.shapes[side] = shape
    step.shape = mix(mix(step.shapes[0], step.shapes[1]), order)
