"""Turning tokenised or marked-up bitext into plain sentence pairs."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import regex


class Pair(NamedTuple):
    source: str
    en: str


# Han characters with the full-width punctuation that is set without spaces among them.
_WIDE = r"[\p{Han}\u3000-\u303f\uff00-\uffef“”‘’·]"
_SPACE_BY_WIDE = regex.compile(rf"(?<={_WIDE}) | (?={_WIDE})")
_SPACE_BY_PUNCTUATION = regex.compile(r" (?=[,.;:!?%)\]])|(?<=[(\[$£€#]) | (?=/)|(?<=/) ")
_SPACE_BEFORE_CLITIC = regex.compile(r"(?<=\w) (?='\w)|(?<=s) (?=' )")
_QUOTE = regex.compile(r' ?" ?')

_INLINE_MARKUP = regex.compile(
    r"""``(?P<literal>.+?)``
      | (?::(?P<role>[a-z][a-z0-9:+-]*):)?`(?P<reference>[^`]+)`_{0,2}
      | (?<![*\\A-Za-z0-9])(?P<stars>\*{1,2})(?P<emphasis>[^*\s](?:[^*]*[^*\s])?)(?P=stars)
      | \\?\ ?\[(?:\#[\w-]*|\d+)\]_
      | \\\ |\\(?P<escaped>\W)
      | (?P<colon>[:：])\s?::?$""",
    regex.VERBOSE,
)
_NUMBERED_ROLES = {"pep": "PEP ", "rfc": "RFC ", "issue": "bpo-", "gh": "gh-"}
_EXPLICIT_TARGET = regex.compile(r"(?<=\S)\s*<[^<>]+>$")

_CHINESE_SENTENCE_END = regex.compile(r"(?<=[。！？][”）)]*)(?![”）)。！？]) ?(?=.)")
_ENGLISH_SENTENCE_END = regex.compile(
    r"""(?<!\b(?:e\.g|i\.e|vs|cf|Mr|Mrs|Ms|Dr|St|[A-Z])\.)(?<=[.!?][")]*)[ ](?=[^a-z])
      | (?<=[a-z]{3}\.)(?<!\betc\.)[ ]""",
    regex.VERBOSE,
)
# How far a sentence pair's ratio of lengths may stray from its paragraph's, as a factor.
_LENGTH_TOLERANCE = 1.8
_LENGTH_SMOOTHING = 5


def squeeze(pair: Pair) -> Pair:
    """One space for every run of white space, and none at the ends."""
    return Pair(*(" ".join(side.split()) for side in pair))


def detokenize(pair: Pair) -> Pair:
    """Undo word segmentation of the Chinese and Moses-style tokenisation of both sides."""
    zh, en = squeeze(pair)
    en = _SPACE_BEFORE_CLITIC.sub("", en)
    return squeeze(Pair(_SPACE_BY_WIDE.sub("", attach_punctuation(zh)), attach_punctuation(en)))


def attach_punctuation(text: str) -> str:
    quotes = cycle([' "', '" '])
    return _SPACE_BY_PUNCTUATION.sub("", _QUOTE.sub(lambda _: next(quotes), text))


def strip_markup(pair: Pair) -> Pair:
    """Replace inline reStructuredText with the text that Sphinx would show."""
    return squeeze(Pair(*(_INLINE_MARKUP.sub(_shown, side) for side in squeeze(pair))))


def _shown(markup: regex.Match) -> str:
    if not markup["reference"]:
        return markup["literal"] or markup["emphasis"] or markup["escaped"] or markup["colon"] or ""
    text, titled = _EXPLICIT_TARGET.subn("", markup["reference"].removeprefix("!"))
    if titled:
        return text
    if text.startswith("~"):
        return text[1:].rpartition(".")[2]
    return _NUMBERED_ROLES.get(markup["role"], "") + text


def chinese_sentences(text: str) -> list[str]:
    return _CHINESE_SENTENCE_END.split(text)


def english_sentences(text: str) -> list[str]:
    return _ENGLISH_SENTENCE_END.split(" ".join(text.split()))


def split_sentences(paragraph: Pair) -> Iterator[Pair]:
    """Yield the sentence pairs if they line up in number and length, or else the paragraph."""
    zh, en = chinese_sentences(paragraph.source), english_sentences(paragraph.en)
    pairs = list(map(Pair, zh, en))
    strays = (_length_ratio(pair) / _length_ratio(paragraph) for pair in pairs)
    if len(zh) == len(en) and all(1 / _LENGTH_TOLERANCE < s < _LENGTH_TOLERANCE for s in strays):
        yield from pairs
    else:
        yield paragraph


def _length_ratio(pair: Pair) -> float:
    # A Han character says about as much as three letters, and code is the same on both sides.
    zh = sum(1 if character.isascii() else 3 for character in pair.source)
    return (zh + _LENGTH_SMOOTHING) / (len(pair.en) + _LENGTH_SMOOTHING)
