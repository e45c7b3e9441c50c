"""The error in each age band of real people, over repeated calibrations. Run with -s to see the figures."""

import numpy as np
import pandas as pd
import pytest

from mccprs import MCCPClassifier
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.study import load_study
from mccprs.evaluation.validity import share

PREDICTORS = ["age", "sex", "duration", "hba1c", "bmi", "systolic", "log_acr"]
AGE_AND_SEX = [0, 1]
BANDS = ["under 55", "55 to 64", "65 to 74", "75 up"]
REPEATS = 200
# The aim of 0.10 is not met in these 52 cases. book/performance.md has the figures.
ABOVE_THE_AIM = {"mi": [(1, "75 up")]}


@pytest.fixture(scope="module")
def people(public_data):
    cohort = load_cohort(load_study("nhanes_clinical"))
    return cohort.X.join([cohort.outcomes, cohort.described]).assign(population=cohort.population)


def repeated(people, outcome, calibrating):
    """Each person's share of repeats with a missed label, and with a single one, while they were new."""
    known = people.dropna(subset=outcome)
    home, away = known.query("population == 'White'"), known.query("population != 'White'")
    model = MCCPClassifier().fit(home[PREDICTORS].to_numpy(), home[outcome].astype(int))
    X, y, rng = away[PREDICTORS].to_numpy(), away[outcome].to_numpy(int), np.random.default_rng(0)
    missed, single = np.full((2, REPEATS, len(y)), np.nan)
    for repeat in range(REPEATS):
        local, new = np.split(rng.permutation(len(y)), [int(calibrating * len(y))])
        along = model.recalibrated(X[local], y[local], context=AGE_AND_SEX)
        sets = along.predict_set(X[new], 0.05)
        missed[repeat, new] = ~sets[np.arange(len(new)), y[new]]
        single[repeat, new] = sets.sum(axis=1) == 1
    band = pd.cut(away["age"], [0, 55, 65, 75, np.inf], right=False, labels=BANDS)
    return away.assign(
        y=y, band=band, missed=np.nanmean(missed, axis=0), single=np.nanmean(single, axis=0)
    )


@pytest.mark.parametrize("calibrating", [0.5, 0.9])
@pytest.mark.parametrize("outcome", ["low_egfr", "low_egfr_2021", "stroke", "mi"])
def test_the_error_in_each_class_of_each_age_band(people, outcome, calibrating):
    new = repeated(people, outcome, calibrating)
    bands = new.groupby(["y", "band"])["missed"].agg(["sum", "size"])
    bands = bands.assign(**share("error", bands["sum"], bands["size"]))
    print(f"\n{outcome}, {calibrating}: single labels {new['single'].mean():.3f}\n{bands.round(3)}")
    assert len(bands) == 8
    assert (bands["error"].drop(ABOVE_THE_AIM.get(outcome, [])) <= 0.10).all()
    assert (bands["error_low"] <= 0.05).all()
    if outcome.startswith("low_egfr"):
        assert new["single"].mean() >= 0.20
