"""Fitting `spacy train`'s evaluations to the corpus."""

from collections.abc import Callable

from spacy.language import Language
from spacy.util import registry, resolve_dot_names


@registry.callbacks("spacy_bitrerank.evaluate_every_epoch.v1")
def evaluate_every_epoch() -> Callable[[Language], None]:
    """An `after_init` callback that lowers `eval_frequency` to at most one epoch.

    spaCy saves its best model only when it evaluates. A run of a few epochs on a small corpus
    would otherwise end before the second evaluation, and keep the weights of its first step.
    """
    return _limit_frequency


def _limit_frequency(nlp: Language) -> None:
    config = nlp.config.interpolate()
    training = config["training"]
    (corpus,) = resolve_dot_names(config, [training["train_corpus"]])
    batcher = registry.resolve({"batcher": training["batcher"]})["batcher"]
    steps = sum(1 for _ in batcher(corpus(nlp)))
    nlp.config["training"]["eval_frequency"] = min(training["eval_frequency"], steps)
