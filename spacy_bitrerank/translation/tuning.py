"""Tuning a system's weights on a dev set. Each round's decoding is a stage of a job."""

import json
import threading
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..scfg.decoder import Decoder
from ..scfg.jobs import Job, stamp_of
from ..scfg.rows import Rows
from ..scfg.tuning import Hypotheses, tune
from ..scfg.tuning_methods import MIRA
from .builtin import Engine
from .protocols import Words
from .system import System

_CHUNK_SENTENCES = 50
_LISTS = "lists.npz"
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Tuning:
    method: str = MIRA
    rounds: int = 8
    seed: int = 0
    n_best: int = 100
    pop_limit: int = 50
    #: How much longer than the references the translations should be.
    length_ratio: float = 1.0


class Tuned(NamedTuple):
    weights: dict[str, float]
    #: BLEU over normalised words, at the start and after each round.
    history: list[float]


class _Saved(NamedTuple):
    folder: Path
    stamp: str
    pop_limit: int


def tune_system(
    job: Job,
    folder: Path,
    sources: Sequence[Words],
    references: Sequence[Sequence[Words]],
    tuning: Tuning,
    start: Mapping[str, float] | None = None,
) -> Tuned:
    """The best weights for the system in `folder`. Each source has one or more references.

    The search begins at `start`, or else at the system's weights.
    """
    saved = _Saved(folder.resolve(), stamp_of(sorted(folder.glob("*.zip"))), tuning.pop_limit)
    engine, _ = _engine(saved)
    names = list(engine.shown)
    wanted = []
    for source, own in zip(sources, references, strict=True):
        pieces, _ = engine.prepare(source)
        keys = {word: pieces[place].key for place, word in engine.copies(pieces).items()}
        wanted.append([_ids([keys.get(w, w) for w in engine.spelt(words)]) for words in own])
    # Words that nothing can match make a reference longer, and change nothing else.
    before = np.cumsum([0, *(len(own[0]) for own in wanted)]) * (tuning.length_ratio - 1)
    for each, extra in zip(wanted, np.diff(before.round().astype(int)), strict=True):
        each[:] = [np.append(ids, _ids([""] * extra)) for ids in each]
    starts = range(0, len(sources), _CHUNK_SENTENCES)
    chunks = [job.store(json.dumps(sources[n : n + _CHUNK_SENTENCES]).encode()) for n in starts]

    def decode(weights: np.ndarray) -> list[Hypotheses]:
        named = tuple(zip(names, weights.tolist(), strict=True))
        done = job.run("Decoding", _decode, [(c, saved, named, tuning.n_best) for c in chunks])
        return [each for task in done for each in _read(task.folder / _LISTS)]

    first = np.array([(start or engine.system.weights).get(name, 0.0) for name in names])
    try:
        best = tune(
            decode, first, wanted, tuning.method, tuning.rounds, tuning.seed, job.resources.progress
        )
    finally:
        _engine.cache_clear()
        _decoder.cache_clear()
    return Tuned(dict(zip(names, best.weights.tolist(), strict=True)), best.history)


def _ids(words: Words) -> np.ndarray:
    """Numbers that need no shared vocabulary."""
    return np.array([zlib.crc32(word.encode()) >> 1 for word in words], np.int32)


@lru_cache(1)
def _engine(saved: _Saved) -> tuple[Engine, np.ndarray]:
    engine = Engine(System.load(saved.folder), saved.pop_limit)
    return engine, _ids(engine.system.grammar.target_words)


@lru_cache(1)
def _decoder(saved: _Saved, weights: tuple[tuple[str, float], ...]) -> Decoder:
    return _engine(saved)[0].decoder.with_weights(dict(weights))


def _decode(
    folder: Path, chunk: Path, saved: _Saved, weights: tuple[tuple[str, float], ...], size: int
) -> None:
    with _LOADING:
        (engine, known), decoder = _engine(saved), _decoder(saved, weights)
    arrays = []
    for words in json.loads(chunk.read_bytes()):
        pieces, options = engine.prepare(words)
        found = decoder([piece.key for piece in pieces], options).n_best(size)
        ids = np.append(known, _ids(found.forest.new_words))[found.words.values]
        arrays += [found.words.offsets, ids, found.features(list(engine.shown)).astype(np.float32)]
    np.savez(folder / _LISTS, *arrays)


def _read(path: Path) -> list[Hypotheses]:
    with np.load(path) as file:
        arrays = list(file.values())
    return [Hypotheses(Rows(*arrays[n : n + 2]), arrays[n + 2]) for n in range(0, len(arrays), 3)]
