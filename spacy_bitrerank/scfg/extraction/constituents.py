"""Dependency trees as bracketed trees, with one flat constituent for each head.

`heads[i]` is the index of word i's head, from 0, and a root is its own head.

A head's constituent is the longest unbroken run of its descendants around it. That is what is left
to it when each crossing arc is lifted as few steps as will do, so no arc has to be moved. Sets of
descendants are the bits of an integer, and a word costs a few operations on them.
"""

from collections.abc import Sequence
from typing import Literal

from .records import CLOSE, OPEN

Labels = Literal["pos", "relation", "fine"]
#: Joins the parts of a sentence that has several roots.
FOREST = "ROOT"
#: What parsers write for a sentence that they failed on.
FAILED = "(())"
_PHRASES = {
    **dict.fromkeys(("NOUN", "PROPN", "PRON", "SYM"), "NP"),
    **dict.fromkeys(("VERB", "AUX"), "VP"),
    **dict.fromkeys(("CCONJ", "SCONJ"), "CONJP"),
    **dict.fromkeys(("PUNCT", "X"), "XP"),
    "ADJ": "ADJP",
    "ADP": "PP",
    "ADV": "ADVP",
    "DET": "DP",
    "INTJ": "INTJP",
    "NUM": "QP",
    "PART": "PRTP",
}
_NO_BREAK = "\u00a0"


def top_down(heads: Sequence[int]) -> list[int]:
    """The words from the highest to the deepest, without those that reach no root."""
    order: list[int] = []
    dependents: dict[int, list[int]] = {}
    for word, head in enumerate(heads):
        (order if head == word else dependents.setdefault(head, [])).append(word)
    for word in order:
        order += dependents.get(word, ())
    return order


def unbroken(word: str) -> str:
    """A word that `split_words` will neither divide nor drop."""
    return _NO_BREAK.join(word.split()) or _NO_BREAK


def penn_brackets(tree: str) -> str:
    """One of our trees as other tools expect it."""
    return tree.replace(OPEN, "-LRB-").replace(CLOSE, "-RRB-")


def hidden_brackets(text: str) -> str:
    return text.replace("(", OPEN).replace(")", CLOSE)


def _label(text: str) -> str:
    return text if text.isalpha() else penn_brackets(hidden_brackets("_".join(text.split()))) or "X"


def _run_around(word: int, members: int) -> tuple[int, int]:
    """The first and last of the consecutive set bits that include bit `word`."""
    after = ~members >> word
    return (~members & ((1 << word) - 1)).bit_length(), word + (after & -after).bit_length() - 2


def bracketed(
    words: Sequence[str],
    tags: Sequence[str],
    heads: Sequence[int],
    relations: Sequence[str] = (),
    labels: Labels = "pos",
) -> str | None:
    """The tree on one line, or None if a word reaches no root.

    Constituents are named after their heads' tags or relations. A fine label is `NP-nsubj`, and
    within that phrase its head is `NOUN-head`.
    """
    order = top_down(heads)
    if len(order) < len(heads):
        return None
    tags = [_label(tag) for tag in tags]
    parts = [f" {hidden_brackets(unbroken(word))})" for word in words]
    openings = [""] * len(words)
    descendants = [1 << word for word in range(len(heads))]
    for word in reversed(order):
        descendants[heads[word]] |= descendants[word]
        first, last = _run_around(word, descendants[word])
        tag = tags[word]
        # With no underscore, a phrase of NN would be the tag NNP.
        phrase = (_PHRASES.get(tag) or f"{tag}_P") if first < last else ""
        if labels == "relation":
            phrase = _label(relations[word])
        elif labels == "fine":
            role = _label(relations[word])
            phrase, tag = (f"{phrase}-{role}", f"{tag}-head") if phrase else ("", f"{tag}-{role}")
        parts[word] = f"({tag}{parts[word]}"
        if phrase:
            openings[first] = f"({phrase} {openings[first]}"
            parts[last] += ")"
    parts = list(map(str.__add__, openings, parts))
    is_forest = len(order) > 1 and heads[order[1]] == order[1]
    return f"({FOREST} {' '.join(parts)})" if is_forest else " ".join(parts)
