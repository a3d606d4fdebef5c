import pytest

from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.scfg import metrics
from spacy_bitrerank.translation.system import System
from spacy_bitrerank.workflows import label_experiment, label_study


def test_the_experiment_fills_its_tables_and_resumes(tmp_path, toy, bases, segmenter, monkeypatch):
    sentences = list(read_conllu(toy))
    for name, own in {"train": sentences[2:], "dev": sentences[:2], "test": sentences[2:]}.items():
        (tmp_path / f"{name}.zh").write_text("".join(f"{s.text}\n" for s in own), "utf-8")
        (tmp_path / f"{name}.en").write_text("".join(f"{s.comment('text_en')}\n" for s in own))

    def run():
        # Any trees will do for the English.
        pipelines = bases["graph"], bases["graph"], segmenter
        label_experiment.main(tmp_path, "zh", "test", tmp_path / "out", *pipelines, 1, 1)
        return (tmp_path / "out" / "results.md").read_text("utf-8")

    page = run()
    tables = [[row[2:-2].split(" | ") for row in t.splitlines()] for t in page.split("\n\n")]
    scores, properties, choices = ({row[0]: row[1:] for row in table[2:]} for table in tables)
    assert list(scores) == list(properties) == [arm.name for arm in label_experiment.ARMS]
    assert len(choices) == len(label_experiment.CHOICES)
    assert float(scores["hiero"][0]) > 10 and scores["joint"][1] == ""
    assert int(properties["collapse"][0]) < int(properties["joint"][0])
    coarse, fine = (System.load(tmp_path / "out" / n / "system") for n in ("joint", "fine"))
    assert not any("-" in label.source for label in coarse.grammar.labels)
    assert any("-" in label.source for label in fine.grammar.labels)
    monkeypatch.delattr(label_study, "build_system")
    assert run() == page


def test_runs_of_one_system_get_their_mean():
    right, wrong = ["the cat sat on the mat"] * 3, ["a b c d e f"] * 3
    report = metrics.score([right], [right, right, wrong], metrics=["bleu"], runs=[1, 2])
    assert [each["BLEU"].score.value for each in report.systems] == pytest.approx([100, 50])
    assert report.systems[1]["BLEU"].difference == pytest.approx((-50, -50, -50))
