"""The quick paths give exactly what the plain ones do."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from mccprs.conformal import calibrator
from mccprs.conformal.scorer import Scorer
from mccprs.conformal.search import count_below
from mccprs.conformal.sets import prediction_sets

DRAWS = {
    "smooth": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.integers(-3, 4, n) / 10,
    "constant": lambda rng, n: np.full(n, 0.3),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n) ** 5,
    "a few bits apart": lambda rng, n: 1e9 + rng.integers(50, size=n) * 2.0**-23,
    "any size": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-320, 300, n),
    "infinite ends": lambda rng, n: np.r_[-np.inf, np.inf, rng.normal(size=n)][:n],
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
@pytest.mark.parametrize("size", [0, 1, 2, 17, 400, 3000])
def test_counts_equal_a_binary_search(draw, size):
    rng = np.random.default_rng(size)
    for extremes in ([], [np.inf, -np.inf, 1e308, -1e308, -0.0], [np.nan]):
        ordered = np.sort(draw(rng, size))
        beside = [np.nextafter(ordered, end) for end in (-np.inf, np.inf)]
        values = np.concatenate([draw(rng, 2000), ordered, *beside, extremes])
        assert np.array_equal(count_below(ordered, values), np.searchsorted(ordered, values))


def test_sets_at_many_levels_equal_those_at_each():
    rng = np.random.default_rng(0)
    p = rng.choice([*np.arange(41) / 40, np.nan, 0.05 + 1e-12, 0.05 + 2e-12], (2000, 2))
    control, case = [0.2, 0, 0.05, 0.05, 1], [0.05, 0.5, 0.025, 1, 0.3]
    each = [p > np.add(pair, 1e-12) for pair in zip(control, case, strict=True)]
    sets = prediction_sets(p, {"control": control, "case": case})
    assert np.array_equal(sets, np.stack(each, axis=-1))


def test_blocks_of_people_do_not_change_their_ranks(monkeypatch):
    rng = np.random.default_rng(0)
    scores, y, new = rng.integers(20, size=200) / 3, np.arange(200) % 2, np.arange(50) / 6
    monkeypatch.setattr(calibrator, "BLOCK_PEOPLE", 7)
    counts = [[(scores[y == 0] >= one).sum(), (scores[y == 1] <= one).sum()] for one in new]
    p = calibrator.Calibrator.split(scores, y).p_values(new[None])
    assert np.array_equal(p, np.add(counts, 1) / 101)


class Reversed(LogisticRegression):
    def decision_function(self, X):
        return -super().decision_function(X)


@pytest.mark.parametrize("kind", [LogisticRegression, Reversed])
def test_folds_scored_together_keep_their_own_scores_and_checks(kind):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    folds = [kind().fit(rows, rows[:, 0] > 0.5) for rows in np.split(X[:300], 3)]
    own = [fold.decision_function(X) for fold in folds]
    np.testing.assert_allclose(Scorer(folds).scores(X), own, rtol=0, atol=1e-13)
    X[-1, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        Scorer(folds).scores(X)
