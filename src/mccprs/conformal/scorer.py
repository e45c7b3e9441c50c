"""The part of a model that turns predictors into scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from mccprs.arrays import Floats


def decision_values(estimator: Any, X: Any) -> Floats:
    """A fitted classifier's decision value, or the log-odds of its probability if it has none."""
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(X), dtype=float).ravel()
    return logit(np.clip(estimator.predict_proba(X)[:, 1].astype(float), 1e-9, 1 - 1e-9))


@dataclass(frozen=True)
class Scorer:
    """One fitted estimator for each fold."""

    estimators: Sequence[Any]

    def scores(self, X: Any) -> Floats:
        """(folds, n) decision values."""
        return np.stack([decision_values(estimator, X) for estimator in self.estimators])
