"""The rendered book in real Chromium. `make test` builds it first."""

import re
import threading
from base64 import b64decode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

from mccprs._runtime.locations import PROJECT
from mccprs.book import pdf
from mccprs.book.build import STAMP, build_digest
from mccprs.book.contents import Contents, whole_book
from mccprs.conformal.planning import cases_needed, people_needed, plan

HTML = PROJECT / "_build" / "html"
PAGES = whole_book().pages
SCREENS = [(1280, "light"), (1280, "dark"), (390, "light"), (390, "dark")]

UNFOLD = "document.querySelectorAll('article details').forEach(one => one.open = true)"
# The smallest type in a figure, in pixels of the screen.
TEXT_HEIGHT = r"""async image => {
  await image.decode();
  const svg = atob(image.src.split(',')[1]);
  const sizes = [...svg.matchAll(/font(?:-size)?: [^;}]*?([\d.]+)px/g)].map(found => +found[1]);
  return (sizes.length && Math.min(...sizes)) * image.clientWidth / svg.match(/viewBox="0 0 ([\d.]+)/)[1];
}"""
# Each table, scrolled to its right end: how far it went, and where its last row's label then lies.
TABLES = """() => [...document.querySelectorAll('.table-scroll')].map(box => {
  box.scrollLeft = box.scrollWidth;
  const label = box.querySelector('tbody tr:last-child > :first-child').getBoundingClientRect();
  return {
    name: box.parentElement.querySelector('.result-number')?.textContent,
    overflow: box.scrollWidth - box.clientWidth,
    label_left: label.left - box.getBoundingClientRect().left,
    label_share: label.width / box.clientWidth,
  };
})"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    assert (HTML / STAMP).exists(), "There is no built book. Run `make book`."
    assert (HTML / STAMP).read_text() == build_digest("simulated", [], {}), (
        "The book was built from other sources, code or parameters. Run `make book`."
    )
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=HTML))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def browser(site, need):
    need(pdf.find_chromium(), "Chromium")
    with pdf.chromium() as started:
        yield started


@pytest.mark.parametrize(("width", "scheme"), SCREENS)
def test_every_page_loads_cleanly(site, browser, width, scheme):
    page, faults = (
        browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme),
        [],
    )
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.route(
        lambda url: not url.startswith(site),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    for name in PAGES:
        page.goto(f"{site}/{name}.html")
        page.evaluate("async () => { await window.MathJax?.startup?.promise }")
        page.evaluate(UNFOLD)
        assert page.evaluate("document.documentElement.dataset.theme") == scheme
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        assert page.locator(".math mjx-container").count() == page.locator(".math").count(), name
        assert not page.locator("mjx-merror").count(), name
        assert not faults, name


def test_links_lead_somewhere_and_results_are_labelled(site):
    soups = {
        (HTML / f"{name}.html").resolve(): BeautifulSoup(
            (HTML / f"{name}.html").read_bytes(), "html.parser"
        )
        for name in PAGES
    }
    for path, soup in soups.items():
        for link in (urlsplit(a["href"]) for a in soup.select("a[href]")):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert link.scheme or target.exists(), (path.name, link.path)
            if not link.scheme and link.fragment and target in soups:
                assert soups[target].find(id=link.fragment), (path.name, link.fragment)
        assert all(image.get("alt") for image in soup.select("article img")), path.name
        assert all(
            one.select_one(".data-label")
            for one in soup.select(".result-figure, .result-table, .plain-table")
        ), path.name
        assert soup.select(".cell_output img") == soup.select(".result-figure img"), path.name
        for output in soup.select(".cell_output"):
            assert not re.search(r"\b(nan|NaN)\b|not available", output.get_text(" ")), path.name
        assert str(PROJECT) not in str(soup), path.name
        assert path.parent.name != "notebooks" or soup.select_one('a[href$=".ipynb"]')


def each_chapter(site, browser, width):
    page = browser.new_page(
        viewport={"width": width, "height": 800}, has_touch=True, reduced_motion="reduce"
    )
    for name in PAGES:
        if name.startswith("notebooks/"):
            page.goto(f"{site}/{name}.html")
            page.evaluate(UNFOLD)
            yield page


def test_on_a_desktop_figures_can_be_read_and_tables_fit(site, browser):
    heights, overflows = {}, {}
    for page in each_chapter(site, browser, 1280):
        for image in page.locator(".picture img:visible").all():
            heights[page.url, image.get_attribute("alt")] = image.evaluate(TEXT_HEIGHT)
        overflows |= {one["name"]: one["overflow"] for one in page.evaluate(TABLES) if one["name"]}
    assert heights
    assert overflows
    assert not {name: height for name, height in heights.items() if height < 9}
    assert not {name: pixels for name, pixels in overflows.items() if pixels}


def test_on_a_phone_a_tap_makes_figures_readable_and_row_labels_stay(site, browser):
    heights, scrolling = {}, []
    for page in each_chapter(site, browser, 390):
        scrolling += [one for one in page.evaluate(TABLES) if one["overflow"]]
        for image in page.locator(".picture img:visible").all():
            image.tap()
            page.locator(":popover-open").wait_for()
            heights[page.url, image.get_attribute("alt")] = image.evaluate(TEXT_HEIGHT)
            page.get_by_role("button", name="Close", exact=True).tap()
            page.locator(".picture[popover]").wait_for(state="detached")
    assert heights
    assert scrolling
    assert not {name: height for name, height in heights.items() if height < 11}
    assert not [one for one in scrolling if abs(one["label_left"]) > 1 or one["label_share"] > 0.5]


def test_a_flipbook_enlarges_by_keyboard_and_downloads_the_frame_shown(site, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(f"{site}/notebooks/by_hand.html")
    picture = page.locator(".picture:has(.flipbook)")
    image = picture.locator("img:visible")
    picture.get_by_role("button", name="Enlarge").press("Enter")
    picture.locator("input").press("End")
    assert image.evaluate(TEXT_HEIGHT) >= 11
    with page.expect_download() as started:
        picture.get_by_text("Download as SVG").click()
    assert re.fullmatch(r"figure-3\.\d+(-\w+)+\.svg", started.value.suggested_filename)
    assert started.value.path().read_bytes() == b64decode(image.get_attribute("src").split(",")[1])
    page.keyboard.press("Escape")
    picture.get_by_role("button", name="Enlarge").wait_for()
    assert image.bounding_box()["width"] < 390


def test_the_phones_list_of_sections_closes_on_a_choice(site, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(f"{site}/notebooks/by_hand.html")
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_text("Recap").click()
    page.locator("dialog[open]").wait_for(state="detached")
    assert page.url.endswith("#recap")


def test_search_finds_credibility(site, browser):
    page = browser.new_page()
    page.goto(f"{site}/search.html?q=credibility")
    page.locator('#search-results a[href*="by_hand"]').first.wait_for()
    assert page.locator('#search-results a[href*="glossary"]').count()


@pytest.mark.parametrize(
    ("name", "sliders"), [("by_hand", 1), ("mondrian", 1), ("without_labels", 2)]
)
def test_sliders_change_the_figure_and_there_is_one_without_scripts(site, browser, name, sliders):
    page = browser.new_page()
    page.goto(f"{site}/notebooks/{name}.html")
    frame, controls = (
        page.locator(".flipbook [data-key]:visible"),
        page.locator(".flipbook input").all(),
    )
    assert len(controls) == sliders
    for control in controls:
        before = frame.locator("img").get_attribute("src"), frame.inner_text()
        control.press("End")
        assert frame.locator("img").get_attribute("src") != before[0]
        assert frame.inner_text() != before[1]
    still = browser.new_page(java_script_enabled=False)
    still.goto(f"{site}/notebooks/{name}.html")
    assert still.locator(".flipbook img:visible").count() == 1


def test_the_calculator_gives_the_planners_answers_by_keyboard_on_a_phone(browser):
    page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
    page.goto((HTML / "notebooks" / "which_method.html").as_uri())
    calculator = page.locator(".calculator")
    sliders, shown = calculator.locator("input").all(), calculator.locator("[data-key]:visible")
    assert "You need 19 cases" in shown.inner_text()
    assert calculator.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert min(slider.bounding_box()["width"] for slider in sliders) > 120
    for slider in sliders:
        slider.press("Home")
    for slider in sliders * 10:
        slider.press("ArrowRight")
        alpha, delta, percent = calculator.locator("output").all_inner_texts()
        alpha, delta = float(alpha), None if delta == "none" else float(delta)
        cases = [cases_needed(alpha, delta, context=one) for one in (False, True)]
        counts = [(n, people_needed(n, float(percent[:-1]) / 100)) for n in cases]
        bold = [int(re.sub(r"\D", "", text)) for text in shown.locator("b").all_inner_texts()]
        assert bold == [*counts[0], *counts[1]]
        assert f"{plan(cases[0], alpha, delta)['error'][0]:.1%} of new cases" in shown.inner_text()


def test_a_chapter_links_each_term_to_the_glossary_once(site):
    article = BeautifulSoup((HTML / "notebooks" / "shift.html").read_bytes(), "html.parser").article
    links = article.select('a[href*="glossary.html#term-"]')
    terms = [link["href"].partition("#term-")[2] for link in links]
    assert {"Alpha", "Coverage", "MCCP", "Exchangeable"} <= set(terms)
    assert len(terms) == len(set(terms))
    assert not [link for link in links if link.find_parent(["h1", "h2", "code", "pre", "a"])]


def test_the_first_page_is_short_and_opens_on_a_finding(site, browser):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(site)
    page.wait_for_url("**/welcome.html")
    assert page.locator('article a[href="real_people.html"]').bounding_box()["y"] < 900
    assert page.locator("article li").last.bounding_box()["y"] < 2.5 * 900


def test_the_readmes_figures_are_those_of_the_run(site, public_data):
    front = BeautifulSoup((HTML / "notebooks/welcome.html").read_bytes(), "html.parser")
    run = " ".join(" ".join(one.get_text() for one in front.select(".cell_output")).split())
    section = (PROJECT / "README.md").read_text("utf-8").split("## Headline figures")[1]
    outcome, *claims = " ".join(section.split("##")[0].replace("**", "").split()).split(" - ")
    assert re.search(r"\(low eGFR.*?\)", outcome)[0] in run
    assert claims
    for claim in claims:
        assert claim.rstrip(".") in run


def test_the_first_chapter_shows_no_code_or_formula(site):
    clinic = BeautifulSoup((HTML / "notebooks/clinic.html").read_bytes(), "html.parser")
    assert clinic.select("article figure")
    assert not clinic.select("article pre, article .math")


def test_a_downloaded_notebook_says_how_to_install_and_has_plain_citations(site):
    text = (HTML / "_sources/notebooks/quick_start.ipynb").read_text("utf-8")
    assert "pip install" in text
    assert "Kodji et al. 2026" in text
    assert "{cite:" not in text


def test_the_browsers_own_print_unfolds_results(site, browser):
    page = browser.new_page()
    page.goto(f"{site}/notebooks/side_by_side.html")
    assert page.locator("details.result-table:not([open])").count()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert not page.locator("details.result-table:not([open])").count()


def test_search_shows_the_word_and_marks_it_in_the_page(site, browser):
    page = browser.new_page()
    page.goto(f"{site}/search.html?q=ancestry")
    result = page.locator('#search-results li:has(a[href$="clinic.html"])')
    assert "ancestry" in result.locator(".context").inner_text()
    result.locator("a").click()
    page.wait_for_url("**/clinic.html")
    page.locator("article .highlighted").first.wait_for()


def test_printing(site, need, tmp_path, monkeypatch):
    need(pdf.find_chromium(), "Chromium")
    monkeypatch.setattr(
        pdf, "whole_book", lambda: Contents("notebooks/by_hand", {"": ["book/glossary"]}, [])
    )
    pdf.print_book(HTML, tmp_path / "book.pdf")
    book = PdfReader(tmp_path / "book.pdf")
    text = " ".join(page.extract_text() for page in book.pages)
    assert [item.title for item in book.outline] == ["3. Conformal prediction by hand", "Glossary"]
    assert "19 cases" in text
    assert "Figure 3.1" in text
    assert "Enlarge" not in text
    assert "opposite ends" in text
    assert "\\frac" not in text
    assert b"file://" not in (tmp_path / "book.pdf").read_bytes()
