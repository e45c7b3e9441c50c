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
from mccprs.arrays import Floats
from mccprs.evaluation.accuracy import Forecast
from mccprs.evaluation.association import hazard_ratios, odds_ratios
from mccprs.evaluation.decisions import WEIGHTED, sampling_note
from mccprs.evaluation.design import Design
from mccprs.evaluation.estimates import Estimate, Judged
from mccprs.evaluation.single_labels import single_label_gain
from mccprs.evaluation.study.plan import KEYS, Comparison, class_sizes
from mccprs.evaluation.study.predictions import rows_of, stack
from mccprs.evaluation.study.run import Run
from mccprs.evaluation.study.subgroups import bands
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
    risk, score = rows_of(people, method)[["risk", "score"]].to_numpy().T
    return risk, score if method == "local" or np.isnan(risk).any() else risk


def _groups(groupings: pd.DataFrame) -> Iterator[tuple[str, str, np.ndarray]]:
    yield EVERYONE, EVERYONE, np.arange(len(groupings))
    for variable, values in groupings.items():
        groups = bands(values).cat.remove_unused_categories().array
        for code, group in enumerate(groups.categories):
            yield str(variable), group, np.flatnonzero(groups.codes == code)


def measures(
    models: dict[str, pd.DataFrame], comparison: Comparison, groupings: pd.DataFrame, alpha: float
) -> pd.DataFrame:
    """From each model's rows of the predictions frame. In subgroups, `covariates` shows only in the gains."""
    everyone, methods, found = _judged(comparison), _methods(comparison), []
    risks = {
        (model, method): _risk_and_ranking(people, method)
        for model, people in models.items()
        for method in methods
    }
    p = {
        (model, method): rows_of(models[model], method)[["p_control", "p_case"]].to_numpy()
        for model, method in risks
    }
    threshold = float(
        THRESHOLDS[np.abs(np.log(THRESHOLDS / everyone.mean(everyone.y)[0])).argmin()]
    )
    note = sampling_note(comparison.prevalence) or (
        "" if comparison.sample.weight is None else WEIGHTED
    )
    unknown = comparison.prevalence is not None and np.isnan(comparison.prevalence)
    for place, (variable, group, rows) in enumerate(_groups(groupings)):
        people = everyone.take(rows)
        controls, cases = class_sizes(people.y)
        who = {
            "variable": variable,
            "group": group,
            "n_cases": cases,
            "n_controls": controls,
            "note": note,
        }
        who["observed_design_effect"] = float(people.design.effect(people.y))
        for method in [methods[0], methods[-1]] if place else methods:
            forecasts = {
                model: Forecast(people, *(one[rows] for one in risks[model, method]))
                for model in models
            }
            values = {
                model: one.measures()
                for model, one in forecasts.items()
                if not place or model != "covariates"
            }
            if "covariates" in models:
                values["full"] |= forecasts["full"].gains(forecasts["covariates"], threshold)
                if "auroc_gain" in values["full"] and not unknown:
                    pair = p["full", method][rows], p["covariates", method][rows]
                    values["full"] |= single_label_gain(people, *pair, alpha)
            found += [
                {"model": model, "method": method, "metric": metric, **value._asdict(), **who}
                for model, own in values.items()
                for metric, value in own.items()
                if not (unknown and metric == "observed")
            ]
    table = pd.DataFrame(found, columns=[name for name in COLUMNS if name not in KEYS])
    return table.assign(
        threshold=np.where(table["metric"] == "net_benefit_gain", threshold, np.nan)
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
            {model: one.rows(key) for model, one in fitted.items()},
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
            name: table[name].mask(counted, one)
            for name, one in zip(Estimate._fields, rate.values(), strict=True)
        }
    )


def calibration_curves(people: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """A smooth curve of observed against predicted risk, for the study's own model."""
    everyone = _judged(comparison)
    controls, cases = class_sizes(everyone.y)
    curves = stack(
        ({"method": name}, Forecast(everyone, *_risk_and_ranking(people, name)).curve())
        for name in _methods(comparison)
    )
    return curves.assign(model=comparison.study.model, n_cases=cases, n_controls=controls)
