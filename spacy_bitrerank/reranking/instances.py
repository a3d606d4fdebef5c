"""What a tree scorer is given."""

from dataclasses import dataclass

import numpy as np

from ..translation.protocols import Translation


@dataclass
class Instance:
    """One sentence with the trees to be scored."""

    words: list[str]
    tags: list[str]
    translation: Translation
    #: (tree, word). A root is its own head.
    heads: np.ndarray


@dataclass
class Batch:
    """A scorer returns one number for each tree of each instance, in one flat array."""

    instances: list[Instance]
    source_lang: str
    target_lang: str

    def split(self, scores: np.ndarray) -> list[np.ndarray]:
        return np.split(scores, np.cumsum([len(each.heads) for each in self.instances]))[:-1]
