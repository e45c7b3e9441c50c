"""Take ancestry out of polygenic scores, in mean and in variance, using principal components."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import GammaRegressor, LinearRegression
from sklearn.utils.validation import check_is_fitted


class PCAdjuster(TransformerMixin, BaseEstimator):
    """Replace each score by its z-score among people with the same PCs, and drop the PCs.

    It needs no outcomes. Fit it on people who span every ancestry that it will meet.

    Parameters
    ----------
    scores, pcs
        Names of the columns to adjust, and of those to adjust them for.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> pc = rng.choice([0.0, 1.0], 4000)
    >>> people = pd.DataFrame({"prs": rng.normal(3 * pc, 1 + pc), "PC1": pc})
    >>> adjusted = PCAdjuster(["prs"], ["PC1"]).fit_transform(people)
    >>> adjusted["prs"].groupby(pc).std().round(2).tolist()
    [1.0, 1.0]
    """

    def __init__(self, scores: Sequence[str], pcs: Sequence[str]) -> None:
        self.scores = scores
        self.pcs = pcs

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        known = X[[*self.scores, *self.pcs]].dropna()
        self.pc_mean_ = known[list(self.pcs)].mean()
        self.pc_sd_ = known[list(self.pcs)].std().replace(0, 1)
        pcs, scores = self._position(known), known[list(self.scores)].to_numpy()
        self.mean_model_ = LinearRegression().fit(pcs, scores)
        squares = (scores - self.mean_model_.predict(pcs)) ** 2
        # Squared normal residuals follow a gamma law, and its log link keeps every variance positive.
        self.variance_models_ = [
            GammaRegressor(alpha=1e-8, solver="newton-cholesky").fit(
                pcs, column + 1e-12 * (column.mean() or 1)
            )
            for column in squares.T
        ]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """A person who lacks a PC gets missing scores, since theirs cannot be adjusted."""
        check_is_fitted(self)
        position = self._position(X)
        pcs = np.nan_to_num(position)
        variance = np.exp([pcs @ one.coef_ + one.intercept_ for one in self.variance_models_]).T
        z = (X[list(self.scores)].to_numpy() - self.mean_model_.predict(pcs)) / np.sqrt(variance)
        z[np.isnan(position).any(axis=1)] = np.nan
        adjusted = X.drop(columns=list(self.pcs))
        adjusted[list(self.scores)] = z
        return adjusted

    def _position(self, X: pd.DataFrame) -> np.ndarray:
        return ((X[list(self.pcs)] - self.pc_mean_) / self.pc_sd_).to_numpy(dtype=float)
