"""Weighted conformal prediction: calibration people count by how much they resemble the new population.

Valid if only the predictors' distribution changes and the density ratio is right. Both are assumptions.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression

from mccprs.arrays import Floats
from mccprs.conformal.calibrator import Calibrator
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.linear import standardised


class Weighted(NamedTuple):
    """`floor` is the least p-value that each person can get: above alpha, that label cannot be excluded."""

    p: Floats
    floor: Floats
    effective_size: Floats


def density_ratio(
    source: ArrayLike, target: ArrayLike, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """Target over source density, up to a constant, at each source row and each target row.

    It is the odds from a ridge logistic regression of population on the predictors and their squares.

    Parameters
    ----------
    source, target
        Predictors of the calibration people and of the new people, with the same columns.
    weights
        How much each source row, and then each target row, counts.
    """
    first, second = np.asarray(source, dtype=float), np.asarray(target, dtype=float)
    X = standardised(np.vstack([first, second]))
    features = np.hstack([X, X**2])
    is_target = np.arange(len(X)) >= len(first)
    log_odds = np.zeros(len(X))
    if features.size:
        model = LogisticRegression(solver="newton-cholesky").fit(features, is_target, weights)
        log_odds = model.decision_function(features)
    ratio = np.exp(np.clip(log_odds - np.median(log_odds[~is_target]), -100, 100))
    return ratio[~is_target], ratio[is_target]


def weighted_p_values(
    model: MCCPClassifier, X_new: Any, source_weights: Floats, new_weights: Floats
) -> Weighted:
    """p-values in which the model's calibration people, and each new person, count by a weight.

    Parameters
    ----------
    model
        A fitted `MCCPClassifier`.
    X_new
        Predictors of the new people.
    source_weights
        One for each row that calibrated the model: those given to `fit`, or to `recalibrated`.
    new_weights
        One for each new person.
    """
    if len(source_weights) != model.n_rows_:
        raise ValueError(
            f"The model was calibrated on {model.n_rows_:,} rows, but there are "
            f"{len(source_weights):,} source weights."
        )
    if model.calibrator_.usual is not None:
        raise ValueError("A model that is calibrated along a context cannot be weighted as well.")
    return weigh(model.calibrator_, model.fold_scores(X_new), source_weights, new_weights)


def weigh(calibrator: Calibrator, scores: Floats, source: ArrayLike, new: ArrayLike) -> Weighted:
    """`weighted_p_values` for (folds, n) scores. The weights multiply any that the calibrator has."""
    weights = np.asarray(source, dtype=float) * (
        1 if calibrator.weights is None else calibrator.weights
    )
    own = np.asarray(new, dtype=float) * calibrator.new_weight().max()
    weighted = replace(calibrator, weights=weights, interpolate=False)
    totals = np.array([fold.totals(weights) for fold in weighted.folds])
    if weighted.combine == "pooled":
        totals = totals.sum(axis=0, keepdims=True)
    return Weighted(
        weighted.p_values(scores, own_weight=own),
        np.mean([own[:, None] / (total + own[:, None]) for total in totals], axis=0),
        np.array([w.sum() ** 2 / (w**2).sum() for w in weighted.class_weights()]),
    )
