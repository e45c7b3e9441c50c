"""A score of pure noise gains nothing, and the gain in single labels has an honest interval."""

from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from scipy.stats import binom, norm

from mccprs.conformal.pvalues import leave_out_p_values
from mccprs.conformal.risk import RiskCurve
from mccprs.evaluation.estimates import Judged
from mccprs.evaluation.single_labels import single_label_gain

ALPHA = 0.05


def gain(y, score, rival):
    p = (leave_out_p_values(one, y) for one in (score, rival))
    return single_label_gain(Judged(y), *p, ALPHA).get("single_label_gain")


def test_noise_shows_a_gain_no_more_often_than_chance_allows(tmp_path):
    benchmark = run_path(Path(__file__).parents[2] / "benchmarks/intervals.py")
    gains = benchmark["noise_studies"](5, tmp_path)
    shown = gains.groupby(["metric", "test", "method"])["shown"].agg(["sum", "size"])
    assert len(shown) == 4 * 2 * 3
    assert (shown["sum"] <= binom.ppf(0.999, shown["size"], 0.025)).all()


@pytest.mark.parametrize("levels", [1, 2, 4])
def test_breaking_ties_is_no_gain(levels):
    rng, n = np.random.default_rng(0), 100_000
    tied = rng.integers(levels, size=n).astype(float)
    y = (rng.random(n) < 0.1 + 0.1 * tied).astype(int)
    assert gain(y, tied + 0.01 * rng.normal(size=n), tied).estimate == pytest.approx(0, abs=0.01)


def test_the_interval_holds_the_gain_between_two_normal_scores():
    def single(apart):
        return ALPHA + norm.cdf(norm.ppf(ALPHA) + apart)

    rng, truth, held = np.random.default_rng(0), single(np.sqrt(2) * 0.8) - single(0.8), []
    for _ in range(400):
        y = (rng.random(2000) < 0.15).astype(int)
        clinical, genetic = rng.normal(size=(2, 2000)) + 0.8 * y
        found = gain(y, clinical + genetic, clinical)
        held.append(found.low <= truth <= found.high)
    assert 0.92 <= np.mean(held) <= 0.98


def test_too_few_cases_cannot_show_an_error_of_alpha():
    score = np.random.default_rng(0).normal(size=200)
    assert gain((np.arange(200) < 18).astype(int), score, -score) is None
    assert gain((np.arange(200) < 19).astype(int), score, score).estimate == 0


def test_rounding_in_a_constant_score_gives_everyone_one_risk():
    y = np.arange(100) % 2
    assert RiskCurve.fit(1e-16 * y, y).risk(1e-16 * y) == pytest.approx(0.5)
