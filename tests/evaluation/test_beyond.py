"""Honest evaluation, other methods, and decisions."""

import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression

from mccprs.cohorts.cohort import load_cohort
from mccprs.conformal.folds import interleaved_folds
from mccprs.conformal.logistic import with_intercept
from mccprs.conformal.risk import RiskCurve
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.decisions import call_value, net_benefit
from mccprs.evaluation.optimism import cross_validated_auroc, noise_aurocs
from mccprs.evaluation.roc import auroc, overlapping_auroc_test
from mccprs.evaluation.study.alternatives import venn_abers


@pytest.fixture(scope="module")
def analysis():
    return Analysis(load_cohort("simulated", outcomes="mi"))


@pytest.mark.parametrize(("people", "cases", "median"), [(153, 10, 0.86), (749, 35, 0.69)])
def test_a_refit_finds_signal_in_noise(people, cases, median):
    assert np.median(noise_aurocs(people, cases, 17, 300, 0)) == pytest.approx(median, abs=0.015)


def test_cross_validation_does_not():
    rng, y = np.random.default_rng(0), (np.arange(153) < 10).astype(int)
    areas = [
        cross_validated_auroc(with_intercept(rng.normal(size=(153, 17))), y, 0) for _ in range(100)
    ]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.04)


def test_the_error_of_a_difference_between_overlapping_subsets():
    rng, tests = np.random.default_rng(0), []
    for _ in range(600):
        y = rng.random(3000) < 0.2
        score = rng.normal(0.7 * y)
        tests.append(overlapping_auroc_test(y, score, abs(score) > 1.2, abs(score - 0.3) > 1.2))
    stated = np.mean([test.difference / test.z for test in tests])
    assert stated == pytest.approx(np.std([test.difference for test in tests]), rel=0.1)
    half = np.arange(3000) < 1500
    apart = overlapping_auroc_test(y, score, half, ~half)
    assert (apart.difference / apart.z) ** 2 == pytest.approx(
        sum(auroc(y[h], score[h]).auroc_variance for h in (half, ~half))
    )


def test_call_values_worked_example():
    # 100 cases: 20 called case, 5 control. 900 controls: 45 called case, 180 control.
    p = np.repeat([[0, 1], [1, 0], [1, 1]] * 2, [20, 5, 75, 45, 180, 675], axis=0).astype(float)
    y = np.repeat([1, 0], [100, 900])
    row = call_value(p, y, 0.05).iloc[0]
    assert [row.ppv, row.npv, row.wrong, row["case"], row.uncertain] == pytest.approx(
        [20 / 65, 180 / 185, 0.2, 65, 750]
    )
    rare = call_value(p, y, 0.05, prevalence=0.01).iloc[0]
    assert [rare.ppv, rare["case"]] == pytest.approx([2 / 51.5, 51.5])
    assert net_benefit(np.ones(1000, bool), y, 0.1) == pytest.approx(0)


def test_nobodys_outcome_shapes_their_own_local_risk(analysis):
    rows = analysis.predictions.query(
        "model == 'full' and train == 'ADVANCE' and test == 'AFR' and method == 'local'"
    )
    y, score = rows["y"].to_numpy(), rows["score"].to_numpy()
    fold = interleaved_folds(y, None, 0)[3]
    expected = RiskCurve.fit(score[~fold], y[~fold]).risk(score[fold])
    assert rows["risk"][fold].to_numpy() == pytest.approx(expected)


def test_interleaved_folds_keep_families_whole_and_spread_cases():
    y, family = (np.arange(400) % 20 == 0).astype(int), np.arange(400) // 4
    folds = interleaved_folds(y, family, 0)
    assert [(y[fold].sum(), len(set(family[fold]))) for fold in folds] == [(2, 10)] * 10


def test_venn_abers_is_isotonic_regression_run_twice():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=80)
    scores = rng.normal(y)
    low, high = (
        IsotonicRegression().fit(np.r_[scores, 0.3], np.r_[y, c]).predict([0.3])[0] for c in (0, 1)
    )
    assert np.ravel(venn_abers(scores, y, np.array([0.3]))) == pytest.approx(
        [high / (1 - low + high), high - low]
    )


def test_marginal_sets_miss_the_cases_that_mondrian_sets_keep(analysis):
    errors = (
        analysis.table("alternative_sets").query("test == 'WB'").set_index("method")["error_cases"]
    )
    assert errors["Marginal (MAPIE)"] > 0.15 > 0.08 > errors["Split Mondrian (crepes)"]
    assert "Raw-score tails" in errors


def test_cross_fitted_error_has_one_interval_wherever_it_is_shown(analysis):
    ends = ["error_cases_low", "error_cases_high"]
    here = analysis.table("alternative_sets").query("test == 'SA' and method == 'MCCP, local'")
    there = analysis.validity().query(
        "train == 'ADVANCE' and test == 'SA' and method == 'local' and alpha == 0.05"
    )
    assert here[ends].to_numpy() == pytest.approx(there[ends].to_numpy())


def test_validity_reports_five_methods_each_with_a_suitable_interval(analysis):
    table = (
        analysis.validity()
        .query("alpha == 0.05 and train == 'ADVANCE' and test == 'SA'")
        .set_index("method")
    )
    assert list(table.index) == ["published", "recentred", "weighted", "local", "conditional"]
    assert list(table["interval"]) == ["Clopper-Pearson"] * 3 + ["range on new people"] * 2
    assert table.loc["local", "error_cases"] <= 0.05 < table.loc["local", "error_cases_high"]
