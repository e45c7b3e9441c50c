"""How evenly a score's top percentiles fall across groups, before and after adjusting for PCs."""

from collections.abc import Sequence

import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedKFold

from mccprs.conformal.ancestry import PCAdjuster
from mccprs.errors import InputError
from mccprs.evaluation.validity import share
from mccprs.practice.genotypes.metrics import require_complete
from mccprs.practice.genotypes.reporting import percentile

RAW, MEAN, BOTH = METHODS = ("Raw", "Mean adjusted", "Mean and variance adjusted")


def held_out_percentiles(
    people: pd.DataFrame,
    score: str,
    pcs: Sequence[str],
    raw_reference: str = "European",
    adjusted_reference: str | None = None,
    folds: int = 5,
    seed: int = 0,
) -> pd.DataFrame:
    """Each person's `z` and `percentile` under each of METHODS, all learnt from the other folds.

    The two references name the `group` that sets the scale; None is everyone.
    """
    require_complete(people, [score, *pcs, "group"])
    references = {RAW: raw_reference, MEAN: adjusted_reference, BOTH: adjusted_reference}
    for name in filter(None, references.values()):
        if (people["group"] == name).sum() < folds:
            raise InputError(f"The reference group {name!r} has fewer than {folds} people.")
    parts, position = [], people[list(pcs)]
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    for train, test in splitter.split(people, people["group"]):
        panel = people.iloc[train]
        mean = LinearRegression().fit(position.iloc[train], panel[score]).predict(position)
        adjusted = PCAdjuster([score], pcs).fit(panel).transform(people)[score]
        for method, values in {
            RAW: people[score],
            MEAN: people[score] - mean,
            BOTH: adjusted,
        }.items():
            reference, new = values.iloc[train], values.iloc[test]
            if references[method]:
                reference = reference[panel["group"] == references[method]]
            columns = {
                "group": people["group"].iloc[test],
                "method": method,
                "z": (new - reference.mean()) / reference.std(),
                "percentile": percentile(new, reference),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts)


def top_shares(percentiles: pd.DataFrame, top: float = 0.1) -> pd.DataFrame:
    """The share `flagged` in each method and group, and whether its exact interval `covers` `top`."""
    flags = percentiles.assign(flag=percentiles["percentile"] > 100 * (1 - top))
    table = (
        flags.groupby(["method", "group"])
        .agg(count=("flag", "sum"), n=("flag", "size"), sd=("z", "std"))
        .loc[list(METHODS)]
        .reset_index()
    )
    table = table.assign(**share("flagged", table["count"], table["n"]))
    return table.assign(covers=(table["flagged_low"] <= top) & (top <= table["flagged_high"]))
