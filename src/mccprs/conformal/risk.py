"""From a model's score to a probability on a population's own scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from mccprs.arrays import Floats
from mccprs.conformal.logistic import fit_logistic, with_intercept
from mccprs.conformal.pvalues import case_mask


def prevalence_offset(sample: float, target: float) -> float:
    """What to add to log-odds to move them from one prevalence to another."""
    for name, value in (("sample", sample), ("target", target)):
        if not 0 < value < 1:
            raise ValueError(
                f"The {name} prevalence must lie strictly between 0 and 1, not {value!r}."
            )
    return float(logit(target) - logit(sample))


@dataclass(frozen=True)
class RiskCurve:
    """Log-odds of being a case, as a straight line in the score (Platt scaling). Unknown by default."""

    intercept: float = np.nan
    slope: float = np.nan

    @classmethod
    def fit(
        cls,
        scores: ArrayLike,
        y: ArrayLike,
        prevalence: float | None = None,
        weights: Floats | None = None,
        near: "RiskCurve | None" = None,
    ) -> Self:
        """Fit on held-out scores. Give the true `prevalence` if cases were oversampled.

        `near` is a like curve to start from, which only saves time.
        """
        is_case = case_mask(y)
        # The lightest person counts as one, so that the weights' unit does not matter.
        counts = np.ones(len(is_case)) if weights is None else weights / weights[weights > 0].min()
        controls, cases = np.bincount(is_case, counts, minlength=2)
        if not cases or not controls:
            return cls()
        # Platt's softened labels keep the slope finite when the classes separate.
        softened = np.where(is_case, (cases + 1) / (cases + 2), 1 / (controls + 2))
        start = np.array([near.intercept, near.slope]) if near and near.known else None
        intercept, slope = fit_logistic(with_intercept(scores), softened, start, counts).coef
        share = cases / (cases + controls)
        if slope <= 0:
            # A score that is no better than chance says nothing; it is never turned round.
            intercept, slope = logit(share), 0.0
        return cls(float(intercept), float(slope)).moved(share, prevalence)

    @property
    def known(self) -> bool:
        return not np.isnan(self.slope)

    def moved(self, sample: float, prevalence: float | None) -> Self:
        """From a sample with this share of cases to its population, if the prevalence there is given.

        A prevalence of NaN is needed but not known, and so is the curve.
        """
        if prevalence is not None and np.isnan(prevalence):
            return type(self)()
        offset = 0.0 if prevalence is None else prevalence_offset(sample, prevalence)
        return type(self)(self.intercept + offset, self.slope)

    def log_odds(self, scores: Floats) -> Floats:
        return self.intercept + self.slope * scores

    def risk(self, scores: Floats) -> Floats:
        return expit(self.log_odds(scores))
