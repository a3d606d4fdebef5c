"""One side of a corpus, or its links, as a record for each sentence."""

from collections.abc import Iterable
from typing import NamedTuple

#: Stand for `(` and `)` inside the words of a tree that we write. They are Unicode noncharacters,
#: which are reserved for such use, so no word is mistaken for another.
OPEN, CLOSE = "\ufdd0", "\ufdd1"
#: In a tree that we write, what follows this in a label names a subtype. A label that is made of
#: several nodes, such as `D+A`, leaves that out.
SUBTYPE = "\ufdd2"
#: The most words in a sentence.
MAX_WORDS = 1000


class Record(NamedTuple):
    #: Where it starts in the user's file.
    line: int
    #: A bracketed tree, words between single spaces, or links. It has no line break or tab.
    text: str
    #: Why the sentence cannot be used, if that is known already.
    fault: str = ""


class Records(NamedTuple):
    #: The file, as messages name it.
    name: str
    rows: Iterable[Record]
    trees: bool = False
    #: Whether the labels are a treebank's, and so may end in function tags.
    tagged: bool = False
