"""A vector for each source word, from its partner in the translation and the words around that."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..networks import Network, training_precision
from ..parsing.embeddings import Texts, WordEmbedder
from ..parsing.trees import Candidate
from .bilingual import UNLINKED
from .instances import Instance

_WORDS, _CHARACTERS = 6000, 300
_WINDOW = np.arange(-2, 2)


class PartnerEmbedder(Network):
    def __init__(self, memory: dict[str, Any], width: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.words = WordEmbedder(memory["lang"], width, _WORDS, _CHARACTERS, dropout)
        # The embedder goes on filling this very dict, which is saved with the scorer.
        self.words.remember(memory.setdefault("strings", self.words.memory))
        self.numbers = {label: number for number, label in enumerate(memory["labels"], 1)}
        self.labels = nn.Embedding(len(self.numbers) + 1, width, padding_idx=0)
        self.window = nn.Linear(len(_WINDOW) * width, outputs)

    @staticmethod
    def first_memory(lang: str, trees: Sequence[Candidate]) -> dict[str, Any]:
        return {"lang": lang, "labels": sorted({dep for tree in trees for dep in tree.deps})}

    def forward(self, instances: list[Instance], partners: list[np.ndarray]) -> Tensor:
        """(word, outputs) through all the sentences. An unlinked word gets zeros."""
        sentences = [list(each.translation.tokens) for each in instances]
        sizes, lengths = np.array(list(map(len, sentences))), list(map(len, partners))
        own = np.concatenate(partners)
        linked = np.flatnonzero(own != UNLINKED)
        vectors = self.window.weight.new_zeros(len(own), self.window.out_features)
        if not len(linked):
            return vectors
        labels = [
            self.numbers.get(dep, 0)
            for each, size in zip(instances, sizes, strict=True)
            for dep in (each.target_tree.deps if each.target_tree else [""] * size)
        ]
        tokens = self.words(None, Texts(sentences)) + self.labels(self.tensor(labels))
        places = own[linked, None] + _WINDOW
        is_inside = (places >= 0) & (places < sizes.repeat(lengths)[linked, None])
        rows = (places + (sizes.cumsum() - sizes).repeat(lengths)[linked, None]) * is_inside
        windows = tokens.index_select(0, self.tensor(rows.ravel()))
        windows = windows * self.tensor(is_inside.reshape(-1, 1), torch.float)
        with training_precision():
            found = self.window(windows.view(len(linked), -1)).float()
        return vectors.index_copy(0, self.tensor(linked), found)
