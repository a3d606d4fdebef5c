"""What `bitrerank parse` writes, checked by the official UD validator."""

import io

import pytest
import spacy
from udtools.validator import Validator

import spacy_bitrerank
from spacy_bitrerank.pipeline.conllu import read_conllu
from spacy_bitrerank.pipeline.inputs import Source
from spacy_bitrerank.pipeline.outputs import parse_file

ODD_LINES = [
    "他在北京工作。這座城市很大！“真的吗？”",
    "\u3000\u3000我  喜欢\t猫\u00a0和\u2003狗 。 ",
    "第一\u2028第二\x85第三\x0c第四\x1f第五",
    "",
    "The quick brown fox doesn't jump. ＡＢＣ１２３",
    "★★★倩碧VC安瓶 👨\u200d👩\u200d👧 𠮷\u200b野家",
    "我在cafe\u0301喝咖啡，\uf900\u212b\u2000\u1112\u1161\u11ab",
    "请看http://example.com/cafe\u0301和 \u0301a@b.co\u0308",
    "数\u0600 字",
    "# _ | = \\",
    "_",
]


@pytest.fixture(scope="module", params=["zh", "zh-sm"])
def nlp(request):
    return spacy_bitrerank.load(request.param)


def faults(path):
    report = io.StringIO()
    Validator(lang="zh", level=2, output=report).validate_files([str(path)])
    return report.getvalue()


def parse(nlp, folder, text, kind, **options):
    (folder / "in").write_text(text, "utf-8")
    output = "".join(parse_file(nlp, Source(folder / "in", kind, **options)))
    (folder / "out").write_text(output, "utf-8")
    assert faults(folder / "out") == ""
    return list(read_conllu(folder / "out"))


def rows(*words):
    return "".join(
        f"{number}\t{word}" + "\t_" * 7 + "\tSpaceAfter=No\n"
        for number, word in enumerate(words, 1)
    )


def test_the_validator_finds_faults(tmp_path):
    (tmp_path / "bad").write_text(rows("cafe\u0301") + "\n", "utf-8")
    assert "unicode-normalization" in faults(tmp_path / "bad")


@pytest.mark.parametrize("kind", ["text", "lines"])
def test_odd_text_is_valid(nlp, tmp_path, kind):
    sentences = parse(nlp, tmp_path, "\n".join(ODD_LINES), kind)
    assert len(sentences) >= len(ODD_LINES) - 1
    assert any("caf\u00e9" in sentence.words for sentence in sentences)


def test_the_default_pipeline_is_valid(tmp_path):
    assert parse(spacy_bitrerank.load(), tmp_path, "\n".join(ODD_LINES), "text")


def test_given_translations_are_normalised(nlp, tmp_path):
    (tmp_path / "en").write_text("The cafe\u0301\u2028is open\n", "utf-8")
    (sentence,) = parse(nlp, tmp_path, "咖啡馆开了", "lines", translations=tmp_path / "en")
    assert sentence.comment("text_en") == "The caf\u00e9 is open"


def test_a_treebank_is_valid(nlp, tmp_path, toy):
    assert len(parse(nlp, tmp_path, toy.read_text("utf-8"), "conllu")) == 12


def test_bare_words_are_valid(nlp, tmp_path):
    text = rows("我", "去", "New  York", "cafe", "\u0301") + "\n" + rows("\uf900")
    first, second = parse(nlp, tmp_path, text, "conllu")
    assert first.words == ["我", "去", "New York", "cafe", "\u0301"]
    assert second.words == ["\u8c48"]


def test_an_untrained_pipeline_is_valid_and_keeps_one_character_words(tmp_path):
    nlp = spacy.blank("zh")
    nlp.add_pipe("bitrerank", config={"bundled": "zh-sm"})
    assert "北京" in parse(nlp, tmp_path, "\n".join(ODD_LINES), "text")[0].words
    assert len(parse(nlp, tmp_path, "\n".join(ODD_LINES), "lines")) == len(ODD_LINES) - 1
    assert parse(nlp, tmp_path, rows(*"他在北京"), "conllu")[0].words == list("他在北京")


def test_parsing_a_file_adds_no_word_to_the_vocabulary(nlp, tmp_path):
    (tmp_path / "input").write_text("他去了Zzyzx。\n", "utf-8")
    [output] = parse_file(nlp, Source(tmp_path / "input"))
    assert "\tZzyzx\t" in output and "Zzyzx" not in nlp.vocab.strings
