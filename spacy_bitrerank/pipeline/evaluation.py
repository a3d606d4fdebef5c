"""Scoring a pipeline on a treebank as the CoNLL-18 shared task does.

Words match if they cover the same characters, punctuation counts, and relation subtypes do not.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from .. import languages
from ..errors import BitrerankError
from ..files import display_name
from ..parsing.trees import Candidate
from .bundled import keep_words
from .conllu import EMPTY, FORM, UPOS, XPOS, Sentence, read_conllu, scored_relation
from .controls import CONTROLS, Setting, apply_control
from .convert import words_doc, written_text
from .corpus import given_translation
from .extensions import base_tree, register_extensions, words_of
from .loading import find_reranker, require_parser, reranker_names, target_lang, working_pipeline
from .running import in_batches

SYSTEMS = ("base", "reranked", "oracle")
#: Raw text is parsed as documents of this many sentences.
DOCUMENT_SENTENCES = 500
RESAMPLES = 2000
#: The sentence lengths, in gold words, at which the breakdown's groups end. The last has no end.
LENGTH_BOUNDS = (0, 10, 20, 30, 40, np.inf)
Extent = tuple[int, int]


def bootstrap(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The 95% interval of the ratio of two sums over sentences, which are drawn again."""
    random = np.random.default_rng(0)
    samples = (random.integers(len(counts), size=len(counts)) for _ in range(RESAMPLES))
    rates = [counts[sample].sum() / max(1, totals[sample].sum()) for sample in samples]
    return np.percentile(rates, [2.5, 97.5])


@dataclass
class Evaluation:
    """Counts for each gold sentence, from which scores and intervals follow."""

    lengths: np.ndarray
    #: For each of SYSTEMS, (sentence, [right heads, right heads and labels]).
    right: dict[str, np.ndarray]
    #: What the pipeline predicted, and how much of it matches gold.
    totals: dict[str, int]
    #: Each gold word's relation.
    relations: Sequence[str] = ()
    #: For each of SYSTEMS, (gold word, [its head is right, its head and label are right]).
    marks: dict[str, np.ndarray] = field(default_factory=dict)

    def _f1(self, matches: Any) -> Any:
        return 200 * matches / (self.lengths.sum() + self.totals["words"])

    def scores(self, system: str) -> dict[str, float]:
        heads, labels = self.right[system].T
        exact = 100 * (heads == self.lengths).mean()
        return {"uas": self._f1(heads.sum()), "las": self._f1(labels.sum()), "uem": exact}

    def gain(self, rival: np.ndarray) -> dict[str, float]:
        """Reranked UAS minus that of the counts `rival`, with a 95% paired-bootstrap interval."""
        ahead = self.right["reranked"][:, 0] - rival[:, 0]
        low, high = self._f1(bootstrap(ahead, self.lengths) * self.lengths.sum())
        return {"uas": self._f1(ahead.sum()), "low": low, "high": high}

    def summary(self) -> dict[str, Any]:
        totals, sentences = self.totals, len(self.lengths)
        return {
            "sentences": sentences,
            "words": int(self.lengths.sum()),
            "candidates": totals["candidates"] / totals["sentences"],
            "words_f1": self._f1(totals["matched"]),
            "sentences_f1": 200 * totals["whole"] / (sentences + totals["sentences"]),
            "upos": self._f1(totals["upos"]),
            "xpos": self._f1(totals["xpos"]),
            **{system: self.scores(system) for system in SYSTEMS},
            "gain": self.gain(self.right["base"]),
        }

    def breakdown(self) -> dict[str, dict[str, Any]]:
        """What reranking fixed and broke, by gold relation, commonest first, and by length."""
        relations, lengths = np.array(self.relations), self.lengths.repeat(self.lengths)
        groups = {
            "by_relation": {
                name: relations == name for name, _ in Counter(self.relations).most_common()
            },
            "by_length": {
                _range_name(low + 1, high): (low < lengths) & (lengths <= high)
                for low, high in pairwise(LENGTH_BOUNDS)
            },
        }
        return {
            kind: {name: self._changes(words) for name, words in own.items() if words.any()}
            for kind, own in groups.items()
        }

    def _changes(self, words: np.ndarray) -> dict[str, Any]:
        changes: dict[str, Any] = {"words": int(words.sum())}
        for column, measure in enumerate(("uas", "las")):
            before, after = (self.marks[system][words, column] for system in ("base", "reranked"))
            changes[measure] = {
                "base": 100 * before.mean(),
                "reranked": 100 * after.mean(),
                "fixed": int((after > before).sum()),
                "broken": int((after < before).sum()),
            }
        return changes


def _range_name(first: float, last: float) -> str:
    return f"{first}+" if last == np.inf else f"{first}-{last}"


def evaluate(
    nlp: Language, path: str | Path, raw: bool = False, translation: Setting = "machine"
) -> Evaluation:
    if raw and translation == "given":
        raise BitrerankError(
            "Given translations belong to the gold sentences, which raw text does not have. "
            "Leave out --raw, or choose another --translation."
        )
    require_parser(nlp)
    register_extensions()
    sentences = list(read_conllu(path))
    if not sentences:
        raise BitrerankError(f"{display_name(path)}: the file has no sentences.")
    gold = _Gold(sentences)
    docs = _raw_docs(nlp, sentences) if raw else _word_docs(nlp, sentences, translation)
    done: list[str] = []
    if translation in CONTROLS and reranker_names(nlp):
        # A control needs all the sentences, before the reranker sees any.
        working = working_pipeline(nlp)
        with working.select_pipes(enable=find_reranker(working).upstream(enabled_only=True)):
            docs = [doc for doc, _ in in_batches(nlp, ((doc, None) for doc in docs))]
        apply_control(working, docs, translation)
        done = find_reranker(nlp).upstream(enabled_only=True)
    parsed = in_batches(nlp, ((doc, None) for doc in docs), disable=done)
    return gold.score((span for doc, _ in parsed for span in doc.sents), raw)


def _raw_docs(nlp: Language, sentences: Sequence[Sentence]) -> Iterable[Doc]:
    lang = nlp.lang or "xx"
    gap = languages.get(lang).sentence_gap
    for some in minibatch(sentences, DOCUMENT_SENTENCES):
        yield nlp.make_doc(gap.join(written_text(sentence, lang) for sentence in some))


def _word_docs(nlp: Language, sentences: Sequence[Sentence], translation: Setting) -> Iterable[Doc]:
    for sentence in sentences:
        doc = keep_words(words_doc(nlp.vocab, [sentence]))
        if translation == "given":
            doc._.translation = given_translation(sentence, target_lang(nlp))
        yield doc


def _size(form: str) -> int:
    return len("".join(form.split()))


def _extents(forms: Iterable[str], start: int) -> Iterator[Extent]:
    for form in forms:
        yield start, (start := start + _size(form))


class _Gold:
    """All the gold words, numbered through the file."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sentences
        self.lengths = np.array([len(sentence.lines) for sentence in sentences])
        self.rows = [row for sentence in sentences for row in sentence.word_rows]
        self.arcs: list[tuple[int, str]] = []
        for sentence in sentences:
            start = len(self.arcs)
            self.arcs += [
                (start + h, scored_relation(d)) for h, d in zip(*sentence.tree(), strict=True)
            ]

    def _places(self, as_written: bool) -> tuple[dict[Extent, int], set[Extent]]:
        """Where the words and the sentences lie, in the text or in the words run together."""
        words: dict[Extent, int] = {}
        sentences, number, end = set(), 0, 0
        for sentence in self.sentences:
            start = end
            tokens = sentence.tokens() if as_written else ((row, 1) for row in sentence.word_rows)
            for row, size in tokens:
                forms = [word[FORM] for word in self.rows[number : number + size]]
                # The words of a contraction such as "du" are not in the text to be found.
                if "".join(forms).lower() == row[FORM].lower():
                    words.update(zip(_extents(forms, end), count(number), strict=False))
                number, end = number + size, end + _size(row[FORM])
            sentences.add((start, end))
        return words, sentences

    def score(self, spans: Iterable[Span], raw: bool) -> Evaluation:
        places, sentences = self._places(as_written=raw)
        by_word = {system: np.zeros((len(self.rows), 2), int) for system in SYSTEMS}
        totals: Counter[str] = Counter()
        end = 0
        for span in spans:
            if not (words := words_of(span)):
                continue
            extents = list(_extents((word.text for word in words), end))
            end = extents[-1][1]
            pairs = zip(words, extents, strict=True)
            matched = {word.i - span.start: places[at] for word, at in pairs if at in places}
            own = Candidate([t.head.i - span.start for t in span], [t.dep_ for t in span])
            trees = span._.candidates or [own]
            marks = [self._marks(tree, matched) for tree in trees]
            base = self._marks(base_tree(span) or own, matched)
            oracle = max([base, *marks], key=lambda mark: mark.sum(axis=0).tolist())
            for system, mark in zip(SYSTEMS, (base, marks[0], oracle), strict=True):
                by_word[system][list(matched.values())] = mark
            totals.update(
                words=len(words),
                sentences=1,
                candidates=len(trees),
                matched=len(matched),
                whole=(extents[0][0], end) in sentences,
                upos=sum((span[i].pos_ or EMPTY) == self.rows[j][UPOS] for i, j in matched.items()),
                xpos=sum((span[i].tag_ or EMPTY) == self.rows[j][XPOS] for i, j in matched.items()),
            )
        starts = self.lengths.cumsum() - self.lengths
        right = {system: np.add.reduceat(own, starts) for system, own in by_word.items()}
        relations = [relation for _, relation in self.arcs]
        return Evaluation(self.lengths, right, totals, relations, by_word)

    def _marks(self, tree: Candidate, matched: dict[int, int]) -> np.ndarray:
        """For each matched word, whether its head is right, and whether its label is too."""
        marks = []
        for token, word in matched.items():
            head, relation = self.arcs[word]
            is_right = matched.get(tree.heads[token]) == head
            marks.append((is_right, is_right and scored_relation(tree.deps[token]) == relation))
        return np.array(marks, int).reshape(-1, 2)
