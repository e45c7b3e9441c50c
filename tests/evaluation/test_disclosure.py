"""The rule for sharing, on worked rows and on every table in the register."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.study.disclosure import Table, protect, two_digits
from mccprs.evaluation.study.tables import TABLES

QUICK = {
    "repeated_splits": {"repeats": 5},
    "refit_checks": {"permutations": 5},
    "algorithms": {"most_people": 150},
}


@pytest.fixture(scope="module")
def analysis(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    table = people[:700].assign(
        site=np.repeat(["a", "b", "c"], [347, 346, 7]), dialysis=1 + (people.index[:700] < 3)
    )
    table.to_csv(folder / "cohort.csv", index=False)
    (folder / "study.yml").write_text(
        "data: cohort.csv\npopulation: ancestry\nscores: prs\ncovariates: [site, age]\n"
        "describe: dialysis\noutcomes: event\nn_bootstrap: 20"
    )
    return Analysis(load_cohort(folder / "study.yml"), 5)


def test_the_rule_by_hand():
    table = pd.DataFrame(
        {
            "n": [103, 103, 103, 3, 103],
            "missed": np.array([12, 3, 101, 1, 0]) / [103, 103, 103, 3, 103],
        }
    )
    table = table.assign(missed_low=0.0, missed_high=1.0, auroc=0.6546, auroc_low=0.61234, secret=1)
    declared = Table(
        None, counts=("n",), rates={"missed": "n"}, statistics=("auroc",), rests_on=("n",)
    )
    shown = protect(table, declared, 5)
    np.testing.assert_array_equal(shown["n"], [105, 105, 105, np.nan, 105])
    np.testing.assert_array_equal(shown["missed"], [10 / 105, np.nan, np.nan, np.nan, 0])
    np.testing.assert_array_equal(shown["auroc"], [0.65, 0.65, 0.65, np.nan, 0.65])
    assert shown.loc[0, ["missed_low", "missed_high"]].tolist() == pytest.approx(
        stats.binomtest(10, 105).proportion_ci()
    )
    assert shown.loc[1, ["missed_low", "missed_high"]].isna().all()
    assert shown["auroc_low"][0] == 0.61
    assert shown["note"].tolist() == ["", "withheld", "withheld", "withheld", ""]
    assert "secret" not in shown


@pytest.mark.parametrize("name", TABLES)
def test_every_table_obeys_the_rule_and_drops_what_is_not_declared(analysis, name):
    declared = TABLES[name]
    leaky = replace(declared, function=lambda *a, **k: declared.function(*a, **k).assign(secret=3))
    shown = leaky.shareable(analysis, **QUICK.get(name, {}))
    assert len(shown)
    assert not [column for column in shown if column.startswith(("_", "secret"))]
    counts = shown[shown.columns.intersection(declared.counts)].fillna(0)
    assert (counts % 5 == 0).all(axis=None)
    for column in set(declared.statistics) - {"prevalence", "mean"}:
        pd.testing.assert_series_equal(shown[column], two_digits(shown[column]))
    for column, denominator in declared.rates.items():
        if column in shown and denominator in shown:
            implied = (shown[column] * shown[denominator]).dropna().round(6)
            assert (implied % 5 == 0).all()


def test_one_small_category_is_withheld_alone(analysis):
    exact, shown = analysis.table("characteristics"), TABLES["characteristics"].shareable(analysis)
    small = exact["count"].between(1, 4)
    assert small.any()
    assert shown.loc[small, ["count", "mean", "p_value"]].isna().all(axis=None)
    assert shown.loc[exact["variable"].isin(["site = a", "site = b"]), "count"].notna().all()
    assert shown.loc[exact["variable"].eq("dialysis") & exact["unusual"].gt(0), "mean"].isna().all()


def test_small_errors_and_the_tests_that_would_betray_them_are_withheld(analysis):
    exact, shown = analysis.validity(), TABLES["validity"].shareable(analysis)
    small = (exact["error_cases"] * exact["n_cases"]).round().between(1, 4)
    assert shown.loc[small, "error_cases"].isna().all()
    assert (
        shown.loc[small & (exact["interval"] == "Clopper-Pearson"), "error_cases_high"].isna().all()
    )
    assert shown["error_cases"].notna().mean() > 0.7
    assert not shown["shortfall"].str.contains("there are").any()
    checks = TABLES["downsampling_checks"].shareable(analysis).set_index("variable")["p_value"]
    assert checks.isna().to_dict() == {
        "site = a": False,
        "site = b": False,
        "site = c": True,
        "age": False,
    }


def test_a_study_with_nothing_to_hide_stays_exact(people, study_file):
    analysis = Analysis(load_cohort(study_file(people, min_count=0)))
    pd.testing.assert_frame_equal(TABLES["validity"].shareable(analysis), analysis.validity())
