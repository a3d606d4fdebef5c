import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.vocab import Vocab

from spacy_bitrerank.pipeline.punctuation import passage_ends
from spacy_bitrerank.pipeline.tokenizer import find_atoms, split_atoms


@pytest.mark.parametrize(
    ("url", "after"),
    [
        ("https://zh.wikipedia.org/wiki/北京", "。"),
        ("https://zh.wikipedia.org/wiki/2008年奥运会#开幕式", "，好"),
        ("https://zh.wikipedia.org/wiki/苹果_(消歧义)", "，好"),
        ("https://fr.wikipedia.org/wiki/Café", "很好"),
        ("https://baike.baidu.com/item/北京/128981?fr=a", "上"),
        ("https://a.cn/新闻/2020.html", "了解"),
        ("https://a.cn/年度报告2020.pdf", "了解"),
        ("https://a.cn/s?wd=北京&p=2", "了解"),
        ("https://a.cn/s?wd=北京", "，好"),
        ("https://a.cn/新闻", " 好"),
        ("https://a.cn/新闻", "）"),
        ("https://a.cn/新闻", ""),
        ("http://例子.中国/路径/a", "了解"),
        ("www.北京.cn", "上"),
        ("https://example.com/", "了解更多。"),
        ("https://example.com", "了解更多"),
        ("https://a.cn/b?c=1", "和猫"),
        ("https://a.cn/", "或www.b.cn"),
        ("https://a.cn/b", ")."),
        ("www.a.com", ".他来了"),
        ("HTTP://A.COM/b", "."),
    ],
)
def test_where_a_url_ends(url, after):
    assert find_atoms(f"见{url}{after}")[0][:2] == ["见", url]


def test_a_question_mark_in_a_url_ends_no_passage():
    assert passage_ends("见https://a.cn/1?b=2吗？好") == [21]


def test_invisible_characters_go_with_a_neighbour():
    text = "\ufeff他\u200b在 \u200b北 \u200b co\u00adop🇨🇳🇺🇸"
    atoms = ["\ufeff他\u200b", "在", "\u200b北", "\u200b", "co\u00adop", "🇨🇳", "🇺🇸"]
    assert find_atoms(text)[0] == atoms


@given(st.lists(st.sampled_from(["http://", "www.", *"a1北/.=?#() \n\u200b\u200d\u0301\u0600🇨"])))
def test_atoms_make_up_the_text(pieces):
    assert split_atoms(Vocab(), "".join(pieces)).text == "".join(pieces)
