"""Error and coverage over repeated samples: their mean, its Monte Carlo interval, and their spread."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mccprs.arrays import Booleans, Floats
from mccprs.conformal.sets import single_label
from mccprs.evaluation.roc import Z

MEASURES = ["error_cases", "error_controls", "coverage"]


def performance(sets: Booleans, risk: Floats, weight: Floats | None = None) -> dict[str, float]:
    """Each class's error, and coverage. `risk` is the outcomes, or the true risks where those are known."""
    weight = np.ones(len(risk)) if weight is None else weight
    cases, controls = weight * risk, weight * (1 - risk)
    with np.errstate(invalid="ignore"):
        return {
            "error_cases": float(cases @ ~sets[:, 1] / cases.sum()),
            "error_controls": float(controls @ ~sets[:, 0] / controls.sum()),
            "coverage": float(weight @ single_label(sets) / weight.sum()),
        }


def summarise(
    runs: pd.DataFrame, by: Sequence[str], measures: Sequence[str] = MEASURES
) -> pd.DataFrame:
    """For each measure: the mean, its `_se`, `_low` and `_high`, and `_spread_low` and `_spread_high`.

    The spread holds 95% of single repeats. The interval of the mean shrinks with more of them.
    """
    groups = runs.groupby(list(by), sort=False, dropna=False)[list(measures)]
    mean, error = groups.mean(), groups.sem()
    parts = {
        "": mean,
        "_se": error,
        "_low": mean - Z * error,
        "_high": mean + Z * error,
        "_spread": mean,
        "_spread_low": groups.quantile(0.025),
        "_spread_high": groups.quantile(0.975),
    }
    return pd.concat(
        [table.add_suffix(end) for end, table in parts.items()], axis="columns"
    ).reset_index()


def exceeds(summary: pd.DataFrame, alpha: float) -> pd.Series:
    """Rows whose mean error in either class is above alpha beyond Monte Carlo error.

    The test is one-sided at 5% over the whole table (Bonferroni), as many true means sit exactly at alpha.
    """
    z = ndtri(1 - 0.05 / (2 * max(len(summary), 1)))
    over = [summary[name] - z * summary[f"{name}_se"] > alpha for name in MEASURES[:2]]
    return over[0] | over[1]
