"""A fitted classifier that knows its columns, and the cached fitting that all models share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import joblib
import numpy as np
import pandas as pd

from mccprs._runtime.cache import is_versioned
from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Floats
from mccprs.errors import InputError, listing

FEWEST_OF_A_CLASS = 10


def matrix(people: pd.DataFrame, columns: Sequence[str]) -> Floats:
    if absent := [name for name in columns if name not in people]:
        raise InputError(f"The table has no column {listing(absent)}.")
    return np.array(people[list(columns)], dtype=float, order="C")


@dataclass(frozen=True)
class Model:
    estimator: Any
    columns: list[str]
    # Stands for the model in cache keys, because a booster's pickle changes once it is reloaded.
    key: str
    # Boosted models only: each fitting person's score from the fold model that left them out.
    out_of_fold: Floats | None = None

    def score(self, people: pd.DataFrame) -> Floats:
        """Higher means case. Under class weights this ranks people and is not a risk."""
        return self.estimator.predict_proba(matrix(people, self.columns))[:, 1].astype(float)


def fit_cached(
    fit: Callable[..., tuple[Any, Floats | None]],
    people: pd.DataFrame,
    columns: Sequence[str],
    *settings: Any,
) -> Model:
    """Run `fit(X, y, *settings)`, or recall its result. The outcome is the column `case`."""
    if "case" in columns:
        raise InputError("The outcome 'case' cannot be a predictor.")
    X, y = matrix(people, columns), matrix(people, ["case"])[:, 0]
    if not np.isin(y, (0, 1)).all():
        raise InputError("The column 'case' must be 0 or 1 for everyone.")
    if min(y.sum(), (1 - y).sum()) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"A model needs {FEWEST_OF_A_CLASS} people of each class, but there are "
            f"{y.sum():.0f} cases and {(1 - y).sum():.0f} controls."
        )
    job = (X, y.astype(int), *settings)
    key = joblib.hash([fit.__name__, job]) if is_versioned([fit, job]) else uuid4().hex
    [(estimator, out_of_fold)] = run_jobs(fit, [job], "Fitting", key)
    return Model(estimator, list(columns), key, out_of_fold)
