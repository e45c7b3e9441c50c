"""Each estimator, and a given risk or score, from the study file to the calls."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

from mccprs import load_model
from mccprs.cohorts.cohort import load_cohort
from mccprs.conformal import trees
from mccprs.errors import InputError
from mccprs.evaluation.analysis import Analysis

LIBRARIES = ["xgboost", "lightgbm"]
ALONE = {"scores": None, "pcs": None, "covariates": None}


def clinic(n, seed=0, bend=0.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"P{row:06d}" for row in range(n)],
            "ancestry": rng.choice(["North", "South East"], n),
        }
    )
    table = table.assign(
        prs=rng.normal(size=n),
        PC1=rng.normal(size=n),
        sex=rng.integers(2, size=n),
        age=rng.uniform(40, 70, n),
    )
    genetic = bend * (table["prs"] ** 2 - 1) if bend else table["prs"]
    risk = expit(genetic + 0.04 * (table["age"] - 55) - 2.8)
    return table.assign(qrisk=risk.round(4), event=(rng.random(n) < risk).astype(int))


@pytest.fixture
def fit(study_file, cli, tmp_path):
    def run(table, **keys):
        if keys.get("estimator") in LIBRARIES:
            pytest.importorskip(keys["estimator"])
        run.study, run.path = study_file(table, **keys), tmp_path / "model.json"
        run.output = cli("fit", run.study, "--outcome", "event", "--out", run.path)
        return load_model(run.path)

    return run


def analyse(study):
    return Analysis(load_cohort(study))


def overall(analysis, test="South East"):
    rows = analysis.table("performance").query("test == @test and variable == 'all'")
    return rows.set_index(["model", "method", "metric"])["estimate"].sort_index()


@pytest.mark.parametrize(
    "keys",
    [
        *({"estimator": name} for name in ["logistic", *LIBRARIES]),
        {"given_risk": "qrisk"},
        {"given_score": "prs"},
    ],
    ids=str,
)
def test_a_saved_model_calls_as_the_fitted_one(fit, keys):
    new = clinic(300, 1, bend=0.8).assign(ancestry="North")
    new.loc[::9, "age"] = np.nan
    saved = fit(clinic(3000, bend=0.8), context=[], test=["South East"], **keys)
    analysis = analyse(fit.study)
    expected = analysis.model("North", "event").predict_table(
        new[list(analysis.cohort.X)].to_numpy()
    )
    calls = saved.predict_table(new)
    served = calls["p_case"].notna()
    assert served.mean() > 0.98
    assert_array_equal(calls["call"][served], expected["call"][served])
    assert_allclose(calls[["p_case", "risk"]][served], expected[["p_case", "risk"]][served])


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_library_reads_the_saved_text(fit, library):
    model = fit(clinic(3000, bend=0.8), estimator=library)
    fold = json.loads(fit.path.read_text())["folds"][0]
    X, module = clinic(50, 1)[model.saved.inputs].to_numpy(), pytest.importorskip(library)
    if library == "xgboost":
        booster = module.Booster(model_file=bytearray(fold["trees"]["text"].encode()))
        added = booster.predict(module.DMatrix(X), output_margin=True)
    else:
        added = module.Booster(model_str=fold["trees"]["text"]).predict(X, raw_score=True)
    assert added.std() > 0.1
    assert_allclose(
        model.scorer.scores(X)[0], X @ fold["coef"] + fold["intercept"] + added, atol=1e-6
    )


@pytest.mark.parametrize("library", LIBRARIES)
def test_damaged_trees_and_a_missing_library_are_named(fit, cli, library, monkeypatch):
    fit(clinic(1000), estimator=library)
    with monkeypatch.context() as patch:
        patch.setattr(trees, "find_spec", lambda name: None)
        with pytest.raises(InputError, match=rf"needs {library}.*\[boosting\]"):
            load_model(fit.path)
        for command in (["check"], ["fit", "--outcome", "event", "--out", fit.path]):
            assert "[boosting]" in cli(*command, fit.study, fails=True)
    content = json.loads(fit.path.read_text())
    content["folds"][1]["trees"]["text"] = content["folds"][1]["trees"]["text"][:-200]
    fit.path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"damaged.*trees have changed"):
        load_model(fit.path)


@pytest.mark.parametrize("context", [[], None])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_harmful_change_is_seen_through_trees(fit, library, context):
    model, new = (
        fit(clinic(6000, bend=0.8), estimator=library, context=context),
        clinic(1000, 1, 0.8),
    )
    for harmless in (new, new[:8], new[new["event"] == 0], new[new["age"] > 62]):
        assert model.predict_table(harmless)["p_case"].notna().mean() > 0.9
    for changed in (new["prs"] + 1.5, new["prs"] - 1.5, new["prs"] * 2):
        with pytest.raises(InputError, match="'prs'"):
            model.predict_table(new.assign(prs=changed))


@pytest.mark.parametrize("test", ["North", "South East"])
def test_a_risk_that_is_too_high_shows_as_such(study_file, test):
    table = clinic(2000)
    table["qrisk"] = (3 * table["qrisk"]).clip(upper=1).round(2)
    table.loc[:5, "qrisk"] = 0
    analysis = analyse(study_file(table, given_risk="qrisk", **ALONE))
    people, found = table.query("ancestry == @test"), overall(analysis, test)["given"]
    rows = analysis.predictions.query("test == @test and method == 'published'")
    assert_array_equal(rows["risk"], people["qrisk"])
    assert found["published", "predicted"] == pytest.approx(people["qrisk"].mean())
    assert found["published", "brier"] == pytest.approx(
        brier_score_loss(people["event"], people["qrisk"])
    )
    assert found["local", "auroc"] == pytest.approx(roc_auc_score(people["event"], people["qrisk"]))
    assert found["local", "predicted"] == pytest.approx(people["event"].mean(), abs=0.005)


@pytest.mark.parametrize("key", ["given_risk", "given_score"])
def test_nothing_turns_a_reversed_column_round(study_file, cli, tmp_path, key):
    table = clinic(2000).assign(qrisk=lambda t: 1 - t["qrisk"])
    cli("evaluate", study_file(table, **{key: "qrisk"}, **ALONE), "--out", tmp_path / "out")
    ranks = pd.read_csv(tmp_path / "out/discrimination.csv")
    assert ranks["auroc"].max() < 0.5
    assert ranks["brier"].notna().any() == (key == "given_risk")
    measures = pd.read_csv(tmp_path / "out/performance.csv").query("method == 'published'")
    assert set(measures["model"]) == {"given"}
    assert measures.query("metric == 'auroc'")["estimate"].max() < 0.5
    assert ("predicted" in set(measures["metric"])) == (key == "given_risk")


def test_the_unit_of_a_given_score_does_not_matter(fit):
    table, new = clinic(2000), clinic(200, 1)
    plain, *others = (
        fit(table.assign(prs=table["prs"] * unit + zero), given_score="prs").predict_table(
            new.assign(prs=new["prs"] * unit + zero)
        )
        for unit, zero in ((1, 0), (1e-9, 0), (50, 1e4))
    )
    for other in others:
        assert_allclose(other["risk"], plain["risk"], atol=1e-4)
        assert (other["call"] == plain["call"]).mean() > 0.99


def test_each_outcome_has_its_column_and_nobody_is_imputed(study_file, cli):
    table = clinic(1500).assign(other=lambda t: (t["PC1"] + t["prs"] > 1.5).astype(int))
    table.loc[:99, "qrisk"], table.loc[90:119, "PC1"] = np.nan, np.nan
    study = study_file(
        table,
        outcomes=["event", "other"],
        given_risk={"event": "qrisk"},
        given_score={"other": "PC1"},
        **ALONE,
    )
    report = cli("check", study)
    assert (
        "the given risk or score is missing: 10" in report
        and "the risk qrisk; 90 lack it" in report
    )
    rows = analyse(study).predictions.query("method == 'published'")
    for outcome, column, kept in (("event", "qrisk", "risk"), ("other", "PC1", "score")):
        assert_allclose(
            np.sort(rows[rows["outcome"] == outcome][kept]), np.sort(table[column].dropna())
        )


@pytest.mark.parametrize("context", [[], ["age"]])
def test_predict_needs_only_the_given_risk_and_checks_it(fit, context):
    table, new = (clinic(n, n).round({"qrisk": 2}) for n in (4000, 600))
    model = fit(table.assign(qrisk=table["qrisk"] / 2), given_risk="qrisk", context=context)
    truth, new = new["qrisk"], new[["ancestry", "qrisk", *context]].assign(qrisk=new["qrisk"] / 2)
    assert model.predict_table(new)["risk"].mean() == pytest.approx(truth.mean(), abs=0.02)
    calls = model.predict_table(new[:3].assign(qrisk=[0, np.nan, 0.1]))
    assert calls["p_case"].isna().tolist() == [False, True, False]
    for factor, message in ((100, "Divide percentages"), (1 / 3, "'qrisk' has moved")):
        with pytest.raises(InputError, match=message):
            model.predict_table(new.assign(qrisk=new["qrisk"] * factor))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"given_risk": "percent"}, "Divide percentages by 100"),
        ({"given_risk": "prs"}, "not a risk from 0 to 1"),
        ({"given_risk": "leak"}, "nearly is the outcome"),
        ({"given_risk": "qrisk", "given_score": "prs"}, "exactly one column"),
        ({"given_risk": {"evnt": "qrisk"}}, "Did you mean 'event'"),
        ({"given_score": "event"}, "judged as it is"),
        ({"given_score": "prs", "context": ["prs"]}, "judged as it is"),
        ({"estimator": "forest"}, "xgboost"),
    ],
)
def test_a_study_that_cannot_be_meant_is_refused(study_file, cli, keys, message):
    table = clinic(500).assign(percent=lambda t: 100 * t["qrisk"], leak=lambda t: 0.9 * t["event"])
    assert message in cli("check", study_file(table, **keys), fails=True)


@pytest.mark.parametrize("keys", [{"estimator": "logistic"}, {"given_risk": "qrisk"}], ids=str)
def test_a_model_without_trees_loads_no_heavy_library(fit, keys):
    fit(clinic(1000), **keys)
    code = "import sys, mccprs; mccprs.load_model(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code, fit.path], capture_output=True, text=True, check=True
    )
    assert not {"sklearn", *LIBRARIES} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    "keys", [{"estimator": "logistic"}, {"estimator": "lightgbm"}, {"given_risk": "qrisk"}], ids=str
)
def test_censoring_and_families_are_allowed_for(fit, keys):
    table, rng = clinic(4000), np.random.default_rng(1)
    onset, leaves = rng.exponential(-10 / np.log1p(-table["qrisk"])), rng.exponential(20, 4000)
    table = table.assign(
        years=np.minimum(onset, leaves),
        event=(onset < leaves).astype(int),
        kin=np.arange(4000) // 2 * 2 + 1,
    )
    table["ancestry"] = table.groupby("kin")["ancestry"].transform("first")
    model = fit(table, time="years", horizon=10, family="kin", **keys)
    new = clinic(2000, 2)
    assert model.predict_table(new)["risk"].mean() == pytest.approx(new["qrisk"].mean(), abs=0.015)


@pytest.mark.parametrize(
    "keys", [{"estimator": "xgboost"}, {"given_risk": "qrisk"}, {"given_score": "prs"}], ids=str
)
def test_another_site_can_judge_and_recalibrate(fit, study_file, cli, tmp_path, keys):
    fit(clinic(2000), **keys)
    table = clinic(1500, 7).assign(ancestry="West")
    table.loc[:19, ["qrisk", "prs"]] = np.nan
    study = study_file(table, train=None, test=None, **keys)
    cli("evaluate", study, "--model", fit.path, "--out", tmp_path / "out")
    found = pd.read_csv(tmp_path / "out/performance.csv").query(
        "variable == 'all' and method == 'local' and metric == 'auroc'"
    )
    if column := keys.get("given_risk") or keys.get("given_score"):
        assert found["model"].item() == "given"
        assert found["estimate"].item() == pytest.approx(
            roc_auc_score(table["event"][20:], table[column][20:])
        )
    cli("recalibrate", fit.path, study, "--out", tmp_path / "copy.json")
    calls = load_model(tmp_path / "copy.json").predict_table(
        new := clinic(1000, 8).assign(ancestry="West")
    )
    assert calls["risk"].mean() == pytest.approx(new["qrisk"].mean(), abs=0.02)
