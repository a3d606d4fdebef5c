"""What is shown of a sentence, counted in words: whitespace tokens are left out."""

from dataclasses import dataclass
from typing import Literal

from spacy.tokens import Span, Token

from ..parsing.trees import Candidate
from ..pipeline.conllu import deprel
from ..pipeline.extensions import base_tree, word_places, words_of

Change = Literal["head", "label"]


@dataclass
class Analysis:
    name: str
    lang: str
    text: str
    words: list[str]
    tags: list[str]
    #: The tree that is on the Doc.
    tree: Candidate
    #: The base parser's first choice, if the sentence was reranked.
    base: Candidate | None
    candidates: list[Candidate]
    translation: str | None
    translation_tokens: list[str]
    links: list[tuple[int, int]]

    @property
    def changes(self) -> dict[int, Change]:
        return differences(self.tree, self.base) if self.base else {}


def differences(one: Candidate, other: Candidate) -> dict[int, Change]:
    """The words that have another head in the two trees, or only another label."""
    return {
        word: "head" if head != other.heads[word] else "label"
        for word, (head, dep) in enumerate(zip(one.heads, one.deps, strict=True))
        if (head, dep) != (other.heads[word], other.deps[word])
    }


def analyse(span: Span, name: str) -> Analysis:
    words, places = words_of(span), word_places(span)

    def over_words(tree: Candidate) -> Candidate:
        return tree._replace(
            heads=[places[tree.heads[token]] for token in places],
            deps=[deprel(tree.deps[token]) for token in places],
        )

    def head(word: Token) -> int:
        """spaCy's own parser may hang a word on whitespace."""
        above = (token.i - span.start for token in word.ancestors)
        return places[next((token for token in above if token in places), word.i - span.start)]

    base, translation = base_tree(span), span._.translation
    # Given links that no reranker has seen count the translation's space-separated words.
    tokens = span._.translation_tokens or (translation or "").split()
    return Analysis(
        name=name,
        lang=span.doc.lang_,
        text=span.text.strip(),
        words=[word.text for word in words],
        tags=[word.pos_ or word.tag_ for word in words],
        tree=Candidate([head(word) for word in words], [deprel(word.dep_) for word in words]),
        base=over_words(base) if base else None,
        candidates=[over_words(tree) for tree in span._.candidates],
        translation=translation,
        translation_tokens=tokens,
        links=[(places[i], j) for i, j in span._.alignment if j < len(tokens)],
    )
