"""How often the 95% intervals of performance.csv hold the truth, and how often noise shows a gain.

Both in simulation. Prints Markdown tables. The arguments are the numbers of studies behind each.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit, ndtr

from mccprs import outcome_at
from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation.accuracy import Forecast
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.association import hazard_ratios, odds_ratios
from mccprs.evaluation.design import Design
from mccprs.evaluation.estimates import Judged

PEOPLE, EVERYONE = 2000, 2_000_000
DESIGNS = ("strangers", "relatives", "censored", "censored relatives", "case-control")
# What a score of noise is added to. Without it, all but the first leave many people tied: the second
# does so once it is calibrated along age and sex.
COVARIATES = (["age", "sex", "pressure"], ["age", "sex"], ["sex", "smoker"], [])


def draw(n, rng, family_size=1):
    """Relatives share most of what makes them ill, and each alone is like any stranger."""
    family = np.arange(n) // family_size

    def shared():
        return 0.8 * rng.standard_normal(n)[family] + 0.6 * rng.standard_normal(n)

    age, score = shared(), shared()
    time = -np.log(ndtr(shared())) / np.exp(-1.9 + 0.6 * age + 0.4 * score)
    return family, time, age, score


def estimates(people, age, score):
    """For a risk that is a little off, against one without the score."""
    risk, clinical = expit(-1.7 + 0.8 * age + 0.5 * score), expit(-1.7 + 0.6 * age)
    full = Forecast(people, risk, risk)
    return full.measures() | full.gains(Forecast(people, clinical, clinical), 0.2)


def ratio(time, event, timed, age, score, design):
    if timed:
        return hazard_ratios(time, event, score[:, None], age[:, None], design)[0]
    found = odds_ratios((time <= 1).astype(int), score[:, None], age[:, None], design)[0]
    return {"odds_ratio_per_sd": found["odds_ratio_per_sd"]}


def truth(rng, n=EVERYONE):
    _, time, age, score = draw(n, rng)
    found = estimates(Judged((time <= 1).astype(int)), age, score) | ratio(
        time, None, False, age, score, Design()
    )
    return {name: one.estimate for name, one in found.items()} | {
        "hazard_ratio_per_sd": np.exp(0.4)
    }


def one_study(name, true, rng):
    family, time, age, score = draw(
        PEOPLE * (2 if name == "case-control" else 1), rng, 4 if "relatives" in name else 1
    )
    family = family if "relatives" in name else None
    y, weight, rows, prevalence, timed = (
        (time <= 1).astype(int),
        None,
        slice(None),
        None,
        "censored" in name,
    )
    if name == "case-control":
        rows, prevalence = (
            np.r_[np.flatnonzero(y)[:400], np.flatnonzero(y == 0)[:400]],
            true["observed"],
        )
        found = {}
    else:
        leaves = rng.exponential(1.5, len(y)) if timed else np.inf
        time, event = np.minimum(time, leaves), time <= leaves
        found = ratio(time, event, timed, age, score, Design(family))
    if timed:
        y, weight = outcome_at(time, event, 1)
        rows = weight > 0
    people = Judged.of(
        y[rows], Design(family, weight).take(np.arange(len(y))[rows]), prevalence, kaplan_meier=True
    )
    found |= estimates(people, age[rows], score[rows])
    if prevalence:
        del found["observed"]
    return {metric: one.low <= true[metric] <= one.high for metric, one in found.items()}


def coverage(repeats, everyone=EVERYONE, designs=DESIGNS):
    rng = np.random.default_rng(0)
    true = truth(rng, everyone)
    return pd.DataFrame(
        {
            name: pd.DataFrame([one_study(name, true, rng) for _ in range(repeats)]).mean()
            for name in designs
        }
    )


def gains_of_noise(covariates, folder, rng, n=2000):
    """One study, from its files to its table, with a score that has nothing to do with the outcome."""
    people = pd.DataFrame(
        {
            "id": np.arange(n),
            "population": np.repeat(["home", "away"], n // 2),
            "age": rng.normal(60, 8, n),
            **{name: rng.integers(2, size=n) for name in ("sex", "smoker")},
            **{name: rng.normal(size=n) for name in ("pressure", "noise")},
        }
    )
    risk = expit(people.eval("-2.4 + 0.07 * (age - 60) + 0.5 * (sex + smoker + pressure)"))
    people.assign(ill=(rng.random(n) < risk).astype(int)).to_csv(folder / "people.csv", index=False)
    study = {"data": "people.csv", "population": "population", "outcomes": ["ill"]}
    study |= {"scores": ["noise"], "covariates": covariates}
    study |= {"train": ["home"], "test": ["home", "away"]}
    (folder / "study.yml").write_text(yaml.safe_dump(study), encoding="utf-8")
    table = Analysis(load_cohort(folder / "study.yml")).table("performance")
    gains = table[(table["group"] == "all") & table["metric"].str.endswith("_gain")]
    return gains.assign(beside=", ".join(covariates) or "nothing", shown=gains["low"] > 0)


def noise_studies(repeats, folder):
    rng = np.random.default_rng(0)
    return pd.concat(
        gains_of_noise(covariates, folder, rng) for _ in range(repeats) for covariates in COVARIATES
    )


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print(f"Percent of {repeats:,} studies whose interval holds the truth\n")
    print((100 * coverage(repeats)).to_markdown(floatfmt=".1f"))
    repeats = int(sys.argv[2]) if len(sys.argv) > 2 else 200
    with TemporaryDirectory() as folder:
        os.environ["MCCPRS_CACHE"] = folder
        gains = noise_studies(repeats, Path(folder))
    print(f"\nPercent of {repeats:,} studies in which noise shows a gain. Chance allows 2.5.\n")
    shown = 100 * gains.pivot_table("shown", ["beside", "test", "method"], "metric")
    print(shown.reset_index().to_markdown(index=False, floatfmt=".1f"))
