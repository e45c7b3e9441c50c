"""XGBoost, tuned by Optuna with cross-validation, early stopping and a class weight."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import optuna
import pandas as pd
import xgboost as xgb

from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Floats, Integers
from mccprs.conformal.folds import stratified_splits
from mccprs.errors import InputError
from mccprs.evaluation.roc import area_under_curve

PATIENCE = 10
MOST_TREES = 400
BINS = 32
FIXED: dict[str, Any] = {
    "objective": "binary:logistic",
    "eval_metric": "logloss",
    "max_bin": BINS,
    "n_jobs": 1,
}


class Model(NamedTuple):
    """A fitted classifier and the columns that it reads."""

    estimator: Any
    columns: list[str]
    # Boosted models only: each fitting person's score from the fold model that left them out.
    out_of_fold: Floats | None = None

    def score(self, people: pd.DataFrame) -> Floats:
        """Higher means case. Under class weights this ranks people and is not a risk."""
        X = people[self.columns].to_numpy(float)
        return self.estimator.predict_proba(X)[:, 1].astype(float)


def _suggest(trial: optuna.Trial, controls_per_case: float) -> dict[str, Any]:
    """The source's hyperparameters over our own ranges. Early stopping sets the number of trees."""
    return {
        "max_depth": trial.suggest_int("max_depth", 2, 4),
        "learning_rate": trial.suggest_float("learning_rate", 0.08, 0.3, log=True),
        "min_child_weight": trial.suggest_float("min_child_weight", 5, 100, log=True),
        "gamma": trial.suggest_float("gamma", 0, 5),
        "subsample": trial.suggest_float("subsample", 0.6, 1),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.3, 0.8),
        "reg_alpha": trial.suggest_float("reg_alpha", 0.01, 10, log=True),
        "reg_lambda": trial.suggest_float("reg_lambda", 1, 100, log=True),
        "scale_pos_weight": trial.suggest_float("scale_pos_weight", 1, max(1, controls_per_case)),
    }


def _tune(X: Floats, y: Integers, trials: int, folds: int, seed: int) -> tuple[Any, Floats]:
    parts = []
    for inside, outside in stratified_splits(y, folds, seed):
        fit = xgb.QuantileDMatrix(X[inside], y[inside], max_bin=BINS, nthread=1)
        parts.append((fit, xgb.DMatrix(X[outside], y[outside], nthread=1), outside))
    tried: list[tuple[dict[str, Any], Floats]] = []

    def cross_validated_auroc(trial: optuna.Trial) -> float:
        settings = FIXED | _suggest(trial, (y == 0).sum() / y.sum()) | {"random_state": seed}
        scores, trees, areas = np.empty(len(y)), [], []
        for fit, held_out, rows in parts:
            # Stop on the loss being fitted. A fold's AUROC is so noisy that it stops far too soon.
            held_out.set_weight(np.where(y[rows], settings["scale_pos_weight"], 1))
            booster = xgb.train(
                settings,
                fit,
                MOST_TREES,
                evals=[(held_out, "held_out")],
                early_stopping_rounds=PATIENCE,
                verbose_eval=False,
            )
            trees.append(booster.best_iteration + 1)
            scores[rows] = booster.predict(held_out, iteration_range=(0, trees[-1]))
            areas.append(area_under_curve(y[rows], scores[rows]))
        tried.append((settings | {"n_estimators": round(np.mean(trees))}, scores))
        return float(np.mean(areas))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # The default of ten random trials first would leave a short search with nothing else.
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, max(2, trials // 2)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(cross_validated_auroc, n_trials=trials)
    settings, out_of_fold = tried[study.best_trial.number]
    return xgb.XGBClassifier(**settings).fit(X, y), out_of_fold


def fit_boosted(
    people: pd.DataFrame, columns: Sequence[str], trials: int = 8, folds: int = 5, seed: int = 0
) -> Model:
    """The best of `trials` settings, refitted to `people`'s column `case`. Predictors may have gaps.

    Tuning and stopping saw the outcomes behind `out_of_fold`, so never evaluate with those scores.
    """
    if trials < 1 or folds < 2:
        raise InputError(f"Tuning needs at least 1 trial and 2 folds, not {trials} and {folds}.")
    X, y = np.ascontiguousarray(people[list(columns)], float), people["case"].to_numpy(int)
    if (fewest := np.bincount(y, minlength=2).min()) < folds:
        raise InputError(f"{fewest} people of one class cannot fill {folds} folds.")
    [(estimator, out_of_fold)] = run_jobs(_tune, [(X, y, trials, folds, seed)], "Tuning")
    return Model(estimator, list(columns), out_of_fold)
