"""From a model's score to a probability on a population's own scale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from mccprs.arrays import Floats
from mccprs.conformal.context import Basis, Labelled, ridge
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


def _targets(is_case: np.ndarray, weights: Floats | None) -> tuple[Floats, Floats, float]:
    """Each person's count, Platt's softened labels, which keep a slope finite, and the share of cases."""
    # The lightest person counts as one, so that the weights' unit does not matter.
    counts = np.ones(len(is_case)) if weights is None else weights / weights[weights > 0].min()
    controls, cases = np.bincount(is_case, counts, minlength=2)
    softened = np.where(is_case, (cases + 1) / (cases + 2), 1 / (controls + 2))
    return counts, softened, cases / (cases + controls or 1)


def _standard(scores: ArrayLike) -> tuple[Floats, float, float]:
    """Standardised scores, their mean and their SD. A given score may come in any unit."""
    values = np.asarray(scores, dtype=float)
    # A model with no predictor left scores 0 but for rounding, which must not be blown up into a signal.
    centre, unit = float(values.mean()), float(values.std()) if np.ptp(values) > 1e-13 else 1.0
    return (values - centre) / unit, centre, unit


@dataclass(frozen=True)
class RiskCurve:
    """Log-odds of being a case, as a straight line in the score (Platt scaling). Unknown by default.

    With a `basis`, the intercept also moves `along` the context.
    """

    intercept: float = np.nan
    slope: float = np.nan
    basis: Basis | None = None
    along: Floats | None = None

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
        counts, softened, share = _targets(is_case, weights)
        if not 0 < share < 1:
            return cls()
        scores, centre, unit = _standard(scores)
        start = None
        if near and near.known:
            start = np.array([near.intercept + near.slope * centre, near.slope * unit])
        intercept, slope = fit_logistic(with_intercept(scores), softened, start, counts).coef
        intercept, slope = intercept - slope * centre / unit, slope / unit
        if slope <= 0:
            # A score that is no better than chance says nothing; it is never turned round.
            intercept, slope = logit(share), 0.0
        return cls(float(intercept), float(slope)).moved(share, prevalence)

    @classmethod
    def fit_along(cls, people: Labelled) -> Self:
        """The same, with an intercept that follows the context as far as the outcomes bear that out."""
        counts, softened, share = _targets(people.y, people.weights)
        if not 0 < share < 1:
            return cls()
        # A few thousand controls say nearly all that controls can.
        controls = np.flatnonzero(people.y == 0)
        some = controls[:: len(controls) // max(3000, 4 * int(people.y.sum())) + 1]
        counts[some] *= counts[controls].sum() / counts[some].sum()
        rows = np.r_[some, np.flatnonzero(people.y)]
        basis = Basis.of(people.context[rows], people.context[rows])
        terms, (scores, centre, unit) = (
            basis.terms(people.context[rows]),
            _standard(people.scores[rows]),
        )
        # How the score drifts is learnt without outcomes, so undoing that takes only one coefficient.
        weighted = terms.T * counts[rows]
        drift = ridge(weighted @ terms, weighted @ scores, basis.penalties(1e-6, 1, 10))
        drift[0] = 0
        design = np.asfortranarray(np.column_stack([terms, terms @ drift, scores]))
        penalties = np.r_[basis.penalties(0, 20, 60), 1, 0]
        for slope_penalty in (0, 1e12):
            penalties[-1] = slope_penalty
            coef = fit_logistic(design, softened[rows], None, counts[rows], penalties).coef
            if coef[-1] > 0:
                break
        along = np.r_[0, coef[1:-2]] + coef[-2] * drift
        slope = max(float(coef[-1]), 0.0) / unit
        return cls(float(coef[0]) - slope * centre, slope, basis, along)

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
        return replace(self, intercept=self.intercept + offset)

    def log_odds(self, scores: Floats, context: Floats | None = None) -> Floats:
        line = self.intercept + self.slope * scores
        if self.basis is None or self.along is None:
            return line
        assert context is not None
        return line + self.basis.terms(context) @ self.along

    def risk(self, scores: Floats, context: Floats | None = None) -> Floats:
        return expit(self.log_odds(scores, context))
