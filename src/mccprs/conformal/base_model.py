"""Fit the estimator that a conformal classifier wraps."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from mccprs.arrays import Floats, Integers
from mccprs.conformal.elastic_net import ElasticNetLogistic


def _text_columns(X: Any) -> list[int]:
    if not isinstance(X, pd.DataFrame) and getattr(X, "dtype", np.dtype(float)).kind not in "OUT":
        return []
    found = []
    for position, (name, column) in enumerate(pd.DataFrame(X).items()):
        if pd.api.types.is_numeric_dtype(column):
            continue
        words = pd.Series([value for value in column if isinstance(value, str)], dtype=object)
        unreadable = words[pd.to_numeric(words, errors="coerce").isna()]
        if 2 * len(unreadable) > column.count():
            found.append(position)
        elif len(unreadable):
            raise ValueError(
                f"Column {name!r} mixes numbers with text such as {unreadable.iloc[0]!r}."
            )
    return found


def default_estimator(X: Any) -> Any:
    """Elastic-net logistic regression, with indicator columns in place of any text."""
    if not (text := _text_columns(X)):
        return ElasticNetLogistic()
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    encoder = OneHotEncoder(min_frequency=5, handle_unknown="warn", sparse_output=False)
    return make_pipeline(
        make_column_transformer((encoder, text), remainder="passthrough"), ElasticNetLogistic()
    )


def fit_copy(estimator: Any, X: Any, y: Integers, weights: Floats | None, seed: int | None) -> Any:
    """A fitted clone, seeded wherever it has no seed of its own."""
    copy = clone(estimator)
    unseeded = [
        name
        for name, value in copy.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    if weights is None:
        return copy.fit(X, y)
    last, prefix = copy, ""
    while hasattr(last, "steps"):
        name, last = last.steps[-1]
        prefix += f"{name}__"
    if not has_fit_parameter(last, "sample_weight"):
        raise ValueError(f"{type(last).__name__} does not take sample_weight.")
    return copy.fit(X, y, **{f"{prefix}sample_weight": weights})
