"""Look many values up in one sorted array."""

import numpy as np

from mccprs.arrays import Floats, Integers

BUCKETS_PER_ENTRY, FEWEST_FOR_BUCKETS = 16, 1000


def count_below(ordered: Floats, values: Floats) -> Integers:
    """Exactly `np.searchsorted(ordered, values)`, and several times quicker on many values.

    A table counts the entries in all the buckets below a value's own. Only a value that has a smaller
    entry in its own bucket needs a binary search.
    """
    if not len(ordered) or len(values) < FEWEST_FOR_BUCKETS + len(ordered) // 4:
        return np.searchsorted(ordered, values)
    # The tails share the end buckets, so that an outlier cannot widen them all.
    tail, buckets = len(ordered) // 200, BUCKETS_PER_ENTRY * len(ordered)
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    if not 1e-100 < high - low < 1e100 or np.isnan(values.min()):
        return np.searchsorted(ordered, values)

    def bucket(points: Floats) -> Integers:
        within = points.clip(low, high, dtype=float)
        within -= low
        within *= buckets / (high - low)
        return within.astype(np.intp)

    table = np.bincount(bucket(ordered) + 1, minlength=buckets + 1).cumsum()
    counts = table.take(bucket(values))
    unsettled = np.flatnonzero(np.append(ordered, np.inf).take(counts) < values)
    counts[unsettled] = np.searchsorted(ordered, values[unsettled])
    return counts
