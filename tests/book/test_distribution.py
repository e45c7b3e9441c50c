"""The source as a download, and the About page."""

import shutil
import subprocess
import tomllib
from zipfile import ZipFile

import pytest
import yaml
from bs4 import BeautifulSoup
from pybtex.database import parse_string

from mccprs import __version__
from mccprs._runtime.locations import PROJECT
from mccprs.book.contents import Contents
from mccprs.book.distribution import NAME, tracked_files, write_source
from mccprs.book.render import render


@pytest.fixture
def checkout(need):
    need((PROJECT / ".git").exists() and shutil.which("git"), "a Git checkout")


def test_the_download_holds_nothing_of_a_readers(tmp_path, need):
    need(shutil.which("git"), "Git")
    project = tmp_path / "project"
    (project / "notebooks").mkdir(parents=True)
    shutil.copy(PROJECT / "notebooks/by_hand.py", project / "notebooks")
    for name in ("cohort.csv", "notebooks/by_hand.ipynb"):
        (project / name).write_text("participant 1234567")
    (project / "notebooks/link.csv").symlink_to(project / "cohort.csv")
    assert tracked_files(project) == []
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=project, check=True)
    (project / "notebooks/mine.py").write_text("participant 1234567")

    names = tracked_files(project)
    assert names == ["notebooks/by_hand.ipynb", "notebooks/by_hand.py"]
    write_source(project, names, tmp_path / "source.zip")
    with ZipFile(tmp_path / "source.zip") as archive:
        assert not any(b"1234567" in archive.read(name) for name in archive.namelist())
        archive.extractall(tmp_path)
    (tmp_path / NAME / "notebooks/mine.py").touch()
    assert tracked_files(tmp_path / NAME) == names


def test_the_download_lacks_nothing_of_the_projects(checkout):
    everything = subprocess.check_output(["git", "ls-files"], cwd=PROJECT, text=True).splitlines()
    assert set(everything) - set(tracked_files(PROJECT)) <= {".ci/run"}


def test_about_has_the_download_and_buttons_only_with_an_address(checkout, tmp_path, monkeypatch):
    def about(address):
        monkeypatch.setenv("MCCPRS_REPOSITORY", address)
        html = render(Contents("book/about", {"More": ["book/references"]}, []), tmp_path)
        page = BeautifulSoup((html / "book/about.html").read_bytes(), "html.parser")
        return html, page, [link["href"] for link in page.select("a[href]")]

    _, page, links = about("https://github.com/owner/name.git")
    assert (
        page.select_one(".btn-source-repository-button")["href"] == "https://github.com/owner/name"
    )
    assert any(link.startswith("https://github.com/owner/name/issues/new") for link in links)

    html, page, links = about("")
    assert not [link for link in links if "github" in link or "binder" in link]
    with ZipFile(html / "book" / page.select_one("article a[download]")["href"]) as archive:
        project = tomllib.loads(archive.read(f"{NAME}/pyproject.toml").decode())["project"]
    cited = parse_string(page.select_one(".highlight-bibtex").get_text(), "bibtex").entries
    citation = yaml.safe_load((PROJECT / "CITATION.cff").read_text("utf-8"))
    assert project["version"] == citation["version"] == __version__
    assert cited["mccprs"].fields["note"] == f"Version {__version__}"
    assert cited["kodji2026"].fields["doi"] == citation["references"][0]["doi"]


def test_a_bad_address_stops_the_build_at_once(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MCCPRS_REPOSITORY", "owner/name")
    assert "https://github.com/OWNER/NAME" in cli("build", "--out", tmp_path / "out", fails=True)
