"""Tables about the calls. Each function takes one comparison's rows of the predictions frame."""

import numpy as np
import pandas as pd

from mccprs.conformal.calibrator import Calibrator
from mccprs.conformal.sets import prediction_sets
from mccprs.evaluation import decisions
from mccprs.evaluation.local_rules import local_sets
from mccprs.evaluation.repeats import performance, summarise
from mccprs.evaluation.study.methods import METHODS
from mccprs.evaluation.study.plan import Comparison
from mccprs.evaluation.study.predictions import arrays, rows_of, stack
from mccprs.evaluation.validity import BINOMIAL, validity_table, with_intervals


def _alphas(comparison: Comparison) -> np.ndarray:
    return np.union1d(np.arange(101) / 100, comparison.study.alpha)


def interval_of(method: str, comparison: Comparison) -> str:
    return BINOMIAL if comparison.cross_fitted else METHODS[method].interval


def validity(people: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """Error and coverage of each method at every alpha from 0 to 1."""
    tables, alphas = [], _alphas(comparison)
    for name in people["method"].unique():
        p, y, _ = arrays(people, name)
        capacity = comparison.capacity(METHODS[name].calibrated)
        table = validity_table(p, y, alphas, *comparison.design).assign(
            interval=interval_of(name, comparison), shortfall=list(map(capacity.shortfall, alphas))
        )
        tables.append(({"method": name, "combine": comparison.study.combine}, table))
    return with_intervals(stack(tables))


def probability_errors(people: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """The paper's error curve for LR-SP, which reads the model's probability as if it were a p-value."""
    _, y, score = arrays(people)
    probabilities = comparison.probability(np.outer(score, [-1, 1]))
    if np.isnan(probabilities).any():
        return pd.DataFrame()
    table = validity_table(probabilities, y, _alphas(comparison), *comparison.design)
    return stack([({"method": "LR-SP"}, table)])


def call_values(people: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """Predictive values and workload of the published and the locally calibrated calls."""
    tables, settings = [], (comparison.study.alpha, comparison.prevalence, comparison.design)
    for name in ("published", "local"):
        p, y, _ = arrays(people, name)
        table = decisions.call_value(p, y, *settings)
        tables.append(({"method": name}, table.assign(interval=interval_of(name, comparison))))
    return with_intervals(stack(tables))


def decision_curves(people: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """Net benefit of acting on everyone, or on locally calibrated calls or risk."""
    p, y, _ = arrays(people, "local")
    sets, risk = prediction_sets(p, comparison.study.alpha), rows_of(people, "local")["risk"]
    return decisions.decision_curves(
        sets, risk.to_numpy(), y, comparison.prevalence, comparison.design
    )


def repeated_splits(
    people: pd.DataFrame, comparison: Comparison, alpha: float, repeats: int, rules: bool
) -> pd.DataFrame:
    """Calibrate on a random half of the families of a test population, and measure on the other half.

    `rules` adds the other ways to spend few cases, which have no weighted form.
    """
    if comparison.cross_fitted:
        return pd.DataFrame()
    (_, y, score), (family, weight) = arrays(people), comparison.design
    family = np.arange(len(y)) if family is None else pd.factorize(family)[0]
    fixed = {
        name: prediction_sets(arrays(people, name)[0], alpha)
        for name, method in METHODS.items()
        if not method.local
    }
    rng, rows = np.random.default_rng(comparison.study.seed), []
    for _ in range(repeats):
        turn = rng.permutation(family.max() + 1)[family]
        calibrate, test = np.flatnonzero(turn % 2 == 0), np.flatnonzero(turn % 2 == 1)
        sets = {name: every.take(test, axis=0) for name, every in fixed.items()}
        if rules and weight is None:
            calibrate = calibrate[np.argsort(turn[calibrate])]
            sets |= local_sets(score[calibrate], y[calibrate], score[test], alpha)
        else:
            counts = None if weight is None else weight[calibrate]
            calibrator = Calibrator.split(score[calibrate], y[calibrate], counts)
            sets["local"] = prediction_sets(calibrator.p_values(score[None, test]), alpha)
        rows += [
            {
                "method": name,
                **performance(one, y[test].astype(float), comparison.design.take(test).weight),
            }
            for name, one in sets.items()
        ]
    table = summarise(pd.DataFrame(rows), ["method"])
    # A fixed method's mean over halves is nearly its whole-sample rate, and so stands for a count.
    for label, name in enumerate(("controls", "cases")):
        missed = {method: (~sets[y == label, label]).sum() for method, sets in fixed.items()}
        table[f"_missed_{name}"] = table["method"].map(missed).fillna(0)
    return table.assign(n_cases=y.sum(), n_controls=len(y) - y.sum())
