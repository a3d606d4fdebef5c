"""Gathering all that the reranker weighs for a sentence: candidates, tags and translation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import srsly
from spacy.language import Language
from spacy.tokens import Doc, Token

from .. import languages
from ..parsing.trees import Candidate
from ..reranking.instances import Batch, Instance
from . import records
from .candidates import CandidateSource, ParserCandidates
from .hosts import Hosts
from .listening import ScorerInput
from .target_trees import TargetParser
from .translating import Translating


@dataclass
class Evidence:
    candidates: list[Candidate]
    instance: Instance
    #: The user put these in the place of a parser's, so the answer has to be one of them.
    is_closed: bool = False

    @property
    def base_scores(self) -> np.ndarray:
        return np.array([candidate.base_score for candidate in self.candidates])


@dataclass
class Reading:
    """One sentence of a Doc, with what the user gave for it."""

    place: int
    numbers: np.ndarray
    tokens: list[Token]
    words: list[str]
    given: records.Record

    @property
    def to_translate(self) -> list[str]:
        spaces = [
            bool(token.whitespace_) or after.i != token.i + 1
            for token, after in zip(self.tokens, [*self.tokens[1:], *self.tokens[:1]], strict=True)
        ]
        return languages.get(self.tokens[0].lang_).rejoined(self.words, spaces) if spaces else []

    @property
    def key(self) -> bytes:
        return srsly.msgpack_dumps([self.words, self.given])


def readings(docs: Sequence[Doc], sentences: Sequence[list[np.ndarray]]) -> list[Reading]:
    found = []
    for place, (doc, own) in enumerate(zip(docs, sentences, strict=True)):
        for numbers in own:
            tokens = [doc[number] for number in numbers.tolist()]
            words = [token.text for token in tokens]
            found.append(
                Reading(place, numbers, tokens, words, records.read(records.GIVEN, tokens))
            )
    return found


@dataclass
class Gatherer:
    hosts: Hosts
    source: CandidateSource
    translating: Translating
    k: int
    parse_target: TargetParser
    scorer_input: ScorerInput
    #: The dev sentences of a training run, which every evaluation meets again.
    remembered: dict[bytes, Evidence] = field(default_factory=dict)

    @property
    def nlp(self) -> Language:
        return self.hosts.latest

    def __call__(
        self, docs: Sequence[Doc], sentences: Sequence[Reading], upstream: list[str]
    ) -> list[Evidence]:
        known = [self.remembered.get(each.key) if self.remembered else None for each in sentences]
        new = [each for each, evidence in zip(sentences, known, strict=True) if evidence is None]
        trees = self.candidates(docs, new, upstream)
        words, given = [each.words for each in new], [each.given for each in new]
        translations = self.translating(words, given, [each.to_translate for each in new])
        gathered = []
        found = zip(new, trees, translations, self.parse_target(translations), strict=True)
        for each, candidates, translation, target_tree in found:
            instance = Instance(
                each.words,
                [token.tag_ or token.pos_ for token in each.tokens],
                translation,
                np.array([candidate.heads for candidate in candidates]),
                [candidate.deps for candidate in candidates],
                target_tree=target_tree,
                numbers=each.numbers,
            )
            is_closed = "candidates" in each.given and isinstance(self.source, ParserCandidates)
            gathered.append(Evidence(candidates, instance, is_closed))
        instances = [each.instance for each in gathered]
        own = [docs[each.place] for each in new]
        self.scorer_input.attach(self.hosts.of(docs), upstream, own, instances)
        fresh = iter(gathered)
        return [evidence or next(fresh) for evidence in known]

    def candidates(
        self, docs: Sequence[Doc], sentences: Sequence[Reading], upstream: list[str]
    ) -> list[list[Candidate]]:
        """The user's candidates where there are any, else the base parser's."""
        wanted: list[list[np.ndarray]] = [[] for _ in docs]
        for each in sentences:
            if "candidates" not in each.given:
                wanted[each.place].append(each.numbers)
        nlp = self.hosts.of(docs)
        parsed = iter(self.source(nlp, upstream, docs, wanted, self.k) if any(wanted) else ())
        return [records.candidates(each.given) or next(parsed) for each in sentences]

    def batch(self, instances: list[Instance]) -> Batch:
        return Batch(instances, self.translating.source_lang, self.translating.target_lang)
