"""What the markup says. test_browser.py has what a browser makes of it."""

import re

import pytest
import spacy
from lxml import html
from spacy.tokens import Doc, DocBin

from spacy_bitrerank.display import view
from spacy_bitrerank.display.analysis import analyse
from spacy_bitrerank.display.page import as_piece, page
from spacy_bitrerank.errors import BitrerankError


def shown(parsed):
    return html.fromstring(view(parsed)._repr_html_())


def texts(root, path):
    return [each.text_content().strip() for each in root.xpath(path)]


def rows(root, table):
    return [texts(row, "td") for row in root.xpath(f'//table[@class="{table}"]//tr[td]')]


def marked(root, change):
    return texts(root, f'//svg/g[@class="new-{change}"]')


def links(root, line):
    spans = root.xpath(f'//p[@class="{line}"]/span[@title]')
    return [(span.text, span.get("title")) for span in spans]


def test_new_heads_and_new_labels_are_marked_and_listed(reranked):
    root = shown(reranked())
    assert texts(root, '//*[@class="displacy-word"]') == ["我", "喜欢", "黑", "猫"]
    assert (marked(root, "head"), marked(root, "label")) == (["amod"], ["obj"])
    assert rows(root, "changes") == [
        ["黑3", "xcomp of 喜欢2", "amod of 猫4"],
        ["猫4", "iobj of 喜欢2", "obj of 喜欢2"],
    ]
    assert texts(root, "//footer") == ["1 sentence, 1 changed by reranking"]


def test_candidates_have_their_scores_and_differences(reranked):
    assert rows(shown(reranked()), "candidates") == [
        ["1", "9.00", "7.25", "1.50", "chosen"],
        ["2", "8.00", "3.00", "2.50", "base parser’s 黑3 xcomp of 喜欢2; 猫4 iobj of 喜欢2"],
        ["3", "4.00", "0.50", "-1.00", "我1 root; 喜欢2 acl of 我1"],
    ]


def test_a_base_tree_that_the_search_displaced_is_still_compared(reranked):
    base = [0, 0, 3, 1], ["ROOT", "dep", "amod", "obj"], 6.0, 0.0, 0.0
    root = shown(reranked(base=base))
    assert marked(root, "head") == ["nsubj", "root"]
    assert rows(root, "candidates")[-1] == [
        *("–", "–", "–", "6.00"),
        "base parser’s 我1 root; 喜欢2 dep of 我1",
    ]


def test_links_are_given_both_ways(reranked):
    root = shown(reranked())
    assert texts(root, "//p") == ["我喜欢黑猫", "I like black cats, too."]
    assert links(root, "source")[1:] == [
        ("喜欢", "like too"),
        ("黑", "black"),
        ("猫", "black cats"),
    ]
    assert links(root, "translation")[2:] == [("black", "黑 猫"), ("cats", "猫"), ("too", "喜欢")]


def test_tokens_that_are_not_in_the_translation_are_shown_below_it(reranked):
    root = shown(reranked(text="I can't", tokens=["I", "can", "not"], links=[(1, 2)]))
    assert root.xpath('//p[@class="translation"]')[0].text == "I can't"
    assert links(root, "translation") == [("not", "喜欢")]


@pytest.mark.parametrize("nothing", [None, ""])
def test_no_translation(reranked, nothing):
    root = shown(reranked(text=nothing, tokens=[], links=[]))
    assert texts(root, "//p") == ["我喜欢黑猫"]
    assert len(rows(root, "candidates")) == 3


def test_the_users_text_stays_text(full_of_markup, markup, reranked):
    root, plain = (
        html.fromstring("".join(page([as_piece(analyse(doc[:], name))], name)))
        for doc, name in [(full_of_markup, markup), (reranked(), "name")]
    )
    assert {each.tag for each in root.iter()} == {each.tag for each in plain.iter()}
    assert texts(root, "//title | //h2/bdi") == [markup] * 2
    assert texts(root, "//p") == [full_of_markup.text, markup]
    assert links(root, "source") == links(root, "translation") == [(markup, markup)]
    assert texts(root, '//*[@class="displacy-tag"]')[0] == f"1 {markup}"
    assert texts(root, '//*[@class="displacy-word"]')[1:] == ["<b>", "&amp;", "<!--"]
    assert marked(root, "head") == [markup + "amod"]


def test_control_characters_show_and_any_file_name_can_be_written(reranked):
    doc = reranked(["a\0", "\x1b", "𠮷", "😀"])
    root = html.fromstring("".join(page([as_piece(analyse(doc[:], "1"))], "\udcff.txt")).encode())
    assert texts(root, "//title | //p")[:2] == ["\ufffd.txt", "a␀␛𠮷😀"]


def test_an_output_has_nothing_to_run_or_fetch_and_no_id_to_clash_with_another(reranked):
    root = shown(reranked())
    assert not root.xpath("//script | //link | //@src | //@id | //@*[contains(name(), 'href')]")
    assert not re.search(r"url\(|@import", root.text_content())


def test_the_page_streams(reranked):
    analyses = iter([analyse(reranked()[:], str(number)) for number in range(5)])
    next(part for part in page(map(as_piece, analyses), "") if part.startswith("<section"))
    assert len(list(analyses)) == 4


def test_a_doc_from_any_parser_with_words_that_hang_on_whitespace():
    words, heads = [" ", "Go", "\n", "home", "Now", "\n"], [1, 1, 1, 2, 4, 5]
    deps = ["dep", "ROOT", "dep", "obj", "ROOT", "ROOT"]
    doc = Doc(spacy.blank("en").vocab, words, heads=heads, deps=deps)
    assert analyse(doc[:4], "").tree.heads == [0, 0]
    root = shown(doc)
    assert texts(root, "//footer") == ["2 sentences, not reranked"]
    assert not root.xpath("//table")
    assert texts(shown(doc[3:4]), '//*[@class="displacy-word"]') == ["Go", "home"]


def test_stored_and_joined_docs_show_the_same(reranked):
    doc = reranked()
    stored = DocBin(docs=[doc, doc], store_user_data=True).to_bytes()
    joined = Doc.from_docs(list(DocBin().from_bytes(stored).get_docs(doc.vocab)))
    assert shown(joined).text_content() == shown(iter([doc, doc])).text_content()


def test_no_arc_of_a_deep_tree_vanishes():
    doc = Doc(spacy.blank("en").vocab, ["a"] * 600, heads=[0] * 600, deps=["dep"] * 600)
    arcs = [
        re.findall(r"([-\d.]+),", path) for path in shown(doc).xpath("//path[@stroke-width]/@d")
    ]
    assert len(arcs) == 599
    assert min(float(arc[-1]) - float(arc[0]) for arc in arcs) > 60


def test_what_cannot_be_shown():
    nlp = spacy.blank("zh")
    assert repr(view([nlp(""), nlp(" \n")])) == "<View of 0 sentences>"
    with pytest.raises(BitrerankError, match="not a str"):
        view("我喜欢猫")
    with pytest.raises(BitrerankError, match="has no tree yet"):
        view(nlp("我喜欢猫"))
