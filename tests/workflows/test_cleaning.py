import pytest

from spacy_bitrerank.workflows.cleaning import Pair, detokenize, split_sentences, strip_markup


@pytest.mark.parametrize(
    "tokenised, plain",
    [
        ("他 有   3   只 猫 ， 叫 “ Big   Tom ” 。", "他有3只猫，叫“Big Tom”。"),
        ("约翰   ·   史密斯 来 了 .", "约翰·史密斯来了."),
    ],
)
def test_chinese_loses_spaces_except_between_latin_words(tokenised, plain):
    assert detokenize(Pair(tokenised, "")).source == plain


@pytest.mark.parametrize(
    "tokenised, plain",
    [
        ("Tom 's cat ( a tabby ) cost $ 5 , or 2 % .", "Tom's cat (a tabby) cost $5, or 2%."),
        ('" Yes , " she said , " go " .', '"Yes," she said, "go".'),
        ("The boys ' and / or girls ' room", "The boys' and/or girls' room"),
    ],
)
def test_english_punctuation_is_attached(tokenised, plain):
    assert detokenize(Pair("", tokenised)).en == plain


@pytest.mark.parametrize(
    "marked, shown",
    [
        ("Pass *size* or **all** to :func:`!read`.", "Pass size or all to read."),
        ("Call :py:meth:`~socket.socket.close`", "Call close"),
        ("See :ref:`the guide <guide>` and :pep:`8`", "See the guide and PEP 8"),
        ("`Home <https://example.org>`__ [#]_", "Home"),
        ("``*a*`` and ``<b>`` are 2*3*4", "*a* and <b> are 2*3*4"),
        ("For example::", "For example:"),
        (r"返回\ *x*\ 的\*值", "返回x的*值"),
    ],
)
def test_markup_becomes_the_text_it_shows(marked, shown):
    assert strip_markup(Pair(marked, marked)) == (shown, shown)


def test_a_paragraph_is_split_where_its_sentences_line_up():
    paragraph = Pair("用一个数（如二）。 他说：“好。”", 'Use a number (e.g. 2). He said "Fine."')
    assert list(split_sentences(paragraph)) == [
        ("用一个数（如二）。", "Use a number (e.g. 2)."),
        ("他说：“好。”", 'He said "Fine."'),
    ]


@pytest.mark.parametrize(
    "paragraph",
    [
        Pair("下雨了，我们回家。", "It rains. We go home."),
        Pair("好。我们明天一早就坐火车回家去。", "Fine, we will go home by train tomorrow. Early."),
    ],
    ids=["another number", "other lengths"],
)
def test_a_paragraph_that_does_not_line_up_stays_whole(paragraph):
    assert list(split_sentences(paragraph)) == [paragraph]
