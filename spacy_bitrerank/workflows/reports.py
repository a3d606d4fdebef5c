"""The experiments' tables and plots."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import srsly

from ..errors import BitrerankError
from ..files import atomic_path, write_text
from .results import BASES, interval
from .tables import markdown

Row = dict[str, Any]
_GAINS = {"gain": "over the base", "none": "over no English", "shuffled": "over shuffled English"}
_INTRODUCTION = """# Experiments

`spacy project run experiments` writes this page. [Results](results.md) gives the method, and what
the figures show. The last three columns are gains in UAS, with 95% paired-bootstrap intervals.
"""


def report(metrics: Path, output: Path) -> None:
    """Turn the JSON files in METRICS into the page OUTPUT, with its two plots beside it."""
    rows: list[Row] = [
        row for path in sorted(metrics.glob("*.json")) for row in srsly.read_json(path)
    ]
    gsd = {s: [row for row in rows if row.get("split") == s] for s in ("test", "dev")}
    pud = [row for row in rows if row["study"] == "pud" and not row["k"]]
    sweep = [row for row in rows if row.get("k")]
    plots = {name: output.with_name(f"{output.stem}-{name}.svg") for name in ("english", "k")}
    _plot(plots["english"], _english_gains, [r for r in gsd["test"] + pud if _is_whole(r)])
    _plot(plots["k"], _k_sweep, sweep)
    parts = [_INTRODUCTION, f"![What English adds]({plots['english'].name})\n"]
    for split, own in gsd.items():
        parts += [f"## GSDSimp {split}\n", _table(own, ["parser", "variant"])]
    parts += ["## PUD, five folds\n", _table(pud, ["scorer", "parser", "english", "variant"])]
    parts += ["## The length of the list, on PUD\n", f"![UAS by k]({plots['k'].name})\n"]
    parts.append(_table(sweep, ["scorer", "parser", "variant", "k"]))
    with write_text(output) as out:
        out.write("\n".join(parts))


def _is_whole(row: Row) -> bool:
    return not row["variant"] or row["variant"].startswith("English")


def _table(rows: list[Row], keys: list[str]) -> str:
    heading, lines = [*keys, "base UAS", "oracle", "UAS", "LAS", "UEM", *_GAINS.values()], []
    for row in sorted(rows, key=lambda row: [row[key] for key in keys[: keys.index("parser") + 1]]):
        scores = [row["base"]["uas"], row["oracle"]["uas"], *row["reranked"].values()]
        names, gains = [str(row[key]) for key in keys], [interval(row[name]) for name in _GAINS]
        lines.append([*names, *(f"{score:.2f}" for score in scores), *gains])
    return markdown(heading, lines, len(keys))


def _plot(path: Path, draw: Callable[[Any, Sequence[Row]], None], rows: Sequence[Row]) -> None:
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
    except ImportError:
        raise BitrerankError(
            "Plots need matplotlib: pip install 'spacy-bitrerank[plots]'"
        ) from None
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), atomic_path(path) as draft:
        figure = Figure(figsize=(9, 4), layout="constrained")
        draw(figure, rows)
        figure.savefig(draft, format="svg", metadata={"Date": None})


def _english_gains(figure: Any, rows: Sequence[Row]) -> None:
    figure.set_figheight(1.2 + 0.3 * len(rows))
    axes = figure.subplots()
    for shift, control in ((-0.15, "none"), (0.15, "shuffled")):
        gains = [row[control] for row in rows]
        spans = [[g["uas"] - g["low"] for g in gains], [g["high"] - g["uas"] for g in gains]]
        places = [place + shift for place in range(len(rows))]
        axes.errorbar([g["uas"] for g in gains], places, xerr=spans, fmt="o", label=_GAINS[control])
    keys = ("scorer", "parser", "english", "variant")
    names = [", ".join(filter(None, [r["study"].upper(), *map(r.get, keys)])) for r in rows]
    axes.set_yticks(range(len(rows)), names)
    axes.axvline(0, color="grey", linewidth=1)
    axes.set(xlabel="UAS gained, with its 95% interval", ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=2)


def _k_sweep(figure: Any, rows: Sequence[Row]) -> None:
    for axes, base in zip(figure.subplots(1, len(BASES), sharey=True), BASES, strict=True):
        lines: dict[str, dict[int, float]] = {}
        for row in (row for row in rows if row["parser"] == base):
            lines.setdefault("oracle of the list", {})[row["k"]] = row["oracle"]["uas"]
            lines.setdefault("base parser", {})[row["k"]] = row["base"]["uas"]
            name = ", ".join(filter(None, [row["scorer"], row["variant"]]))
            lines.setdefault(name, {})[row["k"]] = row["reranked"]["uas"]
        for name, points in lines.items():
            axes.plot(list(points), list(points.values()), marker=".", label=name)
        axes.set(title=f"{base} parser", xlabel="k", ylabel="UAS", xscale="log")
        ks = list(lines.get("base parser", ()))
        axes.set_xticks(ks, list(map(str, ks)))
        axes.minorticks_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
