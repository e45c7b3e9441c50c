"""Result tables, worked out again from the predictions with scikit-learn, statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation.analysis import Analysis

ALPHA = 0.2
PREDICTORS = ["prs", "PC1", "sex", "age"]
LARGER, SMALLER = "North", "South East"
populations = pytest.mark.parametrize("test", [LARGER, SMALLER])


@pytest.fixture
def analysis(study_file, people):
    return Analysis(load_cohort(study_file(people, alpha=ALPHA, combine="mean")))


def predicted(analysis, test):
    rows = analysis.predictions.query("model == 'full' and test == @test and method == 'published'")
    return rows.set_index("row").join(analysis.cohort.X)


def kept(analysis, test):
    (rows,) = (rows["row"] for rows, one in analysis.downsampled() if one.test == test)
    return predicted(analysis, test).loc[rows.unique()]


def subsets(everyone):
    """Whom each method selects at ALPHA, with its call."""
    single = everyone[(everyone["p_case"] > ALPHA + 1e-9) != (everyone["p_control"] > ALPHA + 1e-9)]
    bottom = everyone.nsmallest(len(single) // 2, "score").assign(called=False)
    top = everyone.nlargest(len(single) - len(bottom), "score").assign(called=True)
    return {
        "MCCP": single.assign(called=single["p_case"] > single["p_control"]),
        "LR-SP": pd.concat([top, bottom]),
    }


def refit(group):
    return sm.Logit(group["y"], sm.add_constant(group[PREDICTORS])).fit(disp=False).predict()


def area(group, scores=None):
    return metrics.roc_auc_score(group["y"], group["score"] if scores is None else scores)


def row(table, **labels):
    (found,) = table.merge(pd.DataFrame([labels])).itertuples()
    return found


def test_downsampling_keeps_the_smallest_size_and_each_share_of_cases(analysis):
    size = len(predicted(analysis, SMALLER))
    assert size < len(predicted(analysis, LARGER))
    for test in (LARGER, SMALLER):
        part = kept(analysis, test)
        assert len(part) == size
        assert part["y"].sum() == round(size * predicted(analysis, test)["y"].mean())


@populations
def test_downsampled_values(analysis, test):
    table, part = analysis.table("downsampled"), kept(analysis, test)
    whole = row(table, test=test, point="whole sample", scoring="out-of-sample")
    assert whole.auroc == pytest.approx(area(part))
    for method, group in subsets(part).items():
        y, risk = group["y"], refit(group)
        alarms, hits, cuts = metrics.roc_curve(y, risk)
        scorings = {
            "out-of-sample": (special.expit(group["score"]), group["called"]),
            "refit": (risk, risk >= cuts[np.argmax(hits - alarms)]),
        }
        for scoring, (probability, called) in scorings.items():
            found = row(table, test=test, point="nominal", method=method, scoring=scoring)
            expected = {
                "coverage": len(group) / len(part),
                "n_cases": y.sum(),
                "auroc": area(group, probability),
                "brier": metrics.brier_score_loss(y, probability),
                "ppv": metrics.precision_score(y, called),
                "npv": metrics.precision_score(y, called, pos_label=0),
                "recall": metrics.recall_score(y, called),
            }
            assert {name: getattr(found, name) for name in expected} == pytest.approx(expected)


def test_downsampling_checks(analysis):
    table = analysis.table("downsampling_checks")
    whole, part = predicted(analysis, LARGER), kept(analysis, LARGER)
    assert sorted(table["variable"]) == ["PC1", "age", "sex"]
    for column, other in {"p_value": whole, "p_left_out": whole.drop(part.index)}.items():
        counts = [np.bincount(group["sex"].astype(int)) for group in (part, other)]
        expected = {"sex": stats.fisher_exact(counts).pvalue}
        for name in ("PC1", "age"):
            # R's large-sample formula, which SciPy's own p-value refines.
            size = len(part) * len(other) / (len(part) + len(other))
            distance = stats.ks_2samp(part[name], other[name]).statistic
            expected[name] = special.kolmogorov(distance * size**0.5)
        assert table.set_index("variable")[column].to_dict() == pytest.approx(expected)


@populations
def test_refit_checks(analysis, test):
    table, everyone = analysis.table("refit_checks"), predicted(analysis, test)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    unpenalised = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    for method, group in (subsets(everyone) | {"Everyone": everyone}).items():
        found, group = row(table, test=test, method=method), group.sort_index()
        held_out = cross_val_score(
            unpenalised, group[PREDICTORS], group["y"], cv=folds, scoring="roc_auc"
        )
        assert (found.n_controls, found.n_cases) == tuple(np.bincount(group["y"]))
        assert found.auroc == pytest.approx(area(group))
        assert found.refit_auroc == pytest.approx(area(group, refit(group)))
        assert found.cross_validated == pytest.approx(held_out.mean())


def test_the_null_of_a_refit_is_that_of_shuffled_outcomes(analysis):
    found = row(analysis.table("refit_checks", permutations=399), test=SMALLER, method="MCCP")
    group, rng = subsets(predicted(analysis, SMALLER))["MCCP"], np.random.default_rng(1)
    shuffles = (group.assign(y=rng.permutation(group["y"])) for _ in range(200))
    null = [area(one, refit(one)) for one in shuffles]
    # Other shuffles, so they agree only to Monte Carlo error, which is about 0.005 in the tails.
    assert [found.null_low, found.null, found.null_high] == pytest.approx(
        np.quantile(null, [0.025, 0.5, 0.975]), abs=0.015
    )
    assert max(null) < found.refit_auroc
    assert found.p_value == 1 / 400


@populations
def test_method_gaps(analysis, test):
    found, everyone = row(analysis.table("method_gaps"), test=test), predicted(analysis, test)
    first, second = subsets(everyone).values()
    assert (found.cases_mccp, found.cases_tails) == (first["y"].sum(), second["y"].sum())
    assert found.difference == pytest.approx(area(first) - area(second))
    assert found.refit_difference == pytest.approx(
        area(first, refit(first)) - area(second, refit(second))
    )

    def area_without(group, person):
        rest = group.index != person
        y, score = group["y"].to_numpy()[rest], group["score"].to_numpy()[rest]
        cases, controls = score[y == 1], score[y == 0]
        return np.greater.outer(cases, controls).mean()

    # The jackknife estimates the same variance as DeLong's method, by another road.
    gaps = [area_without(first, one) - area_without(second, one) for one in everyone.index]
    error = np.sqrt((len(gaps) - 1) * np.var(gaps))
    assert found.difference_high - found.difference == pytest.approx(1.96 * error, rel=0.02)
    assert found.p_value == pytest.approx(
        2 * stats.norm.sf(abs(found.difference) / error), abs=0.01
    )


@populations
@pytest.mark.parametrize("alpha", [0.2, 0.5, 0.8])
def test_probability_errors(analysis, test, alpha):
    found = row(analysis.table("probability_errors"), test=test, alpha=alpha)
    everyone = predicted(analysis, test)
    is_case = everyone["y"] == 1
    wrong = stats.bernoulli.pmf(everyone["y"], special.expit(everyone["score"])) <= alpha
    groups = {
        "error_cases": wrong[is_case],
        "error_controls": wrong[~is_case],
        "miscoverage": wrong,
    }
    for name, group in groups.items():
        exact = stats.binomtest(group.sum(), len(group)).proportion_ci()
        assert [getattr(found, name + end) for end in ("", "_low", "_high")] == pytest.approx(
            [group.mean(), *exact]
        )
    assert found.validity_gap == pytest.approx(wrong.mean() - alpha)
