"""Training and scoring many variants of a reranker on sentences that are prepared once."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
import srsly
from spacy.language import Language
from spacy.util import registry, resolve_dot_names
from thinc.api import Config, fix_random_seed

from ..files import atomic_folder
from ..parsing.trees import Candidate
from ..pipeline.choosing import Chooser
from ..pipeline.conllu import scored_relation
from ..pipeline.controls import Setting
from ..pipeline.corpus import Corpus
from ..pipeline.evaluation import SYSTEMS, Evaluation
from ..pipeline.evidence import readings
from ..pipeline.lessons import Lesson
from ..pipeline.loading import find_reranker
from ..pipeline.sentences import sentence_words
from ..pipeline.target_trees import TargetParser
from ..reranking.mixing import Mix


class Material:
    """A corpus as a pipeline's reranker sees it. Without a path, the corpus it was trained on."""

    def __init__(self, nlp: Language, path: Path | None = None) -> None:
        self.nlp, self.reranker = nlp, find_reranker(nlp)
        config = nlp.config.interpolate()
        self.path = path or Path(config["paths"]["train"])
        (read,) = [Corpus(path)] if path else resolve_dot_names(config, ["corpora.train"])
        self._lessons = self.reranker.lessons(read(nlp))
        self.lessons = cache(self._in_setting)

    def _in_setting(self, setting: Setting, target_pipeline: str | None = None) -> list[Lesson]:
        translations = [lesson.evidence.instance.translation for lesson in self._lessons]
        if setting != "machine":
            docs = [example.predicted for example in Corpus(self.path, setting)(self.nlp)]
            sentences = readings(docs, [sentence_words(doc) for doc in docs])
            words, given = [each.words for each in sentences], [each.given for each in sentences]
            translations = self.reranker.gather.translating(words, given)
        trees = TargetParser(target_pipeline)(translations)
        return [
            lesson.changed(translation=translation, target_tree=tree, memo={})
            for lesson, translation, tree in zip(self._lessons, translations, trees, strict=True)
        ]


@dataclass
class Recipe:
    """A pipeline's own way to train its scorer, with some dotted settings overridden."""

    nlp: Language
    overrides: dict[str, Any]

    def _config(self, interpolate: bool) -> Config:
        text = self.nlp.config.to_str(interpolate=False)
        return Config().from_str(text, interpolate=interpolate, overrides=self.overrides)

    def train(self, lessons: Sequence[Lesson]) -> Chooser:
        reranker, config = find_reranker(self.nlp), self._config(interpolate=True)
        training = config["training"]
        fix_random_seed(training["seed"])
        parts = {name: training[name] for name in ("batcher", "optimizer")}
        made = registry.resolve({"model": config["components"][reranker.name]["model"], **parts})
        chooser = replace(reranker.chooser, model=made["model"])
        chooser.model.initialize(X=chooser.batch([each.with_gold_first() for each in lessons]))
        epochs = range(training["max_epochs"]) if training["max_epochs"] else count()
        orders = (random.sample(lessons, len(lessons)) for _ in epochs)
        batches = chain.from_iterable(map(made["batcher"], orders))
        for batch in islice(batches, training["max_steps"] or None):
            chooser.learn(batch)
            chooser.model.finish_update(made["optimizer"])
            made["optimizer"].step_schedules()
        return chooser

    def save(self, chooser: Chooser, mix: Mix, output: Path) -> None:
        """Write the pipeline with the scorer that `train` gave in place of its own."""
        reranker = find_reranker(self.nlp)
        with atomic_folder(output, marker="meta.json") as folder:
            self.nlp.to_disk(folder)
            self._config(interpolate=False).to_disk(folder / "config.cfg", interpolate=False)
            srsly.write_json(folder / "meta.json", self.nlp.meta | {"performance": {}})
            chooser.model.to_disk(folder / reranker.name / "model")
            srsly.write_json(folder / reranker.name / "cfg", reranker.cfg | {"mix": mix._asdict()})


def attempt(chooser: Chooser, mix: Mix, test: Sequence[Lesson]) -> Evaluation:
    """What is right on `test`. The oracle is that of the base parser's list."""
    rankings = chooser.rank([lesson.evidence for lesson in test], mix)
    counts = []
    for lesson, ranked in zip(test, rankings, strict=True):
        trees = lesson.evidence.candidates[0], ranked[0], lesson.closest()
        counts.append([_right(lesson, tree) for tree in trees])
    lengths = np.array([len(lesson) for lesson in test])
    right = dict(zip(SYSTEMS, np.array(counts).transpose(1, 0, 2), strict=True))
    return Evaluation(lengths, right, {"words": int(lengths.sum())})


def _right(lesson: Lesson, tree: Candidate) -> tuple[int, int]:
    words = np.flatnonzero(lesson.gold == tree.heads).tolist()
    same = (scored_relation(tree.deps[i]) == scored_relation(lesson.deps[i]) for i in words)
    return len(words), sum(same)


def pooled(folds: Sequence[Evaluation]) -> Evaluation:
    lengths = np.concatenate([fold.lengths for fold in folds])
    right = {name: np.concatenate([fold.right[name] for fold in folds]) for name in SYSTEMS}
    return Evaluation(lengths, right, {"words": int(lengths.sum())})


def row(found: Evaluation, none: Evaluation, shuffled: Evaluation, **names: Any) -> dict[str, Any]:
    """A result with its gains over the base parser and over its two controls."""
    return {
        **names,
        **{system: found.scores(system) for system in SYSTEMS},
        "gain": found.gain(found.right["base"]),
        "none": found.gain(none.right["reranked"]),
        "shuffled": found.gain(shuffled.right["reranked"]),
    }
