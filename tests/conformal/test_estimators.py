"""The other base models, against statsmodels, the boosting libraries and the elastic net."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.estimators import Boosted, PlainLogistic


@pytest.fixture(params=["xgboost", "lightgbm"])
def boosted(request):
    pytest.importorskip(request.param)
    return lambda seed=0: Boosted(request.param, ElasticNetLogistic(), seed)


def bent(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    return X, (rng.random(n) < expit(0.8 * X[:, 0] ** 2 + 0.5 * X[:, 1] - 4)).astype(int)


@pytest.mark.parametrize("weighted", [False, True])
def test_plain_logistic_is_maximum_likelihood_despite_gaps_and_constants(draw, weighted):
    sm = pytest.importorskip("statsmodels.api")
    X, y = draw(800)
    X = X * [1e-6, 1, 100] + [0, 0, 5000]
    X[::7, 1] = np.nan
    weight = 1 + np.arange(800) % 3 * 1.0 if weighted else None
    filled = sm.add_constant(np.where(np.isnan(X), np.nanmedian(X, axis=0), X))
    expected = sm.GLM(y, filled, sm.families.Binomial(), var_weights=weight).fit(tol=1e-12).params
    model = PlainLogistic().fit(
        np.column_stack([X, np.full(800, 0.1), np.full(800, np.nan)]), y, weight
    )
    assert_allclose(model.coef_, [*expected[1:], 0, 0], rtol=1e-6)
    assert model.intercept_ + logit(np.average(y, weights=weight)) == pytest.approx(expected[0])


@pytest.mark.parametrize("complete", [False, True])
def test_separation_gives_the_ridge_estimate(draw, complete):
    from sklearn.linear_model import LogisticRegression

    X, y = draw(300)
    flag = y if complete else (y == 0) & (np.arange(300) < 30)
    scale = np.r_[2 * X.std(axis=0), 1]
    X = np.column_stack([X, flag])
    expected = LogisticRegression(C=2.5**2, tol=1e-10, solver="newton-cholesky").fit(X / scale, y)
    assert_allclose(PlainLogistic().fit(X, y).coef_, expected.coef_[0] / scale, atol=1e-5)


def test_trees_find_a_bend_that_the_elastic_net_misses(boosted):
    (X, y), (new, truth) = bent(2500, 0), bent(5000, 1)
    linear, trees = (
        roc_auc_score(truth, model.fit(X, y).decision_function(new))
        for model in (ElasticNetLogistic(), boosted())
    )
    assert trees > linear + 0.1


def test_trees_cost_little_with_fifty_cases_and_a_linear_truth(boosted, draw):
    new, truth = draw(20_000, 99, -3.5)
    areas = [
        [
            roc_auc_score(truth, one.fit(X, y).decision_function(new))
            for one in (ElasticNetLogistic(), boosted())
        ]
        for X, y in (draw(1000, seed, -3.5) for seed in range(3))
    ]
    assert np.diff(areas).mean() > -0.01


def test_the_seed_settles_the_trees(boosted):
    X, y = bent(1500, 0)
    first, again, other = (
        boosted(seed).fit(X, y).trees_.text for seed in (2**32 - 1, 2**32 - 1, 1)
    )
    assert first == again != other


def test_the_text_holds_nobodys_value(boosted):
    X, y = bent(1500, 0)
    X += 100
    trees = boosted().fit(X, y).trees_
    if trees.library == "xgboost":
        grown = json.loads(trees.text)["learner"]["gradient_booster"]["model"]["trees"]
        written = np.array(
            [at for tree in grown for at in tree["split_conditions"] if at > 50], "f4"
        )
        # Single precision leaves room for a coincidence.
        assert np.isin(np.unique(written), X.astype("f4")).mean() < 0.2
    else:
        written = np.array(re.findall(r"\d+\.\d{8,}", trees.text), float)
        assert (written > 50).any() and not np.isin(written, X).any()
    assert written.max() < X.max() - 0.1 or trees.library == "lightgbm"
