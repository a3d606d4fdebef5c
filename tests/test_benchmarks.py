"""What the speed benchmark makes of its measurements. Nothing here is timed."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

from spacy_bitrerank.cli import app

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def bench():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        names = "commands", "figures", "plot", "report", "stages", "worker"
        yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    for path in ROOT.glob("benchmarks/*.py"):
        sys.modules.pop(path.stem, None)


def runs(*seconds, words=(10, 1010, 10010)):
    return [{"words": w, "seconds": s, "peak": 100} for w, s in zip(words, seconds, strict=True)]


def parser(name, seconds, **fields):
    start, timed = {"seconds": 3, "peak": 90}, runs(0.01, seconds / 10, seconds)
    return {"section": "library", "name": name, "start": start, "runs": timed, **fields}


@pytest.fixture
def results(bench):
    base = {"tok2vec": 3, "k-best candidates": 1}
    whole = base | {"k-best candidates": 1.2, "translation": 2, "scoring": 0.4}
    pipe, no_rerank = bench.worker.PIPE, bench.worker.BASE
    rows = [
        parser("zh, whole", 5, model="zh", way=pipe, stages=whole),
        parser("zh, base", 4, model="zh", way=no_rerank, stages=base),
        parser("Known", 20),
        parser("Unknown", 10),
        {"section": "accuracy", "name": "zh", "uas": {pipe: 87.2, no_rerank: 86.9}},
        {"section": "commands", "name": "align", "runs": runs(1, 2, 11)},
        {"section": "commands", "name": "mt score", "error": "ended with 1"},
        {"section": "mt-peers", "name": "extraction", "unit": "words"}
        | {"systems": {"ours": runs(1, 2, 4), "grex": runs(0.5, 4, 32)}},
    ]
    accuracy = {"Known": [62.6, "published"]}
    return {"machine": "2 cores", "rows": dict(enumerate(rows)), "accuracy": accuracy}


@pytest.mark.parametrize(
    ("timed", "times", "kind"),
    [
        (runs(1, 2, 11), 10, "exact"),
        (runs(1, 2, 101), 100, "exact"),
        (runs(1, 2, 9, words=(10, 1010, 8010)), 10, "exact"),
        (runs(10, 11, 20), 10, "rough"),
        (runs(10, 9.9, 12), 4, "over"),
        (runs(10, 10.1, 10.2), 1, "flat"),
    ],
)
def test_growth_is_without_start_up_and_says_when_that_hides_it(bench, timed, times, kind):
    assert bench.figures.growth({"runs": timed}, "seconds") == (pytest.approx(times), kind)


def test_the_tables(bench, results):
    text = bench.report.tables(results, "speed.svg")
    for line in (
        "| Known | 62.6, published | 500 | 4.00 | 5.00 |",
        "| zh | +5% | +50% | +10% | +65% |",
        "| `align` | 1.00 / 2.00 / 11.00 | 10,010 | 1,000 | 1,000 | 100 / 100 / 100 | 10.0 |",
        "| 0.5 / 2.0 / 8.0 |",
        "- commands: mt score",
    ):
        assert line in text
    assert "Training" not in text


def test_a_peer_without_accuracy_is_a_line_in_the_plot(bench, results, tmp_path):
    points = bench.figures.points(list(results["rows"].values()), results["accuracy"])
    assert [point.uas for point in points] == [87.2, 86.9, 62.6, None]
    bench.plot.plot(points, tmp_path / "speed.svg")
    picture = (tmp_path / "speed.svg").read_text("utf-8")
    assert all(name in picture for name in ("Unknown", "no comparable", "published"))


def test_filling_the_page_keeps_its_prose(bench):
    page, filled = (ROOT / "docs/speed.md").read_text("utf-8"), bench.report.filled
    assert filled(filled(page, "old\n"), "new\n") == filled(page, "new\n")
    assert "## Method" in filled(page, "new\n")
    with pytest.raises(ValueError, match="lacks the lines"):
        filled("# Speed\n", "new\n")


def test_a_stage_does_not_count_those_that_feed_it(bench, monkeypatch):
    clock, stages = SimpleNamespace(now=0), bench.stages.Stages()
    monkeypatch.setattr(bench.stages, "time", SimpleNamespace(thread_time=lambda: clock.now))

    def pipe(stream, seconds):
        for item in stream:
            clock.now += seconds
            yield item

    first, second = (stages.timed_stream(name, pipe) for name in ("first", "second"))
    assert list(second(first("abc", 1), 10)) == list("abc")
    assert stages.seconds == {"first": 3, "second": 30}


def test_every_command_is_timed(bench):
    timed = {name.partition(" --")[0] for name in bench.commands.ONE_CORE}
    assert timed == {
        f"{name} {inner}".strip()
        for name, command in typer.main.get_command(app).commands.items()
        for inner in getattr(command, "commands", [""])
    }
