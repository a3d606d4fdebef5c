"""Where the `bitrerank` component gets its candidate trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from spacy.language import Language
from spacy.pipeline import DependencyParser
from spacy.tokens import Doc
from spacy.util import registry

from ..errors import BitrerankError
from ..parsing.trees import Candidate
from .beam import beam_trees
from .graph_parser import GraphParser
from .sentences import parse_in_pieces

#: From the pipeline, the names of the components before the reranker, Docs, the token numbers
#: of each Doc's sentences and k, to the candidates of all those sentences in order.
CandidateSource = Callable[
    [Language, list[str], Sequence[Doc], Sequence[list[np.ndarray]], int], list[list[Candidate]]
]


def has_parser(nlp: Language) -> bool:
    return any("token.head" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)


@registry.misc("spacy_bitrerank.ParserCandidates.v1")
def parser_candidates(parser: str | None = None, beam_width: int = 64) -> CandidateSource:
    return ParserCandidates(parser, beam_width)


@registry.misc("spacy_bitrerank.GivenCandidates.v1")
def given_candidates() -> CandidateSource:
    return _refuse


@dataclass
class ParserCandidates:
    """The k best trees of a graph parser, or the beam of spaCy's. No name means the nearest."""

    parser: str | None
    beam_width: int

    def __call__(
        self,
        nlp: Language,
        upstream: list[str],
        docs: Sequence[Doc],
        sentences: Sequence[list[np.ndarray]],
        k: int,
    ) -> list[list[Candidate]]:
        names = [
            name
            for name in upstream
            if isinstance(nlp.get_pipe(name), GraphParser | DependencyParser)
            and self.parser in (None, name)
        ]
        if not names:
            wanted = f"parser named {self.parser!r}" if self.parser else "parser"
            raise BitrerankError(
                f"bitrerank chooses among a parser's trees, but no {wanted} runs before it "
                f"(found: {', '.join(upstream) or 'nothing'}). Add or enable a 'parser' or "
                "'graph_parser' before it, or set sent._.candidates."
            )
        parser = nlp.get_pipe(names[-1])
        if isinstance(parser, GraphParser):
            return parser.candidates(docs, sentences, k, nlp)
        width = max(self.beam_width, k)
        return parse_in_pieces(
            docs, sentences, lambda pieces: beam_trees(nlp, names[-1], docs, pieces, k, width)
        )


def _refuse(
    nlp: Language,
    upstream: list[str],
    docs: Sequence[Doc],
    sentences: Sequence[list[np.ndarray]],
    k: int,
) -> list[list[Candidate]]:
    for doc, found in zip(docs, sentences, strict=True):
        for words in found:
            raise BitrerankError(
                f"{doc[words[0] : words[-1] + 1].text!r} has no candidates, and this bitrerank "
                "reads only given ones. Set sent._.candidates on every sentence."
            )
    return []
