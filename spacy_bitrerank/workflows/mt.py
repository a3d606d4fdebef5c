"""From raw line-parallel text to the folder of a tuned translation system."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import BitrerankError
from ..files import atomic_folder, check_apart, display_name, read_lines, replaceable_folder
from ..pretrained import BUNDLED, locate, locate_system
from ..scfg.extraction.constituents import Labels
from ..scfg.extraction.settings import Settings
from ..scfg.jobs import Job, Resources, open_job
from ..scfg.labels.relabelling import check_steps
from ..scfg.link_methods import AGREEMENT, ALIGNER_METHODS, check_method
from ..scfg.table import check_output
from ..scfg.tuning_methods import check_method as check_optimiser
from ..translation.protocols import Words
from ..translation.system import FILES, SEGMENTER_FOLDER, SYSTEM_FILE, System
from ..translation.training import Bitext, Recipe, build_system, normalise
from ..translation.tuning import Tuned, Tuning, tune_system
from .bitext import read_parallel
from .linking import learn_links
from .pipelines import Pipeline
from .trees import analysed, find_parser
from .words import as_words, default_segmenter, find_tokenizer, tokenizer_of

MAX_WORDS = 100
MAX_RATIO = 9
#: With no dev set, one pair in so many is held out, up to the most, if that makes the fewest.
_ONE_IN, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 20, 100, 1000
_OWN_ENTRY = "|".join([*FILES, f"{SEGMENTER_FOLDER}(/.*)?"])
_Pair = tuple[Words, Words]


@dataclass(frozen=True)
class Corpus:
    """Raw text, with a sentence on each line."""

    source: str | Path
    target: str | Path
    source_lang: str
    target_lang: str
    #: The pipeline that finds the source words. By default, `zh-sm` or spaCy's tokenizer.
    segmenter: str | Path | None = None
    #: The pipelines that parse each side, if the scheme needs its trees.
    parsers: tuple[str | Path | None, str | Path | None] = (None, None)
    #: More text in the target language.
    lm_text: Sequence[str | Path] = ()
    #: The source file of a dev set, and then each file of references.
    dev: Sequence[str | Path] = ()
    symmetrize: str = AGREEMENT
    #: What names the constituents of the parsers' trees.
    labels: Labels = "pos"

    @property
    def source_segmenter(self) -> str | Path | None:
        return self.segmenter or default_segmenter(self.source_lang)

    def tokenizers(self) -> tuple[Pipeline, Pipeline]:
        source = find_tokenizer(self.source_segmenter, self.source_lang)
        return source, find_tokenizer(None, self.target_lang)


class Report(NamedTuple):
    pairs: int
    #: For each reason, the lines that were left out for it.
    skipped: dict[str, list[int]]
    rules: int
    ngrams: int
    dev_pairs: int
    #: Dev BLEU at the start of tuning and after each round.
    history: list[float]
    #: What each step of relabelling did.
    relabelling: Sequence[dict[str, Any]]


class Dev(NamedTuple):
    sources: Sequence[Words]
    references: Sequence[Sequence[Words]]


class Prepared(NamedTuple):
    bitext: Bitext
    dev: Dev
    #: The line of each pair.
    lines: list[int]
    skipped: defaultdict[str, list[int]]


def train(
    corpus: Corpus,
    output: Path,
    recipe: Recipe | None = None,
    tuning: Tuning | None = None,
    resources: Resources | None = None,
    grammar: Path | None = None,
) -> Report:
    """An interrupted call is resumed. `grammar` is a folder for the grammar before any pruning."""
    recipe, tuning = recipe or Recipe(), tuning or Tuning()
    check_optimiser(tuning.method)
    replaceable_folder(output, SYSTEM_FILE, _OWN_ENTRY)
    if grammar:
        check_apart(output, grammar)
        check_output(grammar)
    parsers = find_parsers(corpus, recipe.extraction)
    check_steps(recipe.relabelling, list(map(bool, parsers)))
    with open_job(output, resources) as job:
        bitext, dev, numbers, skipped = prepare(job, corpus, parsers, hold_out=tuning.rounds > 0)
        untuned, extracted = build_system(job, normalise(job, bitext), recipe, grammar)
        unused = extracted.skipped
        for each in unused:
            skipped[each.reason].append(numbers[each.pair - 1])
        weights, history = Tuned({}, [])
        if tuning.rounds and dev.sources:
            weights, history = tune_system(job, untuned, *dev, tuning)
        system = System.load(untuned)
        system = replace(system, weights=weights or system.weights)
        publish_system(untuned, system, corpus.source_segmenter, output)
    sizes = len(system.grammar), len(system.lm.words) - 1, len(dev.sources)
    return Report(
        len(numbers) - len(unused),
        dict(skipped),
        *sizes,
        history,
        extracted.about.get("relabelling", ()),
    )


def prepare(
    job: Job, corpus: Corpus, parsers: Sequence[Pipeline | None], hold_out: bool = False
) -> Prepared:
    """Find words and links. Sentences are parsed when their trees are first read."""
    check_method(corpus.symmetrize, ALIGNER_METHODS)
    languages, tokenizers = (corpus.source_lang, corpus.target_lang), corpus.tokenizers()
    names = display_name(corpus.source), display_name(corpus.target)
    lines = read_parallel(corpus.source, corpus.target)
    dev_lines = read_dev(corpus.dev)
    extra = [(display_name(path), list(read_lines(path))) for path in corpus.lm_text]
    by_line, skipped = _clean(*map(_words, [job] * 2, lines, names, tokenizers))
    del lines
    pairs = list(by_line.values())
    dev = dev_words(job, dev_lines, tokenizers) if dev_lines else _held_out(pairs * hold_out)
    unseen = set(dev.sources) | {words for own in dev.references for words in own}
    for line in [line for line, pair in by_line.items() if not unseen.isdisjoint(pair)]:
        skipped["a side that is in the dev set"].append(line)
        del by_line[line]
    if not (pairs := list(by_line.values())):
        raise BitrerankError(
            f"{names[0]} and {names[1]}: there is no pair to train on"
            + "".join(f"; line {numbers[0]} has {fault}" for fault, numbers in skipped.items())
            + "."
        )
    more = (words for file in extra for words in sentences(job, *file, tokenizers[1]))
    lm_text = [words for words in more if words and words not in unseen]
    aligner, link_lines = learn_links(job, pairs, languages, corpus.symmetrize)
    links = ([tuple(map(int, link.split("-"))) for link in line.split()] for line in link_lines)
    trees = tuple(
        parser and _trees(job, pairs, side, names[side], parser, corpus.labels)
        for side, parser in enumerate(parsers)
    )
    return Prepared(Bitext(pairs, links, aligner, trees, lm_text), dev, list(by_line), skipped)


def tune(
    model: str | Path,
    dev: Sequence[str | Path],
    output: Path | None = None,
    tuning: Tuning | None = None,
    resources: Resources | None = None,
) -> list[float]:
    """Tune a system again, in place or into a copy. `dev` is a source file and its references."""
    tuning, folder = tuning or Tuning(), locate_system(model)
    check_optimiser(tuning.method)
    system, lines = System.load(folder), read_dev(dev)
    if output and output.resolve() != folder.resolve():
        check_apart(locate(model), output)
        replaceable_folder(output, SYSTEM_FILE, _OWN_ENTRY)
    elif folder != Path(model):
        raise BitrerankError(f"{model}: this is a pipeline. Name a folder for a tuned copy, by -o.")
    else:
        output = None
    tokenizers = tokenizer_of(model, system), find_tokenizer(None, system.languages[1])
    with open_job(output or folder, resources) as job:
        weights, history = tune_system(job, folder, *dev_words(job, lines, tokenizers), tuning)
        system = replace(system, weights=weights)
        if output:
            publish_system(
                folder, system, None if tokenizers[0].is_language else tokenizers[0].name, output
            )
        else:
            system.save_settings(folder)
    return history


def publish_system(
    source: Path, system: System, segmenter: str | Path | None, output: Path
) -> None:
    """Copy a system's files, with new settings. A segmenter that is a folder goes with them."""
    with atomic_folder(output, SYSTEM_FILE) as folder:
        for name in FILES:
            shutil.copyfile(source / name, folder / name)
        if segmenter and segmenter not in BUNDLED and Path(segmenter).is_dir():
            shutil.copytree(segmenter, folder / SEGMENTER_FOLDER)
            segmenter = None
        replace(system, segmenter=str(segmenter) if segmenter else None).save_settings(folder)


def find_parsers(corpus: Corpus, settings: Settings) -> list[Pipeline | None]:
    named = list(corpus.parsers)
    for side, language in enumerate((corpus.source_lang, corpus.target_lang)):
        if not named[side] and (side or not settings.by_spans):
            named[side] = default_segmenter(language)
    wanted = settings.labelled(*map(bool, named))
    return [
        find_parser(p) if p and is_wanted else None
        for p, is_wanted in zip(named, wanted, strict=True)
    ]


def _words(job: Job, lines: Sequence[str], name: str, tokenizer: Pipeline) -> list[Words | None]:
    """None for a line that is too long to tokenise."""
    return [as_words(text, fault) for _, text, fault in analysed(job, lines, name, tokenizer)]


def sentences(job: Job, name: str, lines: Sequence[str], tokenizer: Pipeline) -> list[Words]:
    found = _words(job, lines, name, tokenizer)
    if None in found:
        line = found.index(None) + 1
        raise BitrerankError(f"{name}, line {line}: this is too long. Split it into sentences.")
    return [words or () for words in found]


def _clean(
    sources: Iterable[Words | None], targets: Iterable[Words | None]
) -> tuple[dict[int, _Pair], defaultdict[str, list[int]]]:
    """The usable pairs by line, and for each fault the lines that have it."""
    pairs, skipped = {}, defaultdict(list)
    for line, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        if source is None or target is None or max(len(source), len(target)) > MAX_WORDS:
            skipped[f"more than {MAX_WORDS} words on a side"].append(line)
        elif not (source and target):
            skipped["an empty side"].append(line)
        elif max(len(source), len(target)) > MAX_RATIO * min(len(source), len(target)):
            skipped[f"one side over {MAX_RATIO} times as long as the other"].append(line)
        else:
            pairs[line] = source, target
    return pairs, skipped


def read_dev(paths: Sequence[str | Path]) -> list[tuple[str, list[str]]]:
    """The name and the lines of each file."""
    if len(paths) == 1:
        raise BitrerankError("A dev set needs both its source and its translation.")
    files = [read_parallel(paths[0], path) for path in paths[1:]]
    texts = [files[0][0], *(lines for _, lines in files)] if files else []
    size = min(map(len, texts), default=0)
    return [(display_name(path), lines[:size]) for path, lines in zip(paths, texts, strict=True)]


def dev_words(
    job: Job, files: Sequence[tuple[str, list[str]]], tokenizers: Sequence[Pipeline]
) -> Dev:
    sides = [sentences(job, *file, tokenizers[n > 0]) for n, file in enumerate(files)]
    rows = [list(filter(None, row)) for row in zip(*sides, strict=True) if row[0] and any(row[1:])]
    if not rows:
        raise BitrerankError(f"{files[0][0]}: there is no sentence with a translation to tune on.")
    return Dev([row[0] for row in rows], [row[1:] for row in rows])


def _held_out(pairs: Sequence[_Pair]) -> Dev:
    size = min(len(pairs) // _ONE_IN, _MOST_HELD_OUT)
    if size < _FEWEST_HELD_OUT:
        return Dev([], [])
    chosen = dict.fromkeys(pairs[number * len(pairs) // size] for number in range(size))
    return Dev([source for source, _ in chosen], [[target] for _, target in chosen])


def _trees(
    job: Job, pairs: Sequence[_Pair], side: int, name: str, parser: Pipeline, labels: Labels
) -> Iterable[str]:
    lines = (" ".join(pair[side]) for pair in pairs)
    return (record.text for record in analysed(job, lines, name, parser, True, labels))
