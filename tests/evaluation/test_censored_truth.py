"""Censored studies, judged on outcomes that only the simulator knows."""

import numpy as np
import pandas as pd
import pytest

from mccprs import MCCPClassifier, outcome_at
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.event_times import HORIZON, follow
from mccprs.cohorts.simulator import Simulator
from mccprs.cohorts.study import Study
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.selection import symmetric_tails
from mccprs.figures.tables import characteristics_layout
from mccprs.scoring.fit import fit_study
from mccprs.scoring.model import Model

ALPHA, PREDICTORS = 0.1, ["prs_cad", "prs_lipids", "sex", "age"]
STUDY = Study(
    population="population",
    scores=PREDICTORS[:2],
    covariates=PREDICTORS[2:],
    outcomes=["mi"],
    time="time",
    competing="died",
    horizon=HORIZON,
    train=["Training"],
    test=["WB"],
    alpha=ALPHA,
    n_bootstrap=20,
)


@pytest.fixture(scope="module")
def pool():
    simulator = Simulator(0)
    people = simulator.draw(simulator.populations["WB"], 30_000, np.random.default_rng(0))
    return people[["population", *PREDICTORS, "true_risk_mi"]]


@pytest.fixture(scope="module")
def model(pool):
    people = follow(pool[:3000], np.random.default_rng(1), censored=0)
    return MCCPClassifier().fit(people[PREDICTORS], people["true_mi"])


def cohort_of(people, study=STUDY):
    population = np.where(np.arange(len(people)) < 1000, "Training", "WB")
    return load_cohort(study, data=people.assign(population=population))


def errors_and_bias(table, new):
    is_case = new["true_mi"] == 1
    return [
        (table["p_control"][~is_case] <= ALPHA).mean(),
        (table["p_case"][is_case] <= ALPHA).mean(),
        (table["risk"] - new["true_risk_mi"]).mean(),
    ]


def assert_level_and_risk_hold(repeats):
    mean, error = pd.DataFrame(repeats).agg(["mean", "sem"]).to_numpy()
    assert (mean[:2] <= ALPHA + 3 * error[:2]).all()
    # Calling everyone uncertain would hold the level too.
    assert (mean[:2] > ALPHA / 2).all()
    assert abs(mean[2]) < 0.01


@pytest.mark.parametrize("competing", [False, True])
def test_the_simulator_censors_as_asked_and_knows_the_truth(pool, competing):
    people = follow(pool, np.random.default_rng(0), 0.5, competing, loss_per_decade=2)
    lost = (people["event"] == 0) & (people["time"] <= HORIZON)
    assert lost.mean() == pytest.approx(0.5, abs=0.01)
    assert people["age"][lost].mean() > people["age"][~lost].mean() + 2
    assert people["died"].any() == competing
    seen = (people["mi"] == 1) & (people["time"] <= HORIZON)
    assert (seen == people["true_mi"])[~lost].all()
    assert people["true_mi"].mean() == pytest.approx(people["true_risk_mi"].mean(), abs=0.005)


@pytest.mark.parametrize("context", [[], ["sex", "age"]])
@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize("censored", [0.2, 0.5, 0.7])
def test_local_calibration_holds_the_level_and_the_risk(pool, model, censored, competing, context):
    rng, repeats = np.random.default_rng(2), []
    for _ in range(15):
        people = follow(pool[3000:].sample(5000, random_state=rng), rng, censored, competing)
        local, new = people[:2500], people[2500:]
        y, weight = outcome_at(local["time"], local["event"], HORIZON)
        fitted = model.recalibrated(local[PREDICTORS], y, sample_weight=weight, context=context)
        repeats.append(errors_and_bias(fitted.predict_table(new[PREDICTORS], ALPHA), new))
    assert_level_and_risk_hold(repeats)


@pytest.mark.parametrize("context", [(), None])
def test_a_saved_model_holds_them_too(pool, context):
    rng, repeats = np.random.default_rng(3), []
    for _ in range(10):
        people = follow(pool.sample(7000, random_state=rng), rng, 0.7, competing=True)
        cohort = cohort_of(people[:4000], STUDY.model_copy(update={"context": context}))
        saved, new = Model(fit_study(cohort, "mi")[0]), people[4000:]
        repeats.append(errors_and_bias(saved.predict_table(new), new))
    assert_level_and_risk_hold(repeats)


def test_a_censoring_model_mends_loss_that_follows_age(pool):
    people = follow(pool, np.random.default_rng(4), 0.4, loss_per_decade=2)
    ages = {}
    for name, covariates in {"plain": None, "modelled": people[["age"]]}.items():
        _, weight = outcome_at(people["time"], people["event"], HORIZON, covariates)
        ages[name] = np.average(people["age"], weights=weight) - people["age"].mean()
    assert ages["plain"] < -1
    assert abs(ages["modelled"]) < 0.2


def test_weighted_tails_are_those_of_as_many_copies():
    scores, weight = np.arange(8.0), np.array([3.0, 1, 1, 2, 2, 1, 1, 1])
    # Half of twelve copies is three from each end.
    assert symmetric_tails(scores, 4, weight).tolist() == [-1, 0, 0, 0, 0, 1, 1, 1]


def test_tables_speak_of_everyone_and_not_only_of_those_seen(pool):
    people = follow(pool[:7000], np.random.default_rng(5), 0.7)
    analysis = Analysis(cohort_of(people))
    curves = analysis.discrimination().query("point == 'curve' and scoring == 'refit'")
    coverage = curves.pivot_table("coverage", "alpha", "method")
    assert coverage["LR-SP"].tolist() == pytest.approx(coverage["MCCP"].tolist(), abs=0.002)
    seen = people[1000:].eval("mi == 1 and time <= @HORIZON").sum()
    rows, _ = characteristics_layout(analysis.table("characteristics"))
    count, risk = rows.set_index("variable").loc["mi", "group_2"].split(" seen; risk ")
    assert int(count) == seen
    assert float(risk[:-1]) / 100 == pytest.approx(people["true_risk_mi"].mean(), abs=0.02)
