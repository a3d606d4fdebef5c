"""The benchmark's results as Markdown."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from figures import Growth, Point, growth, of_section, points, speed
from jobs import ALL_CORES, COMMANDS, LIBRARY, MT_PEERS, TRAINING, Row
from stages import CANDIDATES, SCORING, TRANSLATION
from worker import BASE, PIPE

from spacy_bitrerank.workflows.tables import markdown

START, END = "<!-- The benchmark writes from here. -->", "<!-- The benchmark writes to here. -->"
_SIZED = ["words, 10×", "words/s", "at 10×", "MB: one / usual / 10×", "time grows", "memory grows"]
_WHOLE = {
    COMMANDS: ("Commands, on one core", "bitrerank"),
    ALL_CORES: ("Commands, on all cores", "bitrerank"),
    TRAINING: ("Training for one epoch", "spacy train"),
}


def tables(results: dict[str, Any], plot: str) -> str:
    rows = list(results["rows"].values())
    library, parsers = of_section(rows, LIBRARY), points(rows, results["accuracy"])
    parts = {
        "Accuracy against speed": parsers
        and f"![UAS against words a second]({plot})\n\n{_ratios(parsers)}",
        "In Python, on one core": _library(library),
        "The share of each stage": _stages([row for row in library if "stages" in row]),
        "What `bitrerank` adds to the base pipeline's time": _added(library),
        **{title: _whole(of_section(rows, s), name) for s, (title, name) in _WHOLE.items()},
        "The MT toolkit and its peers": _mt_peers(of_section(rows, MT_PEERS)),
        "Failed": "".join(f"- {r['section']}: {r['name']}\n" for r in rows if "error" in r),
    }
    sections = (f"### {title}\n\n{text}" for title, text in parts.items() if text)
    return "\n".join([f"Measured on {results['machine']}.\n", *sections])


def filled(page: str, text: str) -> str:
    """The page with `text` between its two marks."""
    before, _, rest = page.partition(START)
    if END not in rest:
        raise ValueError(f"The page lacks the lines {START} and {END}. Add them.")
    return f"{before}{START}\n\n{text}\n{rest[rest.index(END) :]}"


def _table(heading: list[str], rows: Iterator[list[str]], names: int = 1) -> str:
    return markdown(heading, lines, names) if (lines := list(rows)) else ""


def _rate(words: float | None) -> str:
    return "" if words is None else f"{float(f'{words:.3g}'):,.0f}"


def _growth(found: Growth) -> str:
    mark = {"exact": "", "rough": "≈ ", "over": "> "}
    return "flat" if found.kind == "flat" else f"{mark[found.kind]}{found.times:.1f}"


def _sized(row: Row) -> list[str]:
    if len(row["runs"]) == 1:
        return ["", "", "", f"{row['runs'][0]['peak']:,.0f}"]
    return [
        f"{row['runs'][-1]['words']:,}",
        *(_rate(speed(row, run)) for run in (1, 2)),
        " / ".join(f"{run['peak']:,.0f}" for run in row["runs"]),
        *(_growth(growth(row, cost)) for cost in ("seconds", "peak")),
    ]


def _times(runs: list[dict[str, float]]) -> str:
    return " / ".join(f"{run['seconds']:.2f}" for run in runs)


def _ratios(parsers: list[Point]) -> str:
    ours = [each for each in parsers if each.source == "ours"]

    def line(point: Point) -> list[str]:
        uas = "" if point.uas is None else f"{point.uas:.1f}"
        uas += ", published" * (point.source == "published")
        ratios = [] if point in ours else [f"{own.speed / point.speed:.2f}" for own in ours]
        return [point.name, uas, _rate(point.speed), *ratios]

    heading = ["system", "UAS", "words/s", *(f"{own.name}: times as fast" for own in ours)]
    return _table(heading, map(line, parsers))


def _library(rows: list[Row]) -> str:
    def line(row: Row) -> list[str]:
        start, latency = row["start"], 1000 * row["runs"][0]["seconds"]
        times = f"{start['seconds']:.1f}", f"{start['peak']:,.0f}", f"{latency:.1f}"
        return [row["name"], *times, *_sized(row)]

    return _table(["system", "start-up, s", "its MB", "latency, ms", *_SIZED], map(line, rows))


def _stages(rows: list[Row]) -> str:
    totals = sum((Counter(row["stages"]) for row in rows), Counter())
    names = [name for name, _ in totals.most_common()]

    def line(row: Row) -> list[str]:
        stages, total = row["stages"], sum(row["stages"].values())
        return [row["name"], *(f"{stages[n] / total:.0%}" if n in stages else "" for n in names)]

    return _table(["system", *names], map(line, rows))


def _added(rows: list[Row]) -> str:
    """Each stage's time for a word, less the base's, as a share of all the base's."""
    costs = {
        (row["model"], row["way"]): {
            name: seconds / row["runs"][-1]["words"] for name, seconds in row["stages"].items()
        }
        for row in rows
        if "stages" in row
    }
    stages = [CANDIDATES, TRANSLATION, SCORING]

    def line(model: str) -> list[str]:
        whole, base = costs[model, PIPE], costs[model, BASE]
        added = [whole.get(name, 0) - base.get(name, 0) for name in stages]
        added.append(sum(whole.values()) - sum(base.values()))
        return [model, *(f"{each / sum(base.values()):+.0%}" for each in added)]

    models = [model for model, way in costs if way == PIPE and (model, BASE) in costs]
    return _table(["pipeline", *stages, "in all"], map(line, models))


def _whole(rows: list[Row], program: str) -> str:
    lines = ([f"`{row['name']}`", _times(row["runs"]), *_sized(row)] for row in rows)
    return _table([f"`{program}`", "seconds: one / usual / 10×", *_SIZED], lines)


def _mt_peers(rows: list[Row]) -> str:
    def lines(row: Row) -> Iterator[list[str]]:
        ours = next(iter(row["systems"].values()))
        for name, runs in row["systems"].items():
            ratios = (f"{a['seconds'] / b['seconds']:.1f}" for a, b in zip(runs, ours, strict=True))
            size, peak = f"{runs[-1]['words']:,} {row['unit']}", f"{runs[-1]['peak']:,.0f}"
            yield [row["name"], name, size, _times(runs), peak, " / ".join(ratios) * (runs != ours)]

    heading = ["task", "system", "10×", "seconds: least / usual / 10×", "MB", "times our time"]
    return _table(heading, (line for row in rows for line in lines(row)), 2)
