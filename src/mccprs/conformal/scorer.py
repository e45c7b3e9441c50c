"""The part of a model that turns predictors into scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from mccprs.arrays import Floats

# So many rows stay in the processor's cache while every fold reads them.
BLOCK_ROWS = 2048


def decision_values(estimator: Any, X: Any) -> Floats:
    """A fitted classifier's decision value, or the log-odds of its probability if it has none."""
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(X), dtype=float).ravel()
    return logit(np.clip(estimator.predict_proba(X)[:, 1].astype(float), 1e-9, 1 - 1e-9))


def _is_plain_logistic(estimator: Any) -> bool:
    """A subclass could score in any way. A saved model must load without scikit-learn."""
    if not hasattr(estimator, "coef_"):
        return False
    from sklearn.linear_model import LogisticRegression

    return type(estimator) is LogisticRegression


@dataclass(frozen=True)
class Scorer:
    """One fitted estimator for each fold."""

    estimators: Sequence[Any]

    def scores(self, X: Any) -> Floats:
        """(folds, n) decision values."""
        first, *others = self.estimators
        numbers = type(X) is np.ndarray and X.dtype == float
        if not (numbers and others and all(map(_is_plain_logistic, self.estimators))):
            return np.stack([decision_values(estimator, X) for estimator in self.estimators])
        # The first fold checks X for them all.
        scores = np.empty((len(self.estimators), len(X)))
        scores[0] = decision_values(first, X)
        coef = np.stack([one.coef_.T for one in others])
        for start in range(0, len(X), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            np.matmul(X[rows], coef, out=scores[1:, rows, None])
        scores[1:] += [one.intercept_ for one in others]
        return scores
