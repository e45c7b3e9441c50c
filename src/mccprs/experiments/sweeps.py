"""A study's headline figures, repeated over seeds."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mccprs._runtime.cache import file_digest
from mccprs._runtime.parallel import run_jobs
from mccprs.cohorts.cohort import Sample, load_cohort
from mccprs.cohorts.study import Study
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.errors import InputError
from mccprs.evaluation.optimism import refit_auroc, refit_design
from mccprs.evaluation.roc import area_under_curve
from mccprs.evaluation.selection import evaluable
from mccprs.evaluation.study.fitting import fit_model
from mccprs.evaluation.study.plan import KEYS, Plan
from mccprs.evaluation.study.predictions import stack
from mccprs.evaluation.study.refits import method_gap
from mccprs.evaluation.validity import validity_table


def headline_figures(study: Study) -> pd.DataFrame:
    """The published method wherever the population changes: AUROC, coverage, error and the gap to LR-SP."""
    cohort, tables = load_cohort(study), []
    for (train, outcome), tests in Plan(cohort).models.items():
        model = fit_model(cohort.labelled(train, outcome), study)
        for test in (test for test in tests if test != train):
            figures = _figures(model, cohort.unrelated(test, outcome, to=train), study.alpha)
            tables.append((dict(zip(KEYS, (train, test, outcome), strict=True)), figures))
    if not tables:
        raise InputError(
            "A sweep needs a test population that is not also the training population."
        )
    return stack(tables)


def _figures(model: MCCPClassifier, sample: Sample, alpha: float) -> pd.DataFrame:
    scores, y = model.fold_scores(sample.X.to_numpy()), sample.y
    p, score = model.calibrator_.p_values(scores), scores.mean(axis=0)
    return (
        validity_table(p, y, alpha, sample.family, sample.weight)
        .assign(auroc=area_under_curve(y, score, sample.weight))
        .assign(
            refit_auroc=refit_auroc(refit_design(sample.X), y, sample.weight)
            if evaluable(y)
            else np.nan
        )
        .join(method_gap(p, score, sample, alpha))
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
