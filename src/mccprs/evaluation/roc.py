"""AUROC with DeLong's interval and paired test. A higher score always means case."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.pvalues import case_mask, finite_scores
from mccprs.evaluation.relatives import clustered_variance

Z = float(ndtri(0.975))


class Auroc(NamedTuple):
    auroc: float
    auroc_low: float
    auroc_high: float
    auroc_variance: float


class PairedTest(NamedTuple):
    difference: float
    difference_low: float
    difference_high: float
    z: float
    p_value: float


def by_class(y: ArrayLike, scores: ArrayLike) -> tuple[Floats, Floats]:
    """The scores of the cases and of the controls, both of which must be present."""
    is_case, values = case_mask(y), finite_scores(scores)
    cases, controls = values[is_case], values[~is_case]
    if not len(cases) or not len(controls):
        raise ValueError(
            f"Both classes are needed, but there are {len(cases)} cases and {len(controls)} controls."
        )
    return cases, controls


def share_below(reference: Floats, values: Floats) -> Floats:
    """The share of the reference under each value. Ties count half."""
    ordered = np.sort(reference)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (
        2 * len(ordered)
    )


def _variance(cases: Floats, controls: Floats) -> float:
    if min(len(cases), len(controls)) < 2:
        return np.nan
    return float(cases.var(ddof=1) / len(cases) + controls.var(ddof=1) / len(controls))


def area_under_curve(y: ArrayLike, scores: ArrayLike) -> float:
    """The AUROC alone, for loops that need no interval."""
    cases, controls = by_class(y, scores)
    return float(share_below(controls, cases).mean())


def auroc(y: ArrayLike, scores: ArrayLike) -> Auroc:
    """The area under the ROC curve with its 95% DeLong interval.

    Parameters
    ----------
    y, scores
        (n,) outcomes and scores.

    Examples
    --------
    >>> auroc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).auroc
    0.75
    """
    # Sorted keys are found far sooner, and their order does not matter here.
    case_scores, control_scores = map(np.sort, by_class(y, scores))
    cases, controls = (
        share_below(control_scores, case_scores),
        share_below(case_scores, control_scores),
    )
    return _with_interval(float(cases.mean()), _variance(cases, controls))


def clustered_auroc(y: ArrayLike, scores: ArrayLike, family: ArrayLike | None) -> Auroc:
    """The AUROC with an interval that treats families, not people, as independent.

    Parameters
    ----------
    y, scores
        (n,) outcomes and scores.
    family
        A label shared by relatives, or None. Someone with none is a family of one.
    """
    if family is None:
        return auroc(y, scores)
    area, influence = _influence(case_mask(y), finite_scores(scores))
    return _with_interval(area, clustered_variance(influence, family))


def _with_interval(area: float, variance: float) -> Auroc:
    low, high = np.clip([area - Z * variance**0.5, area + Z * variance**0.5], 0, 1)
    return Auroc(area, float(low), float(high), variance)


def _influence(is_case: Booleans, scores: Floats) -> tuple[float, Floats]:
    """The AUROC, and each person's term in it. The squares of the terms add up to DeLong's variance."""
    high, low = by_class(is_case, scores)
    cases, controls = share_below(low, high), 1 - share_below(high, low)
    influence = np.empty(len(scores))
    for members, values in ((is_case, cases), (~is_case, controls)):
        influence[members] = (values - values.mean()) / np.sqrt(
            len(values) * (len(values) - 1) or np.nan
        )
    return float(cases.mean()), influence


def paired_auroc_test(
    y: ArrayLike, first: ArrayLike, second: ArrayLike, family: ArrayLike | None = None
) -> PairedTest:
    """DeLong's two-sided test of `first` minus `second`, two scores for the same people.

    Parameters
    ----------
    y
        (n,) outcomes.
    first, second
        (n,) scores.
    family
        A label shared by relatives, so that the interval counts families and not people.
    """
    (a, terms), (b, others) = (_influence(case_mask(y), finite_scores(s)) for s in (first, second))
    return _z_test(a - b, clustered_variance(terms - others, family) ** 0.5)


def overlapping_auroc_test(
    y: ArrayLike, scores: Floats, first: Booleans, second: Booleans, family: Integers | None = None
) -> PairedTest:
    """One score's AUROC among the people in `first`, minus that in `second`. The groups may overlap.

    DeLong's method, with each person's influence on the two areas differenced before it is squared.
    """
    is_case, influence, difference = case_mask(y), np.zeros(len(scores)), 0.0
    for sign, chosen in ((1, first), (-1, second)):
        area, terms = _influence(is_case[chosen], scores[chosen])
        difference += sign * area
        influence[chosen] += sign * terms
    return _z_test(difference, clustered_variance(influence, family) ** 0.5)


def _z_test(difference: float, error: float) -> PairedTest:
    without_error = float(np.copysign(np.inf, difference)) if difference else 0.0
    z = difference / error if error else without_error
    return PairedTest(
        difference, difference - Z * error, difference + Z * error, z, float(2 * ndtr(-abs(z)))
    )
