"""Bring the content of an older model file up to the current format."""

from typing import Any

import numpy as np

from mccprs.reading.predictors import Predictor


def from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 described inputs by mean and SD alone, so the rest is worked out from those."""
    predictors = [Predictor(**one) for one in content["predictors"]]
    reach = np.array([12 if one.role == "pc" else 6 for one in predictors for _ in one.inputs])
    coef = np.mean([fold["coef"] for fold in content["folds"]], axis=0)
    groups = {}
    for name, group in content["groups"].items():
        mean, sd = np.array(group["mean"]), np.array(group["sd"])
        distance = np.where(sd > 0, reach * sd, 1e300)
        groups[name] = group | {
            "known": ((sd > 0) * 1.0).tolist(),
            # Linear discriminant analysis, for inputs that are not correlated.
            "case_gap": (coef * sd**2).tolist(),
            "low": (mean - distance).tolist(),
            "high": (mean + distance).tolist(),
        }
    return content | {"version": 2, "groups": groups}
