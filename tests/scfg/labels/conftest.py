import csv

import pytest

from spacy_bitrerank.workflows.grammar import Settings, Text, Trees, extract_grammar


@pytest.fixture(scope="session")
def grammar_of(tmp_path_factory):
    """From (source, target, links) rows. A side is trees if it starts with a bracket."""

    def run(rows, **settings):
        folder, sides = tmp_path_factory.mktemp("labels"), []
        for name, lines in zip(("source", "target", "links"), zip(*rows, strict=True), strict=True):
            (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
            sides.append((Trees if lines[0].startswith("(") else Text)(folder / name))
        return extract_grammar(*sides[:2], folder / "links", folder / "g", Settings(**settings))

    return run


@pytest.fixture(scope="session")
def listed():
    def read(grammar, name):
        with (grammar.path / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    return read


@pytest.fixture(scope="session")
def phrase():
    """A noun and an adjective, which English always puts first."""

    def row(noun, adjective, is_before, tags=("N", "NN", "A", "JJ")):
        words = [f"({tags[0]} {noun})", f"({tags[2]} {adjective})"]
        english = f"(NP ({tags[3]} {adjective.upper()}) ({tags[1]} {noun.upper()}))"
        order = words[::-1] if is_before else words
        return f"(NP {' '.join(order)})", english, "0-0 1-1" if is_before else "0-1 1-0"

    return row


@pytest.fixture(scope="session")
def french(data, tmp_path_factory):
    files = [data / f"tree-pairs/fr-en/test-fren-{n}.txt" for n in ("src-trees", "tgt-trees")]
    links = data / "tree-pairs/fr-en/test-fren-word-aligns.txt"
    return extract_grammar(*map(Trees, files), links, tmp_path_factory.mktemp("french") / "g")
