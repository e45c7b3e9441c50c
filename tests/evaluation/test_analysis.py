import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation import cells
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.selection import matched_selections

QUICK = ["-p", "outcomes", "mi", "-p", "n_bootstrap", "50"]


@pytest.fixture(scope="module")
def analysis():
    return Analysis(load_cohort("simulated", outcomes="stroke", n_bootstrap=50))


def test_evaluate_writes_the_same_tables_with_any_number_of_workers(cli, tmp_path, monkeypatch):
    for jobs in "12":
        monkeypatch.setenv("MCCPRS_JOBS", "1")
        monkeypatch.setenv("MCCPRS_CACHE", str(tmp_path / f"cache{jobs}"))
        cli(
            "evaluate",
            "simulated",
            "--out",
            tmp_path / jobs,
            "--jobs",
            jobs,
            "-p",
            "alpha",
            "0.125",
            *QUICK,
        )
    for path in (tmp_path / "1").iterdir():
        assert path.read_bytes() == (tmp_path / "2" / path.name).read_bytes()
    validity = pd.read_csv(tmp_path / "1" / "validity.csv")
    promised = "train test outcome method combine alpha n_cases n_controls"
    promised += " error_cases error_controls miscoverage coverage"
    assert set(promised.split()) <= set(validity.columns)
    assert 0.125 in set(validity["alpha"])
    assert json.loads((tmp_path / "1" / "run.json").read_text())["parameters"]["alpha"] == 0.125


def test_a_test_population_is_scored_without_its_outcomes(analysis):
    cohort = analysis.cohort
    flipped = cohort.outcomes.mask(cohort.population == "SA", 1 - cohort.outcomes, axis="index")
    other = Analysis(replace(cohort, outcomes=flipped)).cell("ADVANCE", "SA", "stroke")
    for method in ("published", "recentred", "weighted"):
        assert_array_equal(other.p[method], analysis.cell("ADVANCE", "SA", "stroke").p[method])


def test_cross_fitting_scores_nobody_with_a_model_that_saw_them(analysis, monkeypatch):
    sample, fit_model, seen = analysis.cohort.labelled("SA", "stroke"), cells.fit_model, []

    def remember_rows(part, parameters):
        model = fit_model(part, parameters)
        seen.append((part.X.index, model))
        return model

    monkeypatch.setattr(cells, "fit_model", remember_rows)
    _, (cell,) = cells.fit_and_predict(
        "SA", "stroke", sample, {"SA": sample}, analysis.study.parameters
    )
    for rows, model in seen[1:]:
        unseen = ~sample.X.index.isin(rows)
        assert_array_equal(
            cell.p["published"][unseen], model.predict_p(sample.X.to_numpy()[unseen])
        )
    assert sum(len(sample.y) - len(rows) for rows, _ in seen[1:]) == len(sample.y)


def test_subsets_follow_the_ten_and_ten_rule_at_matched_coverage(analysis):
    table = analysis.discrimination().query("method != 'Everyone'")
    assert_array_equal(
        table["auroc"].notna(), table[["n_cases", "n_controls"]].min(axis="columns") >= 10
    )
    assert table.loc[table["auroc"].isna(), "note"].str.contains("ten cases").all()
    assert (table.groupby(["train", "test", "alpha"])["coverage"].nunique() == 1).all()


def test_the_lowest_evaluable_point_is_the_first(analysis):
    cell = analysis.cell("ADVANCE", "AFR", "stroke")
    level = (
        analysis.discrimination()
        .query("train == 'ADVANCE' and test == 'AFR' and point == 'lowest evaluable'")["alpha"]
        .iloc[0]
    )

    def fewest_cases(alpha):
        return min(
            cell.y[calls != 0].sum()
            for calls in matched_selections(cell.p["published"], cell.score, alpha).values()
        )

    assert fewest_cases(level) >= 10
    assert all(fewest_cases(alpha) < 10 for alpha in np.arange(0.05, level - 0.0005, 0.001))


def test_separated_refits_are_left_out_of_the_nri(analysis):
    from mccprs.evaluation.subsets import compare_at

    cell = analysis.cell("ADVANCE", "SA", "stroke")
    leaky = replace(cell, sample=replace(cell.sample, X=cell.sample.X.assign(leak=cell.y)))
    table = compare_at(leaky, [("curve", 0.3)], 50, 0).reclassification
    assert table.groupby("scoring")["nri"].count().to_dict() == {"out-of-sample": 6, "refit": 0}
    assert table.query("scoring == 'refit'")["note"].str.contains("separates").all()


def test_the_published_method_misses_black_cases_in_nhanes(public_data):
    table = Analysis(load_cohort("nhanes", outcomes="low_egfr_2021")).validity()
    row = table.query("test == 'Black' and method == 'published' and alpha == 0.05").iloc[0]
    assert [row.error_cases, row.error_controls] == pytest.approx([0.142, 0.029], abs=0.01)
