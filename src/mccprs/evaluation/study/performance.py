"""How good each model's risk is, in each population and subgroup, and what the scores add to it.

`published` is the risk as transferred from the training population. `local` is after calibration in the
test population, cross-fitted. `conditional` is that along the context, and so is what `predict` gives; a
study with no context lacks it. Subgroups get the first and the last of those that the study has.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Floats, Integers
from mccprs.evaluation.accuracy import Forecast
from mccprs.evaluation.association import hazard_ratios, odds_ratios
from mccprs.evaluation.decisions import UNKNOWN, WEIGHTED, sampling_note
from mccprs.evaluation.design import Design
from mccprs.evaluation.estimates import Estimate, Judged
from mccprs.evaluation.single_labels import single_label_gain
from mccprs.evaluation.study.disclosure import two_digits
from mccprs.evaluation.study.plan import KEYS, Comparison, class_sizes
from mccprs.evaluation.study.predictions import rows_of, stack
from mccprs.evaluation.study.run import Run
from mccprs.evaluation.study.subgroups import groups_of
from mccprs.evaluation.validity import share

EVERYONE = "all"
LABELS = ("model", "method", "variable", "group", "metric", "score", "threshold", "note")
COLUMNS = [
    *KEYS,
    *LABELS[:5],
    *Estimate._fields,
    "n_cases",
    "n_controls",
    *LABELS[5:],
    "observed_design_effect",
]
# Net benefit is taken at whichever of these is nearest to the population's risk.
THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])


def _judged(comparison: Comparison) -> Judged:
    return Judged.of(
        comparison.sample.y,
        comparison.design,
        comparison.prevalence,
        not comparison.study.censoring,
    )


def _methods(comparison: Comparison) -> list[str]:
    return ["published", "local"] + ([] if comparison.sample.context is None else ["conditional"])


def _risk_and_ranking(people: pd.DataFrame, method: str) -> tuple[Floats, Floats]:
    """A local curve keeps the order of the scores, though its cross-fitted risks would blur that."""
    risk, score = people["risk"].to_numpy(), people["score"].to_numpy()
    return risk, score if method == "local" or np.isnan(risk).any() else risk


class _Models:
    """One comparison's models under one method, from each one's rows of the predictions frame."""

    def __init__(self, models: dict[str, pd.DataFrame], method: str, alpha: float) -> None:
        rows = {model: rows_of(people, method) for model, people in models.items()}
        self.risks = {model: _risk_and_ranking(one, method) for model, one in rows.items()}
        self.p = {model: one[["p_control", "p_case"]].to_numpy() for model, one in rows.items()}
        self.alpha = alpha

    def judged_in(
        self, people: Judged, rows: Integers, threshold: float
    ) -> Iterator[tuple[str, str, Estimate]]:
        """Model, metric and value. In a subgroup, `covariates` shows only in the gains."""
        forecasts = {
            model: Forecast(people, risk[rows], ranking[rows])
            for model, (risk, ranking) in self.risks.items()
        }
        for model, forecast in forecasts.items():
            if model == "covariates" and len(rows) < len(self.p[model]):
                continue
            found = forecast.measures()
            if model == "full" and "covariates" in forecasts:
                found |= forecast.gains(forecasts["covariates"], threshold)
                if "auroc_gain" in found:
                    pair = self.p["full"][rows], self.p["covariates"][rows]
                    found |= single_label_gain(people, *pair, self.alpha)
            yield from ((model, metric, value) for metric, value in found.items())


def measures(
    models: dict[str, pd.DataFrame], comparison: Comparison, groupings: pd.DataFrame, alpha: float
) -> pd.DataFrame:
    everyone, names, found = _judged(comparison), _methods(comparison), []
    methods = {name: _Models(models, name, alpha) for name in names}
    distance = np.abs(np.log(THRESHOLDS / everyone.mean(everyone.y)[0]))
    threshold = float(THRESHOLDS[distance.argmin()])
    groups = [(EVERYONE, EVERYONE, np.arange(len(groupings))), *groups_of(groupings)]
    for place, (variable, group, rows) in enumerate(groups):
        people = everyone.take(rows)
        controls, cases = class_sizes(people.y)
        who = {"variable": variable, "group": group, "n_cases": cases, "n_controls": controls}
        who["observed_design_effect"] = float(people.design.effect(people.y))
        found += [
            {"model": model, "method": name, "metric": metric, **value._asdict(), **who}
            for name in ([names[0], names[-1]] if place else names)
            for model, metric, value in methods[name].judged_in(people, rows, threshold)
        ]
    note = sampling_note(comparison.prevalence)
    table = pd.DataFrame(found)
    if note == UNKNOWN:
        table = table[table["metric"].isin(["auroc", "auroc_gain"])]
    return table.assign(
        threshold=np.where(table["metric"] == "net_benefit_gain", threshold, np.nan),
        note=note or ("" if comparison.sample.weight is None else WEIGHTED),
    )


def _effects(
    X: pd.DataFrame, status: pd.DataFrame, design: Design, scores: list[str], others: list[str]
) -> pd.DataFrame:
    is_case, columns = (
        (status["event"] == 1).to_numpy(),
        (X[scores].to_numpy(), X[others].to_numpy()),
    )
    if "time" in status:
        found = hazard_ratios(status["time"].to_numpy(), is_case, *columns, design)
    else:
        found = odds_ratios(is_case.astype(int), *columns, design)
    rows = []
    for name, values in zip(scores, found, strict=True):
        controls, cases = class_sizes(is_case[X[name].notna()])
        sizes = {"n_cases": cases, "n_controls": controls}
        rows += [
            {"score": name, "metric": metric, **one._asdict(), **sizes}
            for metric, one in values.items()
        ]
    return pd.DataFrame(rows)


def score_effects(run: Run) -> pd.DataFrame:
    """Each score's odds or hazard ratio per SD in each test population, given the covariates and PCs."""
    cohort, study = run.cohort, run.study
    scores = [name for name in study.scores if name in cohort.X]
    others = [name for name in cohort.X if name not in (*scores, *study.given_columns)]
    places = (
        list(dict.fromkeys((test, outcome) for _, test, outcome in run.plan.keys)) if scores else []
    )

    def job(test: str, outcome: str) -> tuple[Any, ...]:
        status = cohort.follow_up.get(outcome, cohort.outcomes[outcome].to_frame("event"))
        rows = ((cohort.population == test) & status["event"].notna()).to_numpy()
        return cohort.X[rows], status[rows], Design(cohort.family).take(rows), scores, others

    tables = run_jobs(
        _effects, (job(*place) for place in places), "Score effects", run.key, count=len(places)
    )
    by_place = dict(zip(places, tables, strict=True))
    return stack(
        (dict(zip(KEYS, key, strict=True)), by_place.get(key[1:], pd.DataFrame()))
        for key in run.plan.keys
    )


def performance(run: Run) -> pd.DataFrame:
    keys, alpha, groupings = run.plan.keys, run.study.alpha, run.cohort.groupings
    fitted = {model: one.fitted for model, one in {run.study.model: run, **run.rivals}.items()}
    jobs = (
        (
            {model: one.rows[key] for model, one in fitted.items()},
            comparison,
            groupings.loc[comparison.sample.X.index],
            alpha,
        )
        for key, (_, comparison) in zip(keys, run.comparisons(), strict=True)
    )
    tables = run_jobs(measures, jobs, "Performance", [run.key, alpha], count=len(keys))
    judged = stack(zip((dict(zip(KEYS, key, strict=True)) for key in keys), tables, strict=True))
    effects = score_effects(run).assign(model="full", variable=EVERYONE, group=EVERYONE)
    table = pd.concat([judged, effects] if len(effects) else [judged], ignore_index=True).reindex(
        columns=COLUMNS
    )
    return table.assign(
        **{name: table[name].astype("str").fillna("") for name in ("method", "score", "note")}
    )


def observed_from_counts(table: pd.DataFrame) -> pd.DataFrame:
    """Where the observed risk is a plain share, it comes from the counts, as every rate in a shared book does."""
    counted = (table["metric"] == "observed") & (table["note"] == "")
    rate = share(
        "",
        table["n_cases"],
        table["n_cases"] + table["n_controls"],
        table["observed_design_effect"],
    )
    return table.assign(
        **{
            name: table[name].mask(counted, two_digits(pd.Series(one, table.index)))
            for name, one in zip(Estimate._fields, rate.values(), strict=True)
        }
    )


def calibration_curves(people: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """A smooth curve of observed against predicted risk, for the study's own model."""
    if sampling_note(comparison.prevalence) == UNKNOWN:
        return pd.DataFrame()
    everyone = _judged(comparison)
    controls, cases = class_sizes(everyone.y)
    curves = stack(
        (
            {"method": name},
            Forecast(everyone, *_risk_and_ranking(rows_of(people, name), name)).curve(),
        )
        for name in _methods(comparison)
    )
    return curves.assign(model=comparison.study.model, n_cases=cases, n_controls=controls)
