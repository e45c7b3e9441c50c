"""Recognise the rows that a model was fitted on, so that they cannot also calibrate it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc

from mccprs.arrays import Integers


def _cell_hashes(X: Any) -> Integers:
    """(rows, columns). A number hashes alike whatever its type or container."""
    if sparse.issparse(X):
        X = (X @ np.sqrt(np.arange(2, X.shape[1] + 2)))[:, None]
    try:
        cells = np.asarray(X, dtype=float) + 0.0
    except (TypeError, ValueError):
        cells = np.asarray(X, dtype=object).astype(str).astype(object)
    return pd.util.hash_array(cells.ravel()).reshape(len(cells), -1)


def _row_hashes(cells: Integers, y: Integers) -> Integers:
    multipliers = pd.util.hash_array(np.arange(cells.shape[1])) | np.uint64(1)
    return cells @ multipliers + y.astype(np.uint64)


@dataclass(frozen=True)
class SeenRows:
    """Sorted hashes of rows, and the chance that a stranger's row equals one of them."""

    hashes: Integers
    chance: float

    @classmethod
    def of(cls, X: Any, y: Integers) -> Self:
        cells = _cell_hashes(X)
        hashes = np.sort(_row_hashes(cells, y))
        never_repeat = (np.diff(np.sort(cells[:200], axis=0), axis=0) != 0).all(axis=0)
        if len(y) >= 50 and never_repeat.sum() >= 3:
            return cls(hashes, 0.0)
        # Twins among these rows show how common twins are. Strangers may crowd thrice as close.
        twins = pd.Series(hashes).duplicated(keep=False).sum()
        return cls(hashes, 1 - (1 - (twins + 0.5) / (len(y) + 1)) ** 3)

    def refuse(self, X: Any, y: Integers) -> None:
        hashes = np.sort(_row_hashes(_cell_hashes(X), y))
        twins = int(np.isin(hashes, self.hashes).sum())
        beyond_chance = twins > 0 and bdtrc(twins - 1, len(hashes), self.chance) < 1e-5
        if beyond_chance or np.array_equal(hashes, self.hashes):
            raise ValueError(
                f"{twins:,} of these {len(hashes):,} rows are ones that the model was fitted on. "
                "Calibrate on other people: a model's own training rows look too easy to it."
            )
