"""Training a translation system from tokenised sentence pairs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from ..errors import BitrerankError
from ..scfg import kneser_ney
from ..scfg.counting import Pruning
from ..scfg.features import learn_grammar
from ..scfg.grammar import Grammar
from ..scfg.index import pack, unpack
from ..scfg.progress import Progress, quiet
from ..scfg.storage import rounded
from .dictionary import Dictionary, dictionary
from .protocols import Link, Words
from .statistical import StatisticalAligner
from .system import System
from .weights import DEFAULT_WEIGHTS

LM_ORDER = 3
#: Longer n-grams that are seen once add much size and little else.
_LM_MIN_COUNT = 2
_BATCH = 2000


def train_system(
    pairs: Sequence[tuple[Words, Words]],
    source_lang: str,
    target_lang: str,
    *,
    lm_text: Sequence[Words] = (),
    lm_order: int = LM_ORDER,
    pruning: Pruning = Pruning(),  # noqa: B008
    progress: Progress = quiet,
) -> System:
    """`lm_text` is more text in the target language, for the language model and for casing."""
    if not any(all(map(len, pair)) for pair in pairs):
        raise BitrerankError("There is no sentence pair with words on both sides to train on.")
    words = dictionary(source_lang, target_lang)
    aligner = StatisticalAligner(source_lang, target_lang)
    aligner.fit(pairs, progress)
    corpus = _Corpus(words)
    for start in progress(range(0, len(pairs), _BATCH), "Linking"):
        batch = pairs[start : start + _BATCH]
        for (source, target), links in zip(batch, aligner(batch), strict=True):
            corpus.add(source, target, links)
    grammar = learn_grammar(corpus.sources, corpus.targets, corpus.links, pruning, progress)
    grammar = replace(grammar, features=grammar.features | _confirmation(grammar, words))

    # A sentence that is there once for each of its translations would distort the counts.
    sentences = dict.fromkeys(map(tuple, chain(corpus.targets, map(corpus.monolingual, lm_text))))
    lm = kneser_ney.estimate(sentences, lm_order, _LM_MIN_COUNT)
    lm = replace(lm, scores=rounded(lm.scores), backoffs=rounded(lm.backoffs))
    spellings = _spellings(chain((target for _, target in pairs), lm_text), words)
    return System(grammar, lm, aligner.lexicon, dict(DEFAULT_WEIGHTS), spellings)


class _Corpus:
    """Normalised pairs, in which placeholders stand for the words that a translation copies."""

    def __init__(self, words: Dictionary) -> None:
        self.sources: list[list[str | None]] = []
        self.targets: list[list[str]] = []
        self.links: list[np.ndarray] = []
        self._source_key = cache(words.source.normalize)
        self._target_key = cache(words.target.normalize)
        self._placeholder = cache(words.source.placeholder)
        self._target_placeholder = cache(words.target.placeholder)

    def add(self, source: Words, target: Words, links: Sequence[Link]) -> None:
        keys, others = list(map(self._source_key, source)), list(map(self._target_key, target))
        # A word with a placeholder that was not copied could never match a rule.
        masked = [None if self._placeholder(key) else key for key in keys]
        copies: dict[int, int] = {}
        for i, j, _ in links:
            if masked[i] is None and keys[i] == others[j] and j not in copies.values():
                masked[i] = others[j] = self._placeholder(keys[i]) or keys[i]
                copies[i] = j
        taken = set(copies.values())
        kept = [(i, j) for i, j, _ in links if i not in copies and j not in taken]
        self.sources.append(masked)
        self.targets.append(others)
        self.links.append(np.array([*kept, *copies.items()], np.int32).reshape(-1, 2))

    def monolingual(self, sentence: Words) -> list[str]:
        return [self._target_placeholder(key) or key for key in map(self._target_key, sentence)]


def _confirmation(grammar: Grammar, words: Dictionary) -> dict[str, np.ndarray]:
    """How many of each rule's words the dictionary knows and does, or does not, translate so."""
    owners, links = grammar.links.owners(), grammar.links.values
    places = grammar.sources.offsets[owners] + links[:, 0]
    targets = grammar.targets.values[grammar.targets.offsets[owners] + links[:, 1]]
    keys, numbers = np.unique(pack(grammar.sources.values[places], targets), return_inverse=True)
    agrees = np.array(
        [
            words.target_stem(grammar.target_words[t]) in words.hints(grammar.source_words[s])
            for s, t in zip(*unpack(keys), strict=True)
        ],
        bool,
    )
    symbols = grammar.sources.values
    linked, confirmed = np.zeros((2, len(symbols)), bool)
    linked[places] = confirmed[places[agrees[numbers]]] = True
    has_gloss = np.array([bool(words.glosses(word)) for word in grammar.source_words], bool)
    listed = linked & has_gloss[np.maximum(symbols, 0)]
    right, wrong = (
        np.bincount(grammar.sources.owners(), listed & holds, len(grammar)).astype(np.float16)
        for holds in (confirmed, ~confirmed)
    )
    return {
        "confirmed": right,
        "unconfirmed": wrong,
        "unconfirmed_rare": wrong * grammar.features["rarity"],
    }


def _spellings(sentences: Iterable[Words], words: Dictionary) -> dict[str, str]:
    """The commonest spelling of each word, where it does not follow punctuation or come first."""
    counts: Counter[str] = Counter()
    for sentence in sentences:
        counts.update(
            word
            for before, word in zip(sentence, sentence[1:], strict=False)
            if before[-1:].isalnum() or before == ","
        )
    commonest = {words.target.normalize(word): word for word, _ in reversed(counts.most_common())}
    return {key: word for key, word in commonest.items() if key != word}
