import json
import shutil

import pytest

import spacy_bitrerank
from spacy_bitrerank.pipeline.evaluation import evaluate
from spacy_bitrerank.workflows import experiments
from spacy_bitrerank.workflows.reports import report
from spacy_bitrerank.workflows.trials import Material


@pytest.fixture(scope="module")
def metrics(tmp_path_factory, contextual, train_reranker, tiny_encoder, toy):
    """Every study, over the toy treebank and a tiny encoder."""
    folder = tmp_path_factory.mktemp("experiments")
    for base, model in contextual.items():
        shutil.copytree(model, folder / f"{base}-contextual" / "model-best")
        shutil.copytree(train_reranker(base), folder / base / "model-best")
    for split in ("dev", "test"):
        shutil.copy(toy, folder / f"{split}.conllu")
    encoder = tiny_encoder["components__transformer__model__name"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(experiments, "ENCODERS", dict.fromkeys(experiments.ENCODERS, encoder))
        patch.setattr(experiments, "SWEEP", (2, 12))
        patch.setattr(experiments, "FOLDS", 2)
        patch.setattr(experiments, "DEV_SHARE", 3)
        for scorer in ("window", "contextual"):
            experiments.pud(folder, toy, folder / "metrics" / f"{scorer}.json", scorer, None, 3)
    models = [folder / f"{base}-contextual" / "model-best" for base in contextual]
    experiments.gsd(models, folder, folder / "metrics" / "gsd.json", ablate=False)
    return folder / "metrics"


@pytest.mark.parametrize("scorer", ["window", "contextual"])
def test_each_setting_and_ablation_has_a_row_with_both_controls(metrics, scorer):
    rows = json.loads((metrics / f"{scorer}.json").read_text())
    for base in ("graph", "transition"):
        own = [row for row in rows if row["parser"] == base]
        assert [r["english"] for r in own if not (r["variant"] or r["k"])] == ["MM", "GG", "GM"]
        assert len({row["variant"] for row in own}) == (3 if scorer == "window" else 4)
        short, long = (r["oracle"]["uas"] for r in own if r["k"] and not r["variant"])
        assert own[0]["base"]["uas"] <= short <= long
    for row in rows:
        gain = row["reranked"]["uas"] - row["base"]["uas"]
        assert row["gain"]["uas"] == pytest.approx(gain, abs=0.01)
        assert all(row[n]["low"] <= row[n]["uas"] <= row[n]["high"] for n in ("none", "shuffled"))


def test_the_report_has_every_row_and_two_plots(metrics, tmp_path):
    report(metrics, tmp_path / "experiments.md")
    page = (tmp_path / "experiments.md").read_text("utf-8")
    rows = [row for path in metrics.glob("*.json") for row in json.loads(path.read_text())]
    assert sum(line.count("(") == 3 for line in page.splitlines()) == len(rows)
    assert "oracle of the list" in (tmp_path / "experiments-k.svg").read_text("utf-8")
    assert "over shuffled English" in (tmp_path / "experiments-english.svg").read_text("utf-8")


@pytest.fixture(scope="module")
def arms(tmp_path_factory, contextual, system, toy):
    folder, model = tmp_path_factory.mktemp("arms"), contextual["graph"]
    first, *others = experiments.Arm
    for some in ([first], others):
        experiments.agreement(model, system, toy, folder, some, str(model), steps=5)
    return folder


def test_arms_of_several_runs_are_compared(arms):
    header, _, *rows = (arms / "results.md").read_text("utf-8").splitlines()
    assert [row.split()[1] for row in rows] == [*experiments.Arm, "baseline"]
    assert header.count("over") == rows[0].count("(") == 4


@pytest.mark.parametrize("arm", ["agreement", "machine"])
def test_a_saved_arm_parses_as_it_was_counted(arms, toy, arm):
    nlp, counts = spacy_bitrerank.load(arms / arm), json.loads((arms / f"{arm}.json").read_text())
    assert nlp.config["components"]["bitrerank"]["model"]["agreement"] == (arm == "agreement")
    assert nlp.get_pipe("bitrerank").beta == counts["beta"]
    assert evaluate(nlp, toy).right["reranked"].tolist() == counts["right"]


@pytest.mark.parametrize("setting", ["machine", "given", "shuffled", "none"])
def test_only_a_sentences_own_machine_translation_has_a_derivation(arms, toy, setting):
    for lesson in Material(spacy_bitrerank.load(arms / "agreement"), toy).lessons(setting):
        found = lesson.evidence.instance.translation.constituents
        assert found if setting == "machine" else found is None
