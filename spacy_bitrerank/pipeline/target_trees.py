"""Parsing translations, with a pipeline that the user names."""

from collections.abc import Sequence
from functools import cached_property

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import BitrerankError
from ..parsing.trees import Candidate
from ..translation.protocols import Translation
from ..zones import forgetting
from .candidates import has_parser


class TargetParser:
    """The pipeline is loaded when first needed, and is not saved with the component."""

    def __init__(self, name: str | None) -> None:
        self.name = name

    @cached_property
    def _nlp(self) -> Language:
        try:
            nlp = spacy.load(str(self.name))
        except OSError:
            raise BitrerankError(
                f"target_pipeline is {self.name!r}, which is neither an installed spaCy pipeline "
                "nor the folder of one."
            ) from None
        if not has_parser(nlp):
            raise BitrerankError(f"target_pipeline {self.name!r} has no parser.")
        return nlp

    def __call__(self, translations: Sequence[Translation]) -> list[Candidate | None]:
        if self.name is None:
            return [None] * len(translations)
        nlp = self._nlp
        with forgetting(nlp):
            docs = [_sentence(nlp, each.tokens) for each in translations]
            return [
                Candidate([token.head.i for token in doc], [token.dep_ for token in doc])
                for doc in nlp.pipe(docs)
            ]


def _sentence(nlp: Language, tokens: Sequence[str]) -> Doc:
    # spaCy has no empty token.
    words = [token or " " for token in tokens]
    return Doc(nlp.vocab, words, sent_starts=[not place for place in range(len(words))])
