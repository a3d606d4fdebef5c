"""Turning training examples into scored choices for the reranker, once per sentence."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import srsly
from spacy.attrs import DEP, HEAD, ORTH, POS, SENT_START, SPACY, TAG
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import BitrerankError
from ..parsing.biaffine import MISSING
from ..parsing.trees import Candidate, find_fault
from ..reranking.instances import Instance
from . import records
from .evidence import Evidence, Gatherer, readings
from .gold import gold_trees
from .listening import TRF_DATA

#: Of the examples that `initialize` did not see, which may be an endless stream, so many are kept.
MAX_STREAMED = 20_000


@dataclass
class Lesson:
    key: bytes
    evidence: Evidence
    gold: np.ndarray
    #: "" where a label is not annotated.
    deps: list[str]

    def __len__(self) -> int:
        return len(self.gold)

    def errors(self, heads: np.ndarray) -> np.ndarray:
        """The number of wrong heads in each tree."""
        return ((heads != self.gold) & (self.gold != MISSING)).sum(axis=1)

    def wrong_arcs(self) -> np.ndarray:
        """(word, head): whether that head is wrong."""
        gold = self.gold[:, None]
        return (np.arange(len(gold)) != gold) & (gold != MISSING)

    def closest(self) -> Candidate:
        """The first candidate with the fewest wrong heads."""
        return self.evidence.candidates[self.errors(self.evidence.instance.heads).argmin()]

    def with_gold_first(self) -> Instance:
        """Where the gold heads are not one whole tree, the closest candidate stands in."""
        instance, gold = self.evidence.instance, Candidate(self.gold.tolist(), self.deps)
        first = gold if self._is_tree else self.closest()
        heads = np.vstack([first.heads, instance.heads])
        return replace(instance, heads=heads, deps=[first.deps, *instance.deps], gold=gold)

    def on(self, doc: Doc) -> "Lesson":
        """The same, to be read from the Doc that a shared encoder is being trained on."""
        if len(doc) != len(self.evidence.instance.doc):
            raise BitrerankError(
                "The scorer's shared encoder is trained on other tokens than the parser sees. "
                "Read the corpus with its gold words, or freeze the encoder."
            )
        return self.changed(doc=doc)

    def changed(self, k: int | None = None, **fields: Any) -> "Lesson":
        """The same with only its first k candidates, or with other fields in its instance."""
        old, candidates = self.evidence.instance, self.evidence.candidates[:k]
        instance = replace(old, heads=old.heads[:k], deps=old.deps[:k], **fields)
        evidence = replace(self.evidence, candidates=candidates, instance=instance)
        return replace(self, evidence=evidence)

    @cached_property
    def _is_tree(self) -> bool:
        return find_fault(self.gold.tolist()) is None


class Lessons:
    """Remembers its results, so that the parser and the translator do not run every epoch."""

    def __init__(self, gather: Gatherer) -> None:
        self._gather = gather
        self._known: dict[bytes, list[Lesson]] = {}
        self._room = MAX_STREAMED

    def __call__(
        self, examples: Sequence[Example], upstream: list[str], streamed: bool = False
    ) -> list[list[Lesson]]:
        """The lessons of each example."""
        keys = [_key(example) for example in examples]
        new = {key: eg for key, eg in zip(keys, examples, strict=True) if key not in self._known}
        made = dict(zip(new, self._prepare(list(new.values()), upstream), strict=True))
        # Lessons hold Docs, which are invalid once their memory zone has ended.
        kept = [key for key, eg in new.items() if not eg.x.vocab.in_memory_zone]  # type: ignore[attr-defined]
        if streamed:
            kept = kept[: self._room]
            self._room -= len(kept)
        self._known |= {key: made[key] for key in kept}
        return [made[key] if key in made else self._known[key] for key in keys]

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
            component = self._gather.hosts.of(unparsed).get_pipe(name)
            pipe = getattr(component, "pipe", None)
            unparsed = list(pipe(unparsed) if pipe else map(component, unparsed))
        parsed = iter(unparsed)
        examples = [eg if _has_candidates(eg) else Example(next(parsed), eg.y) for eg in examples]
        trees = [[t for t in gold_trees(eg) if (t.heads != MISSING).any()] for eg in examples]
        docs = [example.predicted for example in examples]
        sentences = readings(docs, [[tree.words for tree in own] for own in trees])
        gathered = self._gather(docs, sentences, upstream)
        for instance in (each.instance for each in gathered if each.instance.vectors is not None):
            # Lessons are kept, and so need not hold the encoder's output twice.
            instance.doc.user_data.pop(TRF_DATA, None)
        found = zip(sentences, gathered, strict=True)
        return [
            [
                Lesson(sentence.key, evidence, tree.heads, [dep or "" for dep in tree.deps])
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
    digest.update(example.predicted.to_array([ORTH, SPACY, SENT_START, TAG, POS]).tobytes())
    digest.update(example.reference.to_array([ORTH, HEAD, DEP]).tobytes())
    return digest.digest()
