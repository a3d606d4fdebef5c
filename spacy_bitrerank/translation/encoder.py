"""The encoder aligner: words are linked where a multilingual encoder gives them like vectors.

As in awesome-align (Dou and Neubig 2021), two pieces are linked if each is likely for the other
under a softmax of their similarities. Three things are added. Each sentence's mean vector, which
mostly says what language it is in, is taken away. A piece's vector is mixed with its word's. And a
second pass favours links that lie near others, in either order, so no word order is assumed.
"""

import html
import unicodedata
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import regex
import torch

from .. import languages
from ..errors import BitrerankError
from ..hub import from_pretrained
from ..scfg.rows import Rows
from ..scfg.symmetrisation import directional_links
from . import models
from .cache import MEMORY_SIZE, Cache
from .protocols import Link, Words

DEFAULT_ENCODER = "google-bert/bert-base-multilingual-cased"
#: The code of a text whose language is not known.
ANY_LANGUAGE = "xx"
#: Time and memory grow with the square of a sentence's length, and this is the most allowed.
MAX_WORDS = 2000
#: Cosines are multiplied by this before the softmax.
_SHARPNESS = 40
_MIN_COSINE = 0.25
_MIN_STRENGTH = 0.1
#: The weight of the links near by, how it fades with each word, and what stands in for none.
_SUPPORT, _FADING, _NO_SUPPORT = 0.08, 0.7, 0.1
#: The mean counts this many vectors of zeros, or a sentence of one piece would be left with none.
_SHRINKAGE = 2
#: A longer word, such as a URL, is known by its start.
_MOST_PIECES_IN_A_WORD = 16

# Multilingual BERT has no pieces for these.
_PLAIN_MARKS = str.maketrans("“”„‟‘’‚`—–―‒−", "\"\"\"\"''''-----")
_TREEBANK_MARKS = {"``": '"', "''": '"', "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}
_ESCAPE = regex.compile(r"&#?\w+;")
_HAN = regex.compile(r"\p{Han}")
_JAPANESE_OR_KOREAN = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]")


class Pieces(NamedTuple):
    vectors: np.ndarray  # (piece, width)
    #: How many pieces each word has; at least one.
    sizes: np.ndarray


class EncoderAligner:
    """Needs no training. It reads `layer`, by default two thirds of the way up the encoder."""

    def __init__(
        self,
        source_lang: str = ANY_LANGUAGE,
        target_lang: str = ANY_LANGUAGE,
        *,
        model: str | Path = DEFAULT_ENCODER,
        layer: int | None = None,
        bfloat16: bool = True,
        cache: str | Path | None = None,
        cache_size: int = MEMORY_SIZE,
    ) -> None:
        self.source_lang, self.target_lang = source_lang, target_lang
        self._settings = str(model), layer, bfloat16
        self.cache = Cache(partial(_identity, *self._settings), cache, cache_size)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_encoder"}

    @cached_property
    def _encoder(self) -> "_Encoder":
        return _Encoder(*self._settings)

    def fit(self, pairs: Sequence[tuple[Words, Words]]) -> None:
        """There is nothing to learn."""

    def __call__(self, pairs: Sequence[tuple[Words, Words]]) -> list[tuple[Link, ...]]:
        found = self.cache.fetch(self._spelt(pairs), self._align)
        return [tuple(map(Link._make, links)) for links in found]

    def directions(self, pairs: Sequence[tuple[Words, Words]]) -> tuple[Rows, Rows]:
        """The links of each softmax alone, for `scfg.symmetrisation`. They are not cached."""
        return directional_links(
            _chances(*self._encoder(pair)) - _MIN_STRENGTH if all(pair) else np.zeros((2, 0, 0))
            for pair in self._spelt(pairs)
        )

    def _spelt(self, pairs: Sequence[tuple[Words, Words]]) -> list[tuple[list[str], list[str]]]:
        for words in (side for pair in pairs for side in pair if len(side) > MAX_WORDS):
            raise BitrerankError(
                f"A sentence of {len(words)} words, starting with {words[0]!r}, is too long to "
                f"align. Split it into sentences of up to {MAX_WORDS} words."
            )
        return [(spell(s, self.source_lang), spell(t, self.target_lang)) for s, t in pairs]

    def _align(self, pairs: list[tuple[list[str], list[str]]]) -> list[list[Link]]:
        # One pair at a time: in a batch, rounding would depend on the other pairs' lengths.
        return [find_links(*self._encoder(pair)) if all(pair) else [] for pair in pairs]

    def to_disk(self, path: str | Path) -> None:
        """The config names the encoder, so there is nothing to write."""

    def from_disk(self, path: str | Path) -> "EncoderAligner":
        return self


def _identity(model: str, layer: int | None, bfloat16: bool) -> list[Any]:
    method = [_SHARPNESS, _MIN_COSINE, _MIN_STRENGTH, _SUPPORT, _FADING, _NO_SUPPORT, _SHRINKAGE]
    return ["links", method, layer, bfloat16, models.revision(model)]


def spell(words: Words, lang: str) -> list[str]:
    """One script, plain punctuation and no tokeniser's escapes. Case is kept."""
    text = "".join(words)
    if lang == ANY_LANGUAGE and _HAN.search(text) and not _JAPANESE_OR_KOREAN.search(text):
        lang = "zh"
    normalize, spelt = languages.get(lang).normalize, []
    for word in words:
        word = _ESCAPE.sub(lambda match: html.unescape(match[0]), word)
        word = _TREEBANK_MARKS.get(word.upper()) or unicodedata.normalize("NFKC", word)
        folded = normalize(word)
        spelt.append((word if folded == word.lower() else folded).translate(_PLAIN_MARKS))
    return spelt


class _Encoder:
    def __init__(self, name: str, layer: int | None, bfloat16: bool) -> None:
        config = from_pretrained("AutoConfig", name)
        if config.is_encoder_decoder:
            raise BitrerankError(
                f"{name} is a sequence-to-sequence model. The aligner needs a multilingual "
                f"encoder, such as {DEFAULT_ENCODER}."
            )
        depth = config.num_hidden_layers
        if layer is not None and not 1 <= layer <= depth:
            raise BitrerankError(f"{name} has layers 1 to {depth}, so layer cannot be {layer}.")
        config.num_hidden_layers = layer or round(2 * depth / 3)
        self.model = models.load_model("AutoModel", name, bfloat16, config=config)
        self.tokenizer = models.load_tokenizer(name)
        marks = models.piece_ids(self.tokenizer, [""], True)[0]
        self.opening, self.closing = marks[:-1], marks[-1:]
        self.width = models.most_pieces(config, self.tokenizer) - len(marks)

    def __call__(self, sentences: Sequence[list[str]]) -> list[Pieces]:
        words = [self._pieces(sentence) for sentence in sentences]
        rows = [[piece for word in sentence for piece in word] for sentence in words]
        fits = max(map(len, rows)) <= self.width
        vectors = self._encode(rows) if fits else map(self._encode_in_windows, rows)
        sizes = (np.array(list(map(len, sentence))) for sentence in words)
        return list(map(Pieces, vectors, sizes))

    def _pieces(self, words: list[str]) -> list[list[int]]:
        # A byte-level tokenizer knows the start of a word by its space, and others ignore it.
        found = models.piece_ids(self.tokenizer, [f" {word}" for word in words], False)
        unknown = self.tokenizer.unk_token_id
        for place in (place for place, ids in enumerate(found) if unknown in ids):
            # One unknown letter makes the whole word unknown, so the rest is tried without it.
            letters = unicodedata.normalize("NFKD", words[place])
            ids = models.piece_ids(self.tokenizer, list(letters), False)
            known = "".join(c for c, own in zip(letters, ids, strict=True) if unknown not in own)
            if known.strip():
                found[place] = models.piece_ids(self.tokenizer, [f" {known}"], False)[0]
        return [ids[:_MOST_PIECES_IN_A_WORD] or [unknown] for ids in found]

    def _encode(self, rows: list[list[int]]) -> list[np.ndarray]:
        marked = [self.opening + row + self.closing for row in rows]
        inputs = models.padded(marked, self.tokenizer.pad_token_id or 0, self.model.device)
        with torch.inference_mode():
            states = self.model(**inputs).last_hidden_state[:, len(self.opening) :]
        vectors = states.float().cpu().numpy()  # (row, piece, width)
        return [own[: len(row)] for own, row in zip(vectors, rows, strict=True)]

    def _encode_in_windows(self, row: list[int]) -> np.ndarray:
        """Windows overlap, so that every piece is read with context on both sides."""
        margin = self.width // 8
        step, parts = self.width - 2 * margin, []
        for start in range(0, len(row), step):
            first = max(0, min(start - margin, len(row) - self.width))
            [vectors] = self._encode([row[first : first + self.width]])
            parts.append(vectors[start - first :][:step])
        return np.concatenate(parts)


def find_links(source: Pieces, target: Pieces) -> list[Link]:
    """A link's strength is the lower of its two probabilities, for its likeliest two pieces."""
    strengths = _by_word(_piece_chances(source, target).min(axis=0), source, target)
    found = np.argwhere(strengths > _MIN_STRENGTH).tolist()
    return [Link(i, j, round(float(strengths[i, j]), 4)) for i, j in found]


def _chances(source: Pieces, target: Pieces) -> np.ndarray:
    return _by_word(_piece_chances(source, target), source, target)


def _piece_chances(source: Pieces, target: Pieces) -> np.ndarray:
    cosines = _directions(source) @ _directions(target).T  # (source piece, target piece)
    first = _by_word(_softmaxes(cosines).min(axis=0), source, target)  # (source word, target word)
    near = _nearness(len(source.sizes)) @ first @ _nearness(len(target.sizes))
    support = np.log(near + _NO_SUPPORT).repeat(source.sizes, 0).repeat(target.sizes, 1)
    chances = _softmaxes(cosines + _SUPPORT * support)  # (direction, source piece, target piece)
    chances *= cosines > _MIN_COSINE
    return chances


def _by_word(values: np.ndarray, source: Pieces, target: Pieces) -> np.ndarray:
    rows = np.maximum.reduceat(values, _starts(source), axis=-2)
    return np.maximum.reduceat(rows, _starts(target), axis=-1)


def _starts(pieces: Pieces) -> np.ndarray:
    return pieces.sizes.cumsum() - pieces.sizes


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _directions(pieces: Pieces) -> np.ndarray:
    vectors = pieces.vectors - pieces.vectors.sum(axis=0) / (len(pieces.vectors) + _SHRINKAGE)
    words = np.add.reduceat(vectors, _starts(pieces))
    return _unit(_unit(vectors) + _unit(words).repeat(pieces.sizes, axis=0))


def _softmaxes(scores: np.ndarray) -> np.ndarray:
    """The softmax over rows, which is the forward direction, and the softmax over columns."""
    weights = np.exp(_SHARPNESS * scores.astype(float))
    return weights / np.stack(np.broadcast_arrays(weights.sum(0), weights.sum(1, keepdims=True)))


def _nearness(length: int) -> np.ndarray:
    distances = abs(np.arange(length)[:, None] - np.arange(length))
    return np.where(distances > 0, _FADING ** (distances - 1.0), 0)
