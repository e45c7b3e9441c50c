"""Boosted trees, kept as their library's own text. The libraries come with the extra `boosting`."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Literal, Self

import numpy as np

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.linear import LinearScore
from mccprs.errors import InputError

Library = Literal["xgboost", "lightgbm"]

ROUNDS = 100
# Both libraries know these names. A split's gain is a chi-squared statistic, so 6 lets few through by
# chance, and a weight of 2 asks for two expected cases in each leaf.
SETTINGS = {
    "max_depth": 3,
    "learning_rate": 0.1,
    "subsample": 0.7,
    "reg_lambda": 10,
    "min_child_weight": 2,
    "nthread": 1,
}
LEAST_GAIN = 6
MOST_LEVELS, FEWEST_IN_LEVEL = 64, 10


def require(estimator: str) -> None:
    """Refuse an estimator whose library is not installed."""
    if estimator in ("xgboost", "lightgbm") and find_spec(estimator) is None:
        raise InputError(f"This needs {estimator}. Install mccprs with its extra [boosting].")


def coarsened(X: Floats) -> Floats:
    """Each value moved to the nearest of a few levels, each the mean of ten or more people.

    The libraries write thresholds and ranges into their text, and these must be nobody's own values.
    """
    runs = np.array_split(np.sort(X, axis=0), np.clip(len(X) // FEWEST_IN_LEVEL, 1, MOST_LEVELS))
    levels = np.array([run.mean(axis=0) for run in runs]).T
    columns = zip(levels, X.T, strict=True)
    return np.column_stack([at[np.searchsorted((at[1:] + at[:-1]) / 2, x)] for at, x in columns])


@dataclass(frozen=True)
class Trees:
    """What trees add to a linear score, in log-odds."""

    library: Library
    text: str

    @classmethod
    def grow(
        cls,
        library: Library,
        X: Floats,
        y: Integers,
        weights: Floats | None,
        start: Floats,
        seed: int,
    ) -> Self:
        """`X` has no gaps, and `start` holds the log-odds to improve on."""
        require(library)
        X, settings = coarsened(X), SETTINGS | {"seed": seed % 2**31}
        if library == "xgboost":
            import xgboost

            own = {"objective": "binary:logistic", "gamma": LEAST_GAIN, "base_score": 0.5}
            matrix = xgboost.DMatrix(X, y, weight=weights, base_margin=start, nthread=1)
            return cls(
                library, xgboost.train(settings | own, matrix, ROUNDS).save_raw("json").decode()
            )
        import lightgbm

        own = {
            "objective": "binary",
            "min_split_gain": LEAST_GAIN,
            "subsample_freq": 1,
            "verbose": -1,
        }
        repeatable = {"deterministic": True, "force_col_wise": True, "feature_pre_filter": False}
        data = lightgbm.Dataset(X, y, weight=weights, init_score=start)
        return cls(
            library, lightgbm.train(settings | own | repeatable, data, ROUNDS).model_to_string()
        )

    @cached_property
    def booster(self) -> Any:
        require(self.library)
        if self.library == "xgboost":
            import xgboost

            return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.text.encode()))
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def used(self) -> Booleans:
        """Which inputs any tree splits on."""
        if self.library == "lightgbm":
            return self.booster.feature_importance() > 0
        splits = self.booster.get_score()
        return np.array([f"f{column}" in splits for column in range(self.booster.num_features())])

    def margin(self, X: Floats) -> Floats:
        if not len(X):
            return np.zeros(0)
        if self.library == "lightgbm":
            return self.booster.predict(X, raw_score=True, num_threads=1)
        return self.booster.inplace_predict(X, predict_type="margin")

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers and the cache get the text, and not the library's object."""
        return type(self), (self.library, self.text)


@dataclass(frozen=True)
class BoostedScore:
    linear: LinearScore
    trees: Trees

    def decision_function(self, X: Floats) -> Floats:
        filled = np.where(np.isnan(X), self.linear.fill, X)
        return self.linear.decision_function(filled) + self.trees.margin(filled)
