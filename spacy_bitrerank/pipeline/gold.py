"""The gold trees of training examples, over the tokens that the pipeline sees."""

from typing import NamedTuple

import numpy as np
from spacy.attrs import DEP, HEAD, IS_SPACE, ORTH
from spacy.training import Example

from ..parsing.biaffine import MISSING
from .sentences import START, sentence_starts, sentence_words


class GoldTree(NamedTuple):
    #: Token numbers in the predicted Doc.
    words: np.ndarray
    #: Places in `words`, or MISSING where a head is not annotated or its token is misaligned.
    heads: np.ndarray
    deps: list[str | None]


def gold_trees(example: Example) -> list[GoldTree]:
    doc, reference = example.predicted, example.reference
    offsets, labels, is_space = reference.to_array([HEAD, DEP, IS_SPACE]).reshape(-1, 3).T
    heads = np.where(labels > 0, np.arange(len(reference)) + offsets.astype(np.int64), MISSING)
    deps = [reference.vocab.strings[label] or None for label in labels.tolist()]
    starts = sentence_starts(reference)
    # Aligning the tokens would cost more than the parser's whole update.
    if not np.array_equal(doc.to_array(ORTH), reference.to_array(ORTH)):
        heads, deps, starts = _aligned(example, heads, deps)
    if (
        labels.any()
        and not np.logical_or(labels, is_space).all()
        and doc.has_annotation("SENT_START")
    ):
        # spaCy begins a sentence at the first word that is attached to a root, so those of a
        # partial tree are not to be trusted.
        starts = sentence_starts(doc)
    trees = []
    for words in sentence_words(doc, starts):
        places = words.searchsorted(heads[words]).clip(max=len(words) - 1)
        places[words[places] != heads[words]] = MISSING
        trees.append(GoldTree(words, places, [deps[word] for word in words]))
    return trees


def _aligned(
    example: Example, gold_heads: np.ndarray, gold_deps: list[str | None]
) -> tuple[np.ndarray, list[str | None], np.ndarray]:
    """Heads, labels and sentence starts for other tokens than the reference's.

    Only a token that is exactly one gold word has an arc, and only to a token that holds the whole
    of its head. spaCy's `get_aligned_parse` would make a root of every word with no annotation.
    """
    size, to_gold, from_gold = len(example.predicted), example.alignment.x2y, example.alignment.y2x
    pieces = np.split(from_gold.data, from_gold.lengths.cumsum()[:-1])
    heads, starts = np.full(size, MISSING), np.zeros(size, np.int64)
    deps: list[str | None] = [None] * size
    for own, head, dep in zip(pieces, gold_heads.tolist(), gold_deps, strict=False):
        if len(own) == 1 == to_gold.lengths[own[0]] and head != MISSING and len(pieces[head]) == 1:
            heads[own[0]], deps[own[0]] = pieces[head][0], dep
    for words in sentence_words(example.reference):
        starts[pieces[words[0]][:1]] = START
    return heads, deps, starts
