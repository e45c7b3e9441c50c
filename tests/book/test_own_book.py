"""A book for a reader's study: its own names, and nothing that it should not hold."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
import yaml

from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.disclosure import MaskedAnalysis

HOSTILE = '<img src=x onerror=alert(1)> {x} $a$ `b` "); 1/0 #'


@pytest.fixture(scope="module")
def built(people, cli, tmp_path_factory):
    """No scores or PCs; one population too small to train on, and one too small to test in."""
    folder = tmp_path_factory.mktemp("private-folder")
    table = people.rename(columns={"event": "=outcome"}).replace(
        {"ancestry": {"South East": HOSTILE}}
    )
    table.loc[:39, ["ancestry", "=outcome"]] = "Island", 0
    table.loc[:2, "=outcome"] = 1
    table.to_csv(folder / "cohort.csv", index=False)
    study = {
        "name": f"Clinic {HOSTILE}",
        "data": "cohort.csv",
        "population": "ancestry",
        "outcomes": ["=outcome"],
    }
    study |= {"covariates": ["prs", "sex", "age"], "train": [HOSTILE, "Island"], "n_bootstrap": 50}
    (folder / "study.yml").write_text(yaml.safe_dump(study))
    (folder / "out" / "html").mkdir(parents=True)
    (folder / "out" / "html" / "CNAME").write_text("mine")
    cli(
        "build",
        "--study",
        folder / "study.yml",
        "--out",
        folder / "out",
        "-p",
        "splits",
        "20",
        "--jobs",
        "2",
    )
    return folder / "out" / "html"


@pytest.fixture(scope="module")
def texts(built):
    """Every page, notebook and index without its images, and every CSV that a page offers."""
    paths = [path for path in built.rglob("*") if path.is_file() and "_static" not in path.parts]
    files = {path.relative_to(built).as_posix(): path.read_text(errors="ignore") for path in paths}
    downloads = [
        found
        for text in files.values()
        for found in re.findall(r"text/csv;base64,([\w+/=]+)", text)
    ]
    files = {name: re.sub(r"base64,[\w+/=]+", "", text) for name, text in files.items()}
    return files | {
        f"{number}.csv": base64.b64decode(data).decode() for number, data in enumerate(downloads)
    }


def test_nothing_is_left_of_the_books_own_study(texts):
    assert "notebooks/trained_2.html" in texts
    for name, text in texts.items():
        assert not re.search(
            r"ADVANCE|advance_|[Ss]imulat|SIMULAT|NHANES|\bWB\b|\bAFR\b|eGFR", text
        ), name


def test_no_id_or_path_is_published_and_foreign_files_stay(texts, people):
    everything = "\n".join(texts.values())
    assert not set(re.findall(r"(?<![\w.])\d{7}\b", everything)) & set(people["id"])
    assert "private-folder" not in everything
    assert "site-packages" not in everything
    assert texts["CNAME"] == "mine"


def test_names_stay_text(texts):
    assert "&lt;img src=x" in texts["notebooks/calibration.html"]
    for name, text in texts.items():
        assert name.endswith((".csv", ".ipynb")) or "<img src=x" not in text, name
        assert not name.endswith(".csv") or not re.search(r'(^|,)"?=outcome', text, re.M), name


def test_small_populations_get_a_sentence_and_a_mask(texts):
    assert "Island has too few cases or controls to train on" in texts["notebooks/trained_2.html"]
    assert (
        "Island has too few cases or controls to test in" in texts["notebooks/study_summary.html"]
    )
    assert "masked" in texts["notebooks/cohorts.html"]
    assert not [name for name, text in texts.items() if "not available" in text]
    assert "7.5%" not in texts["notebooks/cohorts.html"]


def test_no_masked_table_gives_away_a_small_count(people, study_file):
    table = people[:700].assign(site=np.repeat(["a", "b", "c"], [347, 346, 7]))
    cohort = load_cohort(study_file(table, covariates=["site"]))
    exact, masked = Analysis(cohort), MaskedAnalysis(cohort)

    def assert_hidden(shown, count, total=None):
        count = count.astype(float).round()
        small = count.between(1, 4) | (
            (total - count).between(1, 4) if total is not None else False
        )
        assert small.any()
        assert shown[small].isna().all(axis=None)

    true, shown = exact.validity(), masked.validity()
    for name in ("cases", "controls"):
        revealing = [
            f"error_{name}",
            f"error_{name}_low",
            f"error_{name}_high",
            "miscoverage",
            "validity_gap",
        ]
        assert_hidden(
            shown[revealing], true[f"error_{name}"] * true[f"n_{name}"], true[f"n_{name}"]
        )
    assert shown["error_cases"].notna().mean() > 0.7
    assert shown.filter(like="_called_").empty

    true, shown = exact.discrimination(), masked.discrimination()
    assert_hidden(
        shown[["n_cases", "n_controls", "recall", "npv", "ppv"]],
        true["cases_called_case"],
        true["n_cases"],
    )

    true, shown = exact.decision_curves(), masked.decision_curves()
    assert_hidden(shown["net_benefit"], true["cases_acted_on"], true["n_cases"])

    true, shown = exact.characteristics(), masked.characteristics()
    assert_hidden(shown[["count", "mean", "n", "p_value"]], true["count"], true["n"])
    rare = true.loc[true["count"].between(1, 4), "population"].iloc[0]
    assert (
        shown.loc[(shown["population"] == rare) & shown["variable"].str.startswith("site"), "count"]
        .isna()
        .all()
    )


def test_a_study_of_one_population_is_cross_fitted(people, study_file, cli, tmp_path):
    cli(
        "evaluate",
        study_file(people, population=None, train=None, test=None),
        "--out",
        tmp_path / "out",
    )
    row = (
        pd.read_csv(tmp_path / "out" / "validity.csv")
        .query("alpha == 0.1 and method == 'published'")
        .iloc[0]
    )
    assert row.n_cases + row.n_controls == 1500
    assert [row.error_cases, row.error_controls] == pytest.approx([0.1, 0.1], abs=0.025)


def test_described_columns_and_other_codings_are_masked_too(people, study_file):
    table = people.assign(
        centre=np.repeat(["a", "b", "c"], [6, 700, 794]), dialysis=1 + (people.index < 3)
    )
    shown = MaskedAnalysis(
        load_cohort(study_file(table, describe=["centre", "dialysis"]))
    ).characteristics()
    for population in table["ancestry"][:3].unique():
        rows = shown[
            (shown["population"] == population) & shown["variable"].str.contains("centre|dialysis")
        ].set_index("variable")
        assert np.isnan(rows.loc["dialysis", "mean"])
        assert rows["count"].isna().all() or (table["ancestry"][:6] == population).sum() >= 5


def test_results_say_how_many_cases_are_needed(people, study_file):
    few = people.drop(people.query("ancestry != 'North' and event == 1").index[8:])
    table = (
        Analysis(load_cohort(study_file(few))).validity().query("test != 'North' and alpha == 0.05")
    )
    assert table["shortfall"].tolist()[:3] == [""] * 3
    assert "needs 19 calibration cases and there are 8" in table["shortfall"].iloc[3]
