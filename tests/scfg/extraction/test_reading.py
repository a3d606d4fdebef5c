import gzip

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.extraction import corpus
from spacy_bitrerank.scfg.extraction.constituents import bracketed
from spacy_bitrerank.scfg.extraction.extractor import skipped_pairs
from spacy_bitrerank.scfg.extraction.links import read_links
from spacy_bitrerank.scfg.extraction.sentences import Fault, read_sentences, words_of
from spacy_bitrerank.workflows.grammar import Trees, extract_grammar

SOURCES = ["(S (N chats) (V dorment))", "(S (N chiens) (V aboient))", "(S (N rats) (V fuient))"]
TARGETS = ["(S (N cats) (V sleep))", "(S (N dogs) (V bark))", "(S (N rats) (V flee))"]
LINKS = ["0-0 1-1"] * 3


def read(tree, strip_tags=True):
    found = read_sentences(pa.array([tree]), True, strip_tags)
    labels = [tree.encode()[n["label"] : n["label_end"]].decode() for n in found.nodes.row(0)]
    return Fault(found.faults[0]) or (" ".join(words_of(found, 0)), " ".join(labels))


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ("( (S (N a) (V b)) )", ("a b", "N V S")),
        ("((S(N a)(V b)))", ("a b", "N V S")),
        ("( ROOT ( N a ) )", ("a", "N ROOT")),
        ("( (S (N a)) (. .))", ("a .", "N S .")),
        ("(S (NP-SBJ=1 (-NONE- *T*-1)) (VP-2 (V-X b) (NP (-NONE- *))))", ("b", "V VP S")),
        ("(S (-LRB- -LRB-) (- -) (-- --) (: :))", ("-LRB- - -- :", "-LRB- - -- : S")),
        ("(S (-LRB- () (N a) (-RRB- )))", ("( a )", "-LRB- N -RRB- S")),
        ("(S (( () (N a) () )))", ("( a )", "( N ) S")),
        ("(S (N f(x)) (LS (a)) (N [1]) (N \\))", ("f(x) (a) [1] \\", "N LS N N S")),
        ("(S les (N 猫) et b)", ("les 猫 et b", "N S")),
        ("(())", Fault.FAILED),
        ("()", Fault.FAILED),
        ("(TOP (()))", Fault.FAILED),
        ("(ROOT (X))", Fault.FAILED),
        ("(S (-NONE- *))", Fault.FAILED),
        ("(ROOT ())", Fault.MALFORMED),
        ("(S (N a)", Fault.MALFORMED),
        ("(S (N a)))", Fault.MALFORMED),
        ("(S (N a) (V) (N b))", Fault.MALFORMED),
        ("(N a) (N b)", Fault.MALFORMED),
        ("no parse", Fault.MALFORMED),
        ("", Fault.EMPTY),
        pytest.param(f"(S {'(N a) ' * 1001})", Fault.TOO_LONG, id="wide"),
        pytest.param(f"{'(S ' * 20_000}a{')' * 20_000}", Fault.TOO_LONG, id="deep"),
    ],
)
def test_trees_as_parsers_write_them(tree, expected):
    assert read(tree) == expected


def test_tags_can_be_kept():
    assert read("(NP-2 (N-0 a))", strip_tags=False) == ("a", "N-0 NP-2")


@given(st.lists(st.text("()[\\aé-|", min_size=1, max_size=4), min_size=1, max_size=5))
def test_a_converted_tree_gives_back_any_words(words):
    tree = bracketed(words, ["NOUN"] * len(words), [0] * len(words))
    assert read(tree)[0] == " ".join(words)


@given(st.lists(st.text("(() aN", max_size=16), max_size=6))
def test_no_text_disturbs_its_neighbour(texts):
    found = read_sentences(pa.array([*texts, "(N z)"]), True, True)
    assert words_of(found, len(texts)) == ["z"]
    for row in range(len(texts)):
        size = len(words_of(found, row))
        assert all(0 <= node["start"] < node["stop"] <= size for node in found.nodes.row(row))


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 3)), max_size=150), max_size=3)
)
def test_links_come_sorted_and_distinct(lines):
    texts = pa.array([" ".join(f"{i}-{j}" for i, j in line) for line in lines], pa.string())
    found = read_links(texts, "f", range(len(lines)))
    assert [list(map(tuple, found.row(n))) for n in range(found.size)] == [
        sorted(set(line)) for line in lines
    ]


def spread(tree, indent):
    return tree.replace(" (", f"\n{indent}(")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n".join(SOURCES),
        "\n".join(f" {tree}\t" for tree in SOURCES) + "\n\n\n",
        "\n\n".join(SOURCES),
        "\n".join(spread(f"( {tree})", "  ") for tree in SOURCES),
        "\n".join(spread(tree, "") for tree in SOURCES),
        "\n" + "\n\n".join([SOURCES[0], *(spread(tree, "\t") for tree in SOURCES[1:])]),
        "\n".join(f"(\n{spread(tree, '  ')}\n)" for tree in SOURCES),
    ],
)
def test_layout_changes_nothing(extract, rules, text):
    grammar = extract(text, TARGETS, LINKS)
    assert rules(grammar) == rules(extract(SOURCES, TARGETS, LINKS))
    assert not skipped_pairs(grammar)


@pytest.mark.parametrize("chunk", [1, 2000])
@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        (0, "(())", "a failed parse"),
        (0, "", "an empty sentence"),
        (1, " ", "an empty sentence"),
        (0, "(S (N chiens) (V aboient)", "a malformed tree"),
        (0, "(S\n  (N chiens\n  (V aboient))", "a malformed tree"),
        (1, "(S\n  (N dogs))\n  (V bark))", "a malformed tree"),
        (2, "", "no links"),
        pytest.param(0, "(N " + "a" * 500_000 + ")", "over 500,000 characters", id="long"),
    ],
)
def test_a_bad_pair_is_listed_and_shifts_nothing(
    extract, rules, monkeypatch, chunk, file, text, reason
):
    monkeypatch.setattr(corpus, "CHUNK_PAIRS", chunk)
    files = [list(lines) for lines in (SOURCES, TARGETS, LINKS)]
    files[file][1] = text
    grammar = extract(*files)
    assert rules(grammar) == rules(extract(SOURCES[::2], TARGETS[::2], LINKS[::2]))
    ((pair, name, line, why),) = skipped_pairs(grammar)
    assert (pair, line, why) == (2, 2, reason)
    assert name.endswith(("source", "target", "links")[file])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ((SOURCES, TARGETS, LINKS[:2]), r"source, line 3: this has no partner.*links ends after 2"),
        (([spread(t, " ") for t in SOURCES], TARGETS[:2], LINKS), "source, line 7: this has no"),
        ((SOURCES[:2], TARGETS[:2], LINKS), "links, line 3: this has no partner"),
        ((SOURCES, TARGETS, ["0-0", "0-0", "1-2"]), "links, line 3: the link 1-2 is out of range"),
        ((SOURCES, TARGETS, ["0-0", "0-0 1p1", ""]), "links, line 2: '1p1' is not a link"),
        ((SOURCES, TARGETS, ["-1-0", "", ""]), "links, line 1: '-1-0' is not a link"),
        ((SOURCES, TARGETS, ["9" * 30 + "-0", "", ""]), "links, line 1: '9999"),
        ((SOURCES, TARGETS, ["", "", ""]), "No pair can be used. The first has no links: .*line 1"),
        ((SOURCES, TARGETS, ["0-0 1-0 1-1"] * 3, 1), "the links allow no rule"),
        (([], [], []), "no sentence in this file"),
    ],
)
def test_errors_name_the_line(extract, files, message):
    with pytest.raises(BitrerankError, match=message):
        extract(*files[:3], scheme="hiero", max_phrase=files[3] if files[3:] else 10)


def test_a_blank_line_that_fits_as_layout_and_as_a_sentence_is_not_guessed_at(extract):
    sources = [spread(SOURCES[0], " "), "", *(spread(tree, " ") for tree in SOURCES[1:])]
    with pytest.raises(BitrerankError, match="source, line 4: this blank line may be"):
        extract(sources, [*TARGETS, ""], ["0-0", "", "0-0", ""])
    grammar = extract(sources, [TARGETS[0], *TARGETS], ["0-0"] * 4)
    assert [each.pair for each in skipped_pairs(grammar)] == [2]


def test_empty_sentences_in_conllu_are_never_layout(tmp_path):
    for name, words in {"s": "un - trois quatre", "t": "one two three -"}.items():
        rows = (f"1\t{w}\t_\tX\t_\t_\t0\troot\t_\t_\n" * (w != "-") for w in words.split())
        (tmp_path / name).write_text("".join(f"# text =\n{row}\n" for row in rows))
    (tmp_path / "l").write_text("0-0\n\n0-0\n\n")
    grammar = extract_grammar(
        Trees(tmp_path / "s"), Trees(tmp_path / "t"), tmp_path / "l", tmp_path / "g"
    )
    assert {(*rule.source, *rule.target) for rule in grammar} == {("un", "one"), ("trois", "three")}


def test_a_file_of_whole_lines_never_has_two_joined(extract):
    sources = [*SOURCES * 10, "(S (N a)", "(NP (N b)))", "(S (N a)", f" {SOURCES[0]}"]
    grammar = extract(sources, TARGETS[:1] * 34, LINKS[:1] * 34)
    assert [each.line for each in skipped_pairs(grammar)] == [31, 32, 33]
    assert len(extract("(NP\n(NP (N a)))", ["a"], ["0-0"], scheme="source", unary=False)) == 2


@pytest.mark.parametrize("line", ["\u3000 我 爱", "a\u2009b \u3000我 爱", "a\u3000我\u3000爱"])
def test_words_are_counted_as_aligners_count_them(extract, rules, line):
    found = rules(extract([line], ["I love"], ["1-0 2-1"], scheme="hiero", max_phrase=1))
    assert set(found) == {"[X::X] ||| 我 ||| I", "[X::X] ||| 爱 ||| love"}


def test_words_are_only_words(extract):
    words = "[1] \\ ||| [X,1] 10\u00a0000"
    grammar = extract([words.replace(" ", " \t")], [words], ["0-0 0-4 4-0 4-4"], scheme="hiero")
    assert [(rule.source, rule.target) for rule in grammar] == [(tuple(words.split(" ")),) * 2]


def test_the_command_reads_gzip_and_conllu_and_reports(cli, tmp_path):
    rows = "1\tchats\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\t:-)\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"
    files = {"source-trees": rows * 2, "target-trees": f"(())\n{TARGETS[0]}"}
    options = []
    for name, text in (files | {"alignments": "0-0\n0-0 1-1"}).items():
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
        options += [f"--{name}", tmp_path / f"{name}.gz"]
    done = cli("grammar", "extract", *options, "-o", tmp_path / "g", "--minimal")
    assert "4 rules from 1 pairs" in done.stdout
    assert "Left out 1 pair(s) with a failed parse in" in done.stderr
    assert "target-trees.gz: line 1" in done.stderr
    plain = cli("grammar", "export", tmp_path / "g", "--format", "plain").stdout
    assert "[VP::S] ||| chats :-) ||| cats sleep ||| 1" in plain.splitlines()
    assert not (tmp_path / "g.partial").exists()
