"""`mccprs check`: what was read, what was dropped, and what the people left can support."""

import numpy as np
import pandas as pd

from mccprs.cohorts.cohort import Cohort
from mccprs.conformal.trees import require
from mccprs.evaluation.study.plan import Calibrated, Comparison, class_sizes

OWN_CALIBRATIONS: tuple[Calibrated, ...] = ("locally", "along the context")


def support(cohort: Cohort) -> pd.DataFrame:
    """Cases and controls in each population, and what its own calibration can do in `evaluate`."""
    study, rows = cohort.study, []
    for population in cohort.populations:
        people = int((cohort.population == population).sum())
        for outcome in study.outcomes:
            controls, cases = class_sizes(
                cohort.outcomes[outcome][cohort.population == population].dropna().to_numpy(int)
            )
            trains = study.train if population in study.test else [population]
            least = max(
                (
                    Comparison.of(cohort, train, population, outcome).capacity(way)
                    for train in trains
                    for way in OWN_CALIBRATIONS
                ),
                key=lambda capacity: capacity.smallest_p.max(),
            )
            rows.append(
                {"population": population, "outcome": outcome, "people": people}
                | {
                    "cases": cases,
                    "controls": controls,
                    "outcome missing": people - cases - controls,
                }
                | {
                    "smallest alpha": least.smallest_p.max(),
                    "shortfall": least.shortfall(study.alpha),
                }
            )
    return pd.DataFrame(rows)


def shared_people(cohort: Cohort) -> list[str]:
    """Each way in which training and test people overlap, and what is done about it."""
    lines = []
    for train in cohort.study.train:
        for test in cohort.study.test:
            members = (cohort.population == test).to_numpy()
            if test == train:
                lines.append(
                    f"{test}: all {members.sum():,} are trained and tested on, so they are cross-fitted"
                )
            elif relatives := (cohort.related_to(train) & members).sum():
                lines.append(
                    f"{test}: {relatives:,} have a relative in {train}, and are left out of that test"
                )
    return lines


def without_risk(cohort: Cohort) -> list[str]:
    """Each sample whose share of cases is not a prevalence, and the line that would give it one."""
    study, lines = cohort.study, []
    stated = study.case_control or study.prevalence
    for population in cohort.populations:
        for outcome in study.outcomes:
            known = study.true_prevalence(population, outcome) is not None
            if known or not cohort.oversampled(population, outcome):
                continue
            remedy = f"Write `prevalence: {{{population}: {{{outcome}: VALUE}}}}`"
            lines.append(
                f"{population}, {outcome}: cases were oversampled. {remedy}."
                if stated
                else f"{population}, {outcome}: cases and controls look balanced by design. "
                f"{remedy}, or `case_control: false` if they are not."
            )
    return lines


def follow_up(cohort: Cohort) -> list[str]:
    """How follow-up had ended by the horizon, for each outcome that takes time."""
    rows, left_out = [], []
    for outcome, everyone in cohort.follow_up.items():
        for population in cohort.populations:
            people = everyone[cohort.population == population].dropna(subset="time")
            ended = people["event"][people["time"] <= cohort.study.horizon].to_numpy(int)
            censored, events, competing = np.bincount(ended, minlength=3)
            if len(people) and not people["weight"].any():
                left_out.append(
                    f"{population} is left out for {outcome}: too few reach the horizon"
                )
            rows.append(
                {
                    "population": population,
                    "outcome": outcome,
                    "median time": people["time"].median(),
                }
                | {"events": events, "competing": competing, "censored": censored}
                | {
                    "followed beyond": len(people) - len(ended),
                    "largest weight": people["weight"].max(),
                }
            )
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format)
    return table.splitlines() + left_out


def report(cohort: Cohort) -> str:
    """For the analyst's own screen: its counts are exact."""
    study, intake, table = cohort.study, cohort.intake, support(cohort)
    require(study.estimator)
    gaps = {one.name: cohort.X[one.inputs[0]].isna().sum() for one in cohort.predictors}
    given = [
        f"{outcome}: the {study.given_kind(outcome)} {name}"
        + (f"; {gaps[name]:,} lack it, and count as 'outcome missing'" if gaps[name] else "")
        for outcome, name in study.given.items()
    ]
    short = table[table["shortfall"] != ""]
    table = table.drop(columns="shortfall")
    sections = {
        "Rows read": [f"{name}: {rows:,}" for name, rows in intake.rows.items()],
        "Rows dropped": [f"{reason}: {rows:,}" for reason, rows in intake.dropped.items()],
        "IDs that are not in the first file": [
            f"{name}: {rows:,}" for name, rows in intake.unmatched.items() if rows
        ],
        "Outcomes": [f"{name}: {coding}" for name, coding in intake.codings.items()]
        + intake.remarks,
        "Text covariates": [
            f"{one.name}: {', '.join(one.categories)}"
            for one in cohort.predictors
            if one.categories
        ],
        "Missing predictors, imputed inside the training folds": [
            f"{name}: {n:,}" for name, n in gaps.items() if n and name not in study.given_columns
        ],
        "Judged as it is, with no training" if given else "Estimator": given or [study.estimator],
        "Context, along which errors are held": [", ".join(study.along)] if study.along else [],
        "People shared by training and test": shared_people(cohort),
        "No risk, PPV or net benefit": without_risk(cohort),
        "People and cases": table.to_string(index=False, float_format="{:.4f}".format).splitlines(),
        f"Too few to calibrate locally at alpha {study.alpha:g}": [
            f"{row.population}: {row.outcome} ({row.shortfall})" for row in short.itertuples()
        ],
    }
    if cohort.follow_up:
        sections[
            f"Follow-up to the horizon of {study.horizon:g}; the censored are 'outcome missing' above"
        ] = follow_up(cohort)
    head = f"{study.name}: {len(cohort.X):,} people, {len(cohort.predictors)} predictors, "
    head += f"{'calibrated' if given else 'trained'} on {', '.join(study.train)}"
    body = [
        f"{title}:" + ("".join(f"\n  {line}" for line in lines) or " none")
        for title, lines in sections.items()
    ]
    return "\n".join([head, *body])
