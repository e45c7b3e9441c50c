"""How people count. Relatives, or people with uneven weights, say less than as many equal strangers."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mccprs.arrays import Floats, Integers
from mccprs.conformal.families import family_codes


class Design(NamedTuple):
    """Each person's family and weight. None means that all are strangers, or that all count alike."""

    family: Integers | None = None
    weight: Floats | None = None

    @classmethod
    def of(cls, family: ArrayLike | None, weight: ArrayLike | None) -> Self:
        weights = None if weight is None else np.asarray(weight, dtype=float)
        if weights is not None and not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("Every weight must be a number from 0 up.")
        return cls(None if family is None else family_codes(family), weights)

    @property
    def plain(self) -> bool:
        return self.family is None and self.weight is None

    def take(self, rows: ArrayLike) -> Self:
        return type(self)(*(None if one is None else one[np.asarray(rows)] for one in self))

    def counts(self, n: int) -> Floats:
        """The weights of these `n` people, scaled to a mean of 1."""
        return np.ones(n) if self.weight is None or not n else self.weight / self.weight.mean()

    def mean(self, values: ArrayLike) -> float:
        return (
            float(np.average(np.asarray(values), weights=self.weight))
            if np.size(values)
            else np.nan
        )

    def variance(self, influence: Floats) -> float:
        """The variance of a statistic, from each person's term in it."""
        terms = influence if self.family is None else np.bincount(self.family, influence)
        return float(terms @ terms) if len(terms) > 1 else np.nan

    def effect(self, values: np.ndarray) -> Floats:
        """How many times larger the design makes the variance of a mean of 0s, 1s and -1s; at least 1.

        `values` is (n,) or (n, k). Where a column does not vary, relatives count as copies.

        >>> float(Design(np.repeat([0, 1, 2], 4)).effect(np.repeat([0, 1, 1], 4)).round(6))
        4.0
        """
        if self.plain or not len(values):
            return np.ones(values.shape[1:])
        n, w = len(values), self.counts(len(values))
        sums = np.array([w, w**2]) @ values
        squares = sums if values.dtype == bool else np.array([w, w**2]) @ np.abs(values)
        mean = sums[0] / n
        simple, actual = (
            squares[0] - n * mean**2,
            squares[1] - 2 * mean * sums[1] + mean**2 * (w @ w),
        )
        if self.family is not None:
            related = np.flatnonzero(np.bincount(self.family)[self.family] > 1)
            terms = ((values[related] - mean).T * w[related]).T
            codes = np.unique(self.family[related], return_inverse=True)[1]
            shape = codes.max(initial=0) + 1, len(codes)
            members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), shape)
            actual = actual + ((members @ terms) ** 2).sum(axis=0) - (terms**2).sum(axis=0)
        as_copies = (np.square(w if self.family is None else np.bincount(self.family, w))).sum() / n
        return np.maximum(np.where(simple > 1e-6, actual / np.maximum(simple, 1e-6), as_copies), 1)


STRANGERS = Design()


def one_of_each(family: Integers | None, n: int) -> Integers:
    """Rows of the first member of each family, for tests that need independent people."""
    return np.arange(n) if family is None else np.sort(np.unique(family, return_index=True)[1])


def shuffled(n: int, family: Integers | None, rng: np.random.Generator) -> Integers:
    """Rows in random order. Families swap places whole, with families of the same size."""
    if family is None:
        return rng.permutation(n)
    size, rows = np.bincount(family)[family], np.empty(n, int)
    turn = rng.permutation(family.max() + 1)[family]
    rows[np.lexsort((family, size))] = np.lexsort((turn, size))
    return rows
