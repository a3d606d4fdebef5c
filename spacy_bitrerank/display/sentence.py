"""One sentence's part of the page: its linked words, tree, changes and candidates."""

from collections import defaultdict
from collections.abc import Iterable

from ..parsing.trees import Candidate
from .analysis import Analysis, differences
from .markup import counted, escape
from .tree import draw


def section(analysis: Analysis) -> str:
    changes = analysis.changes
    if analysis.base is None:
        verdict = ""
    elif changes:
        verdict = f"<mark>{counted(len(changes), 'arc')} changed</mark>"
    else:
        verdict = "the base parser’s tree"
    return (
        f'<section class="{"changed" if changes else "unchanged"}">'
        f"<h2><bdi>{escape(analysis.name)}</bdi> {verdict}</h2>{_linked_lines(analysis)}"
        f'<div class="tree">{draw(analysis)}</div>'
        f"{_changes(analysis)}{_candidates(analysis)}</section>\n"
    )


def link_rules(words: Iterable[int]) -> str:
    """The style that lights up the links of the words with these numbers, in any sentence.

    Word n has the class `wn`, and each token of the translation that is linked to it has `tn`.
    """
    rules = (
        f"&:has(.w{n}:hover,.w{n}:focus) :is(.w{n},.t{n}),&:has(.t{n}:hover,.t{n}:focus) .w{n}"
        "{background:var(--lit);stroke:var(--lit)}"
        for n in words
    )
    return f"<style>.bitrerank section{{{''.join(rules)}}}</style>"


def _linked_lines(analysis: Analysis) -> str:
    words, tokens = analysis.words, analysis.translation_tokens
    targets, sources = defaultdict(list), defaultdict(list)
    for word, token in analysis.links:
        targets[word].append(tokens[token])
        sources[token].append(word)
    marked = [_attributes(f"w{n}", targets[n]) for n in range(len(words))]
    lines = f'<p class="source" lang="{escape(analysis.lang)}" dir="auto">'
    lines += f"{_line(analysis.text, words, marked)}</p>"
    if text := analysis.translation or " ".join(tokens):
        marked = [
            _attributes(" ".join(f"t{n}" for n in sources[j]), [words[n] for n in sources[j]])
            for j in range(len(tokens))
        ]
        lines += f'<p class="translation" lang="" dir="auto">{_line(text, tokens, marked)}</p>'
    return lines


def _attributes(classes: str, partners: list[str]) -> str:
    """The title gives the links to screen readers, and to viewers that strip styles."""
    linked = f' tabindex="0" title="{escape(" ".join(partners))}"' if partners else ""
    return f' class="{classes}"{linked}' if classes else ""


def _line(text: str, tokens: list[str], attributes: list[str]) -> str:
    """The text with a span around each token, or above the tokens if they are not found in it."""
    parts, end = [], 0
    for token, own in zip(tokens, attributes, strict=True):
        start = end
        while text[start : start + 1].isspace():
            start += 1
        found = text[start : start + len(token)]
        if found.lower() != token.lower():
            pairs = zip(tokens, attributes, strict=True)
            return f"{escape(text)}<br>" + " ".join(
                f"<span{a}>{escape(t)}</span>" for t, a in pairs
            )
        parts.append(f"{escape(text[end:start])}<span{own}>{escape(found)}</span>")
        end = start + len(token)
    return "".join(parts) + escape(text[end:])


def _word(analysis: Analysis, word: int) -> str:
    return f"<bdi>{escape(analysis.words[word])}</bdi><sub>{word + 1}</sub>"


def _arc(analysis: Analysis, tree: Candidate, word: int) -> str:
    label, head = escape(tree.deps[word]), tree.heads[word]
    return label if head == word else f"{label} of {_word(analysis, head)}"


def _changes(analysis: Analysis) -> str:
    if not (analysis.base and analysis.changes):
        return ""
    rows = (
        f"<tr><td>{_word(analysis, word)}</td><td>{_arc(analysis, analysis.base, word)}</td>"
        f'<td class="new-{change}">{_arc(analysis, analysis.tree, word)}</td></tr>'
        for word, change in analysis.changes.items()
    )
    return _table("changes", ["word", "base parser", "chosen"], rows)


def _candidates(analysis: Analysis) -> str:
    base, trees = analysis.base, analysis.candidates
    if base is None:
        return ""
    rows = [
        _candidate(analysis, tree, str(rank), [tree.score, tree.model_score])
        for rank, tree in enumerate(trees, 1)
    ]
    if all(differences(tree, base) for tree in trees):
        # The search took its place in the list, and only its base score is kept.
        rows.append(_candidate(analysis, base, "–", [None, None]))
    heading = ["rank", "mixed", "reranker", "base", "where it differs from the chosen tree"]
    return (
        f"<details><summary>{counted(len(trees), 'candidate')}</summary>"
        f"{_table('candidates', heading, rows)}</details>"
    )


def _candidate(analysis: Analysis, tree: Candidate, rank: str, scores: list[float | None]) -> str:
    arcs = [
        f"{_word(analysis, word)} {_arc(analysis, tree, word)}"
        for word in differences(tree, analysis.tree)
    ]
    notes = "" if arcs else "<mark>chosen</mark> "
    if analysis.base and not differences(tree, analysis.base):
        notes += '<mark class="base">base parser’s</mark> '
    numbers = ["–" if score is None else f"{score:.2f}" for score in [*scores, tree.base_score]]
    cells = [rank, *numbers, notes + "; ".join(arcs)]
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _table(kind: str, heading: list[str], rows: Iterable[str]) -> str:
    cells = "".join(f"<th>{title}</th>" for title in heading)
    return f'<table class="{kind}"><thead><tr>{cells}</tr></thead>{"".join(rows)}</table>'
