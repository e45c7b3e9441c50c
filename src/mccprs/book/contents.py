"""Which pages a build holds: the whole book, some chapters of it, or the chapters for a reader's study."""

import copy
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from mccprs._runtime.locations import PROJECT
from mccprs.book.chapters import Chapter, heading, tags
from mccprs.cohorts.study import Study
from mccprs.errors import InputError, nearest

BIBLIOGRAPHY = "book/references"
CONTENTS = "book/contents"


@dataclass
class Contents:
    """Pages are named as in `_toc.yml`, without their suffix."""

    root: str
    parts: dict[str, list[str]]
    chapters: list[Chapter]
    own_study: Study | None = None  # set in a book for a reader's study

    @property
    def pages(self) -> list[str]:
        return [self.root, *(page for pages in self.parts.values() for page in pages)]

    def toc(self) -> dict[str, Any]:
        parts = [
            {"caption": name, "chapters": [{"file": page} for page in pages]}
            for name, pages in self.parts.items()
        ]
        return {"format": "jb-book", "root": self.root, "parts": parts}

    def only(self, names: Sequence[str]) -> "Contents":
        known = [chapter.name for chapter in self.chapters]
        wanted = [re.sub(r"\.(py|ipynb)$", "", posixpath.basename(name)) for name in names]
        for name in wanted:
            if name not in known:
                raise InputError(f"There is no chapter {name!r}. {nearest(name, known)}")
        chapters = [chapter for chapter in self.chapters if chapter.name in wanted]
        pages = [chapter.page for chapter in chapters]
        root = pages.pop(0) if self.root in pages else CONTENTS
        return Contents(root, {"Chapters": [*pages, BIBLIOGRAPHY]}, chapters, self.own_study)

    def prose(self, page: str) -> str:
        text = self.without_dead_links((PROJECT / f"{page}.md").read_text("utf-8"), page)
        if page == CONTENTS and self.own_study:
            title = heading(f"{self.own_study.name}: selected chapters")
            return title + text[text.index("\n") :]
        return text

    def without_dead_links(self, markdown: str, page: str) -> str:
        """Turn each link to a page of the book that this build leaves out into its plain text."""

        def keep_or_flatten(link: re.Match[str]) -> str:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[2]))
            left_out = target not in self.pages and (PROJECT / f"{target}.{link[3]}").exists()
            return link[1] if left_out else link[0]

        return re.sub(
            r"\[([^\]]+)\]\(([\w./-]+)\.(md|ipynb)(?:#[\w-]+)?\)", keep_or_flatten, markdown
        )


def study_book(study: Study, trained: Collection[str]) -> Contents:
    """The chapters tagged `any-study`, with the one on a training population once for each of `trained`."""
    chapters = [Chapter.read("study_summary")]
    chapters[0].retitle(study.name)
    for chapter in whole_book().chapters:
        if "any-study" not in tags(chapter.parameters_cell):
            continue
        if study.given and "needs-training" in tags(chapter.parameters_cell):
            continue
        if "each-training" not in tags(chapter.parameters_cell):
            chapters.append(chapter)
            continue
        for number, train in enumerate(study.train):
            if train not in trained:
                continue
            chapters.append(
                Chapter(f"trained_{number + 1}", copy.deepcopy(chapter.notebook), {"train": train})
            )
            chapters[-1].retitle(f"Trained on {study.labels.get(train, train)}")
    for number, chapter in enumerate(chapters):
        chapter.number = number
        chapter.for_another_study()
    root, *pages = (chapter.page for chapter in chapters)
    return Contents(root, {"Results": pages, "Reference": [BIBLIOGRAPHY]}, chapters, study)


def whole_book() -> Contents:
    toc = yaml.safe_load((PROJECT / "_toc.yml").read_text(encoding="utf-8"))
    parts = {
        part["caption"]: [entry["file"] for entry in part["chapters"]] for part in toc["parts"]
    }
    contents = Contents(toc["root"], parts, [])
    names = [
        page.removeprefix("notebooks/") for page in contents.pages if page.startswith("notebooks/")
    ]
    contents.chapters = [Chapter.read(name) for name in names]
    for number, chapter in enumerate(contents.chapters):
        chapter.number = number
    return contents
