"""A study's headline figures, repeated over seeds."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mccprs._runtime.cache import file_digest
from mccprs._runtime.parallel import run_jobs
from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.study import Study
from mccprs.errors import InputError
from mccprs.evaluation.analysis import Analysis, stack
from mccprs.evaluation.cells import Cell, fit_model
from mccprs.evaluation.optimism import method_gap, refit_auroc
from mccprs.evaluation.roc import area_under_curve
from mccprs.evaluation.selection import evaluable
from mccprs.evaluation.validity import validity_table


def headline_figures(study: Study) -> pd.DataFrame:
    """The published method wherever the population changes: AUROC, coverage, error and the gap to LR-SP."""
    tables = []
    for train, outcome, source, tests, parameters in Analysis(load_cohort(study)).jobs:
        model = fit_model(source, parameters)
        for test, sample in tests.items():
            if test != train:
                scores = model.fold_scores(sample.X.to_numpy())
                p = {"published": model.p_from_scores(scores)}
                cell = Cell(train, test, outcome, sample, scores.mean(axis=0), p)
                tables.append((cell.key, _figures(cell, study.alpha)))
    if not tables:
        raise InputError(
            "A sweep needs a test population that is not also the training population."
        )
    return stack(tables)


def _figures(cell: Cell, alpha: float) -> pd.DataFrame:
    return (
        validity_table(cell.p["published"], cell.y, alpha)
        .assign(auroc=area_under_curve(cell.y, cell.score))
        .assign(refit_auroc=refit_auroc(cell.design(), cell.y) if evaluable(cell.y) else np.nan)
        .join(method_gap(cell, alpha))
    )


def over_seeds(
    study: Study, seeds: Iterable[int], vary: Mapping[str, Sequence[Any]] | None = None
) -> pd.DataFrame:
    """`headline_figures` for each seed and each combination of the parameter values in `vary`.

    In the simulated study every seed draws new variants and people; in any other, only new folds.
    """
    grid = {"seed": list(seeds), **(vary or {})}
    studies = [
        study.with_parameters(dict(zip(grid, values, strict=True)))
        for values in product(*grid.values())
    ]
    key = [studies, [file_digest(path) for path in study.files]]
    tables = run_jobs(
        headline_figures, [(one,) for one in studies], "Sweep", key, study.source == "simulator"
    )
    settings = [{name: getattr(one, name) for name in grid if name != "alpha"} for one in studies]
    return stack(zip(settings, tables, strict=True))
