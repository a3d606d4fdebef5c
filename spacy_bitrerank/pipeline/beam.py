"""Distinct trees from the beam of spaCy's own parser, which is only read, never changed."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from spacy.attrs import DEP, HEAD, LEMMA, MORPH, NORM, POS, TAG
from spacy.language import Language
from spacy.pipeline import DependencyParser
from spacy.pipeline._parser_internals import nonproj
from spacy.tokens import Doc
from spacy.util import minibatch

from ..parsing.trees import ROOT, Candidate, roots, with_one_root
from .listening import encode_for
from .sentences import set_trees

_FEATURES = [NORM, LEMMA, TAG, POS, MORPH]
_SENTENCES_AT_ONCE = 32


def beam_trees(
    nlp: Language,
    name: str,
    docs: Sequence[Doc],
    sentences: Sequence[list[np.ndarray]],
    k: int,
    width: int,
) -> list[list[Candidate]]:
    """Up to k trees for each sentence: the parser's greedy tree, then the best of its beam."""
    parser = nlp.get_pipe(name)
    assert isinstance(parser, DependencyParser)
    results = []
    for batch in minibatch(_on_their_own(docs, sentences), _SENTENCES_AT_ONCE):
        small = encode_for(nlp, name, [doc for doc, _ in batch])
        beams = parser.beam_parse(small, beam_width=width, beam_density=0.0)
        unparsed = [doc for doc, (_, tree) in zip(small, batch, strict=True) if tree is None]
        if unparsed:
            parser.set_annotations(unparsed, parser.predict(unparsed))
        for doc, (_, tree), beam in zip(small, batch, beams, strict=True):
            # The beam's best can be worse than the greedy tree, which has no score of its own.
            score = math.nextafter(max(beam.scores), math.inf)
            heads, deps = tree or _tree(doc)
            greedy = Candidate(heads, deps, score, score)
            found = {tuple(greedy.heads): greedy}
            parses = parser.moves.get_beam_parses(beam)
            for score, (_, arcs) in zip(beam.scores, parses, strict=False):
                if len(found) < k:
                    heads, deps = _from_arcs(doc, arcs)
                    found.setdefault(tuple(heads), Candidate(heads, deps, score, score))
            results.append(list(found.values()))
    return results


def _on_their_own(
    docs: Sequence[Doc], sentences: Sequence[list[np.ndarray]]
) -> Iterator[tuple[Doc, tuple | None]]:
    """Each sentence as a Doc, since the beam is quadratic in a Doc, with its tree if it has one."""
    for doc, found in zip(docs, sentences, strict=True):
        features, arcs = doc.to_array(_FEATURES), doc.to_array([HEAD, DEP])
        for words in found:
            tokens = [doc[word] for word in words.tolist()]
            small = Doc(
                doc.vocab,
                [token.text for token in tokens],
                [bool(token.whitespace_) for token in tokens],
                sent_starts=[place == 0 for place in range(len(words))],
            ).from_array(_FEATURES, features[words])
            places = {word: place for place, word in enumerate(words.tolist())}
            heads = [places.get(token.head.i, -1) for token in tokens]
            is_tree = arcs[words, 1].all() and -1 not in heads and len(roots(heads)) == 1
            yield small, (heads, [token.dep_ for token in tokens]) if is_tree else None


def _tree(doc: Doc) -> tuple[list[int], list[str]]:
    return with_one_root([token.head.i for token in doc], [token.dep_ for token in doc])


def _from_arcs(doc: Doc, arcs: list[tuple[int, int, str]]) -> tuple[list[int], list[str]]:
    heads, deps = list(range(len(doc))), [ROOT] * len(doc)
    for head, word, label in arcs:
        heads[word], deps[word] = head, label
    heads, deps = with_one_root(heads, deps)
    if not any(map(nonproj.is_decorated, deps)):
        return heads, deps
    set_trees(doc, [np.arange(len(doc))], [Candidate(heads, deps)])
    return _tree(nonproj.deprojectivize(doc))
