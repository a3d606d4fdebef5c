"""Parsing a sentence that is too long for cubic time, piece by piece."""

from collections.abc import Sequence

from .trees import Candidate, with_one_root

MAX_WORDS = 250


def cut(is_punctuation: Sequence[bool]) -> list[slice]:
    """Pieces of at most MAX_WORDS words, which end on punctuation where they can."""
    pieces, start = [], 0
    while len(is_punctuation) - start > MAX_WORDS:
        ends = range(start + MAX_WORDS, start + MAX_WORDS // 2, -1)
        end = next((end for end in ends if is_punctuation[end - 1]), ends[0])
        pieces.append(slice(start, end))
        start = end
    return [*pieces, slice(start, len(is_punctuation))]


def join(pieces: Sequence[list[Candidate]]) -> list[Candidate]:
    """The candidates of a whole sentence, or one tree from the best of each of its pieces."""
    if len(pieces) == 1:
        return pieces[0]
    heads: list[int] = []
    deps: list[str] = []
    for best, *_ in pieces:
        heads += [len(deps) + head for head in best.heads]
        deps += best.deps
    score = sum(best.base_score for best, *_ in pieces)
    return [Candidate(*with_one_root(heads, deps), score, score)]
