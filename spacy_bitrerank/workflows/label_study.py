"""Building, tuning and measuring many systems of one corpus, which differ only in their labels."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ..files import read_lines, write_text
from ..scfg import metrics
from ..scfg.extraction.settings import Settings
from ..scfg.jobs import Job
from ..scfg.labels.options import Step
from ..scfg.labels.properties import measure
from ..scfg.table import RULES
from ..translation.builtin import Engine
from ..translation.protocols import Words
from ..translation.selection import Selection
from ..translation.system import System
from ..translation.training import Normalised, Recipe, build_system, normalise
from ..translation.tuning import Tuning, tune_system
from . import mt
from .decoding import Decoded, Decoding
from .label_stats import chart_properties, out_of_order, reachable

RESULT = "result.json"
_RECIPE = Recipe(selection=Selection(per_source=40, min_gapped=2, rare_words=2), lm_order=4)
#: Reachability is searched for without pruning, so only for short sentences.
_REACH_WORDS = 12


class Arm(NamedTuple):
    name: str
    extraction: Settings
    steps: Sequence[Step] = ()
    #: How many times it is tuned, each with another seed.
    runs: int = 1


class Text(NamedTuple):
    sources: Sequence[Words]
    references: Sequence[Words]
    #: The references as they were written.
    lines: Sequence[str]

    def take(self, rows: Sequence[int]) -> "Text":
        return Text(*([column[row] for row in rows] for column in self))  # type: ignore[arg-type]


class Sizes(NamedTuple):
    #: Sentences of the dev set to tune on, and others of it to choose by.
    tuning: int = 500
    choosing: int = 1000
    rounds: int = 6


@dataclass(frozen=True)
class Study:
    """The corpus is parsed once, with fine labels, which an arm without `keep_tags` shortens."""

    job: Job
    corpus: mt.Corpus
    #: Each arm gets a folder here, and is not run again while that answers for it.
    output: Path
    sizes: Sizes = Sizes()

    @cached_property
    def normalised(self) -> Normalised:
        corpus = replace(self.corpus, labels="fine")
        prepared = mt.prepare(self.job, corpus, mt.find_parsers(corpus, Settings()))
        found = normalise(self.job, prepared.bitext)
        return found._replace(reading=found.reading._replace(tagged=(True, True)))

    @cached_property
    def dev(self) -> tuple[Text, Text]:
        """To tune on and to choose by: two even samples, with no sentence in both."""
        whole = self.read(*self.corpus.dev)
        tuning = _spread(range(len(whole.lines)), self.sizes.tuning)
        rest = sorted(set(range(len(whole.lines))) - set(tuning)) or tuning
        return whole.take(tuning), whole.take(_spread(rest, self.sizes.choosing))

    def read(self, source: str | Path, references: str | Path) -> Text:
        files = zip(mt.read_dev([source, references]), self.corpus.tokenizers(), strict=True)
        sources, targets = (mt.sentences(self.job, *file, words) for file, words in files)
        return Text(sources, targets, list(read_lines(references))[: len(targets)])

    def result(
        self, arm: Arm, test: Text | None = None, start: Mapping[str, float] | None = None
    ) -> dict[str, Any]:
        """With a test set, the translations of each run, and else BLEU on the dev set.

        With `start`, tuning begins at those weights and has half the rounds.
        """
        folder = self.output / arm.name.replace(", ", "-").replace(" ", "-")
        text, recipe = test or self.dev[1], replace(_RECIPE, extraction=arm.extraction)
        recipe = replace(recipe, relabelling=arm.steps)
        # A stored file is named after its content.
        about = self.normalised.chunks, recipe, arm.runs, self.sizes, self.dev[0], text, start
        stamp = self.job.store(repr(about).encode()).name
        if (folder / RESULT).exists():
            known = json.loads((folder / RESULT).read_bytes())
            if known["stamp"] == stamp:
                return known
        untuned, extracted = build_system(self.job, self.normalised, recipe)
        system = System.load(untuned)
        found = {
            "name": arm.name,
            "stamp": stamp,
            "pairs": extracted.about["pairs"],
            "relabelling": extracted.about.get("relabelling", []),
            "grammar": asdict(measure(self.job, extracted.parts[RULES])),
            "selected_rules": len(system.grammar),
            "runs": list(self._runs(untuned, system, arm.runs, text, start)),
        }
        system = replace(system, weights=found["runs"][0]["weights"])
        mt.publish_system(untuned, system, self.corpus.source_segmenter, folder / "system")
        with write_text(folder / RESULT) as file:
            json.dump(found, file, ensure_ascii=False, indent=1)
        return found

    def _runs(
        self, folder: Path, system: System, runs: int, text: Text, start: Mapping[str, float] | None
    ) -> Iterator[dict[str, Any]]:
        dev, rounds = self.dev[0], self.sizes.rounds // (2 if start else 1)
        references = [[words] for words in dev.references]
        for seed in range(runs):
            tuning = Tuning(rounds=rounds, seed=seed)
            weights, history = tune_system(self.job, folder, dev.sources, references, tuning, start)
            decoding = Decoding(Engine(replace(system, weights=weights), tuning.pop_limit))
            began = time.process_time()
            results = self._decode(decoding, text.sources, details=False)
            seconds = time.process_time() - began
            best = [result.hypotheses[0].translation for result in results]
            lines = [translation.text for translation in best]
            scores = metrics.score([text.lines], [lines], metrics=["bleu"]).systems[0]
            run = {
                "weights": weights,
                "history": history,
                "bleu": next(iter(scores.values())).score.value,
                "words_per_second": sum(map(len, text.sources)) / seconds,
                "out_of_order": out_of_order((t.tokens for t in best), text.references).share,
                "lines": lines,
            }
            if not (seed or start):
                sample = _spread(text.sources, 100)
                run["chart"] = asdict(chart_properties(self._decode(decoding, sample, True)))
                reach = reachable(decoding, *text[:2], _REACH_WORDS, self.job.resources)
                run["reachability"] = asdict(reach)
            yield run

    def _decode(self, decoding: Decoding, sources: Sequence[Words], details: bool) -> list[Decoded]:
        sentences = self.job.resources.progress(sources, "Translating")
        return [decoding.decode(words, details=details) for words in sentences]


def _spread(items: Sequence[Any], size: int) -> list[Any]:
    size = min(size, len(items))
    return [items[number * len(items) // size] for number in range(size)]
