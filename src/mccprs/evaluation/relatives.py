"""Relatives carry less information than as many strangers. These let an interval or a test allow for it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mccprs.arrays import Floats, Integers
from mccprs.conformal.families import family_codes


def among(family: Integers | None, rows: ArrayLike) -> Integers | None:
    return None if family is None else family[np.asarray(rows)]


def design_effect(values: np.ndarray, family: Integers) -> Floats:
    """How many times larger families make the variance of a mean of 0s, 1s and -1s; at least 1.

    `values` is (n,) or (n, k). Where a column does not vary, relatives count as copies.

    >>> float(design_effect(np.repeat([0, 1, 1], 4), np.repeat([0, 1, 2], 4)).round(6))
    4.0
    """
    n, sizes = max(len(values), 1), np.bincount(family)
    mean = values.sum(axis=0) / n
    spread = np.count_nonzero(values, axis=0) - n * mean**2
    related = np.flatnonzero(sizes[family] > 1)
    centred, codes = values[related] - mean, np.unique(family[related], return_inverse=True)[1]
    members = sparse.csr_array(
        (np.ones(len(codes)), (codes, np.arange(len(codes)))),
        (codes.max(initial=0) + 1, len(codes)),
    )
    shared = ((members @ centred) ** 2).sum(axis=0) - (centred**2).sum(axis=0)
    effect = np.where(spread > 1e-9, 1 + shared / np.maximum(spread, 1e-9), sizes @ sizes / n)
    return np.maximum(effect, 1)


def clustered_variance(influence: Floats, family: ArrayLike | None) -> float:
    """The variance of a statistic, from each person's term in it."""
    terms = influence if family is None else np.bincount(family_codes(family), influence)
    return float(terms @ terms) if len(terms) > 1 else np.nan


def one_of_each(family: Integers | None, n: int) -> Integers:
    """Rows of the first member of each family, for tests that need independent people."""
    return np.arange(n) if family is None else np.sort(np.unique(family, return_index=True)[1])


def shuffled(y: Integers, family: Integers | None, rng: np.random.Generator) -> Integers:
    """Outcomes in random order. Families swap theirs whole, with families of the same size."""
    if family is None:
        return rng.permutation(y)
    size, result = np.bincount(family)[family], np.empty_like(y)
    turn = rng.permutation(family.max() + 1)[family]
    result[np.lexsort((family, size))] = y[np.lexsort((turn, size))]
    return result
