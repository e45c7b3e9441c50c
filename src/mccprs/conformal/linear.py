"""Small array steps that every linear model here shares."""

from dataclasses import dataclass

import numpy as np

from mccprs.arrays import Floats


def column_medians(X: Floats) -> Floats:
    """The median of each column's known values, or 0 where none is known."""
    ordered = np.sort(X.T, axis=1)
    known = (~np.isnan(ordered)).sum(axis=1)
    columns = np.arange(len(ordered))
    return np.nan_to_num((ordered[columns, (known - 1) // 2] + ordered[columns, known // 2]) / 2)


def standardised(X: Floats) -> Floats:
    """The columns that vary, with gaps filled by medians, at mean 0 and SD 1."""
    filled = np.where(np.isnan(X), column_medians(X), X)
    filled = filled[:, filled.max(axis=0) > filled.min(axis=0)]
    return (filled - filled.mean(axis=0)) / filled.std(axis=0)


@dataclass(frozen=True)
class LinearScore:
    """A fitted linear model, with `fill` in place of missing values."""

    intercept: float
    coef: Floats
    fill: Floats

    def decision_function(self, X: Floats) -> Floats:
        scores = X @ self.coef + self.intercept
        gaps = np.flatnonzero(np.isnan(scores))
        scores[gaps] = np.where(np.isnan(X[gaps]), self.fill, X[gaps]) @ self.coef + self.intercept
        return scores
