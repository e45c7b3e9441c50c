"""`mccprs course`: notebooks for students and for their instructor, and the lecture's slides."""

import copy
from collections.abc import Sequence
from pathlib import Path

import nbformat
import pandas as pd
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from mccprs._runtime.outputs import check_free, staged
from mccprs.book.build import run_chapters
from mccprs.book.chapters import Chapter, tags
from mccprs.book.contents import Contents, whole_book
from mccprs.book.course.checks import fingerprint
from mccprs.book.course.plain import plain_markdown
from mccprs.book.course.slides import slide_deck
from mccprs.cohorts.study import load_study
from mccprs.errors import InputError

TITLE = "Polygenic risk that knows when it is unsure"


def _answer(solution: NotebookNode) -> tuple[str, float | None]:
    """A solution ends on the bare name of its answer. There is no value if its data were not to be had."""
    values = [
        output.data["text/plain"]
        for output in solution.outputs
        if output.output_type == "execute_result"
    ]
    return solution.source.splitlines()[-1], float(values[0]) if values else None


def _self_check(solution: NotebookNode) -> list[NotebookNode]:
    name, value = _answer(solution)
    if value is None:
        return []
    call = f'check("{name}", {name}, "{fingerprint(name, value)}", hint={solution.metadata.hint!r})'
    return [
        new_code_cell(
            f"from mccprs.book.course.checks import check\n\n{call}", metadata={"tags": ["check"]}
        )
    ]


def edition(chapter: Chapter, contents: Contents, for_students: bool) -> NotebookNode:
    """An executed chapter with self-checks. The students' has blanks for solutions, and no outputs."""
    notebook, cells = copy.deepcopy(chapter.notebook), []
    for cell in notebook.cells:
        is_solution = "solution" in tags(cell)
        if cell.cell_type == "markdown":
            text = plain_markdown(contents.without_dead_links(cell.source, chapter.page))
            cells.append(
                new_markdown_cell("*Your answer:*" if is_solution and for_students else text)
            )
            continue
        if for_students:
            source = f"{_answer(cell)[0]} = ...  # your code" if is_solution else cell.source
            cells.append(
                new_code_cell(
                    source, metadata={"tags": [tag for tag in tags(cell) if tag == "parameters"]}
                )
            )
        else:
            cells.append(cell)
        cells += _self_check(cell) if is_solution else []
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    notebook.cells = cells
    return notebook


def _has(chapter: Chapter, tag: str) -> bool:
    return any(tag in tags(cell) for cell in chapter.code_cells)


def write_course(out: Path, seed: int, only: Sequence[str]) -> None:
    study, book = load_study("simulated", seed=seed), whole_book()
    taught = [
        chapter
        for chapter in (book.only(only) if only else book).chapters
        if _has(chapter, "solution") or _has(chapter, "slide")
    ]
    if not taught:
        raise InputError("None of those chapters has exercises or slides.")
    chapters = [chapter for chapter in taught if _has(chapter, "solution")]
    first, *others = (chapter.page for chapter in chapters or taught)
    contents = Contents(first, {"Course": others}, taught)
    sets = {"students": True, "instructor": False}
    check_free(
        out, ["slides.html", *(f"{folder}/{c.name}.ipynb" for folder in sets for c in chapters)]
    )
    # With the book's own seed, the chapters that the book has run are not run again.
    given = {} if seed == load_study("simulated").seed else {"seed": seed}
    run_chapters(contents, "simulated", study, given)
    answers = [
        (chapter.name, *_answer(cell))
        for chapter in chapters
        for cell in chapter.code_cells
        if "solution" in tags(cell)
    ]
    with staged(out, *sets) as stage:
        for folder, for_students in sets.items():
            (stage / folder).mkdir()
            for chapter in chapters:
                nbformat.write(
                    edition(chapter, contents, for_students),
                    stage / folder / f"{chapter.name}.ipynb",
                )
        pd.DataFrame(answers, columns=["chapter", "name", "answer"]).to_csv(
            stage / "instructor/answers.csv", index=False
        )
        (stage / "slides.html").write_text(slide_deck(taught, TITLE), encoding="utf-8")
