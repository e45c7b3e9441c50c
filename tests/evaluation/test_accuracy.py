"""A risk's report against R (survival, riskRegression, pROC), and its intervals in simulation."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from mccprs import outcome_at
from mccprs.conformal.censoring import HorizonTooFar
from mccprs.evaluation.accuracy import Forecast, accuracy, accuracy_at
from mccprs.evaluation.association import hazard_ratios, odds_ratios
from mccprs.evaluation.design import STRANGERS, Design
from mccprs.evaluation.estimates import Judged
from mccprs.evaluation.roc import Z

REFERENCE = Path(__file__).parents[1] / "reference" / "follow_up"


@pytest.fixture(params=["continuous", "tied"])
def reference(request):
    path = REFERENCE / request.param
    return pd.read_csv(f"{path}.csv"), json.loads(Path(f"{path}.json").read_text())


def error(estimate):
    return (estimate.high - estimate.low) / (2 * Z)


@pytest.mark.parametrize("part", ["any_event", "competing"])
def test_risk_auc_and_brier_equal_risk_regression(reference, part):
    people, r = reference[0], reference[1][part]
    event = people["event"] if part == "competing" else people["event"].clip(upper=1)
    for i, column in enumerate(["risk", "risk_clinical"]):
        ours = accuracy_at(people["time"], event, 10, people[column]).loc[
            ["observed", "auroc", "brier"]
        ]
        assert_allclose(
            ours["estimate"], [r["risk"], r["auc"][i], r["brier"][i]], atol=1e-9, rtol=0
        )
        assert_allclose(error(ours), [r["risk_se"], r["auc_se"][i], r["brier_se"][i]], rtol=0.02)
    y, weight = outcome_at(people["time"], event, 10)
    judged = Judged.of(y[weight > 0], Design(None, weight[weight > 0]), None, kaplan_meier=True)
    full, clinical = (
        Forecast(judged, x, x) for x in people[weight > 0][["risk", "risk_clinical"]].to_numpy().T
    )
    gain = full.gains(clinical, 0.2)["auroc_gain"]
    assert gain.estimate == pytest.approx(r["auc_gain"], abs=1e-9)
    assert error(gain) == pytest.approx(r["auc_gain_se"], rel=0.02)


def test_a_yes_no_outcome_equals_glm(reference):
    people, r = reference[0], reference[1]["binary"]
    ours = accuracy(people["y"], people["risk"])
    value, errors = ours["estimate"], error(ours)
    found = odds_ratios(
        people["y"].to_numpy(),
        people[["prs"]].to_numpy(),
        people[["age", "sex"]].to_numpy(float),
        STRANGERS,
    )[0]
    log_odds = found["odds_ratio_per_sd"].through(np.log)
    assert {
        "calibration_slope": value["calibration_slope"],
        "slope_se": errors["calibration_slope"],
        "calibration_intercept": value["calibration_intercept"],
        "intercept_se": errors["calibration_intercept"],
        "observed_over_expected": value["observed"] / value["predicted"],
        "auc": value["auroc"],
        "brier": value["brier"],
        "log_or_per_sd": log_odds.estimate,
        "log_or_se": error(log_odds),
        "likelihood_ratio": found["likelihood_ratio"].estimate,
    } == pytest.approx(r, abs=1e-6)


def test_the_hazard_ratio_equals_coxph(reference):
    people, r = reference[0], reference[1]["competing"]
    columns = people[["prs"]].to_numpy(), people[["age", "sex"]].to_numpy(float)
    found = hazard_ratios(
        people["time"].to_numpy(), people["event"].to_numpy() == 1, *columns, STRANGERS
    )
    ours = found[0]["hazard_ratio_per_sd"].through(np.log)
    assert [ours.estimate, error(ours)] == pytest.approx(
        [r["log_hr_per_sd"], r["log_hr_se"]], abs=1e-6
    )


def test_the_largest_horizon_that_is_named_works(reference):
    time, event = reference[0]["time"], reference[0]["event"]
    with pytest.raises(HorizonTooFar, match="largest") as refusal:
        outcome_at(time, event, 1000)
    _, weight = outcome_at(time, event, refusal.value.largest)
    assert weight.mean() == pytest.approx(1)
    with pytest.raises(HorizonTooFar):
        outcome_at(time, event, refusal.value.largest * 1.02)


def test_a_risk_is_judged_as_it_stands():
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(-3, 0.7, 40_000)).clip(max=1 / 3)
    y = rng.random(len(risk)) < risk
    tripled, reversed_ = (
        accuracy(y, one)["estimate"] for one in (3 * risk, expit(-6 - logit(risk)))
    )
    assert tripled["predicted"] / tripled["observed"] == pytest.approx(3, rel=0.05)
    assert reversed_["auroc"] == pytest.approx(1 - tripled["auroc"])
    assert reversed_["calibration_slope"] == pytest.approx(-1, abs=0.1)


@pytest.mark.parametrize("risk", [[0.1] * 19, [10, 20] * 10, [np.nan, 0.1] * 10])
def test_a_risk_must_be_a_probability_for_everyone(risk):
    with pytest.raises(ValueError, match="probability"):
        accuracy([0, 1] * 10, risk)


def test_the_smooth_curve_finds_a_bend():
    rng = np.random.default_rng(0)
    x = rng.normal(-1.5, 1, 50_000)

    def truth(x):
        return expit(x + 0.15 * (x + 1.5) ** 2)

    y = (rng.random(len(x)) < truth(x)).astype(int)
    curve = Forecast(Judged(y), expit(x), x).curve()
    assert_allclose(curve["observed"], truth(logit(curve["predicted"])), atol=0.025)
