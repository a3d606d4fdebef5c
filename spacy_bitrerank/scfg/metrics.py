"""Scores of translations, with bootstrap intervals and paired tests that equal sacrebleu's."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sacrebleu.significance import _compute_p_value

from ..errors import BitrerankError
from ..files import STANDARD_STREAM, display_name, read_lines
from .measures import MEASURES, Lines, Measure, Unavailable, unspaced_language

#: sacrebleu's own.
SEED = 12345
#: With fewer, no resample would lie outside a 95% interval.
_LEAST_RESAMPLES = 40


class Estimate(NamedTuple):
    value: float
    #: The ends of the 95% interval.
    low: float
    high: float


class Result(NamedTuple):
    score: Estimate
    #: This system's score less the first system's, and its p-value. None for the first.
    difference: Estimate | None = None
    p: float | None = None


class Report(NamedTuple):
    sentences: int
    #: By metric.
    signatures: dict[str, str]
    #: For each system, by metric.
    systems: list[dict[str, Result]]
    #: What was left out or assumed.
    notes: list[str]


def score(
    references: Sequence[Lines],
    systems: Sequence[Lines],
    *,
    metrics: Sequence[str] | None = None,
    language: str | None = None,
    lowercase: bool = False,
    resamples: int = 1000,
    seed: int = SEED,
    runs: Sequence[int] | None = None,
) -> Report:
    """Each reference and each system is a list of raw sentences, all of one length.

    Without `metrics`, all that can be had are given. With `runs`, so many neighbours at a time are
    runs of one system, which gets their mean.
    """
    if not references or not systems or any(isinstance(t, str) for t in (*references, *systems)):
        raise BitrerankError("Give a list of references and one of systems, each a list of lines.")
    names = [f"reference {number + 1}" for number in range(len(references))]
    names += [f"system {number + 1}" for number in range(len(systems))]
    texts = [*references, *systems]
    _check_lengths(names, texts)
    if runs and (sum(runs) != len(systems) or min(runs) < 1):
        raise BitrerankError(f"The runs {list(runs)} do not add up to {len(systems)} outputs.")
    if resamples < _LEAST_RESAMPLES or seed < 0:
        raise BitrerankError(
            f"There are {resamples} resamples and the seed is {seed}. Give at least "
            f"{_LEAST_RESAMPLES} resamples, and a seed that is not negative."
        )
    language, notes = _language(language, references[0])
    for name, lines in zip(names, texts, strict=True):
        notes += (f"{name.capitalize()} {doubt}" for doubt in _doubts(lines))
    report = Report(len(references[0]), {}, [{} for _ in runs or systems], notes)
    for name in _metric_names(metrics):
        try:
            measure = MEASURES[name](references, language, lowercase)
        except Unavailable as error:
            if metrics:
                raise
            notes.append(f"Left out: {error}")
            continue
        report.signatures[measure.name] = measure.signature.replace(
            "|", f"|bs:{resamples}|seed:{seed}|", 1
        )
        scores = (_resampled(measure, lines, resamples, seed) for lines in systems)
        sizes = runs or [1] * len(systems)
        first, *others = (np.mean(list(islice(scores, size)), axis=0) for size in sizes)
        results = [Result(_estimate(first)), *(_compared(other, first) for other in others)]
        for system, result in zip(report.systems, results, strict=True):
            system[measure.name] = result
    return report


def score_files(
    references: Sequence[str | Path], systems: Sequence[str | Path], **options: Any
) -> Report:
    """`score` for files with one sentence a line. `-` is standard input."""
    paths = [*references, *systems]
    if [str(path) for path in paths].count(STANDARD_STREAM) > 1:
        raise BitrerankError("Only one of the files can be standard input.")
    texts = [list(read_lines(path)) for path in paths]
    _check_lengths([display_name(path) for path in paths], texts)
    return score(texts[: len(references)], texts[len(references) :], **options)


def _check_lengths(names: Sequence[str], texts: Sequence[Lines]) -> None:
    expected = len(texts[0])
    if not any(line.strip() for line in texts[0]):
        raise BitrerankError(f"{names[0]}: this is empty. Give one reference sentence a line.")
    for name, lines in zip(names, texts, strict=True):
        if len(lines) != expected:
            raise BitrerankError(
                f"{name if len(lines) > expected else names[0]}, line "
                f"{min(len(lines), expected) + 1}: this line has no partner. {names[0]} has "
                f"{expected} lines and {name} has {len(lines)}; they must pair up line by line, "
                "empty lines included."
            )


def _doubts(lines: Lines) -> Iterator[str]:
    """What may lower a score. It is not repaired, or the score would not be sacrebleu's."""
    if 2 * sum(line.endswith(" .") for line in lines) > len(lines):
        yield "looks tokenised. Published scores are of raw text."
    for number, line in enumerate(lines, 1):
        if len(unicodedata.normalize("NFC", line)) < len(line):
            yield f"has decomposed accents (line {number}), which do not match composed ones."
            break


def _metric_names(asked: Sequence[str] | None) -> list[str]:
    names = list(dict.fromkeys(name.lower() for name in asked or MEASURES))
    for name in names:
        if name not in MEASURES:
            raise BitrerankError(f"There is no metric {name!r}. Choose from {', '.join(MEASURES)}.")
    return names


def _language(given: str | None, reference: Lines) -> tuple[str, list[str]]:
    """The code without its region or script, and a note if the reference decided it."""
    code, found = re.split("[-_]", (given or "").lower())[0], unspaced_language(reference)
    if found and not code:
        return found, [f"Scored as language {found!r}, going by the reference's script."]
    # Japanese may be written mostly in Han.
    if found and code != found and (code, found) != ("ja", "zh"):
        raise BitrerankError(
            f"The language is given as {given!r}, but the reference looks like {found!r}. Give "
            "the language of the translations, and a reference in that language."
        )
    return code, []


def _resampled(measure: Measure, lines: Lines, resamples: int, seed: int) -> np.ndarray:
    """The score of the whole text, then of each resample. Equal seeds pair the resamples."""
    statistics = np.array(measure.statistics(lines), np.float64)
    random = np.random.default_rng(seed)
    totals = [statistics.sum(0)]
    totals += [statistics[random.choice(len(lines), len(lines))].sum(0) for _ in range(resamples)]
    return np.array([measure.score(each.tolist()) for each in totals])


def _estimate(scores: np.ndarray) -> Estimate:
    ordered = np.sort(scores[1:]).tolist()
    tail = len(ordered) // _LEAST_RESAMPLES
    return Estimate(scores.item(0), ordered[tail], ordered[-1 - tail])


def _compared(scores: np.ndarray, first: np.ndarray) -> Result:
    differences = scores - first
    real, resampled = abs(differences[0]), np.abs(differences[1:])
    # sacrebleu gives its lowest p-value to a system that is compared with itself.
    p = _compute_p_value(resampled - resampled.mean(), real) if real else 1.0
    return Result(_estimate(scores), _estimate(differences), p)
