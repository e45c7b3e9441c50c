"""What a study file may say, and whom and what it lets into the cohort."""

import numpy as np
import pandas as pd
import pytest

from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.doubts import gives_away
from mccprs.cohorts.study import load_study
from mccprs.errors import InputError


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"covariates": ["Event"]}, "both outcomes and covariates"),
        ({"scoers": ["prs"]}, "Did you mean 'scores'"),
        ({"train": ["Nrth"]}, "Did you mean 'North'"),
        ({"population": None}, "no `population` column"),
        ({"population": "age", "covariates": []}, "limit of 100 populations"),
        ({"scores": [f"s{n}" for n in range(2001)]}, "limit of 2,000 predictors"),
        ({"withdrawn": "absent.txt"}, "There is no file"),
        ({"prevalence": {"North": 5}}, "prevalence cannot be"),
        ({"missing": "-999, 9999"}, "in brackets"),
        ({"missing": ["-999 9999"]}, "in brackets"),
        ({"missing": {"age": "refused; not asked"}}, "in brackets"),
        ({"labels": {"evnt": "Event"}}, "Did you mean 'event'"),
        ({"labels": {"Nrth": "The north"}}, "Did you mean 'North'"),
        ({"missing": {"agee": [9]}}, "Did you mean 'age'"),
        ({"real": {"agee": [9]}}, "Did you mean 'age'"),
        ({"case": {"evnt": 1}}, "Did you mean 'event'"),
        ({"control": {"evnt": 0}}, "Did you mean 'event'"),
        ({"prevalence": {"Nrth": 0.1}}, "Did you mean 'North'"),
        ({"prevalence": {"North": {"evnt": 0.1}}}, "Did you mean 'event'"),
        ({"strong_predictors": ["agee"]}, "Did you mean 'age'"),
        ({"incident_only": True}, "source: ukb"),
    ],
)
def test_a_bad_study_file(people, study_file, cli, keys, cause):
    assert cause in cli("check", study_file(people, **keys), fails=True)


def test_names_that_yaml_would_read_as_something_else(people, study_file, tmp_path):
    study_file(people.assign(ancestry=people["ancestry"].map({"North": "NO", "South East": "NA"})))
    (tmp_path / "s.yml").write_text(
        "data: cohort.csv\npopulation: ancestry\nscores: prs\noutcomes: event\ntrain: [NO]\ntest: [NA]"
    )
    assert load_cohort(tmp_path / "s.yml").population.value_counts().index.tolist() == ["NO", "NA"]


def test_relatives_of_training_people_are_not_tested(people, study_file, cli):
    family = np.zeros(1500, int)
    family[[np.flatnonzero(people["ancestry"] == name)[0] for name in ("North", "South East")]] = 7
    study = study_file(people.assign(family=family), family="family")
    assert (
        len(load_cohort(study).unrelated("South East", "event", to="North").y)
        == (people["ancestry"] != "North").sum() - 1
    )
    assert "South East: 1 have a relative in North" in cli("check", study)


def test_check_gives_the_smallest_alpha(people, study_file, cli):
    cases = people.query("ancestry != 'North'")["event"].sum()
    assert f"{1 / (cases + 1):.4f}" in cli("check", study_file(people, context=[]))
    # A third of the cases go to learning how scores follow the context.
    assert f"{1 / (-(-2 * cases // 3) + 1):.4f}" in cli("check", study_file(people))


def test_labels_outlive_a_narrower_choice_of_outcomes_and_populations(people, study_file):
    labels = {"other": "Other", "South East": "SE"}
    study = study_file(
        people.assign(other=people["event"]),
        outcomes=["event", "other"],
        test=["North"],
        labels=labels,
    )
    assert load_cohort(study, outcomes="event").study.public_names() == labels


def test_public_names_hold_no_folder(people, study_file, tmp_path):
    files = ["cohort.csv", "home/alice/plink2.sscore", "work/bob/plink2.sscore"]
    for name in files[1:]:
        (tmp_path / name).parent.mkdir(parents=True)
        scores = people[["id"]].assign(SCORE1_SUM=people["prs"], chip=np.resize(["a", "b"], 1500))
        scores.to_csv(tmp_path / name, index=False)
    study_file(people.assign(**{"hdl/ldl:baseline": people["age"]}))
    first, second = (f"{name}:SCORE1_SUM" for name in files[1:])
    study = study_file(
        files,
        scores=[first, second],
        covariates=[f"{files[2]}:chip", "hdl/ldl:baseline"],
        labels={second: "Kidney"},
    )
    assert load_study(study).public_names()[first] == "SCORE1_SUM (file 2)"
    cohort = load_cohort(study)
    shown = [cohort.study.public_names().get(name, name) for name in cohort.X]
    assert shown == [
        "SCORE1_SUM (file 2)",
        "Kidney",
        "PC1",
        "chip (file 3) = b",
        "hdl/ldl:baseline",
    ]


LEAKS = {
    "time to the event": lambda t: np.where(t["event"], t["age"] / 10, 10),
    "a copy with slips": lambda t: t["event"].mask(t.index < 10, 0),
    "known in cases only": lambda t: t["age"].where(t["event"] == 1),
    "stages": lambda t: np.where(
        t["event"], np.resize(["c", "d"], 1500), np.resize(["a", "b"], 1500)
    ),
    "in training only": lambda t: np.where(t["ancestry"] == "North", t["event"], t["sex"]),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_predictor_that_nearly_is_the_outcome_must_be_meant(people, study_file, name):
    table = people.assign(later=LEAKS[name](people))
    with pytest.raises(InputError, match=r"strong_predictors: \[later\]"):
        load_cohort(study_file(table, covariates=["later"]))
    meant = study_file(table, covariates=["later"], strong_predictors=["later"])
    assert len(load_cohort(meant).X) == 1500


@pytest.mark.parametrize(("cases", "controls"), [(2, 3), (5, 50), (15, 15), (50, 500), (500, 5000)])
def test_an_honest_auroc_of_nine_tenths_is_hardly_ever_refused(cases, controls):
    rng, status = np.random.default_rng(0), np.repeat([1.0, 0.0], [cases, controls])
    # A shift of 1.81 SDs gives an AUROC of 0.90.
    draws = rng.normal(1.81 * status, size=(300, len(status)))
    assert sum(gives_away(draw[:, None], status) for draw in draws) <= 3


def test_whoever_predict_would_not_call_is_not_evaluated(people, study_file, cli, tmp_path):
    table = people.astype({"sex": float}).assign(kin=people.index)
    table.loc[:19, ["prs", "PC1"]] = np.nan
    table.loc[:6, "age"] = np.nan
    study = study_file(table, family="kin")
    cohort = load_cohort(study)
    assert cohort.intake.dropped == {"most predictors are missing": 7}
    assert cohort.outcomes["event"].tolist() == people["event"][7:].tolist()
    assert len(cohort.family) == 1493
    cli("fit", study, "--outcome", "event", "--out", tmp_path / "model.json")
    cli(
        "predict", tmp_path / "model.json", tmp_path / "cohort.csv", "--out", tmp_path / "calls.csv"
    )
    notes = pd.read_csv(tmp_path / "calls.csv")["note"]
    assert notes.index[notes == "most predictors are missing"].tolist() == list(range(7))


def test_a_population_emptied_by_missing_predictors(people, study_file):
    table = people.copy()
    table.loc[table["ancestry"] == "North", ["prs", "PC1", "age"]] = np.nan
    with pytest.raises(InputError, match="Nobody is left in 'North'"):
        load_cohort(study_file(table))
    assert load_cohort(study_file(table, train=None, test=None)).populations == ["South East"]


@pytest.mark.parametrize(
    ("cases", "controls", "keys", "expected"),
    [
        (100, 110, {}, True),
        (40, 160, {}, True),
        (40, 161, {}, False),
        (20, 80, {}, False),
        (0, 50, {}, False),
        (100, 100, {"case_control": False}, False),
        (40, 161, {"case_control": True}, True),
        (40, 161, {"prevalence": {"North": 0.01}}, True),
        (40, 161, {"prevalence": {"North": 0.01}, "case_control": False}, False),
    ],
)
def test_oversampling(people, study_file, cli, cases, controls, keys, expected):
    north = people[: cases + controls].assign(ancestry="North", event=[1] * cases + [0] * controls)
    study = study_file(north, test=None, **keys)
    assert load_cohort(study).oversampled("North", "event") == expected
    withheld = expected and "prevalence" not in keys
    report = cli("check", study)
    assert ("`prevalence: {North: {event: VALUE}}`" in report) == withheld
    assert ("`case_control: false`" in report) == (withheld and not keys)
