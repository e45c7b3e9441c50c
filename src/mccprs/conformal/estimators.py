"""What a study can use in place of the elastic net. Each takes an array of numbers."""

from typing import Self

import numpy as np
from scipy.special import logit
from sklearn.base import clone

from mccprs.arrays import Floats, Integers
from mccprs.conformal.elastic_net import ElasticNetLogistic, LogOddsClassifier
from mccprs.conformal.given import GivenScore, Kind
from mccprs.conformal.linear import LinearScore, column_medians
from mccprs.conformal.logistic import fit_logistic, with_intercept
from mccprs.conformal.trees import BoostedScore, Library, Trees

# In log-odds for two SDs, or from one end of an indicator to the other.
RUNAWAY, PRIOR_SD = 10, 2.5


class PlainLogistic(LogOddsClassifier):
    """Maximum likelihood, with the intercept moved to equal classes, as the elastic net's is.

    Where a coefficient would be infinite, all get a weak normal prior.
    """

    def fit(self, X: Floats, y: Integers, sample_weight: Floats | None = None) -> Self:
        self.classes_, self.fill_ = np.array([0, 1]), column_medians(X)
        X = np.where(np.isnan(X), self.fill_, X)
        least, most, centre = X.min(axis=0), X.max(axis=0), X.mean(axis=0)
        two_valued, varies = ((least == X) | (most == X)).all(axis=0), most > least
        scale = np.where(two_valued, most - least, 2 * X.std(axis=0))[varies]
        design = with_intercept((X - centre)[:, varies] / scale)
        fit = fit_logistic(design, y, weights=sample_weight)
        if fit.separated or (np.abs(fit.coef[1:]) > RUNAWAY).any():
            prior = np.r_[0, np.full(len(scale), PRIOR_SD**-2)]
            # Labels a hair inside 0 and 1 keep the solver from stopping once the classes are apart.
            fit = fit_logistic(design, np.clip(y, 1e-12, 1), None, sample_weight, prior)
        self.coef_ = np.zeros(X.shape[1])
        self.coef_[varies] = fit.coef[1:] / scale
        share = np.average(y, weights=sample_weight)
        self.intercept_ = float(fit.coef[0] - self.coef_ @ centre - logit(share))
        return self

    def decision_function(self, X: Floats) -> Floats:
        return LinearScore(self.intercept_, self.coef_, self.fill_).decision_function(X)


class Boosted(LogOddsClassifier):
    """Trees that start from a linear model's score, and add what it misses.

    With a few hundred cases or fewer, trees that start from nothing rank clearly worse.
    """

    def __init__(self, library: Library, linear: ElasticNetLogistic, random_state: int = 0) -> None:
        self.library, self.linear, self.random_state = library, linear, random_state

    def fit(self, X: Floats, y: Integers, sample_weight: Floats | None = None) -> Self:
        self.classes_, self.linear_ = np.array([0, 1]), clone(self.linear).fit(X, y, sample_weight)
        X = np.where(np.isnan(X), self.linear_.fill_, X)
        start = self.linear_.decision_function(X) + logit(np.average(y, weights=sample_weight))
        weights = None if sample_weight is None else sample_weight / sample_weight.mean()
        self.trees_ = Trees.grow(self.library, X, y, weights, start, self.random_state)
        return self

    def decision_function(self, X: Floats) -> Floats:
        linear = LinearScore(self.linear_.intercept_, self.linear_.coef_, self.linear_.fill_)
        return BoostedScore(linear, self.trees_).decision_function(np.asarray(X, dtype=float))


class Given(LogOddsClassifier):
    """One column, which is the score already. Fitting learns nothing."""

    def __init__(self, kind: Kind, column: int) -> None:
        self.kind, self.column = kind, column

    def fit(self, X: Floats, y: Integers) -> Self:
        self.classes_, self.intercept_, self.fill_ = np.array([0, 1]), 0.0, np.zeros(X.shape[1])
        self.coef_ = (np.arange(X.shape[1]) == self.column).astype(float)
        return self

    def decision_function(self, X: Floats) -> Floats:
        return GivenScore(self.kind, self.column).decision_function(X)
