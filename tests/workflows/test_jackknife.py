import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.pipeline.reranker import Reranker
from spacy_bitrerank.translation.builtin import Engine, SCFGTranslator
from spacy_bitrerank.translation.keeping import KeptTranslator
from spacy_bitrerank.workflows import jackknife


def texts(path):
    return [doc.text for doc in DocBin().from_disk(path).get_docs(spacy.blank("xx").vocab)]


def test_each_fold_is_parsed_by_a_model_that_never_saw_it(
    train_reranker, toy, tmp_path, monkeypatch
):
    settings = {"paths__cache": str(tmp_path), "corpora__train__folds": 2}
    train_reranker("graph", **settings)
    (folder,) = filter(Path.is_dir, tmp_path.iterdir())
    sentences = [sentence.text for sentence in read_conllu(toy)]
    assert texts(folder / "fold-1" / "train.spacy") == sentences[6:]
    assert texts(folder / "fold-2" / "train.spacy") == sentences[:6]

    first = spacy.load(folder / "fold-1" / "model-best")
    (stored,) = folder.glob("candidates-*.spacy")
    docs = list(DocBin().from_disk(stored).get_docs(first.vocab))
    assert [doc.text for doc in docs] == sentences
    for doc in docs[:6]:
        assert doc[:]._.candidates[0].heads == [token.head.i for token in first(doc.copy())]

    # Another k needs other candidates, but the same fold models.
    monkeypatch.delattr(jackknife.subprocess, "Popen")
    train_reranker("graph", components__bitrerank__k=3, **settings)
    assert len(list(folder.glob("candidates-*.spacy"))) == 2


def test_one_fold_is_refused(train_reranker):
    with pytest.raises(BitrerankError, match="folds is 2 or more"):
        train_reranker("graph", corpora__train__folds=1)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"paths__translator": None}, "no system from zh"),
        ({"paths__dev": "absent"}, "absent: cannot"),
    ],
)
def test_what_is_missing_is_reported_before_any_fold(train_reranker, tmp_path, setting, message):
    with pytest.raises(BitrerankError, match=message):
        train_reranker("graph", corpora__train__folds=2, paths__cache=str(tmp_path), **setting)
    assert not any(tmp_path.iterdir())


def test_a_killed_run_repeats_neither_a_finished_fold_nor_a_translation(
    train_reranker, bases, tmp_path, monkeypatch
):
    folds, translated, translate = [], [], Engine.translate

    def train_fold(output, _gpu_id):
        folds.append(output.name)
        if folds.count("fold-2") == 1 and output.name == "fold-2":
            raise KeyboardInterrupt
        shutil.copytree(bases["graph"], output / "model-best")
        (output / jackknife._DONE).touch()

    def counted(self, words):
        translated.append(words)
        return translate(self, words)

    def killed(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(jackknife, "_train_fold", train_fold)
    monkeypatch.setattr(Engine, "translate", counted)
    monkeypatch.setattr(Reranker, "update", killed)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            train_reranker("graph", paths__cache=str(tmp_path), corpora__train__folds=2)
    assert sorted(folds) == ["fold-1", "fold-2", "fold-2"]
    assert len(translated) == 12


def test_kept_translations_are_the_same_and_never_another_systems(system, tmp_path):
    words, plain = [["我", "喜欢", "猫"]], SCFGTranslator().from_disk(system)
    kept = KeptTranslator(plain, tmp_path)
    assert kept(words) == KeptTranslator(plain, tmp_path)(words) == plain(words)
    assert type(pickle.loads(pickle.dumps(kept))) is SCFGTranslator
    spellings = {word.lower(): "Other" for word in plain(words)[0].tokens}
    replace(plain.engine.system, spellings=spellings).save(tmp_path / "other")
    other = SCFGTranslator().from_disk(tmp_path / "other")
    assert kept.from_disk(tmp_path / "other")(words) == other(words) != plain(words)


def test_folds_depend_on_the_vectors_that_the_base_names(bases, tmp_path):
    (tmp_path / "vectors").touch()
    plan = jackknife.Jackknife(bases["graph"], tmp_path, tmp_path, 2)
    config = plan._fold_config()
    config["initialize"]["vectors"] = str(tmp_path)
    assert plan._files_read(config) == [tmp_path / "vectors"]
