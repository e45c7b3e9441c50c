"""Folds with like shares of cases, which keep relatives together."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_random_state

from mccprs.arrays import Booleans, Integers
from mccprs.conformal.families import family_codes

Splits = list[tuple[Integers, Integers]]


def interleaved_folds(
    y: Integers, family: ArrayLike | None, seed: Any, folds: int = 10
) -> list[Booleans]:
    """Held-out masks, from dealing shuffled families out in order of their cases. They suit any sample size.

    scikit-learn's StratifiedGroupKFold does the same job, but takes seconds on a biobank's families.
    """
    groups = np.arange(len(y)) if family is None else family_codes(family)
    shuffled = check_random_state(seed).permutation(groups.max() + 1)
    turn = np.argsort(shuffled[np.argsort(np.bincount(groups, y)[shuffled], kind="stable")])
    return [mask for fold in range(folds) if (mask := turn[groups] % folds == fold).any()]


def stratified_splits(
    y: Integers, folds: int, seed: Any, groups: ArrayLike | None = None
) -> Splits:
    """Rows to fit on and rows held out, for each fold."""
    controls, cases = np.bincount(y, minlength=2)
    if min(controls, cases) < 2 or max(controls, cases) < folds:
        raise ValueError(f"{cases} cases and {controls} controls are too few for {folds} folds.")
    if groups is not None:
        return [
            (np.flatnonzero(~mask), np.flatnonzero(mask))
            for mask in interleaved_folds(y, groups, seed, folds)
        ]
    with warnings.catch_warnings():
        # A fold that holds out no case is sound: it adds nothing to that class's counts.
        warnings.filterwarnings("ignore", "The least populated class")
        return list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y))
