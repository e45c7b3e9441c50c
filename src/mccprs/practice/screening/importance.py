"""Three measures of what a tree model leans on, and how far their rankings agree."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.inspection import permutation_importance

from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Floats, Integers
from mccprs.errors import InputError
from mccprs.evaluation.roc import area_under_curve
from mccprs.practice.screening.model import Model, matrix

# SHAP values cost far more than predictions, and their mean settles on fewer people.
SHAP_PEOPLE = 300


def _auroc(estimator: Any, X: Floats, y: Integers) -> float:
    return area_under_curve(y, estimator.predict_proba(X)[:, 1])


def _measure(estimator: Any, X: Floats, y: Integers, seed: int) -> dict[str, Floats]:
    import shap

    rows = np.random.default_rng(seed).permutation(len(X))[:SHAP_PEOPLE]
    values = shap.TreeExplainer(estimator).shap_values(X[rows])
    # A forest gives one array for each class.
    for_case = values[..., 1] if values.ndim == 3 else values
    shuffled = permutation_importance(
        estimator, X, y, scoring=_auroc, n_repeats=1, random_state=seed
    )
    return {
        "SHAP": np.abs(for_case).mean(axis=0),
        "Permutation": shuffled.importances_mean,
        "Impurity": estimator.feature_importances_,
    }


def importances(model: Model, people: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """For each predictor: mean absolute SHAP value, AUROC lost by one shuffle, and impurity gain."""
    if not hasattr(model.estimator, "feature_importances_"):
        raise InputError("Importances need a boosted model or a forest.")
    data = matrix(people, model.columns), people["case"].to_numpy(), seed
    [measures] = run_jobs(_measure, [(model.estimator, *data)], "Explaining", [model.key, data])
    return pd.DataFrame(measures, index=model.columns)


def agreement(first: pd.DataFrame, second: pd.DataFrame, top: int = 20) -> pd.DataFrame:
    """Spearman's correlation between two models under each measure, then between the first's measures.

    `rho` is over all predictors, and `rho_top` over the first model's `top` by SHAP.
    """
    leading = first["SHAP"].nlargest(top).index
    pairs = {name: (first[name], second.loc[first.index, name]) for name in first}
    pairs |= {f"{a} and {b.lower()}": (first[a], first[b]) for a, b in combinations(first, 2)}
    return pd.DataFrame(
        {
            "measure": name,
            "between_models": name in first,
            "rho": spearmanr(a, b).statistic,
            "rho_top": spearmanr(a[leading], b[leading]).statistic,
        }
        for name, (a, b) in pairs.items()
    )
