"""How many of a translation's words are out of order, judged by a reference."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Disorder:
    #: Output words that have a partner in the reference.
    matched: int
    #: Those outside a longest common subsequence, and their share, which is None without a match.
    misplaced: int
    share: float | None


def out_of_order(outputs: Iterable[Sequence[str]], references: Iterable[Sequence[str]]) -> Disorder:
    """Over a corpus, with case folded. A repeated word takes the partner that suits it best."""
    matched = misplaced = 0
    for pair in zip(outputs, references, strict=True):
        output, reference = ([word.casefold() for word in words] for words in pair)
        shared = (Counter(output) & Counter(reference)).total()
        matched += shared
        misplaced += shared - _longest_common(output, reference)
    return Disorder(matched, misplaced, misplaced / matched if matched else None)


def _longest_common(first: Sequence[str], second: Sequence[str]) -> int:
    """The usual table, a row at a time: a bit of `flat` is 0 where the row rises."""
    places: dict[str, int] = defaultdict(int)
    for place, word in enumerate(second):
        places[word] |= 1 << place
    flat = everywhere = (1 << len(second)) - 1
    for word in first:
        matches = flat & places[word]
        flat = ((flat + matches) | (flat - matches)) & everywhere
    return len(second) - flat.bit_count()
