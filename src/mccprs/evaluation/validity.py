"""How often the true label is left out, overall and in each class, and how often a call is made."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from mccprs.arrays import Booleans, Floats
from mccprs.conformal.planning import error_quantile, excluded_ranks
from mccprs.conformal.pvalues import case_mask
from mccprs.conformal.sets import CALLS, ROUNDING, prediction_sets, single_label
from mccprs.evaluation.design import STRANGERS, Design

BINOMIAL, NEW_PEOPLE = "Clopper-Pearson", "range on new people"


def exact_interval(count: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    """The 95% Clopper-Pearson interval for a share."""
    k, total = np.asarray(count, dtype=float), np.asarray(n, dtype=float)
    low = np.where(k == 0, 0.0, betaincinv(k, total - k + 1, 0.025))
    return low, np.where(k == total, 1.0, betaincinv(k + 1, total - k, 0.975))


def share(name: str, count: ArrayLike, n: ArrayLike, effect: ArrayLike = 1) -> dict[str, Floats]:
    """A share and its exact interval, as the columns `name`, `name_low` and `name_high`.

    Among relatives or with weights, the interval is that of a sample smaller by the design `effect`
    (Korn and Graubard).
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        value = np.asarray(count) / np.asarray(n)
    low, high = exact_interval(
        np.asarray(count) / np.asarray(effect), np.asarray(n) / np.asarray(effect)
    )
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def count_calls(p: Floats, alphas: Floats, design: Design = STRANGERS) -> dict[str, np.ndarray]:
    """How many people get each of the four calls, at each alpha. Weighted people still add up to n."""

    def at_most(values: Floats) -> np.ndarray:
        if design.weight is None:
            return np.sort(values).searchsorted(alphas + ROUNDING, "right")
        order = np.argsort(values)
        below = np.r_[0, design.counts(len(p))[order].cumsum()]
        return below[values[order].searchsorted(alphas + ROUNDING, "right")]

    no_control, no_case, neither = map(at_most, (p[:, 0], p[:, 1], np.maximum(p[:, 0], p[:, 1])))
    both = len(p) - no_control - no_case + neither
    counts = np.abs([neither, no_case - neither, no_control - neither, both]).round(7)
    return dict(zip(CALLS, counts, strict=True))


def _design_effects(
    p: Floats, is_case: Booleans, levels: Floats, design: Design
) -> dict[str, Floats]:
    sets = prediction_sets(p, levels)
    missed = ~np.where(is_case[:, None], sets[:, 1], sets[:, 0])
    return {
        "error_cases": design.take(is_case).effect(missed[is_case]),
        "error_controls": design.take(~is_case).effect(missed[~is_case]),
        "miscoverage": design.effect(missed),
        "coverage": design.effect(single_label(sets)),
    }


def validity_table(
    p: Floats,
    y: ArrayLike,
    alphas: ArrayLike,
    family: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """One row for each alpha, with the count of each call in each class and the rates that follow.

    Parameters
    ----------
    p, y
        (n, 2) p-values for control and for case, and (n,) outcomes.
    alphas
        A level, or a list of them.
    family
        A label shared by relatives, so that the interval counts families and not people.
    weight
        How much each person counts, such as the weights from `outcome_at`.

    Examples
    --------
    >>> p = np.array([[0.9, 0.01], [0.5, 0.5], [0.6, 0.02], [0.01, 0.7]])
    >>> validity_table(p, [0, 0, 1, 1], 0.05)[["error_cases", "error_controls", "coverage"]]
       error_cases  error_controls  coverage
    0          0.5             0.0      0.75
    """
    is_case, levels = case_mask(y), np.atleast_1d(np.asarray(alphas, dtype=float))
    design = Design.of(family, weight)
    if design.weight is not None:
        counted = design.weight > 0
        p, is_case, design = p[counted], is_case[counted], design.take(counted)
    cases, controls = (count_calls(p[one], levels, design.take(one)) for one in (is_case, ~is_case))
    n_cases, n_controls, n = int(is_case.sum()), int((~is_case).sum()), len(is_case)
    per_control, per_case = np.bincount(is_case, design.counts(n), 2) / np.maximum(
        [n_controls, n_cases], 1
    )
    missed_cases = cases["control"] + cases["unpredictable"]
    missed_controls = controls["case"] + controls["unpredictable"]
    missed = per_case * missed_cases + per_control * missed_controls
    single = per_case * (cases["case"] + cases["control"]) + per_control * (
        controls["case"] + controls["control"]
    )
    effects = {} if design.plain else _design_effects(p, is_case, levels, design)

    def rate(name: str, count: np.ndarray, total: int) -> dict[str, Floats]:
        return share(name, np.minimum(count, total), total, effects.get(name, 1))

    return pd.DataFrame(
        {
            "alpha": levels,
            "n_cases": n_cases,
            "n_controls": n_controls,
            "interval": BINOMIAL,
            **rate("error_cases", missed_cases, n_cases),
            **rate("error_controls", missed_controls, n_controls),
            **rate("miscoverage", missed, n),
            "validity_gap": missed / n - levels,
            **rate("coverage", single, n),
            **{f"cases_called_{call}": count for call, count in cases.items()},
            **{f"controls_called_{call}": count for call, count in controls.items()},
            **{f"{name}_design_effect": effect for name, effect in effects.items()},
        }
    )


def with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """In rows whose `interval` is NEW_PEOPLE, give the range in which the error on new people would lie.

    Cross-fitted error is near alpha by construction, so a binomial interval round it would mean nothing.
    """
    ranged, ends = table[table["interval"] == NEW_PEOPLE], {}
    for end, q, widen in (("low", 0.025, np.fmin), ("high", 0.975, np.fmax)):
        errors = 0
        for name in ("cases", "controls"):
            n, effect = ranged[f"n_{name}"], ranged.get(f"error_{name}_design_effect", 1)
            quantile = error_quantile(n, excluded_ranks(n.fillna(0), ranged["alpha"]), q, effect)
            ends[f"error_{name}_{end}"] = widen(quantile, ranged[f"error_{name}"])
            errors += n * ends[f"error_{name}_{end}"]
        ends[f"miscoverage_{end}"] = errors / (ranged["n_cases"] + ranged["n_controls"])
    replaced = table.index.isin(ranged.index)
    return table.assign(**{name: table[name].mask(replaced, ends[name]) for name in ends})
