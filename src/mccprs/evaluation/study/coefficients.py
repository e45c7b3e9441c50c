"""The coefficients of a study's linear models."""

import numpy as np
import pandas as pd

from mccprs.evaluation.study.run import Run


def _unusual(X: pd.DataFrame) -> list[int]:
    """For each column, how many people differ from its most common value."""
    return [
        values.count() - np.max(values.value_counts().to_numpy(), initial=0)
        for _, values in X.items()
    ]


def coefficients(run: Run) -> pd.DataFrame:
    """A person's score is the mean of the folds' scores, so its coefficients are the mean of theirs.

    `per_sd` is for one SD of the training people. Boosted trees and given columns have no rows.
    """
    if run.study.given or run.study.estimator not in ("elastic_net", "logistic"):
        return pd.DataFrame()
    tables = []
    for (train, outcome), model in run.fitted.models.items():
        folds = model.scorer_.estimators
        sample = run.cohort.labelled(train, outcome)
        slopes = np.mean([np.ravel(fold.coef_) for fold in folds], axis=0)
        columns = {
            "variable": ["Intercept", *sample.X],
            "coefficient": [np.mean([fold.intercept_ for fold in folds]), *slopes],
            "per_sd": [np.nan, *(slopes * sample.X.std())],
            "_unusual_cases": [0, *_unusual(sample.X[sample.y == 1])],
            "_unusual_controls": [0, *_unusual(sample.X[sample.y == 0])],
        }
        tables.append(pd.DataFrame({"train": train, "outcome": outcome, **columns}))
    return pd.concat(tables, ignore_index=True)
