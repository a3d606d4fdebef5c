"""Finding the words of a Doc's sentences, and writing trees over them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise
from typing import cast

import numpy as np
from spacy.attrs import DEP, HEAD, IDX, IS_PUNCT, IS_SPACE, ORTH, SENT_START, SPACY
from spacy.tokens import Doc
from thinc.types import Ints2d

from ..parsing.pieces import cut, join
from ..parsing.trees import ROOT, UNSPECIFIED, Candidate
from . import records

#: Values of spaCy's SENT_START attribute.
START, UNKNOWN, INSIDE = 1, 0, -1


def sentence_starts(doc: Doc) -> np.ndarray:
    """START, UNKNOWN or INSIDE for each token. A span that the user annotated is one sentence."""
    columns = doc.to_array([SENT_START, IDX, IS_SPACE]).astype(np.int64).reshape(-1, 3)
    starts, offsets, is_space = columns.T.copy()
    if not (given := list(records.spans(doc, records.GIVEN))):
        return starts
    following = _next_word(is_space.astype(bool))
    for span in given:
        first, last = offsets.searchsorted(span)
        starts[first:last] = INSIDE
        after = following[last]
        starts[first : first + 1] = starts[after : after + 1] = START
    return starts


def _next_word(is_space: np.ndarray) -> np.ndarray:
    """For each token and for the end, the first word from there on, or else the end."""
    places = np.append(np.where(is_space, len(is_space), np.arange(len(is_space))), len(is_space))
    return np.minimum.accumulate(places[::-1])[::-1]


def indents(starts: np.ndarray, is_space: np.ndarray) -> np.ndarray:
    """Whether each token is whitespace that comes before the first word of its sentence."""
    if not is_space.any():
        return is_space
    sentence = np.append(np.cumsum(starts == START), -1)
    before = np.maximum.accumulate(np.where(is_space, -1, np.arange(len(starts))))
    own, after = sentence[:-1], _next_word(is_space)[:-1]
    return is_space & (sentence[before] != own) & (sentence[after] == own)


def set_sentence_starts(doc: Doc, starts: np.ndarray) -> None:
    """Set the boundaries of a Doc, unless it is parsed: then its trees define them."""
    if len(doc) and not doc.has_annotation("DEP"):
        doc.from_array([SENT_START], cast(Ints2d, starts.astype(np.uint64)))


def sentence_words(doc: Doc, starts: np.ndarray | None = None) -> list[np.ndarray]:
    """The token numbers of each sentence, without whitespace tokens. None of them is empty."""
    (firsts,) = ((sentence_starts(doc) if starts is None else starts) == START).nonzero()
    (words,) = (doc.to_array(IS_SPACE) == 0).nonzero()
    bounds = pairwise([0, *words.searchsorted(firsts).tolist(), len(words)])
    return [words[start:end] for start, end in bounds if start < end]


def token_texts(doc: Doc) -> list[str]:
    """Several times as quick as asking each Token."""
    return list(map(doc.vocab.strings.__getitem__, doc.to_array(ORTH).tolist()))


def text_of(doc: Doc) -> str:
    """Likewise for `doc.text`."""
    gaps = map(("", " ").__getitem__, doc.to_array(SPACY).tolist())
    return "".join(map(str.__add__, token_texts(doc), gaps))


def flat_rows(docs: Sequence[Doc], sentences: Sequence[list[np.ndarray]]) -> list[np.ndarray]:
    """Each Doc's sentences, as rows of one array that holds the tokens of all the Docs."""
    offsets = np.cumsum([0, *map(len, docs)])
    return [words + offsets[place] for place, doc in enumerate(sentences) for words in doc]


def over_tokens(
    size: int, sentences: Iterable[np.ndarray], trees: Iterable[Candidate]
) -> tuple[np.ndarray, list[str]]:
    """Heads and labels for `size` tokens, from trees over those that are words.

    A whitespace token hangs on the word before it, or on the first word if there is none.
    """
    heads, deps = np.full(size, -1), [UNSPECIFIED] * size
    for words, tree in zip(sentences, trees, strict=True):
        heads[words] = words[tree.heads]
        for word, dep in zip(words.tolist(), tree.deps, strict=True):
            deps[word] = dep
    is_word = heads >= 0
    if not is_word.any():
        deps[0] = ROOT
    previous = np.maximum.accumulate(np.where(is_word, np.arange(size), is_word.argmax()))
    return np.where(is_word, heads, previous), deps


def set_trees(doc: Doc, sentences: Iterable[np.ndarray], trees: Iterable[Candidate]) -> None:
    """Whitespace that begins a sentence stays in it. Whitespace alone is no sentence."""
    if len(doc):
        sentences = list(sentences)
        heads, deps = over_tokens(len(doc), sentences, trees)
        is_free = np.ones(len(doc), bool)
        for words in sentences:
            is_free[words] = False
        if is_free.any():
            is_indent = indents(sentence_starts(doc), is_free)
            heads[is_indent] = _next_word(is_free)[:-1][is_indent]
        hashes = {dep: doc.vocab.strings.add(dep) for dep in set(deps)}
        offsets = (heads - np.arange(len(doc))).astype(np.uint64)
        labels = np.array([hashes[dep] for dep in deps], np.uint64)
        doc.from_array([HEAD, DEP], cast(Ints2d, np.stack([offsets, labels], axis=1)))


def parse_in_pieces(
    docs: Sequence[Doc],
    sentences: Sequence[list[np.ndarray]],
    parse: Callable[[list[list[np.ndarray]]], list[list[Candidate]]],
) -> list[list[Candidate]]:
    """The candidates of all the sentences in order, by a `parse` that never sees a long one."""
    pieces = []
    for doc, found in zip(docs, sentences, strict=True):
        is_punctuation = doc.to_array(IS_PUNCT)
        pieces.append([[words[part] for part in cut(is_punctuation[words])] for words in found])
    parsed = iter(parse([list(chain.from_iterable(doc)) for doc in pieces]))
    return [join([next(parsed) for _ in sentence]) for doc in pieces for sentence in doc]
