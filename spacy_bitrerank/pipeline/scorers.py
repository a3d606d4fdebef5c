"""Attachment scores for `spacy train` and `spacy evaluate`, with punctuation counted."""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.scorer import Scorer
from spacy.tokens import Token
from spacy.training import Example
from spacy.util import registry

from .conllu import scored_relation


def _relation(token: Token, _: str) -> str:
    return scored_relation(token.dep_) if not token.is_space else "whitespace"


def score_trees(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """`dep_uas` and `dep_las` as CoNLL-18 has them: every word counts, and subtypes do not."""
    return Scorer.score_deps(examples, "dep", getter=_relation, ignore_labels=("whitespace",))


@registry.scorers("spacy_bitrerank.tree_scorer.v1")
def tree_scorer() -> Callable:
    return score_trees
