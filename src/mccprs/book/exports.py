"""Figures and tables for a manuscript. A notebook holds each inside its link; a book holds them as files."""

import re
from base64 import b64decode, b64encode
from collections.abc import Mapping

from nbformat.v4 import new_markdown_cell

from mccprs.book import MARK
from mccprs.book.chapters import Chapter, tags

FOLDER = "exports"
FORMATS = {"svg": "SVG", "pdf": "PDF", "docx": "Word", "tex": "LaTeX"}
EMBEDDED = re.compile(r'download="([^"]+)" href="data:application/octet-stream;base64,([^"]+)"')


def links(name: str, files: Mapping[str, bytes]) -> str:
    """A download for each of `files`, which go by their suffix."""
    return "".join(
        f' <a class="table-download" download="{name}.{suffix}" '
        f'href="data:application/octet-stream;base64,{b64encode(content).decode()}">{FORMATS[suffix]}</a>'
        for suffix, content in files.items()
    )


def take_files(chapters: list[Chapter]) -> dict[str, bytes]:
    """Turn the embedded files into links to FOLDER, and list them all after any cell tagged `exports`."""
    files: dict[str, bytes] = {}
    items = []
    for chapter in chapters:
        for output in (output for cell in chapter.code_cells for output in cell.outputs):
            if subject := output.get("metadata", {}).get(MARK, {}).get("export"):
                markup = output.data["text/html"]
                own = {name: b64decode(content) for name, content in EMBEDDED.findall(markup)}
                files |= own
                output.data["text/html"] = EMBEDDED.sub(rf'href="../{FOLDER}/\1" download', markup)
                number = re.findall(r'class="result-number">([^<]+)', markup)[0]
                offered = ", ".join(
                    f'<a href="../{FOLDER}/{name}" download>{FORMATS[name.rpartition(".")[2]]}</a>'
                    for name in own
                )
                items.append(f"<li><b>{number}</b> {subject}: {offered}</li>")
    for cells in (chapter.notebook.cells for chapter in chapters):
        for place in [number for number, cell in enumerate(cells) if "exports" in tags(cell)]:
            cells.insert(place + 1, new_markdown_cell(f"<ul>{''.join(items)}</ul>", id="exports"))
    return files
