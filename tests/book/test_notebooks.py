"""The pairs, their parameters, and running them."""

import os
import shutil
import subprocess
import sys

import jupytext
import nbformat
import pytest
from jupytext.config import load_jupytext_config

from mccprs._runtime.locations import PROJECT
from mccprs.book.build import STAMP, build_digest
from mccprs.book.chapters import Chapter
from mccprs.book.execute import execute
from mccprs.book.parameters import assignments, parse_chapter_values
from mccprs.errors import InputError

SCRIPTS = sorted((PROJECT / "notebooks").glob("*.py"))


def chapter(*sources, **values):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[0].metadata["tags"] = ["parameters"]
    metadata = Chapter.read("by_hand").notebook.metadata
    return Chapter("trial", nbformat.v4.new_notebook(cells=cells, metadata=metadata), values)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_pairs_are_in_step_and_hold_no_outputs(script):
    text, notebook = jupytext.read(script), nbformat.read(script.with_suffix(".ipynb"), 4)
    content = [
        [(c.cell_type, c.source, c.metadata.get("tags")) for c in book.cells]
        for book in (text, notebook)
    ]
    assert content[0] == content[1], "run `make pairs`"
    assert not any(cell.get("outputs") for cell in notebook.cells)
    assert Chapter.read(script.stem).code_cells[0].metadata.tags[0] == "parameters"


def test_every_notebook_has_its_script():
    assert sorted((PROJECT / "notebooks").glob("*.ipynb")) == [
        path.with_suffix(".ipynb") for path in SCRIPTS
    ]


@pytest.mark.parametrize("older", [".py", ".ipynb"])
def test_a_pair_opens_in_jupyter_whichever_file_is_older(tmp_path, older):
    shutil.copy(PROJECT / "pyproject.toml", tmp_path)
    shutil.copytree(PROJECT / "notebooks", tmp_path / "notebooks")
    os.utime(tmp_path / "notebooks" / f"by_hand{older}", (1e9, 1e9))
    assert load_jupytext_config(str(tmp_path / "notebooks" / "by_hand.py")).formats
    manager = jupytext.TextFileContentsManager(root_dir=str(tmp_path))
    assert "by hand" in manager.get("notebooks/by_hand.ipynb")["content"].cells[0].source


def test_text_becomes_the_type_of_its_default():
    defaults = assignments('full = False\nsizes = [10]\nrule = "a == b"  # x = 1\noutcomes = None')
    given = {"full": "true", "sizes": "[20, 50]", "rule": "c", "outcomes": "stroke, mi"}
    assert parse_chapter_values(given, defaults) == {
        "full": True,
        "sizes": [20, 50],
        "rule": "c",
        "outcomes": ["stroke", "mi"],
    }


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("alhpa", "0.1", "Did you mean 'alpha'"),
        ("alpha", "5", "less than 1"),
        ("n_seeds", "x", "n_seeds cannot be 'x'"),
        ("outcomes", "strok", "Did you mean 'stroke'"),
        ("test", "AFRO", "no test population 'AFRO'. Did you mean 'AFR'"),
        ("train", "SA", "no training population 'SA'"),
    ],
)
def test_a_bad_parameter_stops_the_build_before_anything_runs(cli, tmp_path, name, value, message):
    assert message in cli("build", "-p", name, value, "--out", tmp_path / "out", fails=True)
    assert not (tmp_path / "out").exists()


def test_a_failure_names_the_chapter_and_the_cell():
    with pytest.raises(
        InputError, match=r"trial failed in code cell 3:\s+1 / x\nZeroDivisionError"
    ):
        execute([chapter("x = 1", "y = 2", "1 / x", x=0)], None)


def test_kernels_start_in_parallel_on_private_sockets(monkeypatch):
    monkeypatch.setenv("MCCPRS_JOBS", "4")
    code = "import ipykernel; print(x, ipykernel.get_connection_info(unpack=True)['transport'])"
    chapters = [chapter("x = 0", code, x=number) for number in range(4)]
    execute(chapters, None)
    assert [c.code_cells[1].outputs[0].text for c in chapters] == [f"{n} ipc\n" for n in range(4)]


def test_plain_papermill_runs_a_notebook_and_catches_a_misspelling(tmp_path):
    command = [
        sys.executable,
        "-m",
        "papermill",
        PROJECT / "notebooks/by_hand.ipynb",
        tmp_path / "out.ipynb",
    ]
    subprocess.run([*command, "-p", "alpha", "0.2"], check=True, capture_output=True)
    assert "At alpha = 0.2," in (tmp_path / "out.ipynb").read_text()
    failed = subprocess.run([*command, "-p", "alhpa", "0.2"], capture_output=True, text=True)
    assert failed.returncode
    assert "Did you mean 'alpha'" in failed.stderr


def test_a_build_takes_its_parameters_and_leaves_the_checkout_alone(cli, tmp_path):
    def sources():
        return {
            p: p.stat().st_mtime_ns
            for name in ("notebooks", "book")
            for p in (PROJECT / name).rglob("*")
        }

    before, pages = sources(), []
    for alpha in ("0.05", "0.1"):
        cli(
            "build", "--only", "by_hand", "-p", "alpha", alpha, "-p", "seed", "7", "--out", tmp_path
        )
        pages.append((tmp_path / "html/notebooks/by_hand.html").read_text())
    assert "At alpha = 0.05," in pages[0]
    assert "At alpha = 0.1," in pages[1]
    assert "injected" not in pages[1]
    assert "Figure 3.1" in pages[1]
    stamp = (tmp_path / "html" / STAMP).read_text()
    assert stamp == build_digest("simulated", ["by_hand"], {"alpha": "0.1", "seed": "7"})
    assert stamp != build_digest("simulated", ["by_hand"], {"alpha": "0.05", "seed": "7"})
    assert sources() == before


def test_without_the_data_a_real_data_chapter_says_so(cli, tmp_path, monkeypatch):
    # The data folder cannot be made inside a file, so no download is even attempted.
    (tmp_path / "file").touch()
    monkeypatch.setenv("MCCPRS_DATA", str(tmp_path / "file" / "data"))
    cli("build", "--only", "real_people", "--out", tmp_path / "out")
    page = (tmp_path / "out/html/notebooks/real_people.html").read_text()
    assert "This part was not run" in page
    assert "<figure" not in page
