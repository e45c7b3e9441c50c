"""Chained-equation imputation that sees the named predictors and nothing else."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Floats


def _one_draw(X: Floats, seed: int) -> Floats:
    return IterativeImputer(
        max_iter=10,
        sample_posterior=True,
        skip_complete=True,
        min_value=np.nanmin(X, axis=0),
        # The upper bound must exceed the lower one, even in a constant column.
        max_value=np.nextafter(np.nanmax(X, axis=0), np.inf),
        random_state=seed,
    ).fit_transform(X)


def impute(people: pd.DataFrame, columns: Sequence[str], seed: int = 0) -> pd.DataFrame:
    """A copy with gaps filled by the mean of three draws, each of ten rounds, as in the source."""
    X = np.ascontiguousarray(people[list(columns)], float)
    seeds = np.random.SeedSequence(seed).generate_state(3)
    draws = run_jobs(_one_draw, [(X, int(each)) for each in seeds], "Imputing")
    return people.fillna(pd.DataFrame(np.mean(draws, axis=0), people.index, list(columns)))
