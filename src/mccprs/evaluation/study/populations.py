"""Tables about the people themselves: how they are spread, and what downsampling or weighting leaves."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mccprs.arrays import Integers
from mccprs.evaluation.downsampling import CHECKS, representativeness
from mccprs.evaluation.study.plan import KEYS, Comparison
from mccprs.evaluation.study.predictions import stack
from mccprs.evaluation.study.run import Run

FEWEST_TO_DRAW = 50


def histograms(table: pd.DataFrame, group: pd.Series) -> pd.DataFrame:
    """Counts in round bins, for each continuous column and group. The ten most extreme values set no edge."""
    parts = []
    for variable, column in table.items():
        values = column.dropna()
        if len(values) < FEWEST_TO_DRAW or values.nunique() <= 2:
            continue
        low, high = np.sort(values)[[10, -11]]
        rough = (high - low) / 24 or 1
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough))
        width = steps[steps >= rough][0]
        edges = width * np.arange(np.floor(low / width), np.floor(high / width) + 2)
        for name, members in values.groupby(group, sort=False):
            if len(members) >= FEWEST_TO_DRAW:
                bins = {"middle": edges[1:] - width / 2, "count": np.histogram(members, edges)[0]}
                counts = pd.DataFrame(bins | {"n": len(members)})
                parts.append(({"variable": variable, "group": name}, counts))
    columns = ["variable", "group", "middle", "count", "n"]
    return stack(parts).reindex(columns=columns).assign(share=lambda t: t["count"] / t["n"])


def distributions(run: Run) -> pd.DataFrame:
    """Each predictor's histogram in each population."""
    return histograms(run.cohort.X, run.cohort.population)


def _shrunk(run: Run) -> Iterator[tuple[Comparison, Integers, list[str]]]:
    """Each comparison that downsampling cut, the positions that it kept, and the variables to check."""
    names = [name for name in run.cohort.X if name not in run.study.scores] or list(run.cohort.X)
    wholes = run.comparisons(run.plan.first_keys)
    for (_, whole), (_, part) in zip(wholes, run.downsampled(), strict=True):
        if len(part.sample.y) < len(whole.sample.y):
            yield whole, whole.sample.X.index.get_indexer(part.sample.X.index), names


def downsampling_checks(run: Run) -> pd.DataFrame:
    """Whether downsampling changed any covariate or PC."""
    return stack(
        (whole.key, representativeness(whole.sample.X, kept, names, whole.sample.family))
        for whole, kept, names in _shrunk(run)
    ).reindex(columns=KEYS + CHECKS)


def downsampling_distributions(run: Run) -> pd.DataFrame:
    """The same variables' histograms before and after."""
    parts = []
    for whole, kept, names in _shrunk(run):
        X = whole.sample.X[names]
        group = pd.Series(np.repeat(["Original", "Downsampled"], [len(X), len(kept)]))
        parts.append(
            (whole.key, histograms(pd.concat([X, X.iloc[kept]], ignore_index=True), group))
        )
    return stack(parts)


def overlap(run: Run) -> pd.DataFrame:
    """What weighting leaves of the calibration sample, and for how many people that is too little."""
    return pd.DataFrame(
        {"train": train, "test": test, "outcome": outcome}
        | {"effective_controls": one.effective_size[0], "effective_cases": one.effective_size[1]}
        | {"training_cases": run.fitted.models[train, outcome].calibrator_.sizes[1]}
        | {"people": len(one.floor), "no_overlap": np.mean(one.floor[:, 1] > run.study.alpha)}
        for (train, test, outcome), one in run.fitted.weighting.items()
    )
