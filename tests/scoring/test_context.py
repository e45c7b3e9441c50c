"""A study's context, through the commands."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit

from mccprs import MCCPClassifier, load_model
from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError
from mccprs.evaluation.analysis import Analysis

PREDICTORS = ["prs", "PC1", "sex", "age"]


def cohort(n, seed):
    """Scores drift along PC1, on which the two populations lie apart."""
    rng = np.random.default_rng(seed)
    north, genes = rng.random(n) < 0.5, rng.normal(size=n)
    table = pd.DataFrame({"id": np.arange(n), "ancestry": np.where(north, "North", "South East")})
    table["PC1"] = np.where(north, rng.normal(0, 1, n), rng.uniform(20, 30, n))
    table = table.assign(
        prs=genes - 0.3 * table["PC1"], sex=rng.integers(2, size=n), age=rng.uniform(35, 85, n)
    )
    table["smoking"] = rng.choice(["never", "former", "current"], n)
    return table.assign(event=(rng.random(n) < expit(genes + 0.06 * (table["age"] - 60) - 2)) * 1)


@pytest.fixture
def fit(study_file, cli, tmp_path):
    def run(table, **keys):
        run.output = cli(
            "fit", study_file(table, **keys), "--outcome", "event", "--out", tmp_path / "m.json"
        )
        return load_model(tmp_path / "m.json")

    return run


def test_fit_calibrates_along_the_context_by_default_as_python_does(fit, cli, tmp_path):
    table, new = cohort(4000, 0), cohort(2000, 1).query("ancestry != 'North'")
    calls = fit(table).predict_table(new)
    assert "Context: sex, age, PC1." in fit.output
    assert "held:\n  sex, age, PC1" in cli("check", tmp_path / "study.yml")
    assert [one["name"] for one in json.loads((tmp_path / "m.json").read_text())["context"]] == [
        "sex",
        "age",
        "PC1",
    ]
    north, south = (
        rows
        for _, rows in table.sort_values("id", key=lambda ids: ids.astype(str)).groupby("ancestry")
    )
    model = MCCPClassifier().fit(north[PREDICTORS], north["event"])
    model = model.recalibrated(south[PREDICTORS], south["event"], context=["sex", "age", "PC1"])
    pd.testing.assert_frame_equal(calls, model.predict_table(new[PREDICTORS]))


@pytest.mark.parametrize("rule", ["age < 50", "age > 75", "PC1 > 27", "sex == 1 and PC1 < 10"])
def test_a_clinic_at_one_end_of_the_context_is_served_at_about_alpha(fit, rule):
    new = cohort(60_000, 1).query(rule)
    calls = fit(cohort(20_000, 0)).predict_table(new)
    assert calls["risk"].mean() == pytest.approx(new["event"].mean(), rel=0.15)
    for label, column in enumerate(["p_control", "p_case"]):
        assert 0.02 < (calls[column][new["event"] == label] <= 0.05).mean() < 0.085


@pytest.mark.parametrize("change", [lambda prs: prs - 1.5, lambda prs: 2.5 * prs])
def test_a_score_that_the_context_does_not_explain_is_still_refused(fit, change):
    new = cohort(2000, 1).query("ancestry == 'North'")
    with pytest.raises(InputError, match="'prs'"):
        fit(cohort(4000, 0)).predict_table(new.assign(prs=change(new["prs"])))


def test_people_without_a_label_are_served_where_calibration_people_lie_near(fit):
    new = cohort(400, 1)
    new.loc[0, ["PC1", "prs"]], new.loc[1, "age"] = (11, -3), 25
    model = fit(cohort(4000, 0))
    labelled, unlabelled = (
        model.predict_table(new.assign(ancestry=one)) for one in (new["ancestry"], None)
    )
    assert "age is outside the range" in labelled["note"][1]
    assert unlabelled["note"][:2].str.contains("no calibration people lie near").all()
    served = unlabelled["p_case"].notna()
    assert served.mean() > 0.98
    pd.testing.assert_series_equal(unlabelled["p_case"][served], labelled["p_case"][served])
    assert (
        fit(cohort(4000, 0), context=["age"])
        .predict_table(new.assign(ancestry=None))["risk"]
        .isna()
        .all()
    )


def test_a_studys_unlabelled_people_are_kept_if_their_pcs_place_them(fit, study_file):
    table = cohort(4000, 0)
    table.loc[:2499, "ancestry"], table.loc[:2, "PC1"] = None, np.nan
    kept = load_cohort(study_file(table, train=None, test=None))
    assert (kept.population == "Unlabelled").sum() == 2497
    assert kept.intake.dropped == {"no population": 3}
    assert kept.study.train != ("Unlabelled",)
    assert load_cohort(study_file(table, context=[])).intake.dropped == {"no population": 2500}
    assert fit(table).predict_table(table[3:100])["note"].str.contains("as Unlabelled").all()


def test_a_model_that_is_only_age_and_sex_is_not_made_useless_by_default(fit):
    calls = fit(cohort(4000, 0), scores=None, pcs=None).predict_table(cohort(500, 1))
    assert "knows nothing beyond" in fit.output
    assert (calls["call"] != "uncertain").mean() > 0.15


def test_a_context_beside_the_predictors_is_read_from_new_files(fit):
    model, new = fit(cohort(3000, 0), context=["smoking", "age"]), cohort(100, 1)
    assert model.predict_table(new)["risk"].notna().all()
    with pytest.raises(InputError, match="smoking"):
        model.predict_table(new.drop(columns="smoking"))


def test_subgroups_count_what_the_predictions_hold(study_file, cli, tmp_path):
    study = study_file(cohort(3000, 0), subgroups=["smoking"])
    cli("evaluate", study, "--out", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "subgroups.csv").query("test == 'South East'")
    assert set(table["variable"]) == {"sex", "age", "PC1", "smoking"}
    analysis = Analysis(load_cohort(study))
    cases = analysis.predictions.query("model == 'full' and test == 'South East' and y == 1").join(
        analysis.cohort.groupings, on="row"
    )
    for method, rows in cases.groupby("method"):
        for group, rule in {"under 55": "age < 55", "former": "smoking == 'former'"}.items():
            row, chosen = (
                table[(table["method"] == method) & (table["group"] == group)].iloc[0],
                rows.query(rule),
            )
            assert [row.n_cases, row.error_cases] == pytest.approx(
                [len(chosen), (chosen["p_case"] <= 0.05 + 1e-12).mean()]
            )
    assert (table.groupby(["method", "variable"])["n_cases"].sum() == len(cases) / 5).all()


def test_without_a_context_conditional_is_local(study_file):
    table = Analysis(load_cohort(study_file(cohort(1000, 0), context=[]))).validity()
    local, conditional = (
        table[table["method"] == name].drop(columns="method") for name in ("local", "conditional")
    )
    assert local.to_numpy().tolist() == conditional.to_numpy().tolist()


def test_init_drafts_the_context_and_an_outcome_cannot_be_one(study_file, cli, tmp_path):
    assert "outcomes and context" in cli(
        "check", study_file(cohort(500, 0), context=["event"]), fails=True
    )
    cli("init", tmp_path / "cohort.csv", "--out", tmp_path / "draft.yml")
    assert yaml.safe_load((tmp_path / "draft.yml").read_text())["context"] == ["sex", "age", "PC1"]
