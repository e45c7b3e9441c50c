import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from mccprs import MCCPClassifier
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.parameters import Parameters
from mccprs.conformal.ancestry import PCAdjuster
from mccprs.conformal.classifier import TooFewToExclude
from mccprs.conformal.planning import cases_needed, excluded_ranks, people_needed, plan
from mccprs.conformal.pvalues import Calibration, interpolated_p_values, split_p_values
from mccprs.conformal.weighted import density_ratio, weighted_p_values
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.local_rules import local_sets
from mccprs.evaluation.repeats import exceeds, summarise
from mccprs.experiments.scenarios import draw as draw_shifted
from mccprs.experiments.scenarios import run_scenarios


@pytest.fixture(scope="module")
def scenarios():
    runs = run_scenarios(Parameters(), local_cases=(10, 20, 50), repeats=25)
    summary = summarise(runs, ["scenario", "method", "local_cases"])
    return summary.assign(worst=summary[["error_cases", "error_controls"]].max(axis="columns"))


def test_local_calibration_holds_in_every_scenario_without_abstaining(scenarios):
    local = scenarios.query("method == 'local'")
    assert len(local) == 18
    assert not exceeds(local, 0.05).any()
    assert (local.query("local_cases >= 20")["coverage"] > 0.1).all()


def test_recentring_removes_two_thirds_of_the_excess_but_harms_under_prevalence(scenarios):
    excess = scenarios.query("local_cases == 0").set_index(["scenario", "method"])["worst"] - 0.05
    assert excess["All at once", "recentred"] < excess["All at once", "published"] / 3
    assert excess["Prevalence rises", "published"] < 0.005 < excess["Prevalence rises", "recentred"]


def test_local_calibration_holds_in_every_nhanes_cell(public_data):
    halves = Analysis(load_cohort("nhanes")).repeated_splits(200)
    local = halves.query("method == 'local'")
    assert len(local) == 16
    assert not exceeds(local, 0.05).any()
    assert exceeds(halves.query("method == 'published'"), 0.05).any()


def test_recentring_undoes_a_pure_shift(draw):
    model, X = MCCPClassifier().fit(*draw(4000)), draw(4000, 1)[0]
    assert_allclose(model.recentred(2 * X - 3).predict_p(2 * X - 3), model.predict_p(X), atol=0.04)
    assert model.recentred(X).predict_table(X)["risk"].isna().all()


@pytest.mark.parametrize("combine", ["pooled", "mean"])
def test_equal_weights_give_the_plain_p_values(draw, combine):
    model, X = MCCPClassifier(combine=combine).fit(*draw(500)), draw(50, 1)[0]
    weighted = weighted_p_values(model, X, np.full(500, 3.0), np.full(50, 3.0))
    assert_allclose(weighted.p, model.predict_p(X))
    assert_allclose(weighted.effective_size, model.calibrator_.sizes)


def test_weighting_repairs_covariate_shift_and_abstains_without_overlap(draw):
    (X, y), (pool, pool_y) = draw(20_000), draw(200_000, 1)
    kept = np.random.default_rng(2).random(len(pool)) < stats.norm.cdf(-1 - pool[:, 0])
    model, new, is_case = MCCPClassifier().fit(X, y), pool[kept], pool_y[kept] == 1
    assert np.mean(model.predict_p(new)[is_case, 1] <= 0.1) > 0.25
    weighted = weighted_p_values(model, new, *density_ratio(X, new))
    assert np.mean(weighted.p[is_case, 1] <= 0.1) == pytest.approx(0.1, abs=0.04)
    far = new[:500] + 12
    assert weighted_p_values(model, far, *density_ratio(X, far)).p.min() > 0.5


@pytest.mark.parametrize(("n", "delta"), [(19, None), (52, None), (45, 0.1), (200, 0.1)])
def test_the_planner_matches_simulation(n, delta):
    # With uniform scores, the k-th smallest calibration score is the error on new people.
    errors = np.sort(np.random.default_rng(0).random((40_000, n)))[
        :, excluded_ranks(n, 0.05, delta) - 1
    ]
    observed = [errors.mean(), *np.quantile(errors, [0.025, 0.975]), np.mean(errors > 0.05)]
    assert_allclose(plan(n, 0.05, delta).iloc[0, 1:], observed, rtol=0.06)


@given(st.floats(0.01, 0.5), st.none() | st.floats(0.01, 0.5))
def test_cases_needed_is_the_first_size_that_excludes(alpha, delta):
    n = cases_needed(alpha, delta)
    assert excluded_ranks([n - 1, n], alpha, delta).clip(max=1).tolist() == [0, 1]


def test_delta_needs_45_cases_and_separate_calibration_people(draw):
    model, X, low = MCCPClassifier().fit(*draw(1000)), draw(500, 1)[0], [[-9, 0, 0]]
    assert not model.recalibrated(X, np.arange(500) < 45).predict_set(low, 0.05, delta=0.1)[0, 1]
    with pytest.warns(TooFewToExclude, match="needs 45"):
        assert model.recalibrated(X, np.arange(500) < 44).predict_set(low, 0.05, delta=0.1)[0, 1]
    with pytest.raises(ValueError, match="recalibrated"):
        model.predict_set(low, 0.05, delta=0.1)


def test_each_class_gets_its_own_alpha(draw):
    X, y = draw(40_000, 1)
    sets = MCCPClassifier().fit(*draw(10_000)).predict_set(X, {"control": 0.3, "case": 0.02})
    assert [1 - sets[y == c, c].mean() for c in (0, 1)] == pytest.approx([0.3, 0.02], abs=0.015)


def test_interpolation_runs_between_the_ranks():
    scores, y, new = [0, 10, 20, 0, 10, 20], [0, 0, 0, 1, 1, 1], np.array([-1, 10, 12.5])
    p = interpolated_p_values(Calibration.from_scores(scores, y), new)
    assert_allclose(4 * p, [[4, 1], [2, 2], [1.75, 2.25]])
    assert (p <= split_p_values(scores, y, new)).all()


def test_trimming_spends_all_of_alpha_and_interpolation_no_more():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 30)
    new = stats.norm.ppf((np.arange(500) + 0.5) / 500)
    draws = [local_sets(rng.normal(size=60), y, new, 0.05) for _ in range(2500)]
    error = {name: np.mean([1 - sets[name][:, 1].mean() for sets in draws]) for name in draws[0]}
    assert [error["local"], error["local, trimmed"]] == pytest.approx([1 / 31, 0.05], abs=0.003)
    assert 0.042 < error["local, interpolated"] < 0.05


def test_pc_adjustment_evens_mean_and_variance_in_new_people():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=20_000)
    people = pd.DataFrame(
        {"prs": 1e-4 * rng.normal(5 * group, 1 + group), "PC1": rng.normal(group, 0.01), "age": 1}
    )
    adjusted = PCAdjuster(["prs"], ["PC1"]).fit(people[:10_000]).transform(people[10_000:])
    assert list(adjusted) == ["prs", "age"]
    assert_allclose(
        adjusted["prs"].groupby(group[10_000:]).agg(["mean", "std"]), [[0, 1], [0, 1]], atol=0.06
    )


def test_trimming_a_sorted_file_spends_all_of_alpha_and_keeps_the_risk(draw):
    model, (X, y) = MCCPClassifier().fit(*draw(1000)), draw(60_000, 1)
    order = np.argsort(model.mean_score(X))
    X, y, rng, errors = X[order], y[order], np.random.default_rng(0), []
    cases, controls = np.flatnonzero(y == 1), np.flatnonzero(y == 0)
    for _ in range(300):
        rows = np.sort(np.r_[rng.choice(cases, 30, False), rng.choice(controls, 50, False)])
        trimmed = model.recalibrated(X[rows], y[rows], trim_for=0.05)
        errors.append(np.mean(~trimmed.predict_set(X[cases[::20]], 0.05)[:, 1]))
    # Untrimmed it is 1/31, and so it is for the first 19 of a sorted file. The SE is 0.003.
    assert np.mean(errors) == pytest.approx(0.05, abs=0.009)
    assert_allclose(
        trimmed.predict_proba(X[:9]), model.recalibrated(X[rows], y[rows]).predict_proba(X[:9])
    )
    with pytest.raises(ValueError, match="trim_for cannot"):
        model.recalibrated(X, y, trim_for=0.05, context=[0])


@pytest.mark.parametrize(("alpha", "delta"), [(0.05, None), (0.01, None), (0.02, 0.1)])
def test_cases_needed_along_a_context_are_just_enough(draw, alpha, delta):
    model, X = MCCPClassifier().fit(*draw(1000)), draw(2000, 1)[0]
    n, low = cases_needed(alpha, delta, context=True), [[-30, 0, 0]]
    enough, short = (model.recalibrated(X, np.arange(2000) < k, context=[2]) for k in (n, n - 1))
    assert not enough.predict_set(low, alpha, delta)[0, 1]
    with pytest.warns(TooFewToExclude):
        assert short.predict_set(low, alpha, delta)[0, 1]


@given(st.integers(1, 500), st.floats(0.002, 0.9))
def test_people_needed_is_the_first_size_that_is_sure_enough(cases, prevalence):
    n = people_needed(cases, prevalence)
    short, enough = stats.binom.sf(cases - 1, [n - 1, n], prevalence)
    assert short - 1e-9 < 0.9 <= enough + 1e-9


def test_a_rise_in_prevalence_leaves_each_class_as_it_was():
    rng = np.random.default_rng(0)
    (home, _), (away, risk) = (
        draw_shifted(0, kind, 1.0, 200_000, rng) for kind in ("none", "prevalence")
    )
    assert [away.y.mean(), risk.mean()] == pytest.approx([3 * home.y.mean()] * 2, rel=0.03)
    means = [(one.X / home.X.std()).groupby(one.y).mean() for one in (home, away)]
    assert_allclose(*means, atol=0.04)
