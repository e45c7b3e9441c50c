"""The rendered book in real Chromium. Run `make book` first."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

from mccprs._runtime.locations import PROJECT
from mccprs.book import pdf
from mccprs.book.contents import Contents, whole_book

HTML = PROJECT / "_build" / "html"
PAGES = whole_book().pages
SCREENS = [(1280, "light"), (1280, "dark"), (375, "light"), (375, "dark")]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site(need):
    need(
        (HTML / f"{PAGES[-1]}.html").exists() and (HTML / f"{PAGES[0]}.html").exists(),
        "`make book`",
    )
    need(pdf.find_chromium(), "Chromium")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=HTML))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def browser(site):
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
        page.evaluate(
            "document.querySelectorAll('article details').forEach(one => one.open = true)"
        )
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
            one.select_one(".data-label") for one in soup.select(".result-figure, .result-table")
        ), path.name
        for output in soup.select(".cell_output"):
            assert not re.search(r"\b(nan|NaN)\b|not available", output.get_text(" ")), path.name
        assert str(PROJECT) not in str(soup), path.name
        assert path.parent.name != "notebooks" or soup.select_one('a[href$=".ipynb"]')


def test_search_finds_credibility(site, browser):
    page = browser.new_page()
    page.goto(f"{site}/search.html?q=credibility")
    page.locator('#search-results a[href*="by_hand"]').first.wait_for()
    assert page.locator('#search-results a[href*="glossary"]').count()


@pytest.mark.parametrize(("name", "sliders"), [("by_hand", 1), ("mondrian", 1), ("shift", 2)])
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


def test_the_first_page_fits_one_screen(site, browser):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(site)
    page.wait_for_url("**/welcome.html")
    last_route = page.locator("article li").last.bounding_box()
    assert last_route["y"] + last_route["height"] <= 900


def test_printing(site, tmp_path, monkeypatch):
    monkeypatch.setattr(
        pdf, "whole_book", lambda: Contents("notebooks/by_hand", {"": ["book/glossary"]}, [])
    )
    pdf.print_book(HTML, tmp_path / "book.pdf")
    book = PdfReader(tmp_path / "book.pdf")
    text = " ".join(page.extract_text() for page in book.pages)
    assert [item.title for item in book.outline] == ["Conformal prediction by hand", "Glossary"]
    assert "19 cases" in text
    assert "opposite ends" in text
    assert "\\frac" not in text
    assert b"file://" not in (tmp_path / "book.pdf").read_bytes()
