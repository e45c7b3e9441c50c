"""What the calls are worth to someone who must act on them.

Throughout, a `prevalence` of None is the sample's own, and NaN is one that nobody knows.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.context import Labelled
from mccprs.conformal.folds import interleaved_folds
from mccprs.conformal.planning import check_share
from mccprs.conformal.pvalues import case_mask
from mccprs.conformal.risk import RiskCurve
from mccprs.conformal.sets import CALLS, prediction_sets, single_label
from mccprs.evaluation.design import STRANGERS, Design
from mccprs.evaluation.estimates import Judged
from mccprs.evaluation.roc import Z
from mccprs.evaluation.validity import share, validity_table

THRESHOLDS = np.arange(1, 31) / 100
STATED = "at the stated prevalence"
WEIGHTED = "weighted for censoring"
UNKNOWN = "cases look oversampled, and the study states no prevalence"


def local_risk(
    score: Floats,
    y: Integers,
    design: Design,
    seed: int,
    prevalence: float | None = None,
    context: Floats | None = None,
) -> Floats:
    """Risk on these people's own scale, cross-fitted so that nobody's outcome shapes their own."""
    risk, curve = np.empty(len(y)), None
    for held_out in interleaved_folds(y, design.family, seed, 10 if context is None else 5):
        rest, others = ~held_out, design.take(~held_out)
        if context is None:
            curve = RiskCurve.fit(score[rest], y[rest], None, others.weight, near=curve)
        else:
            curve = RiskCurve.fit_along(Labelled(score[rest], y[rest], context[rest], *others))
        moved = curve.moved(others.mean(y[rest]), prevalence) if curve.known else curve
        risk[held_out] = moved.risk(score[held_out], None if context is None else context[held_out])
    return risk


def sampling_note(prevalence: float | None) -> str:
    return "" if prevalence is None else UNKNOWN if np.isnan(prevalence) else STATED


def _with_sampling(
    table: pd.DataFrame, prevalence: float | None, y: Integers, design: Design
) -> pd.DataFrame:
    if prevalence is None and design.weight is not None:
        return table.assign(prevalence=design.mean(y), note=WEIGHTED)
    stated = np.nan if prevalence is None else prevalence
    return table.assign(prevalence=stated, note=sampling_note(prevalence))


def _shares_of_cases(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """In the sample, and in its population."""
    sample = table["n_cases"] / (table["n_cases"] + table["n_controls"])
    return sample, sample.where(table["note"] == "", table["prevalence"])


def call_value(
    p: Floats,
    y: Integers,
    alpha: float,
    prevalence: float | None = None,
    design: Design = STRANGERS,
) -> pd.DataFrame:
    """The validity row, with the calls' predictive values."""
    table = _with_sampling(validity_table(p, y, alpha, *design), prevalence, y, design)
    if not design.plain:
        sets = prediction_sets(p, alpha)
        single, wrong = single_label(sets), sets[:, 1] != y
        called = {"ppv": single & sets[:, 1], "npv": single & sets[:, 0], "wrong": single}
        for name, rows in called.items():
            table[f"{name}_design_effect"] = design.take(rows).effect(wrong[rows])
    return with_predictive_values(table)


def with_predictive_values(table: pd.DataFrame) -> pd.DataFrame:
    """From counts of calls: PPV, NPV, the share of single labels that are wrong, and calls in 1,000."""
    cases, controls = (
        {call: table[f"{name}_called_{call}"] for call in CALLS} for name in ("cases", "controls")
    )
    sample, prevalence = _shares_of_cases(table)
    offset = logit(prevalence) - logit(sample)
    per_case, per_control = prevalence / table["n_cases"], (1 - prevalence) / table["n_controls"]
    people = {call: per_case * cases[call] + per_control * controls[call] for call in CALLS}

    def rate(name: str, count: pd.Series, others: pd.Series) -> dict[str, Any]:
        return share(name, count, count + others, table.get(f"{name}_design_effect", 1))

    ppv = rate("ppv", cases["case"], controls["case"])
    npv = rate("npv", controls["control"], cases["control"])
    wrong = rate("wrong", cases["control"] + controls["case"], cases["case"] + controls["control"])
    # A binomial interval does not suit a reweighted mixture of the two classes.
    wrong = {name: np.where(table["note"] == "", value, np.nan) for name, value in wrong.items()}
    mistakes = per_case * cases["control"] + per_control * controls["case"]
    return table.drop(columns="note").assign(
        prevalence=prevalence,
        **{name: expit(logit(value) + offset) for name, value in ppv.items()},
        **{name: expit(logit(value) - offset) for name, value in npv.items()},
        **wrong | {"wrong": mistakes / (people["case"] + people["control"])},
        **{call: 1000 * count for call, count in people.items()},
        note=table["note"],
    )


def _benefit(recall: Any, false_alarms: Any, prevalence: Any, threshold: Any) -> Any:
    return prevalence * recall - (1 - prevalence) * false_alarms * threshold / (1 - threshold)


def net_benefit(
    act: Booleans, y: Integers, threshold: float, prevalence: float | None = None
) -> float:
    """True positives per person, less false positives at the exchange rate that the threshold implies.

    Parameters
    ----------
    act, y
        (n,) whether each person is acted on, and their outcome.
    threshold
        The risk at which acting and not acting are equally good, from 0 up to but not including 1.
    prevalence
        The population's share of cases, if the sample is enriched for them.

    Examples
    --------
    >>> net_benefit(np.array([True, True, False, False]), np.array([1, 0, 1, 0]), threshold=0.2)
    0.1875
    """
    if not 0 <= threshold < 1:
        raise ValueError(f"threshold is a risk, from 0 to under 1, not {threshold!r}.")
    if prevalence is not None:
        check_share("prevalence", prevalence)
    acted, is_case = case_mask(act), case_mask(y)
    rates = [acted[rows].sum() / max(rows.sum(), 1) for rows in (is_case, ~is_case)]
    return float(_benefit(rates[0], rates[1], prevalence or is_case.mean(), threshold))


def decision_curves(
    sets: Booleans,
    risk: Floats,
    y: Integers,
    prevalence: float | None = None,
    design: Design = STRANGERS,
) -> pd.DataFrame:
    """Net benefit of four policies at each risk threshold."""
    people = Judged.of(y, design, prevalence)
    rows, counts = [], np.empty(len(y))
    for members in (y == 0, y == 1):
        counts[members] = design.take(members).counts(members.sum())
    for threshold in THRESHOLDS:
        policies = {
            "Act on everyone": np.ones(len(risk), bool),
            "Act unless called control": sets[:, 1] | ~sets[:, 0],
            "Act if called case": sets[:, 1] & ~sets[:, 0],
            "Act if risk is over the threshold": risk >= threshold,
        }
        worth = np.where(y, 1, -threshold / (1 - threshold))
        for name, act in policies.items():
            variance = np.nan if design.plain else people.mean(act * worth)[1]
            rows.append((name, threshold, *np.bincount(y, counts * act, 2), variance))
    table = pd.DataFrame(
        rows, columns=["policy", "threshold", "controls_acted_on", "cases_acted_on", "variance"]
    )
    table = _with_sampling(
        table.assign(n_cases=y.sum(), n_controls=len(y) - y.sum()), prevalence, y, design
    )
    effect = table.pop("variance") / _simple_variance(table)
    return with_net_benefit(
        table if design.plain else table.assign(net_benefit_design_effect=effect.fillna(1))
    )


def _acted_on(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    return table["cases_acted_on"] / table["n_cases"], table["controls_acted_on"] / table[
        "n_controls"
    ]


def _simple_variance(table: pd.DataFrame) -> pd.Series:
    """Of net benefit among equal strangers: from the two rates, and from the prevalence unless it is stated."""
    (recall, alarms), prevalence = _acted_on(table), _shares_of_cases(table)[1]
    odds = table["threshold"] / (1 - table["threshold"])
    within = prevalence**2 * recall * (1 - recall) / table["n_cases"]
    within += ((1 - prevalence) * odds) ** 2 * alarms * (1 - alarms) / table["n_controls"]
    between = (recall + odds * alarms) ** 2 * prevalence * (1 - prevalence)
    return within + between.mask(table["note"] == STATED, 0) / (
        table["n_cases"] + table["n_controls"]
    )


def with_net_benefit(table: pd.DataFrame) -> pd.DataFrame:
    """From the counts of people acted on, with a 95% interval."""
    prevalence = _shares_of_cases(table)[1]
    benefit = _benefit(*_acted_on(table), prevalence, table["threshold"])
    margin = Z * np.sqrt(_simple_variance(table) * table.get("net_benefit_design_effect", 1))
    return table.assign(
        prevalence=prevalence,
        net_benefit=benefit,
        net_benefit_low=benefit - margin,
        net_benefit_high=benefit + margin,
    )
