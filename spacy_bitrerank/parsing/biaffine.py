"""The graph parser's network: biaffine arcs and labels, and optional triaffine siblings.

Arcs and labels are trained to pick each word's head and relation (Dozat and Manning 2017), and
an arc's score is its log-probability. Sibling scores have no such local choice, so they are
trained by a margin between the gold tree and the best rival that the decoder finds.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import BitrerankError
from ..networks import Network, drop, training_precision
from .eisner import k_best_projective, sibling_triples
from .nonprojective import k_best_nonprojective
from .padding import padded_groups
from .pieces import MAX_WORDS
from .trees import ROOT, Candidate, from_conll

MISSING = -1
GROUP_CELLS = 1024
_DISTANCES = (-20, -12, -8, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 7, 11, 19)


@dataclass
class Sentences:
    """The rows of the input that make up each sentence; to train, their gold trees too."""

    rows: list[np.ndarray]
    k: int = 1
    #: For each sentence, (2, words): heads counted as in CoNLL, and label numbers, or MISSING.
    gold: list[np.ndarray] | None = None


def conll_heads(heads: np.ndarray) -> np.ndarray:
    """Heads along the last axis, counted as in CoNLL. MISSING stays as it is."""
    counted = np.where(heads == np.arange(heads.shape[-1]), 0, heads + 1)
    return np.where(heads == MISSING, MISSING, counted).astype(np.int64)


class Biaffine(Network):
    """Returns the k best trees of each sentence or, given gold trees, the loss."""

    def __init__(
        self, arc_width: int, label_width: int, sibling_width: int, projective: bool, dropout: float
    ) -> None:
        super().__init__()
        self.arc_width, self.label_width, self.sibling_width = arc_width, label_width, sibling_width
        self.projective = projective
        self.dropout = dropout

    def remember(self, memory: dict[str, Any]) -> None:
        super().remember(memory)
        self.labels: list[str] = memory["labels"]
        arc, label = self.arc_width, self.label_width
        self.root = nn.Parameter(torch.zeros(memory["inputs"]))
        self.roles = nn.Linear(memory["inputs"], 2 * arc + 2 * label)
        self.arc = nn.Linear(arc, arc + len(_DISTANCES) + 1)
        self.label = nn.Linear(label + 1, len(self.labels) * (label + 1), bias=False)
        for weights in (*self.arc.parameters(), self.label.weight):
            nn.init.zeros_(weights)
        if self.sibling_width:
            self.siblings = nn.Linear(memory["inputs"], 3 * self.sibling_width)
            # Only whole trees train these scores, and until one does they are to be 0, not noise.
            for weights in self.siblings.parameters():
                nn.init.zeros_(weights[: self.sibling_width])

    def forward(self, vectors: Tensor, batch: Sentences) -> Tensor | list[list[Candidate]]:
        loss = vectors.new_zeros(1)
        trees: list[list[Candidate]] = [[] for _ in batch.rows]
        for places, rows, lengths in padded_groups(batch.rows, GROUP_CELLS):
            root = self.root.expand(len(places), 1, -1)
            words = torch.cat([root, vectors[self.tensor(rows)]], dim=1)  # (sentence, 1 + word, _)
            scores = Scores(self, words, lengths)
            if batch.gold is None:
                for place, best in zip(places, scores.k_best(batch.k), strict=True):
                    trees[place] = best
            else:
                loss = loss + scores.loss([batch.gold[place] for place in places])
        return trees if batch.gold is None else loss


class Scores:
    """The scores of one padded group of sentences. Position 0 is the root."""

    def __init__(
        self, network: Biaffine, words: Tensor, lengths: np.ndarray, bias: Tensor | float = 0.0
    ) -> None:
        self.network, self.lengths = network, lengths
        arc, label = network.arc_width, network.label_width
        with training_precision():
            roles = functional.leaky_relu(network.roles(words), 0.1)
            roles = drop(roles, network.dropout, (len(words), 1, roles.shape[2]))
            head, dependent, *label_roles = roles.split([arc, arc, label, label], dim=2)
            query, by_distance = network.arc(dependent).split([arc, len(_DISTANCES) + 1], dim=2)
            arcs = (query @ head.transpose(1, 2)).float()  # (sentence, dependent, head)
        position = network.tensor(np.arange(words.shape[1]))
        offset = position - position[:, None]
        bucket = torch.bucketize(offset, network.tensor(_DISTANCES)).expand_as(arcs)
        arcs = arcs + by_distance.float().gather(2, bucket) * (position > 0) + bias
        impossible = (offset == 0) | (position > network.tensor(lengths)[:, None, None])
        self.arcs = arcs.masked_fill(impossible, -1e9).log_softmax(dim=2)
        self.label_roles = [functional.pad(role, (0, 1), value=1.0) for role in label_roles]
        self.sibling_roles = network.siblings(words).chunk(3, 2) if network.sibling_width else ()

    def labels(self, sentence: Tensor, head: Tensor, dependent: Tensor) -> Tensor:
        """Label scores, (arc, label), for the listed arcs."""
        heads, dependents = self.label_roles
        weights = self.network.label.weight.view(len(self.network.labels), -1)
        pairs = heads[sentence, head][:, :, None] * dependents[sentence, dependent][:, None]
        return functional.linear(pairs.flatten(1), weights.to(pairs.dtype)).float()

    def decode(self, sentence: int, arcs: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        size = self.lengths[sentence] + 1
        arcs = arcs[:size, :size].T
        if not self.network.projective:
            return k_best_nonprojective(arcs, k)
        if not self.sibling_roles:
            return k_best_projective(arcs, k)
        head, sibling, dependent = (role[sentence, :size].detach() for role in self.sibling_roles)
        siblings = (head[:, None] * sibling) @ dependent.T  # (head, sibling, dependent)
        return k_best_projective(arcs, k, siblings.cpu().numpy())

    def k_best(self, k: int) -> list[list[Candidate]]:
        arcs = self.arcs.cpu().numpy()
        if np.isnan(arcs).any():
            raise BitrerankError("The parser's weights diverged. Train with a lower learn_rate.")
        decoded = [self.decode(sentence, arcs[sentence], k) for sentence in range(len(arcs))]
        # The trees of a sentence share most of their arcs, and each arc is labelled once.
        codes = [
            np.ravel_multi_index((sentence, heads, np.arange(heads.shape[1]) + 1), arcs.shape)
            for sentence, (heads, _) in enumerate(decoded)
        ]
        distinct = np.unique(np.concatenate([code.ravel() for code in codes]))
        sentence, head, dependent = map(self.network.tensor, np.unravel_index(distinct, arcs.shape))
        best = self.labels(sentence, head, dependent).argmax(dim=1).masked_fill(head == 0, -1)
        names = np.array([*self.network.labels, ROOT], dtype=object)[best.cpu().numpy()]
        return [
            [
                Candidate(from_conll(tree), deps, score, score)
                for tree, deps, score in zip(
                    heads.tolist(),
                    names[distinct.searchsorted(code)].tolist(),
                    scores.tolist(),
                    strict=True,
                )
            ]
            for (heads, scores), code in zip(decoded, codes, strict=True)
        ]

    def loss(self, gold: list[np.ndarray]) -> Tensor:
        sentence = np.repeat(np.arange(len(gold)), self.lengths)
        dependent = np.concatenate([np.arange(length) + 1 for length in self.lengths])
        columns = np.stack([sentence, dependent, *np.concatenate(gold, axis=1)])
        which, word, head, label = self.network.tensor(columns[:, columns[2] != MISSING])
        loss = -self.arcs[which, word, head].sum() + functional.cross_entropy(
            self.labels(which, head, word), label, ignore_index=MISSING, reduction="sum"
        )
        return loss + self._margin_loss(gold) if self.sibling_roles else loss

    def _margin_loss(self, gold: list[np.ndarray]) -> Tensor:
        """How far the best rivals, each with one point per wrong head, outscore the gold trees."""
        costly = self.arcs.detach().cpu().numpy() + 1
        arcs, triples, wrong = [], [], 0
        for sentence, (heads, _) in enumerate(gold):
            if (heads == MISSING).any() or len(heads) > MAX_WORDS:
                continue
            words = np.arange(len(heads)) + 1
            costly[sentence, words, heads] -= 1
            rival = self.decode(sentence, costly[sentence], 1)[0][0]
            wrong += int((rival != heads).sum())
            for sign, tree in ((1, rival), (-1, heads)):
                arcs += [(sign, sentence, *arc) for arc in zip(words, tree, strict=True)]
                triples += [(sign, sentence, *triple) for triple in sibling_triples(tree)]
        sign, which, word, head = self.network.tensor(np.array(arcs).reshape(-1, 4)).T
        margin = wrong + (sign * self.arcs[which, word, head]).sum()
        sign, which, *places = self.network.tensor(np.array(triples).reshape(-1, 5)).T
        a, b, c = (role[which, at] for role, at in zip(self.sibling_roles, places, strict=True))
        return margin + (sign * (a * b * c).sum(dim=1)).sum()
