"""No result claims more than is known: about relatives, prevalence, or what a calibration can do."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.decisions import net_benefit
from mccprs.evaluation.nri import nri
from mccprs.evaluation.roc import paired_auroc_test
from mccprs.evaluation.study import alternatives
from mccprs.evaluation.thresholds import call_metrics, youden_metrics
from mccprs.evaluation.validity import validity_table


def widths(table):
    names = [name.removesuffix("_high") for name in table if name.endswith("_high")]
    return pd.Series(
        {name: (table[f"{name}_high"] - table[f"{name}_low"]).median() for name in names}
    )


def test_ten_copies_of_each_patient_narrow_no_interval(people, study_file):
    once = people.assign(patient=people["id"])
    copies = pd.concat([once] * 10, ignore_index=True).assign(id=range(15_000))
    single, repeated = (
        Analysis(load_cohort(study_file(table, family="patient", test=["South East"], alpha=0.2)))
        for table in (once, copies)
    )
    for name in (
        "validity",
        "call_values",
        "probability_errors",
        "discrimination",
        "reclassification",
        "method_gaps",
        "refit_checks",
    ):
        options = {"permutations": 30} if name == "refit_checks" else {}
        first, second = (one.table(name, **options) for one in (single, repeated))
        if name == "reclassification":
            first, second = (table.query("people == 'either'") for table in (first, second))
        ratio = (widths(second) / widths(first)).dropna()
        assert len(ratio)
        assert ratio.between(0.7, 1.5).all(), (name, ratio)
    p_values = (one.table("characteristics")["p_value"] for one in (single, repeated))
    pd.testing.assert_series_equal(*p_values)


def test_intervals_cover_among_relatives():
    rng, family, held = np.random.default_rng(0), np.arange(1200) // 6, []
    for _ in range(300):
        shared = rng.normal(size=(3, 200))[:, family]
        y = shared[0] + 0.5 * rng.normal(size=1200) > 0.5
        score, other = 0.8 * shared[1:] + 0.6 * rng.normal(size=(2, 1200)) + y
        p = np.column_stack([ndtr(-score), ndtr(score - 1)])
        errors = validity_table(p, y, 0.2, family).iloc[0]
        rates = call_metrics(y, score > 0.5, 200, 0, family)
        moves = nri(y, score > 0.5, other > 0.5, 200, 0, family)[2]
        test = paired_auroc_test(y, score, other, family)
        held.append(
            [
                errors.error_cases_low <= 0.2 <= errors.error_cases_high,
                rates["recall_low"] <= ndtr(0.5) <= rates["recall_high"],
                moves["nri_low"] <= 0 <= moves["nri_high"],
                test.p_value > 0.05,
            ]
        )
    assert np.mean(held, axis=0) == pytest.approx([0.95] * 4, abs=0.035)


@pytest.mark.parametrize("how", ["declared", "balanced"])
def test_without_a_prevalence_nothing_is_given_on_the_samples_scale(people, study_file, how):
    table = people if how == "declared" else people.groupby(["ancestry", "event"]).head(100)
    keys = {"case_control": True} if how == "declared" else {}
    analysis = Analysis(load_cohort(study_file(table, **keys)))
    for name, columns in {
        "call_values": ["ppv", "npv", "ppv_high", "wrong", "case", "prevalence"],
        "decision_curves": ["net_benefit"],
        "discrimination": ["ppv", "npv", "npv_low"],
    }.items():
        result = analysis.table(name)
        assert result[columns].isna().all(axis=None)
        assert (result["note"] != "").all()
    assert analysis.predictions["risk"].isna().all()
    assert analysis.discrimination()["recall"].notna().any()


def test_a_stated_prevalence_moves_ppv_by_bayes_rule(people, study_file):
    study = study_file(people, test=["South East"], prevalence={"South East": 0.02})
    analysis = Analysis(load_cohort(study))
    row = (
        analysis.discrimination()
        .query("point == 'high coverage' and scoring == 'out-of-sample'")
        .iloc[0]
    )
    whole = people.query("ancestry != 'North'")["event"]
    found = 0.02 * row.cases_called_case / whole.sum()
    assert row.ppv == pytest.approx(
        found / (found + 0.98 * row.controls_called_case / (1 - whole).sum())
    )


@pytest.mark.parametrize("cases", [18, 20, 23, 24, 40])
def test_check_and_evaluate_see_the_same_shortfall(people, study_file, cli, cases):
    few = people.drop(people.query("event == 1").index[cases:])
    study = study_file(few, population=None, train=None, test=None)
    row = (
        Analysis(load_cohort(study)).validity().query("alpha == 0.05 and method == 'local'").iloc[0]
    )
    report = cli("check", study)
    assert bool(row.shortfall) == (cases < 24) == ("never excluded" in report)
    assert row.shortfall in report


def test_local_calls_have_one_interval_and_brier_scores_say_what_they_are(people, study_file):
    analysis, ends = (
        Analysis(load_cohort(study_file(people))),
        ["interval", "error_cases_low", "error_cases_high"],
    )
    calls = analysis.call_values().query("method == 'local'")
    errors = analysis.validity().query("method == 'local' and alpha == 0.05")
    assert calls[ends].to_numpy().tolist() == errors[ends].to_numpy().tolist()
    scored = analysis.discrimination()
    assert (scored.loc[scored["brier"].isna(), "note"] != "").all()
    assert scored.query("scoring == 'out-of-sample'")["brier_from"].str.contains("balanced").all()


def test_in_its_own_population_mccp_trains_on_the_same_people_as_its_rivals(
    people, study_file, monkeypatch, tmp_path
):
    monkeypatch.setenv("MCCPRS_CACHE", str(tmp_path / "empty"))
    sizes, fit = [], alternatives.fit_model
    monkeypatch.setattr(
        alternatives, "fit_model", lambda one, study: sizes.append(len(one.y)) or fit(one, study)
    )
    table = Analysis(load_cohort(study_file(people, test=["North"]))).table("alternative_sets")
    tested = set(table["n_cases"] + table["n_controls"])
    assert [size + sizes[0] for size in tested] == [(people["ancestry"] == "North").sum()]


@pytest.mark.parametrize("threshold", [1, 10, -0.1, np.nan])
def test_a_threshold_is_a_risk(threshold):
    with pytest.raises(ValueError, match="threshold"):
        net_benefit(np.array([True, False]), np.array([1, 0]), threshold)


@pytest.mark.parametrize("low", [1.0, 0.1, -3.0, 0.0, np.nextafter(1.0, 2)])
def test_youdens_threshold_gives_its_rates_between_adjacent_floats(low):
    scores = np.array([low, low, np.nextafter(low, 9)])
    best = youden_metrics([0, 0, 1], scores, 0)
    assert (scores >= best["threshold"]).tolist() == [False, False, True]
    assert best["specificity"] == best["recall"] == 1
