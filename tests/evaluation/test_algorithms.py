"""The algorithm benchmark, against scikit-learn's own cross-validation."""

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.study.algorithms import algorithms

# These are scored by their margin, and the rest by their probability.
MARGINS = {"Logistic regression", "Linear discriminant analysis", "Ridge classifier", "Linear SVM"}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_every_auroc_is_that_of_scikit_learns_cross_validation(people, study_file):
    table = people[:500].assign(age=lambda rows: rows["age"].mask(rows.index % 7 == 0))
    result = Analysis(load_cohort(study_file(table, folds=3, seed=5))).table("algorithms")
    (X, y), (new_X, new_y) = (
        (rows[["prs", "PC1", "sex", "age"]].to_numpy(), rows["event"].to_numpy())
        for _, rows in table.groupby("ancestry")
    )
    folds, expected = StratifiedKFold(3, shuffle=True, random_state=5), {}
    for name, learner in algorithms(5).items():
        pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), learner)
        method = "decision_function" if name in MARGINS else "predict_proba"
        home = cross_val_predict(pipeline, X, y, cv=folds, method=method)
        models = cross_validate(pipeline, X, y, cv=folds, return_estimator=True)["estimator"]
        away = np.sum([getattr(model, method)(new_X) for model in models], axis=0, dtype=float)
        for population, truth, scores in (("North", y, home), ("South East", new_y, away)):
            scores = scores if name in MARGINS else scores[:, 1]
            expected[population, name] = roc_auc_score(truth, scores)

    result = result.set_index(["test", "algorithm"])
    assert len(expected) == 2 * 16
    assert result["auroc"].to_dict() == pytest.approx(expected)
    assert result["difference"].to_dict() == pytest.approx(
        {key: value - expected[key[0], "Logistic regression"] for key, value in expected.items()}
    )
