"""Listing every instance of a rule, under any scheme.

An instance is a pair of partners and a set of disjoint pairs below it. The sets are found depth
first, from the left of the source side. Knowing the fewest symbols that can cover the rest of that
side, the search drops a choice at once if no rule is short enough, so that a long or flat node
costs only one look at what lies below it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels import Struct, in_place, inlined
from ..rows import Rows
from ..shuffle import TASK_ROWS
from .ledger import NEW, Ledger, enter, new_ledger, written
from .partners import MAX_PARTNERS, PARTNERS, choose_one_each, find_partners
from .records import MAX_WORDS
from .settings import Scheme, Settings
from .spans import NODES, NONE, PLAIN, SAMT, add_long_partners, add_nodes, add_phrases, begin
from .spelling import FACTS, Half, Sheet, put_labels, record

#: The most that one sentence pair may yield, and the most choices that it may take.
MAX_INSTANCES, MAX_BYTES, MAX_STEPS = 500_000, 10**8, 10**8
TOO_MANY = f"too many rules (the limit is {MAX_INSTANCES:,} for one pair)"
_DEFAULT_RULE, _SPAN_GAPS = 5, 2
_BATCH_BYTES = 150 * TASK_ROWS
#: No one rule is longer: its words and labels, and its links, come from records of limited size.
_SLACK_BYTES = 5 * 10**7

_LIMITS = np.dtype(
    [(name, np.int64) for name in ("rule", "phrase", "virtual", "gaps", "batch")]
    + [(name, np.bool_) for name in ("unary", "minimal", "tight", "tight_gaps", "once", "hiero")]
    + [("labels_only", np.bool_)]
)
#: The gap chosen at one depth, and the source symbols up to its end.
_CHOICE = np.dtype([("number", np.int64), ("symbols", np.int64)])
#: What the pair at hand may still use.
_BUDGET = np.dtype([(name, np.int64) for name in ("instances", "steps", "last_byte")])


class Batch(NamedTuple):
    """The rules of some sentence pairs, and the labels of their pairs of partners."""

    rules: Sheet
    labels: Ledger
    #: The instances with each label as their left side.
    label_uses: np.ndarray


class Room(NamedTuple):
    limits: np.ndarray
    budget: np.ndarray
    partners: np.ndarray
    below: np.ndarray
    gaps: np.ndarray
    choices: np.ndarray
    fewest: np.ndarray


def new_room(settings: Settings, labels_only: bool = False) -> Room:
    return Room(
        _limits(settings, labels_only),
        np.zeros(1, _BUDGET),
        np.empty(MAX_PARTNERS, PARTNERS),
        np.empty(MAX_PARTNERS, PARTNERS),
        np.empty(MAX_WORDS, PARTNERS),
        np.empty(MAX_WORDS + 1, _CHOICE),
        np.empty(MAX_WORDS + 1, np.int64),
    )


def side_kind(settings: Settings, labelled: bool) -> int:
    return PLAIN if not labelled else SAMT if settings.by_spans else NODES


def list_instances(
    source: Half,
    target: Half,
    links: Rows,
    settings: Settings,
    refused: set[int],
    labels_only: bool = False,
) -> Iterator[Batch]:
    """There is at least one batch, and each is overwritten by the next.

    The sentence pairs that go past a limit give nothing, and are added to `refused`.
    """
    rows, size = TASK_ROWS + MAX_INSTANCES + 1, _BATCH_BYTES + MAX_BYTES + _SLACK_BYTES
    sheet = Sheet(
        new_ledger(rows, size),
        np.empty(rows, FACTS),
        np.empty(rows, np.uint64),
        *np.zeros((4, MAX_WORDS), np.int64),
        np.empty((links.lengths().max(initial=0), 2), np.int64),  # type: ignore[call-arg]
    )
    most_labels = TASK_ROWS + MAX_PARTNERS
    batch = Batch(sheet, new_ledger(most_labels, size), np.empty(most_labels, np.int64))
    room = new_room(settings, labels_only)
    waiting, is_due = np.arange(links.size), True
    while is_due:
        taken, is_sound = _fill(batch, room, source, target, links, waiting)
        if is_sound:
            yield batch
            waiting, is_due = waiting[taken:], taken < len(waiting)
        else:
            # Its instances are in the counts, so the batch starts again without it.
            refused.add(int(waiting[taken]))
            waiting = np.delete(waiting, taken)
        if is_due:
            sheet.ledger.clear()
            batch.labels.clear()


def _limits(settings: Settings, labels_only: bool) -> np.ndarray:
    rule = settings.max_rule or (MAX_WORDS if settings.minimal else _DEFAULT_RULE)
    gaps = settings.max_gaps
    if gaps is None:
        gaps = _SPAN_GAPS if settings.by_spans else MAX_WORDS
    sizes = (min(n, MAX_WORDS) for n in (rule, settings.max_phrase, settings.max_virtual, gaps))
    tight_gaps = settings.by_spans and (settings.tight_gaps or settings.scheme == Scheme.samt)
    flags = settings.unary, settings.minimal, settings.tight, tight_gaps, settings.once_per_pair
    is_hiero = settings.scheme == Scheme.hiero
    return np.array([(*sizes, TASK_ROWS, *flags, is_hiero, labels_only)], _LIMITS)


@in_place
def _fill(
    batch: Batch, room: Room, source: Half, target: Half, links: Rows, rows: np.ndarray
) -> tuple[int, bool]:
    """Take sentence pairs until the batch is full or one goes past a limit. Say how many fitted."""
    budget, rules, labels = room.budget[0], batch.rules.ledger, batch.labels
    for taken in range(len(rows)):
        size, row = max(written(rules), written(labels)), rows[taken]
        if size > _BATCH_BYTES or max(rules.size[0], labels.size[0]) >= room.limits[0].batch:
            return taken, True
        budget.instances, budget.steps = MAX_INSTANCES, MAX_STEPS
        budget.last_byte = size + MAX_BYTES
        rules.occasion[0] = row + 1 if room.limits[0].once else 0
        own = links.values[links.offsets[row] : links.offsets[row + 1]]
        count = pair_up(room, source, target, own, row)
        if count == NONE or not _list_pair(batch, room, source, target, own, count):
            return taken, False
    return len(rows), True


@in_place
def pair_up(room: Room, source: Half, target: Half, links: np.ndarray, row: int) -> int:
    """Fill `room.partners` for one sentence pair. Return how many there are, or NONE."""
    limits = room.limits[0]
    begin(source.side, source.sentences, row, links, 0)
    begin(target.side, target.sentences, row, links, 1)
    for half, other in (source, target), (target, source):
        nodes, chars = half.sentences.nodes, half.sentences.text.values
        own = nodes.values[nodes.offsets[row] : nodes.offsets[row + 1]]
        kind = half.side.state[0].kind
        if kind == NODES:
            add_nodes(half.side, other.side, own, chars, limits.virtual)
        else:
            own = own[: 0 if kind == PLAIN else len(own)]
            tight = limits.tight or limits.minimal
            add_phrases(half.side, other.side, own, chars, limits.phrase, tight)
    for half, other in (source, target), (target, source):
        if half.side.state[0].kind == PLAIN and other.side.state[0].kind == NODES:
            add_long_partners(half.side, other.side, limits.phrase, limits.minimal)
    if source.side.state[0].overflow or target.side.state[0].overflow:
        return NONE
    count = find_partners(source.side, target.side, room.partners)
    if limits.minimal and count > 0:
        return choose_one_each(source.side, target.side, room.partners[:count])
    return count


@in_place
def _list_pair(
    batch: Batch, room: Room, source: Half, target: Half, links: np.ndarray, count: int
) -> bool:
    """Return whether the pair kept within the limits."""
    budget, limits, labels = room.budget[0], room.limits[0], batch.labels
    kinds = source.side.state[0].kind, target.side.state[0].kind
    first = 0
    for number in range(count):
        left = room.partners[number]
        label, outcome = enter(labels, left.label)
        if outcome == NEW:
            offsets, out = labels.text
            at, batch.label_uses[label] = np.int64(offsets[label]), 0
            offsets[label + 1] = put_labels(out, at, source.side, target.side, left)
        if limits.labels_only:
            if written(labels) > budget.last_byte:
                return False
            continue
        if left.start != room.partners[first].start:
            first = number
        below = room.below[: _find_below(room, kinds, room.partners[first:count], left)]
        _count_fewest(room.fewest, left, below)
        depth = 0
        while depth != NONE:
            gaps = room.gaps[:depth]
            if _is_rule(limits, left, gaps):
                batch.label_uses[label] += record(batch.rules, source, target, links, left, gaps)
                budget.instances -= 1
            size = max(written(batch.rules.ledger), written(labels))
            if min(budget.instances, budget.steps, budget.last_byte - size) < 0:
                return False
            if limits.minimal:
                depth = NONE if depth else _highest(below, room.gaps)
            else:
                depth = _advance(room, left, below, depth)
    return True


@inlined
def _find_below(room: Room, kinds: tuple[int, int], pairs: np.ndarray, left: Struct) -> int:
    count = 0
    for number in range(len(pairs)):
        pair = pairs[number]
        room.budget[0].steps -= 1
        if pair.start >= left.stop:
            break
        if pair.stop > left.stop or pair.low < left.low or pair.high > left.high:
            continue
        if room.limits[0].tight_gaps and not pair.is_tight:
            continue
        # Over the same words, a tree's lower node comes first. A side with no tree may stay put.
        same_source = pair.stop - pair.start == left.stop - left.start
        same_target = pair.high - pair.low == left.high - left.low
        if same_source and kinds[0] != PLAIN and pair.source >= left.source:
            continue
        if same_target and kinds[1] != PLAIN and pair.target >= left.target:
            continue
        if pair.source != left.source or pair.target != left.target:
            room.below[count], count = pair, count + 1
    return count


@inlined
def _count_fewest(fewest: np.ndarray, left: Struct, below: np.ndarray) -> None:
    """For each source word, the fewest symbols that cover it and the rest of the left side."""
    fewest[left.stop], number = 0, len(below) - 1
    for word in range(left.stop - 1, left.start - 1, -1):
        least = fewest[word + 1]
        while number >= 0 and below[number].start == word:
            least, number = min(least, fewest[below[number].stop]), number - 1
        fewest[word] = least + 1


@inlined
def _advance(room: Room, left: Struct, below: np.ndarray, depth: int) -> int:
    """Go on to the next set of gaps, and return its size. NONE means that there is no other."""
    limits, gaps, choices = room.limits[0], room.gaps, room.choices
    choices[0].number, choices[0].symbols = NONE, 0
    number = choices[depth].number + 1
    while True:
        word = gaps[depth - 1].stop if depth else left.start
        while number < len(below) and depth < limits.gaps:
            gap, number = below[number], number + 1
            room.budget[0].steps -= 1
            symbols = choices[depth].symbols + gap.start - word + 1
            if symbols > limits.rule:
                break
            if gap.start < word + (limits.hiero and depth > 0):
                continue
            if symbols + room.fewest[gap.stop] <= limits.rule and _is_free(gap, gaps[:depth]):
                gaps[depth] = gap
                choices[depth + 1].number, choices[depth + 1].symbols = number - 1, symbols
                return depth + 1
        if not depth:
            return NONE
        number, depth = choices[depth].number + 1, depth - 1


@inlined
def _is_free(gap: Struct, chosen: np.ndarray) -> bool:
    """Gaps that are apart in the source may still both claim an unlinked target word."""
    is_free = True
    for number in range(len(chosen)):
        is_free &= gap.high <= chosen[number].low or chosen[number].high <= gap.low
    return is_free


@inlined
def _highest(below: np.ndarray, gaps: np.ndarray) -> int:
    """The gaps of the minimal rule."""
    count = 0
    for number in range(len(below)):
        if not count or below[number].start >= gaps[count - 1].stop:
            gaps[count], count = below[number], count + 1
    return count or NONE


@inlined
def _is_rule(limits: Struct, left: Struct, gaps: np.ndarray) -> bool:
    source, target = left.stop - left.start, left.high - left.low
    if not len(gaps):
        return max(source, target) <= limits.phrase
    for number in range(len(gaps)):
        source -= gaps[number].stop - gaps[number].start
        target -= gaps[number].high - gaps[number].low
    if len(gaps) > limits.gaps or max(source, target) + len(gaps) > limits.rule:
        return False
    if limits.hiero:
        return source > 0
    return limits.unary or source + target > 0 or len(gaps) > 1
