"""The gold trees of training examples, over the tokens that the pipeline sees."""

from typing import NamedTuple

import numpy as np
from spacy.attrs import DEP, HEAD, ORTH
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
    if np.array_equal(doc.to_array(ORTH), reference.to_array(ORTH)):
        # Aligning the tokens would cost more than the parser's whole update.
        offsets, labels = reference.to_array([HEAD, DEP]).reshape(-1, 2).T
        heads = np.where(labels > 0, np.arange(len(doc)) + offsets.astype(np.int64), MISSING)
        deps = [doc.vocab.strings[label] or None for label in labels.tolist()]
        starts = sentence_starts(reference)
    else:
        aligned, deps = example.get_aligned_parse(projectivize=False)
        heads = np.array([MISSING if head is None else head for head in aligned])
        starts = np.array([START * (start is True) for start in example.get_aligned_sent_starts()])
    trees = []
    for words in sentence_words(doc, starts):
        places = words.searchsorted(heads[words]).clip(max=len(words) - 1)
        places[words[places] != heads[words]] = MISSING
        trees.append(GoldTree(words, places, [deps[word] for word in words]))
    return trees
