"""The window MLP of Chen, Chang and Liu.

Each word of a tree is scored from 18 embeddings: five words and five tags around it, five
target words around the one aligned to it, and its parent, leftmost and rightmost child. A
tree's score is the sum over its words. The hidden layer is a sum of one product per slot, so
each product is computed once per word, and the rest once per distinct (word, parent, leftmost,
rightmost) among the sentence's trees.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .. import languages
from ..networks import Network
from .bilingual import UNLINKED, content_links, partners
from .instances import Batch, Instance
from .vectors import read_vectors

UNKNOWN, EDGE, ROOT, NO_CHILD, UNALIGNED = SPECIAL = range(5)
REACH = 2
WINDOW = 2 * REACH + 1
INITIAL_RANGE = 0.2
_TABLES = ("source", "tag", "target")


class WindowMLP(Network):
    def __init__(
        self, width: int, hidden_width: int, vectors: dict[str, Path | None], children: bool = True
    ) -> None:
        super().__init__()
        self.sees_children = children
        self.width, self.hidden_width, self.vectors = width, hidden_width, vectors

    def remember(self, memory: dict[str, Any]) -> None:
        super().remember(memory)
        self.rows = {
            table: {string: row for row, string in enumerate(memory[table], len(SPECIAL))}
            for table in _TABLES
        }
        self.tables = nn.ModuleDict(
            {name: nn.Embedding(len(SPECIAL) + len(memory[name]), self.width) for name in _TABLES}
        )
        self.windows = nn.Linear(len(_TABLES) * WINDOW * self.width, self.hidden_width)
        self.relatives = nn.Linear(self.width, 3 * self.hidden_width, bias=False)
        self.output = nn.Linear(self.hidden_width, 1)
        for name, weights in self.named_parameters():
            bound = 0.0 if name.endswith("bias") else INITIAL_RANGE
            nn.init.uniform_(weights, -bound, bound)

    def start(self, batch: Batch) -> None:
        """Start afresh. Words seen once, unless they have a vector, train the unknown word."""
        strings = self._strings(batch)
        normalizers = {
            "source": languages.get(batch.source_lang).normalize,
            "target": languages.get(batch.target_lang).normalize,
        }
        memory, pretrained = {}, {}
        for table in _TABLES:
            counts = Counter(string for sentence in strings[table] for string in sentence)
            # The control with no translation has no target words to look up.
            path = self.vectors.get(table) if counts else None
            found = read_vectors(path, counts, normalizers[table], self.width) if path else {}
            memory[table] = sorted(each for each in counts if counts[each] > 1 or each in found)
            pretrained[table] = found
        self.remember(memory)
        for table, found in pretrained.items():
            for string, vector in found.items():
                # Unit variance, scaled to that of the rows that start at random.
                scaled = torch.from_numpy(vector) * INITIAL_RANGE / 3**0.5
                self.get_parameter(f"tables.{table}.weight").data[self.rows[table][string]] = scaled

    def forward(self, _: None, batch: Batch) -> Tensor:
        slots = self.slots(batch)
        embedded = [self.tables[table](self.tensor(slots[table])) for table in _TABLES]
        fixed = self.windows(torch.cat(embedded, dim=1).flatten(1))  # (word, hidden)
        stand_ins = np.append(slots["source"][:, REACH], [ROOT, NO_CHILD])
        products = self.relatives(self.tables["source"](self.tensor(stand_ins))).chunk(3, dim=1)
        trees, tuples = _relatives(batch.instances)
        if not self.sees_children:
            tuples[2:] = len(stand_ins) - 1
        distinct, inverse = _distinct(tuples)
        hidden = sum(
            product.index_select(0, self.tensor(column))
            for product, column in zip((fixed, *products), distinct, strict=True)
        )
        word_scores = self.output(torch.tanh(torch.as_tensor(hidden)))[:, 0]
        scores = word_scores.new_zeros(int(trees[-1]) + 1)
        return scores.index_add(0, self.tensor(trees), word_scores[self.tensor(inverse)])

    def slots(self, batch: Batch) -> dict[str, np.ndarray]:
        """The embedding rows, (word, WINDOW) for each table, that no tree changes."""
        strings = self._strings(batch)
        windows = {table: self._windows(table, strings[table]) for table in _TABLES}
        rows, offset = [], 0
        for instance in batch.instances:
            links = content_links(instance, batch.source_lang, batch.target_lang)
            own = partners(links, len(instance.words))
            rows.append(np.where(own == UNLINKED, -1, own + offset))
            offset += len(instance.translation.tokens)
        unaligned = [UNALIGNED] * WINDOW
        windows["target"] = np.vstack([windows["target"], unaligned])[np.concatenate(rows)]
        return windows

    def _windows(self, table: str, sentences: list[list[str]]) -> np.ndarray:
        rows = self.rows[table]
        padded = [EDGE] * REACH
        centres: list[int] = []
        for sentence in sentences:
            centres += range(len(padded), len(padded) + len(sentence))
            padded += [rows.get(string, UNKNOWN) for string in sentence] + [EDGE] * REACH
        return np.array(padded)[np.array(centres, "i")[:, None] + np.arange(-REACH, REACH + 1)]

    @staticmethod
    def _strings(batch: Batch) -> dict[str, list[list[str]]]:
        def normalized(lang: str, sentences: Iterable[Iterable[str]]) -> list[list[str]]:
            normalize = languages.get(lang).normalize
            return [list(map(normalize, sentence)) for sentence in sentences]

        instances = batch.instances
        return {
            "source": normalized(batch.source_lang, (each.words for each in instances)),
            "tag": [each.tags for each in instances],
            "target": normalized(batch.target_lang, (e.translation.tokens for e in instances)),
        }


def _relatives(instances: list[Instance]) -> tuple[np.ndarray, np.ndarray]:
    """For each word of each tree: its tree, and (word, parent, leftmost, rightmost).

    Words are numbered through the batch. The root and a missing child take the next two numbers.
    """
    sizes = np.array([each.heads.shape for each in instances])  # (instance, [trees, words])
    root, no_child = sizes[:, 1].sum() + np.arange(2)
    lengths = sizes[:, 1].repeat(sizes[:, 0])
    trees = np.arange(len(lengths)).repeat(lengths)
    tree_start = (lengths.cumsum() - lengths)[trees]
    word_start = (sizes[:, 1].cumsum() - sizes[:, 1]).repeat(sizes[:, 0])[trees]
    heads = np.concatenate([each.heads.ravel() for each in instances])
    words, parents = np.arange(len(trees)) - tree_start + word_start, heads + word_start
    is_child = parents != words
    above = (tree_start + heads)[is_child]
    leftmost, rightmost = np.full(len(words), no_child), np.full(len(words), -1)
    np.minimum.at(leftmost, above, words[is_child])
    np.maximum.at(rightmost, above, words[is_child])
    rightmost[rightmost < 0] = no_child
    return trees, np.stack([words, np.where(is_child, parents, root), leftmost, rightmost])


def _distinct(tuples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns, and which of them each column is."""
    base = tuples.max() + 1
    numbers = tuples[0]
    for row in tuples[1:]:
        _, first, numbers = np.unique(numbers * base + row, return_index=True, return_inverse=True)
    return tuples[:, first], numbers
