"""AUROC with DeLong's interval and paired test. A higher score always means case."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from mccprs.arrays import Booleans, Floats
from mccprs.conformal.pvalues import case_mask, finite_scores
from mccprs.evaluation.design import STRANGERS, Design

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


def share_below(reference: Floats, values: Floats, weight: Floats | None = None) -> Floats:
    """The share of the reference, or of its weight, under each value. Ties count half."""
    if weight is None:
        ordered, below = np.sort(reference), np.arange(len(reference) + 1.0)
    else:
        order = np.argsort(reference)
        ordered, below = reference[order], np.r_[0, weight[order].cumsum()]
    left, right = (below[ordered.searchsorted(values, side)] for side in ("left", "right"))
    return (left + right) / (2 * below[-1])


def area_under_curve(y: ArrayLike, scores: ArrayLike, weight: Floats | None = None) -> float:
    """The AUROC alone, for loops that need no interval."""
    (cases, controls), is_case, design = by_class(y, scores), case_mask(y), Design(None, weight)
    return design.take(is_case).mean(share_below(controls, cases, design.take(~is_case).weight))


def auroc(y: ArrayLike, scores: ArrayLike, weight: ArrayLike | None = None) -> Auroc:
    """The area under the ROC curve with its 95% DeLong interval.

    Parameters
    ----------
    y, scores
        (n,) outcomes and scores.
    weight
        How much each person counts, such as the weights from `outcome_at`.

    Examples
    --------
    >>> auroc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).auroc
    0.75
    """
    return clustered_auroc(y, scores, None, weight)


def clustered_auroc(
    y: ArrayLike, scores: ArrayLike, family: ArrayLike | None, weight: ArrayLike | None = None
) -> Auroc:
    """The AUROC with an interval that treats families, not people, as independent.

    Parameters
    ----------
    y, scores
        (n,) outcomes and scores.
    family
        A label shared by relatives, or None. Someone with none is a family of one.
    weight
        How much each person counts, such as the weights from `outcome_at`.
    """
    design = Design.of(family, weight)
    area, influence = auroc_influence(y, scores, design)
    variance = design.variance(influence)
    low, high = np.clip([area - Z * variance**0.5, area + Z * variance**0.5], 0, 1)
    return Auroc(area, float(low), float(high), variance)


def auroc_influence(y: ArrayLike, scores: ArrayLike, design: Design) -> tuple[float, Floats]:
    """The AUROC, and each person's term in it. The squares of the terms add up to DeLong's variance."""
    is_case, values = case_mask(y), finite_scores(scores)
    by_class(is_case, values)
    # Sorted keys are found far sooner.
    order, influence = np.argsort(values), np.empty(len(values))
    cases, controls = order[is_case[order]], order[~is_case[order]]
    for members, others, sign in ((controls, cases, -1), (cases, controls, 1)):
        own, n = design.take(members), len(members)
        placed = sign * share_below(values[others], values[members], design.take(others).weight)
        area = own.mean(placed)
        influence[members] = own.counts(n) * (placed - area) / np.sqrt(n * (n - 1) or np.nan)
    return area, influence


def paired_auroc_test(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    family: ArrayLike | None = None,
    weight: ArrayLike | None = None,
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
    weight
        How much each person counts, such as the weights from `outcome_at`.
    """
    design = Design.of(family, weight)
    (a, terms), (b, others) = (auroc_influence(y, one, design) for one in (first, second))
    return _z_test(a - b, design.variance(terms - others) ** 0.5)


def overlapping_auroc_test(
    y: ArrayLike, scores: Floats, first: Booleans, second: Booleans, design: Design = STRANGERS
) -> PairedTest:
    """One score's AUROC among the people in `first`, minus that in `second`. The groups may overlap.

    DeLong's method, with each person's influence on the two areas differenced before it is squared.
    """
    is_case, influence, difference = case_mask(y), np.zeros(len(scores)), 0.0
    for sign, chosen in ((1, first), (-1, second)):
        area, terms = auroc_influence(is_case[chosen], scores[chosen], design.take(chosen))
        difference += sign * area
        influence[chosen] += sign * terms
    return _z_test(difference, design.variance(influence) ** 0.5)


def _z_test(difference: float, error: float) -> PairedTest:
    without_error = float(np.copysign(np.inf, difference)) if difference else 0.0
    z = difference / error if error else without_error
    return PairedTest(
        difference, difference - Z * error, difference + Z * error, z, float(2 * ndtr(-abs(z)))
    )
