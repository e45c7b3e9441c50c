"""`predict` refuses the files that would break its error level, and serves the rest."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mccprs import load_model
from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError
from mccprs.evaluation.analysis import Analysis

STORED = Path(__file__).parents[1] / "stored"


def clinic(n, seed, intercept=-2.2):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"P{row:06d}" for row in range(n)],
            "ancestry": rng.choice(["North", "South East"], n),
        }
    )
    table = table.assign(
        prs=rng.normal(size=n), PC1=rng.normal(size=n), sex=rng.integers(2, size=n)
    )
    table = table.assign(age=rng.normal(58, 8, n), admissions=rng.negative_binomial(0.15, 0.3, n))
    log_odds = table.eval("prs + 0.4 * PC1 + 0.05 * (age - 58) + 0.3 * sex + 0.4 * admissions")
    return table.assign(event=(rng.random(n) < expit(intercept + log_odds)).astype(int))


@pytest.fixture
def fit(study_file, cli, tmp_path):
    def run(table=None, **keys):
        study = study_file(
            clinic(3000, 0) if table is None else table,
            covariates=["sex", "age", "admissions"],
            **keys,
        )
        run.output = cli("fit", study, "--outcome", "event", "--out", tmp_path / "model.json")
        return load_model(tmp_path / "model.json")

    return run


@pytest.mark.parametrize(
    ("column", "change", "n"),
    [
        ("prs", lambda v: v - 1.9, 4000),
        ("prs", lambda v: v - 1.9, 40),
        ("prs", lambda v: v - 1, 1000),
        ("prs", lambda v: v + 2, 1000),
        ("prs", lambda v: v * 2.5, 4000),
        ("prs", lambda v: v / 1600, 500),
        ("prs", lambda v: v / 1600, 5),
        ("prs", lambda v: v / 50, 15),
        ("prs", lambda v: v * 0, 15),
        ("prs", lambda v: v * np.nan, 500),
        ("PC1", lambda v: v * 40, 500),
        ("PC1", lambda v: v + 5, 500),
        ("PC1", lambda v: v - 3, 500),
        ("age", lambda v: v * 12, 1),
        ("age", lambda v: v / 10, 100),
        ("sex", lambda v: v + 1, 500),
    ],
)
def test_a_harmful_file_is_refused_by_the_name_of_its_column(fit, column, change, n):
    new = clinic(n, 1)
    with pytest.raises(InputError) as refusal:
        fit(context=[]).predict_table(new.assign(**{column: change(new[column])}))
    assert [name for name in new if f"'{name}'" in str(refusal.value)] == [column]


@pytest.mark.parametrize("context", [None, []])
def test_clinics_with_other_prevalences_and_ages_are_served(fit, context):
    model, pool, rng = fit(context=context), clinic(60_000, 1), np.random.default_rng(0)
    share = pool["event"].mean()
    clinics = [pool.query(rule) for rule in ("event == 1", "event == 0", "age < 48", "age > 70")]
    clinics += [pool[:1], pool.assign(age=70, sex=1), pool.assign(prs=pool["prs"] + 0.15)]
    for factor in (1 / 3, 1, 3):
        chance = np.where(pool["event"], factor, (1 - factor * share) / (1 - share))
        sizes = [20] * 15 + [100] * 5 + [2000, 20_000]
        clinics += [pool.sample(n, replace=True, weights=chance, random_state=rng) for n in sizes]
    for people in clinics:
        assert model.predict_table(people)["p_case"].notna().mean() > 0.9


def test_the_sickest_patients_are_served_as_evaluate_serves_them(fit, tmp_path):
    table = clinic(3000, 0)
    table.loc[:19, ["prs", "PC1", "age"]] = np.nan
    calls = fit(table).predict_table(table)
    assert calls.loc[table["admissions"][20:].nlargest(15).index, "risk"].mean() > 0.6
    judged = Analysis(load_cohort(tmp_path / "study.yml")).predictions.query(
        "model == 'full' and method == 'local'"
    )
    assert calls["p_case"].count() == calls["risk"].count() == len(judged) == 2980


def test_a_code_gets_no_call_and_is_named_and_counted_apart(fit, cli, tmp_path):
    fit(context=[])
    new = clinic(200, 1)
    new.loc[:4, "prs"], new.loc[5, "admissions"], new.loc[6, "age"] = -9, -9, 999
    new.to_csv(tmp_path / "new.csv", index=False)
    output = cli(
        "predict", tmp_path / "model.json", tmp_path / "new.csv", "--out", tmp_path / "calls.csv"
    )
    calls = pd.read_csv(tmp_path / "calls.csv")
    assert calls["note"][:7].str.split().str[0].tolist() == ["prs"] * 5 + ["admissions", "age"]
    assert calls["p_case"].isna().tolist() == [True] * 7 + [False] * 193
    assert "5 (prs is far outside" in output
    assert f"{(calls['call'][7:] == 'uncertain').sum()} uncertain" in output


def test_a_population_that_lacks_a_predictor_calibrates_nobody(fit):
    table = clinic(3000, 0)
    model = fit(table.assign(prs=table["prs"].where(table["ancestry"] == "North")))
    assert "No calibration for South East" in fit.output
    calls = model.predict_table(table)
    assert calls["p_case"].notna().equals(table["ancestry"] == "North")


def test_so_does_one_in_a_format_1_file(tmp_path):
    content = json.loads((STORED / "model-v1.json").read_text())
    content["groups"]["AFR"]["sd"][0] = content["groups"]["AFR"]["mean"][0] = 0
    (tmp_path / "model.json").write_text(json.dumps(content))
    assert list(load_model(tmp_path / "model.json").populations) == ["WB", "SA"]


def test_a_balanced_sample_gives_no_risk_until_the_study_says(fit):
    pool = clinic(30_000, 0, intercept=-4)
    balanced = pool.groupby(["ancestry", "event"]).head(300)
    assert fit(balanced).predict_table(pool)["risk"].isna().all()
    assert fit(balanced, case_control=False).predict_table(balanced)[
        "risk"
    ].mean() == pytest.approx(0.5, abs=0.01)
    stated = dict.fromkeys(["North", "South East"], float(pool["event"].mean()))
    risk = fit(balanced, prevalence=stated).predict_table(pool)["risk"]
    assert risk.mean() == pytest.approx(pool["event"].mean(), rel=0.1)


def test_python_gives_the_commands_calls_with_the_frames_index():
    people = pd.read_csv(STORED / "people.csv").set_index("id")
    expected = pd.read_csv(STORED / "calls-v1.csv", index_col="id").fillna({"note": ""})
    pd.testing.assert_frame_equal(
        load_model(STORED / "model-v1.json").predict_table(people), expected
    )
