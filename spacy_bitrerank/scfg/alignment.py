"""Statistical word alignment: two HMMs, one for each direction, trained to agree.

After Liang, Taskar and Klein (2006). Both directions share one table of link counts, to which a
link adds the product of its two posteriors. Links are symmetrised by a threshold on the mean of
the two. Counts simply add up, so training can go on from a stored lexicon, and hints from a
dictionary enter as counts of their own that are never stored.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .hmm import link_posteriors
from .index import ABSENT, Index, pack, unpack
from .kernels import in_place, kernel
from .lexicon import Lexicon, Side
from .progress import Progress, quiet
from .rows import Rows, encode

Pairs = Sequence[tuple[Sequence[str], Sequence[str]]]
#: For a source word, the target words that it is expected to be linked to, weighted up to 1.
Hints = Callable[[str], Mapping[str, float]]

_LEXICAL_ROUNDS, _HMM_ROUNDS = 3, 3
_HINT_COUNT = 2.0
#: The weight, in links, of a word's smoothing towards the frequencies of the other language.
_SMOOTHING = 2.0
#: The vocabulary size that is assumed on top of the known words.
_UNSEEN_WORDS = 1000
_THRESHOLD = 0.4
_DIAGONAL_PULL = 2.0
#: A stored pair has at least this many links, and this share of the links of one of its words.
_MIN_COUNT, _MIN_SHARE = 0.1, 0.002
_CHUNK_CELLS = 500_000
#: The weights of the jumps from -7 to 7, and of longer ones. The next word is by far the likeliest.
_JUMPS = np.array([1.3, 1.5, 1.7, 2.4, 3.3, 5, 8, 10, 44, 20, 9, 5.5, 3.6, 2.6, 2, 1])


class _Words(NamedTuple):
    """One side's parameters, for each distinct word of the text."""

    #: One over its links, smoothing included.
    scale: np.ndarray
    #: What smoothing adds to its links with any word.
    share: np.ndarray
    #: Its probability given no partner.
    alone: np.ndarray


class _Text:
    """One side of some sentence pairs, and what the lexicon knows of its words."""

    def __init__(self, sentences: Iterable[Sequence[str]], side: Side) -> None:
        self.side = side
        self.words, self.rows = encode(sentences)
        self.ids = np.array([side.ids.get(word, ABSENT) for word in self.words], np.int64)
        self.occurrences = np.bincount(self.rows.values, minlength=len(self.words))

    def parameters(self, linked: np.ndarray | None) -> _Words:
        """Under the lexicon alone, or with the text's own expected links added."""
        counts = np.zeros((2, len(self.words)))
        known = self.ids != ABSENT
        counts[:, known] = self.side.linked[self.ids[known]], self.side.unlinked[self.ids[known]]
        totals = np.array(self.side.totals)
        if linked is not None:
            own = np.stack([linked, self._unlinked(linked)])
            counts, totals = counts + own, totals + own.sum(axis=1)
        frequency = (counts.sum(axis=0) + 1) / (totals.sum() + _UNSEEN_WORDS)
        alone = (counts[1] + _UNSEEN_WORDS * frequency) / (totals[1] + _UNSEEN_WORDS)
        return _Words(1 / (counts[0] + _SMOOTHING), _SMOOTHING * frequency, alone)

    def merged(self, linked: np.ndarray) -> tuple[Side, np.ndarray]:
        """The side with this text's counts added, and the id of each word in it."""
        side, ids = self.side, self.ids.copy()
        new = np.flatnonzero(ids == ABSENT)
        ids[new] = len(side.words) + np.arange(len(new))
        counts = np.pad([side.linked, side.unlinked], ((0, 0), (0, len(new))))
        counts[:, ids] += linked, self._unlinked(linked)
        words = side.words + [self.words[number] for number in new]
        return Side(side.language, words, *_coarse(counts)), ids

    def _unlinked(self, linked: np.ndarray) -> np.ndarray:
        return np.maximum(self.occurrences - linked, 0)


class _Chunk(NamedTuple):
    source: Rows
    target: Rows
    #: For each source word and target word of each sentence pair, the number of that word pair.
    cells: np.ndarray


class _Bitext:
    """Sentence pairs, with every pair of words that meet in one of them numbered."""

    def __init__(self, pairs: Pairs, lexicon: Lexicon, hints: Hints) -> None:
        self.source = _Text((source for source, _ in pairs), lexicon.source)
        self.target = _Text((target for _, target in pairs), lexicon.target)
        index = Index()
        self.chunks = [
            _Chunk(source, target, index.add(_meetings(source, target)))
            for source, target in _chunks(self.source.rows, self.target.rows)
        ]
        self.sources, self.targets = unpack(index.keys())
        self.prior = lexicon.links_between(
            self.source.ids[self.sources], self.target.ids[self.targets]
        )
        target_ids = {word: number for number, word in enumerate(self.target.words)}
        hinted = np.array(
            [
                (source, target_ids[word], weight)
                for source, source_word in enumerate(self.source.words)
                for word, weight in hints(source_word).items()
                if word in target_ids
            ]
        ).reshape(-1, 3)
        found = index.find(pack(hinted[:, 0], hinted[:, 1]))
        self.prior[found[found != ABSENT]] += _HINT_COUNT * hinted[found != ABSENT, 2]

    def margins(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (
            np.bincount(self.sources, counts, len(self.source.words)),
            np.bincount(self.targets, counts, len(self.target.words)),
        )

    def posteriors(
        self, counts: np.ndarray | None, use_hmm: bool
    ) -> Iterator[tuple[_Chunk, np.ndarray]]:
        """For each chunk, the link probabilities of its cells in both directions."""
        margins = (None, None) if counts is None else self.margins(counts)
        source, target = self.source.parameters(margins[0]), self.target.parameters(margins[1])
        links = self.prior if counts is None else self.prior + counts
        for chunk in self.chunks:
            yield chunk, _posteriors(chunk, links, source, target, _JUMPS, use_hmm)


def train(lexicon: Lexicon, pairs: Pairs, hints: Hints, progress: Progress = quiet) -> Lexicon:
    """The lexicon with what `pairs` teach added to it."""
    bitext = _Bitext([pair for pair in pairs if all(map(len, pair))], lexicon, hints)
    counts = None
    for number in progress(range(_LEXICAL_ROUNDS + _HMM_ROUNDS), "Aligning"):
        expected = np.zeros(len(bitext.prior), np.float32)
        for chunk, (forward, backward) in bitext.posteriors(counts, number >= _LEXICAL_ROUNDS):
            # At first both directions are so unsure that their product would be next to nothing.
            lexical = number < _LEXICAL_ROUNDS
            np.add.at(
                expected,
                chunk.cells,
                np.sqrt(forward * backward) if lexical else forward * backward,
            )
        counts = expected
    assert counts is not None

    source_links, target_links = bitext.margins(counts)
    source, source_ids = bitext.source.merged(source_links)
    target, target_ids = bitext.target.merged(target_links)
    rarer = np.minimum(source_links[bitext.sources], target_links[bitext.targets])
    kept = counts >= np.maximum(_MIN_COUNT, _MIN_SHARE * rarer)
    learnt = pack(source_ids[bitext.sources[kept]], target_ids[bitext.targets[kept]])
    keys, places = np.unique(np.append(lexicon.pairs, learnt), return_inverse=True)
    totals = np.bincount(places, np.append(lexicon.counts, counts[kept]))
    return Lexicon(source, target, keys, _coarse(totals))


def align(lexicon: Lexicon, pairs: Pairs, hints: Hints) -> Iterator[list[tuple[int, int, float]]]:
    """For each pair its sorted links, each with its probability. Pairs do not affect each other."""
    for chunk, both in _Bitext(pairs, lexicon, hints).posteriors(None, use_hmm=True):
        widths = chunk.target.lengths()
        cells = Rows.from_lengths(chunk.source.lengths() * widths, both.mean(axis=0))
        for number, width in enumerate(widths.tolist()):
            chances = cells.row(number)
            linked = np.flatnonzero(chances > _THRESHOLD).tolist()
            yield [(cell // width, cell % width, min(chances.item(cell), 1.0)) for cell in linked]


def advantages(lexicon: Lexicon, pairs: Pairs, hints: Hints) -> Iterator[np.ndarray]:
    """For each pair, how much likelier each link is than none: (direction, source, target)."""
    for chunk, both in _Bitext(pairs, lexicon, hints).posteriors(None, use_hmm=True):
        start = 0
        for m, n in zip(chunk.source.lengths(), chunk.target.lengths(), strict=True):
            chances = both[:, start : start + m * n].reshape(2, m, n)
            chances[0] -= 1 - chances[0].sum(axis=0)
            chances[1] -= 1 - chances[1].sum(axis=1, keepdims=True)
            start += m * n
            yield chances


def _coarse(counts: np.ndarray) -> np.ndarray:
    """Keep two significant digits or so, which halves the size of a stored lexicon."""
    fractions, exponents = np.frexp(counts)
    return np.ldexp(np.round(fractions * 64) / 64, exponents).astype(np.float32)


def _chunks(source: Rows, target: Rows) -> Iterator[tuple[Rows, Rows]]:
    filled = np.cumsum(source.lengths() * target.lengths()) // _CHUNK_CELLS
    starts = np.flatnonzero(np.diff(filled, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], source.size], strict=False):
        yield source.part(start, stop), target.part(start, stop)


def _meetings(source: Rows, target: Rows) -> np.ndarray:
    keys = np.empty(source.lengths() @ target.lengths(), np.int64)
    _list_meetings(source, target, keys)
    return keys


@in_place
def _list_meetings(source: Rows, target: Rows, keys: np.ndarray) -> None:
    cell = 0
    for pair in range(len(source.offsets) - 1):
        for i in range(source.offsets[pair], source.offsets[pair + 1]):
            for j in range(target.offsets[pair], target.offsets[pair + 1]):
                keys[cell] = (np.int64(source.values[i]) << 32) | target.values[j]
                cell += 1


@kernel
def _posteriors(
    chunk: _Chunk,
    links: np.ndarray,
    source: _Words,
    target: _Words,
    jumps: np.ndarray,
    use_hmm: bool,
) -> np.ndarray:
    both = np.empty((2, len(chunk.cells)), np.float32)
    first = 0
    for pair in range(len(chunk.source.offsets) - 1):
        sources = chunk.source.values[chunk.source.offsets[pair] : chunk.source.offsets[pair + 1]]
        targets = chunk.target.values[chunk.target.offsets[pair] : chunk.target.offsets[pair + 1]]
        m, n = len(sources), len(targets)
        if not m * n:
            continue
        forward, backward = np.empty((n, m)), np.empty((m, n))
        for i, s in enumerate(sources):
            for j, t in enumerate(targets):
                count = links[chunk.cells[first + i * n + j]]
                forward[j, i] = (count + target.share[t]) * source.scale[s]
                backward[i, j] = (count + source.share[s]) * target.scale[t]
        forward = _one_way(forward, targets, target.alone, jumps, use_hmm)
        backward = _one_way(backward, sources, source.alone, jumps, use_hmm)
        for i in range(m):
            for j in range(n):
                both[0, first + i * n + j] = forward[j, i]
                both[1, first + i * n + j] = backward[i, j]
        first += m * n
    return both


@kernel
def _one_way(
    linked: np.ndarray, words: np.ndarray, alone: np.ndarray, jumps: np.ndarray, use_hmm: bool
) -> np.ndarray:
    n_words, size = linked.shape
    unlinked = np.empty(n_words)
    for j in range(n_words):
        unlinked[j] = alone[words[j]]
    if use_hmm:
        return link_posteriors(linked, unlinked, jumps)
    # IBM model 1, leaning towards the diagonal.
    for j in range(n_words):
        total = unlinked[j]
        for i in range(size):
            linked[j, i] /= 1 + _DIAGONAL_PULL * abs((i + 0.5) / size - (j + 0.5) / n_words)
            total += linked[j, i]
        for i in range(size):
            linked[j, i] /= total
    return linked
