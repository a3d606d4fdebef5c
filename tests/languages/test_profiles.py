import pytest
import spacy

from spacy_bitrerank import languages

ZH, EN, OTHER = map(languages.get, ["zh", "en", "fr"])


@pytest.mark.parametrize(
    ("word", "first"),
    [
        ("總統", "president"),
        ("位于", "be located at"),
        ("北京", "Beijing"),
        ("毛泽东", "Mao Zedong"),
        ("金塔县", "Jinta county"),
        ("丈母", "wife 's mother"),
        ("一点儿", "bit"),
    ],
)
def test_glosses_are_short_and_plain(word, first):
    assert " ".join(ZH.glosses(ZH.normalize(word), "en")[0]) == first


def test_no_glosses_without_a_dictionary_for_the_pair():
    assert not ZH.glosses("北京", "fr")
    assert not OTHER.glosses("chat", "en")


@pytest.mark.parametrize(
    ("words", "name"),
    [(["王小明"], ("Wang", "Xiaoming")), (["李", "建国"], ("Li", "Jianguo")), (["小明"], ())],
)
def test_names(words, name):
    assert ZH.romanize_name(words) == name


def test_placeholders():
    assert ZH.placeholder("1998") == ZH.placeholder("2004") != ZH.placeholder("3.5")
    assert ZH.placeholder("nba") == ZH.placeholder("a320") is not None
    assert [ZH.placeholder(word) for word in ["5", "北京", "t恤", ","]] == [None] * 4
    assert OTHER.placeholder("nba") is None


@pytest.mark.parametrize(
    "forms", ["city cities", "stop stopped stopping", "make makes made making", "class classes"]
)
def test_english_forms_share_a_stem(forms):
    assert len({EN.stem(form) for form in forms.split()}) == 1


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "He said, \"it isn't John's (well-known) $5 book.\""),
        ("fr", "Il dit qu'elle aime l'eau, parfois."),
        ("zh", "他说：“好。”"),
    ],
)
def test_detokenizing_undoes_spacy(lang, text):
    assert languages.get(lang).detokenize([t.text for t in spacy.blank(lang)(text)]) == text
