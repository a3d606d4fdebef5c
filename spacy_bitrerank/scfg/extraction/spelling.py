"""Writing down one instance of a rule: its text, its hashes and its lexical weights."""

from typing import NamedTuple

import numpy as np

from ..kernels import Struct, inlined
from ..rows import Rows
from ..strings import SEED, SPACE, TAB, hash_bytes, mix, put, put_byte, put_number
from .sentences import Sentences
from .spans import Side

_LEFT, _RIGHT, _HYPHEN = b"[]-"

#: `source` and `target` are hashes of the two sides with the labels of their gaps, and `sides` of
#: both with the order of the gaps. `label` is that of the left side.
FACTS = np.dtype(
    [(name, np.uint64) for name in ("source", "target", "sides", "label")]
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
    """Where instances go. Each text is the columns of `table.TEXT`, each ended by a tab."""

    facts: np.ndarray
    text: Rows
    #: For each target word, its place in the rule at hand and the gap that starts there.
    places: np.ndarray
    gap_at: np.ndarray


@inlined
def spell(
    sheet: Sheet,
    row: int,
    source: Half,
    target: Half,
    links: np.ndarray,
    left: Struct,
    gaps: np.ndarray,
) -> None:
    """Write the rule whose left side and gaps are these partners. The gaps are in source order."""
    out, facts = sheet.text.values, sheet.facts[row]
    at = put_labels(out, np.int64(sheet.text.offsets[row]), source.side, target.side, left)
    at, source_hash, source_weight, source_words = _source_side(out, at, source, left, gaps)

    for number in range(len(gaps)):
        sheet.gap_at[gaps[number].low] = number + 1
    words, spellings = target.sentences.words.values, target.sentences.spellings
    first, word = target.side.state[0].first_word, np.int64(left.low)
    target_hash, order, weight, place = SEED, source_hash, 0.0, 0
    while word < left.high:
        number = sheet.gap_at[word]
        if number:
            gap, sheet.gap_at[word] = gaps[number - 1], 0
            at, word = _put_gap(out, at, number), gap.high
            target_hash, order = mix(target_hash, gap.label), mix(order, np.uint64(number))
        else:
            at = _put_word(out, at, spellings, first + word)
            target_hash = mix(target_hash, words[first + word])
            weight += target.weights[first + word]
            sheet.places[word], word = place, word + 1
        place += 1
    out[at - 1] = TAB

    for number in range(len(gaps)):
        at = _put_label(out, at, source.side, gaps[number].source)
    at = _end_column(out, at)
    for number in range(len(gaps)):
        at = _put_label(out, at, target.side, gaps[number].target)
    at = _end_column(out, at)
    end = _put_links(out, at, source.side.places, sheet.places, links, left, gaps)
    sheet.text.offsets[row + 1] = end

    facts.source, facts.target, facts.sides = source_hash, target_hash, mix(order, target_hash)
    facts.label, facts.links = left.label, hash_bytes(out, at, end)
    facts.lexical_source, facts.lexical_target = source_weight, weight
    facts.words, facts.has_gaps = place - len(gaps), len(gaps) > 0
    facts.has_words = source_words + facts.words > 0


@inlined
def put_labels(out: np.ndarray, at: int, source: Side, target: Side, pair: Struct) -> int:
    at = _end_column(out, _put_label(out, at, source, pair.source))
    return _end_column(out, _put_label(out, at, target, pair.target))


@inlined
def _source_side(
    out: np.ndarray, at: int, source: Half, left: Struct, gaps: np.ndarray
) -> tuple[int, np.uint64, float, int]:
    words, spellings = source.sentences.words.values, source.sentences.spellings
    first, word = source.side.state[0].first_word, np.int64(left.start)
    state, weight, n_words, number = SEED, 0.0, 0, 0
    while word < left.stop:
        if number < len(gaps) and gaps[number].start == word:
            state, word = mix(state, gaps[number].label), gaps[number].stop
            at, number = _put_gap(out, at, number + 1), number + 1
        else:
            at = _put_word(out, at, spellings, first + word)
            state, weight = mix(state, words[first + word]), weight + source.weights[first + word]
            word, n_words = word + 1, n_words + 1
    return _end_column(out, at), state, weight, n_words


@inlined
def _put_links(
    out: np.ndarray,
    at: int,
    source: np.ndarray,
    target_places: np.ndarray,
    links: np.ndarray,
    left: Struct,
    gaps: np.ndarray,
) -> int:
    start, shift = left.start, np.int64(left.start)
    for number in range(len(gaps) + 1):
        stop = gaps[number].start if number < len(gaps) else left.stop
        for link in range(source[start].before, source[stop].before):
            at = put_byte(out, put_number(out, at, links[link, 0] - shift), _HYPHEN)
            at = put_byte(out, put_number(out, at, target_places[links[link, 1]]), SPACE)
        if number < len(gaps):
            start = gaps[number].stop
            shift += start - stop - 1
    return _end_column(out, at)


@inlined
def _put_word(out: np.ndarray, at: int, spellings: Rows, word: int) -> int:
    return put(out, at, spellings.values, spellings.offsets[word], spellings.offsets[word + 1])


@inlined
def _put_gap(out: np.ndarray, at: int, number: int) -> int:
    at = put_number(out, put_byte(out, at, _LEFT), number)
    return put_byte(out, put_byte(out, at, _RIGHT), SPACE)


@inlined
def _put_label(out: np.ndarray, at: int, side: Side, span: int) -> int:
    return put(out, at, side.labels, side.spans[span].label, side.spans[span].label_end)


@inlined
def _end_column(out: np.ndarray, at: int) -> int:
    """Every symbol has a space after it, and the last one's becomes a tab."""
    return put_byte(out, at - (out[at - 1] == SPACE), TAB)
