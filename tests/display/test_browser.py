"""The page in Chromium, opened from a file with the network off."""

import shutil

import pytest

from spacy_bitrerank.display import view

pytestmark = pytest.mark.corpora
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LIT = """spans => spans
    .filter(span => getComputedStyle(span).backgroundColor != "rgba(0, 0, 0, 0)")
    .map(span => span.textContent)"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "Install Chromium, and put `chromium` on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Open Docs as a page, or as outputs of a notebook. It may not fetch or report anything."""
    tab, path = browser.new_page(offline=True), tmp_path / "page.html"
    events = []
    tab.on("request", lambda request: events.append(request.url))
    for kind in ("console", "dialog", "pageerror"):
        tab.on(kind, lambda event: events.append(event))

    def show(docs, notebook=False):
        if notebook:
            outputs = "".join(view(doc)._repr_html_() for doc in docs)
            path.write_text(f'<!DOCTYPE html><meta charset="utf-8"><h2>Cell</h2>{outputs}', "utf-8")
        else:
            view(docs).save(path)
        tab.goto(path.as_uri())
        return tab

    yield show
    tab.close()
    assert events == [path.as_uri()]


def lit(tab):
    return tab.locator("p span").evaluate_all(LIT)


def style(element, name):
    return element.evaluate("(element, name) => getComputedStyle(element)[name]", name)


@pytest.mark.parametrize("notebook", [False, True])
def test_pointing_at_a_word_lights_its_links_in_its_own_sentence(show, reranked, notebook):
    tab = show([reranked(), reranked(["你", "爱", "白", "狗"])], notebook)
    second = tab.locator("section").nth(1)
    assert lit(tab) == []
    second.locator(".source").get_by_text("爱").hover()
    assert lit(tab) == ["爱", "like", "too"]
    second.get_by_text("black").hover()
    assert lit(tab) == ["白", "狗", "black"]
    strokes = [style(word, "stroke") for word in second.locator(".displacy-word").all()]
    assert [stroke != "none" for stroke in strokes] == [False, False, True, True]
    second.locator("svg").get_by_text("狗").hover()
    assert lit(tab) == ["狗", "black", "cats"]


def test_the_keyboard_reaches_the_links_and_the_candidates(show, reranked):
    tab = show(reranked())
    seen = []
    for _ in range(11):
        tab.keyboard.press("Tab")
        seen.append(" ".join(lit(tab)))
    assert seen[1:5] == ["我 I", "喜欢 like too", "黑 black", "猫 black cats"]
    assert seen[5:10] == ["我 I", "喜欢 like", "黑 猫 black", "猫 cats", "喜欢 too"]
    assert not tab.get_by_text("7.25").is_visible()
    tab.keyboard.press("Enter")
    assert tab.get_by_text("7.25").is_visible()


def test_changed_arcs_stand_out_and_each_label_is_on_its_arc(show, reranked):
    tab = show([reranked(), reranked()], notebook=True)
    tree = tab.locator("svg").nth(1)
    assert len({style(arc, "stroke") for arc in tree.locator(".displacy-arc").all()}) == 3
    arrows = tree.locator("g:has(> [stroke-width])").all()
    assert [arrow.text_content() for arrow in arrows] == ["nsubj", "amod", "obj"]
    for arrow in arrows:
        arc, label = (
            arrow.locator(f".displacy-{part}").bounding_box() for part in ("arc", "label")
        )
        assert label["y"] < arc["y"] < label["y"] + label["height"]
        assert arc["x"] < label["x"] < label["x"] + label["width"] < arc["x"] + arc["width"]
    assert style(tab.get_by_text("Cell"), "fontSize") == "24px"


@pytest.mark.parametrize("notebook", [False, True])
def test_the_users_text_stays_text(show, full_of_markup, markup, notebook):
    tab = show([full_of_markup], notebook)
    assert tab.locator("p").all_text_contents() == [full_of_markup.text, markup]
    assert tab.locator("img, script, b").count() == 0


def test_the_last_of_a_thousand_sentences_works_and_can_be_singled_out(show, reranked):
    same = reranked(candidates=[([1, 1, 1, 1], ["nsubj", "ROOT", "obj", "obj"], 0.0, 0.0, 0.0)])
    tree = [0] * 40, ["ROOT"] + ["dep"] * 39, 0.0, 0.0, 0.0
    base = [1] * 40, *tree[1:]
    last = reranked([f"字{n}" for n in range(40)], candidates=[tree], base=base, links=[(39, 3)])
    tab = show([same] * 999 + [last])
    assert tab.locator("footer").text_content() == "1,000 sentences, 1 changed by reranking"
    is_laid_out = "tree => tree.checkVisibility({contentVisibilityAuto: true})"
    assert not tab.locator(".tree").nth(500).evaluate(is_laid_out)
    tab.locator("input").check()
    assert tab.locator("section:visible").count() == 1
    tab.locator(".changed .t39").hover()
    assert tab.locator(".changed p span").evaluate_all(LIT) == ["字39", "cats"]
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
