"""Writing down one instance of a rule: its hashes and, if it is new, its text and weights."""

from typing import NamedTuple

import numpy as np

from ..index import SEED, mix
from ..kernels import Struct, inlined
from ..strings import SPACE, TAB, put_byte, put_number, put_padded
from .ledger import COUNTED, NEW, Ledger, enter
from .sentences import Sentences
from .spans import Side

_LEFT, _RIGHT, _HYPHEN = b"[]-"

#: `target` is a hash of that side with the labels of its gaps, `sides` of both sides with the order
#: of the gaps, and `label` of the left side.
FACTS = np.dtype(
    [(name, np.uint64) for name in ("target", "sides", "label")]
    + [("links", np.uint32), ("lexical_source", np.float32), ("lexical_target", np.float32)]
    + [("words", np.int16), ("has_gaps", np.bool_), ("has_words", np.bool_)]
)


class Half(NamedTuple):
    """The source or the target side of a part of the corpus."""

    sentences: Sentences
    #: For each word, the log of its mean probability given its partners. A rule holds all of a
    #: word's links or none, so this is the word's factor in the lexical weight of any rule.
    weights: np.ndarray
    side: Side


class Sheet(NamedTuple):
    """Distinct rules, or the same with other links. A text is `table.TEXT`, with tabs after."""

    ledger: Ledger
    facts: np.ndarray
    #: The hash of each source side.
    sources: np.ndarray
    #: Each side of the rule at hand, as places of words and as `~number` of gaps.
    source_symbols: np.ndarray
    target_symbols: np.ndarray
    #: For each target word, its place in that rule, and one more than the gap that starts there.
    places: np.ndarray
    gap_at: np.ndarray
    #: The links of that rule, as places among its symbols.
    links: np.ndarray


@inlined
def record(
    sheet: Sheet, source: Half, target: Half, links: np.ndarray, left: Struct, gaps: np.ndarray
) -> bool:
    """Enter the rule that has these partners as left side and gaps, and say whether it counted."""
    ours, theirs = sheet.source_symbols, sheet.target_symbols
    ours, theirs = ours[: _lay_source(ours, left, gaps)], theirs[: _lay_target(sheet, left, gaps)]
    source_hash, target_hash = _hash(ours, source, gaps), _hash(theirs, target, gaps)
    sides, pattern, n_links = mix(source_hash, target_hash), SEED, 0
    for place in range(len(theirs)):
        if theirs[place] < 0:
            sides = mix(sides, np.uint64(theirs[place]))
    for place in range(len(ours)):
        if ours[place] >= 0:
            words = source.side.places
            for link in range(words[ours[place]].before, words[ours[place] + 1].before):
                partner = sheet.places[links[link, 1]]
                sheet.links[n_links, 0], sheet.links[n_links, 1] = place, partner
                pattern, n_links = mix(pattern, np.uint64(place << 16 | partner)), n_links + 1
    row, outcome = enter(sheet.ledger, mix(mix(sides, left.label), pattern))
    if outcome != NEW:
        return outcome == COUNTED
    facts, sheet.sources[row] = sheet.facts[row], source_hash
    facts.target, facts.sides, facts.label, facts.links = target_hash, sides, left.label, pattern
    facts.lexical_source, facts.lexical_target = _weight(ours, source), _weight(theirs, target)
    facts.words, facts.has_gaps = len(theirs) - len(gaps), len(gaps) > 0
    facts.has_words = len(ours) + len(theirs) > 2 * len(gaps)

    offsets, out = sheet.ledger.text
    at = put_labels(out, np.int64(offsets[row]), source.side, target.side, left)
    at = _put_side(out, _put_side(out, at, ours, source), theirs, target)
    for number in range(len(gaps)):
        at = _put_label(out, at, source.side, gaps[number].source)
    at = _end_column(out, at)
    for number in range(len(gaps)):
        at = _put_label(out, at, target.side, gaps[number].target)
    at = _end_column(out, at)
    for link in range(n_links):
        at = put_byte(out, put_number(out, at, sheet.links[link, 0]), _HYPHEN)
        at = put_byte(out, put_number(out, at, sheet.links[link, 1]), SPACE)
    offsets[row + 1] = _end_column(out, at)
    return True


@inlined
def put_labels(out: np.ndarray, at: int, source: Side, target: Side, pair: Struct) -> int:
    at = _end_column(out, _put_label(out, at, source, pair.source))
    return _end_column(out, _put_label(out, at, target, pair.target))


@inlined
def _lay_source(symbols: np.ndarray, left: Struct, gaps: np.ndarray) -> int:
    word, place, number = left.start, 0, 0
    while word < left.stop:
        if number < len(gaps) and gaps[number].start == word:
            symbols[place], word, number = ~number, gaps[number].stop, number + 1
        else:
            symbols[place], word = word, word + 1
        place += 1
    return place


@inlined
def _lay_target(sheet: Sheet, left: Struct, gaps: np.ndarray) -> int:
    for number in range(len(gaps)):
        sheet.gap_at[gaps[number].low] = number + 1
    word, place = left.low, 0
    while word < left.high:
        number, sheet.gap_at[word], sheet.places[word] = sheet.gap_at[word] - 1, 0, place
        if number >= 0:
            sheet.target_symbols[place], word = ~number, gaps[number].high
        else:
            sheet.target_symbols[place], word = word, word + 1
        place += 1
    return place


@inlined
def _hash(symbols: np.ndarray, half: Half, gaps: np.ndarray) -> np.uint64:
    state, words, first = SEED, half.sentences.words.values, half.side.state[0].first_word
    for place in range(len(symbols)):
        symbol = symbols[place]
        state = mix(state, words[first + symbol] if symbol >= 0 else gaps[~symbol].label)
    return state


@inlined
def _weight(symbols: np.ndarray, half: Half) -> float:
    total = 0.0
    for place in range(len(symbols)):
        if symbols[place] >= 0:
            total += half.weights[half.side.state[0].first_word + symbols[place]]
    return total


@inlined
def _put_side(out: np.ndarray, at: int, symbols: np.ndarray, half: Half) -> int:
    offsets, spellings = half.sentences.spellings
    for place in range(len(symbols)):
        if symbols[place] >= 0:
            word = half.side.state[0].first_word + symbols[place]
            at = put_padded(out, at, spellings, offsets[word], offsets[word + 1])
        else:
            at = put_number(out, put_byte(out, at, _LEFT), -symbols[place])
            at = put_byte(out, put_byte(out, at, _RIGHT), SPACE)
    return _end_column(out, at)


@inlined
def _put_label(out: np.ndarray, at: int, side: Side, span: int) -> int:
    return put_padded(out, at, side.labels, side.spans[span].label, side.spans[span].label_end)


@inlined
def _end_column(out: np.ndarray, at: int) -> int:
    """Every symbol has a space after it, and the last one's becomes a tab."""
    return put_byte(out, at - (out[at - 1] == SPACE), TAB)
