"""The plot of accuracy against speed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from figures import WITHOUT, Point

from spacy_bitrerank.workflows.reports import _plot

_STYLES = {
    "ours": {"color": "C0", "label": "ours"},
    "measured": {"color": "C1", "marker": "s", "label": "peer, accuracy measured"},
    "published": {
        "color": "white",
        "edgecolors": "C1",
        "marker": "s",
        "label": "peer, accuracy published",
    },
}


def plot(points: Sequence[Point], path: Path) -> None:
    _plot(path, draw, points)


def draw(figure: Any, points: Sequence[Point]) -> None:
    axes = figure.subplots()
    axes.set(xscale="log", xlabel="words a second, on one core")
    axes.set(ylabel="UAS on GSDSimp test, from running text")
    axes.margins(x=0.2, y=0.15)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(which="minor", labelbottom=False)
    for source, style in _STYLES.items():
        if own := [each for each in points if each.source == source and each.uas is not None]:
            axes.scatter([p.speed for p in own], [p.uas for p in own], s=50, zorder=3, **style)
    lines = sorted((each for each in points if each.uas is None), key=lambda each: each.speed)
    for number, point in enumerate(lines):
        label = "no comparable accuracy" if number == 0 else None
        axes.axvline(point.speed, color="0.6", linestyle=":", label=label)
        # Neighbours are named on opposite sides, as they may be close.
        side = 1 if number % 2 else -1
        place = {"xycoords": ("data", "axes fraction"), "rotation": 90, "va": "bottom"}
        _name(axes, point.name, (point.speed, 0.2), side, color="0.35", **place)
    for point in (each for each in points if each.uas is not None):
        # A pipeline is always slower than itself without `bitrerank`.
        side = 2 if point.source == "ours" and point.name.endswith(WITHOUT) else -2
        _name(axes, point.name, (point.speed, point.uas), side, va="center")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)


def _name(axes: Any, name: str, at: tuple[float, float], side: int, **style: Any) -> None:
    place = {"xytext": (3.5 * side, 0), "textcoords": "offset points"}
    axes.annotate(name, at, ha="left" if side > 0 else "right", fontsize=9, **place, **style)
