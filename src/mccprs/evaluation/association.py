"""How strongly one score goes with an outcome, per standard deviation, given other predictors."""

import numpy as np

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.cox import fit_cox
from mccprs.conformal.linear import standardised
from mccprs.conformal.logistic import with_intercept
from mccprs.evaluation.accuracy import Regression
from mccprs.evaluation.design import Design
from mccprs.evaluation.estimates import Estimate, Judged

FEWEST_CASES = 10


def _usable(score: Floats, is_case: np.ndarray) -> bool:
    enough = np.bincount(is_case, minlength=2).min() >= FEWEST_CASES
    return bool(enough and np.ptp(score) > 0)


def _per_sd(score: Floats) -> Floats:
    return (score - score.mean()) / score.std(ddof=1)


def odds_ratios(
    y: Integers, scores: Floats, others: Floats, design: Design
) -> list[dict[str, Estimate]]:
    """For each column of `scores` in turn, among those who have it. Strangers also get a likelihood ratio."""
    found: list[dict[str, Estimate]] = []
    without = {}
    for score in scores.T:
        rows = ~np.isnan(score)
        if not _usable(score[rows], y[rows]):
            found.append({})
            continue
        if (who := rows.tobytes()) not in without:
            without[who] = Regression(
                Judged(y[rows], design.take(rows)), with_intercept(standardised(others[rows]))
            )
        base = without[who]
        terms = np.asfortranarray(np.column_stack([base.terms, _per_sd(score[rows])]))
        added = Regression(base.people, terms, start=np.r_[base.fit.coef, 0])
        found.append({"odds_ratio_per_sd": added.last.through(np.exp)})
        if design.plain:
            found[-1]["likelihood_ratio"] = Estimate(
                2 * (added.fit.log_likelihood - base.fit.log_likelihood)
            )
    return found


def hazard_ratios(
    time: Floats, event: Booleans, scores: Floats, others: Floats, design: Design
) -> list[dict[str, Estimate]]:
    """The same by Cox's model, over all of follow-up. A competing event counts as censoring."""
    found: list[dict[str, Estimate]] = []
    others = standardised(others)
    start = np.r_[fit_cox(others, time, event).coef, 0] if others.size and event.any() else None
    for score in scores.T:
        rows = ~np.isnan(score)
        if not _usable(score[rows], event[rows]):
            found.append({})
            continue
        terms = np.column_stack([others[rows], _per_sd(score[rows])])
        fit = fit_cox(terms, time[rows], event[rows], start)
        variance = (
            fit.covariance[-1, -1]
            if design.plain
            else design.take(rows).variance(fit.influence[:, -1])
        )
        found.append(
            {"hazard_ratio_per_sd": Estimate.around(fit.coef[-1], variance).through(np.exp)}
        )
    return found
