"""How many calibration people an error level needs, and how much the realised error varies."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtr, betaincinv

from mccprs.arrays import Floats, Integers
from mccprs.conformal.context import ranked_sizes
from mccprs.conformal.sets import CLASSES, ROUNDING


def check_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}.")


def cases_needed(
    alpha: float, delta: float | None = None, mean_of_folds: int = 1, context: bool = False
) -> int:
    """The fewest calibration people of a class with which that label can ever be excluded.

    Parameters
    ----------
    alpha
        The error level.
    delta
        If given, the error must be at most alpha in all but this share of calibration samples.
    mean_of_folds
        With `combine="mean"`, the number of folds, since each needs its own people.
    context
        Whether the calibration is along a context. Beyond 60 cases, that spends up to a third of them
        on learning what is usual. It spends half of the controls, which are taken to be plentiful.

    Examples
    --------
    >>> cases_needed(0.05), cases_needed(0.05, mean_of_folds=5), cases_needed(0.05, delta=0.1)
    (19, 95, 45)
    >>> cases_needed(0.01), cases_needed(0.01, context=True)
    (99, 148)
    """
    check_share("alpha", alpha)
    if delta is None:
        ranked = math.ceil(1 / (alpha + ROUNDING) - 1)
    else:
        check_share("delta", delta)
        ranked = math.ceil(math.log(delta) / math.log1p(-alpha))
    if not context:
        return ranked * mean_of_folds
    if mean_of_folds != 1:
        raise ValueError("A calibration along a context has no folds: leave out mean_of_folds.")
    return bisect_left(
        range(2 * ranked), ranked, key=lambda n: ranked_sizes(np.array([1000, n]))[1]
    )


def people_needed(n_cases: int, prevalence: float, chance: float = 0.9) -> int:
    """How many people to enrol, to be fairly sure of so many cases among them.

    Parameters
    ----------
    n_cases
        The cases wanted, as from `cases_needed`.
    prevalence
        The share of people who are cases.
    chance
        How sure to be.

    Examples
    --------
    >>> people_needed(19, prevalence=0.1)
    245
    """
    check_share("prevalence", prevalence)
    check_share("chance", chance)
    if n_cases < 1 or n_cases % 1:
        raise ValueError(f"n_cases must be a whole number from 1 up, not {n_cases!r}.")
    from scipy.stats import nbinom

    return int(n_cases + nbinom.ppf(chance, n_cases, prevalence))


@dataclass(frozen=True)
class Capacity:
    """A calibration's controls and cases, and the least p-value that each label can get from it."""

    sizes: Integers
    smallest_p: Floats
    mean_of_folds: int = 1

    @classmethod
    def of_counts(cls, sizes: Integers, mean_of_folds: int = 1, own: ArrayLike = 1) -> Self:
        """Before any model is fitted, supposing that people are dealt evenly to the folds.

        `own` is how many of each class a new person counts for.
        """
        in_each_fold = (sizes + np.arange(mean_of_folds)[:, None]) // mean_of_folds
        return cls(sizes, (1 / (in_each_fold / np.asarray(own) + 1)).mean(axis=0), mean_of_folds)

    def shortfall(
        self, alpha: ArrayLike, delta: float | None = None, names: tuple[str, ...] = CLASSES
    ) -> str:
        """Which labels can never be excluded at alpha, or at each class's alpha, and why.

        >>> Capacity.of_counts(np.array([500, 12])).shortfall(0.05)
        "'case' is never excluded: alpha 0.05 needs 19 calibration cases and there are 12"
        """
        levels, sentences = np.broadcast_to(alpha, 2), []
        for name, have, smallest, level in zip(
            names, self.sizes, self.smallest_p, levels, strict=True
        ):
            if not 0 < level < 1:
                continue
            needed = cases_needed(level, delta, self.mean_of_folds)
            if smallest > level + ROUNDING if delta is None else have < needed:
                uneven = ", but their folds or weights are too uneven" if have >= needed else ""
                sentences.append(
                    f"'{name}' is never excluded: alpha {level:g} needs {needed} calibration "
                    f"{name}s and there are {have}{uneven}"
                )
        return "; ".join(sentences)


def excluded_ranks(n: ArrayLike, alpha: ArrayLike, delta: float | None = None) -> Integers:
    """Of the n + 1 ranks that a new person can take, how many exclude the label."""
    sizes, level = np.asarray(n), np.asarray(alpha)
    if delta is None:
        return np.floor((level + ROUNDING) * (sizes + 1)).astype(int)
    # scipy.stats is slow to import, and only delta needs it.
    from scipy.stats import binom

    check_share("delta", delta)
    # Excluding k ranks errs more than alpha with probability P(Binomial(n, alpha) < k).
    ranks = binom.ppf(delta, sizes, level)
    return (ranks + (binom.cdf(ranks, sizes, level) <= delta)).astype(int)


def trimmed_rows(y: Integers, alpha: float) -> Integers:
    """The first so many of each class that its mean error comes closest to alpha.

    >>> y = np.repeat([0, 1], [50, 30])
    >>> np.bincount(y[trimmed_rows(y, 0.05)]).tolist()
    [39, 19]
    """
    check_share("alpha", alpha)
    kept = []
    for label in (0, 1):
        rows = np.flatnonzero(y == label)
        sizes = np.arange(len(rows), -1, -1)
        errors = (excluded_ranks(sizes, alpha) / (sizes + 1)).round(12)
        kept.append(rows[: sizes[errors.argmax()]])
    return np.concatenate(kept)


def error_quantile(
    n: ArrayLike, ranks: ArrayLike, q: float, design_effect: ArrayLike = 1
) -> Floats:
    """A quantile, over calibration samples, of the error on new people: Beta(k, n + 1 - k)."""
    sizes, k = np.asarray(n), np.asarray(ranks)
    shape = np.maximum(k, 1) / design_effect, np.maximum(sizes + 1 - k, 1) / design_effect
    inside = betaincinv(*shape, q)
    return np.select([k <= 0, k > sizes], [0.0, 1.0], inside)


def plan(n_cases: ArrayLike, alpha: float = 0.05, delta: float | None = None) -> pd.DataFrame:
    """The error to expect among new cases after split calibration on each number of local cases.

    Exact for continuous scores; ties only lower the error. The range holds 95% of calibrations.

    Parameters
    ----------
    n_cases
        A number of calibration cases, or a list of them.
    alpha, delta
        As in `cases_needed`.

    Examples
    --------
    >>> plan([19, 99]).round(3)
       n_cases  error  error_low  error_high  chance_above_alpha
    0       19   0.05      0.001       0.176               0.377
    1       99   0.05      0.017       0.100               0.445
    """
    check_share("alpha", alpha)
    n = np.atleast_1d(n_cases)
    if (n < 0).any():
        raise ValueError("A number of cases cannot be negative.")
    ranks = excluded_ranks(n, alpha, delta)
    return pd.DataFrame(
        {
            "n_cases": n,
            "error": ranks / (n + 1),
            "error_low": error_quantile(n, ranks, 0.025),
            "error_high": error_quantile(n, ranks, 0.975),
            "chance_above_alpha": np.where(ranks > 0, bdtr(np.maximum(ranks - 1, 0), n, alpha), 0),
        }
    )
