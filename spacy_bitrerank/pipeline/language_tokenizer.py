"""The tokenizer for a config whose language is chosen on the command line."""

from collections.abc import Callable

from spacy.language import Language
from spacy.util import registry


@registry.tokenizers("spacy_bitrerank.LanguageTokenizer.v1")
def language_tokenizer() -> Callable[[Language], Callable]:
    """spaCy's default for `nlp.lang`. `spacy debug config` does not let a config leave it out."""
    return _create


def _create(nlp: Language) -> Callable:
    default = {"tokenizer": nlp.default_config["nlp"]["tokenizer"]}
    return registry.resolve(default)["tokenizer"](nlp)
