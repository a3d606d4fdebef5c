"""Vectors for words and for the characters of unsegmented text, learned from their spelling."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np
import regex
import torch
from torch import Tensor, nn

from .. import languages
from ..languages.writing import visible
from ..networks import Network, drop, training_precision

UNKNOWN = 0
LONGEST_ENTRY = 8
_REMEMBERED_TOKENS = 30_000
_LENGTH_CLASSES = 4  # dictionary matches of 2, 3, 4 and more characters
_DIGIT = regex.compile(r"\d")
# A treebank has few questions, so all sentence enders but the ambiguous dot share one vector.
_ENDER = regex.compile(r"(?!\.)\p{Sentence_Terminal}")
_SHAPES = [
    (regex.compile(pattern), symbol)
    for pattern, symbol in [
        (r"\p{Ll}", "x"),
        (r"\p{Lu}", "X"),
        (r"[\p{Lo}\p{Lm}]", "o"),
        (r"\p{N}", "0"),
        (r"[\p{Ps}\p{Pi}]", "("),
        (r"[\p{Pe}\p{Pf}]", ")"),
        (r"[^xXo0()]", "-"),
    ]
]


@dataclass
class Texts:
    """Token strings, one list for each stretch of text."""

    tokens: list[list[str]]


def _shape(word: str) -> str:
    word = word[:5]
    for pattern, symbol in _SHAPES:
        word = pattern.sub(symbol, word)
    return word


@lru_cache(_REMEMBERED_TOKENS)
def _spelling(lang: str, token: str) -> tuple[str, str]:
    word = visible(token) or " "
    return _ENDER.sub("!", _DIGIT.sub("0", languages.get(lang).normalize(word))), _shape(word)


@cache
def _longest_entries(lang: str) -> dict[str, int]:
    """The length of the longest headword that begins with each two characters."""
    return {word[:2]: len(word) for word in sorted(languages.get(lang).dictionary(), key=len)}


class _Embedder(Network):
    """Embedding tables whose rows go to the first strings that training meets twice.

    spaCy shows an encoder only ten Docs before training, so there is no counting words up
    front. This way frequent strings get a row each, and the others share the unknown row.
    """

    def __init__(self, lang: str, sizes: dict[str, tuple[int, int]], dropout: float) -> None:
        super().__init__()
        self.lang = lang
        self.dropout = dropout
        self.tables = nn.ModuleDict({name: nn.Embedding(*size) for name, size in sizes.items()})
        for weights in self.tables.parameters():
            nn.init.normal_(weights, std=0.1)
        self.capacity = {name: rows for name, (rows, _) in sizes.items()}
        self.remember({name: {} for name in sizes})

    def remember(self, memory: dict[str, Any]) -> None:
        super().remember(memory)
        self._sightings: dict[str, Counter[str]] = {name: Counter() for name in memory}

    def rows(self, table: str, strings: Sequence[str]) -> Tensor:
        known = self.memory[table]
        if torch.is_grad_enabled() and len(known) + 1 < self.capacity[table]:
            sightings = self._sightings[table]
            sightings.update(strings)
            for string in strings:
                if sightings[string] > 1 and len(known) + 1 < self.capacity[table]:
                    known.setdefault(string, len(known) + 1)
        return self.tensor(np.fromiter(map(known.get, strings, repeat(UNKNOWN)), np.int64))

    def embed(self, table: str, rows: Tensor, forget: float = 0.0) -> Tensor:
        """Look rows up. Training hides a share of them, to prepare for unknown strings."""
        if forget and torch.is_grad_enabled():
            rows = rows.masked_fill(torch.rand(rows.shape, device=rows.device) < forget, UNKNOWN)
        return self.tables[table](rows)

    def spellings(self, tokens: Sequence[str]) -> tuple[list[str], list[str]]:
        """The normalised form and the shape of each token."""
        found = list(map(_spelling, repeat(self.lang), tokens))
        return [form for form, _ in found], [shape for _, shape in found]


class WordEmbedder(_Embedder):
    """A word's own vector and its shape, with its first, last and average characters."""

    def __init__(self, lang: str, width: int, words: int, characters: int, dropout: float) -> None:
        sizes = {"word": (words, 96), "character": (characters, 96), "shape": (200, 32)}
        super().__init__(lang, sizes, dropout)
        self.mix = nn.Sequential(nn.Linear(96 * 5 + 32, width), nn.LayerNorm(width))

    def forward(self, _: None, batch: Texts) -> Tensor:
        words = [word for words in batch.tokens for word in words]
        if torch.is_grad_enabled():
            return self._embed(words)
        # Without dropout, a word has the same vector each time.
        numbers: dict[str, int] = {}
        rows = np.array([numbers.setdefault(word, len(numbers)) for word in words])
        return self._embed(list(numbers)).index_select(0, self.tensor(rows))

    def _embed(self, words: list[str]) -> Tensor:
        forms, shapes = self.spellings(words)
        lengths = self.tensor(np.fromiter(map(len, forms), np.int64))
        ends = lengths.cumsum(0)
        starts = ends - lengths
        characters = self.embed("character", self.rows("character", "".join(forms)), 0.05)
        owners = torch.repeat_interleave(lengths)
        sums = characters.new_zeros(len(forms), 96).index_add(0, owners, characters)
        parts = [
            self.embed("word", self.rows("word", forms), self.dropout),
            characters[starts],
            characters[ends - 1],
            characters[torch.maximum(ends - 2, starts)],
            sums / lengths[:, None],
            self.embed("shape", self.rows("shape", shapes)),
        ]
        with training_precision():
            return self.mix(drop(torch.cat(parts, dim=1), self.dropout / 2)).float()


class CharacterEmbedder(_Embedder):
    """A character, its pairs with both neighbours, and the dictionary words that cover it."""

    def __init__(self, lang: str, width: int, characters: int, pairs: int, dropout: float) -> None:
        sizes = {"character": (characters, 64), "pair": (pairs, 32), "shape": (200, 16)}
        super().__init__(lang, sizes, dropout)
        self.matches = nn.Linear(3 * _LENGTH_CLASSES, 32, bias=False)
        self.mix = nn.Sequential(nn.Linear(64 + 2 * 32 + 16 + 32, width), nn.LayerNorm(width))

    def forward(self, _: None, batch: Texts) -> Tensor:
        forms, shapes = self.spellings([atom for atoms in batch.tokens for atom in atoms])
        bounds = accumulate(map(len, batch.tokens), initial=0)
        texts = [forms[start:end] for start, end in pairwise(bounds)]
        pairs = [f"{a} {b}" for text in texts for a, b in pairwise(["", *text, ""])]
        pair_vectors = self.embed("pair", self.rows("pair", pairs), self.dropout)
        # Each text has one more pair than it has characters.
        lengths = self.tensor([len(text) for text in texts])
        before = self.tensor(np.arange(len(forms))) + torch.repeat_interleave(lengths)
        matches = self._dictionary_matches(texts)
        parts = [
            self.embed("character", self.rows("character", forms), 0.05),
            pair_vectors[before],
            pair_vectors[before + 1],
            self.embed("shape", self.rows("shape", shapes)),
            self.matches(self.tensor(matches, torch.float32)),
        ]
        return self.mix(drop(torch.cat(parts, dim=1), self.dropout / 2))

    def _dictionary_matches(self, texts: list[list[str]]) -> np.ndarray:
        """For each length of entry: whether one starts at, ends at or runs over each position."""
        dictionary, longest = languages.get(self.lang).dictionary(), _longest_entries(self.lang)
        matches, before = [], 0
        for forms in texts:
            for start, run in enumerate(map(str.__add__, forms, forms[1:])):
                if most := longest.get(run[:2]):
                    if run in dictionary:
                        matches.append((before + start, 2))
                    for length in range(3, min(most, LONGEST_ENTRY, len(forms) - start) + 1):
                        if (run := run + forms[start + length - 1]) in dictionary:
                            matches.append((before + start, length))
            before += len(forms)
        starts, lengths = np.array(matches, np.int64).reshape(-1, 2).T
        kinds = np.minimum(lengths - 2, _LENGTH_CLASSES - 1)
        found = np.zeros((before, _LENGTH_CLASSES, 3), np.float32)
        found[starts, kinds, 0] = found[starts + lengths - 1, kinds, 1] = 1
        for inside in range(1, LONGEST_ENTRY - 1):
            covers = inside < lengths - 1
            found[starts[covers] + inside, kinds[covers], 2] = 1
        return found.reshape(before, 3 * _LENGTH_CLASSES)
