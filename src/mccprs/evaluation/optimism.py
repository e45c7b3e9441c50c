"""The paper's refit, which scores a model on the people that it was fitted to, and its honest twin."""

import numpy as np
from numpy.typing import ArrayLike

from mccprs.arrays import Floats, Integers
from mccprs.conformal.folds import stratified_splits
from mccprs.conformal.linear import standardised
from mccprs.conformal.logistic import fit_logistic, with_intercept
from mccprs.evaluation.roc import area_under_curve


def refit_design(X: ArrayLike) -> Floats:
    """An intercept and the standardised predictors, gaps filled."""
    return with_intercept(standardised(np.asarray(X, dtype=float)))


def refit_auroc(design: Floats, y: Integers, weight: Floats | None = None) -> float:
    """The paper's procedure: fit to these people, and score the same people."""
    return area_under_curve(y, fit_logistic(design, y, weights=weight).scores, weight)


def noise_aurocs(people: int, cases: int, predictors: int, repeats: int, seed: int) -> Floats:
    """Refit AUROCs when the predictors are pure noise."""
    rng, y = np.random.default_rng(seed), (np.arange(people) < cases).astype(int)
    return np.array(
        [
            refit_auroc(with_intercept(rng.normal(size=(people, predictors))), y)
            for _ in range(repeats)
        ]
    )


def cross_validated_auroc(
    design: Floats,
    y: Integers,
    seed: int,
    family: Integers | None = None,
    weight: Floats | None = None,
) -> float:
    """The refit, scored on people that it left out: the mean over five folds."""
    areas, weight = [], np.ones(len(y)) if weight is None else weight
    for rows, held_out in stratified_splits(y, 5, seed, family):
        if np.ptp(y[rows]) and len(np.unique(y[held_out])) == 2:
            coef = fit_logistic(design[rows], y[rows], weights=weight[rows]).coef
            areas.append(area_under_curve(y[held_out], design[held_out] @ coef, weight[held_out]))
    return float(np.mean(areas)) if areas else np.nan
