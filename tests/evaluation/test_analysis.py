import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.selection import matched_selections
from mccprs.evaluation.study import predictions
from mccprs.evaluation.study.plan import Comparison
from mccprs.evaluation.study.subsets import coverage_curves

QUICK = ["-p", "outcomes", "mi", "-p", "n_bootstrap", "50"]


@pytest.fixture(scope="module")
def analysis():
    return Analysis(load_cohort("simulated", outcomes="stroke", n_bootstrap=50))


def one_comparison(analysis, train, test):
    return next(analysis.comparisons([(train, test, "stroke")]))


def test_a_student_can_redo_a_table_with_groupby(analysis):
    frame = analysis.predictions
    columns = "train test outcome model method row family y weight score p_control p_case risk"
    assert list(frame) == columns.split()
    assert (frame.dtypes[:5] == "category").all()
    assert list(frame["model"].unique()) == ["full", "covariates"]
    missed = frame.query("model == 'full' and y == 1").eval("p_case <= 0.05 + 1e-12")
    by_hand = missed.groupby([frame[key] for key in ("train", "test", "method")], sort=False).mean()
    assert_array_equal(by_hand, analysis.validity().query("alpha == 0.05")["error_cases"])
    assert_array_equal(analysis.cohort.outcomes["stroke"][frame["row"]], frame["y"])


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
    first, second = (
        one_comparison(one, "ADVANCE", "SA")[0]
        for one in (analysis, Analysis(replace(cohort, outcomes=flipped)))
    )
    for method in ("published", "recentred", "weighted"):
        assert_array_equal(*(predictions.arrays(rows, method)[0] for rows in (first, second)))


def test_cross_fitting_scores_nobody_with_a_model_that_saw_them(analysis, monkeypatch):
    comparison, fit_model, seen = (
        Comparison.of(analysis.cohort, "WB", "WB", "stroke"),
        predictions.fit_model,
        [],
    )
    sample = comparison.sample

    def remember_rows(part, parameters):
        model = fit_model(part, parameters)
        seen.append((part.X.index, model))
        return model

    monkeypatch.setattr(predictions, "fit_model", remember_rows)
    p = predictions.arrays(predictions.fit_and_predict(sample, None, [comparison])[1][0])[0]
    for rows, model in seen[1:]:
        unseen = ~sample.X.index.isin(rows)
        assert_array_equal(p[unseen], model.predict_p(sample.X.to_numpy()[unseen]))
    assert sum(len(sample.y) - len(rows) for rows, _ in seen[1:]) == len(sample.y)


def test_subsets_follow_the_ten_and_ten_rule_at_matched_coverage(analysis):
    table = analysis.discrimination().query("method != 'Everyone'")
    assert_array_equal(
        table["auroc"].notna(), table[["n_cases", "n_controls"]].min(axis="columns") >= 10
    )
    assert table.loc[table["auroc"].isna(), "note"].str.contains("ten cases").all()
    assert (table.groupby(["train", "test", "alpha"])["coverage"].nunique() == 1).all()


def test_the_lowest_evaluable_point_is_the_first(analysis):
    p, y, score = predictions.arrays(one_comparison(analysis, "ADVANCE", "AFR")[0])
    level = (
        analysis.discrimination()
        .query("train == 'ADVANCE' and test == 'AFR' and point == 'lowest evaluable'")["alpha"]
        .iloc[0]
    )

    def fewest_cases(alpha):
        return min(y[calls != 0].sum() for calls in matched_selections(p, score, alpha).values())

    assert fewest_cases(level) >= 10
    assert all(fewest_cases(alpha) < 10 for alpha in np.arange(0.05, level - 0.0005, 0.001))


def test_separated_refits_are_left_out_of_the_nri(analysis):
    rows, one = one_comparison(analysis, "ADVANCE", "SA")
    leaky = replace(one, sample=replace(one.sample, X=one.sample.X.assign(leak=one.sample.y)))
    table = coverage_curves(rows, leaky, 50).query("alpha == 0.3 and part.notna()")
    assert table.groupby("scoring")["nri"].count().to_dict() == {"out-of-sample": 6, "refit": 0}
    assert table.query("scoring == 'refit'")["note"].str.contains("separates").all()


def test_the_published_method_misses_black_cases_in_nhanes(public_data):
    table = Analysis(load_cohort("nhanes", outcomes="low_egfr_2021")).validity()
    row = table.query("test == 'Black' and method == 'published' and alpha == 0.05").iloc[0]
    assert [row.error_cases, row.error_controls] == pytest.approx([0.142, 0.029], abs=0.01)
