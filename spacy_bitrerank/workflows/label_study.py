"""Building, tuning and measuring many systems of one corpus, which differ only in their labels."""

import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ..files import read_lines, write_text
from ..scfg import metrics
from ..scfg.extraction.settings import Settings
from ..scfg.jobs import Job, open_job
from ..scfg.labels.options import Step
from ..scfg.labels.properties import measure
from ..scfg.table import RULES
from ..translation.builtin import Engine
from ..translation.protocols import Words
from ..translation.selection import Selection
from ..translation.system import System
from ..translation.training import Normalised, Recipe, build_system, normalise
from ..translation.tuning import Tuning, tune_system
from ..translation.weights import DEFAULT_WEIGHTS
from . import mt
from .decoding import Decoding
from .label_stats import chart_properties, out_of_order, reachable

_RECIPE = Recipe(selection=Selection(per_source=40, min_gapped=2, rare_words=2), lm_order=4)
#: Reachability is searched for without pruning, so only for short sentences.
_REACH_WORDS = 12
#: The sentences whose charts are counted.
_CHARTS = 100
_POPS, _TUNING_POPS = 50, 20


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
    #: Sentences of the dev set to tune on, others of it to choose by, and those of the test set.
    tuning: int = 500
    choosing: int = 500
    testing: int = 1000
    rounds: int = 5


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

    def test(self, source: str | Path, references: str | Path) -> Text:
        whole = self.read(source, references)
        return whole.take(_spread(range(len(whole.lines)), self.sizes.testing))

    def built(self, arm: Arm) -> dict[str, Any]:
        """Build and tune a system, and measure its grammar."""
        recipe = replace(_RECIPE, extraction=arm.extraction, relabelling=arm.steps)

        def build(job: Job) -> dict[str, Any]:
            untuned, extracted = build_system(job, self.normalised, recipe)
            system = self._tuned(job, untuned, 0)
            mt.publish_system(untuned, system, self.corpus.source_segmenter, self.system(arm))
            return {
                "pairs": extracted.about["pairs"],
                "relabelling": extracted.about.get("relabelling", []),
                "grammar": asdict(measure(job, extracted.parts[RULES])),
                "selected_rules": len(system.grammar),
            }

        inputs = self.normalised.chunks, recipe, self.sizes.rounds, self.dev[0]
        return self._once(arm, "grammar", inputs, build)

    def on_dev(self, arm: Arm) -> dict[str, Any]:
        """Translate the sentences that are for choosing."""

        def translate(_job: Job) -> dict[str, Any]:
            return self._translated(System.load(self.system(arm)), self.dev[1])

        return self._once(arm, "dev", (self.built(arm)["stamp"], self.dev[1]), translate)

    def tested(self, arm: Arm, test: Text, seed: int = 0) -> dict[str, Any]:
        """Translate a test set. Any seed but 0 tunes the system again, from the beginning."""

        def translate(job: Job) -> dict[str, Any]:
            if seed:
                return self._translated(self._tuned(job, self.system(arm), seed), test)
            system = System.load(self.system(arm))
            decoding = _decoding(system)
            chart = chart_properties([decoding.decode(s) for s in _spread(test.sources, _CHARTS)])
            reach = reachable(decoding, test.sources, test.references, _REACH_WORDS, job.resources)
            return {
                "chart": asdict(chart),
                "reach": asdict(reach),
                **self._translated(system, test),
            }

        return self._once(arm, f"test{seed}", (self.built(arm)["stamp"], test), translate)

    def system(self, arm: Arm) -> Path:
        return self.output / re.sub(r"[, ]+", "-", arm.name) / "system"

    def _once(
        self, arm: Arm, name: str, inputs: tuple, work: Callable[[Job], dict[str, Any]]
    ) -> dict[str, Any]:
        path = self.system(arm).with_name(f"{name}.json")
        # A stored file is named after its content.
        stamp = self.job.store(repr(inputs).encode()).name
        if not path.exists() or json.loads(path.read_bytes())["stamp"] != stamp:
            with open_job(path, self.job.resources) as job, write_text(path) as file:
                json.dump({"name": arm.name, "stamp": stamp, **work(job)}, file, indent=1)
        return json.loads(path.read_bytes())

    def _tuned(self, job: Job, folder: Path, seed: int) -> System:
        sources, references = self.dev[0].sources, [[words] for words in self.dev[0].references]
        tuning = Tuning(rounds=self.sizes.rounds, seed=seed, pop_limit=_TUNING_POPS)
        weights, _ = tune_system(job, folder, sources, references, tuning, DEFAULT_WEIGHTS)
        return replace(System.load(folder), weights=weights)

    def _translated(self, system: System, text: Text) -> dict[str, Any]:
        decoding, began = _decoding(system), time.process_time()
        sources = self.job.resources.progress(text.sources, "Translating")
        best = [decoding.decode(s, details=False).hypotheses[0].translation for s in sources]
        seconds, lines = time.process_time() - began, [translation.text for translation in best]
        [scores] = metrics.score([text.lines], [lines], metrics=["bleu"]).systems
        return {
            "bleu": scores["BLEU"].score.value,
            "words_per_second": sum(map(len, text.sources)) / seconds,
            "out_of_order": out_of_order((each.tokens for each in best), text.references).share,
            "lines": lines,
        }


def _decoding(system: System) -> Decoding:
    return Decoding(Engine(system, _POPS))


def _spread(items: Sequence[Any], size: int) -> list[Any]:
    size = min(size, len(items))
    return [items[number * len(items) // size] for number in range(size)]
