"""The tokenizer that goes before the segmenter: it cuts text into pieces that no word divides."""

from collections.abc import Callable
from typing import Any

import numpy as np
import regex
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import DummyTokenizer, registry
from spacy.vocab import Vocab

from ..languages.writing import INVISIBLE, URL

#: In `doc.user_data` until the segmenter has run. Tokens from anywhere else are left alone.
UNSEGMENTED = "bitrerank_unsegmented"

_ATOM = regex.compile(
    rf"""(
        [\s\x1c-\x1f]+
        # Invisible characters go with a visible neighbour, so that they are no words.
      | {INVISIBLE}*+ (?![\s\x1c-\x1f]) (?:
            {URL}
          | [A-Za-z0-9][A-Za-z0-9_.+-]{{0,63}} @ [A-Za-z0-9-]+ (?:\.[A-Za-z0-9-]+)+
          | \d+ (?:[.．]\d+ | ,\d{{3}}(?!\d))* \p{{M}}*
          | [\p{{Lu}}\p{{Ll}}] [\p{{Lu}}\p{{Ll}}\p{{M}}{INVISIBLE}]*
            # A flag. \X would count back to the first of a row of them each time.
          | \p{{Regional_Indicator}}{{2}} \p{{M}}*
          | \X
        ) {INVISIBLE}*
      | {INVISIBLE}+
    )(\ ?)""",
    regex.VERBOSE,
)
_LINE_BREAK = regex.compile("[\n\r\v\f\x85\u2028\u2029]")


def find_atoms(text: str) -> tuple[list[str], np.ndarray]:
    """The tokens that `split_atoms` makes, and their character offsets."""
    found = list(_ATOM.finditer(text))
    return [match[1] for match in found], np.array([match.start() for match in found], np.int64)


def split_atoms(vocab: Vocab, text: str) -> Doc:
    """Characters, except that URLs, numbers and words in alphabets with case stay whole."""
    found = _ATOM.findall(text)
    atoms = [atom for atom, _ in found]
    # A line break ends a sentence. The other boundaries are left to the segmenter.
    starts: list[Any] = [_LINE_BREAK.search(a) and True if a.isspace() else None for a in atoms]
    doc = Doc(vocab, atoms, [bool(space) for _, space in found], sent_starts=[True, *starts][:-1])
    doc.user_data[UNSEGMENTED] = True
    return doc


class AtomTokenizer(DummyTokenizer):
    def __init__(self, vocab: Vocab) -> None:
        self.vocab = vocab

    def __call__(self, text: str) -> Doc:
        return split_atoms(self.vocab, text)


@registry.tokenizers("spacy_bitrerank.AtomTokenizer.v1")
def atom_tokenizer() -> Callable[[Language], AtomTokenizer]:
    return _create


def _create(nlp: Language) -> AtomTokenizer:
    return AtomTokenizer(nlp.vocab)
