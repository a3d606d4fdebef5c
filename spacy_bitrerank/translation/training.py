"""Training a translation system from tokenised sentence pairs."""

import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..errors import BitrerankError
from ..scfg import kneser_ney
from ..scfg.extraction import extractor
from ..scfg.extraction.constituents import hidden_brackets, unbroken
from ..scfg.extraction.corpus import Chunk, Reading, paired, store
from ..scfg.extraction.records import Record, Records
from ..scfg.extraction.settings import Scheme, Settings
from ..scfg.grammar import Label
from ..scfg.jobs import Job, Resources, open_job
from ..scfg.labels.options import Step
from ..scfg.labels.relabelling import improve
from ..scfg.lexicon import Lexicon
from ..scfg.progress import Progress, quiet
from ..scfg.storage import rounded, write_model
from ..scfg.table import RULES
from .dictionary import Dictionary, dictionary
from .protocols import Words
from .selection import PART, UNCOPIED, Selection, assemble, open_labels, select
from .statistical import LEXICON_FILE, StatisticalAligner
from .system import GRAMMAR_FILE, LM_FILE, MAX_SPAN, SYSTEM_FILE, System
from .weights import DEFAULT_WEIGHTS

LM_ORDER = 3
#: Longer n-grams that are seen once add much size and little else.
_LM_MIN_COUNT = 2
#: Syntactic rules say where they apply, so they can be trusted over more words.
_LABELLED_SPAN = 15
_LEAF = re.compile(r"(?<= )[^ ()]+(?=\))")


@dataclass(frozen=True)
class Recipe:
    extraction: Settings = Settings(Scheme.hiero)
    selection: Selection = Selection()
    lm_order: int = LM_ORDER
    lm_min_count: int = _LM_MIN_COUNT
    relabelling: Sequence[Step] = ()


@dataclass(frozen=True)
class Bitext:
    pairs: Sequence[tuple[Words, Words]]
    #: Each pair's source and target positions. This and the trees are read once.
    links: Iterable[Sequence[Sequence[int]]]
    #: The folder of the aligner that found them.
    aligner: Path
    #: For the source and the target, a tree over each sentence's words, as we write trees.
    trees: tuple[Iterable[str] | None, ...] = (None, None)
    #: More text in the target language, for the language model and for casing.
    lm_text: Sequence[Words] = ()


class Normalised(NamedTuple):
    """A bitext in the files of a job, from which any number of systems can be built."""

    chunks: list[Chunk]
    reading: Reading
    aligner: Path
    lm_text: Path
    spellings: dict[str, str]


def train_system(
    pairs: Sequence[tuple[Words, Words]],
    source_lang: str,
    target_lang: str,
    *,
    lm_text: Sequence[Words] = (),
    lm_order: int = LM_ORDER,
    progress: Progress = quiet,
) -> System:
    """An untuned hiero system. `lm_text` is more text in the target language."""
    if not (pairs := list(filter(all, pairs))):
        raise BitrerankError("There is no sentence pair with words on both sides to train on.")
    aligner = StatisticalAligner(source_lang, target_lang)
    aligner.fit(pairs, progress)
    links = ([link[:2] for link in each] for each in aligner(pairs))
    with tempfile.TemporaryDirectory() as name:
        aligner.to_disk(name)
        with open_job(Path(name, "system"), Resources(progress=progress)) as job:
            corpus = normalise(job, Bitext(pairs, links, Path(name), lm_text=lm_text))
            return System.load(build_system(job, corpus, Recipe(lm_order=lm_order))[0])


def normalise(job: Job, bitext: Bitext) -> Normalised:
    lexicon = Lexicon.load(bitext.aligner / LEXICON_FILE)
    words = dictionary(lexicon.source.language, lexicon.target.language)
    corpus = _Corpus(words)
    aligned = zip(job.resources.progress(bitext.pairs, "Normalising"), bitext.links, strict=True)
    for (source, target), links in aligned:
        corpus.add(source, target, links)
    records = [
        *map(_records, (corpus.sources, corpus.targets), bitext.trees),
        _records(corpus.links),
    ]
    chunks = paired(job, [store(job, each) for each in records])
    # A sentence that is there once for each of its translations would distort the counts.
    sentences = dict.fromkeys(chain(corpus.targets, map(corpus.monolingual, bitext.lm_text)))
    text = job.store("\n".join(sentences).encode())
    spellings = _spellings(chain((target for _, target in bitext.pairs), bitext.lm_text), words)
    return Normalised(chunks, Reading.of(*records[:2]), bitext.aligner, text, spellings)


def build_system(
    job: Job, corpus: Normalised, recipe: Recipe, keep: Path | None = None
) -> tuple[Path, extractor.Extracted]:
    """The job's folder of an untuned system, and its whole grammar, which goes to `keep`."""
    # Instances overlap, so that one sentence could otherwise make a rule look frequent.
    settings = replace(recipe.extraction, once_per_pair=True, tight_gaps=True)
    checked = extractor.check(job, corpus.chunks, corpus.reading, settings)
    extracted = extractor.extract(job, improve(job, checked, recipe.relabelling))
    if keep:
        extracted.publish(keep)
    labelled = settings.scheme != Scheme.hiero
    tasks = [(part, recipe.selection, labelled) for part in extracted.parts[RULES]]
    parts = [done.folder / PART for done in job.run("Selecting rules", select, tasks)]
    [(rules, labels)] = job.run("Adding features", _save_grammar, [(parts, corpus.aligner)])
    task = corpus.lm_text, recipe.lm_order, recipe.lm_min_count
    [(model, _)] = job.run("Estimating the language model", _save_lm, [task])
    header = {"weights": DEFAULT_WEIGHTS, "spellings": corpus.spellings, "open_labels": labels}
    header["max_span"] = MAX_SPAN if settings.by_spans else _LABELLED_SPAN
    files = rules / GRAMMAR_FILE, model / LM_FILE, corpus.aligner / LEXICON_FILE
    settings_file = job.store(json.dumps(header).encode())
    [(folder, _)] = job.run("Assembling", _gather, [(files, settings_file)])
    return folder, extracted


def _gather(folder: Path, files: Sequence[Path], header: Path) -> None:
    for file in files:
        shutil.copyfile(file, folder / file.name)
    write_model(folder / SYSTEM_FILE, json.loads(header.read_bytes()), {})


def _records(lines: Sequence[str], trees: Iterable[str] | None = None) -> Records:
    """With trees, those over the words of `lines`."""
    texts = lines if trees is None else map(_with_leaves, trees, lines)
    rows = (Record(number, text) for number, text in enumerate(texts, 1))
    return Records("the cleaned corpus", rows, trees is not None)


def _with_leaves(tree: str, line: str) -> str:
    leaves = iter(hidden_brackets(line).split(" "))
    return _LEAF.sub(lambda _: next(leaves), tree)


def _save_grammar(folder: Path, parts: Sequence[Path], aligner: Path) -> Sequence[Label]:
    grammar = assemble(parts, Lexicon.load(aligner / LEXICON_FILE))
    grammar.save(folder / GRAMMAR_FILE)
    return open_labels(grammar)


def _save_lm(folder: Path, text: Path, order: int, min_count: int) -> None:
    sentences = (line.split(" ") for line in text.read_bytes().decode().split("\n"))
    lm = kneser_ney.estimate(sentences, order, min_count)
    replace(lm, scores=rounded(lm.scores), backoffs=rounded(lm.backoffs)).save(folder / LM_FILE)


class _Corpus:
    """Normalised lines, in which placeholders stand for the words that a translation copies."""

    def __init__(self, words: Dictionary) -> None:
        self.sources: list[str] = []
        self.targets: list[str] = []
        self.links: list[str] = []
        self._source_key = cache(lambda word: unbroken(words.source.normalize(word)))
        self._target_key = cache(lambda word: unbroken(words.target.normalize(word)))
        self._placeholder = cache(words.source.placeholder)
        self._target_placeholder = cache(words.target.placeholder)

    def add(self, source: Words, target: Words, links: Sequence[Sequence[int]]) -> None:
        keys, others = list(map(self._source_key, source)), list(map(self._target_key, target))
        masked = [UNCOPIED if self._placeholder(key) else key for key in keys]
        copies: dict[int, int] = {}
        for i, j in links if UNCOPIED in masked else ():
            if masked[i] == UNCOPIED and keys[i] == others[j] and j not in copies.values():
                masked[i] = others[j] = self._placeholder(keys[i]) or keys[i]
                copies[i] = j
        taken = set(copies.values())
        kept = [(i, j) for i, j in links if i not in copies and j not in taken]
        self.sources.append(" ".join(masked))
        self.targets.append(" ".join(others))
        self.links.append(" ".join([f"{i}-{j}" for i, j in (*kept, *copies.items())]))

    def monolingual(self, sentence: Words) -> str:
        keys = map(self._target_key, sentence)
        return " ".join([self._target_placeholder(key) or key for key in keys])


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
