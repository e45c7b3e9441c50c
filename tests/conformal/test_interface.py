"""The Python interface is as strict as the commands, and takes what scikit-learn takes."""

import numpy as np
import pandas as pd
import pytest
from crepes import WrapClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mccprs import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.planning import Capacity
from mccprs.conformal.pvalues import leave_out_p_values
from mccprs.conformal.weighted import weighted_p_values
from mccprs.evaluation.roc import auroc, clustered_auroc

FOLDS = KFold(5, shuffle=True, random_state=0)


@pytest.mark.parametrize("estimator", [None, RandomForestClassifier(5)])
def test_fitted_rows_cannot_recalibrate(draw, estimator):
    (X, y), (local, local_y) = draw(600), draw(400, 1)
    model = MCCPClassifier(estimator).fit(X, y)
    for rows, labels in [
        (X, y),
        (X[:99:-1].tolist(), y[:99:-1]),
        (np.vstack([local, X[:1]]), np.r_[local_y, y[:1]]),
    ]:
        with pytest.raises(ValueError, match="fitted on"):
            model.recalibrated(rows, labels)
    with pytest.raises(ValueError, match="fitted on"):
        model.recalibrated(local, local_y).recalibrated(X, y)


@pytest.mark.parametrize("levels", [2, 5, 20, 60, 200])
def test_chance_twins_recalibrate_but_the_training_table_does_not(levels):
    rng = np.random.default_rng(levels)

    def people(shift):
        X = rng.binomial(levels, 0.5 + shift, (1500, 3))
        return X, rng.random(1500) < 0.1 + 0.2 * X[:, 0] / levels

    X, y = people(0)
    model = MCCPClassifier().fit(X, y)
    for shift in np.linspace(-0.05, 0.05, 10):
        assert model.recalibrated(*people(shift)).calibrator_.exact
    with pytest.raises(ValueError, match="fitted on"):
        model.recalibrated(X, y)


def test_a_recentred_model_claims_no_risk_and_no_guarantee(draw):
    (X, y), model = draw(1000, 1), MCCPClassifier().fit(*draw(1000))
    for call in (model.recentred(X).predict, model.recentred(X).predict_proba):
        with pytest.raises(ValueError, match="no risk"):
            call(X)
    with pytest.raises(ValueError, match="delta"):
        model.recalibrated(X, y).recentred(X).predict_set(X, 0.05, delta=0.1)
    again = model.recalibrated(X, y, interpolate=True).recentred(X + 1).recalibrated(X, y)
    assert_array_equal(
        again.predict_set(X, delta=0.1), model.recalibrated(X, y).predict_set(X, delta=0.1)
    )


def test_weighting_uses_the_models_own_calibration(draw):
    (X, y), new = draw(300, 1), draw(40, 2)[0]
    local = MCCPClassifier().fit(*draw(500)).recalibrated(X - 1, y)
    assert_allclose(
        weighted_p_values(local, new, np.ones(300), np.ones(40)).p, local.predict_p(new)
    )
    with pytest.raises(ValueError, match="calibrated on 300 rows"):
        weighted_p_values(local, new, np.ones(500), np.ones(40))


def test_a_prefit_estimator_gives_crepes_split_p_values(draw):
    fitted, (X, y), new = LogisticRegression().fit(*draw(500)), draw(400, 1), draw(50, 2)[0]
    peer = WrapClassifier(fitted)
    peer.calibrate(X, y, class_cond=True)
    for model in (MCCPClassifier(fitted, cv="prefit"), MCCPClassifier(FrozenEstimator(fitted))):
        assert_allclose(model.fit(X, y).predict_p(new), peer.predict_p(new, smoothing=False))
        assert model.calibrator_.exact
    with pytest.raises(ValueError, match="not fitted"):
        MCCPClassifier(LogisticRegression(), cv="prefit").fit(X, y)
    with pytest.raises(ValueError, match="estimator knows"):
        MCCPClassifier(fitted, cv="prefit").fit(X, y + 1)


def test_weighted_ranks_by_hand():
    identity = LogisticRegression().fit([[0], [1]], [0, 1])
    X, y, weights = (
        np.array([[0, 1, 2, 1, 2, 3, 0]]).T,
        [0, 0, 0, 1, 1, 1, 1],
        [1, 2, 3, 4, 1, 1, 0],
    )
    model = MCCPClassifier(identity, cv="prefit").fit(X, y, sample_weight=weights)
    # Controls from 1.5 up weigh 3 of 6, and cases up to 1.5 weigh 4 of 6. The newcomer is the heaviest of all.
    assert_allclose(model.predict_p([[1.5]]), [[(3 + 4) / (6 + 4), (4 + 4) / (6 + 4)]])


def test_whole_weights_are_repeats_for_the_estimator_and_their_unit_is_nothing(draw):
    (X, y), weights = draw(400), np.random.default_rng(0).integers(4, size=400)
    repeated = ElasticNetLogistic().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(ElasticNetLogistic().fit(X, y, weights).coef_, repeated.coef_, atol=1e-6)
    first, second = (MCCPClassifier().fit(X, y, sample_weight=weights * unit) for unit in (1, 1e-4))
    pd.testing.assert_frame_equal(first.predict_table(X, 0.2), second.predict_table(X, 0.2))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    weighted = MCCPClassifier(pipeline).fit(X, y, sample_weight=1 + 4 * y)
    assert weighted.predict_proba(X)[:, 1] @ (1 + 4 * y) == pytest.approx(5 * y.sum(), rel=0.05)
    with pytest.raises(ValueError, match="does not take sample_weight"):
        MCCPClassifier(KNeighborsClassifier()).fit(X, y, sample_weight=weights)
    with pytest.raises(ValueError, match="from 0 up"):
        MCCPClassifier().fit(X, y, sample_weight=-weights)


@pytest.mark.parametrize("gap", [np.nan, None, ""])
def test_a_gap_in_groups_is_a_family_of_one(draw, gap):
    X, y = draw(400)
    family = pd.Series([row // 4 if row < 40 else gap for row in range(400)], dtype=object)
    spelt_out = np.where(np.arange(400) < 40, np.arange(400) // 4, np.arange(400))
    folds = MCCPClassifier().fit(X, y, groups=family).calibrator_.folds
    assert all(65 <= fold.sizes.sum() <= 95 for fold in folds)
    assert clustered_auroc(y, X[:, 0], family) == pytest.approx(
        clustered_auroc(y, X[:, 0], spelt_out)
    )
    assert clustered_auroc(y, X[:, 0], [gap] * 400) == pytest.approx(auroc(y, X[:, 0]))
    assert_allclose(
        leave_out_p_values(X[:, 0], y, family), leave_out_p_values(X[:, 0], y, spelt_out)
    )


def test_sparse_rows_and_records_reach_the_estimator(draw):
    (X, y), (local, local_y), glm = draw(400), draw(200, 1), LogisticRegression(tol=1e-10)
    expected = MCCPClassifier(glm).fit(X, y).recalibrated(local, local_y).predict_p(X)
    for convert, estimator in [
        (sparse.coo_array, glm),
        (
            lambda rows: [dict(zip("abc", row, strict=True)) for row in rows],
            make_pipeline(DictVectorizer(), glm),
        ),
    ]:
        model = MCCPClassifier(estimator).fit(convert(X), y)
        assert_allclose(model.recalibrated(convert(local), local_y).predict_p(convert(X)), expected)
        with pytest.raises(ValueError, match="fitted on"):
            model.recalibrated(convert(X), y)


@pytest.mark.parametrize("kind", ["str", "category", object])
def test_the_default_estimator_takes_text(draw, kind):
    X, y = draw(600)
    site = pd.Series(np.where(X[:, 0] > 0, "north", "south"), dtype=kind)
    text = pd.DataFrame({"x": X[:, 1], "site": site})
    coded = pd.get_dummies(text).astype(float)
    assert_allclose(*(MCCPClassifier(cv=FOLDS).fit(t, y).predict_p(t) for t in (text, coded)))
    with pytest.raises(ValueError, match="mixes numbers with text such as 'n/a'"):
        MCCPClassifier().fit(text.assign(x=["n/a", *map(str, X[1:, 1])]), y)


@pytest.mark.parametrize("combine", ["pooled", "mean"])
@pytest.mark.parametrize("cases", [7, 19, 94, 95, 162])
def test_counts_foretell_a_fitted_models_capacity(draw, combine, cases):
    X, y = draw(500)[0], np.arange(500) < cases
    fitted = MCCPClassifier(combine=combine).fit(X, y).calibrator_.capacity
    foretold = Capacity.of_counts(np.bincount(y), 5 if combine == "mean" else 1)
    assert_allclose(foretold.smallest_p, fitted.smallest_p)
    assert bool(foretold.shortfall(0.05)) == (cases < (95 if combine == "mean" else 19))
