"""The jobs that time parsers once they are loaded, ours and the peers alike, and score ours."""

import json
import shlex
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import worker
from inputs import GSDSIMP_TEST, Inputs, first, write_lines
from jobs import ACCURACY, LIBRARY, Job, Row, run_of
from timing import BITRERANK, served, timed
from worker import BARE, BASE, BASE_CALL, BERT, CALL, LONG, PIPE, TRANSLATIONS

#: Lines in the usual input. A row on ten times that takes tens of seconds at most.
SLOW, FAST = 20, 100
MODELS = {"zh": SLOW, "zh-sm": FAST}
YARDSTICK = f"{BERT.partition('/')[2]}, {BARE}"
LATENCY_SENTENCES = 11


def library_jobs(
    inputs: Inputs, peers: Mapping[str, str], lines: Mapping[str, int]
) -> Iterator[Job]:
    def job(name: str, command: list[str], usual: int, **fields: object) -> Job:
        return Job(
            LIBRARY, name, partial(_measure, inputs, command, lines.get(name, usual), fields)
        )

    serve = [sys.executable, worker.__file__]
    for model, usual in MODELS.items():
        for way in PIPE, BASE, TRANSLATIONS, CALL, BASE_CALL, LONG:
            size = SLOW if way in (CALL, BASE_CALL) else usual
            yield job(f"{model}, {way}", [*serve, model, way], size, model=model, way=way)
    yield job(YARDSTICK, [*serve, BERT, BARE], SLOW)
    for name, command in peers.items():
        yield job(name, shlex.split(command), FAST)


def _measure(inputs: Inputs, command: list[str], usual: int, fields: Row, scratch: Path) -> Row:
    """No line is given twice. The larger input starts with the same lines for every system."""
    _, usual, large = inputs.sizes(usual)
    singles = 1 + LATENCY_SENTENCES
    sentences = first(inputs.sentences(), singles + large + usual)
    texts = [[each] for each in sentences[:singles]]
    texts += [sentences[singles + large :], sentences[singles : singles + large]]
    paths = [scratch / f"{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        write_lines(path, [line for line, *_ in text])
    timings, answers = zip(*served(command, scratch, paths), strict=True)
    start, *alone, usual_run, large_run = (
        run_of(sum(words for *_, words in text), timing)
        for text, timing in zip(texts, timings, strict=True)
    )
    median = sorted(alone, key=lambda run: run["seconds"])[len(alone) // 2]
    row = fields | {"start": start, "runs": [median, usual_run, large_run]}
    return row | {"stages": json.loads(answers[-1])} if "model" in fields else row


def accuracy_jobs(inputs: Inputs) -> Iterator[Job]:
    for model in MODELS:
        yield Job(ACCURACY, model, partial(_evaluate, inputs.data / GSDSIMP_TEST, model))


def _evaluate(gold: Path, model: str, scratch: Path) -> Row:
    timed([*BITRERANK, "evaluate", str(gold), "--model", model, "--raw", "--json"], scratch)
    scores = json.loads((scratch / "out").read_text("utf-8"))
    return {"uas": {PIPE: scores["reranked"]["uas"], BASE: scores["base"]["uas"]}}
