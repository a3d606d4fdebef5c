import numpy as np
import pytest

from spacy_bitrerank.workflows import other_languages
from spacy_bitrerank.workflows.other_languages import Share, deal, divide, non_projective, table
from spacy_bitrerank.workflows.sources import LocalCopy


def test_dealing_keeps_runs_together_and_loses_nothing():
    few, rest = deal(range(320), 3)
    assert few == [*range(100, 150), *range(250, 300)]
    assert sorted(few + rest) == list(range(320))


@pytest.mark.parametrize(
    ("heads", "words"),
    [
        ([0], []),
        ([1, 1, 3, 1], []),
        # A hearing is scheduled on it today: "on" depends on "hearing".
        ([1, 3, 3, 3, 1, 4, 3], [4]),
        ([2, 1, 1], [0]),
    ],
)
def test_non_projective_arcs(heads, words):
    assert non_projective(heads) == words


def test_a_difference_is_paired_by_sentence():
    right, total = np.array([1, 8, 4, 9]), np.full(4, 10)
    rows = {"old": {"UAS": Share(right, total)}, "new": {"UAS": Share(right + 1, total)}}
    *_, old, _, difference = table(rows, [("new", "old")]).splitlines()
    assert old.startswith("| old | 55.00 (2")
    assert difference == "| new − old | +10.00 (+10.00, +10.00) |"


def test_the_spaced_config_trains_without_a_translator_and_is_scored(train, bases, toy, tmp_path):
    reranked = train(
        "contextual-spaced",
        nlp__lang="zh",
        paths__base=str(bases["graph"]),
        vars__base_width=64,
        components__bitrerank__translator=None,
        components__bitrerank__search="nonprojective",
        training__max_steps=4,
        training__eval_frequency=4,
    )
    base = bases["graph"].parent
    for name, folder in (
        ("projective", base),
        ("non-projective", base),
        ("reranked", reranked.parent),
    ):
        (tmp_path / name).symlink_to(folder)
    other_languages.czech(tmp_path, toy, tmp_path / "table.md")
    lines = (tmp_path / "table.md").read_text("utf-8").splitlines()
    uas = {line.split(" | ")[0][2:]: line.split(" | ")[1].split()[0] for line in lines}
    assert float(uas["reranked"]) >= float(uas["projective"]) > 90
    assert uas["non-projective − projective"] == "+0.00"


@pytest.mark.corpora
@pytest.mark.parametrize(
    ("language", "sizes"), [("english", [10494, 2050, 500, 2077]), ("czech", [467, 216, 100, 338])]
)
def test_the_parts_share_no_sentence(data, language, sizes):
    parts = divide(LocalCopy(data), language).values()
    assert list(map(len, parts)) == sizes
    assert len({sentence.comment("sent_id") for part in parts for sentence in part}) == sum(sizes)
