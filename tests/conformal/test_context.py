"""Calibration along a context: exact for the population, and near alpha within it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from mccprs import MCCPClassifier
from mccprs.cohorts.simulator import PCS, Simulator
from mccprs.conformal.conditional import calibrate_along, leave_out_along
from mccprs.conformal.context import Labelled, learners, ranked_sizes

CONTEXT = ["age", "sex", *PCS]


def clinic(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"prs": rng.normal(size=n), "age": rng.uniform(35, 85, n)})
    X["sex"] = rng.choice(["F", "M"], n)
    risk = expit(-2.4 + 0.7 * X["prs"] + 0.07 * (X["age"] - 60) + 0.5 * (X["sex"] == "M"))
    return X, (rng.random(n) < risk).to_numpy(int)


@pytest.fixture(scope="module")
def model():
    return MCCPClassifier().fit(*clinic(4000, 0))


def missed(model, X, y, alpha=0.05):
    return ~model.predict_set(X, alpha)[np.arange(len(y)), y]


def test_young_cases_are_no_longer_missed(model):
    (X, y), (new, truth) = clinic(20_000, 1), clinic(100_000, 2)
    young = (new["age"] < 50) & (truth == 1)
    assert missed(model.recalibrated(X, y), new, truth)[young].mean() > 0.3
    along = model.recalibrated(X, y, context=["age", "sex"])
    errors = (
        pd.Series(missed(along, new, truth)).groupby([truth, new["age"] // 17, new["sex"]]).mean()
    )
    assert errors.between(0.02, 0.085).all()


@pytest.mark.parametrize("cases", [20, 44, 150])
def test_the_populations_error_is_that_of_split_conformal_however_bad_the_fit(cases):
    rng, errors = np.random.default_rng(cases), []

    def people(controls, cases):
        y = np.repeat([0, 1], [controls, cases])
        context = rng.integers(5, size=(len(y), 8)) * 1.0
        return Labelled(
            rng.standard_t(2, len(y)) * np.exp(np.sin(3 * context[:, 0])) + y, y, context
        )

    new = people(300, 300)
    for _ in range(500):
        p = calibrate_along(people(150, cases), None, 0).p_values(new.scores[None], new.context)
        errors.append([np.mean(p[new.y == label, label] <= 0.05 + 1e-12) for label in (0, 1)])
        new = people(300, 300)
    ranked = ranked_sizes(np.array([150, cases])) + 1
    standard_error = np.std(errors, axis=0) / np.sqrt(len(errors))
    assert (np.abs(np.mean(errors, axis=0) - ranked // 20 / ranked) < 3.5 * standard_error).all()


@pytest.mark.parametrize("bend", [1, 3])
def test_every_fifth_of_age_and_ancestry_holds_from_200_cases(bend):
    simulator, rng = Simulator(1), np.random.default_rng(bend)
    columns = [*simulator.scores, *PCS, "sex", "age_at_diagnosis", "duration"]
    home = simulator.draw(simulator.populations["WB"], 6000, rng)
    fitted = MCCPClassifier().fit(home[columns], home["mi"].astype(int))
    pool, new = simulator.admixed(25_000, rng, bend), simulator.admixed(8000, rng, bend)
    groups = pd.get_dummies(
        pd.DataFrame(
            {
                "a": pd.qcut(new["age"], 5),
                "b": pd.qcut(new["ancestry"], 5),
                "c": new["sex"].astype(str),
            }
        )
    ).to_numpy(float)
    chance, errors, drift = np.array([1 - new["true_risk_mi"], new["true_risk_mi"]]), [], []
    for _ in range(30):
        local = pool.sample(frac=1, random_state=rng)
        local = local[: np.flatnonzero(local["mi"])[199] + 1]
        along = fitted.recalibrated(
            local[[*columns, "age"]], local["mi"].astype(int), context=CONTEXT
        )
        errors.append(
            (chance * ~along.predict_set(new[[*columns, "age"]]).T) @ groups / (chance @ groups)
        )
        drift.append(
            along.predict_proba(new[[*columns, "age"]])[:, 1] @ groups / (chance[1] @ groups)
        )
    assert np.mean(errors, axis=0).max() <= 0.075
    assert_allclose(np.mean(drift, axis=0), 1, atol=0.15)


def test_outside_the_range_nobody_loses_a_label_and_the_note_says_why(model):
    along = model.recalibrated(*clinic(3000, 1), context=["age", "sex"])
    new = pd.DataFrame({"prs": -4.0, "age": [20, 60, 60, np.nan], "sex": ["F", "F", "X", "F"]})
    with pytest.warns(UserWarning, match="unknown categories"):
        table = along.predict_table(new)
    assert table["call"].tolist() == ["uncertain", "control", "uncertain", "control"]
    assert table["note"].str[:3].tolist() == ["age", "", "sex", ""]
    assert table["risk"].isna().tolist() == [True, False, True, False]
    assert along.predict_set(new[:1]).all()


def test_a_context_need_not_be_a_predictor_and_leaves_nothing_behind(model):
    X, y = clinic(2000, 1)
    wider = X.assign(site=np.resize(list("abc"), 2000))
    along = model.recalibrated(wider, y, context=["site"])
    assert_array_equal(along.predict_p(wider), along.predict_p(wider.iloc[:, ::-1]))
    with pytest.raises(ValueError, match="site"):
        along.predict_p(X)
    assert_array_equal(
        along.recalibrated(wider, y).predict_p(X), model.recalibrated(X, y).predict_p(X)
    )
    with pytest.raises(ValueError, match="no column 'height'"):
        model.recalibrated(X, y, context=["height"])
    with pytest.raises(ValueError, match="recentred"):
        along.recentred(wider)
    assert along.predict_set(wider, delta=0.1).sum() >= along.predict_set(wider).sum()


def test_positions_serve_in_an_array(draw):
    (X, y), (local, local_y) = draw(1000), draw(1000, 1)
    named = MCCPClassifier().fit(pd.DataFrame(X, columns=list("abc")), y)
    frame = pd.DataFrame(local, columns=list("abc"))
    assert_allclose(
        MCCPClassifier().fit(X, y).recalibrated(local, local_y, context=[1]).predict_p(local),
        named.recalibrated(frame, local_y, context=["b"]).predict_p(frame),
    )


def test_a_score_that_is_only_its_context_singles_nobody_out():
    (X, y), (local, local_y) = clinic(2000, 0), clinic(2000, 1)
    fitted = MCCPClassifier(LogisticRegression()).fit(X[["age"]], y)
    along = fitted.recalibrated(local[["age"]], local_y, context=["age"])
    assert along.predict_set(X[["age"]]).all()
    assert along.predict_proba(X[["age"]])[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)


def test_leaving_out_equals_calibrating_on_the_rest_and_judges_everyone():
    rng = np.random.default_rng(0)
    y, family, context = (
        (rng.random(900) < 0.2) * 1,
        np.arange(900) // 3,
        rng.integers(9, size=(900, 1)) * 1.0,
    )
    people = Labelled(rng.normal(y + context[:, 0]), y, context, family)
    p = leave_out_along(people, None, 0)
    assert [np.mean(p[y == label, label] <= 0.2) for label in (0, 1)] == pytest.approx(
        [0.2, 0.2], abs=0.05
    )
    chosen = learners(people, 0)
    calibrator = calibrate_along(people, None, 0)
    ranked = ~np.isin(family, family[chosen])
    person = np.flatnonzero(ranked)[0]
    above = calibrator.usual.unusualness(people.scores, context)
    others = ranked & (family != family[person])
    for label, sign in enumerate((1, -1)):
        strange = sign * above[label, others & (y == label)] >= sign * above[label, person]
        assert p[person, label] == pytest.approx((strange.sum() + 1) / (len(strange) + 1))
