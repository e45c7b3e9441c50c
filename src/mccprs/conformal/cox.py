"""Cox's proportional hazards model, with Efron's rule for ties, by Newton's method on bare arrays."""

from typing import NamedTuple

import numpy as np

from mccprs.arrays import Booleans, Floats


class CoxFit(NamedTuple):
    """`influence` is each person's (n, k) share of the error in `coef`.

    `baseline` is the cumulative hazard at each of `times`, for someone whose predictors are all 0.
    """

    coef: Floats
    covariance: Floats
    influence: Floats
    times: Floats
    baseline: Floats


def fit_cox(X: Floats, time: Floats, event: Booleans, start: Floats | None = None) -> CoxFit:
    times, step = np.unique(time, return_inverse=True)
    events = np.flatnonzero(event)
    events = events[np.argsort(step[events], kind="stable")]
    at, steps = step[events], len(times)
    tied = np.bincount(at, minlength=steps)
    # Each of several tied events sees a little less of the others still at risk.
    gone = (np.arange(len(at)) - at.searchsorted(at)) / tied[at]

    def by_step(values: Floats, where: np.ndarray) -> Floats:
        return np.column_stack([np.bincount(where, column, steps) for column in values.T])

    coef = np.zeros(X.shape[1]) if start is None else start.copy()
    for _ in range(50):
        hazard = np.exp(np.clip(X @ coef, -50, 50))
        terms = hazard[:, None] * np.column_stack([np.ones(len(X)), X])
        at_risk = by_step(terms, step)[::-1].cumsum(axis=0)[::-1]
        totals = at_risk[at] - gone[:, None] * by_step(terms[events], at)[at]
        jump, means = 1 / totals[:, 0], totals[:, 1:] / totals[:, :1]
        baseline = np.bincount(at, jump, steps).cumsum()
        expected = hazard * (baseline[step] - event * np.bincount(at, gone * jump, steps)[step])
        information = (X.T * expected) @ X - means.T @ means
        covariance = np.linalg.pinv(information, hermitian=True)
        gradient = (event - expected) @ X
        move = covariance @ gradient
        coef += move / max(1, np.abs(move).max(initial=0))
        if gradient @ move < 1e-14:
            break
    usual = by_step(means, at) / np.maximum(tied, 1)[:, None]
    passed = by_step(means * jump[:, None], at).cumsum(axis=0)
    residuals = event[:, None] * (X - usual[step]) - hazard[:, None] * (
        X * baseline[step, None] - passed[step]
    )
    return CoxFit(coef, covariance, residuals @ covariance, times, baseline)
