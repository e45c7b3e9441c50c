"""Deterministic ways to spend a small labelled local sample, all applied to one fixed score."""

import numpy as np

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.planning import excluded_ranks
from mccprs.conformal.pvalues import Calibration, interpolated_p_values, split_p_values
from mccprs.conformal.sets import prediction_sets

DELTA = 0.1


def best_prefix(n: int, alpha: float) -> int:
    """How many of n calibration people to keep, so that the mean error comes closest to alpha.

    >>> best_prefix(30, 0.05), best_prefix(50, 0.05)
    (19, 39)
    """
    sizes = np.arange(n, -1, -1)
    return int(sizes[np.argmax((excluded_ranks(sizes, alpha) / (sizes + 1)).round(12))])


def local_sets(scores: Floats, y: Integers, new: Floats, alpha: float) -> dict[str, Booleans]:
    """Each rule's prediction sets for `new`. The calibration people are in order of enrolment."""
    calibration = Calibration.from_scores(scores, y)
    p = split_p_values(scores, y, new)
    members = [np.flatnonzero(y == label) for label in (0, 1)]
    first = np.concatenate([rows[: best_prefix(len(rows), alpha)] for rows in members])
    trimmed = split_p_values(scores[first], y[first], new)
    control, case = excluded_ranks(calibration.sizes, alpha, DELTA) / (calibration.sizes + 1)
    return {
        "local": prediction_sets(p, alpha),
        "local, trimmed": prediction_sets(trimmed, alpha),
        "local, interpolated": prediction_sets(interpolated_p_values(calibration, new), alpha),
        f"local, delta {DELTA}": prediction_sets(p, {"control": control, "case": case}),
    }
