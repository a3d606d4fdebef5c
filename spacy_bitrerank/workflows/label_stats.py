"""The properties of a label set inside the decoder, and a report with those of the grammar."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from ..errors import BitrerankError
from ..files import display_name
from ..scfg import kneser_ney
from ..scfg.decoder import ChartTooLarge, Conventions, Decoder, Option
from ..scfg.derivation import Derivation
from ..scfg.extraction.corpus import Reading
from ..scfg.extraction.sentences import words_of
from ..scfg.forest import ChartStatistics
from ..scfg.jobs import MB, Job, Resources
from ..scfg.labels.disorder import out_of_order
from ..scfg.labels.properties import measure, scratch_job
from ..scfg.loading import DECODER_FEATURES, as_grammar
from ..scfg.pruning import DEFAULT_PER_SOURCE, PruneSettings, prune_parts
from ..scfg.table import CORPUS, COUNT, RuleTable, read_part
from ..translation.coverage import Piece
from ..translation.protocols import Translation, Words
from ..translation.selection import open_labels
from ..translation.system import MAX_SPAN
from ..translation.training import LM_ORDER
from ..translation.weights import DEFAULT_WEIGHTS
from .decoding import (
    POP_LIMIT,
    Decoded,
    Decoding,
    file_sentences,
    load,
    paired_sentences,
    split_lines,
)

__all__ = [
    "Chart",
    "Reachability",
    "Trial",
    "chart_properties",
    "grammar_decoding",
    "label_stats",
    "out_of_order",
    "reachable",
]

MAX_WORDS = 20
#: The language model is estimated in memory.
_LM_SENTENCES = 200_000
#: What ranks rules that have no counts.
_PROBABILITY = "target_given_source"
_SEARCH_MEMORY, _UNPRUNED_MEMORY = 50 * MB, 1000 * MB
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Trial:
    """A test set, and what decodes it."""

    source: str | Path
    references: str | Path | None = None
    #: A system from `mt train`. Without one, the grammar itself decodes, and text is tokenised.
    model: str | Path | None = None
    tokenized: bool = False
    #: The longest source sentence whose reference is searched for.
    max_words: int = MAX_WORDS


@dataclass(frozen=True)
class Chart:
    """Means are None if there is nothing to average."""

    #: Empty ones are left out.
    sentences: int
    entries_per_cell: float | None
    #: Entries that differ from an earlier one of their cell only in label.
    label_variants_per_cell: float | None
    rule_applications_per_sentence: float | None


@dataclass(frozen=True)
class Reachability:
    max_words: int
    tried: int
    reached: int
    #: Searches whose chart grew too large. They count as tried and not reached.
    given_up: int
    share: float | None


def label_stats(
    grammar: RuleTable | str | Path,
    trial: Trial | None = None,
    resources: Resources | None = None,
    scratch: str | Path | None = None,
) -> dict[str, Any]:
    """What `grammar stats --json` prints."""
    grammar, resources = RuleTable.of(grammar), resources or Resources()
    system = load(trial.model, tokenized=trial.tokenized) if trial and trial.model else None
    sources, references = _read(trial, system) if trial else ([], None)
    with scratch_job(grammar, resources, scratch) as job:
        report = asdict(measure(job, grammar.parts()))
        report |= dict.fromkeys(["chart", "reachability", "out_of_order"])
        if trial is None:
            return report
        decoding = system or grammar_decoding(job, grammar, sources, not report["uncounted_rules"])

    def decode(number: int) -> Decoded:
        try:
            return decoding.decode(sources[number])
        except ChartTooLarge as error:
            where = f"{display_name(trial.source)}, line {number + 1}"
            raise BitrerankError(f"{where}: {error}") from None

    results = _each("Decoding", decode, range(len(sources)), resources, _SEARCH_MEMORY)
    report["chart"] = asdict(chart_properties(results))
    if references is not None:
        outputs = (result.hypotheses[0].translation.tokens for result in results)
        report["out_of_order"] = asdict(out_of_order(outputs, references))
        reach = reachable(decoding, sources, references, trial.max_words, resources)
        report["reachability"] = asdict(reach)
    return report


def chart_properties(results: Sequence[Decoded]) -> Chart:
    """Of sentences that were decoded with details. Ratios are of the sums over all of them."""
    charts = [result.statistics for result in results if result.words]
    if None in charts:
        raise BitrerankError("These results have no figures of their charts. Decode with details.")
    sums = ChartStatistics(*map(sum, zip(*filter(None, charts), strict=True)))
    return Chart(
        len(charts),
        _ratio(sums.entries, sums.cells),
        _ratio(sums.label_variants, sums.cells),
        _ratio(sums.rule_applications, len(charts)),
    )


def reachable(
    decoding: Decoding,
    sources: Sequence[Words],
    references: Sequence[Words],
    max_words: int = MAX_WORDS,
    resources: Resources | None = None,
) -> Reachability:
    """Search, unpruned, for the references of the sources with up to `max_words` words."""

    def search(pair: tuple[Words, Words]) -> bool | None:
        try:
            return bool(decoding.decode(pair[0], reference=pair[1], details=False).hypotheses)
        except ChartTooLarge:
            return None

    pairs = [p for p in zip(sources, references, strict=True) if all(p) and len(p[0]) <= max_words]
    found = _each("Reaching references", search, pairs, resources or Resources(), _UNPRUNED_MEMORY)
    reached = found.count(True)
    return Reachability(
        max_words, len(pairs), reached, found.count(None), _ratio(reached, len(pairs))
    )


def grammar_decoding(
    job: Job, grammar: RuleTable, sentences: Sequence[Words], has_counts: bool = True
) -> Decoding:
    """An untuned system of the grammar's rules for these tokenised sentences."""
    can_rank = has_counts or _PROBABILITY in grammar.features
    settings = PruneSettings(
        test_set="the test set",
        max_span=MAX_SPAN,
        per_source=DEFAULT_PER_SOURCE if can_rank else None,
        break_cycles=True,
        by=_PROBABILITY if can_rank and not has_counts else COUNT,
    )
    parts = prune_parts(job, grammar, settings, sentences).parts
    features = [name for name in grammar.features if name not in DECODER_FEATURES]
    rules = as_grammar(pa.concat_tables(map(read_part, parts)), features)
    text = list(islice(_target_text(grammar), _LM_SENTENCES))
    lm = kneser_ney.estimate(text or [[]], LM_ORDER if text else 1)
    # The bonus for words is there to offset the language model's price for them.
    unused = dict.fromkeys(() if text else ("lm", "words", "unknown_words"), 0.0)
    decoder = Decoder(
        rules,
        lm,
        DEFAULT_WEIGHTS | unused,
        pop_limit=POP_LIMIT,
        max_span=MAX_SPAN,
        conventions=Conventions(open_labels=open_labels(rules)),
    )
    return Decoding(_VerbatimEngine(decoder))  # type: ignore[arg-type]


class _VerbatimEngine:
    """The counterpart of `builtin.Engine` that takes words as the rules spell them."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.shown = {name: (name, 1.0) for name in decoder.feature_names}

    def prepare(self, words: Words) -> tuple[list[Piece], list[Option]]:
        return [Piece(word, word, number) for number, word in enumerate(words)], []

    def spelt(self, words: Words) -> list[str]:
        return list(words)

    def copies(self, pieces: Sequence[Piece]) -> dict[int, str]:
        return {}

    def render(self, pieces: Sequence[Piece], derivation: Derivation) -> Translation:
        tokens = tuple(output.word for output in derivation.outputs())
        return Translation(" ".join(tokens), tokens)


def _target_text(grammar: RuleTable) -> Iterable[list[str]]:
    for part in grammar.parts(CORPUS):
        pairs = read_part(part, ["source", "target"])
        _, target = Reading(**grammar.about["corpus"]).sentences(pairs)
        yield from (words_of(target, row) for row in range(len(pairs)))


def _read(trial: Trial, system: Decoding | None) -> tuple[list[Words], list[Words] | None]:
    source, target = (
        (system.source_words, system.target_words) if system else (split_lines, split_lines)
    )
    name, sources = display_name(trial.source), list(file_sentences(trial.source, source))
    if not any(sources):
        raise BitrerankError(f"{name}: there are no words here. Give one sentence on each line.")
    if trial.references is None:
        return sources, None
    targets = file_sentences(trial.references, target)
    pairs = list(paired_sentences(sources, targets, name, display_name(trial.references)))
    return sources[: len(pairs)], [reference for _, reference in pairs]


def _each(
    title: str,
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    resources: Resources,
    memory: int,
) -> list[_Result]:
    threads = ThreadPoolExecutor(resources.at_once(memory))
    try:
        futures = [threads.submit(function, item) for item in items]
        return [future.result() for future in resources.progress(futures, title)]
    finally:
        threads.shutdown(cancel_futures=True)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
