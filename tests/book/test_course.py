import os
import re
from contextlib import contextmanager

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from mccprs._runtime.locations import PROJECT
from mccprs.book import pdf
from mccprs.book.chapters import tags
from mccprs.book.contents import whole_book
from mccprs.book.course.checks import NotYet, check, fingerprint
from mccprs.book.course.plain import plain_markdown

NOT_FOR_TEACHING = {"welcome", "clinic", "side_by_side", "own_cohort"}

TAUGHT = [c for c in whole_book().chapters if c.name not in NOT_FOR_TEACHING]
# Read before the tests get a cache of their own. `make test` has just filled it with the book's results.
BOOKS_CACHE = os.environ.get("MCCPRS_CACHE", "")


@contextmanager
def books_cache():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCCPRS_CACHE", BOOKS_CACHE)
        yield


@pytest.fixture(scope="module")
def whole_course(cli, public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    with books_cache():
        cli("course", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def courses(cli, tmp_path_factory):
    folders = {seed: tmp_path_factory.mktemp("course") for seed in (1, 2)}
    for seed, folder in folders.items():
        cli("course", "--out", folder, "--seed", seed, "--only", "mondrian")
    return folders


@pytest.mark.parametrize("chapter", TAUGHT, ids=lambda c: c.name)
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


@pytest.mark.parametrize("name", [chapter.name for chapter in TAUGHT])
def test_a_students_notebook_runs_and_passes_its_check_only_when_solved(whole_course, name):
    """One kernel serves for both, because the notebooks differ only in a blank just before their end."""
    students, instructor = (
        nbformat.read(whole_course / folder / f"{name}.ipynb", 4)
        for folder in ("students", "instructor")
    )
    (*shared, blank, self_check), (*theirs, solution, their_check) = (
        [cell for cell in notebook.cells if cell.cell_type == "code"]
        for notebook in (students, instructor)
    )
    assert [cell.source for cell in shared] == [cell.source for cell in theirs]
    assert re.fullmatch(r"\w+ = \.\.\.  # your code", blank.source)
    self_check.metadata.tags.append("raises-exception")
    # A solution must not lean on a value that the blank, or the chapter, left under its answer's name.
    forget = nbformat.v4.new_code_cell(f"del {blank.source.split()[0]}")
    students.cells = [*shared, blank, self_check, forget, solution, their_check]
    with books_cache():
        NotebookClient(
            students, resources={"metadata": {"path": whole_course / "students"}}
        ).execute()
    (failed,), (passed,) = self_check.outputs, their_check.outputs
    assert failed.ename == "NotYet"
    assert failed.evalue.endswith(f"Hint: {solution.metadata.hint}")
    assert passed.text.startswith("Right")


def test_the_course_has_no_other_notebook(whole_course):
    written = {path.stem for path in (whole_course / "students").iterdir()}
    assert written == {chapter.name for chapter in TAUGHT}


def test_the_guide_places_every_chapter():
    guide = (PROJECT / "book" / "course.md").read_text("utf-8")
    assert not [chapter.name for chapter in TAUGHT if f"`{chapter.name}`" not in guide]


def test_a_course_made_again_keeps_nothing_of_the_last_but_edited_notebooks(cli, tmp_path):
    cli("course", "--out", tmp_path, "--seed", 1, "--only", "by_hand", "mondrian")
    (tmp_path / "students" / "by_hand.ipynb").write_text("my work")
    cli("course", "--out", tmp_path, "--seed", 2, "--only", "mondrian")
    assert not (tmp_path / "instructor" / "by_hand.ipynb").exists()
    assert (tmp_path / "students" / "by_hand.ipynb").read_text() == "my work"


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
    assert not re.findall(r'(?:src|href)="(?!data:|#)|url\(|@import', deck)


@pytest.fixture
def lecture(whole_course, need):
    need(pdf.find_chromium(), "Chromium")
    with pdf.chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto((whole_course / "slides.html").as_uri())
        yield page


def test_a_clicker_turns_the_slides_even_after_a_slider_is_touched(lecture):
    def after(key):
        lecture.keyboard.press(key)
        return lecture.evaluate("scrollY / innerHeight")

    forward, back = (
        ["PageDown", "ArrowRight", "ArrowDown", "Space"],
        ["PageUp", "ArrowLeft", "ArrowUp"],
    )
    assert [after(key) for key in [*forward, *back, "Home", "PageUp"]] == [
        1,
        2,
        3,
        4,
        3,
        2,
        1,
        0,
        0,
    ]
    slider = lecture.locator(".flipbook input").first
    place = slider.evaluate("one => one.closest('.slide').offsetTop / innerHeight")
    for key in forward + back:
        slider.click()
        value = slider.input_value()
        assert after(key) == place + (1 if key in forward else -1)
        assert slider.input_value() == value
    slider.focus()
    assert after("ArrowRight") == place
    assert slider.input_value() != value
    assert after("PageDown") == place + 1


def test_every_chapter_has_slides_that_fit_and_define_their_terms(lecture):
    for chapter in TAUGHT:
        assert lecture.locator(f"#{chapter.name} .slide").count() >= 4, chapter.name
    cut_off = lecture.evaluate(
        """[...document.querySelectorAll('.slide')].filter(one => one.scrollHeight > one.clientHeight + 1)
        .map(one => `${one.parentElement.id}: ${one.innerText.slice(0, 80)}`)"""
    )
    assert not cut_off
    assert not re.search(r"\{(term|cite)|\$\\|:::", lecture.inner_text("body"))
    terms = " ".join(lecture.locator(".terms").all_inner_texts())
    assert "LR-SP. Logistic regression with stratification" in terms
    assert "AUROC. The chance that a random case" in terms
