"""Who is in each population: the table that opens a clinical paper."""

import numpy as np
import pandas as pd
from scipy import stats

from mccprs.evaluation.design import one_of_each
from mccprs.evaluation.downsampling import is_binary
from mccprs.evaluation.study.run import Run

CENSORED = "None, as follow-up differs"


def _difference_between(groups: list[pd.Series], binary: bool) -> float:
    groups = [group for group in groups if len(group)]
    if len(groups) < 2 or pd.concat(groups).nunique() < 2:
        return np.nan
    if binary:
        return float(
            stats.chi2_contingency([[group.sum(), (1 - group).sum()] for group in groups]).pvalue
        )
    return float(stats.kruskal(*groups).pvalue)


def characteristics(run: Run) -> pd.DataFrame:
    """Mean and SD, or count, of each variable in each population, with a test across the test populations.

    In the test, one person stands for each family.
    """
    cohort, study = run.cohort, run.study
    table = pd.concat([cohort.described, cohort.X, cohort.outcomes], axis="columns")
    table = table.loc[:, ~table.columns.duplicated()]
    roles = dict.fromkeys(study.scores + study.given_columns, "score") | dict.fromkeys(
        study.pcs, "pc"
    )
    roles |= dict.fromkeys(study.outcomes, "outcome")
    members = {name: (cohort.population == name).to_numpy() for name in cohort.populations}
    tested = np.isin(np.arange(len(table)), one_of_each(cohort.family, len(table)))
    rows = []
    for variable, values in table.items():
        binary = is_binary(values)
        groups = {name: values[rows].dropna() for name, rows in members.items()}
        p_value = _difference_between(
            [values[members[name] & tested].dropna() for name in study.test], binary
        )
        rows += [
            {
                "variable": variable,
                "role": roles.get(variable, "covariate"),
                "binary": binary,
                "population": name,
                "people": int(members[name].sum()),
                "n": len(known),
                "count": known.sum() if binary else np.nan,
                "unusual": len(known) - np.max(known.value_counts().to_numpy(), initial=0),
                "mean": known.mean(),
                "sd": np.nan if binary else known.std(),
                "statistical_test": "Chi-squared" if binary else "Kruskal-Wallis",
                "p_value": p_value,
            }
            for name, known in groups.items()
        ]
    return _with_censoring(pd.DataFrame(rows), run)


def _with_censoring(table: pd.DataFrame, run: Run) -> pd.DataFrame:
    """The share of an outcome that takes time is its cumulative incidence, among everyone who was followed."""
    censored = [
        name for name, one in run.cohort.follow_up.items() if one["y"].count() < one["time"].count()
    ]
    for row in table[table["variable"].isin(censored)].itertuples():
        people = run.cohort.follow_up[row.variable][run.cohort.population == row.population]
        incidence = (people["y"] * people["weight"]).sum() / (people["weight"].sum() or np.nan)
        changes = {
            "n": people["time"].count(),
            "mean": incidence,
            "statistical_test": CENSORED,
            "p_value": np.nan,
        }
        table.loc[row.Index, list(changes)] = list(changes.values())
    return table


def from_counts(table: pd.DataFrame) -> pd.DataFrame:
    """Shares from rounded counts. A test is withheld with any of the groups that it compares."""
    withheld = table["mean"].isna() & (table["n"] != 0)
    count = table["count"].mask(withheld)
    return table.drop(columns="unusual").assign(
        count=count,
        mean=table["mean"].mask(
            table["binary"] & (table["statistical_test"] != CENSORED), count / table["n"]
        ),
        p_value=table["p_value"].mask(withheld.groupby(table["variable"]).transform("any")),
    )
