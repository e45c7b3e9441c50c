"""From p-values to prediction sets and the four calls."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.search import count_below

Alpha = float | Sequence[float] | Floats | Mapping[str, float]

CLASSES = ("control", "case")

# Indexed by: control in the set + 2 * case in the set.
CALLS = ("unpredictable", "control", "case", "uncertain")

# A p-value this close to alpha equals it, so no call depends on rounding in a mean.
ROUNDING = 1e-12


def class_levels(alpha: Alpha) -> Floats:
    """Alpha for control and for case: shape (2,) for one level and (2, k) for k levels."""
    if isinstance(alpha, Mapping):
        if set(alpha) != set(CLASSES):
            raise ValueError("An alpha for each class needs exactly the keys 'control' and 'case'.")
        levels = np.array([alpha[name] for name in CLASSES], dtype=float)
    else:
        levels = np.array([alpha, alpha], dtype=float)
    if levels.ndim > 2 or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"alpha must be a number from 0 to 1, or a list of them, not {alpha!r}.")
    return levels


def prediction_sets(p: Floats, alpha: Alpha) -> Booleans:
    """Which labels stay in each set: (n, 2), or (n, 2, k) for k levels.

    Parameters
    ----------
    p
        (n, 2) p-values for control and for case.
    alpha
        A level, a list of k levels, or one for each class, as in `{"control": 0.2, "case": 0.05}`.

    Examples
    --------
    >>> prediction_sets(np.array([[0.30, 0.05]]), 0.05)
    array([[ True, False]])
    """
    levels = class_levels(alpha) + ROUNDING
    if levels.ndim == 1:
        return p > levels
    if len(p) <= levels.size:
        return p[:, :, None] > levels
    # All p-values between two neighbouring levels give the same row, and copying it beats comparing.
    steps = np.append(np.unique(levels), np.inf)
    rows = np.concatenate(steps[:, None] > levels[:, None])
    step = count_below(steps[:-1], np.fmax(p, 0).ravel()).reshape(p.shape)
    step[:, 1] += len(steps)
    return rows.take(step, axis=0)


def call_codes(sets: Booleans) -> Integers:
    """Each person's call, as a position in `CALLS`."""
    return sets[:, 0] + 2 * sets[:, 1].astype(np.intp)


def single_label(sets: Booleans) -> Booleans:
    """Who is called case or control. The paper calls their share *coverage*."""
    return sets[:, 0] != sets[:, 1]


def call_table(p: Floats, alpha: Alpha) -> pd.DataFrame:
    """p-values, call, confidence and credibility, one row for each person.

    Parameters
    ----------
    p
        (n, 2) p-values for control and for case. Someone with none is `uncertain`.
    alpha
        A level, or one for each class.

    Examples
    --------
    >>> call_table(np.array([[0.02, 0.60]]), 0.05)
       p_control  p_case  call  confidence  credibility
    0       0.02     0.6  case        0.98          0.6
    """
    sets = prediction_sets(p, alpha)
    if sets.ndim != 2:
        raise ValueError("A table of calls takes one alpha, or one for each class.")
    sets |= np.isnan(p)
    return pd.DataFrame(
        {
            "p_control": p[:, 0],
            "p_case": p[:, 1],
            "call": pd.array(CALLS, dtype="str").take(call_codes(sets)),
            "confidence": 1 - np.minimum(p[:, 0], p[:, 1]),
            "credibility": np.maximum(p[:, 0], p[:, 1]),
        }
    )
