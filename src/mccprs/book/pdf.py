"""`make pdf`: print the rendered book with Chromium, and bind the pages in order."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from pypdf import PdfWriter

from mccprs._runtime.outputs import staged_file
from mccprs.book.contents import whole_book
from mccprs.errors import InputError

# Unfold figures, tables and solutions, and drop links that would point into this machine.
PREPARE = """async () => {
  document.querySelectorAll('details[class^=result-], .tag_solution details').forEach(one => one.open = true);
  document.querySelectorAll('.tag_solution').forEach(one => one.classList.remove('tag_hide-cell'));
  document.querySelectorAll('.tag_solution details').forEach(one => one.classList.remove('hide'));
  document.querySelectorAll('a[href]').forEach(a => a.href.startsWith('http') || a.removeAttribute('href'));
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
}"""


def find_chromium() -> str | None:
    names = (os.environ.get("MCCPRS_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (program := find_chromium()):
        raise InputError("Chromium was not found. Install it, or put its path in MCCPRS_CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def print_book(html: Path, out: Path) -> None:
    writer = PdfWriter()
    with chromium() as browser:
        page = browser.new_page()
        for name in whole_book().pages:
            page.goto((html / f"{name}.html").resolve().as_uri())
            page.evaluate(PREPARE)
            margins = dict.fromkeys(("top", "bottom", "left", "right"), "16mm")
            printed = page.pdf(format="A4", scale=0.85, margin=margins, print_background=True)  # type: ignore[arg-type]
            writer.append(io.BytesIO(printed), outline_item=page.title().partition(" — ")[0])
    writer.compress_identical_objects()
    with staged_file(out) as path:
        writer.write(path)


if __name__ == "__main__":
    try:
        print_book(Path(sys.argv[1]), Path(sys.argv[2]))
    except InputError as error:
        sys.exit(f"Error: {error}")
