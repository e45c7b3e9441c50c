"""What a Page shows, and what the builder makes of it."""

import io
import re
from base64 import b64decode

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from mccprs.book import build
from mccprs.book.chapters import Chapter
from mccprs.book.contents import Contents
from mccprs.book.execute import execute
from mccprs.book.page import Page
from mccprs.book.parameters import choose_comparison
from mccprs.cohorts.study import load_study
from mccprs.errors import InputError
from mccprs.figures import plots
from mccprs.figures.images import image_html
from mccprs.figures.style import apply_theme
from mccprs.figures.tables import interval, table_csv

OPENING = """
import pandas as pd, seaborn as sns, seaborn.objects as so
from mccprs.book.page import Page
page = Page(seed=seed)
people = pd.DataFrame({"x": [1, 2, 7654321], "call": ["case", "control", "case"]})
"""
SHOWN = [
    'page.figure(sns.displot(people, x="x", hue="call", palette=page.palette), "A grid. So.", alt="a", paper="Fig 1")',
    'page.figure(sns.histplot(people, x="x"), "Axes.", alt="a")',
    'page.figure(so.Plot(people, x="x").add(so.Bars(), so.Hist()), "A plot.", alt="a")',
    'page.table(people[:2], [("Call", "{call}")], "Calls.")',
    'page.say("{n} people", n=3)',
]
RAW = ["people", "people['x']", "people.style", "print(people)", "sns.rugplot(people, x='x');"]


def trial():
    cells = [nbformat.v4.new_code_cell(code) for code in ["seed = 0", OPENING, *SHOWN, *RAW]]
    cells[0].metadata["tags"] = ["parameters"]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_markdown_cell("# Trial"), *cells],
        metadata=Chapter.read("by_hand").notebook.metadata,
    )
    return Chapter("trial", notebook, number=7)


def shown(chapter):
    """The HTML of each cell after the opening, which must have given exactly one output."""
    outputs = [cell.outputs for cell in chapter.code_cells[2:]]
    assert {len(one) for one in outputs} == {1}
    return [
        BeautifulSoup(one[0].get("data", {}).get("text/html", ""), "html.parser") for one in outputs
    ]


def test_a_notebook_shows_each_result_once_with_its_number_and_label():
    chapter = trial()
    execute([chapter], None)
    cells = shown(chapter)
    assert [cell.b.text for cell in cells[:4]] == ["Figure 1", "Figure 2", "Figure 3", "Table 1"]
    assert cells[0].select_one(".paper-label").text == "Paper: Fig 1"
    assert {cell.select_one(".data-label").text for cell in cells[:4] + cells[5:8]} == {
        "Simulated data"
    }

    chapter.show_numbers()
    cells = shown(chapter)
    assert chapter.notebook.cells[0].source == "# 7. Trial"
    assert [cell.b.text for cell in cells[2:4]] == ["Figure 7.3", "Table 7.1"]
    assert [cells[n].a["download"] for n in (0, 3)] == [
        "figure-7.1-a-grid.svg",
        "table-7.1-calls.csv",
    ]


def test_a_readers_book_keeps_only_what_the_page_showed(people, study_file):
    path, chapter = study_file(people), trial()
    study = load_study(path)
    build.run_chapters(Contents(chapter.page, {}, [chapter], study), str(path), study, {})
    kept = [len(cell.outputs) for cell in chapter.code_cells[2:]]
    assert kept == [1] * len(SHOWN) + [0] * len(RAW)


@pytest.mark.parametrize(
    ("name", "first"), [("study_summary", "notebooks/study_summary"), ("cohorts", "book/contents")]
)
def test_one_chapter_of_a_readers_book_names_the_study(
    cli, people, study_file, tmp_path, name, first
):
    cli(
        "build",
        "--study",
        study_file(people, name="Harbour clinic"),
        "--only",
        name,
        "--out",
        tmp_path / "out",
    )
    page = BeautifulSoup((tmp_path / f"out/html/{first}.html").read_bytes(), "html.parser")
    assert page.select_one("article h1").text.startswith("Harbour clinic")


def test_none_keeps_the_studys_value():
    study = Page(alpha=0.1, combine=None, outcomes="[stroke, mi]").study
    assert (study.alpha, study.combine, study.outcomes) == (0.1, "mean", ("stroke", "mi"))


def test_the_books_names_give_way_and_others_are_refused(people, study_file):
    page = Page(study_file(people))
    assert page.comparison("ADVANCE", "WB", "mi") == ("North", "South East", "event")
    assert page.comparison("North", "North", "event") == ("North", "North", "event")
    with pytest.raises(InputError, match="Did you mean 'South East'"):
        page.comparison("ADVANCE", "South", "mi")
    with pytest.raises(InputError, match="no test population 'SA'"):
        choose_comparison(
            page.study, {"train": "WB", "test": "SA", "outcome": "mi"}, insist=["test"]
        )


def test_a_population_with_too_few_people_is_passed_over(people, study_file):
    table = people.copy()
    table.loc[:39, ["ancestry", "event"]] = "Island", 0
    page = Page(study_file(table, test=["Island", "South East"]))
    assert page.comparison("ADVANCE", "WB", "mi")[1] == "South East"


def test_a_download_has_words_for_headers_and_only_the_values_shown():
    table = pd.DataFrame(
        {"who": ["=a", "b"], "auc": [0.7, np.nan], "auc_low": 0.6, "auc_high": 0.8, "secret": 3},
        index=[5, 5],
    )
    content = table_csv(table, [("Group", "{who}"), interval("AUROC", "auc")], "Simulated data")
    assert io.StringIO(content.decode("utf-8-sig"), None).read().splitlines() == [
        'Group,AUROC,"AUROC, lower 95% limit","AUROC, upper 95% limit",Data',
        "'=a,0.7,0.6,0.8,Simulated data",
        "b,,,,Simulated data",
    ]


def test_a_figure_is_the_same_each_time_and_keys_every_line():
    apply_theme()
    table = pd.DataFrame({"x": [0, 1], "y": [0.6, 0.7], "kind": '_a x="0.123" $b$'})

    def svg():
        figure = plots.curves(table, "x", "y", xlabel="x", ylabel="y", dashes="kind", reference=0.5)
        return b64decode(
            re.search(r'base64,([^"]+)', image_html(figure, "alt", "Simulated data"))[1]
        ).decode()

    first = svg()
    assert first == svg()
    for text in ('_a x="0.123" $b$', "Reference: 0.5", "Simulated data"):
        assert f">{text}</text>" in first
    assert "<image" not in first
