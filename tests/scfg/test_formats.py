import gzip
import io
import itertools
import math
import os
import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.files import read_lines
from spacy_bitrerank.scfg import shuffle
from spacy_bitrerank.scfg.formats import (
    FORMATS,
    dialects,
    export_glue,
    export_grammar,
    import_grammar,
    importing,
    reader,
    write_rules,
)
from spacy_bitrerank.scfg.grammar import Label, Rule, X
from spacy_bitrerank.scfg.jobs import Resources
from spacy_bitrerank.scfg.table import from_rules, read_part, to_rules

CARS = Rule(
    Label("NP", "NP"),
    ("les", Label("N", "NNS"), Label("X", "JJ")),
    ("the", 1, 0),
    ((0, 0, 1.0),),
    (("p", math.log(0.5)), ("lexical", 0.0)),
    count=3,
)
WORDS = [
    *("[token]", "[X,1]", "[1]", "[X][X]", "[", "]", "|||", "|", "&", "&amp;", "&#91;", "-lsb-"),
    *("-rsb", "pipe", "-", "<s>", "\\", "#", "'", "a", "\u00a0", "\u2028", "\u0085", "\ufeff"),
]
TAGS = ["X", "NP", ":", "::", ",", ",1", "+", "/", "\\", "[", "]", "|", "=", "%", "2C", "&", "''"]


def text_of(rules, format, features=()):
    out = io.StringIO()
    write_rules(from_rules(rules, features), features, format, out)
    return out.getvalue()


def rules_of(text, format):
    rows = reader.read_rows(text.split("\n"), FORMATS[format], "g")
    return list(to_rules(rows, rows.column_names[9:]))


@pytest.fixture
def load(tmp_path):
    def run(text, format):
        (tmp_path / "g.txt").write_bytes(text.encode())
        return import_grammar(tmp_path / "g.txt", format, tmp_path / "g", Resources(1))

    return run


@pytest.mark.parametrize(
    "format, line",
    [
        ("plain", "[NP::NP] ||| les [N::NNS,1] [X::JJ,2] ||| the [X::JJ,2] [N::NNS,1] ||| 3"),
        (
            "joshua",
            "[NP::NP] ||| les [N::NNS,1] [JJ,2] ||| the [JJ,2] [N::NNS,1] ||| "
            "p=-0.6931472 lexical=0 rule_count=3 ||| 0-0",
        ),
        (
            "cdec",
            "[NP::NP] ||| les [N::NNS,1] [JJ,2] ||| the [2] [1] ||| "
            "p=-0.6931472 lexical=0 rule_count=3 ||| 0-0",
        ),
        (
            "moses",
            "les [N][NNS] [X][JJ] [NP] ||| the [X][JJ] [N][NNS] [NP] ||| "
            "0.5 1 ||| 0-0 1-2 2-1 ||| 0 0 3",
        ),
    ],
)
def test_a_rule_in_each_format(format, line):
    assert text_of([CARS], format, ["p", "lexical"]) == line + "\n"


@pytest.mark.parametrize(
    "format, spelled",
    [
        ("plain", r'[token] \[X,1] [1] \||| & " \/ -lsb-'),
        ("joshua", r'-lsb-token-rsb- -lsb-X,1-rsb- -lsb-1-rsb- -pipe--pipe--pipe- & " \/ -\lsb-'),
        ("cdec", r'\[token] \[X,1] \[1] \||| & " \/ -lsb-'),
        (
            "moses",
            r"&#91;token&#93; &#91;X,1&#93; &#91;1&#93; &#124;&#124;&#124; &amp; &quot; \/ -lsb-",
        ),
    ],
)
def test_words_change_only_where_they_must(format, spelled):
    words = ("[token]", "[X,1]", "[1]", "|||", "&", '"', "\\/", "-lsb-")
    assert f" {spelled} " in " " + text_of([Rule(X, words, ("a",))], format)


def test_ordinary_tags_are_not_escaped_in_plain():
    tags = [",", ":", "-LRB-", "PRP$", '"', "D+N", "S/NP", "NP\\D", ":+NP", "NP+:", ":/:"]
    pairs = [Label(*pair) for pair in itertools.product(tags, tags)]
    rules = [Rule(pair, (pair,), (0,), count=1) for pair in pairs]
    text = text_of(rules, "plain")
    assert text == "".join(
        f"[{s}::{t}] ||| [{s}::{t},1] ||| [{s}::{t},1] ||| 1\n" for s, t in pairs
    )
    assert rules_of(text, "plain") == rules


def glued(pieces):
    return st.lists(pieces, min_size=1, max_size=3).map("".join)


@st.composite
def any_rule(draw):
    letters = st.characters(codec="utf-8", exclude_characters=" \t\n\r\f\v\0")
    words = st.lists(glued(st.sampled_from(WORDS) | letters), max_size=3)
    labels = st.builds(Label, *[glued(st.sampled_from(TAGS))] * 2) | st.just(X)
    gaps = draw(st.lists(labels, max_size=3))
    source = draw(st.permutations(draw(words) + gaps)) or ["a"]
    target = draw(st.permutations(draw(words) + list(range(len(gaps)))))
    places = [[n for n, s in enumerate(side) if isinstance(s, str)] for side in (source, target)]
    links = [(i, j, 1.0) for i, j in itertools.product(*places) if draw(st.booleans())]
    features = tuple((name, draw(st.floats(-200, 80, width=32))) for name in ("p", "a=b"))
    count = draw(st.none() | st.integers(1, 2**40))
    return Rule(draw(labels), tuple(source), tuple(target), tuple(links), features, count=count)


@settings(max_examples=50)
@given(st.lists(any_rule(), min_size=1, max_size=3))
def test_round_trip(rules):
    back = {f: rules_of(text_of(rules, f, ["p", "a=b"]), f) for f in FORMATS}
    assert back["joshua"] == back["cdec"] == rules
    assert back["plain"] == [rule._replace(links=(), features=()) for rule in rules]
    for found, rule in zip(back["moses"], rules, strict=True):
        assert found._replace(features=rule.features) == rule
        values = {f"dense_{n}": value for n, (_, value) in enumerate(rule.features)}
        assert dict(found.features) == pytest.approx(values, rel=1e-7, abs=1e-15)


@pytest.mark.parametrize("format", FORMATS)
def test_awkward_words_and_tags_come_back_through_files(format, load):
    words = [a + b for a in WORDS[::-1] for b in ["", *WORDS]]
    tags = itertools.cycle(a + b for a in TAGS for b in ["", *TAGS])
    labels = map(Label, tags, itertools.cycle(TAGS))
    rules = [Rule(next(labels), (word, next(labels)), (0, word)) for word in words]
    rules.append(Rule(X, ("a",), ()))
    assert set(load(text_of(rules, format), format)) == set(rules)


def test_indicators_and_small_integers_are_numbers():
    rows = from_rules([Rule(X, ("a",), ("b",))] * 2, [])
    rows = rows.append_column("on", pa.array([True, False]))
    rows = rows.append_column("words", pa.array([2, 0], pa.uint8()))
    write_rules(rows, ["on", "words"], "cdec", out := io.StringIO())
    assert out.getvalue() == "[X] ||| a ||| b ||| on=1 words=2\n[X] ||| a ||| b ||| on=0 words=0\n"


@pytest.mark.parametrize(
    "format, line, features",
    [
        ("joshua", "[X] ||| a ||| b ||| 0.5 -2 p=3", {"dense_0": -0.5, "dense_1": 2, "p": 3}),
        ("cdec", "[X] ||| a ||| b ||| 0.5 -2 p=3", {"dense_0": 0.5, "dense_1": -2, "p": 3}),
        ("cdec", "[X] ||| a ||| b ||| Count=2 key_=1", {"Count_": 2, "key__": 1}),
        ("moses", "a [X] ||| b [X] ||| 1 ||| 0-0 ||| 0 0 2 ||| p 3", {"dense_0": 0, "p": 3}),
    ],
)
def test_a_peers_features_keep_their_meaning_and_their_names(format, line, features):
    (rule,) = rules_of(line, format)
    assert dict(rule.features) == features
    assert text_of([rule], format, list(features)) == line + "\n"


@pytest.mark.parametrize(
    "format, line",
    [
        ("plain", "[X::S] ||| [X::A,7] a [X::B,2] ||| [X::B,2] [X::A,7] b ||| 0"),
        ("joshua", "[S] ||| [A,2] a [B,1] ||| [B,1] [A,2] b |||  ||| 0-1 2-0 "),
        ("cdec", "  [S]\t|||\t[A]  a [B] ||| [B,2] [1] b ||| |||"),
        ("moses", "[X][A] a [X][B] [X] ||| [X][B] [X][A] b [S] ||| ||| 2-0 0-1 ||| ||| ||| {{A}}"),
    ],
)
def test_files_as_others_write_them(format, line, load):
    table = load(f"\ufeff# A comment\r\n\r\n{line}\r\n \r\n", format)
    assert list(table) == [
        Rule(Label("X", "S"), (Label("X", "A"), "a", Label("X", "B")), (1, 0, "b"))
    ]


def test_moses_phrase_tables_fractional_counts_and_scores_of_zero():
    assert rules_of("# a ||| b ||| 0 ||| 1-0 ||| 9 8 0.25", "moses") == [
        Rule(X, ("#", "a"), ("b",), ((1, 0, 1.0),), (("dense_0", -100),), count=1)
    ]


@pytest.mark.parametrize(
    "format, line, cause",
    [
        ("plain", "[X::X] ||| a ||| b ||| 1 ||| 2", "this has 5 field"),
        ("plain", "[X] ||| a ||| b ||| 1", "the label X is not a pair"),
        ("plain", "[X::X] ||| a ||| b ||| 1.5", "the count '1.5' is not a whole number"),
        ("joshua", "[X] ||| a", "this has 2 field"),
        ("joshua", "X ||| a ||| b", "the left side 'X' is not a label"),
        ("joshua", "[X] ||| ||| b", "the source side is empty"),
        ("joshua", "[X] ||| [X,1] [X,1] ||| [X,1]", "two gaps of the source side have the same"),
        ("joshua", "[X] ||| [X,1] ||| [X,1] [X,1]", "the target gap [X,1] has no source gap"),
        ("joshua", "[X] ||| [X,1] ||| [1]", "the target gap [1] has no source gap"),
        ("joshua", "[X] ||| [A,1] ||| [B,1]", "the gap [A,1] is [B,1] on the target side"),
        ("joshua", "[X] ||| a ||| b ||| 0,5", "'0,5' is not a finite number"),
        ("cdec", "[X] ||| [token] ||| b", "the source gap [token] is not on the target side"),
        ("cdec", "[X] ||| a ||| b ||| p=nan", "'nan' is not a finite number"),
        ("cdec", "[X] ||| a ||| b ||| p=1;p=2", "the feature p is given twice"),
        ("cdec", "[X] ||| a ||| b ||| ||| 0-1", "the link 0-1 points past the end"),
        ("cdec", "[X] ||| a ||| b ||| ||| 0:0", "'0:0' is not a link"),
        ("moses", "[X][X] [X] ||| [X][X] [X] ||| 1", "the target gap [X][X] has no source gap"),
        ("moses", "[X] ||| a ||| b", "only one side ends in a label"),
        ("moses", "a [X] ||| b [X] ||| -1", "-1 is negative"),
        ("moses", "a [X] ||| b [X] ||| 1 ||| ||| ||| p", "the sparse features are not pairs"),
    ],
)
def test_a_bad_line_is_named(format, line, cause, load, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "CHUNK_LINES", 2)
    with pytest.raises(BitrerankError) as error:
        load(f"\n\n\n{line}\n", format)
    assert str(error.value).startswith(f"{tmp_path / 'g.txt'}, line 4: {cause}")
    assert [path.name for path in tmp_path.iterdir()] == ["g.txt"]


def test_the_first_bad_line_is_named_whatever_its_fault():
    with pytest.raises(BitrerankError, match="line 2: 'x' is not a finite number"):
        rules_of("#\n[X] ||| a ||| b ||| x\n[X] ||| ||| b\n[X]", "joshua")


def test_blocks_share_their_features_and_line_numbers(monkeypatch):
    text = "[X] ||| a ||| b ||| p=1\n#\n\n\n[X] ||| c ||| d ||| q=2 3\n[X] ||| e ||| f\n"
    whole = rules_of(text, "cdec")
    monkeypatch.setattr(reader, "BLOCK_LINES", 2)
    assert rules_of(text, "cdec") == whole
    assert whole[1].features == (("p", 0), ("q", 2), ("dense_0", 3))
    with pytest.raises(BitrerankError, match="line 7: this has 1 field"):
        rules_of(text + "[X]", "cdec")


def test_rules_of_a_source_side_are_together_and_in_order(load, monkeypatch):
    monkeypatch.setattr(importing, "CHUNK_LINES", 25)
    monkeypatch.setattr(shuffle, "TASK_ROWS", 40)
    monkeypatch.setattr(shuffle, "FAN_IN", 4)
    rules = [
        Rule(X, (f"w{n % 7}", Label("X", "AB"[n % 2])), (0, str(n)), count=n % 3 or None)
        for n in range(140)
    ]
    table = load(text_of(rules, "plain"), "plain")
    groups = [
        list(group)
        for part in table.parts()
        for _, group in itertools.groupby(to_rules(read_part(part), []), lambda rule: rule.source)
    ]
    assert len(groups) == 14 and len(table.parts()) > 1
    rules.sort(key=lambda rule: -(rule.count or 0))
    for group in groups:
        assert group == [rule for rule in rules if rule.source == group[0].source]


def test_sparse_features_up_to_the_limit(load, monkeypatch, tmp_path):
    monkeypatch.setattr(importing, "CHUNK_LINES", 25)
    lines = [f"[X] ||| w{n} ||| b ||| f{n}=2\n" for n in range(40)]
    table = load("".join(lines), "cdec")
    assert table.sql("SELECT f0, f39 FROM rules WHERE source = 'w39'") == [(0, 2)]
    export_grammar(table, "cdec", tmp_path / "out.gz")
    with gzip.open(tmp_path / "out.gz", "rt") as file:
        assert sorted(file) == sorted(lines)
    for limit, place in ((39, "g.txt"), (20, "g.txt, line 21")):
        monkeypatch.setattr(dialects, "MAX_FEATURES", limit)
        with pytest.raises(BitrerankError, match=f"{place}: there are more than {limit} distinct"):
            load("".join(lines), "cdec")


def test_an_empty_grammar(load, tmp_path):
    table = load("", "moses")
    assert (len(table), len(table.parts()), table.sql("SELECT * FROM rules")) == (0, 1, [])
    export_grammar(table, "joshua", tmp_path / "out")
    assert (tmp_path / "out").read_text() == ""


def test_a_failed_export_leaves_the_old_file(load, tmp_path):
    table = load("[X] ||| a ||| b ||| p=89", "cdec")
    (tmp_path / "out").write_text("old")
    for format, cause in (("moses", "The feature p reaches 89"), ("xml", "no format 'xml'")):
        with pytest.raises(BitrerankError, match=cause):
            export_grammar(table, format, tmp_path / "out")
    assert (tmp_path / "out").read_text() == "old"


@pytest.mark.parametrize(
    "format, size, line",
    [
        ("cdec", 6, "[GOAL_] ||| [N::NN,1] ||| [1] ||| glue=0"),
        ("cdec", 6, "[GOAL_] ||| [GOAL_,1] [X,2] ||| [1] [2] ||| glue=1"),
        ("joshua", 8, "[GOAL_] ||| [GOAL_,1] </s> ||| [GOAL_,1] </s> ||| glue=0"),
        ("moses", 8, "<s> [X][NN] </s> [X] ||| <s> [X][NN] </s> [GOAL_] ||| 1 ||| 1-1"),
    ],
)
def test_glue(format, size, line, load, tmp_path):
    table = load("[N::NN] ||| a ||| b\n[GOAL] ||| c ||| d", "joshua")
    assert export_glue(table, format, tmp_path / "glue") == "GOAL_"
    lines = (tmp_path / "glue").read_text().splitlines()
    assert len(lines) == size and line in lines


def test_commands_and_a_closed_pipe(cli, tmp_path):
    line = "[X] ||| 中 ||| b ||| rule_count=2\n"
    done = cli("grammar", "import", "-", "--format", "cdec", "-o", tmp_path / "g", stdin=line)
    assert "1 rules" in done.stdout
    done = cli("grammar", "export", tmp_path / "g", "--glue", tmp_path / "glue")
    assert done.stdout == "[X::X] ||| 中 ||| b ||| 2\n"
    assert (tmp_path / "glue").read_text().startswith("[X::GOAL] ||| [X::X,1] |||")
    read, write = os.pipe()
    os.close(read)
    command = [sys.executable, "-m", "spacy_bitrerank.cli", "grammar", "export", tmp_path / "g"]
    with os.fdopen(write, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE).stderr == b""


@pytest.mark.corpora
@pytest.mark.parametrize(
    "name, size",
    [
        ("hiero/grammar.gz", 15_917),
        ("hiero/glue-grammar", 3),
        ("samt/grammar.gz", 168_939),
        ("samt/grammar.glue", 5_673),
    ],
)
def test_joshuas_own_grammars(name, size, data, tmp_path):
    path = data / "grammars/joshua-bn-en" / name
    table = import_grammar(path, "joshua", tmp_path / "g", Resources(2))
    export_grammar(table, "joshua", tmp_path / "out")
    theirs, ours = (
        sorted(line.rpartition(" ||| ")[::2] for line in read_lines(file))
        for file in (path, tmp_path / "out")
    )
    assert len(table) == size
    assert [rule for rule, _ in ours] == [rule for rule, _ in theirs]
    for (_, found), (_, given_) in zip(ours[::100], theirs[::100], strict=True):
        assert [*map(float, found.split())] == pytest.approx([*map(float, given_.split())])
