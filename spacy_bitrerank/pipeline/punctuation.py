"""What the marks of unspaced text say of its words and sentences, whatever a model makes of it.

A treebank has next to no dialogue, straight quotation marks or URLs to learn these from.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import cycle

import numpy as np
import regex

from ..languages.writing import INVISIBLE, URL, is_url, visible

#: The first line steps over titles, URLs, and names such as "Yahoo!".
_END = regex.compile(
    rf"""
    (?: 《[^《》\n]{{0,50}}》 | 〈[^〈〉\n]{{0,50}}〉 | {URL} | \p{{Latin}}[!?]+(?!\s) )
    (*SKIP)(*FAIL)
    | (?<mark> (?![.．])\p{{Sentence_Terminal}}++ | (?<=\p{{Han}})\.(?=\s) )
    (?<closers> [\p{{Pe}}\p{{Pf}}{INVISIBLE}]*+ ) (*SKIP) (?![，,、；;\p{{Sentence_Terminal}}]) \s*
    | [\n\r]\s*
    """,
    regex.VERBOSE,
)
_QUOTED_LINE = regex.compile(r'"[^\n\r]*')
_QUOTES = regex.compile(rf"[”’」』{INVISIBLE}]*")
_NEVER_FIRST = regex.compile(r"[\p{Pe}”’，、；。！？]")
_CONTENT = regex.compile(r"[\p{L}\p{N}\p{Sentence_Terminal}\n\r]")
_REMEMBERED_ATOMS = 10_000
_ALONE = frozenset('。！？"“”「」『』')


def _curled(text: str) -> str:
    """The straight quotation marks of each line open and close in turn."""

    def curl(line: regex.Match) -> str:
        return "".join(map(str.__add__, cycle("“”"), line[0].split('"')[1:]))

    return _QUOTED_LINE.sub(curl, text)


def _ends(text: str) -> Iterator[regex.Match]:
    return _END.finditer(_curled(text))


def passage_ends(text: str) -> list[int]:
    """The offsets at which sentences seem to end."""
    return [end.end() for end in _ends(text)]


def mend_starts(
    text: str, tokens: Sequence[str], offsets: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    """Whether each token begins a sentence, given a model's opinion.

    What closes after a sentence's last mark belongs to it. A full stop 。 always ends one, unless
    it is in a title, a bracket closes after it, or a comma follows. Symbols alone, such as emoji,
    go with the words after them.
    """
    starts = np.append(predicted, False)
    for end in _ends(text):
        if end["mark"]:
            first, after = offsets.searchsorted([end.end("mark"), end.end()])
            is_sure = end["mark"] == "。" and bool(_QUOTES.fullmatch(end["closers"]))
            is_start = is_sure or starts[first : after + 1].any()
            starts[first:after], starts[after] = False, is_start
    before = 0
    for place in np.flatnonzero(starts[:-1]).tolist():
        follows_a_sentence = not place or _CONTENT.search(text, offsets[before], offsets[place])
        starts[place] = bool(follows_a_sentence) and not _NEVER_FIRST.match(tokens[place])
        before = place
    return starts[:-1]


def stand_alone(atoms: Sequence[str]) -> np.ndarray:
    """Whether each atom is a word by itself."""
    return np.fromiter(map(_stands_alone, atoms), bool)


@lru_cache(_REMEMBERED_ATOMS)
def _stands_alone(atom: str) -> bool:
    return visible(atom) in _ALONE or is_url(visible(atom))
