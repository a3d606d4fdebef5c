import pytest
import spacy
from spacy.tokens import DocBin

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.workflows import jackknife


def texts(path):
    return [doc.text for doc in DocBin().from_disk(path).get_docs(spacy.blank("xx").vocab)]


def test_each_fold_is_parsed_by_a_model_that_never_saw_it(
    train_reranker, toy, tmp_path, monkeypatch
):
    settings = {"paths__cache": str(tmp_path), "corpora__train__folds": 2}
    train_reranker("graph", **settings)
    (folder,) = tmp_path.iterdir()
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
