from collections import Counter
from itertools import groupby

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from spacy_bitrerank.cli.prune import filter_, prune
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg import filtering, pruning
from spacy_bitrerank.scfg.filtering import filter_grammar, rules_by_sentence
from spacy_bitrerank.scfg.formats import FORMATS, export_grammar
from spacy_bitrerank.scfg.grammar import Label, Rule
from spacy_bitrerank.scfg.jobs import Resources
from spacy_bitrerank.scfg.pruning import PruneSettings, prune_grammar
from spacy_bitrerank.scfg.table import RuleTable, from_rules, publish, to_rules, write_part

N, NP, A = Label("N", "NN"), Label("NP", "NP"), Label("N", "JJ")


def rule(label, source, target, count, cost=0.0):
    return Rule(label, source, target, (), (("cost", cost),), count=count)


PARTS = [
    {
        "car": rule(N, ("voiture",), ("car",), 9, 3),
        "auto": rule(NP, ("voiture",), ("auto",), 2, 1),
        "coach": rule(N, ("voiture",), ("coach",), 2, 2),
        "np-n": rule(NP, (N,), (0,), 8, 5),
        "np-the-n": rule(NP, (N,), ("the", 0), 1, 5),
    },
    {},
    {
        "the-n": rule(NP, ("la", N), ("the", 0), 5, 1),
        "the-a": rule(NP, ("la", A), ("the", 0), 1, 1),
        "n-np": rule(N, (NP,), (0,), 3, 4),
        "np-np": rule(NP, (NP,), (0,), 2, 6),
        "of": rule(NP, (N, "de", N), (1, 0), 5, 2),
        "dog": rule(N, ("chien",), ("dog",), 1, 1),
    },
]
RULES = {name: each for part in PARTS for name, each in part.items()}
CYCLIC = "n-np np-np"


def grammar(folder, parts, name="in"):
    paths = [folder / f"{number}.parquet" for number in range(len(parts))]
    for path, rules in zip(paths, parts, strict=True):
        write_part(from_rules(list(rules), ["cost"]), path)
    return publish(folder / name, {"rules": paths, "corpus": paths[:1]}, ["cost"], {"pairs": 7})


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test").write_text("la voiture\n\nchat de la ville\n")
    return grammar(tmp_path, [part.values() for part in PARTS])


def without(names):
    return [each for name, each in RULES.items() if name not in names.split()]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    ("options", "dropped"),
    [
        ({}, CYCLIC),
        ({"break_cycles": False}, ""),
        ({"min_count": 3}, f"auto coach np-the-n the-a dog {CYCLIC}"),
        ({"min_gapped_count": 3, "break_cycles": False}, "np-the-n the-a np-np"),
        ({"top_gapped": 2}, f"np-the-n the-a of {CYCLIC}"),
        ({"top_gapped": 0}, f"np-n np-the-n the-n the-a of {CYCLIC}"),
        ({"per_source": 2}, f"coach {CYCLIC}"),
        ({"per_source": 1, "by": "cost"}, "auto coach np-the-n n-np np-np"),
        ({"per_source": 1, "by": "cost", "ascending": True}, "car coach np-n np-the-n np-np"),
        ({"test_set": "test"}, f"dog {CYCLIC}"),
        ({"test_set": "test", "max_span": 2}, f"dog of {CYCLIC}"),
        # The third place goes to a rule that the test set then drops, and not to the fourth.
        (
            {"top_gapped": 3, "test_set": "test", "max_span": 2, "break_cycles": False},
            f"np-the-n the-a of dog {CYCLIC}",
        ),
        ({"min_count": 10}, " ".join(RULES)),
    ],
)
def test_each_method_keeps_its_rules_as_they_were(table, options, dropped):
    pruned = prune_grammar(table, "out", PruneSettings(**options))
    assert list(pruned) == without(dropped)
    assert pruned.sql("SELECT count(*) FROM rules") == [(len(pruned),)]
    assert len(pruned.parts()) == 1


@settings(max_examples=20)
@given(
    parts=st.lists(
        st.lists(st.tuples(st.sampled_from([(), (N,), (A,)]), st.integers(1, 4)), max_size=8),
        max_size=3,
    ),
    top=st.integers(0, 12),
    per_source=st.integers(1, 4),
)
def test_ranking_agrees_with_sorting_all_rules(tmp_path_factory, parts, top, per_source):
    parts = [
        [rule(N, (f"w{p}", *gap), (f"t{n}",), count) for n, (gap, count) in enumerate(sorted(part))]
        for p, part in enumerate(parts)
    ]
    rules = sum(parts, [])
    ranked = sorted(rules, key=lambda each: -each.count)
    cut = [each for each in ranked if len(each.source) > 1][top:]
    seen, kept = Counter(), set()
    for each in (each for each in ranked if each not in cut):
        seen[each.source] += 1
        kept |= {each} if seen[each.source] <= per_source else set()
    folder = tmp_path_factory.mktemp("ranking")
    options = PruneSettings(top_gapped=top, per_source=per_source)
    pruned = prune_grammar(grammar(folder, parts), folder / "out", options)
    assert list(pruned) == [each for each in rules if each in kept]


def test_the_result_records_its_history_and_the_input_is_untouched(table, tmp_path):
    before = contents(table.path)
    once = prune_grammar("in", "once", PruneSettings(test_set=tmp_path / "test"))
    twice = prune_grammar(once, "twice", PruneSettings(min_count=2))
    assert contents(table.path) == before
    assert sorted(p.name for p in twice.path.iterdir()) == ["grammar.json", "rules"]
    assert twice.about["pairs"] == 7
    first, second = twice.about["pruning"]
    assert (first["test_set"], first["cyclic_rules"]) == (str(tmp_path / "test"), 2)
    assert (second["min_count"], second["rules_before"]) == (2, 8)
    assert not list(tmp_path.glob("*.partial"))


def test_parts_are_joined_up_to_a_size_whatever_the_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(pruning, "TASK_ROWS", 4)
    sides = [list(rules) for _, rules in groupby(RULES.values(), lambda each: each.source)]
    table = grammar(tmp_path, sides)
    one, three = (prune_grammar(table, tmp_path / str(n), None, Resources(n)) for n in (1, 3))
    assert list(one) == without(CYCLIC)
    assert len(one.parts()) == 3
    assert contents(one.path) == contents(three.path)


@pytest.mark.parametrize("changed", [False, True])
def test_an_interrupted_run_resumes_unless_the_input_has_changed(table, tmp_path, changed):
    def interrupt(steps, title):
        if title == "Joining":
            raise KeyboardInterrupt
        return steps

    with pytest.raises(KeyboardInterrupt):
        prune_grammar(table, "out", None, Resources(progress=interrupt))
    if changed:
        table = grammar(tmp_path, [[RULES["dog"]], [], []])
    titles = []
    resources = Resources(progress=lambda steps, title: titles.append(title) or steps)
    pruned = prune_grammar(table, "out", None, resources)
    assert titles[0] == ("Pruning" if changed else "Pruning (resumed after 3)")
    assert list(pruned) == ([RULES["dog"]] if changed else without(CYCLIC))


def test_a_grammar_without_counts_is_ranked_by_a_feature_or_refused(tmp_path):
    table = grammar(tmp_path, [[each._replace(count=None) for each in RULES.values()]])

    def kept(**options):
        return [each.target for each in prune_grammar(table, out, PruneSettings(**options))]

    out = tmp_path / "out"
    for options in ({}, {"top_gapped": 5}):
        with pytest.raises(BitrerankError, match=r"without a count.*--by .*\(cost\)"):
            kept(**options)
    with pytest.raises(BitrerankError, match="without a count. Leave out --min-count"):
        kept(min_count=2, by="cost")
    assert not list(tmp_path.glob("out*"))
    assert kept(break_cycles=True) == [each.target for each in without(CYCLIC)]
    best = [("car",), ("auto",), ("coach",), ("the", 0), ("dog",)]
    assert kept(top_gapped=1, by="cost", ascending=True) == best


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("in", {}, "neither folder may be"),
        ("in/rules/small", {}, "neither folder may be"),
        (".", {}, "neither folder may be"),
        ("link", {}, "neither folder may be"),
        ("test", {}, "not an earlier output"),
        ("out", {"test_set": "out/test"}, "would delete the test set"),
        ("out", {"test_set": "absent"}, "absent: cannot be read"),
        ("out", {"by": "price"}, "Name one of: count, cost"),
        ("out", {"per_source": 0}, "--per-source is 0. Give 1 or more"),
        ("out", {"max_span": 5}, "Add --test-set"),
        ("out", {"ascending": True}, "Name it with --by"),
    ],
)
def test_mistakes_are_refused_before_any_work(table, tmp_path, output, options, message):
    (tmp_path / "link").symlink_to("in")
    before = contents(tmp_path)
    with pytest.raises(BitrerankError, match=message):
        prune_grammar(table, output, PruneSettings(**options))
    assert contents(tmp_path) == before


def test_a_missing_part_is_named(table):
    table.parts()[1].unlink()
    with pytest.raises(BitrerankError, match="00001.parquet: this part is missing"):
        prune_grammar(table, "out")


def test_the_command_says_what_it_did(table, tmp_path):
    app = typer.Typer()
    app.command()(prune)
    grammar(tmp_path, [[rule(N, ("a",), (str(n),), 50 - n) for n in range(45)]], "wide")
    assert CliRunner().invoke(app, ["wide", "-o", "out"]).stdout == (
        "Kept 40 of 45 rules in out:\n"
        "  for each source side, the 40 best by count\n"
        "  no unary cycles (0 dropped)\n"
    )
    for options, size in (("--break-cycles", 45), ("--keep-cycles", 40)):
        CliRunner().invoke(app, ["wide", "-o", "out", options])
        assert len(RuleTable("out")) == size
    done = CliRunner().invoke(app, "in -o out --top-gapped 2 --test-set test")
    assert "Kept 5 of 11 rules" in done.stdout
    assert list(RuleTable("out")) == without(f"np-the-n the-a of dog {CYCLIC}")


#: What each line of the test set cannot use.
UNUSED = ["of dog", " ".join(RULES), "car auto coach dog"]


def test_each_sentence_gets_the_rules_that_match_it(table, monkeypatch):
    monkeypatch.setattr(filtering, "_BLOCK", 2)
    found = rules_by_sentence(table, [["la", "voiture"], "", "chat de la ville"])
    assert [list(to_rules(rows, ["cost"])) for rows in found] == list(map(without, UNUSED))
    (rows,) = rules_by_sentence("in", ["chat de la ville"], max_span=2)
    assert list(to_rules(rows, ["cost"])) == without(UNUSED[2] + " of")


@pytest.mark.parametrize("format", FORMATS)
def test_each_line_gets_a_file_in_the_format(table, tmp_path, monkeypatch, format):
    monkeypatch.setattr(filtering, "_BLOCK", 2)
    monkeypatch.setattr(filtering, "_LINES", 4)
    assert filter_grammar(table, "test", "out", format) == [9, 0, 7]
    export_grammar(table, format, "all")
    lines = dict(zip(RULES.values(), (tmp_path / "all").read_bytes().splitlines(True), strict=True))
    assert {str(name): text for name, text in contents(tmp_path / "out").items()} == {
        f"grammar.{n}": b"".join(map(lines.get, without(names))) for n, names in enumerate(UNUSED)
    }


def test_filtering_replaces_only_its_own_output(table, tmp_path):
    app = typer.Typer()
    app.command()(filter_)
    done = CliRunner().invoke(app, "in test -o out --format cdec")
    assert done.stdout == "Wrote out: grammar.0 to grammar.2, with 0 to 9 rules each.\n"
    (tmp_path / "short").write_text("chien")
    CliRunner().invoke(app, "in short -o out")
    (file,) = (tmp_path / "out").iterdir()
    assert file.read_text().endswith("\n[N::NN] ||| chien ||| dog ||| 1\n")
    (tmp_path / "out" / "notes").touch()
    for output, message in (("out", "notes: this is no"), ("in/out", "neither folder may be")):
        with pytest.raises(BitrerankError, match=message):
            filter_grammar(table, "test", output)
