"""Unpenalised logistic regression for the thousands of small refits that the evaluation makes.

Newton's method on bare arrays: it takes a warm start, accepts fractional labels and stops at
perfect separation, none of which scikit-learn's solver offers together.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from mccprs.arrays import Floats


@dataclass(frozen=True)
class LogisticFit:
    coef: Floats
    scores: Floats
    log_likelihood: float
    separated: bool


def with_intercept(X: ArrayLike) -> Floats:
    values = np.asarray(X, dtype=float)
    return np.asfortranarray(np.column_stack([np.ones(len(values)), values]))


def fit_logistic(
    design: Floats,
    y: ArrayLike,
    start: Floats | None = None,
    weights: Floats | None = None,
    penalties: Floats | None = None,
    offset: Floats | None = None,
) -> LogisticFit:
    """Maximum likelihood, for a design whose first column is the intercept. `penalties` are ridge's."""
    target = np.asarray(y, dtype=float)
    weights = np.ones(len(target)) if weights is None else weights
    ridge = np.zeros(design.shape[1]) if penalties is None else penalties
    is_case = target > 0.5
    separable = offset is None and bool((target == is_case).all())

    def assess(coef: Floats) -> tuple[Floats, float]:
        scores = design @ coef if offset is None else design @ coef + offset
        terms = target * scores - np.maximum(scores, 0) - np.log1p(np.exp(-np.abs(scores)))
        return scores, float(weights @ terms - ridge @ coef**2 / 2)

    coef: Floats = np.zeros(design.shape[1])
    coef[0] = logit(np.average(target, weights=weights))
    scores, likelihood = assess(coef)
    if start is not None and (warm := assess(start))[1] > likelihood:
        coef, (scores, likelihood) = start, warm
    for _ in range(100):
        risk = expit(scores)
        gradient = (weights * (target - risk)) @ design - ridge * coef
        scaled = design * np.sqrt(weights * risk * (1 - risk))[:, None]
        hessian = scaled.T @ scaled
        # The small ridge on the step keeps collinear columns solvable and leaves the optimum alone.
        hessian.flat[:: len(coef) + 1] += ridge + 1e-10 * hessian.diagonal() + 1e-12
        step = np.linalg.solve(hessian, gradient)
        gain = gradient @ step
        for _ in range(30):
            scores, trial = assess(coef + step)
            if trial >= likelihood - 1e-9:
                break
            step /= 2
        coef, likelihood = coef + step, trial
        if separable and scores[is_case].min() > scores[~is_case].max():
            return LogisticFit(coef, scores, likelihood, separated=True)
        if gain < 1e-9:
            break
    return LogisticFit(coef, scores, likelihood, separated=False)
