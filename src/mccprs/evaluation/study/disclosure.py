"""The one rule that a table passes on its way into a book that will be shared. It is OpenSAFELY's.

Small counts are withheld and the rest are rounded to the nearest 5. Rates and their intervals come from
the rounded counts, and every other statistic keeps two digits. A column that is not declared is dropped.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mccprs.evaluation.study.plan import KEYS
from mccprs.evaluation.study.run import Run
from mccprs.evaluation.validity import share

WITHHELD = "withheld"
COMPANIONS = ("", "_low", "_high", "_se", "_spread", "_spread_low", "_spread_high")


@dataclass(frozen=True)
class Table:
    """How a table is made, and what each of its columns is.

    labels
        Names and settings, which hold nobody's data.
    counts, rates
        Numbers of people; and shares of people, each with the expression for its denominator.
    statistics
        Anything else, each with its interval. It is withheld with any of the counts in `rests_on`, or in
        its own entry of `guards`. Those counts may be internal, which a leading underscore marks.
    derive
        Works out further columns. It is given only what has passed the rule.
    """

    function: Callable[..., pd.DataFrame]
    file: str | None = None
    labels: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    rates: Mapping[str, str] = field(default_factory=dict)
    statistics: tuple[str, ...] = ()
    rests_on: tuple[str, ...] = ()
    guards: Mapping[str, str] = field(default_factory=dict)
    derive: Callable[[pd.DataFrame], pd.DataFrame] | None = None

    def exact(self, run: Run, **options: Any) -> pd.DataFrame:
        """For the analyst."""
        table = self.function(run, **options)
        return table.drop(columns=[name for name in table if name.startswith("_")])

    def shareable(self, run: Run, **options: Any) -> pd.DataFrame:
        """For a book. A study whose `min_count` is under 2 has nothing to hide, and stays exact."""
        if run.study.min_count < 2:
            return self.exact(run, **options)
        return protect(self.function(run, **options), self, run.study.min_count)


def two_digits(values: pd.Series) -> pd.Series:
    """
    >>> two_digits(pd.Series([0.6546, 1234.0, 0.00012345])).tolist()
    [0.65, 1200.0, 0.00012]
    """
    return values.astype(float).map(lambda value: float(f"{value:.2g}"))


def protect(table: pd.DataFrame, declared: Table, min_count: int) -> pd.DataFrame:
    """The declared columns, under the rule. `note` says where something was withheld."""

    def small(count: pd.Series) -> pd.Series:
        return (count > 0) & (count < min_count)

    def rounded(count: pd.Series) -> pd.Series:
        return (5 * (count.astype(float) / 5).round()).mask(small(count))

    columns = {name: table[name] for name in (*KEYS, *declared.labels) if name in table}
    if table.empty:
        known = (*KEYS, *declared.labels, *declared.counts, *declared.rates, *declared.statistics)
        return pd.DataFrame(columns=list(known))
    columns |= {name: rounded(table[name]) for name in declared.counts}
    for name in declared.statistics:
        behind = [*declared.rests_on, *filter(None, [declared.guards.get(name)])]
        too_few = table[behind].apply(small).any(axis="columns")
        for column in (name + end for end in COMPANIONS if name + end in table):
            columns[column] = two_digits(table[column]).mask(too_few)
    effects = table.filter(like="_design_effect").apply(two_digits)
    for name, denominator in declared.rates.items():
        total = table.eval(denominator).astype(float)
        count = (table[name] * total).round()
        count = rounded(count).mask(small(total - count))
        rate = share(name, count, rounded(total), effects.get(f"{name}_design_effect", 1))
        columns |= {column: values for column, values in rate.items() if column in table}
    shown = pd.DataFrame(columns, index=table.index)
    if declared.derive:
        shown = declared.derive(shown.join(effects)).drop(columns=effects.columns)
    shown = shown.drop(columns=[name for name in shown if name.startswith("_")])
    both = shown.columns.intersection(table.columns)
    lost = (shown[both].isna() & table[both].notna()).any(axis="columns")
    note = shown.get("note", pd.Series("", shown.index))
    return shown.assign(note=np.where(lost, WITHHELD, note))
