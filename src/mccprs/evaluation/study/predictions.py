"""Out-of-sample predictions as one tidy frame, with a row for each comparison, model, method and person.

| Column | Meaning |
|---|---|
| `train`, `test`, `outcome`, `model`, `method` | What made the prediction |
| `row`, `family` | The person's row in the cohort, and their family; -1 if the study has none |
| `y`, `weight` | Their outcome, and how much they count |
| `score`, `p_control`, `p_case`, `risk` | The prediction. A method that gives no risk leaves it missing. |
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mccprs.arrays import Floats, Integers
from mccprs.cohorts.cohort import Sample
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.estimators import Given
from mccprs.conformal.folds import stratified_splits
from mccprs.conformal.weighted import Weighted
from mccprs.evaluation.decisions import local_risk
from mccprs.evaluation.study.fitting import fit_model
from mccprs.evaluation.study.methods import METHODS, Scored
from mccprs.evaluation.study.plan import KEYS, Comparison

MODELS = ("full", "covariates", "given")
# A model that is fitted only for comparison needs just the methods that give a risk.
WITH_RISK = ("published", "local", "conditional")


def _columns(people: Scored, prevalence: float | None, methods: Iterable[str]) -> dict[str, Floats]:
    """The score, the transferred risk, and each method's p-values."""
    curve = people.model.risk_curve_.moved(people.source.share, prevalence)
    p = {name: METHODS[name].p_values(people) for name in methods}
    risk = curve.risk(people.score)
    if isinstance(given := people.model.estimator, Given):
        # Nothing is refitted: a risk is transferred as it is, and a score has none to transfer.
        values = people.sample.X.iloc[:, given.column].to_numpy()
        risk = values if given.kind == "risk" else np.full(len(values), np.nan)
    return {"score": people.score, "risk": risk, **p}


def _cross_fitted(comparison: Comparison, methods: Iterable[str]) -> dict[str, Floats]:
    """Score each fold of a population with a model and calibration from the rest of it."""
    sample, study = comparison.sample, comparison.study
    splits = stratified_splits(sample.y, study.folds, study.seed, sample.family)
    parts = []
    for rows, held_out in splits:
        rest = sample.take(rows)
        people = Scored(fit_model(rest, study), rest, sample.take(held_out), at_home=True)
        parts.append(_columns(people, comparison.prevalence, methods))
    order = np.argsort(np.concatenate([held_out for _, held_out in splits]))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def prediction_rows(
    comparison: Comparison, columns: dict[str, Floats], rival: str = ""
) -> pd.DataFrame:
    sample, study, n = comparison.sample, comparison.study, len(comparison.sample.y)
    locally = partial(
        local_risk, columns["score"], sample.y, comparison.design, study.seed, comparison.prevalence
    )
    risks = {
        "published": columns["risk"],
        "local": locally(),
        "conditional": locally(sample.context),
    }
    methods = [name for name in METHODS if name in columns]
    p = np.concatenate([columns[name] for name in methods])

    def label(value: str, known: Iterable[str]) -> pd.Categorical:
        return pd.Categorical([value], list(known)).repeat(n * len(methods))

    family = np.full(n, -1) if sample.family is None else sample.family
    personal = {
        "row": sample.X.index.to_numpy(np.int32),
        "family": family.astype(np.int32),
        "y": sample.y.astype(np.int8),
        "weight": np.float32(np.ones(n) if sample.weight is None else sample.weight),
        "score": columns["score"],
    }
    return pd.DataFrame(
        {
            "train": label(comparison.train, study.train),
            "test": label(comparison.test, study.test),
            "outcome": label(comparison.outcome, study.outcomes),
            "model": label(rival or study.model, MODELS),
            "method": pd.Categorical(methods, list(METHODS)).repeat(n),
            **{name: np.tile(values, len(methods)) for name, values in personal.items()},
            "p_control": p[:, 0],
            "p_case": p[:, 1],
            "risk": np.concatenate([risks.get(name, np.full(n, np.nan)) for name in methods]),
        }
    )


def fit_and_predict(
    source: Sample, prevalence: float | None, comparisons: list[Comparison], rival: str = ""
) -> tuple[MCCPClassifier, list[pd.DataFrame], dict[str, Weighted]]:
    """Fit once on `source`. Returns the model, each comparison's frame, and what weighting left."""
    model, frames, weighting = fit_model(source, comparisons[0].study), [], {}
    methods = WITH_RISK if rival else METHODS
    for comparison in comparisons:
        if comparison.cross_fitted:
            columns = _cross_fitted(comparison, methods)
        else:
            people = Scored(model, source, comparison.sample)
            columns = _columns(people, prevalence, methods)
            if not rival:
                weighting[comparison.test] = people.weighted._replace(p=np.empty((0, 2)))
        frames.append(prediction_rows(comparison, columns, rival))
    return model, frames, weighting


def rows_of(people: pd.DataFrame, method: str) -> pd.DataFrame:
    return people[people["method"] == method]


def arrays(people: pd.DataFrame, method: str = "published") -> tuple[Floats, Integers, Floats]:
    """One comparison's (n, 2) p-values under a method, its outcomes and its scores."""
    rows = rows_of(people, method)
    p = rows[["p_control", "p_case"]].to_numpy()
    return p, rows["y"].to_numpy(int), rows["score"].to_numpy()


def stack(tables: Iterable[tuple[dict[str, Any], pd.DataFrame]]) -> pd.DataFrame:
    """One table from many, each labelled by leading columns."""
    parts = [
        pd.concat([pd.DataFrame(key, index=table.index), table], axis="columns")
        for key, table in tables
        if len(table)
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=KEYS)
