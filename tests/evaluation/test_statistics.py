from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from mccprs.conformal.logistic import fit_logistic, with_intercept
from mccprs.evaluation.downsampling import downsample
from mccprs.evaluation.nri import nri
from mccprs.evaluation.roc import auroc
from mccprs.evaluation.selection import symmetric_tails
from mccprs.evaluation.thresholds import _resampled_best_cuts, call_metrics, youden_metrics
from mccprs.evaluation.validity import exact_interval

tied_scores = st.lists(st.integers(0, 6), min_size=1, max_size=20)


@given(tied_scores, tied_scores)
def test_auroc_and_youden_agree_with_scikit_learn(cases, controls):
    y, scores = [1] * len(cases) + [0] * len(controls), cases + controls
    assert auroc(y, scores).auroc == pytest.approx(roc_auc_score(y, scores))
    false, true, _ = roc_curve(y, scores)
    best = youden_metrics(y, scores, 0)
    assert best["recall"] + best["specificity"] - 1 == pytest.approx((true - false).max())
    assert np.mean(np.array(cases) >= best["threshold"]) == best["recall"]


def test_a_backwards_score_is_not_turned_round():
    assert auroc([0, 0, 1, 1], [4, 2, 3, 1]).auroc == 0.25


@pytest.mark.parametrize("prevalence", [0.04, 0.4])
def test_resampling_counts_gives_the_intervals_of_resampling_rows(prevalence):
    rng = np.random.default_rng(0)
    y = rng.random(1500) < prevalence
    scores, draws = rng.normal(y * 1.0), []
    for _ in range(1500):
        rows = np.r_[
            rng.choice(np.flatnonzero(y), y.sum()), rng.choice(np.flatnonzero(~y), (~y).sum())
        ]
        false, true, _ = roc_curve(y[rows], scores[rows])
        best = (true - false).argmax()
        draws.append([true[best], 1 - false[best]])
    ours = youden_metrics(y, scores, 4000)
    ends = [
        [ours[f"{name}_{end}"] for name in ("recall", "specificity")] for end in ("low", "high")
    ]
    assert_allclose(ends, np.quantile(draws, [0.025, 0.975], axis=0), atol=0.03)


def test_the_pruned_bootstrap_has_the_exact_distribution_on_a_small_sample():
    cases, controls = [1, 3, 5, 7], [0, 2, 4, 4.5, 6]
    # Every possible resample of each class, as its positives at each cut.
    above = [
        (np.array(list(product(group, repeat=len(group))))[:, :, None] >= cases).sum(axis=1)
        for group in (cases, controls)
    ]
    exact = Counter((5 * above[0][:, None] - 4 * above[1]).max(axis=2).ravel().tolist())
    cuts = np.array([0, 1, 2, 3, 4]), np.array([0, 0, 1, 3, 4])
    hits, alarms = _resampled_best_cuts(*cuts, 5, (4, 5), 100_000, np.random.default_rng(0))
    ours = Counter((5 * hits - 4 * alarms).tolist())
    assert {j: n / 100_000 for j, n in ours.items()} == pytest.approx(
        {j: n / exact.total() for j, n in exact.items()}, abs=0.006
    )


def test_rates_of_fixed_calls():
    result = call_metrics(
        [1] * 100 + [0] * 400, np.repeat([1, 0, 1, 0], [80, 20, 120, 280]) == 1, 20_000
    )
    assert [result[name] for name in ("ppv", "npv", "recall")] == pytest.approx(
        [0.4, 280 / 300, 0.8]
    )
    assert [result["recall_low"], result["recall_high"]] == pytest.approx(
        stats.binom.ppf([0.025, 0.975], 100, 0.8) / 100
    )


def test_nri_worked_example():
    # Of 100 cases 30 go up and 10 down; of 200 controls 20 go up and 10 down.
    moves = np.repeat([1, -1, 0, 1, -1, 0], [30, 10, 60, 20, 10, 170])
    event, non_event, total = nri(np.repeat([1, 0], [100, 200]), moves, np.zeros(300), 20_000)
    assert [event["nri"], non_event["nri"], total["nri"]] == pytest.approx([0.2, -0.05, 0.15])
    error = np.sqrt((0.4 - 0.2**2) / 100 + (0.15 - 0.05**2) / 200)
    assert [total["nri_low"], total["nri_high"]] == pytest.approx(
        [0.15 - 1.96 * error, 0.15 + 1.96 * error], abs=0.01
    )
    assert total["p_value"] == pytest.approx(2 * stats.norm.sf(0.15 / error), abs=0.01)


def test_ten_out_of_ten_is_not_certainty():
    y = np.repeat([1, 0], [10, 500])
    assert call_metrics(y, np.arange(510) < 200)["recall_low"] == pytest.approx(0.025**0.1)
    assert youden_metrics(y, -np.arange(510))["recall_low"] == pytest.approx(0.025**0.1)
    event = nri(y, np.zeros(510), np.zeros(510))[0]
    assert event["nri_low"] < 0 < event["nri_high"]


def test_no_movement_has_p_one():
    assert [row["p_value"] for row in nri([0, 1], [1, 0], [1, 0])] == [1, 1, 1]


@given(st.integers(0, 101))
def test_tails_are_symmetric_and_match_the_coverage(n):
    calls = symmetric_tails(np.random.default_rng(0).normal(size=101), n)
    assert np.count_nonzero(calls) == n
    assert calls.sum() == n % 2


def test_tails_treat_equal_scores_alike():
    assert symmetric_tails(np.array([0.0, 0, 0, 1, 1, 2, 2, 2]), 4).tolist() == [
        -1,
        -1,
        -1,
        0,
        0,
        1,
        1,
        1,
    ]


@pytest.mark.parametrize("count", [0, 3, 40])
def test_exact_interval_matches_scipy(count):
    assert_allclose(
        exact_interval(count, 40), stats.binomtest(count, 40).proportion_ci(), atol=1e-9
    )


def test_separation_is_reported_and_collinear_columns_are_not():
    x = np.arange(10.0)
    assert fit_logistic(with_intercept(x), x > 4).separated
    y = [0, 0, 1, 0, 0, 1, 0, 1, 1, 1]
    twice = fit_logistic(with_intercept(np.c_[x, x]), y)
    assert not twice.separated
    assert_allclose(twice.scores, fit_logistic(with_intercept(x), y).scores, atol=1e-7)


def test_downsampling_keeps_the_share_of_cases_and_repeats_nobody():
    y = np.repeat([0, 1], [16_000, 1574])
    rows = downsample(y, 749, seed=3)
    assert (len(set(rows)), y[rows].sum()) == (749, 67)
