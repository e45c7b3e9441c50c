"""The lecture as one HTML file that needs no network.

Each chapter gives its title and goals, its cells tagged `slide`, its question for discussion and its recap.
"""

import re
from collections.abc import Iterator
from html import escape

from markdown_it import MarkdownIt
from nbformat import NotebookNode

from mccprs._runtime.locations import PROJECT
from mccprs.book.chapters import Chapter, tags
from mccprs.book.course.plain import plain_markdown


def _html(markdown: str) -> str:
    without_links = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", plain_markdown(markdown))
    return MarkdownIt().enable("table").render(without_links)


def _from_code(cell: NotebookNode) -> Iterator[str]:
    if not {"hide-input", "remove-input"} & set(tags(cell)):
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
    title, goals = (cell.source for cell in chapter.notebook.cells[:2])
    heading = title.partition("\n")[0]
    yield _html(f"{heading}\n\n{goals}")
    section = ""
    for cell in chapter.notebook.cells:
        if cell.cell_type == "code":
            if "slide" in tags(cell):
                yield from (_html(f"## {section}") + content for content in _from_code(cell))
        elif recap := re.search(r"^## Recap\n(.*?)(?=^## |\Z)", cell.source, re.S | re.M):
            yield _html(recap[0])
        elif "Exercise: reason" in cell.source or "solution" in tags(cell):
            yield _html(cell.source.replace("Exercise: reason", "Discuss"))
        else:
            section = [section, *re.findall(r"^##+ (.*)", cell.source, re.M)][-1]


def slide_deck(chapters: list[Chapter], title: str) -> str:
    """A deck from those of the executed chapters that have a cell tagged `slide`."""
    slides = [f"<h1>{escape(title)}</h1><p>Move with the space bar, or the up and down keys.</p>"]
    for chapter in chapters:
        if any("slide" in tags(cell) for cell in chapter.code_cells):
            slides += _slides(chapter)
    styles = "".join(
        (PROJECT / "book" / name).read_text("utf-8") for name in ("_static/book.css", "slides.css")
    )
    body = "\n".join(f'<section class="slide">{slide}</section>' for slide in slides)
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{styles}</style>\n{body}</html>'
    )
