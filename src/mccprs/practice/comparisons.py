"""Why two evaluations of one score disagree: who is mixed together, who took part, and prevalence."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from mccprs.arrays import Floats
from mccprs.conformal.linear import standardised
from mccprs.conformal.logistic import fit_logistic, with_intercept
from mccprs.conformal.pvalues import case_mask
from mccprs.conformal.risk import prevalence_offset
from mccprs.errors import InputError
from mccprs.evaluation.design import Design
from mccprs.evaluation.roc import Z
from mccprs.evaluation.study.disclosure import Table
from mccprs.evaluation.study.predictions import rows_of, stack
from mccprs.evaluation.study.run import Run

MIXED = "All together"


def risk_difference(
    y: ArrayLike, high: ArrayLike, weights: ArrayLike | None = None, family: ArrayLike | None = None
) -> dict[str, float]:
    """Risk with a high score minus risk with a low one. The interval takes the weights as known.

    Parameters
    ----------
    y, high
        (n,) outcomes, and whether each person's score is high.
    weights
        How many people each one stands for.
    family
        A label shared by relatives, so that the interval counts families and not people.

    Examples
    --------
    >>> risk_difference([1, 0, 0, 0], [1, 1, 0, 0])["difference"]
    0.5
    """
    is_case, is_high = case_mask(y), case_mask(high)
    w = np.ones(len(is_case)) if weights is None else np.asarray(weights, dtype=float)
    risks, influence = [], np.zeros(len(w))
    for sign, rows in ((1, is_high), (-1, ~is_high)):
        shares = w[rows] / w[rows].sum()
        risks.append(float(shares @ is_case[rows]) if rows.any() else np.nan)
        influence[rows] = sign * shares * (is_case[rows] - risks[-1])
    difference, margin = risks[0] - risks[1], Z * Design.of(family, None).variance(influence) ** 0.5
    return {
        "risk_if_high": risks[0],
        "risk_if_low": risks[1],
        "difference": difference,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
    }


def risk_differences(people: pd.DataFrame, weights: ArrayLike | None = None) -> pd.DataFrame:
    """The marginal risk difference, then each population's, from the columns `population`, `high` and `y`."""
    people = people.assign(weight=1.0 if weights is None else weights)
    groups = [(MIXED, people), *people.groupby("population", sort=False)]
    return pd.DataFrame(
        {
            "population": name,
            **risk_difference(rows["y"], rows["high"], rows["weight"], rows.get("family")),
        }
        for name, rows in groups
    )


def participation_weights(measured: ArrayLike, took_part: ArrayLike) -> Floats:
    """One over each participant's fitted chance of taking part.

    Parameters
    ----------
    measured
        (n, k) what is known about everyone invited.
    took_part
        (n,) whether each of them took part.
    """
    joined = case_mask(took_part)
    if joined.all() or not joined.any():
        raise InputError("A participation model needs people who took part and people who did not.")
    fit = fit_logistic(with_intercept(standardised(np.asarray(measured, dtype=float))), joined)
    if fit.separated:
        raise InputError(
            "Some kinds of people never took part, so no weights can stand in for them."
        )
    return 1 / expit(fit.scores[joined])


def weight_diagnostics(weights: ArrayLike) -> dict[str, float]:
    """The effective share of the sample, and the largest weight over the mean."""
    w = np.asarray(weights, dtype=float)
    return {"effective_share": w.mean() ** 2 / np.mean(w**2), "largest": w.max() / w.mean()}


def shift_prevalence(risk: ArrayLike, sample: float, target: float) -> Floats:
    """Risks moved from the sample's prevalence to the target's. Their order does not change.

    Parameters
    ----------
    risk
        Predicted probabilities.
    sample, target
        The share of cases where they were fitted, and where they will be used.

    Examples
    --------
    >>> shift_prevalence([0.275], sample=0.275, target=0.10).round(6)
    array([0.1])
    """
    return expit(logit(risk) + prevalence_offset(sample, target))


def _top_fifth(run: Run, participation: float = 2.0) -> pd.DataFrame:
    """Risk differences for the top fifth of the first model's scores, as observed and under a what-if.

    The weights suppose that cases in the top fifth were `participation` times as likely to take part.
    """
    if not 0 < participation < np.inf:
        raise InputError(f"participation must be above 0, not {participation}.")
    first = [rows_of(run.fitted.rows[key], "published") for key in run.plan.first_keys]
    everyone = pd.concat(first, ignore_index=True)
    tables = []
    for outcome, rows in everyone.groupby("outcome", sort=False):
        people = rows[["y"]].assign(
            population=rows["test"].astype(str),
            high=rows["score"] > rows["score"].quantile(0.8),
            family=rows["family"].where(rows["family"] >= 0),
        )
        weights = np.where(people["high"] & (people["y"] == 1), 1 / participation, 1)
        counts = people.value_counts(["population", "high", "y"]).groupby("population").min()
        for name, used in {"As observed": np.ones(len(people)), "Weighted": weights}.items():
            table = risk_differences(people, used * rows["weight"].to_numpy(float)).assign(
                **weight_diagnostics(used)
            )
            table["_fewest"] = table["population"].map(counts).fillna(counts.min())
            tables.append(({"outcome": outcome, "weighting": name}, table))
    return stack(tables)


def _prevalences(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        one.key
        | {"n_training": one.training_sizes.sum(), "n_test": len(one.sample.y)}
        | {"source": run.cohort.labelled(one.train, one.outcome).share}
        | {
            "sample": one.sample.share,
            "stated": one.study.true_prevalence(one.test, one.outcome),
        }
        | {"known": one.prevalence is None or not np.isnan(one.prevalence)}
        for _, one in run.comparisons(run.plan.first_keys)
    ).pipe(_with_offsets)


def _with_offsets(table: pd.DataFrame) -> pd.DataFrame:
    target = table["stated"].astype(float).fillna(table["sample"]).where(table["known"])
    return table.assign(target=target, offset=logit(target) - logit(table["source"]))


RISK_DIFFERENCES = Table(
    _top_fifth,
    labels=("weighting", "population"),
    statistics=("risk_if_high", "risk_if_low", "difference", "effective_share", "largest"),
    rests_on=("_fewest",),
)
PREVALENCE_OFFSETS = Table(
    _prevalences,
    labels=("stated", "known"),
    counts=("n_training", "n_test"),
    rates={"source": "n_training", "sample": "n_test"},
    derive=_with_offsets,
)
