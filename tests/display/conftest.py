import pytest
import spacy
from spacy.tokens import Doc

from spacy_bitrerank.pipeline import records
from spacy_bitrerank.pipeline.extensions import register_extensions, words_of

#: Heads, labels, and the base, mixed and network scores.
CHOSEN = [1, 1, 3, 1], ["nsubj", "ROOT", "amod", "obj"], 1.5, 9.0, 7.25
BASE = [1, 1, 1, 1], ["nsubj", "ROOT", "xcomp", "iobj"], 2.5, 8.0, 3.0
OTHER = [0, 0, 3, 1], ["ROOT", "acl", "amod", "obj"], -1.0, 4.0, 0.5


@pytest.fixture(scope="session")
def reranked():
    """Make a Doc of four words as the component leaves it, with any fields replaced."""
    register_extensions()
    vocab = spacy.blank("zh").vocab

    def make(words=("我", "喜欢", "黑", "猫"), tags=None, **fields):
        record = {
            "candidates": [CHOSEN, BASE, OTHER],
            "text": "I like black cats, too.",
            "tokens": ["I", "like", "black", "cats", ",", "too", "."],
            "links": [(0, 0), (1, 1), (1, 5), (2, 2), (3, 2), (3, 3)],
        } | fields
        heads, deps = record["candidates"][0][:2]
        doc = Doc(vocab, list(words), [False] * len(words), heads=heads, deps=deps, tags=tags)
        records.write(records.FOUND, words_of(doc[:]), record)
        return doc

    return make


@pytest.fixture(scope="session")
def markup():
    """Text that would be more than text if it were not escaped."""
    return "\"'><img src=x onerror=alert(1)></svg></style><script>alert(1)</script>&lt;{x}$a$"


@pytest.fixture(scope="session")
def full_of_markup(reranked, markup):
    """A Doc with that in its words, tags, labels and translation."""
    trees = [(tree[0], [markup + dep for dep in tree[1]], *tree[2:]) for tree in (CHOSEN, BASE)]
    translation = {"text": markup, "tokens": [markup], "links": [(0, 0)]}
    return reranked([markup, "<b>", "&amp;", "<!--"], [markup] * 4, candidates=trees, **translation)
