"""The contextual scorer: a tree's arcs, labels, siblings, grandparents and subtrees, in context.

A BiLSTM reads the encoder's vector of each word together with the target words around its
partner, so both ends of an arc bring their translation. An arc also sees how its two partners
relate, and a subtree whether it is one span in the translation and, with `agreement`, in the
translator's derivation. Besides the margin loss on whole trees, arcs and labels learn to pick each
word's head and relation, as the graph parser's do.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import BitrerankError
from ..networks import Network, drop, training_precision
from ..parsing.biaffine import GROUP_CELLS, MISSING, Biaffine, Scores, conll_heads
from ..parsing.bilstm import BiLSTM, Sequences
from ..parsing.padding import padded_groups
from ..parsing.parts import LAST, NOBODY, tree_parts
from ..parsing.pieces import MAX_WORDS
from ..parsing.trees import ROOT, UNSPECIFIED
from .agreement import Agreement
from .bilingual import ORDERS, RELATIONS, SPANS, Image, content_links, image
from .instances import Batch, Instance
from .partners import PartnerEmbedder
from .search import Tables, search


@dataclass
class Sizes:
    width: int
    depth: int
    arc_width: int
    label_width: int
    #: Of the sibling, grandparent and subtree scores. With 0, only arcs and labels count.
    rank: int
    target_width: int
    dropout: float
    word_dropout: float
    translation_dropout: float
    #: Whether subtrees are compared with the translator's derivation.
    agreement: bool = False


class ContextualScorer(Network):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes

    def start(self, batch: Batch, inputs: int) -> None:
        """Start afresh, with the labels of these training sentences."""
        labels = {dep for each in batch.instances for deps in each.deps for dep in deps}
        trees = [each.target_tree for each in batch.instances if each.target_tree]
        memory = {
            "inputs": inputs,
            "labels": sorted(labels - {ROOT, ""}) or [UNSPECIFIED],
            "target": PartnerEmbedder.first_memory(batch.target_lang, trees),
        }
        if self.sizes.agreement:
            memory["constituents"] = Agreement.common_labels(batch.instances)
        self.remember(memory)

    def remember(self, memory: dict[str, Any]) -> None:
        super().remember(memory)
        sizes, width = self.sizes, self.sizes.width
        if sizes.agreement != ("constituents" in memory):
            raise BitrerankError(
                f"The scorer was trained {'without' if sizes.agreement else 'with'} agreement, and "
                "its config says otherwise. Change the setting back, or train it again."
            )
        self.numbers = {label: number for number, label in enumerate(memory["labels"])}
        self.norm = nn.LayerNorm(memory["inputs"], elementwise_affine=False)
        self.source = nn.Linear(memory["inputs"], width)
        if sizes.target_width:
            self.target = PartnerEmbedder(
                memory["target"], sizes.target_width, width, sizes.dropout
            )
        self.context = BiLSTM(width, width, sizes.depth, sizes.dropout)
        self.biaffine = Biaffine(sizes.arc_width, sizes.label_width, 0, True, sizes.dropout)
        self.biaffine.remember({"inputs": width, "labels": memory["labels"]})
        self.pairs = nn.Linear(width, 2 * (ORDERS + len(RELATIONS)) + len(SPANS))
        self.roles = nn.Linear(width, 10 * max(sizes.rank, 1))
        nn.init.zeros_(self.pairs.weight)
        nn.init.zeros_(self.pairs.bias)
        if sizes.agreement:
            self.agreement = Agreement(memory["constituents"], width)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        instances = batch.instances
        ends = np.cumsum([len(each.words) for each in instances])
        rows = np.split(np.arange(ends[-1]), ends[:-1])
        # Tables grow with the square of a sentence, so the trees of a huge one all score 0.
        short = [place for place, own in enumerate(rows) if len(own) <= MAX_WORDS]
        scores = [vectors.new_zeros(len(each.heads)) for each in instances]
        loss = 0 * vectors[:1, 0]
        if short:
            images = {place: self._image(instances[place], batch) for place in short}
            words = self._encode(vectors, instances, rows, images)
        for places, padded, lengths in padded_groups([rows[place] for place in short], GROUP_CELLS):
            places = [short[place] for place in places]
            group = _Group(self, words[self.tensor(padded)], lengths, [images[p] for p in places])
            searched, found = group.score([instances[place] for place in places])
            for place, instance, own in zip(places, searched, found, strict=True):
                instances[place], scores[place] = instance, own
            if torch.is_grad_enabled():
                loss = loss + group.loss(searched)
        return torch.cat([*scores, loss] if torch.is_grad_enabled() else scores)

    def _image(self, instance: Instance, batch: Batch) -> Image:
        """Training hides some translations, so that the scorer can do without."""
        if torch.is_grad_enabled() and torch.rand(()) < self.sizes.translation_dropout:
            found, constituents = image(instance, []), None
        else:
            if "image" not in instance.memo:
                links = content_links(instance, batch.source_lang, batch.target_lang)
                instance.memo["image"] = image(instance, links)
            found, constituents = instance.memo["image"], instance.translation.constituents
        if self.sizes.agreement:
            return found._replace(spans=self.agreement.divide(found.spans, constituents))
        return found

    def _encode(
        self,
        vectors: Tensor,
        instances: list[Instance],
        rows: list[np.ndarray],
        images: dict[int, Image],
    ) -> Tensor:
        with training_precision():
            source = self.source(drop(self.norm(vectors), self.sizes.dropout / 2)).float()
        words = drop(source, self.sizes.word_dropout, (len(source), 1))
        own = [rows[place] for place in images]
        if self.sizes.target_width:
            partners = [each.partners for each in images.values()]
            target = self.target([instances[place] for place in images], partners)
            words = words.index_add(0, self.tensor(np.concatenate(own)), target)
        return self.context(words, Sequences(own)) if self.sizes.depth else words


class _Group:
    """The tables of one padded group of sentences. Position 0 is the root."""

    def __init__(
        self, network: ContextualScorer, words: Tensor, lengths: np.ndarray, images: list[Image]
    ) -> None:
        self.network, self.lengths, self.images = network, lengths, images
        words = torch.cat([network.biaffine.root.expand(len(words), 1, -1), words], dim=1)
        count, size, _ = words.shape
        padded = np.zeros((3, count, size, size), np.int64)
        for place, each in enumerate(images):
            padded[:, place, : len(each.spans), : len(each.spans)] = each[1:]
        orders, relations, self.spans = network.tensor(padded)
        with training_precision():
            pairs, roles = network.pairs(words).float(), network.roles(words).float()
        *ends, self.by_span = pairs.split([ORDERS, len(RELATIONS)] * 2 + [len(SPANS)], dim=2)
        if network.sizes.agreement:
            self.by_span = network.agreement(words, self.by_span)
        bias = ends[0].gather(2, orders) + ends[1].gather(2, relations)
        bias = bias + (ends[2].gather(2, orders.mT) + ends[3].gather(2, relations.mT)).mT
        self.first_order = Scores(network.biaffine, words, lengths, bias)
        roles = drop(roles.unflatten(2, (10, -1)), network.sizes.dropout / 2)
        if not network.sizes.rank:
            roles, self.by_span = 0 * roles, 0 * self.by_span
        self.triples = roles[:, :, :6].unflatten(2, (2, 3))
        subtree = roles[:, :, 6:].transpose(1, 2)  # (sentence, role, position, rank)
        self.edges = subtree[:, :2] @ subtree[:, 2:].mT / roles.shape[3] ** 0.5

    def score(self, instances: list[Instance]) -> tuple[list[Instance], tuple[Tensor, ...]]:
        """The instances with the trees that they pull for, and the scores of all their trees."""
        trees = self._search(instances)
        shape = (len(trees), *[self.spans.shape[1] + 1] * (LAST + 2))
        codes = []
        for sentence, own in enumerate(trees):
            parts = np.moveaxis(tree_parts(own)[:, :, : LAST + 1], 2, 0)
            words = np.arange(own.shape[1]) + 1
            codes.append(np.ravel_multi_index((sentence, words, *parts), shape, mode="wrap"))
        # A sentence's trees have most of their parts in common, and each is scored once.
        distinct, inverse = np.unique(np.concatenate(codes, axis=None), return_inverse=True)
        parts = np.array(np.unravel_index(distinct, shape))
        _, first, arcs = np.unique(distinct // np.prod(shape[3:]), True, True)
        sentence, word, head = self.network.tensor(parts[:3, first])
        with torch.no_grad():
            # Under the margin loss, labels would learn to tell wrong arcs and not each other.
            labels = self.first_order.labels(sentence, head, word).log_softmax(dim=1)
            labels *= (head > 0)[:, None]
        arcs = arcs[inverse]
        instances, numbers = self._label(instances, trees, arcs, labels.cpu().numpy())
        parts[1:][parts[1:] == shape[1] - 1] = NOBODY  # which was wrapped round
        tensor = self.network.tensor
        scores = self._part_scores(*tensor(parts)).index_select(0, tensor(inverse))
        # A label that training never saw scores as the least likely one.
        labels = torch.cat([labels, labels.amin(dim=1, keepdim=True)], dim=1)
        scores = scores + labels[tensor(arcs), tensor(numbers)]
        counts = [len(own) for own in trees]
        owners = tensor(np.arange(sum(counts)).repeat(self.lengths.repeat(counts)))
        return instances, scores.new_zeros(sum(counts)).index_add(0, owners, scores).split(counts)

    def _part_scores(self, sentence: Tensor, word: Tensor, *parts: Tensor) -> Tensor:
        head, sibling, grandparent, first, last = parts
        scores = self.first_order.arcs[sentence, word, head]
        scores = scores + self.edges[sentence, 0, word, first] + self.edges[sentence, 1, word, last]
        scores = scores + self.by_span[sentence, word, self.spans[sentence, first, last]]
        roles, start = self.triples.flatten(0, 3), sentence * self.triples.shape[1]
        for kind, third in enumerate((sibling, grandparent)):
            a, b, c = (
                roles.index_select(0, (start + at.clamp(min=0)) * 6 + kind * 3 + role)
                for role, at in enumerate((word, head, third))
            )
            scores = scores + (a * b * c).sum(dim=1) * (third != NOBODY)
        return scores

    def _search(self, instances: list[Instance]) -> list[np.ndarray]:
        """Each sentence's listed trees and then its pulled ones, counted as in CoNLL."""
        tensors = self.first_order.arcs, self.triples, self.edges, self.by_span
        arcs, triples, edges, by_span = (each.detach().cpu().numpy() for each in tensors)
        if np.isnan(arcs).any():
            raise BitrerankError("The scorer's weights diverged. Train with a lower learn_rate.")
        trees = []
        for at, instance in enumerate(instances):
            listed, size = conll_heads(instance.heads), len(instance.words) + 1
            found = []
            for pull in instance.pulls:
                pulled = arcs[at, :size, :size].copy()
                pulled[1:, 1:] += pull.arcs
                pulled[1:, 0] += pull.arcs.diagonal()
                others = triples[at], edges[at], by_span[at], self.images[at].spans
                tables = Tables(pulled, *map(np.ascontiguousarray, others))
                found.append(search(tables, listed, pull.projective))
            trees.append(np.vstack([listed, *found]))
        return trees

    def _label(
        self, instances: list[Instance], trees: list[np.ndarray], arcs: np.ndarray, by_arc: Any
    ) -> tuple[list[Instance], np.ndarray]:
        """Label the pulled trees. Also returns the label number of every word of every tree."""
        known = self.network.numbers
        names = np.array(list(known), dtype=object)
        labelled, numbers = [], []
        bounds = np.cumsum([own.size for own in trees])
        for instance, own, rows in zip(instances, trees, np.split(arcs, bounds), strict=False):
            rows, count = rows.reshape(own.shape), len(instance.heads)
            listed = np.array([[known.get(dep, len(known)) for dep in t] for t in instance.deps])
            numbers.append(listed)
            deps, words = list(instance.deps), np.arange(own.shape[1])
            for pull, tree, row in zip(instance.pulls, own[count:], rows[count:], strict=True):
                has_arc = own[:count] == tree
                usual = listed[has_arc.argmax(axis=0), words][:, None] == np.arange(len(known))
                best = (by_arc[row] + pull.labels * usual * has_arc.any(axis=0)[:, None]).argmax(1)
                numbers.append(best)
                deps.append(np.where(tree, names[best], ROOT).tolist())
            heads = np.where(own, own - 1, words)
            labelled.append(replace(instance, heads=heads, deps=deps, pulls=[]))
        return labelled, np.concatenate(numbers, axis=None)

    def loss(self, instances: list[Instance]) -> Tensor:
        gold = []
        for instance in instances:
            assert instance.gold is not None
            heads = np.array(instance.gold.heads)
            labels = [self.network.numbers.get(dep, MISSING) for dep in instance.gold.deps]
            gold.append(np.array([conll_heads(heads), labels]))
        return self.first_order.loss(gold)
