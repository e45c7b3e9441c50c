"""A book for a reader's study: its own names, and nothing that it should not hold."""

import base64
import io
import re
from dataclasses import replace
from zipfile import ZipFile

import docx
import numpy as np
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from pypdf import PdfReader

from mccprs.book.contents import study_book
from mccprs.book.page import Page
from mccprs.cohorts.study import load_study
from mccprs.evaluation.study.tables import TABLES

HOSTILE = '<img src=x onerror=alert(1)> {x} $a$ `b` "); 1/0 #'
SCORE_FILES = ["home/alice_k/plink2.sscore", "scratch/bob_m/plink2.sscore"]

# What a column of a download holds, by its header. Any other column of numbers counts as a statistic.
COUNT = r"^(People|Cases|Controls|Training cases)$"
RATE = r"^(Error|Coverage|PPV|NPV|Recall|Prevalence|Observed|Single labels|Cannot be called)"
FROM_RATES = r"^(Validity gap|Shift in log-odds)"
SETTING = r"^(Alpha|Needed)"


@pytest.fixture(scope="module")
def cohort(people):
    """Island is too small to analyse, and Valley barely large enough. Two people are at site "a"."""
    table = people.rename(columns={"event": "=outcome"})
    table["ancestry"] = table["ancestry"].replace({"South East": HOSTILE})
    table.loc[:41, "ancestry"], table.loc[42:104, "ancestry"] = "Island", "Valley"
    table.loc[:104, "=outcome"] = np.isin(np.arange(105), [0, 1, 2, *range(42, 65)]).astype(int)
    trained_on = table.index[table["ancestry"] == HOSTILE]
    table["site"] = np.resize(["b", "c"], len(table))
    table.loc[trained_on[:2], "site"] = "a"
    # One case in North has a relative among the training people, and so is left out of the test.
    table["family"] = table["id"]
    relative = table.index[(table["ancestry"] == "North") & (table["=outcome"] == 1)][0]
    table.loc[relative, "family"] = table.loc[trained_on[0], "family"]
    return table


@pytest.fixture(scope="module")
def study(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    cohort.drop(columns=["prs", "PC1"]).to_csv(folder / "cohort.csv", index=False)
    for name, column in zip(SCORE_FILES, ["prs", "PC1"], strict=True):
        (folder / name).parent.mkdir(parents=True)
        scores = pd.DataFrame({"#IID": cohort["id"], "SCORE1_AVG": cohort[column]})
        scores.to_csv(folder / name, sep="\t", index=False)
    keys = {
        "name": f"Clinic {HOSTILE}",
        "data": ["cohort.csv", *SCORE_FILES],
        "population": "ancestry",
        "family": "family",
        "outcomes": ["=outcome"],
        "scores": [f"{name}:SCORE1_AVG" for name in SCORE_FILES],
        "covariates": ["sex", "age", "site"],
        "train": [HOSTILE, "Island"],
        "test": ["North", "Valley", "Island"],
        "n_bootstrap": 50,
    }
    (folder / "study.yml").write_text(yaml.safe_dump(keys))
    return folder / "study.yml"


def readable(path):
    """A file's text and metadata."""
    if path.suffix == ".pdf":
        pdf = PdfReader(path)
        return f"{pdf.metadata} {pdf.pages[0].extract_text()}"
    if path.suffix == ".docx":
        with ZipFile(path) as parts:
            return "".join(
                parts.read(name).decode() for name in ("word/document.xml", "docProps/core.xml")
            )
    return path.read_text(errors="ignore")


@pytest.fixture(scope="module")
def texts(study, cli):
    """Every page, notebook and index, and each CSV and SVG that they hold, decoded."""
    out = study.parent / "out"
    (out / "html").mkdir(parents=True)
    (out / "html" / "CNAME").write_text("mine")
    quick = ["-p", "splits", "20", "-p", "permutations", "19", "--jobs", "2"]
    cli("build", "--study", study, "--out", out, *quick)
    found = {}
    for path in (out / "html").rglob("*"):
        if path.is_file() and "_static" not in path.parts:
            name, text = path.relative_to(out / "html").as_posix(), readable(path)
            inside = re.findall(r"data:\w+/(csv|svg)[+\w]*;base64,([\w+/=]+)", text)
            for number, (kind, data) in enumerate(inside):
                found[f"{name}, {number}.{kind}"] = base64.b64decode(data).decode("utf-8-sig")
            found[name] = re.sub(r"base64,[\w+/=]+", "", text)
    assert {"html", "ipynb", "js", "csv", "svg"} <= {name.rpartition(".")[2] for name in found}
    return found


@pytest.fixture(scope="module")
def outputs(texts):
    """Each page without its menus."""
    pages = {name: text for name, text in texts.items() if name.endswith(".html")}
    return {name: BeautifulSoup(text, "html.parser").article for name, text in pages.items()}


@pytest.fixture(scope="module")
def downloads(texts):
    """The columns of numbers in each CSV."""
    files = {name: text for name, text in texts.items() if name.endswith(".csv")}
    return {
        name: pd.read_csv(io.StringIO(text)).select_dtypes("number") for name, text in files.items()
    }


def test_nothing_is_left_of_the_books_own_study(texts):
    assert "notebooks/trained_1.html" in texts
    for name, text in texts.items():
        assert not re.search(
            r"ADVANCE|advance_|[Ss]imulat|SIMULAT|NHANES|\bWB\b|\bAFR\b|eGFR", text
        ), name


def test_no_id_folder_or_path_is_published_and_foreign_files_stay(texts, cohort):
    for name, text in texts.items():
        assert not set(re.findall(r"(?<![\w.])\d{7}\b", text)) & set(cohort["id"]), name
        assert not re.search("alice_k|bob_m|private-folder|site-packages", text), name
    assert any("SCORE1_AVG (file 3)" in texts[name] for name in texts if name.endswith(".svg"))
    assert texts["CNAME"] == "mine"


def test_names_stay_text(texts):
    assert "&lt;img src=x" in texts["notebooks/calibration.html"]
    for name, text in texts.items():
        assert name.endswith((".csv", ".ipynb", ".pdf")) or "<img src=x" not in text, name
        assert not name.endswith(".csv") or not re.search(r'(^|,)"?=outcome', text, re.M), name


def test_small_populations_get_a_sentence_that_makes_sense(texts, outputs):
    assert "notebooks/trained_2.html" not in texts
    summary = " ".join(outputs["notebooks/study_summary.html"].text.split())
    assert "tested in North and Valley, at" in summary
    assert "Island has too few cases or controls to test in" in summary
    assert "Island has too few cases or controls to train on" in summary
    assert "rounded to the nearest 5" in summary
    assert "withheld" in outputs["notebooks/cohorts.html"].text
    for name, text in texts.items():
        assert not re.search(r"not available|\b0 of (the )?0\b|[Ff]rom (\S+%) to \2", text), name


def test_the_paper_is_not_a_readers_reference(texts):
    assert not [
        name for name, text in texts.items() if "Paper: " in text and name.endswith(".html")
    ]


def test_the_first_page_links_to_every_export(texts, outputs):
    files = {name for name in texts if name.startswith("exports/")}
    links = outputs["notebooks/study_summary.html"].select("li a[download]")
    assert {link["href"].removeprefix("../") for link in links} == files
    for subject, suffixes in {
        "calibration-for": {"svg", "pdf"},
        "participant-flow": {"svg", "pdf"},
        "main-results": {"docx", "tex"},
        "coefficients": {"docx", "tex"},
        "tripod-ai": {"docx", "tex"},
        "prs-rs": {"docx", "tex"},
    }.items():
        assert {name.rpartition(".")[2] for name in files if subject in name} == suffixes


def test_word_shows_what_the_page_shows(study, texts, outputs):
    table = outputs["notebooks/study_summary.html"].table
    shown = [[cell.text for cell in row.select("th, td")] for row in table.select("tr")]
    document = docx.Document(study.parent / "out/html/exports/table-1-main-results.docx")
    assert [[cell.text for cell in row.cells] for row in document.tables[0].rows] == shown
    assert shown[1][0] == f"{HOSTILE} → North"
    assert document.core_properties.author == ""


def test_every_count_is_a_multiple_of_five(downloads, outputs):
    """So no subtraction gives the two people at site "a", or the relative who was left out."""
    counts = pd.concat(table.filter(regex=COUNT) for table in downloads.values()).stack().dropna()
    assert set(counts % 5) == {0}
    # The table of characteristics has counts as text, such as "185 (33.3%)".
    cells = [cell.text for cell in outputs["notebooks/cohorts.html"].select("td")]
    matches = [re.fullmatch(r"([\d,]+)( \([\d.]+%\))?", text) for text in cells]
    shown = [int(match[1].replace(",", "")) for match in matches if match]
    assert {count % 5 for count in shown} == {0}


def test_no_exact_size_is_in_a_sentence_a_table_or_a_figure(cohort, texts, outputs):
    by_class = cohort.groupby(["ancestry", "=outcome"]).size()
    sizes = {*by_class, *cohort["ancestry"].value_counts()}
    sizes |= {by_class["North", 1] - 1, by_class["North"].sum() - 1}
    # Smaller numbers turn up as settings and as two-digit statistics.
    telling = "|".join(str(size) for size in sizes if size > 100 and size % 5)
    assert telling
    shown = {name: page.get_text(" ") for name, page in outputs.items() if "notebooks/" in name}
    shown |= {
        name: re.sub(r"<style.*?</style>|<[^>]+>", " ", text, flags=re.S)
        for name, text in texts.items()
        if name.endswith(".svg")
    }
    for name, text in shown.items():
        assert not re.search(rf"(?<![\d.,])({telling})(?!\d)", text), name


def test_a_rate_gives_back_only_a_rounded_count(downloads):
    tables = pd.concat(downloads.values())
    for rate, total in {"Error, cases": "Cases", "Error, controls": "Controls"}.items():
        people = (tables[rate] * tables[total]).dropna().round(2)
        assert set(people % 5) == {0}


def test_every_other_number_has_two_digits(downloads):
    """Six digits of an AUROC's interval, or of a Fisher p-value, fit only one withheld count."""
    checked = set()
    for name, table in downloads.items():
        for header, column in table.items():
            if not re.search("|".join([COUNT, RATE, FROM_RATES, SETTING]), header):
                values = list(column.dropna())
                assert values == [float(f"{value:.2g}") for value in values], (name, header)
                checked.add(header.split(",")[0])
    assert {"AUROC", "NRI", "p"} <= checked


def test_the_cells_of_a_readers_book_never_touch_people(study):
    exact = r"\.(analysis|simulated|built_in|nhanes|predictions|cohort|exact)\b|\b(load_cohort|Analysis)\b"
    for chapter in study_book(load_study(study), [HOSTILE]).chapters:
        for cell in chapter.code_cells:
            assert not re.search(exact, cell.source), (chapter.name, cell.source)


@pytest.mark.parametrize("name", ["characteristics", "validity", "call_values", "overlap"])
def test_a_column_that_is_not_declared_cannot_reach_a_page(study, monkeypatch, name):
    page, declared = Page(str(study)), TABLES[name]
    before = page.results(name)
    careless = replace(declared, function=lambda run: declared.function(run).assign(oldest=97.3))
    monkeypatch.setitem(TABLES, name, careless)
    assert "oldest" in page.analysis.table(name)
    pd.testing.assert_frame_equal(page.results(name), before)


def test_a_study_of_one_population_is_cross_fitted(people, study_file, cli, tmp_path):
    study = study_file(people, population=None, train=None, test=None)
    cli("evaluate", study, "--out", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "validity.csv")
    row = table.query("alpha == 0.1 and method == 'published'").iloc[0]
    assert row.n_cases + row.n_controls == 1500
    assert [row.error_cases, row.error_controls] == pytest.approx([0.1, 0.1], abs=0.025)


def test_results_say_how_many_cases_are_needed_but_not_how_many_there_are(people, study_file):
    few = people.drop(people.query("ancestry != 'North' and event == 1").index[8:])
    page = Page(str(study_file(few, min_count=5)))
    rows = "test != 'North' and alpha == 0.05 and method in ['published', 'local']"
    exact, shared = (
        table.query(rows)["shortfall"].tolist()
        for table in (page.analysis.validity(), page.results("validity"))
    )
    needs = "'case' is never excluded: alpha 0.05 needs 19 calibration cases"
    assert exact == ["", f"{needs} and there are 8"]
    assert shared == ["", needs]
