"""Percentiles against a reference population, and the cut-offs of a report."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from scipy.stats.contingency import relative_risk

from mccprs.arrays import Floats
from mccprs.conformal.pvalues import case_mask
from mccprs.conformal.risk import RiskCurve
from mccprs.errors import InputError
from mccprs.evaluation.roc import share_below
from mccprs.evaluation.validity import share


def _sorted(reference: ArrayLike) -> Floats:
    ordered = np.sort(np.asarray(reference, dtype=float))
    if not len(ordered) or not np.isfinite(ordered).all():
        raise InputError("The reference population is empty or has missing scores.")
    return ordered


def percentile(scores: ArrayLike, reference: ArrayLike) -> Floats:
    """The percentage of the reference below each score. Ties count half.

    Parameters
    ----------
    scores : array
        A missing score stays missing.
    reference : array of shape (n_reference,)
        The scores of the reference population.

    Examples
    --------
    >>> percentile([0, 2, 9], reference=[1, 2, 3, 4]).tolist()
    [0.0, 37.5, 100.0]
    """
    values = np.asarray(scores, dtype=float)
    return np.where(np.isnan(values), np.nan, 100 * share_below(_sorted(reference), values))


def equal_risk_cutoff(curve: RiskCurve, reference: ArrayLike, ratio: float) -> float:
    """The lowest score from which people have `ratio` times the risk of the rest, according to `curve`.

    At most half of the reference is flagged. Infinity means that no cut-off reaches the ratio.
    """
    if not ratio > 1:
        raise InputError(f"The risk ratio must exceed 1, not {ratio}.")
    if np.isnan(curve.slope):
        raise InputError("The risk curve was fitted without both cases and controls.")
    falling = _sorted(reference)[::-1]
    risk = expit(curve.log_odds(falling))
    flagged = np.arange(1, len(risk) // 2 + 1)
    above = risk.cumsum()[: len(flagged)]
    enough = above / flagged >= ratio * (risk.sum() - above) / (len(risk) - flagged)
    return float(falling[np.flatnonzero(enough)[-1]]) if enough.any() else np.inf


def flag_summary(y: ArrayLike, flagged: ArrayLike) -> dict[str, float]:
    """The share flagged, their risk, its ratio to the rest's, and the share of cases missed, with intervals."""
    is_case, flag = case_mask(y), np.asarray(flagged, dtype=bool)
    found, missed, n = int((is_case & flag).sum()), int((is_case & ~flag).sum()), int(flag.sum())
    shares = share("flagged", n, len(flag)) | share("risk", found, n)
    shares |= share("missed", missed, found + missed)
    ratio = low = high = np.nan
    if found and missed:
        result = relative_risk(found, n, missed, len(flag) - n)
        ratio, (low, high) = result.relative_risk, result.confidence_interval()
    summary = {name: float(value) for name, value in shares.items()}
    return summary | {"ratio": ratio, "ratio_low": low, "ratio_high": high}
