"""The words of a translation that comes as plain text."""

from collections.abc import Callable
from functools import cache

import spacy


@cache
def _tokenizer(lang: str) -> Callable:
    return spacy.blank(lang).tokenizer


def tokenize(text: str, lang: str) -> tuple[str, ...]:
    return tuple(token.text for token in _tokenizer(lang)(text) if not token.is_space)
