"""What a tree scorer is given."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..parsing.trees import Candidate
from ..translation.protocols import Translation


class Pull(NamedTuple):
    """Asks a scorer for one more tree: the best by its own scores plus these."""

    #: (word, head), where a root is its own head.
    arcs: np.ndarray
    #: The bonus for keeping the label that an arc has among the trees listed.
    labels: float
    projective: bool


@dataclass
class Instance:
    """One sentence with the trees to be scored."""

    words: list[str]
    tags: list[str]
    translation: Translation
    #: (tree, word). A root is its own head.
    heads: np.ndarray
    deps: list[list[str]] = field(default_factory=list)
    #: In training. A head that is not annotated is MISSING.
    gold: Candidate | None = None
    pulls: list[Pull] = field(default_factory=list)
    #: A parse of the translation's tokens.
    target_tree: Candidate | None = None
    #: For an encoder: the Doc and the words' token numbers in it, or else its output for them.
    doc: Any = None
    numbers: np.ndarray | None = None
    vectors: Any = None
    #: What a scorer has worked out from the translation, kept from one epoch to the next.
    memo: dict[str, Any] = field(default_factory=dict)


@dataclass
class Batch:
    """A scorer returns one number for each tree of each instance, in one flat array.

    One that can search first replaces each instance by a copy with a further tree for each of its
    pulls. In training it may append a last number, a loss of its own to be minimised too.
    """

    instances: list[Instance]
    source_lang: str
    target_lang: str
    #: The Docs that a shared encoder is being trained on, if one is.
    docs: list[Any] | None = None

    def split(self, scores: np.ndarray) -> list[np.ndarray]:
        return np.split(scores, np.cumsum([len(each.heads) for each in self.instances]))[:-1]
