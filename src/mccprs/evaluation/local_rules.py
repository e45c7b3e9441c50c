"""Deterministic ways to spend a small labelled local sample, all applied to one fixed score."""

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.planning import excluded_ranks, trimmed_rows
from mccprs.conformal.pvalues import Calibration, interpolated_p_values, split_p_values
from mccprs.conformal.sets import prediction_sets

DELTA = 0.1


def local_sets(scores: Floats, y: Integers, new: Floats, alpha: float) -> dict[str, Booleans]:
    """Each rule's prediction sets for `new`. The calibration people are in order of enrolment."""
    calibration = Calibration.from_scores(scores, y)
    p = split_p_values(scores, y, new)
    first = trimmed_rows(y, alpha)
    trimmed = split_p_values(scores[first], y[first], new)
    control, case = excluded_ranks(calibration.sizes, alpha, DELTA) / (calibration.sizes + 1)
    return {
        "local": prediction_sets(p, alpha),
        "local, trimmed": prediction_sets(trimmed, alpha),
        "local, interpolated": prediction_sets(interpolated_p_values(calibration, new), alpha),
        f"local, delta {DELTA}": prediction_sets(p, {"control": control, "case": case}),
    }
