import json
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mccprs import MCCPClassifier
from mccprs.cohorts.cohort import load_cohort
from mccprs.reading import formats

STORED = Path(__file__).parents[1] / "stored"
PREDICTORS = ["prs", "PC1", "sex", "age"]


@pytest.fixture
def predict(people, study_file, cli, tmp_path):
    """Fit on `people`, or on `cohort`, and score a table."""

    def run(new, *options, cohort=people, fails=False, **keys):
        cli(
            "fit",
            study_file(cohort, **keys),
            "--outcome",
            "event",
            "--out",
            tmp_path / "model.json",
        )
        new.drop(columns="event").to_csv(tmp_path / "new.csv", index=False)
        out = tmp_path / "calls.csv"
        message = cli(
            "predict",
            tmp_path / "model.json",
            tmp_path / "new.csv",
            "--out",
            out,
            *options,
            fails=fails,
        )
        assert out.exists() != fails
        return (
            message
            if fails
            else pd.read_csv(out, dtype={"id": str, "note": str}).fillna({"note": ""})
        )

    return run


@pytest.mark.parametrize("combine", ["pooled", "mean"])
def test_each_person_is_judged_against_their_own_population(people, predict, combine):
    new = people.assign(prs=people["prs"] + 0.1)[::-1].reset_index(drop=True)
    calls = predict(new.iloc[:, ::-1], "--alpha", "0.1", combine=combine, context=[])
    north, south = (people[people["ancestry"] == name] for name in ("North", "South East"))
    model = MCCPClassifier(combine=combine).fit(north[PREDICTORS], north["event"])
    expected = pd.concat(
        one.predict_table(new.loc[new["ancestry"] == name, PREDICTORS], 0.1)
        for name, one in {
            "North": model,
            "South East": model.recalibrated(south[PREDICTORS], south["event"]),
        }.items()
    )
    pd.testing.assert_frame_equal(calls[expected.columns], expected.sort_index())
    assert calls["id"].tolist() == new["id"].tolist()


def test_nobody_is_dropped_and_doubtful_people_are_uncertain(people, predict):
    new = people[:40].astype({"sex": float})
    new.loc[:4, "prs"] = 3.5
    new.loc[0, "ancestry"], new.loc[1, "ancestry"], new.loc[3, "age"] = "West", None, 555
    new.loc[2, ["PC1", "sex", "age"]] = new.loc[4, "age"] = np.nan
    calls = predict(new, context=[])
    assert len(calls) == 40
    assert calls["call"][:5].tolist() == ["uncertain"] * 4 + ["case"]
    assert calls["risk"][:4].isna().all()
    reasons = [
        "no calibration",
        "population is missing",
        "most predictors",
        "far outside",
        "1 of 4 predictors imputed: age",
    ]
    assert all(reason in note for reason, note in zip(reasons, calls["note"], strict=False))


def test_too_few_local_cases_never_exclude_case_and_the_note_says_how_many(people, predict):
    south_cases = people.query("ancestry != 'North' and event == 1").index
    calls = predict(people, cohort=people.drop(south_cases[12:]))[people["ancestry"] != "North"]
    assert set(calls["call"]) == {"case", "uncertain"}
    assert calls["note"].str.contains("needs 19 calibration cases and there are 12").all()


def test_risk_follows_the_stated_prevalence_and_is_blank_without_one(people, predict):
    calls, north = predict(people, prevalence={"north": 0.01}), people["ancestry"] == "North"
    by_class = calls["risk"][north].groupby(people["event"]).mean()
    assert by_class @ [0.99, 0.01] == pytest.approx(0.01, abs=0.001)
    assert calls["risk"][~north].isna().all()
    assert calls["note"][~north].str.contains("no prevalence").all()


def test_chunks_change_nothing_and_duplicates_across_them_are_found(
    people, predict, cli, tmp_path, monkeypatch
):
    whole = predict(people)
    monkeypatch.setattr(formats, "CHUNK_CELLS", 600)
    arguments = (
        "predict",
        tmp_path / "model.json",
        tmp_path / "new.parquet",
        "--out",
        tmp_path / "calls.csv",
    )
    people.to_parquet(tmp_path / "new.parquet")
    cli(*arguments)
    pd.concat([people, people[:1]]).to_parquet(tmp_path / "new.parquet")
    assert "data row 1501: '7000000' is a duplicate ID" in cli(*arguments, fails=True)
    assert_allclose(pd.read_csv(tmp_path / "calls.csv")["p_case"], whole["p_case"])


def test_the_first_fault_is_named_though_later_chunks_are_read_ahead(people, predict, monkeypatch):
    monkeypatch.setattr("mccprs.reading.text.BLOCK_CHARACTERS", 5000)
    new, running = people.astype(str), set(threading.enumerate())
    new.loc[700, "prs"], new.loc[800, "age"] = "high", "\ufffd"
    assert "data row 701: 'high' is not a number" in predict(new, fails=True)
    assert all(thread.daemon for thread in set(threading.enumerate()) - running)


def test_columns_can_come_from_a_joined_file(people, predict, tmp_path):
    people[["id", "prs"]][:0:-1].to_csv(tmp_path / "scores.csv", index=False)
    joined = predict(people.drop(columns="prs"), "--join", tmp_path / "scores.csv")
    assert "imputed" in joined["note"][0]
    pd.testing.assert_frame_equal(joined[1:], predict(people)[1:])


def test_ids_stay_text(people, predict):
    ids = ["007", "=1+1", "@x", "-5", 'a,"b"']
    assert predict(people[:5].assign(id=ids))["id"].tolist() == [
        "007",
        "'=1+1",
        "'@x",
        "-5",
        'a,"b"',
    ]


def test_a_model_holds_no_id_or_row_even_for_a_tiny_population(people, predict, tmp_path):
    cohort = people.copy()
    cohort.loc[0, ["ancestry", "prs"]] = "Alone", 1.23456
    predict(people, cohort=cohort, test=None)
    saved = (tmp_path / "model.json").read_text()
    assert not any(f'"{one}"' in saved for one in people["id"])
    assert "1.23456" not in saved
    assert str(tmp_path) not in saved
    assert list(json.loads(saved)["groups"]) == ["North", "South East"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:99], "not a whole model"),
        (lambda text: text.replace('"version":1', '"version":9'), "newer mccprs"),
        (lambda text: text.replace('"coef":[', '"coef":[1,'), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(cli, tmp_path, damage, cause):
    (tmp_path / "m.json").write_text(damage((STORED / "model-v1.json").read_text()))
    assert cause in cli(
        "predict",
        tmp_path / "m.json",
        STORED / "people.csv",
        "--out",
        tmp_path / "c.csv",
        fails=True,
    )


def test_files_stored_with_format_1_still_open(cli, tmp_path):
    cli("predict", STORED / "model-v1.json", STORED / "people.csv", "--out", tmp_path / "calls.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "calls.csv"), pd.read_csv(STORED / "calls-v1.csv")
    )
    assert load_cohort(STORED / "study-v1.yml").X.shape == (260, 5)


@pytest.mark.parametrize("kind", ["v2", "v2-xgboost", "v2-lightgbm"])
def test_models_stored_with_format_2_still_open(cli, tmp_path, kind):
    cli(
        "predict",
        STORED / f"model-{kind}.json",
        STORED / "people.csv",
        "--out",
        tmp_path / "calls.csv",
    )
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "calls.csv"), pd.read_csv(STORED / f"calls-{kind}.csv")
    )


def test_only_our_own_unchanged_files_are_replaced(people, predict, study_file, cli, tmp_path):
    predict(people)
    with (tmp_path / "calls.csv").open("a") as file:
        file.write("my notes")
    for name in ("calls.csv", "cohort.csv", "model.json.bak"):
        (tmp_path / name).touch()
        before = (tmp_path / name).read_bytes()
        message = cli(
            "predict",
            tmp_path / "model.json",
            tmp_path / "new.csv",
            "--out",
            tmp_path / name,
            fails=True,
        )
        assert "did not write it" in message
        assert (tmp_path / name).read_bytes() == before
    model = tmp_path / "model.json"
    assert "is an input" in cli("predict", model, tmp_path / "new.csv", "--out", model, fails=True)
    (tmp_path / "validity.csv").write_text("mine")
    cli("evaluate", study_file(people), "--out", tmp_path, fails=True)
    assert (tmp_path / "validity.csv").read_text() == "mine"
    assert not list(tmp_path.glob(".mccprs-*/"))


def test_a_few_typing_slips_refuse_no_file(people, predict):
    new = people[:25].copy()
    new.loc[:2, "age"] = 555, 615, 0.55
    assert predict(new)["note"].str.contains("far outside").tolist() == [True] * 3 + [False] * 22


def test_categories_that_the_model_does_not_know_are_refused(people, predict):
    lettered = people.assign(sex=people["sex"].map({1: "M", 0: "F"}))
    assert "'sex': the model knows 'female', 'male', not" in predict(
        people[:15], cohort=lettered, fails=True
    )


def test_a_joined_file_that_matches_nobody_is_refused(people, predict, tmp_path):
    people.assign(id="x" + people["id"])[["id", "prs"]].to_csv(tmp_path / "scores.csv", index=False)
    assert "share no ID" in predict(
        people[:15].drop(columns="prs"), "--join", tmp_path / "scores.csv", fails=True
    )


def test_outputs_that_would_mislead_or_destroy(people, predict, cli, tmp_path):
    predict(people)
    start = "predict", tmp_path / "model.json", tmp_path / "calls.csv", "--out"
    assert "is an input" in cli(*start, tmp_path / "calls.csv", fails=True)
    assert "plain CSV" in cli(*start, tmp_path / "calls.xlsx", fails=True)
    (tmp_path / ".mccprs-outputs.json").write_text("")
    assert "did not write it" in cli(
        *start[:2], tmp_path / "new.csv", "--out", tmp_path / "calls.csv", fails=True
    )
