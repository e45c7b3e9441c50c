"""A Sphinx extension that links each term to the glossary where a chapter's prose first uses it."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from mccprs.book.glossary import PAGE, first_uses


def _is_prose(text: nodes.Text) -> bool:
    """In a paragraph, and not in its code, links or formulas."""
    parent = text.parent
    while isinstance(parent, nodes.emphasis | nodes.strong):
        parent = parent.parent
    return isinstance(parent, nodes.paragraph)


def _depend_on_glossary(app: Sphinx, page: str, source: list[str]) -> None:
    if page.startswith("notebooks/") and PAGE in app.env.found_docs:
        app.env.note_dependency(str(app.env.doc2path(PAGE)))


def _link_terms(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """A reader's book, and one of a few chapters, has no glossary and so gets no links."""
    if not page.startswith("notebooks/") or PAGE not in app.env.found_docs:
        return
    targets, seen = app.env.domaindata["std"]["objects"], set[str]()
    for text in list(doctree.findall(nodes.Text)):
        if not _is_prose(text):
            continue
        words, done, parts = str(text), 0, list[nodes.Node]()
        for entry, start, end in first_uses(words, seen):
            term = nodes.inline("", words[start:end], classes=["std-term"])
            link = make_refnode(app.builder, page, PAGE, targets["term", entry][1], term)
            parts += [nodes.Text(words[done:start]), link]
            done = end
        if parts:
            text.parent.replace(text, [*parts, nodes.Text(words[done:])])


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", _depend_on_glossary)
    app.connect("doctree-resolved", _link_terms)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
