import re

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from mccprs.book.chapters import tags
from mccprs.book.contents import whole_book
from mccprs.book.course.checks import NotYet, check, fingerprint
from mccprs.book.course.plain import plain_markdown

NOT_FOR_TEACHING = {"welcome", "clinic", "side_by_side", "own_cohort"}


@pytest.fixture(scope="module")
def courses(cli, tmp_path_factory):
    folders = {seed: tmp_path_factory.mktemp("course") for seed in (1, 2)}
    for seed, folder in folders.items():
        cli("course", "--out", folder, "--seed", seed, "--only", "mondrian")
    return folders


@pytest.mark.parametrize(
    "chapter",
    [c for c in whole_book().chapters if c.name not in NOT_FOR_TEACHING],
    ids=lambda c: c.name,
)
def test_each_teaching_chapter_has_its_parts(chapter):
    prose = "\n".join(
        cell.source for cell in chapter.notebook.cells if cell.cell_type == "markdown"
    )
    for part in (
        "In this chapter",
        "## Recap",
        "## Limits",
        "Exercise: reason",
        "Exercise: code",
        "{cite:",
    ):
        assert part in prose
    assert not re.search(r":::|\{cite", plain_markdown(prose))
    (solution,) = (cell for cell in chapter.code_cells if "solution" in tags(cell))
    name = solution.source.splitlines()[-1]
    assert f"`{name}`" in prose
    assert solution.metadata.hint


def check_outputs(path):
    notebook = NotebookClient(
        nbformat.read(path, 4), allow_errors=True, kernel_name="python3"
    ).execute()
    others = [
        out
        for cell in notebook.cells
        if "check" not in tags(cell)
        for out in cell.get("outputs", [])
    ]
    assert "error" not in {output.output_type for output in others}
    return [cell.outputs[0] for cell in notebook.cells if "check" in tags(cell)]


def test_solutions_pass_the_checks_and_blanks_fail_with_a_hint(courses):
    (solved,) = check_outputs(courses[1] / "instructor/mondrian.ipynb")
    (blank,) = check_outputs(courses[1] / "students/mondrian.ipynb")
    assert solved.text.startswith("Right")
    assert (blank.ename, "Hint: predict_p" in blank.evalue) == ("NotYet", True)


def test_students_get_no_solution(courses):
    students, instructor = (
        (courses[1] / name / "mondrian.ipynb").read_text() for name in ("students", "instructor")
    )
    answer = pd.read_csv(courses[1] / "instructor/answers.csv")["answer"][0]
    for secret in ("still only 40 cases", "small = MCCPClassifier", f"{answer:.10f}"[:7]):
        assert secret in instructor
        assert secret not in students


def test_another_seed_gives_other_answers(courses):
    first, second = (
        pd.read_csv(folder / "instructor/answers.csv")["answer"][0] for folder in courses.values()
    )
    with pytest.raises(NotYet, match="not right"):
        check("x", second, fingerprint("x", first), "")


def test_a_check_forgives_rounding(capsys):
    check("x", 0.12349, fingerprint("x", 0.12351), "")
    assert "Right" in capsys.readouterr().out


def test_slides_are_one_offline_file(courses):
    deck = (courses[1] / "slides.html").read_text()
    assert deck.count('class="slide"') >= 6
    assert "Recap" in deck
    assert not re.findall(r'(?:src|href)="(?!data:)|url\(|@import', deck)
