import random

import pytest
from distributed import LocalCluster
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg import shuffle
from spacy_bitrerank.scfg.extraction import corpus
from spacy_bitrerank.scfg.jobs import Resources
from spacy_bitrerank.scfg.labels.options import Collapsing, Correcting, Refining, steps_named
from spacy_bitrerank.scfg.labels.properties import grammar_properties
from spacy_bitrerank.scfg.labels.relabelling import relabel_grammar
from spacy_bitrerank.scfg.pruning import prune_grammar
from spacy_bitrerank.scfg.table import RuleTable
from spacy_bitrerank.workflows.grammar import Settings, extract_again

STEPS = Correcting(trust=10.0), Collapsing(keep=0.95), Refining()


@pytest.fixture(scope="module")
def rows(phrase):
    draw, found = random.Random(0), []
    for number in range(200):
        noun, adjective = draw.randrange(8), draw.randrange(10)
        tags = "N", "NNS" if noun % 2 else "NN", "A" if number % 50 else "N", "JJ"
        found.append(phrase(f"n{noun}", f"a{adjective}", adjective < 3, tags))
    return found


def content(grammar):
    files = (path for path in grammar.path.rglob("*") if path.is_file())
    return {path.relative_to(grammar.path): path.read_bytes() for path in files}


def rules(grammar):
    return sorted(grammar, key=str)


def run(*arguments):
    done = CliRunner().invoke(app, ["grammar", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_commands_in_turn_do_what_the_steps_do_at_once(grammar_of, rows, tmp_path):
    grammar = grammar_of(rows)
    before, (a, b, c) = content(grammar), (tmp_path / name for name in "abc")
    assert "4  source N to A" in run("correct", grammar.path, "-o", a, "--trust", 10)
    assert "3 × 4 (4 joint) labels to 3 × 3 (3 joint)" in run(
        "collapse", a, "-o", b, "--keep", 0.95
    )
    assert "Split 1 label," in run("refine", b, "-o", c)
    together = relabel_grammar(grammar, c.with_name("d"), STEPS)
    assert content(RuleTable(c)).items() <= content(together).items()
    assert {rule.label for rule in together} == {
        ("NP", "NP"),
        ("N", "NN"),
        ("A", "JJ"),
        ("A~2", "JJ"),
    }
    assert content(grammar) == before
    assert rules(extract_again(c, tmp_path / "again")) == rules(together)
    one_side = extract_again(c, tmp_path / "again", Settings("target"))
    assert {rule.label for rule in one_side} == {("X", "NP"), ("X", "NN"), ("X", "JJ")}


def test_dividing_or_spreading_the_work_changes_nothing(grammar_of, rows, tmp_path, monkeypatch):
    whole = relabel_grammar(grammar_of(rows), tmp_path / "whole", STEPS)
    monkeypatch.setattr(corpus, "CHUNK_PAIRS", 30)
    monkeypatch.setattr(shuffle, "FAN_IN", 4)
    monkeypatch.setattr(shuffle, "TASK_ROWS", 200)
    # One whole part has no pair that can be used.
    grammar = grammar_of(rows + [(*rows[0][:2], "")] * 45)
    with LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        where = Resources(scheduler=cluster.scheduler_address)
        spread = relabel_grammar(grammar, tmp_path / "spread", STEPS, where)
    assert rules(spread) == rules(whole)
    for name in ("changes.tsv", "merges.tsv", "splits.tsv", "fillers.tsv"):
        assert (spread.path / name).read_text("utf-8") == (whole.path / name).read_text("utf-8")
    written = [(g.path / "source.trees").read_text("utf-8") for g in (whole, spread)]
    assert written[1] == written[0] + "(())\n" * 45
    assert spread.about["skipped"] == {"no links": 45}


def test_an_interrupted_run_resumes(grammar_of, rows, tmp_path):
    grammar, titles = grammar_of(rows), []

    def progress(steps, title):
        titles.append(title)
        if title == "Refining" and titles.count(title) == 1:
            raise KeyboardInterrupt
        return steps

    with pytest.raises(KeyboardInterrupt):
        relabel_grammar(grammar, tmp_path / "out", STEPS, Resources(progress=progress))
    resumed = relabel_grammar(grammar, tmp_path / "out", STEPS, Resources(progress=progress))
    assert "Correcting, round 2 (resumed after 1)" in titles
    assert content(resumed) == content(relabel_grammar(grammar, tmp_path / "direct", STEPS))


def test_what_cannot_be_relabelled_is_refused(grammar_of, rows, tmp_path):
    grammar = grammar_of(rows)
    cases = {
        "no labels to improve": (grammar_of(rows, scheme="hiero"), tmp_path / "out"),
        "has no corpus": (prune_grammar(grammar, tmp_path / "pruned"), tmp_path / "out"),
        "neither folder may be": (grammar, grammar.path),
    }
    for message, arguments in cases.items():
        with pytest.raises(BitrerankError, match=message):
            relabel_grammar(*arguments, STEPS)
    assert [path.name for path in tmp_path.iterdir()] == ["pruned"]


@pytest.mark.parametrize("row", ["target\tNNS", "other\tNNS\tNN", "target\tNNS\tN N"])
def test_a_bad_rename_names_its_line(grammar_of, rows, tmp_path, row):
    collapsed = relabel_grammar(grammar_of(rows), tmp_path / "first", STEPS[1:2])
    (collapsed.path / "renames.tsv").write_text(f"side\tlabel\tbecomes\n{row}\n")
    with pytest.raises(BitrerankError, match=r"renames\.tsv.*line 2"):
        relabel_grammar(collapsed, tmp_path / "second", STEPS)


def test_renames_that_are_cut_short_are_refused(grammar_of, rows, tmp_path):
    collapsed = relabel_grammar(grammar_of(rows), tmp_path / "first", STEPS[1:2])
    (collapsed.path / "renames.tsv").write_text("side\tlabel\tbecomes\n")
    with pytest.raises(BitrerankError, match="has 0 rows"):
        relabel_grammar(collapsed, tmp_path / "second", STEPS)


def test_combinations_and_bad_settings():
    assert steps_named("default") == (Correcting(), Collapsing(), Refining())
    assert steps_named("fine") == steps_named("collapse, correct") == (Collapsing(), Correcting())
    assert steps_named("small") == (Correcting(), Collapsing())
    for bad in (lambda: steps_named(""), lambda: Collapsing(keep=80), lambda: Collapsing("l3")):
        with pytest.raises(BitrerankError):
            bad()
    with pytest.raises(BitrerankError, match="trust is nan"):
        Correcting(trust=float("nan"))


def test_shares_of_the_shuffle_may_be_empty(grammar_of, rows, tmp_path, monkeypatch):
    whole = relabel_grammar(grammar_of(rows[:6]), tmp_path / "whole", STEPS)
    wanted = grammar_properties(whole)
    monkeypatch.setattr(shuffle, "TASK_ROWS", 1)
    sparse = relabel_grammar(grammar_of(rows[:6]), tmp_path / "sparse", STEPS)
    assert rules(sparse) == rules(whole)
    assert grammar_properties(sparse).spurious_ambiguity == wanted.spurious_ambiguity
    assert grammar_properties(sparse).labelling_fit == pytest.approx(wanted.labelling_fit)
