import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from crepes import ConformalClassifier
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, RepeatedStratifiedKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from mccprs import MCCPClassifier
from mccprs.conformal.classifier import TooFewToExclude
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.pvalues import leave_out_p_values, split_p_values
from mccprs.conformal.sets import prediction_sets


@pytest.fixture(scope="module")
def model(draw):
    X, y = draw(1500)
    return MCCPClassifier().fit(pd.DataFrame(X, columns=list("abc")), y)


@pytest.fixture(scope="module")
def new(draw):
    return pd.DataFrame(draw(200, seed=1)[0], columns=list("abc"))


@parametrize_with_checks(
    [MCCPClassifier(), MCCPClassifier(LogisticRegression(), combine="mean"), ElasticNetLogistic()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def class_errors(model, X, y, alpha):
    sets = model.predict_set(X, alpha)
    return [1 - sets[y == label, label].mean() for label in (0, 1)]


@pytest.mark.parametrize("combine", ["pooled", "mean"])
def test_error_is_neither_above_nor_far_below_alpha(draw, combine):
    errors = np.array(
        [
            class_errors(
                MCCPClassifier(combine=combine).fit(*draw(3000, s)), *draw(3000, 1000 + s), 0.1
            )
            for s in range(60)
        ]
    )
    mean, standard_error = errors.mean(axis=0), errors.std(axis=0) / np.sqrt(len(errors))
    assert (mean <= 0.1 + 3 * standard_error).all()
    assert (mean >= 0.08).all()


def test_ties_count_so_a_three_level_score_keeps_its_level():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (12_000, 1))
    y = (rng.random(12_000) < 0.1 + 0.1 * X[:, 0]).astype(int)
    assert (
        max(class_errors(MCCPClassifier().fit(X[:4000], y[:4000]), X[4000:], y[4000:], 0.05))
        <= 0.05
    )


def test_scores_that_differ_only_by_rounding_tie():
    assert_array_equal(split_p_values([0.3, 0.3], [0, 1], [0.1 + 0.2]), [[1, 1]])


def test_a_mean_that_lands_on_alpha_is_excluded_however_it_rounds():
    mean = sum([0.1] * 3) / 3
    assert mean > 0.1
    assert not prediction_sets(np.array([[mean, 0.1]]), 0.1).any()


@pytest.mark.parametrize("combine", ["pooled", "mean"])
def test_fewer_cases_than_folds_never_exclude_case_and_say_what_is_needed(draw, combine):
    X, y = draw(200)[0], np.r_[np.ones(3), np.zeros(197)]
    model = MCCPClassifier(combine=combine).fit(X, y)
    assert model.predict_p(X)[:, 1].min() >= 0.25
    with pytest.warns(
        TooFewToExclude, match=f"needs {19 if combine == 'pooled' else 95} calibration cases"
    ):
        assert model.predict_set(X, 0.05)[:, 1].all()


def test_a_fold_with_no_case_to_fit_on_gives_the_counts(draw):
    with pytest.raises(ValueError, match="0 cases and 80 controls"):
        MCCPClassifier(cv=KFold(5)).fit(draw(100)[0], np.r_[np.ones(5), np.zeros(95)])


def test_a_repeated_splitter_counts_each_person_once(draw):
    X, y = draw(300)
    model = MCCPClassifier(cv=RepeatedStratifiedKFold(n_repeats=4, random_state=0)).fit(X, y)
    assert model.predict_p([[-50, 0, 0]])[0, 1] == pytest.approx(1 / (y.sum() + 1))


def test_relatives_share_a_fold(draw):
    family = np.arange(600) // 3
    model = MCCPClassifier().fit(*draw(600), groups=family)
    assert (
        sum(len(set(family[np.concatenate(fold.rows)])) for fold in model.calibrator_.folds) == 200
    )


def test_recalibration_is_split_conformal_as_in_crepes(draw):
    model, (X, y), X_new = MCCPClassifier().fit(*draw(800)), draw(400, 1), draw(50, 2)[0]
    before = model.predict_p(X_new)
    peer = ConformalClassifier().fit(np.where(y, -1, 1) * model.mean_score(X), bins=y)
    scores = np.outer(model.mean_score(X_new), [1, -1])
    expected = [peer.predict_p(scores, bins=np.full(50, c), smoothing=False)[:, c] for c in (0, 1)]
    assert_allclose(model.recalibrated(X, y).predict_p(X_new), np.transpose(expected), 0, 1e-12)
    assert_array_equal(model.predict_p(X_new), before)


@given(
    st.lists(
        st.tuples(st.integers(-3, 3), st.booleans(), st.integers(0, 5)), min_size=1, max_size=25
    )
)
def test_leaving_a_family_out_equals_calibrating_on_the_rest(people):
    scores, y, family = map(np.array, zip(*people, strict=True))
    expected = [split_p_values(scores[family != f], y[family != f], [s])[0] for s, _, f in people]
    assert_allclose(leave_out_p_values(scores, y, family), expected)


def test_risk_is_on_the_populations_scale(draw):
    (X, y), (X_rare, y_rare) = draw(6000), draw(20_000, 1, intercept=-4)
    model = MCCPClassifier().fit(X, y)
    assert model.predict_table(X)["risk"].mean() == pytest.approx(y.mean(), abs=0.005)
    enriched = np.r_[np.flatnonzero(y_rare), np.flatnonzero(y_rare == 0)[:1000]]
    local = model.recalibrated(X_rare[enriched], y_rare[enriched], prevalence=y_rare.mean())
    assert local.predict_table(X_rare)["risk"].mean() == pytest.approx(y_rare.mean(), abs=0.003)


def test_a_pipeline_gets_its_dataframe_and_an_unseeded_forest_is_repeatable(draw):
    X, y = draw(300)
    table = pd.DataFrame({"x": X[:, 0], "site": np.where(X[:, 1] > 0, "north", "south")})
    encode = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    pipeline = make_pipeline(encode, RandomForestClassifier(10))
    assert_array_equal(*(MCCPClassifier(pipeline).fit(table, y).predict_p(table) for _ in range(2)))


def test_the_tuned_penalty_is_glums(draw):
    from glum import GeneralizedLinearRegressorCV

    X, y = draw(1000)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    peer = GeneralizedLinearRegressorCV(
        family="binomial", l1_ratio=0.5, n_alphas=50, min_alpha_ratio=1e-3, cv=folds
    )
    ours = ElasticNetLogistic("cv", balanced=False, standardize=False).fit(X, y)
    assert ours.penalty_ == pytest.approx(peer.fit(X, y).alpha_)


def test_a_tuned_penalty_is_chosen_in_each_fold(draw):
    model = MCCPClassifier(ElasticNetLogistic("cv"), cv=2).fit(*draw(600))
    assert len({estimator.penalty_ for estimator in model.scorer_.estimators}) == 2


@pytest.mark.parametrize(
    ("labels", "case_label"),
    [
        (["control", "case"], None),
        (["No", "Yes"], None),
        ([False, True], None),
        ([1, 2], 2),
        (["well", "ill"], "ill"),
    ],
)
def test_label_spelling_changes_no_call(draw, labels, case_label):
    (X, y), new, folds = draw(1500), draw(200, 1)[0], KFold(5, shuffle=True, random_state=0)
    alpha = {"control": 0.2, "case": 0.05}
    spelt = MCCPClassifier(cv=folds, case_label=case_label).fit(X, np.array(labels)[y])
    expected = MCCPClassifier(cv=folds).fit(X, y).predict_table(new, alpha)
    pd.testing.assert_frame_equal(spelt.predict_table(new, alpha), expected, atol=1e-6)


def test_an_ambiguous_coding_asks_for_the_case_label(draw):
    X, y = draw(300)
    with pytest.raises(ValueError, match="case_label"):
        MCCPClassifier().fit(X, y + 1).predict_table(X)


@given(st.permutations(range(200)), st.permutations("abc"))
def test_row_and_column_order_change_no_call(model, new, rows, columns):
    shuffled = model.predict_table(new.iloc[rows][list(columns)])
    pd.testing.assert_frame_equal(shuffled.sort_index(), model.predict_table(new))


@given(st.lists(st.floats(0, 1), min_size=2, max_size=8))
def test_sets_shrink_as_alpha_grows(model, new, levels):
    sets = model.predict_set(new, sorted(levels))
    assert sets.shape == (200, 2, len(levels))
    assert (sets[:, :, :-1] >= sets[:, :, 1:]).all()


@pytest.mark.parametrize("alpha", [-0.1, 5, float("nan"), {"cases": 0.1}])
def test_a_bad_alpha_is_refused(model, new, alpha):
    with pytest.raises(ValueError, match="alpha"):
        model.predict_set(new, alpha)


def test_the_classifier_loads_no_plotting_boosting_or_jupyter_library():
    code = "import sys; from mccprs import MCCPClassifier; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "sklearn" in loaded
    assert not loaded & {
        "matplotlib",
        "seaborn",
        "xgboost",
        "lightgbm",
        "catboost",
        "IPython",
        "nbformat",
    }
