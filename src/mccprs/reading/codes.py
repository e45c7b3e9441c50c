"""Find numbers such as -9 and 999 that may stand for a missing value.

Being rare or extreme is never enough: a number must look like a code, and also not belong with the rest.
"""

import re

import numpy as np
from numpy.typing import ArrayLike

from mccprs.arrays import Booleans, Floats, Integers

# 7, 8, 9, 77, 888, 98, 9997, 99.9, their negatives, the other negative digits, -100, and two of
# UK Biobank's.
CODE = re.compile(r"-?([789]|([5-9])\2+|9+[4-8]|9+\.9+)|-\d|-10+|-818|-121")
# The most extreme people, who show how fast a column thins out.
TAIL = 10


def suspected_codes(numbers: ArrayLike) -> list[float]:
    """The values of a column that look more like codes than measurements.

    >>> ages = list(range(20, 90))
    >>> suspected_codes([*ages, -9, 999]), suspected_codes([*ages, 93, 99])
    ([-9.0, 999.0], [])
    """
    known = np.asarray(numbers, dtype=float)
    values, counts = np.unique(known[~np.isnan(known)], return_counts=True)
    # Two values make the same model whatever they are.
    if len(values) < 3 or counts.sum() < TAIL:
        return []
    short = np.flatnonzero(values == values.round(2))
    shaped = np.zeros(len(values), bool)
    shaped[short] = [bool(CODE.fullmatch(f"{value:.15g}")) for value in values[short].tolist()]
    suspect = _out_of_sign(values, counts, shaped) | _heaped(values, counts, shaped)
    suspect |= _past_the_tail(values, counts, shaped)
    suspect |= _past_the_tail(-values[::-1], counts[::-1], shaped[::-1])[::-1]
    return values[suspect].tolist()


def _out_of_sign(values: Floats, counts: Integers, shaped: Booleans) -> Booleans:
    """A few negative whole numbers among positive ones, or zeros where nobody is near zero."""
    negative, positive = values[values < 0], values[values > 0]
    unlike_codes = values[(values < 0) & ~shaped]
    reach = 2 if len(positive) < 10 else 3
    runs_through_zero = np.isin(range(-reach, reach + 1), values).all()
    if runs_through_zero or len(negative) > 6 or len(unlike_codes) > 1 or (unlike_codes % 1).any():
        return np.zeros(len(values), bool)
    if len(positive) > 20:
        low, high = np.percentile(np.repeat(positive, counts[values > 0]), [25, 75])
        if positive[0] > 1.5 * (high - low) > 0:
            return values <= 0
    return (values < 0) & (len(positive) > 0)


def _heaped(values: Floats, counts: Integers, shaped: Booleans) -> Booleans:
    """Many people on one code in a finely measured column, and few on the values near it."""
    heaped = np.zeros(len(values), bool)
    ordinary = ~shaped & (values != 0)
    for at in np.flatnonzero(shaped & (counts >= 10) & ((values <= -9) | (values > 10))):
        # People round, so the whole numbers nearby count as neighbours too.
        distance = np.abs(values - values[at])
        usual = max(
            counts[kind][np.argsort(distance[kind])[:6]].max(initial=0)
            for kind in (ordinary, ordinary & (values % 1 == 0))
        )
        heaped[at] = len(values) > 30 and counts[at] > 10 * usual
    return heaped


def _past_the_tail(values: Floats, counts: Integers, shaped: Booleans) -> Booleans:
    """Codes above every other value, after a gap that the column's own tail cannot explain."""
    for at in range(max(2, np.flatnonzero(~shaped).max(initial=0) + 1), len(values)):
        below = slice(max(0, at - TAIL), at)
        tail = np.repeat(values[below], counts[below].clip(max=TAIL))[-TAIL:]
        step = np.median(np.diff(values[below]))
        decay = max(tail.mean() - tail[0], step / 4)
        gap = values[at] - values[at - 1] - 1.5 * step
        # An exponential tail would put so many people past the gap with probability under e^-10.
        if counts[at : at + 2].sum() * gap / decay > 10:
            return np.arange(len(values)) >= at
    return np.zeros(len(values), bool)
