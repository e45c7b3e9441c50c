"""How often the 95% intervals of performance.csv hold the truth, in simulation. Prints a Markdown table."""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from mccprs import outcome_at
from mccprs.evaluation.accuracy import Forecast
from mccprs.evaluation.association import hazard_ratios, odds_ratios
from mccprs.evaluation.design import Design
from mccprs.evaluation.estimates import Judged

PEOPLE, EVERYONE = 2000, 2_000_000
DESIGNS = ("strangers", "relatives", "censored", "censored relatives", "case-control")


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


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print(f"Percent of {repeats:,} studies whose interval holds the truth\n")
    print((100 * coverage(repeats)).to_markdown(floatfmt=".1f"))
