"""Extraction from lists of lines, and the definition of a grammar written as plainly as it goes."""

import re
from collections import Counter
from itertools import count, product
from typing import NamedTuple

import pytest

from spacy_bitrerank.scfg.grammar import Label, Rule
from spacy_bitrerank.workflows.grammar import Settings, Text, Trees, extract_grammar


@pytest.fixture(scope="session")
def extract(tmp_path_factory):
    """Each input is a list of lines, or the file's text. A side is trees if it has a bracket."""

    def run(source, target, links, resources=None, **settings):
        folder, sides = tmp_path_factory.mktemp("extract"), []
        for name, lines in {"source": source, "target": target, "links": links}.items():
            text = lines if isinstance(lines, str) else "".join(f"{line}\n" for line in lines)
            (folder / name).write_bytes(text.encode())
            sides.append((Trees if "(" in text else Text)(folder / name))
        output = folder / "grammar"
        return extract_grammar(
            *sides[:2], folder / "links", output, Settings(**settings), resources
        )

    return run


@pytest.fixture(scope="session")
def rules():
    def counts(grammar):
        found = {str(rule): rule.count for rule in grammar}
        assert len(found) == len(grammar)
        return found

    return counts


class Node(NamedTuple):
    label: str
    start: int
    stop: int
    #: The numbers of the real nodes that it holds, itself included. None without a tree.
    holds: frozenset | None = None

    def is_below(self, other):
        inside = other.start <= self.start and self.stop <= other.stop
        return inside and (self.holds is None or self.holds < other.holds)

    def meets(self, other):
        return self.start < other.stop and other.start < self.stop


def parse(tree, virtual=1):
    """The words, and the nodes from below."""
    tokens, words, nodes, numbers = iter(re.findall(r"[()]|[^()\s]+", tree)), [], [], count()

    def node():
        label, start, children = next(tokens), len(words), []
        while (token := next(tokens)) != ")":
            children.append(node() if token == "(" else words.append(token))
        for size, first in product(range(2, min(virtual + 1, len(children))), range(len(children))):
            run = children[first : first + size]
            if len(run) == size and None not in run:
                held = frozenset().union(*(child.holds for child in run))
                nodes.append(Node("+".join(c.label for c in run), run[0].start, run[-1].stop, held))
        held = frozenset([next(numbers)]).union(*(child.holds for child in children if child))
        nodes.append(Node(label, start, len(words), held))
        return nodes[-1]

    next(tokens)
    node()
    return words, nodes


def samt_label(nodes, start, stop):
    at = {(node.start, node.stop): node.label for node in reversed(nodes)}
    size = nodes[-1].stop
    options = [((start, stop), "", (start, stop))]
    options += [((start, n), "+", (n, stop)) for n in range(start + 1, stop)]
    options += [((start, n), "/", (stop, n)) for n in range(stop + 1, size + 1)]
    options += [((n, stop), "\\", (n, start)) for n in reversed(range(start))]
    labels = (at[a] + (sign and sign + at[b]) for a, sign, b in options if a in at and b in at)
    return next(labels, "X")


def spans(words, nodes, linked, labelled, settings):
    if labelled and not settings.by_spans:
        return nodes
    found = []
    for start, stop in product(range(len(words) + 1), repeat=2):
        is_tight = start in linked and stop - 1 in linked
        if stop - start > settings.max_phrase:
            wanted = is_tight and not settings.by_spans
        else:
            wanted = is_tight or not (settings.tight or settings.minimal)
        if start < stop and (wanted or settings.minimal and stop - start == len(words)):
            label = samt_label(nodes, start, stop) if labelled else "X"
            found.append(
                Node(label, start, stop, frozenset(range(start, stop)) if labelled else None)
            )
    return sorted(found, key=lambda node: node.stop - node.start)


def one_each(pairs, roots):
    """From below, each node takes its narrowest, lowest free partner."""
    chosen = [roots]
    for pair in pairs:
        taken = any(node.holds and node == old[n] for old in chosen for n, node in enumerate(pair))
        chosen += [] if taken else [pair]
    return chosen


def gap_sets(below, left, settings, chosen=()):
    yield chosen
    longest = settings.max_rule or 5
    for gap in below:
        if chosen and gap[0].start < chosen[-1][0].stop + (settings.scheme == "hiero"):
            continue
        symbols = gap[0].start - left[0].start - sum(s.stop - s.start - 1 for s, _ in chosen)
        if symbols < longest and not any(gap[1].meets(other) for _, other in chosen):
            yield from gap_sets(below, left, settings, (*chosen, gap))


def is_below(low, high):
    return low != high and low[0].is_below(high[0]) and low[1].is_below(high[1])


def is_tight(pair, links):
    return all({s.start, s.stop - 1} <= {link[n] for link in links} for n, s in enumerate(pair))


def symbols(words, node, gaps, names):
    found = {place: words[place] for place in range(node.start, node.stop)}
    for gap, name in zip(gaps, names, strict=True):
        found = {place: word for place, word in found.items() if not gap.start < place < gap.stop}
        found[gap.start] = name
    return tuple(found.values())


def instances(source, target, links, settings):
    links = {tuple(map(int, link.split("-"))) for link in links.split()}
    texts, sides = [], []
    for n, (tree, labelled) in enumerate(zip((source, target), settings.labelled(True, True))):  # noqa: B905
        words, nodes = parse(tree, settings.max_virtual)
        texts.append(words)
        found = spans(words, nodes, {link[n] for link in links}, labelled, settings)
        sides.append([(s, {link for link in links if s.start <= link[n] < s.stop}) for s in found])
    pairs = [(s, t) for (s, ours), (t, theirs) in product(*sides) if ours and ours == theirs]
    if settings.minimal:
        pairs = one_each(pairs, (sides[0][-1][0], sides[1][-1][0]))
    longest = settings.max_rule or (99 if settings.minimal else 5)
    most_gaps = settings.max_gaps or (2 if settings.by_spans else 99)
    for left in pairs:
        below = sorted((p for p in pairs if is_below(p, left)), key=lambda pair: pair[0].start)
        if settings.scheme == "samt" or settings.by_spans and settings.tight_gaps:
            below = [pair for pair in below if is_tight(pair, links)]
        if settings.minimal:
            choices = {(), tuple(p for p in below if not any(is_below(p, q) for q in below))}
        else:
            choices = gap_sets(below, left, settings)
        for gaps in choices:
            labels = [Label(s.label, t.label) for s, t in gaps]
            ours = symbols(texts[0], left[0], [s for s, _ in gaps], labels)
            theirs = symbols(texts[1], left[1], [t for _, t in gaps], range(len(gaps)))
            size = max(len(ours), len(theirs))
            if size > (longest if gaps else settings.max_phrase) or len(gaps) > most_gaps:
                continue
            if settings.scheme == "hiero" and len(ours) == len(gaps):
                continue
            if settings.unary or not (gaps and size == 1):
                yield str(Rule(Label(left[0].label, left[1].label), ours, theirs))


@pytest.fixture(scope="session")
def oracle():
    def counts(sources, targets, links, **settings):
        pairs = zip(sources, targets, links, strict=True)
        return Counter(rule for pair in pairs for rule in instances(*pair, Settings(**settings)))

    return counts
