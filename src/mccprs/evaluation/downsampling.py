"""Shrink a population to another's size, keeping its share of cases, and check what that changed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from mccprs.arrays import Integers
from mccprs.evaluation.design import one_of_each
from mccprs.evaluation.two_sample import ks_test

CHECKS = ["variable", "statistical_test", "p_value", "p_left_out", "_fewest"]


def downsample(y: Integers, size: int, seed: int = 0) -> Integers:
    """Sorted rows of a stratified random subsample, with at least one person of each class.

    Parameters
    ----------
    y
        (n,) outcomes.
    size
        How many people to keep.
    seed
        Seeds the choice.

    Examples
    --------
    >>> y = np.repeat([0, 1], [900, 100])
    >>> np.bincount(y[downsample(y, 200)])
    array([180,  20])
    """
    if size >= len(y):
        return np.arange(len(y))
    rng, cases = np.random.default_rng(seed), int(np.clip(round(size * y.mean()), 1, size - 1))
    picks = [
        rng.choice(np.flatnonzero(y == label), n, replace=False)
        for label, n in enumerate([size - cases, cases])
    ]
    return np.sort(np.concatenate(picks))


def is_binary(values: pd.Series) -> bool:
    return bool(values.dropna().isin([0, 1]).all())


def _p_value(first: pd.Series, second: pd.Series, binary: bool) -> float:
    first, second = first.dropna(), second.dropna()
    if first.empty or second.empty:
        return np.nan
    if binary:
        return float(
            fisher_exact([[(v == 1).sum(), (v == 0).sum()] for v in (first, second)]).pvalue
        )
    return ks_test(first, second).p_value


def representativeness(
    X: pd.DataFrame, kept: Integers, variables: Sequence[str], family: Integers | None = None
) -> pd.DataFrame:
    """The paper's tests of the subsample against the whole, and the same against those left out.

    One person stands for each family. `_fewest` is the smallest group that a test rests on.
    """
    tested = one_of_each(family, len(X))
    is_kept, rows = np.isin(tested, kept), []
    for name in variables:
        values, binary = X[name].iloc[tested], is_binary(X[name])
        parts = values[is_kept], values[~is_kept]
        p_values = [_p_value(parts[0], other, binary) for other in (values, parts[1])]
        usual = values.mode().iloc[0] if values.count() else np.nan
        sizes = [size for part in parts for size in (part.dropna() == usual).value_counts()]
        fewest = min(
            sizes if values.nunique() <= 2 else [values.count() - (values == usual).sum()],
            default=0,
        )
        rows.append([name, "Fisher" if binary else "Kolmogorov-Smirnov", *p_values, fewest])
    return pd.DataFrame(rows, columns=CHECKS)
