"""A Sphinx extension for what a reader can take away: the source, the notebooks and the repository's address."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat
from pybtex.database import parse_file

from mccprs import __version__
from mccprs._runtime.locations import PROJECT
from mccprs.book.chapters import read_notebook
from mccprs.book.course.plain import plain_markdown
from mccprs.errors import InputError

ABOUT = "book/about"
NAME = f"mccprs-{__version__}"
# The download lists its own files, so that a book rebuilt from it needs no Git to know them.
LISTING = "SOURCES.txt"
# A cohort that someone has committed beside these is no part of the project.
OURS = [
    *(".github", "benchmarks", "book", "data_manifest", "notebooks", "src", "tests"),
    *(".gitignore", "CHANGELOG.md", "CITATION.cff", "CONTRIBUTING.md", "LICENSE", "Makefile"),
    *("README.md", "_config.yml", "_toc.yml", "environment.yml", "pyproject.toml"),
    "requirements.txt",
]
INSTALL = (
    "*This notebook needs the package mccprs. Download it from the book's About page, and run "
    f'`pip install "./{NAME}.zip[book]"`.*'
)


def repository() -> str:
    """The address in MCCPRS_REPOSITORY, if there is one."""
    address = os.environ.get("MCCPRS_REPOSITORY", "").strip().rstrip("/").removesuffix(".git")
    if address and not re.fullmatch(r"https://git(hub|lab)\.com/[\w.-]+/[\w.-]+", address):
        raise InputError(
            "MCCPRS_REPOSITORY must be https://github.com/OWNER/NAME, or the same on gitlab.com. "
            "Unset it to build without the repository's buttons."
        )
    return address


def tracked_files(project: Path) -> list[str]:
    """The project's own files. A copy with no record of them has none, as any file might be a reader's."""
    names = []
    if (project / ".git").exists() and shutil.which("git"):
        command = ["git", "ls-files", "-z", "--", *OURS]
        listed = subprocess.run(command, cwd=project, capture_output=True, check=False)
        names = os.fsdecode(listed.stdout).split("\0")
    if not any(names) and (project / LISTING).exists():
        names = (project / LISTING).read_text("utf-8").splitlines()
    return [n for n in names if (project / n).is_file() and not (project / n).is_symlink()]


def write_source(project: Path, names: list[str], out: Path) -> None:
    with ZipFile(out, "w", ZIP_DEFLATED) as archive:
        archive.writestr(f"{NAME}/{LISTING}", "\n".join(names))
        for name in names:
            path = project / name
            if path.suffix == ".ipynb":
                # Someone may have run this one on their cohort, and saved its outputs.
                content = nbformat.writes(read_notebook(path.with_suffix(".py"))).encode() + b"\n"
            else:
                content = path.read_bytes()
            archive.writestr(f"{NAME}/{name}", content)


def _configure(app: Any, config: Any) -> None:
    # Only the whole book has an About page. A reader's own book has other chapters than the repository.
    if not (app.srcdir / f"{ABOUT}.md").exists():
        return
    config.source_files, config.repository = tracked_files(PROJECT), repository()
    if config.repository:
        config.html_theme_options |= {
            "repository_url": config.repository,
            "repository_branch": "HEAD",
            "use_repository_button": True,
            "use_issues_button": True,
            "launch_buttons": {
                "binderhub_url": "https://mybinder.org",
                "notebook_interface": "jupyterlab",
            },
        }


def _fill_about(app: Any, page: str, source: list[str]) -> None:
    if page != ABOUT:
        return
    download = (
        f'Download <a href="../{NAME}.zip" download>{NAME}.zip</a>. It holds the package, every '
        "chapter and the tests, and no participant's data."
        if app.config.source_files
        else "This copy of the book has no download. A build includes one when it runs in a Git "
        f"checkout, or in the unpacked `{NAME}.zip`."
    )
    report = "Tell whoever gave you this book."
    if address := app.config.repository:
        download += f" The latest version is in [the repository]({address})."
        report = f"[Open an issue]({address}/issues)."
    paper = parse_file(PROJECT / "book" / "references.bib").entries["kodji2026"].to_string("bibtex")
    values = {
        "version": __version__,
        "download": download,
        "report": report,
        "paper": paper.strip(),
    }
    source[0] = re.sub(r"\{\{(\w+)\}\}", lambda name: values[name[1]], source[0])


def _write_downloads(app: Any, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    if app.config.source_files:
        write_source(PROJECT, app.config.source_files, app.outdir / f"{NAME}.zip")
    # Jupyter knows neither the book's citations nor how to get its package.
    for path in (app.outdir / "_sources").rglob("*.ipynb"):
        original = app.srcdir / path.relative_to(app.outdir / "_sources")
        notebook = json.loads(original.read_bytes())
        prose = [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]
        for cell in prose:
            cell["source"] = plain_markdown("".join(cell["source"]))
        prose[0]["source"] += f"\n\n{INSTALL}"
        path.write_text(json.dumps(notebook, indent=1), "utf-8")


def setup(app: Any) -> dict[str, Any]:
    app.add_config_value("repository", "", "env")
    app.add_config_value("source_files", [], "env")
    app.connect("config-inited", _configure)
    app.connect("source-read", _fill_about)
    app.connect("build-finished", _write_downloads)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
