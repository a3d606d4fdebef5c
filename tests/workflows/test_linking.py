import gzip
import subprocess
import sys
from itertools import permutations

import pytest
from typer.testing import CliRunner

from spacy_bitrerank.cli import app
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg.extraction.reading import line_records
from spacy_bitrerank.scfg.extraction.records import Record
from spacy_bitrerank.scfg.jobs import Resources, open_job
from spacy_bitrerank.translation.statistical import StatisticalAligner
from spacy_bitrerank.workflows import linking
from spacy_bitrerank.workflows.linking import find_links, symmetrized

ROTATED = [([a, b, c], [f"{c}2", f"{a}2", f"{b}2"]) for a, b, c in permutations("abcde", 3)]
WORDS = [([word], [f"{word}2"]) for word in "abcde"]
PAIRS = [([], []), (["a"], []), *(ROTATED + WORDS * 4) * 2, ([], ["a2"])]
LINKS = ["", "", *(["0-1 1-2 2-0"] * 60 + ["0-0"] * 20) * 2, ""]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def linked(pairs, *options, **resources):
    with open_job("out", Resources(**resources)) as job:
        return list(find_links(job, iter(pairs), *options))


def test_needs_neither_spacy_nor_torch():
    code = f"import sys, {linking.__name__}; print({{'spacy', 'torch'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_links_chunks_in_processes(monkeypatch):
    monkeypatch.setitem(linking._CHUNK_COST, "statistical", 1000)
    assert linked(PAIRS, "statistical", "grow-diag-final-and", workers=2) == LINKS


def test_learns_from_a_bounded_sample_of_the_whole_corpus(monkeypatch):
    monkeypatch.setattr(linking, "_BLOCK_COST", 160)
    monkeypatch.setattr(linking, "_MAX_BLOCKS", 2)
    blocks = []
    monkeypatch.setattr(StatisticalAligner, "fit", lambda _, pairs: blocks.append(pairs))
    assert linked([([str(n)], [str(n)]) for n in range(100)]) == ["0-0"] * 100
    assert [[int(source) for [source], _ in block] for block in blocks] == [
        [*range(0, 50, 5)],
        [*range(50, 100, 5)],
    ]


def test_resumes_without_training_again(monkeypatch):
    with pytest.raises(KeyboardInterrupt), open_job("out") as job:
        find_links(job, PAIRS, symmetrize="union")
        raise KeyboardInterrupt
    monkeypatch.delattr(StatisticalAligner, "fit")
    assert linked(PAIRS) == LINKS


def test_nothing_to_link():
    assert linked([]) == []
    assert linked([([], ["a"])], "statistical", "union") == [""]


@pytest.mark.parametrize("method", ["agreement", "forward", "reverse"])
def test_the_command_and_the_job_use_the_bundled_lexicon_the_other_way_round(tmp_path, method):
    english, chinese = (
        "He works at the United Nations in New\u00a0York",
        "他 在 纽约 的 联合国 工作",
    )
    (tmp_path / "s").write_text(english, "utf-8")
    (tmp_path / "t").write_text(chinese, "utf-8")
    CliRunner().invoke(app, f"align s t -o links --symmetrize {method}".split())
    line = (tmp_path / "links").read_text().strip()
    assert linked([(english.split(" "), chinese.split())], "statistical", method) == [line]
    assert {"0-0", "1-5"} <= set(line.split()) and "8-" not in line
    # Only the forward direction cannot give one target word two source words.
    assert ({"4-4", "5-4"} <= set(line.split())) == (method != "forward")


@pytest.mark.parametrize(
    ("options", "message"),
    [(["giza"], "no 'giza' aligner"), (["statistical", "grow"], "by 'grow'. Choose from agreem")],
)
def test_unknown_names_are_refused(options, message):
    with pytest.raises(BitrerankError, match=message):
        linked(PAIRS, *options)


@pytest.fixture
def combine(tmp_path, monkeypatch):
    monkeypatch.setattr(linking, "_BATCH_LINES", 2)

    def combine(forward, reverse):
        (tmp_path / "f").write_bytes(forward.encode())
        (tmp_path / "r.gz").write_bytes(gzip.compress(reverse.encode()))
        return list(symmetrized(line_records("f"), line_records("r.gz"), "grow-diag").rows)

    return combine


def test_two_files_are_combined_line_by_line(combine):
    found = combine("1-1\t 0-0 5-5\r\n\r\n999999999-0\r\n", "0-0\n0-0\n999999999-0\n \n")
    assert found == [Record(1, "0-0 1-1"), Record(2, ""), Record(3, "999999999-0"), Record(4, "")]


@pytest.mark.parametrize(
    ("forward", "reverse", "message"),
    [
        ("0-0\n\n1-1\n", "0-0\n", "^f, line 3: this line has no partner, as r.gz has 1 "),
        ("", "0-0\n", "^r.gz, line 1: this line has no partner, as f has 0 "),
        ("\n\n0-0\n", "\n\n0-0 1p2\n", "^r.gz, line 3: '1p2' is not a link"),
    ],
)
def test_bad_files_are_named_with_their_line(combine, forward, reverse, message):
    with pytest.raises(BitrerankError, match=message):
        combine(forward, reverse)
