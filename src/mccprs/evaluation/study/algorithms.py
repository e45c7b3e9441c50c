"""The paper's benchmark of sixteen algorithms. The boosting libraries come with the `book` extra."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn import (
    discriminant_analysis,
    dummy,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    tree,
)
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Floats
from mccprs.cohorts.cohort import Sample
from mccprs.conformal.folds import stratified_splits
from mccprs.conformal.scorer import decision_values
from mccprs.evaluation.downsampling import downsample
from mccprs.evaluation.roc import clustered_auroc, paired_auroc_test
from mccprs.evaluation.study.plan import design_of
from mccprs.evaluation.study.predictions import stack
from mccprs.evaluation.study.run import Run

REFERENCE = "Logistic regression"
LINEAR = (REFERENCE, "Linear discriminant analysis", "Ridge classifier")


def algorithms(seed: int = 0) -> dict[str, Any]:
    """Each at its library's defaults, but for CatBoost's 200 trees and a slightly regularised QDA."""
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    return {
        "Gradient boosting": ensemble.GradientBoostingClassifier(random_state=seed),
        "Random forest": ensemble.RandomForestClassifier(random_state=seed),
        "Extra trees": ensemble.ExtraTreesClassifier(random_state=seed),
        "CatBoost": CatBoostClassifier(
            iterations=200,
            random_seed=seed,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        ),
        "XGBoost": XGBClassifier(random_state=seed, n_jobs=1),
        "LightGBM": LGBMClassifier(
            random_state=seed % 2**31, n_jobs=1, verbose=-1, force_col_wise=True
        ),
        "AdaBoost": ensemble.AdaBoostClassifier(random_state=seed),
        "K nearest neighbours": neighbors.KNeighborsClassifier(),
        "Decision tree": tree.DecisionTreeClassifier(random_state=seed),
        "Naive Bayes": naive_bayes.GaussianNB(),
        "Quadratic discriminant analysis": discriminant_analysis.QuadraticDiscriminantAnalysis(
            solver="eigen", shrinkage=0.01
        ),
        "Linear SVM": linear_model.SGDClassifier(random_state=seed),
        "Linear discriminant analysis": discriminant_analysis.LinearDiscriminantAnalysis(),
        "Ridge classifier": linear_model.RidgeClassifier(),
        REFERENCE: linear_model.LogisticRegression(solver="newton-cholesky"),
        "Dummy": dummy.DummyClassifier(),
    }


def cross_validated_scores(
    name: str, source: Sample, tests: list[Sample], folds: int, seed: int
) -> list[Floats]:
    """Out-of-fold scores in `source`, then each test population's mean score over the fold models."""
    X, n = source.X.to_numpy(), len(source.y)
    everyone = np.vstack([X, *(test.X.to_numpy() for test in tests)])
    total = np.zeros(len(everyone))
    for rows, held_out in stratified_splits(source.y, folds, seed, source.family):
        prepare = make_pipeline(
            SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
        )
        model = clone(algorithms(seed)[name]).fit(prepare.fit_transform(X[rows]), source.y[rows])
        scored = np.concatenate([held_out, np.arange(n, len(everyone))])
        with warnings.catch_warnings():
            # LightGBM names the columns of a plain array itself, then complains that they are missing.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            prepared = prepare.transform(everyone[scored])
            # Forests vote in whole trees, and the log-odds of a vote of zero would swamp a mean over folds.
            has_votes = hasattr(model, "predict_proba") and name not in LINEAR
            total[scored] += (
                model.predict_proba(prepared)[:, 1]
                if has_votes
                else decision_values(model, prepared)
            )
    return np.split(total, np.cumsum([n, *(len(test.y) for test in tests)])[:-1])


def ranking(scores: dict[str, Floats], sample: Sample) -> pd.DataFrame:
    """Each algorithm's AUROC in one population, and DeLong's test against logistic regression."""
    return pd.DataFrame(
        {
            "algorithm": name,
            **clustered_auroc(sample.y, values, *design_of(sample))._asdict(),
            **paired_auroc_test(sample.y, values, scores[REFERENCE], *design_of(sample))._asdict(),
        }
        for name, values in scores.items()
    )


def benchmark(run: Run, most_people: int = 5000) -> pd.DataFrame:
    """Every algorithm's AUROC, trained on at most `most_people` of the first training population."""
    cohort, seed, train, names = run.cohort, run.study.seed, run.plan.keys[0][0], list(algorithms())
    samples: dict[str, dict[str, Sample]] = {}
    for _, test, outcome in run.plan.first_keys:
        source = cohort.labelled(train, outcome)
        samples.setdefault(outcome, {train: source.take(downsample(source.y, most_people, seed))})
        samples[outcome].setdefault(test, cohort.unrelated(test, outcome, to=train))
    jobs = [
        (name, source, tests, run.study.folds, seed)
        for source, *tests in (populations.values() for populations in samples.values())
        for name in names
    ]
    results = iter(
        run_jobs(cross_validated_scores, jobs, "Sixteen algorithms", [run.key, most_people])
    )
    tables = []
    for outcome, populations in samples.items():
        scores = {name: next(results) for name in names}
        for position, (test, sample) in enumerate(populations.items()):
            table = ranking({name: scores[name][position] for name in names}, sample)
            tables.append(({"train": train, "test": test, "outcome": outcome}, table))
    return stack(tables)
