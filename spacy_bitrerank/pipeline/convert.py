"""Between CoNLL-U sentences and Docs."""

import re
from collections.abc import Sequence
from itertools import pairwise

from spacy.parts_of_speech import IDS as PARTS_OF_SPEECH
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from .. import languages
from ..parsing.trees import to_conll
from .conllu import DEPREL, EMPTY, FEATS, HEAD, MISC, NO_SPACE, UPOS, XPOS, Sentence, deprel
from .extensions import words_of

_FEATURE = re.compile(r"[^=]+=[^=]+")
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n"}


def _lacks_spacing(sentence: Sentence, lang: str) -> bool:
    return not (languages.get(lang or "xx").word_gap or sentence.records_spaces)


def _spaces_between(sentence: Sentence, lang: str) -> list[bool]:
    """Where the file does not say, a language without spaces has them only within foreign text."""
    if _lacks_spacing(sentence, lang):
        return [(left[-1] + right[0]).isascii() for left, right in pairwise(sentence.words)]
    return sentence.spaces[:-1]


def written_text(sentence: Sentence, lang: str) -> str:
    """The sentence as running text, which must not give its words away by spaces."""
    if not _lacks_spacing(sentence, lang):
        return sentence.text
    spaces = [*_spaces_between(sentence, lang), False]
    return "".join(word + " " * space for word, space in zip(sentence.words, spaces, strict=True))


def words_doc(vocab: Vocab, sentences: Sequence[Sentence], gap: str = "") -> Doc:
    """The words and sentence boundaries alone. `gap` is a space if one parts the sentences."""
    words, spaces = [], []
    starts: list[bool | int | None] = []
    for sentence in sentences:
        found = sentence.words
        for place, word in enumerate(found):
            if word.isspace():
                raise sentence.fault(place, "the word is only whitespace")
        words += found
        spaces += _spaces_between(sentence, vocab.lang)
        spaces.append(bool(gap) and sentence is not sentences[-1])
        starts += [True] + [False] * (len(found) - 1)
    return Doc(vocab, words, spaces, sent_starts=starts)


def gold_doc(vocab: Vocab, sentences: Sequence[Sentence], gap: str = "") -> Doc:
    plain = words_doc(vocab, sentences, gap)
    heads: list[int] = []
    deps: list[str] = []
    rows: list[list[str]] = []
    for sentence in sentences:
        own_heads, own_deps = sentence.tree()
        heads += [len(rows) + head for head in own_heads]
        deps += own_deps
        rows += sentence.word_rows
    return Doc(
        vocab,
        [token.text for token in plain],
        [bool(token.whitespace_) for token in plain],
        heads=heads,
        deps=deps,
        tags=[_value(row[XPOS]) or _value(row[UPOS]) for row in rows],
        # CoNLL-X has a treebank's own coarse tags in this column, and spaCy takes only UD's.
        pos=[row[UPOS] if row[UPOS] in PARTS_OF_SPEECH else "" for row in rows],
        # Its features need not have names, and spaCy's must.
        morphs=["|".join(filter(_FEATURE.fullmatch, row[FEATS].split("|"))) for row in rows],
    )


def _value(cell: str) -> str:
    return "" if cell == EMPTY else cell


def new_sentence(span: Span) -> Sentence:
    """The words of a span and the whitespace between them, without annotations."""
    doc, words = span.doc, words_of(span)
    sentence = Sentence()
    for number, word in enumerate(words, 1):
        gap, after = word.whitespace_, word.i + 1
        while after < len(doc) and doc[after].is_space:
            gap, after = gap + doc[after].text_with_ws, after + 1
        row = [str(number), word.text, *[EMPTY] * 8]
        if not gap and after < len(doc):
            row[MISC] = NO_SPACE
        elif gap not in ("", " "):
            escaped = (_ESCAPES.get(space, f"\\u{ord(space):04X}") for space in gap)
            row[MISC] = "SpacesAfter=" + "".join(escaped)
        sentence.rows.append(row)
    return sentence


def annotate(sentence: Sentence, span: Span) -> None:
    """Write a parsed span's tree and tags into the sentence's rows, and keep all else."""
    words = words_of(span)
    places = {word.i: place for place, word in enumerate(words)}
    heads = to_conll([places[word.head.i] for word in words])
    for row, word, head in zip(sentence.word_rows, words, heads, strict=True):
        row[HEAD], row[DEPREL] = str(head), deprel(word.dep_)
        row[UPOS], row[XPOS] = word.pos_ or row[UPOS], word.tag_ or row[XPOS]
        if word.has_morph():
            row[FEATS] = "|".join(sorted(str(word.morph).split("|"), key=str.lower)) or EMPTY
