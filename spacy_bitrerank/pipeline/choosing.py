"""Choosing a sentence's tree with a scorer: ranking, learning, and tuning the mix on dev."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import Model

from ..parsing.pieces import MAX_WORDS
from ..parsing.trees import Candidate
from ..reranking.instances import Batch, Instance, Pull
from ..reranking.margin import margin_loss
from ..reranking.mixing import BETAS, Mix, choose_mix
from ..reranking.prior import RELABEL_COST, arc_scores
from .evidence import Evidence
from .lessons import Lesson
from .listening import read_vectors

#: None is no search, unless a bundle does the work: then it is the bundle's own setting.
Search = Literal["projective", "nonprojective", False] | None
SENTENCES_AT_ONCE = 64
#: Each takes a search through dev. Towards 1, a small step changes the base's weight the most.
_SEARCHED_BETAS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.94, 0.97, 1.0)


@dataclass
class Chooser:
    model: Model
    batch: Callable[[list[Instance]], Batch]
    margin: float
    search: Search

    def rank(self, evidence: Sequence[Evidence], mix: Mix) -> list[list[Candidate]]:
        """Each sentence's trees, best first. The search may add one, or relabel one."""
        return [ranked for (ranked,) in self._rank(self._encoded(evidence), [mix])]

    def tune(self, dev: Sequence[Lesson], beta: float | None = None) -> Mix:
        """The mix, with this beta or any, under which dev has the fewest wrong heads."""
        evidence = self._encoded([lesson.evidence for lesson in dev])
        mix = choose_mix(
            [scores for _, scores in self._score([each.instance for each in evidence])],
            [each.base_scores for each in evidence],
            [lesson.errors(lesson.evidence.instance.heads) for lesson in dev],
            BETAS if beta is None else [beta],
        )
        if not self.search or beta is not None:
            return mix
        mixes = [mix._replace(beta=each) for each in _SEARCHED_BETAS]
        wrong = sum(
            lesson.errors(np.array([ranked[0].heads for ranked in own]))
            for lesson, own in zip(dev, self._rank(evidence, mixes), strict=True)
        )
        return mixes[np.argmin(wrong)]

    def learn(self, lessons: Sequence[Lesson], docs: list[Doc] | None = None) -> float:
        """Add the gradient of the margin loss. The search finds each sentence one more rival."""
        instances = [lesson.with_gold_first() for lesson in lessons]
        for lesson, instance in zip(lessons, instances, strict=True):
            if self._searches(instance):
                instance.pulls = [self._pull(self.margin * lesson.wrong_arcs(), 0.0)]
        batch = replace(self.batch(instances), docs=docs)
        output, backprop = self.model.begin_update(batch)
        output = self.model.ops.to_numpy(output)
        found = [
            margin_loss(scores, lesson.errors(instance.heads), self.margin)
            for lesson, instance, scores in zip(
                lessons, batch.instances, batch.split(output), strict=True
            )
        ]
        margins = np.concatenate([gradient for _, gradient in found])
        own_loss = output[len(margins) :]
        gradient = np.append(margins, np.ones_like(own_loss)) / len(lessons)
        backprop(self.model.ops.xp.asarray(gradient))
        return sum(loss for loss, _ in found) + float(own_loss.sum())

    def _encoded(self, evidence: Sequence[Evidence]) -> Sequence[Evidence]:
        """Sentences are scored a few at a time, but a scorer's encoder reads each Doc once."""
        if "tok2vec" not in self.model.ref_names:
            return evidence
        unread = [each.instance for each in evidence if each.instance.vectors is None]
        vectors = iter(read_vectors(self.model.get_ref("tok2vec"), unread))
        return [
            replace(each, instance=replace(each.instance, vectors=next(vectors)))
            if each.instance.vectors is None
            else each
            for each in evidence
        ]

    def _searches(self, instance: Instance) -> bool:
        return bool(self.search) and len(instance.words) <= MAX_WORDS

    def _pull(self, arcs: np.ndarray, labels: float) -> Pull:
        return Pull(arcs, labels, self.search == "projective")

    def _score(self, instances: list[Instance]) -> list[tuple[Instance, np.ndarray]]:
        scored: list[tuple[Instance, np.ndarray]] = []
        for some in minibatch(instances, SENTENCES_AT_ONCE):
            batch = self.batch(some)
            scores = self.model.ops.to_numpy(self.model.predict(batch)).astype(float)
            scored += zip(batch.instances, batch.split(scores), strict=True)
        return scored

    def _rank(self, evidence: Sequence[Evidence], mixes: list[Mix]) -> list[list[list[Candidate]]]:
        """For each sentence, its ranking under each mix. The mixes differ only in beta."""
        spread = mixes[0].base_spread
        rankings = []
        for some in minibatch(evidence, SENTENCES_AT_ONCE):
            instances, priors = [], []
            for each in some:
                instance, prior = each.instance, np.zeros(0)
                if self._searches(instance) and not each.is_closed:
                    prior = arc_scores(instance.heads, each.base_scores, spread)
                    weights = [mix.base_weight for mix in mixes if mix.beta]
                    pulls = [self._pull(w * prior, w * RELABEL_COST * spread) for w in weights]
                    instance = replace(instance, pulls=pulls)
                instances.append(instance)
                priors.append(prior)
            for each, prior, scored in zip(some, priors, self._score(instances), strict=True):
                rankings.append(_rankings(each.candidates, prior, *scored, mixes))
        return rankings


def _rankings(
    listed: list[Candidate],
    prior: np.ndarray,
    instance: Instance,
    scores: np.ndarray,
    mixes: list[Mix],
) -> list[list[Candidate]]:
    scored = [tree[:3] + (own,) for tree, own in zip(listed, scores.tolist(), strict=False)]
    best = max(tree.base_score for tree in listed)
    pulled, rankings = iter(range(len(listed), len(scores))), []
    for mix in mixes:
        trees = scored
        if mix.beta and (place := next(pulled, None)) is not None:
            heads = instance.heads[place].tolist()
            estimate = best + min(prior[np.arange(len(heads)), heads].sum(), -1e-6)
            base = next((tree.base_score for tree in listed if tree.heads == heads), estimate)
            trees = [tree for tree in scored if tree[0] != heads]
            trees.append((heads, instance.deps[place], float(base), float(scores[place])))
        ranked = [Candidate(h, d, base, mix(own, base), own) for h, d, base, own in trees]
        rankings.append(sorted(ranked, key=lambda tree: -tree.score))
    return rankings
