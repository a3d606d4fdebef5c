"""The processor time of each stage of a pipeline, without that of the stages that it calls."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

CANDIDATES, TRANSLATION, SCORING, OTHER = "k-best candidates", "translation", "scoring", "other"


class Stages:
    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self._thread = threading.local()

    def watch(self, nlp: Any) -> None:
        from spacy_bitrerank.pipeline.choosing import Chooser
        from spacy_bitrerank.pipeline.graph_parser import GraphParser
        from spacy_bitrerank.pipeline.translating import Translating

        nlp.make_doc = self.timed("tokenizer", nlp.make_doc)
        for name, component in nlp.pipeline:
            if hasattr(component, "pipe"):
                component.pipe = self.timed_stream(name, component.pipe)
            # What `nlp(text)` comes to: a component's `__call__` cannot be replaced.
            for method in "predict", "set_annotations":
                if hasattr(component, method):
                    setattr(component, method, self.timed(name, getattr(component, method)))
        for stage, owner, method in (
            (CANDIDATES, GraphParser, "k_best"),
            (TRANSLATION, Translating, "__call__"),
            (TRANSLATION, Translating, "translate"),
            (SCORING, Chooser, "rank"),
        ):
            setattr(owner, method, self.timed(stage, getattr(owner, method)))

    def timed(self, stage: str, function: Callable) -> Callable:
        def run(*arguments: Any, **options: Any) -> Any:
            callers = vars(self._thread).setdefault("callers", [])
            callers.append(stage)
            start = time.thread_time()
            try:
                return function(*arguments, **options)
            finally:
                seconds = time.thread_time() - start
                self.seconds[callers.pop()] += seconds
                if callers:
                    self.seconds[callers[-1]] -= seconds

        return run

    def timed_stream(self, stage: str, function: Callable) -> Callable:
        def run(*arguments: Any, **options: Any) -> Iterator:
            stream, end = iter(self.timed(stage, function)(*arguments, **options)), object()
            step = self.timed(stage, next)
            while (item := step(stream, end)) is not end:
                yield item

        return run
