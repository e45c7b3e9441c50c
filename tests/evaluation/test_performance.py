"""performance.csv, worked out again from the predictions, and on studies whose answer is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score

from mccprs.cohorts.cohort import load_cohort
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.study.disclosure import two_digits
from mccprs.evaluation.study.tables import TABLES


def cohort(n, seed, effect=0.7):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "id": np.arange(n),
            "ancestry": rng.choice(["North", "South East"], n),
            "prs": rng.normal(size=n),
            "PC1": rng.normal(size=n),
            "sex": rng.integers(2, size=n),
            "age": rng.normal(60, 8, n),
        }
    )
    risk = expit(-2 + effect * people["prs"] + 0.07 * (people["age"] - 60))
    return people.assign(event=(rng.random(n) < risk).astype(int))


@pytest.fixture
def analyse(study_file):
    return lambda people, **keys: Analysis(load_cohort(study_file(people, **keys)))


def estimates(table, where):
    return table.query(f"test == 'South East' and {where}").set_index("metric")["estimate"]


def single_at_equal_error(people, alpha):
    """Each person is copied many times, so that a cut can split them, and a lottery settles ties."""
    control, case, y = people[["p_control", "p_case", "y"]].to_numpy().repeat(200, axis=0).T
    lots = np.random.default_rng(0).random(len(y)) * 1e-9
    p = control - lots, case + lots
    lost = [p[label] <= np.quantile(p[label][y == label], alpha) for label in (0, 1)]
    return np.mean(lost[0] != lost[1])


@pytest.mark.parametrize("method", ["published", "conditional"])
def test_each_measure_follows_from_the_predictions(analyse, method):
    analysis = analyse(cohort(4000, 0))
    table = analysis.table("performance").query("method == @method")
    rows = analysis.predictions.query("test == 'South East' and method == @method")
    rows = rows.join(analysis.cohort.X["sex"], on="row")
    for group, people in {"all": rows, "1": rows.query("sex == 1")}.items():
        full, without = (people.query(f"model == '{name}'") for name in ("full", "covariates"))
        y, risk, other = full["y"].to_numpy(), full["risk"].to_numpy(), without["risk"].to_numpy()
        ours = estimates(table, f"model == 'full' and group == '{group}'")
        threshold = table.query("test == 'South East'")["threshold"].max()
        worth = np.where(y, 1, -threshold / (1 - threshold))
        single = [single_at_equal_error(one, 0.05) for one in (full, without)]
        assert ours.pop("single_label_gain") == pytest.approx(
            single[0] - single[1], abs=1 / y.sum()
        )
        binomial = sm.families.Binomial()
        assert ours.to_dict() == pytest.approx(
            {
                "observed": y.mean(),
                "predicted": risk.mean(),
                "auroc": roc_auc_score(y, risk),
                "brier": brier_score_loss(y, risk),
                "calibration_intercept": sm.GLM(y, np.ones(len(y)), binomial, logit(risk))
                .fit()
                .params[0],
                "calibration_slope": sm.GLM(y, sm.add_constant(logit(risk)), binomial)
                .fit()
                .params[1],
                "auroc_gain": roc_auc_score(y, risk) - roc_auc_score(y, other),
                "brier_gain": brier_score_loss(y, other) - brier_score_loss(y, risk),
                "net_benefit_gain": np.mean(
                    worth * (risk >= threshold) - worth * (other >= threshold)
                ),
            },
            abs=1e-6,
        )


def test_the_model_without_scores_is_that_of_a_study_without_them(analyse):
    people, where = cohort(2000, 1), "group == 'all' and method == 'local'"
    beside = estimates(analyse(people).table("performance"), f"model == 'covariates' and {where}")
    alone = estimates(
        analyse(people, scores=None).table("performance"), f"model == 'full' and {where}"
    )
    assert beside.to_dict() == pytest.approx(alone.to_dict())


def test_a_score_alone_is_set_against_chance(analyse):
    table = analyse(cohort(2000, 2), covariates=None, pcs=None).table("performance")
    ours = estimates(table, "model == 'full' and method == 'local'")
    assert ours["auroc_gain"] == pytest.approx(ours["auroc"] - 0.5)


def test_oversampled_cases_are_judged_at_the_stated_prevalence(analyse):
    everyone = cohort(20_000, 3)
    sample = pd.concat([everyone.query("event == 1"), everyone.query("event == 0").head(3000)])
    where = "model == 'full' and group == 'all' and method == 'published'"
    stated = dict.fromkeys(["North", "South East"], float(everyone["event"].mean()))
    whole = estimates(analyse(everyone).table("performance"), where)
    enriched = estimates(analyse(sample, prevalence=stated).table("performance"), where)
    shown = ["observed", "predicted", "brier", "auroc", "brier_gain"]
    assert enriched[shown].to_dict() == pytest.approx(whole[shown].to_dict(), abs=0.01)
    for keys in ({"case_control": True}, {"prevalence": {"North": stated["North"]}}):
        unknown = analyse(sample, **keys)
        assert set(estimates(unknown.table("performance"), where).index) == {"auroc", "auroc_gain"}
        assert "South East" not in set(unknown.table("calibration_curves")["test"])


def test_a_shared_book_has_the_observed_risk_of_the_rounded_counts(analyse):
    shown = TABLES["performance"].shareable(analyse(cohort(700, 4))).query("metric == 'observed'")
    assert shown["n_cases"].isna().any()
    np.testing.assert_allclose(
        shown["estimate"], two_digits(shown.eval("n_cases / (n_cases + n_controls)"))
    )


def test_copies_in_a_family_do_not_narrow_a_decision_curve(analyse):
    people = cohort(1500, 5)
    twice = pd.concat([people, people]).assign(home=lambda rows: rows["id"] + 1, id=np.arange(3000))
    curves = [
        one.table("decision_curves").query("policy == 'Act on everyone'")
        for one in (analyse(people), analyse(twice, family="home"))
    ]
    np.testing.assert_allclose(*(one["net_benefit_low"] for one in curves), atol=1e-9)
