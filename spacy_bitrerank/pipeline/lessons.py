"""Turning training examples into scored choices for the reranker, once per sentence."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import srsly
from spacy.attrs import DEP, HEAD, ORTH, SENT_START
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import BitrerankError
from ..parsing.biaffine import MISSING
from ..reranking.instances import Instance
from . import records
from .evidence import Evidence, Gatherer, readings
from .gold import gold_trees


@dataclass
class Lesson:
    key: bytes
    evidence: Evidence
    gold: np.ndarray

    def errors(self, heads: np.ndarray) -> np.ndarray:
        """The number of wrong heads in each tree."""
        return ((heads != self.gold) & (self.gold != MISSING)).sum(axis=1)

    def with_gold_first(self) -> Instance:
        """Where the gold tree is incomplete, the closest candidate stands in for it."""
        instance = self.evidence.instance
        closest = instance.heads[self.errors(instance.heads).argmin()]
        gold = closest if MISSING in self.gold else self.gold
        return replace(instance, heads=np.vstack([gold, instance.heads]))


class Lessons:
    """Remembers its results, so that the parser and the translator do not run every epoch."""

    def __init__(self, gather: Gatherer) -> None:
        self._gather = gather
        self._known: dict[bytes, list[Lesson]] = {}

    def __call__(self, examples: Sequence[Example], upstream: list[str]) -> list[Lesson]:
        keys = [_key(example) for example in examples]
        new = {key: eg for key, eg in zip(keys, examples, strict=True) if key not in self._known}
        self._known |= zip(new, self._prepare(list(new.values()), upstream), strict=True)
        return [lesson for key in keys for lesson in self._known[key]]

    def _prepare(self, examples: list[Example], upstream: list[str]) -> list[list[Lesson]]:
        for example in examples:
            if _has_translation(example.reference) and not _has_translation(example.predicted):
                raise BitrerankError(
                    f"{example.reference.text!r} has a translation on example.reference, which the "
                    "pipeline never sees. Set it on example.predicted, or read the corpus with "
                    "spacy_bitrerank.Corpus.v1."
                )
        # The components before the reranker are frozen in training, so nothing has run them.
        unparsed = [eg.predicted.copy() for eg in examples if not _has_candidates(eg)]
        for name in upstream if unparsed else ():
            component = self._gather.nlp.get_pipe(name)
            pipe = getattr(component, "pipe", None)
            unparsed = list(pipe(unparsed) if pipe else map(component, unparsed))
        parsed = iter(unparsed)
        examples = [eg if _has_candidates(eg) else Example(next(parsed), eg.y) for eg in examples]
        trees = [[t for t in gold_trees(eg) if (t.heads != MISSING).any()] for eg in examples]
        docs = [example.predicted for example in examples]
        sentences = readings(docs, [[tree.words for tree in own] for own in trees])
        found = zip(sentences, self._gather(docs, sentences, upstream), strict=True)
        return [
            [
                Lesson(sentence.key, evidence, tree.heads)
                for tree, (sentence, evidence) in zip(own, found, strict=False)
            ]
            for own in trees
        ]


def _has_translation(doc: Doc) -> bool:
    return any(map(records.has_translation, records.stored(doc, records.GIVEN)))


def _has_candidates(example: Example) -> bool:
    given = records.stored(example.predicted, records.GIVEN)
    covered = sum(len(record["offsets"]) for record in given if "candidates" in record)
    return covered >= sum(not token.is_space for token in example.predicted)


def _key(example: Example) -> bytes:
    digest = hashlib.sha256(srsly.msgpack_dumps(records.stored(example.predicted, records.GIVEN)))
    digest.update(example.predicted.to_array([ORTH, SENT_START]).tobytes())
    digest.update(example.reference.to_array([ORTH, HEAD, DEP]).tobytes())
    return digest.digest()
