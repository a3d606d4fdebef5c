"""CoNLL-U and CoNLL-X files, from reading to parsing, training and evaluation."""

import pytest
import spacy
from spacy.tokens import DocBin

import spacy_bitrerank
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.pipeline.conllu import DEPS, FORM, ID, LEMMA, MISC, read_conllu
from spacy_bitrerank.pipeline.convert import written_text
from spacy_bitrerank.pipeline.corpus import Corpus
from spacy_bitrerank.pipeline.evaluation import evaluate
from spacy_bitrerank.pipeline.inputs import Source
from spacy_bitrerank.pipeline.outputs import parse_file

RICH = """# newdoc id = 一
# a remark, with = and no key
# sent_id = s1
# text = 他在New York買了10 000本。
1-2	他在	_	_	_	_	_	_	_	SpaceAfter=No
1	他	他	_	_	_	_	_	4:nsubj	Translit=tā
2	在	在	_	_	_	_	_	3:case	_
3	New York	New York	_	_	_	_	_	4:obl	SpaceAfter=No
3.1	去	去	VERB	_	_	_	_	4:advcl	CopyOf=4
4	買	買	_	_	_	_	_	0:root	Gloss=to buy|SpaceAfter=No
5	了	了	_	_	_	_	_	4:aux	SpaceAfter=No
6	10 000	10000	_	_	_	_	_	7:nummod	SpaceAfter=No
7	本	本	_	_	_	_	_	4:obj	SpaceAfter=No
8	。	。	_	_	_	_	_	4:punct	_

"""
ROW = "1\t猫\t_\tN\tNN\t_\t0\tROOT\t_\t_\n"


@pytest.fixture(scope="module")
def nlp():
    return spacy_bitrerank.load("zh-sm")


@pytest.fixture
def saved(tmp_path):
    def save(text, name="x.conll", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return save


@pytest.fixture
def conllx(toy):
    """With a treebank's own tags, features without names, and projective heads."""
    return "\n".join(
        "".join(
            "\t".join([*row[:3], row[3].lower(), row[4], "sg|Case=Nom|a=b=c", *row[6:8] * 2]) + "\n"
            for row in sentence.rows
        )
        for sentence in read_conllu(toy)
    )


def test_all_that_is_not_predicted_is_kept(nlp, saved):
    (before,) = read_conllu(saved(RICH))
    (after,) = read_conllu(saved("".join(parse_file(nlp, Source(saved(RICH), "conllu")))))
    assert after.comments[:-1] == before.comments
    assert after.comment("text_en")
    assert len(after.tree()[0]) == 8
    for old, new in zip(before.rows, after.rows, strict=True):
        kept = (ID, FORM, LEMMA, DEPS, MISC) if old[ID].isdecimal() else range(10)
        assert [new[column] for column in kept] == [old[column] for column in kept]


@pytest.mark.parametrize(
    "text", [f"{ROW}\n# text = 狗\n# text_en = dog\n\n# text = 猫\n{ROW}", f"{ROW}\n# sent_id = 2"]
)
def test_comments_without_words_are_neither_dropped_nor_passed_on(saved, text):
    with pytest.raises(BitrerankError, match="line 3: these comments have no words"):
        list(read_conllu(saved(text)))


def test_a_heading_stays_with_the_first_sentence(saved):
    (sentence,) = read_conllu(saved(f"# newdoc\n\n# sent_id = 1\n\n{ROW}"))
    assert sentence.comments == ["# newdoc", "# sent_id = 1"]


@pytest.mark.parametrize("kind", ["text", "lines"])
def test_a_treebank_is_not_parsed_as_text(nlp, saved, kind):
    with pytest.raises(BitrerankError, match="line 2: .* Add --input conllu"):
        next(parse_file(nlp, Source(saved(f"# one\n{ROW}", "x.txt"), kind)))


def test_conllx_scores_as_conllu_does(nlp, toy, conllx, saved):
    scores = evaluate(nlp, saved(conllx)).scores("reranked")
    assert scores == evaluate(nlp, toy).scores("reranked")
    assert scores["las"] > 60


def test_conllx_does_not_give_chinese_words_away_by_spaces(toy, conllx, saved):
    texts = [sentence.text for sentence in read_conllu(toy)]
    assert [doc.text for doc in Corpus(saved(conllx)).references(spacy.blank("zh"))] == texts
    assert [written_text(each, "zh") for each in read_conllu(saved(conllx))] == texts
    first = Corpus(saved(conllx)).references(spacy.blank("en"))[0]
    assert first.text == " ".join(token.text for token in first)
    assert str(first[0].morph) == "Case=Nom"


def test_conllx_in_gbk_trains(train, conllx, saved, toy):
    path = str(saved(conllx, encoding="gbk"))
    settings = {"training__max_steps": 40, "training__eval_frequency": 40}
    settings |= {"components__tok2vec__model__width": 64, "components__tok2vec__model__depth": 1}
    for part in "train", "dev":
        settings |= {f"paths__{part}": path, f"corpora__{part}__encoding": "gbk"}
    trained = spacy.load(train("graph-base", **settings))
    assert trained.evaluate(list(Corpus(toy)(trained)))["dep_uas"] > 0.7


def test_training_names_its_own_option_for_an_encoding(saved):
    with pytest.raises(BitrerankError, match="line 1: .* --corpora.train.encoding"):
        Corpus(saved(ROW.replace("猫", "狗"), encoding="gbk")).references(spacy.blank("zh"))


def test_a_damaged_docbin_is_named(nlp, tmp_path):
    (tmp_path / "x.spacy").write_bytes(DocBin(docs=[nlp.make_doc("猫")]).to_bytes()[:-5])
    with pytest.raises(BitrerankError, match="x.spacy: this is no DocBin, or a damaged one"):
        Corpus(tmp_path / "x.spacy").references(nlp)
