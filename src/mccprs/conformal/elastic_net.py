"""The default base model: glmnet's elastic-net logistic regression, solved by glum."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mccprs.arrays import Floats, Integers
from mccprs.conformal.folds import stratified_splits
from mccprs.conformal.linear import LinearScore, column_medians


def encode_two_classes(y: ArrayLike) -> tuple[np.ndarray, Integers]:
    """The two sorted labels, and y as 0 and 1."""
    check_classification_targets(y)
    classes, encoded = np.unique(y, return_inverse=True)
    if len(classes) != 2:
        raise ValueError(
            f"Only binary classification is supported, but y has {len(classes)} class(es)."
        )
    return classes, encoded


def checked_weights(sample_weight: ArrayLike | None, y: Integers) -> Floats | None:
    """One weight for each row, or None if they are all alike."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != y.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight needs a number from 0 up for each of the {len(y)} rows.")
    if not np.bincount(y, weights)[np.unique(y)].all():
        raise ValueError("Every sample weight of one class is zero.")
    return weights if np.ptp(weights) else None


class LogOddsClassifier(ClassifierMixin, BaseEstimator):
    """A two-class estimator whose `decision_function` gives log-odds."""

    classes_: np.ndarray

    def predict_proba(self, X: Any) -> Floats:
        risk = expit(self.decision_function(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        is_case = self.decision_function(X) > 0
        return self.classes_[is_case.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags


class ElasticNetLogistic(LogOddsClassifier):
    """Elastic-net logistic regression on standardised predictors, with coefficients on the raw scale.

    Missing predictors take the median of the rows given to `fit`.

    Parameters
    ----------
    penalty
        glmnet's lambda, or "cv" to choose it among 50 values by five-fold deviance.
    l1_ratio
        glmnet's alpha: the lasso's share of the penalty.
    balanced
        Whether cases and controls count equally as groups.
    standardize
        Whether the penalty applies to predictors scaled to an SD of 1.
    random_state
        Seeds the folds that tune the penalty.
    """

    def __init__(
        self,
        penalty: float | Literal["cv"] = 0.01,
        l1_ratio: float = 0.5,
        balanced: bool = True,
        standardize: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.balanced = balanced
        self.standardize = standardize
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        self.classes_, labels = encode_two_classes(y)
        weights = checked_weights(sample_weight, labels)
        if weights is None:
            weights = np.ones(len(labels))
        else:
            X, labels, weights = X[weights > 0], labels[weights > 0], weights[weights > 0]
        self.fill_ = column_medians(X)
        X = np.where(np.isnan(X), self.fill_, X)
        if self.balanced:
            weights = weights / np.bincount(labels, weights)[labels]
        weights = weights / weights.sum()
        centre = weights @ X
        varies = X.max(axis=0) > X.min(axis=0)
        centred = np.asfortranarray((X - centre)[:, varies])
        scale = np.sqrt(weights @ centred**2) if self.standardize else 1.0
        self.coef_ = np.zeros(X.shape[1])
        self.intercept_ = float(np.log((weights @ labels) / (1 - weights @ labels)))
        if varies.any():
            design = centred / scale
            self.penalty_ = (
                self._tuned(design, labels, weights) if self.penalty == "cv" else self.penalty
            )
            solved = self._solver(alpha=self.penalty_, gradient_tol=1e-8).fit(
                design, labels, sample_weight=weights
            )
            self.coef_[varies] = solved.coef_ / scale
            self.intercept_ = float(solved.intercept_ - self.coef_ @ centre)
        return self

    def _solver(self, **settings: Any) -> Any:
        from glum import GeneralizedLinearRegressor

        return GeneralizedLinearRegressor(family="binomial", l1_ratio=self.l1_ratio, **settings)

    def _tuned(self, design: Floats, labels: Integers, weights: Floats) -> float:
        """The penalty with the least held-out deviance. glum's own search would solve a sixth path to no end."""
        # glmnet's path starts where the first coefficient leaves zero.
        largest = np.abs((weights * (labels - weights @ labels)) @ design).max() / max(
            self.l1_ratio, 1e-3
        )
        path, deviance = max(largest, 1e-8) * np.geomspace(1, 1e-3, 50), np.zeros(50)
        for rows, held_out in stratified_splits(labels, 5, self.random_state):
            solver = self._solver(alpha=list(path), alpha_search=True)
            solver.fit(np.asfortranarray(design[rows]), labels[rows], sample_weight=weights[rows])
            scores = design[held_out] @ solver.coef_path_.T + solver.intercept_path_
            deviance -= weights[held_out] @ np.log(expit(scores * (2 * labels[held_out, None] - 1)))
        return float(path[deviance.argmin()])

    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return LinearScore(self.intercept_, self.coef_, self.fill_).decision_function(X)
