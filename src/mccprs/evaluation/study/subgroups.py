"""Error and coverage within groups of age, sex, ancestry or anything else that the study lists."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from mccprs.arrays import Integers
from mccprs.cohorts.study import AGE
from mccprs.conformal.sets import prediction_sets, single_label
from mccprs.evaluation.design import Design
from mccprs.evaluation.study.predictions import arrays, stack
from mccprs.evaluation.study.run import Run
from mccprs.evaluation.validity import share
from mccprs.reading.predictors import RAREST_CATEGORY
from mccprs.reading.table import column_key

AGE_CUTS = (55, 65, 75)
MISSING = "missing"


def bands(values: pd.Series) -> pd.Series:
    """Groups in order: a column's few values, the usual bands of age, or else fifths cut at round numbers.

    >>> bands(pd.Series([40.0, 55, 80, None, 61, 62, 63], name="age")).tolist()[:4]
    ['under 55', '55 to under 65', '75 or more', 'missing']
    """
    if isinstance(values.dtype, pd.CategoricalDtype):
        groups = values
    elif len(counts := values.value_counts()) <= 5 and counts.min() >= RAREST_CATEGORY:
        groups = values.astype("category").cat.rename_categories(lambda value: f"{value:g}")
    else:
        is_age = re.fullmatch(AGE, column_key(str(values.name)))
        fifths = values.quantile([0.2, 0.4, 0.6, 0.8]).fillna(0)
        digits = 1 - int(np.floor(np.log10(np.ptp(fifths) or 1)))
        cuts = AGE_CUTS if is_age else np.unique(fifths.round(digits) + 0.0)
        between = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
        names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} or more"]
        groups = pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=names)
    return groups.cat.add_categories(MISSING).fillna(MISSING)


def groups_of(groupings: pd.DataFrame) -> Iterator[tuple[str, str, Integers]]:
    """Each variable and group, with the positions of its members."""
    for variable, values in groupings.items():
        groups = bands(values).array
        for code, group in enumerate(groups.categories):
            if len(members := np.flatnonzero(groups.codes == code)):
                yield str(variable), group, members


def subgroups(run: Run) -> pd.DataFrame:
    """Each method's error in each class, and its coverage, in each group of each variable."""
    tables, alpha = [], run.study.alpha
    for people, comparison in run.comparisons():
        y, design = comparison.sample.y, comparison.design
        methods = people["method"].unique()
        sets = np.dstack([prediction_sets(arrays(people, name)[0], alpha) for name in methods])
        missed = ~np.where(y[:, None], sets[:, 1], sets[:, 0])
        measures = {
            "error_cases": (missed, y == 1),
            "error_controls": (missed, y == 0),
            "coverage": (single_label(sets), y >= 0),
        }
        labels, counts = [], []
        for variable, group, rows in groups_of(run.cohort.groupings.loc[comparison.sample.X.index]):
            labels += [(method, alpha, variable, group) for method in methods]
            counts.append(
                [_tally(flags, rows[among[rows]], design) for flags, among in measures.values()]
            )
        if labels:
            tallies = dict(zip(measures, np.concatenate(counts, axis=-1), strict=True))
            table = pd.DataFrame(labels, columns=["method", "alpha", "variable", "group"])
            table["n_cases"], table["n_controls"] = (
                tallies[name][1] for name in list(measures)[:2]
            )
            for name, (count, n, effect) in tallies.items():
                related = {} if design.plain else {f"{name}_design_effect": effect}
                table = table.assign(**share(name, count, n, effect), **related)
            lacking = [table["n_cases"] == 0, table["n_controls"] == 0]
            tables.append(
                (
                    comparison.key,
                    table.assign(note=np.select(lacking, ["no cases", "no controls"], "")),
                )
            )
    return stack(tables)


def _tally(flags: np.ndarray, rows: np.ndarray, design: Design) -> list[np.ndarray]:
    """For each method: how many of these people are flagged, how many there are, and their design effect."""
    chosen, own = flags.take(rows, axis=0), design.take(rows)
    flagged = (own.counts(len(chosen)) @ chosen).round(7)
    return [flagged, np.full(len(flagged), len(chosen)), own.effect(chosen)]
