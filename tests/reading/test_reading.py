"""Values and study files give the right cohort, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest

from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError
from mccprs.reading.values import Column


def status(values, case=None):
    return (
        Column(pd.Series(values.split(","), name="y"), "f.csv")
        .case_status(case)
        .fillna(-1)
        .tolist()
    )


@pytest.mark.parametrize(
    ("values", "case"),
    [
        ("0,1,NA", None),
        ("No,YES,", None),
        ("control,Case,?", None),
        ("F,T,.", None),
        ("1,2,-9", None),
        ("1,2,0", "2"),
        ("2,1,n/a", "1"),
        ("0,1,-3", None),
        ("0,1,-1", None),
        ("-1,1,", "1"),
        ("well,Ill,", "ill"),
        ("-,+,", "+"),
        ("0.0,1.0,nan", None),
    ],
)
def test_outcome_codings(values, case):
    assert status(values, case) == [0, 1, -1]


@pytest.mark.parametrize(
    ("values", "case"),
    [
        ("1,2", None),
        ("0,1,2", None),
        ("0,1,2", "1"),
        ("0,1,2,-9", None),
        ("-1,1", None),
        ("a,b", None),
        ("a,b", "c"),
    ],
)
def test_an_ambiguous_coding_asks_for_the_case(values, case):
    with pytest.raises(InputError, match="is the case"):
        status(values, case)


def test_a_group_with_only_controls_keeps_the_studys_coding(people, study_file):
    coded = people.assign(event=(people["event"] * (people["ancestry"] == "North")) + 1)
    assert load_cohort(study_file(coded, case=2)).labelled("South East", "event").y.sum() == 0


def test_missing_values_are_counted_and_drop_one_outcome_only(people, study_file, cli):
    table = people.assign(other=people["event"]).astype({"prs": object, "event": object})
    table.loc[:4, "prs"] = ["NA", "n/a", ".", "#N/A", "-999"]
    table.loc[:2, "event"] = ""
    study = study_file(table, outcomes=["event", "other"], missing=[-999])
    assert load_cohort(study).outcomes.count().tolist() == [1497, 1500]
    assert "folds:\n  prs: 5" in cli("check", study)


def test_text_covariates_become_indicators(people, study_file):
    smoking = np.resize(["None", "former ", "Current", "FORMER"], 1500).astype(object)
    smoking[0] = "Mr Smith's pipe"
    X = load_cohort(study_file(people.assign(smoking=smoking), covariates=["smoking"])).X
    assert X.iloc[:, 2:].sum().to_dict() == {
        "smoking = current": 375,
        "smoking = former": 750,
        "smoking = none": 374,
    }


def changed(table, column, value):
    table = table.astype({column: object})
    table.loc[9, column] = value
    return table


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("id", "7000000", "duplicate ID"),
        ("prs", "inf", "infinite"),
        ("age", "-Infinity", "infinite"),
        ("age", "about 50", "not a number"),
        ("age", "1,234", "decimal or a thousand"),
        ("prs", "0x10", "not a number"),
        ("sex", "None", "categorical"),
    ],
)
def test_a_bad_value_names_file_column_row_and_cause(people, study_file, cli, column, value, cause):
    message = cli("check", study_file(changed(people, column, value)), fails=True)
    assert f"cohort.csv, column '{column}', data row 10" in message
    assert cause in message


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


def test_init_drafts_a_study_that_loads_and_uses_no_unknown_column(
    people, tmp_path, cli, assert_same_people
):
    people.assign(creatinine=people["age"] * 2).to_csv(tmp_path / "my cohort.csv", index=False)
    arguments = "init", tmp_path / "my cohort.csv", "--out", tmp_path / "studies" / "s.yml"
    cli(*arguments)
    assert_same_people(load_cohort(tmp_path / "studies" / "s.yml"), people)
    assert "exists already" in cli(*arguments, fails=True)


def test_check_gives_the_smallest_alpha(people, study_file, cli):
    cases = people.query("ancestry != 'North'")["event"].sum()
    assert f"{1 / (cases + 1):.4f}" in cli("check", study_file(people))


def test_codes_for_one_column_and_declared_categories(people, study_file, cli):
    table = changed(people.assign(drinks=np.resize(["None", "1", "2", "3+"], 1500)), "event", 2)
    study = study_file(table, covariates=["drinks"], categorical=["drinks"], missing={"event": [2]})
    report = cli("check", study)
    assert "event: case '1'; control '0'; missing '2'" in report
    assert "drinks: 1, 2, 3+, none" in report
