"""A run that is killed leaves no participant's ID behind."""

import subprocess
import sys

import pandas as pd
import pytest

from mccprs._runtime.outputs import LEDGER, spreadsheet_safe, staged_file

WRITER = """
import pathlib, sys
from mccprs._runtime.outputs import staged_file
with staged_file(pathlib.Path(sys.argv[1])) as path:
    path.write_text("P000001")
    print(flush=True)
    input()
"""


@pytest.fixture
def writer(tmp_path):
    """A process that has written an ID, and waits for a line before it finishes."""
    command = [sys.executable, "-c", WRITER, tmp_path / "calls.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def run_again(folder):
    with staged_file(folder / "next.csv") as path:
        path.write_text("next")
    return {path.name for path in folder.iterdir()} - {LEDGER, "next.csv"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_a_terminated_run_leaves_nothing(writer, tmp_path):
    writer.terminate()
    assert writer.wait() == 143
    assert not list(tmp_path.iterdir())


def test_the_next_run_removes_what_a_killed_one_left_and_no_more(writer, tmp_path):
    writer.kill()
    writer.wait()
    assert list(tmp_path.glob("*/calls.csv"))
    (tmp_path / ".mccprs-mine").mkdir()
    assert run_again(tmp_path) == {".mccprs-mine"}


def test_a_run_that_is_still_going_is_left_alone(writer, tmp_path):
    run_again(tmp_path)
    writer.communicate(b"\n")
    assert (tmp_path / "calls.csv").read_text() == "P000001"
    assert run_again(tmp_path) == {"calls.csv"}


def test_no_kind_of_space_hides_a_formula():
    spaces = [one for one in map(chr, range(0x3001)) if one.isspace()]
    formulas, plain = [f"{space}=1" for space in spaces], ["-1.5", "a=1", " a", ""]
    safe = spreadsheet_safe(pd.DataFrame({"id": formulas + plain}))
    assert safe["id"].tolist() == [f"'{one}" for one in formulas] + plain
