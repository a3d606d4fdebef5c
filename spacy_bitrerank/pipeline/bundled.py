"""How a `bitrerank` with no weights of its own parses Chinese: through a bundled pipeline.

The bundle parses a copy of each Doc, in its own vocabulary. Words, trees and records are then
written to the user's Doc, so the bundle sees none of its other annotations and can spoil none.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, IDX, IS_SPACE, SPACY
from spacy.lang.zh import ChineseTokenizer
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import minibatch, registry

from .. import load
from ..errors import BitrerankError
from ..parsing.trees import Candidate
from ..pretrained import BUNDLED
from ..zones import forgetting
from . import records
from .hosts import Hosts
from .segmenter import merge_tokens
from .sentences import (
    INSIDE,
    START,
    UNKNOWN,
    sentence_starts,
    sentence_words,
    set_sentence_starts,
    set_trees,
)
from .tokenizer import UNSEGMENTED

#: Settings that are no business of the bundle's reranker. Any other that was changed goes to it.
_NOT_PASSED_ON = ("bundled", "merge", "margin", "scorer")
#: Settings that the bundled weights were trained for.
_FIXED = ("model", "candidates", "target_lang", "target_pipeline")
#: spaCy's ENT_IOB for a token that continues an entity.
_IN_ENTITY = 1
_LOADING = threading.Lock()


@dataclass
class Delegate:
    """The adapter. `name` names the bundle, and `merge` says whether tokens become its words."""

    hosts: Hosts
    name: str
    merge: bool | None
    _loaded: Language | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.name not in BUNDLED:
            raise BitrerankError(f"bundled is one of {', '.join(BUNDLED)}, not {self.name!r}.")

    @property
    def nlp(self) -> Language:
        return self.hosts.latest

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loaded": None}

    def _changed_settings(self, component: TrainablePipe) -> dict[str, Any]:
        own = next((name for name, each in self.nlp.components if each is component), None)
        if own is None:
            settings = self.nlp.get_pipe_config(component.name)
        else:
            settings = self.nlp.config.interpolate()["components"][own]
        defaults = self.nlp.get_factory_meta("bitrerank").default_config or {}
        return {
            key: settings[key]
            for key, default in registry.fill(defaults, validate=False).items()
            if key not in _NOT_PASSED_ON and settings[key] != default
        }

    def _obstacle(self, component: TrainablePipe) -> str | None:
        if self.nlp.lang != "zh":
            return f"the bundled ones are for Chinese, not {self.nlp.lang!r}"
        if fixed := [key for key in self._changed_settings(component) if key in _FIXED]:
            return f"the bundled ones work only with the default {' and '.join(fixed)}"
        return None

    def stays(self, component: TrainablePipe, examples: Sequence[Example]) -> bool:
        """Whether to go on delegating: there is no tree to learn from, as in `nlp.initialize()`."""
        has_trees = any(example.reference.has_annotation("DEP") for example in examples)
        return not has_trees and self._obstacle(component) is None

    def pipeline(self, component: TrainablePipe) -> Language:
        """The bundle with the component's settings, which is loaded when first asked for."""
        with _LOADING:
            if self._loaded is None:
                if obstacle := self._obstacle(component):
                    raise BitrerankError(
                        f"{component.name!r} has no weights, and {obstacle}. Train it after a "
                        "parser: `python -m spacy train configs/rerank-spaced.cfg` (rerank.cfg "
                        "for unspaced text), with the paths that docs/training.md describes."
                    )
                changed = self._changed_settings(component).items()
                config = {f"components.bitrerank.{key}": value for key, value in changed}
                self._loaded = load(self.name, config=config)
            return self._loaded

    def pipe(
        self, component: TrainablePipe, stream: Iterable[Doc], batch_size: int
    ) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            try:
                self.parse(component, docs)
            except Exception as error:
                component.get_error_handler()(component.name, component, docs, error)
            else:
                yield from docs

    def parse(self, component: TrainablePipe, docs: Sequence[Doc]) -> None:
        bundle = self.pipeline(component)
        for some in minibatch(docs, bundle.batch_size):
            with forgetting(bundle):
                self._parse_batch(bundle, some)

    def _parse_batch(self, bundle: Language, docs: Sequence[Doc]) -> None:
        merging = [self._merges(doc) for doc in docs]
        copies = [
            _as_text(bundle, doc) if merges else _as_words(bundle, doc, np.arange(len(doc)))
            for doc, merges in zip(docs, merging, strict=True)
        ]
        parsed = list(bundle.pipe(copies))
        # Where the bundle's words do not suit the Doc, it parses the nearest that do.
        again = {}
        for place in np.flatnonzero(merging).tolist():
            words = _as_words(bundle, docs[place], _word_starts(docs[place], parsed[place]))
            if _extents(words) != _extents(parsed[place]):
                again[place] = words
        for place, copy in zip(again, bundle.pipe(again.values()), strict=True):
            parsed[place] = copy
        for doc, copy in zip(docs, parsed, strict=True):
            _write_back(doc, copy)

    def _merges(self, doc: Doc) -> bool:
        unsegmented = doc.user_data.get(UNSEGMENTED)
        if not len(doc) or unsegmented is False:
            return False
        if self.merge is not None:
            return self.merge
        splits = _splits_characters(self.hosts.of([doc]))
        return bool(unsegmented) or (splits and _is_characters(doc))


def keep_words(doc: Doc) -> Doc:
    """Mark a Doc's tokens as words, even if each is one character."""
    doc.user_data[UNSEGMENTED] = False
    return doc


def _splits_characters(nlp: Language) -> bool:
    return isinstance(nlp.tokenizer, ChineseTokenizer) and nlp.tokenizer.segmenter == "char"


def _is_characters(doc: Doc) -> bool:
    """Whether a Doc is as spaCy's splitter leaves it, but for entities that were merged since."""
    if any(doc.has_annotation(name, require_complete=True) for name in ("TAG", "POS", "DEP")):
        return False
    return all(len(token) == 1 or token.is_space or token.ent_type for token in doc)


def _offsets(doc: Doc) -> np.ndarray:
    return doc.to_array(IDX).astype(np.int64)


def _extents(doc: Doc) -> list[tuple[int, int]]:
    return [(token.idx, len(token)) for token in doc]


def _known_starts(doc: Doc) -> np.ndarray:
    """The Doc's sentence boundaries. Where they are open, none may fall inside an entity."""
    starts = sentence_starts(doc)
    starts[(starts == UNKNOWN) & (doc.to_array(ENT_IOB) == _IN_ENTITY)] = INSIDE
    return starts


def _with_given(copy: Doc, doc: Doc, starts: np.ndarray) -> Doc:
    set_sentence_starts(copy, starts)
    records.copy_given(doc, copy, (*records.TRANSLATION, "candidates"))
    return copy


def _as_text(bundle: Language, doc: Doc) -> Doc:
    """A copy for the bundle to segment."""
    copy = bundle.tokenizer(doc.text)
    ours, theirs = _offsets(doc), _offsets(copy)
    holder = ours.searchsorted(theirs, side="right") - 1
    known = np.where(ours[holder] == theirs, _known_starts(doc)[holder], INSIDE)
    return _with_given(copy, doc, np.where(known == UNKNOWN, sentence_starts(copy), known))


def _as_words(bundle: Language, doc: Doc, firsts: np.ndarray) -> Doc:
    """A copy in which a word begins at each of the tokens `firsts`."""
    spans = [doc[start:end] for start, end in pairwise([*firsts.tolist(), len(doc)])]
    words, spaces = [span.text for span in spans], [bool(span[-1].whitespace_) for span in spans]
    return _with_given(Doc(bundle.vocab, words, spaces), doc, _known_starts(doc)[firsts])


def _word_starts(doc: Doc, parsed: Doc) -> np.ndarray:
    """The tokens that begin a word: the bundle's, cut wherever the Doc has an edge of its own."""
    offsets = _offsets(doc)
    is_space, has_space = doc.to_array([IS_SPACE, SPACY]).astype(bool).T
    # One place more, for the spans that end with the Doc.
    begins = np.zeros(len(doc) + 1, bool)
    begins[:-1] = np.isin(offsets, _offsets(parsed)) | (sentence_starts(doc) == START) | is_space
    begins[1:] |= is_space | has_space
    for group in (doc.ents, *doc.spans.values()):
        for span in group:
            begins[[span.start, span.end]] = True
    extents = records.spans(doc, records.GIVEN)
    for extent, given in zip(extents, records.stored(doc, records.GIVEN), strict=True):
        # The user's trees are over the tokens as they are.
        if "candidates" in given:
            begins[slice(*offsets.searchsorted(extent))] = True
    return np.flatnonzero(begins[:-1])


def _merge_words(doc: Doc, firsts: np.ndarray) -> None:
    # The retokenizer renumbers entities, but not span groups.
    saved = [
        (group, [(span.start, span.end, span.label, span.kb_id, span.id) for span in group])
        for group in doc.spans.values()
    ]
    merge_tokens(doc, firsts.tolist())
    for group, spans in saved:
        for place, (start, end, label, kb_id, span_id) in enumerate(spans):
            start, end = firsts.searchsorted([start, end]).tolist()
            group[place] = Span(doc, start, end, label, kb_id=kb_id, span_id=span_id)


def _write_back(doc: Doc, parsed: Doc) -> None:
    if doc.user_data.get(UNSEGMENTED):
        del doc.user_data[UNSEGMENTED]
    if len(parsed) < len(doc):
        _merge_words(doc, _offsets(doc).searchsorted(_offsets(parsed)))
    for ours, theirs in zip(doc, parsed, strict=True):
        if not ours.tag:
            ours.tag_ = theirs.tag_
        if not ours.pos:
            ours.pos = theirs.pos
            # Features go with the part of speech, so another tagger's gets none of ours.
            if theirs.has_morph() and not ours.has_morph():
                ours.set_morph(str(theirs.morph))  # type: ignore[attr-defined]
    tree = Candidate([token.head.i for token in parsed], [token.dep_ for token in parsed])
    set_trees(doc, [np.arange(len(doc))], [tree])
    records.clear(doc, records.FOUND)
    for numbers in map(np.ndarray.tolist, sentence_words(parsed)):
        found = records.read(records.FOUND, [parsed[i] for i in numbers])
        records.write(records.FOUND, [doc[i] for i in numbers], found)
