"""The lecture as one HTML file that needs no network.

Each chapter gives its title and goals, its cells tagged `slide` or else its first figure, its question for
discussion and its recap. A term of the glossary is defined on the slide where the deck first uses it.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from html import escape, unescape

from markdown_it import MarkdownIt
from nbformat import NotebookNode

from mccprs._runtime.locations import PROJECT
from mccprs.book.chapters import Chapter, tags
from mccprs.book.course.plain import plain_markdown
from mccprs.book.glossary import definitions, first_uses

# With more new terms than this, they get slides of their own.
TERMS_AT_FOOT, TERMS_ON_SLIDE = 2, 6


def _html(markdown: str) -> str:
    without_links = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", plain_markdown(markdown))
    return MarkdownIt().enable("table").render(without_links)


def _from_code(cell: NotebookNode) -> Iterator[str]:
    if "slide" in tags(cell) and not {"hide-input", "remove-input"} & set(tags(cell)):
        yield f"<pre><code>{escape(cell.source)}</code></pre>"
    data_label = ""
    for output in cell.outputs:
        data = output.get("data", {})
        # A sentence on a slide of its own keeps the label of the figure that it reads.
        if found := re.search(r'<span class="data-label">.*?</span>', data.get("text/html", "")):
            data_label = f"<p>{found[0]}</p>"
        if "text/markdown" in data:
            yield _html(data["text/markdown"]) + data_label
        elif "text/html" in data and not data["text/html"].startswith("<details"):
            yield data["text/html"]


def _slides(chapter: Chapter) -> Iterator[str]:
    title, *cells = chapter.notebook.cells
    goals = next((cell.source for cell in cells if "In this chapter" in cell.source), "")
    yield _html(title.source.partition("\n")[0] + f"\n\n{goals}")
    figures = [cell for cell in chapter.code_cells if "page.figure(" in cell.source]
    shown = [cell for cell in chapter.code_cells if "slide" in tags(cell)] or figures[:1]
    section = ""
    for cell in cells:
        if cell.cell_type == "code":
            if cell in shown:
                yield from (_html(f"## {section}") + content for content in _from_code(cell))
        elif recap := re.search(r"^## Recap\n(.*?)(?=^## |\Z)", cell.source, re.S | re.M):
            yield _html(recap[0])
        elif "Exercise: reason" in cell.source or "solution" in tags(cell):
            yield _html(cell.source.replace("Exercise: reason", "Discuss"))
        else:
            if "slide" in tags(cell):
                heading = "" if cell.source.startswith("#") else f"## {section}\n\n"
                yield _html(heading + cell.source)
            section = [section, *re.findall(r"^##+ (.*)", cell.source, re.M)][-1]


def _words(slide: str) -> str:
    """What the audience can read on a slide, in its figures too."""
    figures = (b64decode(svg).decode() for svg in re.findall(r"svg\+xml;base64,([^\"]+)", slide))
    markup = "".join([slide, *figures])
    return unescape(re.sub(r"<(style|pre)\b.*?</\1>|<[^>]+>", " ", markup, flags=re.S))


def _terms(entries: list[str]) -> str:
    lines = (f"- **{entry}.** {definitions()[entry]}" for entry in entries)
    return '<div class="terms">' + _html("\n".join(lines)) + "</div>"


def _with_definitions(slides: Iterator[str], seen: set[str]) -> Iterator[str]:
    yield next(slides)  # the goals may name what the chapter is about to teach
    for slide in slides:
        new = [entry for entry, _, _ in first_uses(_words(slide), seen)]
        if len(new) > TERMS_AT_FOOT:
            for start in range(0, len(new), TERMS_ON_SLIDE):
                yield "<h2>Words for what follows</h2>" + _terms(
                    new[start : start + TERMS_ON_SLIDE]
                )
            yield slide
        else:
            yield slide + _terms(new) if new else slide


def slide_deck(chapters: list[Chapter], title: str) -> str:
    """A deck from executed chapters, which opens on a list of them."""
    links, body, seen = "", "", set[str]()
    for chapter in chapters:
        heading = _html(chapter.notebook.cells[0].source.partition("\n")[0])
        links += f'<li><a href="#{chapter.name}">{escape(_words(heading).strip())}</a></li>'
        slides = (
            f'<section class="slide">{one}</section>\n'
            for one in _with_definitions(_slides(chapter), seen)
        )
        body += f'<div id="{chapter.name}">{"".join(slides)}</div>'
    *styles, script = (
        (PROJECT / "book" / name).read_text("utf-8")
        for name in ("_static/book.css", "slides.css", "slides.js")
    )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{"".join(styles)}</style>'
        f'<script>{script}</script><section class="slide"><h1>{escape(title)}</h1>'
        "<p>Move with a clicker, the space bar or the arrow keys. Home returns to this list.</p>"
        f'<ul class="contents">{links}</ul></section>\n{body}</html>'
    )
