import io

import numpy as np
import pytest
from udtools import udeval

import spacy_bitrerank
from spacy_bitrerank.pipeline.conllu import DEPREL, FORM, HEAD, read_conllu
from spacy_bitrerank.pipeline.evaluation import Evaluation, evaluate
from spacy_bitrerank.pipeline.inputs import Source
from spacy_bitrerank.pipeline.loading import reranker_names
from spacy_bitrerank.pipeline.outputs import parse_file

GSD = "treebanks/UD_Chinese-GSD/zh_gsd-ud-{}.conllu"
GSD_SIMPLIFIED = "treebanks/UD_Chinese-GSDSimp/zh_gsdsimp-ud-{}.conllu"


@pytest.fixture(scope="module")
def nlp():
    return spacy_bitrerank.load("zh-sm")


def check_against_the_official_scorer(nlp, gold, raw, folder):
    (folder / "raw").write_text("".join(sentence.text for sentence in read_conllu(gold)), "utf-8")
    source = Source(folder / "raw") if raw else Source(gold, "conllu")
    ours = evaluate(nlp, gold, raw).summary()
    for system, disabled in (("base", reranker_names(nlp)), ("reranked", [])):
        with nlp.select_pipes(disable=disabled):
            output = io.StringIO("".join(parse_file(nlp, source)))
        theirs = udeval.evaluate(
            udeval.load_conllu_file(gold), udeval.load_conllu(output, "out", {})
        )
        assert ours[system]["uas"] == pytest.approx(100 * theirs["UAS"].f1)
        assert ours[system]["las"] == pytest.approx(100 * theirs["LAS"].f1)
    for mine, name in [
        ("words_f1", "Words"),
        ("sentences_f1", "Sentences"),
        ("upos", "UPOS"),
        ("xpos", "XPOS"),
    ]:
        assert ours[mine] == pytest.approx(100 * theirs[name].f1)
    return ours


@pytest.mark.parametrize("raw", [False, True])
def test_scores_agree_with_the_official_scorer(nlp, toy, raw, tmp_path):
    sentences = list(read_conllu(toy))
    # Gold that the pipeline gets wrong in each way: words, a head, a label and a sentence end.
    sentences[0].rows[1][FORM], sentences[0].rows[2][FORM] = "喜", "欢猫"
    sentences[1].rows[0][HEAD], sentences[2].rows[0][DEPREL] = "3", "obl:agent"
    sentences[3].rows[-1][FORM] = "、"
    (tmp_path / "gold").write_text("".join(each.format() for each in sentences), "utf-8")
    ours = check_against_the_official_scorer(nlp, tmp_path / "gold", raw, tmp_path)
    assert ours["reranked"]["las"] < ours["reranked"]["uas"] < 100


def test_exact_match_and_the_interval():
    lengths = np.full(100, 10)
    base = np.stack([lengths - 1] * 2, axis=1)
    better = base + (np.arange(100) < 50)[:, None]
    result = Evaluation(lengths, {"reranked": better}, {"words": 1000})
    assert result.scores("reranked") == {"uas": 95, "las": 95, "uem": 50}
    # A share of 0.5 among 100 sentences has a standard error of 0.05, or 0.5 UAS.
    assert result.gain(base) == pytest.approx({"uas": 5, "low": 4.02, "high": 5.98}, abs=0.15)


@pytest.mark.corpora
@pytest.mark.parametrize("raw", [False, True])
def test_real_scores_agree_with_the_official_scorer(nlp, data, raw, tmp_path):
    ours = check_against_the_official_scorer(
        nlp, data / GSD_SIMPLIFIED.format("dev"), raw, tmp_path
    )
    assert ours["reranked"]["uas"] > (68 if raw else 78)


@pytest.mark.corpora
def test_reranking_does_no_harm_on_dev_and_both_scripts_score_alike(nlp, data):
    simplified = evaluate(nlp, data / GSD_SIMPLIFIED.format("dev")).summary()
    traditional = evaluate(nlp, data / GSD.format("dev")).summary()
    assert simplified["reranked"]["uas"] >= simplified["base"]["uas"]
    assert traditional["reranked"]["uas"] == pytest.approx(simplified["reranked"]["uas"], abs=0.2)
