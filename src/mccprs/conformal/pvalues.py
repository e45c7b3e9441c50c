"""Class-conditional (Mondrian) conformal p-values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mccprs.arrays import Floats, Integers
from mccprs.conformal.families import family_codes
from mccprs.conformal.search import count_below

# Nonconformity is the score for the label control, and minus the score for the label case.
SIGNS = (1.0, -1.0)

# BLAS can give identical rows scores that differ in the last bits. They must still tie.
TIE_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Calibration:
    """Sorted nonconformity scores of people whom the model did not see: controls, then cases.

    `rows` says whose each score is, which lets weights be looked up.
    """

    nonconformity: tuple[Floats, ...]
    rows: tuple[Integers, ...] = ()

    @classmethod
    def from_scores(cls, scores: ArrayLike, y: ArrayLike, rows: Integers | None = None) -> Self:
        values, is_case = finite_scores(scores), case_mask(y)
        classes = values[~is_case], -values[is_case]
        if rows is None:
            return cls(tuple(map(np.sort, classes)))
        controls, cases = map(np.argsort, classes)
        return cls(
            (classes[0][controls], classes[1][cases]),
            (rows[~is_case][controls], rows[is_case][cases]),
        )

    @property
    def sizes(self) -> Integers:
        return np.array([len(scores) for scores in self.nonconformity])

    def totals(self, weights: Floats | None) -> np.ndarray:
        """The number, or the weight, of each class."""
        return self.sizes if weights is None else np.array([weights[r].sum() for r in self.rows])

    def moved_to(self, scores: Floats, weights: Floats | None, new_weights: Floats | None) -> Self:
        """Shifted and stretched so that both classes together have the mean and SD of `scores`."""
        controls, cases = self.nonconformity
        own = np.concatenate([controls, -cases])
        shares = None if weights is None else weights[np.concatenate(self.rows)]
        (mean, sd), (new_mean, new_sd) = _moments(own, shares), _moments(scores, new_weights)
        stretch = new_sd / sd if np.ptp(own) and np.ptp(scores) else 1.0
        shift = new_mean - stretch * mean
        return type(self)((stretch * controls + shift, stretch * cases - shift), self.rows)

    def as_strange(self, scores: Floats, weights: Floats | None = None) -> np.ndarray:
        """(n, 2): the number, or the weight, of each class at least as nonconforming as each score.

        `scores` is (n,), or (2, n) if each class has its own.
        """
        scores = np.broadcast_to(scores, (2, scores.shape[-1]))
        found = np.empty(scores.shape, dtype=np.intp if weights is None else float)
        for label, reference in enumerate(self.nonconformity):
            first = first_as_strange(reference, SIGNS[label] * scores[label])
            if weights is None:
                np.subtract(len(reference), first, out=found[label])
            else:
                found[label] = np.append(weights[self.rows[label]][::-1].cumsum()[::-1], 0)[first]
        return found.T


def _moments(values: Floats, weights: Floats | None) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))


def finite_scores(scores: ArrayLike) -> Floats:
    values = np.asarray(scores, dtype=float)
    if not np.isfinite(values).all():
        raise ValueError(f"{(~np.isfinite(values)).sum()} scores are missing or infinite.")
    return values


def case_mask(y: ArrayLike) -> np.ndarray:
    """Labels as booleans. Any other coding than 0 and 1 is refused, never guessed."""
    labels = np.asarray(y)
    if labels.dtype == bool:
        return labels
    if not ((labels == 0) | (labels == 1)).all():
        raise ValueError("Labels must be 0 (control) or 1 (case).")
    return labels == 1


def first_as_strange(reference: Floats, nonconformity: Floats) -> Integers:
    """Position in a sorted reference of the first score that ties with or exceeds each new one."""
    if not len(reference):
        return np.zeros(len(nonconformity), dtype=np.intp)
    scale = np.abs(reference) + np.abs(reference[len(reference) // 2])
    return count_below(reference + TIE_TOLERANCE * scale, nonconformity)


def newcomer_weights(by_class: list[Floats]) -> Floats:
    """A new person's weight under each label. It is unknown, so it is the largest that anyone has.

    Only a class whose weights are all equal settles it.
    """
    largest = max(weights.max(initial=0) for weights in by_class) or 1
    return np.array([w[0] if len(w) and w.min() == w.max() else largest for w in by_class])


def interpolated_p_values(calibration: Calibration, scores: Floats) -> Floats:
    """Split p-values that fall in a straight line between neighbouring calibration scores.

    They spend the part of alpha that whole ranks leave over. The mean error stays at most alpha if each
    class's density falls away through the tail where its cut-off lies: one more assumption.

    Parameters
    ----------
    calibration
        From `Calibration.from_scores(calibration_scores, calibration_y)`.
    scores
        (n,) scores of the new people.
    """
    counts = calibration.as_strange(scores)
    p = counts + 1.0
    for label, reference in enumerate(calibration.nonconformity):
        between = np.flatnonzero((counts[:, label] > 0) & (counts[:, label] < len(reference)))
        upper = len(reference) - counts[between, label]
        beyond = (
            SIGNS[label] * np.broadcast_to(scores, p.T.shape)[label, between] - reference[upper - 1]
        )
        p[between, label] -= np.clip(beyond / (reference[upper] - reference[upper - 1]), 0, 1)
    return p / (calibration.sizes + 1)


def split_p_values(
    calibration_scores: ArrayLike, calibration_y: ArrayLike, scores: ArrayLike
) -> Floats:
    """Split-conformal p-values, (n, 2). Ties count.

    Parameters
    ----------
    calibration_scores, calibration_y
        Scores and outcomes of people whom the model did not see.
    scores
        (n,) scores of the new people.

    Examples
    --------
    >>> split_p_values([-2, -1, 0, 1, 2, 3], [0, 0, 0, 1, 1, 1], [1.5])
    array([[0.25, 0.5 ]])
    """
    calibration = Calibration.from_scores(calibration_scores, calibration_y)
    return (calibration.as_strange(finite_scores(scores)) + 1) / (calibration.sizes + 1)


def leave_out_p_values(
    scores: ArrayLike, y: ArrayLike, family: Integers | None = None, weight: Floats | None = None
) -> Floats:
    """Each person's p-values, calibrated on everyone outside their family (or on everyone else).

    Parameters
    ----------
    scores, y
        (n,) scores and outcomes of people whom the model did not see.
    family
        A label shared by relatives. Someone with none is a family of one.
    weight
        How much each person counts, as `sample_weight` does in `MCCPClassifier.fit`.
    """
    is_case = case_mask(y)
    by_class = np.broadcast_to(finite_scores(scores), (2, len(is_case)))
    groups = np.arange(len(is_case)) if family is None else family_codes(family)
    p, weight = (
        np.empty((len(is_case), 2)),
        np.ones(len(is_case)) if weight is None else np.asarray(weight),
    )
    own = newcomer_weights([weight[(is_case == label) & (weight > 0)] for label in (0, 1)])
    for label, (sign, values) in enumerate(zip(SIGNS, by_class, strict=True)):
        members = np.flatnonzero(is_case == label)
        members = members[np.argsort(sign * values[members])]
        n = len(members)
        position = first_as_strange(sign * values[members], sign * values)
        # One sorted key per member, family first and rank second, finds each family's own share.
        keys = groups[members] * (n + 1) + np.arange(n)
        by_family = np.argsort(keys)
        below, kin = (np.r_[0, weight[one].cumsum()] for one in (members, members[by_family]))
        start, strange, end = (
            kin[keys[by_family].searchsorted(groups * (n + 1) + at)] for at in (0, position, n)
        )
        as_strange, everyone = (
            below[n] - below[position] - (end - strange),
            below[n] - (end - start),
        )
        p[:, label] = (as_strange + own[label]) / (everyone + own[label])
    return p
