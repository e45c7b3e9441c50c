"""How good a risk is, taken as it stands: its ranking, its calibration, and its gain over another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from mccprs.arrays import Floats
from mccprs.conformal.censoring import outcome_at
from mccprs.conformal.logistic import fit_logistic, with_intercept
from mccprs.conformal.planning import check_share
from mccprs.conformal.pvalues import case_mask
from mccprs.evaluation.design import Design
from mccprs.evaluation.estimates import Estimate, Judged
from mccprs.evaluation.roc import auroc_influence
from mccprs.evaluation.validity import exact_interval

# With fewer cases or controls, an interval from the normal curve misleads.
FEWEST = 5
# A risk of exactly 0 or 1 has no log-odds.
NEAREST = 1e-6


class Regression:
    """A logistic regression, with the usual intervals for equal strangers and else the sandwich's."""

    def __init__(
        self,
        people: Judged,
        terms: Floats,
        offset: Floats | None = None,
        start: Floats | None = None,
    ) -> None:
        self.people, self.terms = people, terms
        self.fit = fit_logistic(terms, people.y, start, people.counts, offset=offset)
        self._fitted = expit(self.fit.scores)
        information = (terms.T * (people.counts * self._fitted * (1 - self._fitted))) @ terms
        self._inverse = np.linalg.pinv(information, hermitian=True)

    def combination(self, weights: Floats) -> Estimate:
        """A weighted sum of the coefficients. There is none if the classes are separated."""
        if self.fit.separated:
            return Estimate()
        people, direction = self.people, self._inverse @ weights
        if people.plain:
            variance = max(float(weights @ direction), 0)
        else:
            variance = people.variance(
                self.terms @ direction * people.counts * (people.y - self._fitted)
            )
        return Estimate.around(float(weights @ self.fit.coef), variance)

    @property
    def last(self) -> Estimate:
        return self.combination(np.eye(self.terms.shape[1])[-1])


def share_estimate(people: Judged, values: Floats) -> Estimate:
    """The mean of values from 0 to 1, with an interval on the scale of log-odds."""
    mean, variance = people.mean(values)
    if not 0 < mean < 1:
        return Estimate(mean)
    spread = Estimate.around(logit(mean), variance / (mean * (1 - mean)) ** 2)
    return spread.through(expit)._replace(estimate=mean)


def brier(people: Judged, risk: Floats) -> Estimate:
    """Mean squared difference between the outcome and its predicted probability."""
    return share_estimate(people, (people.y - risk) ** 2) if len(risk) else Estimate()


@dataclass(frozen=True)
class Forecast:
    """Some people's risks, which may be unknown, and what ranks them."""

    people: Judged
    risk: Floats
    ranking: Floats

    @cached_property
    def _enough(self) -> bool:
        return bool(np.bincount(self.people.y, minlength=2).min() >= FEWEST)

    @cached_property
    def _known(self) -> bool:
        return not np.isnan(self.risk).any()

    @cached_property
    def _log_odds(self) -> Floats:
        return logit(np.clip(self.risk, NEAREST, 1 - NEAREST))

    @cached_property
    def _area(self) -> tuple[float, Floats]:
        return auroc_influence(self.people.y, self.ranking, self.people.design)

    def _observed(self) -> Estimate:
        people = self.people
        if self._enough or people.scale is not None:
            return share_estimate(people, people.y.astype(float))
        share, n = people.design.mean(people.y), len(people.y) / people.design.effect(people.y)
        return Estimate(share, *map(float, exact_interval(share * n, n)))

    def measures(self) -> dict[str, Estimate]:
        """Whichever of the measures these people and this risk allow."""
        people, found = self.people, {"observed": self._observed()}
        if self._known:
            found["predicted"] = share_estimate(people, self.risk)
        if not self._enough:
            return found
        area, terms = self._area
        found["auroc"] = Estimate.around(area, people.variance(terms)).through(
            lambda ends: ends.clip(0, 1)
        )
        if self._known:
            found["brier"] = brier(people, self.risk)
            line = with_intercept(self._log_odds)
            shift = Regression(people, line[:, :1], self._log_odds, np.zeros(1))
            found["calibration_intercept"] = shift.last
            if np.ptp(self._log_odds) > 1e-9:
                found["calibration_slope"] = Regression(
                    people, line, start=np.r_[shift.fit.coef, 1]
                ).last
        return found

    def gains(self, other: "Forecast", threshold: float) -> dict[str, Estimate]:
        """Over another forecast for the same people. Above 0 is better, for the Brier score too."""
        if not self._enough:
            return {}
        people, (area, terms), (rival, others) = self.people, self._area, other._area
        found = {"auroc_gain": Estimate.around(area - rival, people.variance(terms - others))}
        if self._known and other._known:
            saved = (people.y - other.risk) ** 2 - (people.y - self.risk) ** 2
            acted = (self.risk >= threshold).astype(float) - (other.risk >= threshold)
            worth = np.where(people.y, 1, -threshold / (1 - threshold))
            found["brier_gain"] = Estimate.around(*people.mean(saved))
            found["net_benefit_gain"] = Estimate.around(*people.mean(acted * worth))
        return found

    def curve(self, points: int = 20) -> pd.DataFrame:
        """Observed against predicted risk, by a natural spline in the log-odds, with a pointwise band."""
        if not (self._enough and self._known):
            return pd.DataFrame()
        low, *knots, high = np.quantile(self._log_odds, [0.025, 0.1, 0.5, 0.9, 0.975])
        if high - low < 1e-9:
            return pd.DataFrame()
        # A bend needs more people than a line.
        bends = np.diff(knots).min() > 1e-9 and np.bincount(self.people.y).min() >= 4 * FEWEST

        def terms(x: Floats) -> Floats:
            if not bends:
                return with_intercept(x)
            first, second, third = (np.maximum(x - knot, 0) ** 3 for knot in knots)
            bend = (first - third) / (knots[2] - knots[0]) - (second - third) / (
                knots[2] - knots[1]
            )
            return with_intercept(np.column_stack([x, bend]))

        fit, grid = Regression(self.people, terms(self._log_odds)), np.linspace(low, high, points)
        rows = [fit.combination(row).through(expit).columns("observed") for row in terms(grid)]
        return pd.DataFrame(rows).assign(predicted=expit(grid))


def _report(people: Judged, risk: ArrayLike, rows: slice | np.ndarray, n: int) -> pd.DataFrame:
    values = np.asarray(risk, dtype=float)
    if values.shape != (n,) or not ((values >= 0) & (values <= 1)).all():
        raise ValueError(f"risk needs a probability from 0 to 1 for each of the {n:,} people.")
    measures = Forecast(people, values[rows], values[rows]).measures()
    return pd.DataFrame(list(measures.values()), pd.Index(measures, name="metric"))


def accuracy(
    y: ArrayLike, risk: ArrayLike, family: ArrayLike | None = None, prevalence: float | None = None
) -> pd.DataFrame:
    """Observed and predicted risk, AUROC, Brier score, and calibration intercept and slope, with 95% intervals.

    All but the first two need five cases and five controls.

    Parameters
    ----------
    y, risk
        (n,) outcomes, and probabilities that were made without them.
    family
        A label shared by relatives, so that the intervals count families and not people.
    prevalence
        The population's share of cases, if the sample is enriched for them.

    Examples
    --------
    >>> accuracy([0, 1] * 10, [0.2, 0.6, 0.7, 0.9] * 5)["estimate"].round(3).head(4).to_dict()
    {'observed': 0.5, 'predicted': 0.6, 'auroc': 0.75, 'brier': 0.175}
    """
    if prevalence is not None:
        check_share("prevalence", prevalence)
    people = Judged.of(case_mask(y).astype(int), Design.of(family, None), prevalence)
    return _report(people, risk, slice(None), len(people.y))


def accuracy_at(
    time: ArrayLike,
    event: ArrayLike,
    horizon: float,
    risk: ArrayLike,
    family: ArrayLike | None = None,
) -> pd.DataFrame:
    """`accuracy` of a risk by a horizon, in one population, when censoring says nothing about the outcome.

    Parameters
    ----------
    time, event, horizon
        As for `outcome_at`.
    risk
        (n,) probabilities of the outcome by the horizon.
    family
        A label shared by relatives.
    """
    y, weight = outcome_at(time, event, horizon)
    known = weight > 0
    people = Judged.of(y[known], Design.of(family, weight).take(known), None, kaplan_meier=True)
    return _report(people, risk, known, len(y))
