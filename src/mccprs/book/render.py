"""Lay executed chapters and prose pages out for Jupyter Book, and run it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import yaml

from mccprs._runtime.locations import PROJECT
from mccprs.book.contents import Contents
from mccprs.errors import InputError


def _sources(contents: Contents) -> dict[str, bytes]:
    config = yaml.safe_load((PROJECT / "_config.yml").read_text(encoding="utf-8"))
    config["execute"]["execute_notebooks"] = "off"
    texts = {"_config.yml": yaml.safe_dump(config), "_toc.yml": yaml.safe_dump(contents.toc())}
    for page in contents.pages:
        if page.startswith("book/"):
            texts[f"{page}.md"] = contents.prose(page)
    for chapter in contents.chapters:
        for cell in chapter.notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = contents.without_dead_links(cell.source, chapter.page)
        texts[f"{chapter.page}.ipynb"] = nbformat.writes(chapter.notebook)
    assets = [PROJECT / "book" / "references.bib", *(PROJECT / "book" / "_static").iterdir()]
    files = {path.relative_to(PROJECT).as_posix(): path.read_bytes() for path in assets}
    return files | {name: text.encode() for name, text in texts.items()}


def render(contents: Contents, work: Path) -> Path:
    """Render in the private folder `work`, and return the folder of pages. Any warning is a failure."""
    source, sources = work / "source", _sources(contents)
    changed = [
        name
        for name, data in sources.items()
        if not (source / name).exists() or (source / name).read_bytes() != data
    ]
    succeeded = work / "succeeded"
    # Sphinx leaves dropped pages behind, and does not repeat a warning for a page that has not changed.
    if not succeeded.exists() or any(name.endswith(".yml") for name in changed):
        shutil.rmtree(work, ignore_errors=True)
        changed = list(sources)
    succeeded.unlink(missing_ok=True)
    for name in changed:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(sources[name])
    command = [
        sys.executable,
        "-c",
        "from jupyter_book.cli.main import main; main()",
        "build",
        str(source),
    ]
    result = subprocess.run(
        [*command, "--path-output", str(work), "-W", "--keep-going", "-q"],
        capture_output=True,
        text=True,
        env=os.environ | {"NO_COLOR": "1"},
        check=False,
    )
    if result.returncode:
        lines = result.stderr.replace(f"{source}{os.sep}", "").splitlines()
        problems = [line for line in lines if "WARNING" in line or "ERROR" in line] or lines[-15:]
        raise InputError("Jupyter Book could not render the pages:\n" + "\n".join(problems))
    succeeded.touch()
    return work / "_build" / "html"
