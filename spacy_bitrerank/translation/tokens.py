"""The words of a translation that comes as plain text."""

from functools import cache

import spacy
from spacy.language import Language

from ..zones import forgetting


@cache
def _blank(lang: str) -> Language:
    return spacy.blank(lang)


def tokenize(text: str, lang: str) -> tuple[str, ...]:
    nlp = _blank(lang)
    with forgetting(nlp):
        return tuple(token.text for token in nlp.tokenizer(text) if not token.is_space)
