"""A sentence's tree as SVG. displaCy draws the words and arcs, and each is wrapped to be marked."""

import re
import unicodedata

from spacy.displacy.render import DependencyRenderer

from ..parsing.trees import roots
from .analysis import Analysis
from .markup import escape, visible

#: Attributes and not styles, so that the marks outlast a viewer that strips style sheets.
_MARKS = {
    None: "",
    "head": ' class="new-head" color="#c2410c" font-weight="bold"',
    "label": ' class="new-label" color="#1d4ed8" font-weight="bold" stroke-dasharray="5 3"',
}
#: In pixels: a narrow letter of a word, and one of a label.
_LETTER, _LABEL_LETTER = 9, 7
#: In pixels: the least distance between words, and the room above and below the arcs.
_DISTANCE, _TOP, _BOTTOM = 84, 26, 52
#: A word of more narrow letters than this is shortened; the line above the tree has it whole.
_LONGEST = 16
_BETWEEN_TAGS = re.compile(r"(?<=>)\s+(?=<)")
_PATH, _ID = re.compile(r"<path [^>]*>"), re.compile(r' id="[^"]*"')


def draw(analysis: Analysis) -> str:
    tree, changes = analysis.tree, analysis.changes
    words = [_shortened(visible(word)) for word in analysis.words]
    # displaCy escapes words, but neither tags nor labels.
    arcs: dict[int, dict] = {
        word: {"start": min(word, head), "end": max(word, head), "label": escape(tree.deps[word])}
        for word, head in enumerate(tree.heads)
        if head != word
    }
    renderer = _renderer(words, list(arcs.values()))
    parts = []
    for word, text in enumerate(words):
        drawn = renderer.render_word(text, f"{word + 1} {escape(analysis.tags[word])}", None, word)
        parts.append(f'<g class="w{word}">{drawn}</g>')
    arrows = {word: _root(renderer, word, escape(tree.deps[word])) for word in roots(tree.heads)}
    for word, arc in arcs.items():
        arrows[word] = _arrow(renderer, arc, "left" if word < tree.heads[word] else "right")
    for word, arrow in sorted(arrows.items()):
        parts.append(f"<g{_MARKS[changes.get(word)]}>{arrow}</g>")
    width, height = len(words) * renderer.distance, renderer.offset_y + _BOTTOM
    return (
        f'<svg class="displacy" lang="{escape(analysis.lang)}" width="{width}" height="{height}" '
        f'role="img" aria-label="Dependency tree">{_BETWEEN_TAGS.sub("", "".join(parts))}</svg>'
    )


def _renderer(words: list[str], arcs: list[dict]) -> DependencyRenderer:
    """Set up as by its own `render_svg`, which would leave two thirds of a compact tree blank."""
    labels = [_width(arc["label"]) * _LABEL_LETTER for arc in arcs if arc["end"] - arc["start"] < 2]
    widest = max([*labels, *(_width(word) * _LETTER for word in words)])
    # A multiple of 6, since a level is a sixth of it.
    distance = max(_DISTANCE, (widest // 6 + 4) * 6)
    sizes = {"distance": distance, "offset_x": distance // 2, "word_spacing": 22, "arrow_stroke": 1}
    renderer = DependencyRenderer({"compact": True, **sizes})
    renderer.id, renderer.levels = 0, renderer.get_levels(arcs)
    renderer.highest_level = max(renderer.levels.values(), default=0)
    renderer.offset_y = _TOP + renderer.highest_level * distance // 6
    # An arc is cut short by a quarter of this for each level above it, and must not vanish.
    renderer.arrow_spacing = min(8, 64 / max(1, renderer.highest_level))
    return renderer


def _arrow(renderer: DependencyRenderer, arc: dict, direction: str) -> str:
    """displaCy's arrow, with the label on the line, where it cannot be taken for the next arc's.

    Its own label is text on a path, which is cut to the path's length and needs an id.
    """
    start, end, label = arc["start"], arc["end"], arc["label"]
    x = renderer.offset_x + (start + end) * renderer.distance // 2
    y = renderer.offset_y - renderer.levels[start, end, label] * renderer.distance // 6
    drawn = renderer.render_arrow(label, start, end, direction, 0)
    path, head = (_ID.sub("", each) for each in _PATH.findall(drawn))
    return path + head + _label(label, x, y + 3)


def _root(renderer: DependencyRenderer, word: int, label: str) -> str:
    """displaCy draws no arc to the root, and that arc too may have changed."""
    x, y = renderer.offset_x + word * renderer.distance + 4, renderer.offset_y
    return (
        f'<path class="displacy-arc" d="M{x},16 V{y}" stroke="currentColor"/>'
        f'<path d="{renderer.get_arrowhead("left", x, y, x)}" fill="currentColor"/>'
        f"{_label(label, x, 11)}"
    )


def _label(label: str, x: int, y: int) -> str:
    place = f'x="{x}" y="{y}" text-anchor="middle"'
    return f'<text class="displacy-label" {place} fill="currentColor">{label}</text>'


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _shortened(word: str) -> str:
    start = word[:_LONGEST]
    while _width(start) > _LONGEST:
        start = start[:-1]
    return word if start == word else start[:-1] + "…"
