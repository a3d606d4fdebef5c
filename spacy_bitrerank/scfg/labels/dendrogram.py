"""A picture of the merges of both sides, as SVG."""

from collections.abc import Sequence
from html import escape

from ..extraction.parts import SIDES

#: A step, the label that is kept, the one that joins it, and their distance.
Join = tuple[int, str, str, float]
_ROW, _TOP, _LETTER, _PLOT, _MARGIN = 14, 56, 8, 380, 20
#: Half the width of the words above the stop, which may be at either end.
_CAPTION = 70
_STYLE = (
    "text{font:11px sans-serif}.title{font-weight:bold;font-size:13px}path{fill:none;stroke:#bbb}"
    ".applied{stroke:#1f5fa8;stroke-width:1.5}.stop{stroke:#c0392b;stroke-dasharray:4}"
)


def dendrogram(leaves: Sequence[Sequence[str]], joins: Sequence[Sequence[Join]], stop: int) -> str:
    """Steps run from left to right, as greedy distances do not always grow."""
    scale = _PLOT / (sum(map(len, joins)) + 1)
    left = max(_CAPTION, _MARGIN + _LETTER * max(len(leaf) for own in leaves for leaf in own))
    width, height = left + _PLOT + _CAPTION, _TOP + _ROW * max(map(len, leaves)) + _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * width}" height="{height}">',
        f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="white"/>',
    ]
    for side, name in enumerate(SIDES):
        cut = left + (stop + 0.5) * scale
        parts += [
            f'<g transform="translate({side * width})">',
            f'<text class="title" x="{_MARGIN}" y="20">{name} labels</text>',
            f'<text x="{cut:.1f}" y="36" text-anchor="middle">stopped after step {stop}</text>',
            f'<path class="stop" d="M{cut:.1f} 42V{_TOP + _ROW * len(leaves[side])}"/>',
            *_tree(leaves[side], joins[side], stop, left, scale),
            "</g>",
        ]
    return "\n".join([*parts, "</svg>\n"])


def _tree(
    leaves: Sequence[str], joins: Sequence[Join], stop: int, left: int, scale: float
) -> list[str]:
    members = {leaf: [leaf] for leaf in leaves}
    for _, kept, merged, _ in joins:
        members[kept] += members.pop(merged)
    [order] = members.values()
    ends = {leaf: (float(left), float(_TOP + _ROW * n)) for n, leaf in enumerate(order)}
    parts = [
        f'<text x="{x - 4:.0f}" y="{y + 4:.0f}" text-anchor="end">{_text(leaf)}</text>'
        for leaf, (x, y) in ends.items()
    ]
    for step, kept, merged, distance in joins:
        (x1, y1), (x2, y2), x = ends[kept], ends[merged], left + step * scale
        kind = ' class="applied"' * (step <= stop)
        title = _text(f"step {step}: {merged} joins {kept}, at distance {distance:.4g}")
        path = f"M{x1:.1f} {y1:.1f}H{x:.1f}V{y2:.1f}H{x2:.1f}"
        parts.append(f'<path{kind} d="{path}"><title>{title}</title></path>')
        ends[kept] = x, (y1 + y2) / 2
    return parts


def _text(text: str) -> str:
    """XML has no way to write most control characters."""
    return escape("".join(c if c.isprintable() else "\ufffd" for c in text))
