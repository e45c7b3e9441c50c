"""Each value is read as it was meant, or the error names the line that settles it."""

import numpy as np
import pandas as pd
import pytest

from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError
from mccprs.reading.codes import suspected_codes
from mccprs.reading.values import Column


def status(values, case=None, control=(), name="y", file="f.csv"):
    column = Column(pd.Series(values.split(","), name=name), file)
    return column.case_status([case] if case else [], control).fillna(-1).tolist()


@pytest.mark.parametrize(
    ("values", "case"),
    [
        ("0,1,NA", None),
        ("No,YES,", None),
        ("control,Case,?", None),
        ("F,T,.", None),
        ("1,2,-9", "2"),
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
        ("1,2,-9", None),
        ("0,0,1,2", "2"),
        ("0,-1", None),
        ("0,1,9", None),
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


def test_codes_for_one_column_and_declared_categories(people, study_file, cli):
    table = changed(people.assign(drinks=np.resize(["None", "1", "2", "3+"], 1500)), "event", 2)
    study = study_file(table, covariates=["drinks"], categorical=["drinks"], missing={"event": [2]})
    report = cli("check", study)
    assert "event: case '1'; control '0'; missing '2'" in report
    assert "drinks: 1, 2, 3+, none" in report


@pytest.mark.parametrize(
    "where", [{"name": "PHENO1"}, {"file": "a.psam"}, {"file": "a.sscore.zst"}]
)
def test_plinks_coding_is_known_in_its_own_files_and_columns(where):
    assert status("1,2,0,-9", **where) == [0, 1, -1, -1]


def test_one_for_yes_and_two_for_no_is_not_reversed(people, study_file, cli):
    table = people.assign(event=(2 - people["event"]).mask(people.index == 0, -9))
    assert "`case: {event: VALUE}`" in cli("check", study_file(table), fails=True)
    outcome = load_cohort(study_file(table, case=1)).outcomes["event"]
    assert outcome[1:].tolist() == people["event"][1:].tolist()


def test_a_study_lists_its_case_and_control_values(people, study_file, cli):
    table = people.assign(event=np.where(people["event"], "<30", np.resize([">30", "NO"], 1500)))
    message = cli("check", study_file(table, case="<30"), fails=True)
    assert "'NO', '>30'" in message
    assert "`control: {event: [VALUE, VALUE]}`" in message
    for keys in ({"control": [">30", "NO"]}, {"case": "<30", "control": {"event": [">30", "no"]}}):
        outcome = load_cohort(study_file(table, **keys)).outcomes["event"]
        assert outcome.tolist() == people["event"].tolist()
    assert "'>30'" in cli("check", study_file(table, case="<30", control="NO"), fails=True)
    assert "under both" in cli("check", study_file(table, case="NO", control="no"), fails=True)


def test_a_blank_can_be_declared_a_control():
    assert status("yes,,unknown", control=[""]) == [1, 0, -1]


@pytest.mark.parametrize(
    ("column", "code", "times"),
    [
        ("prs", -999, 15),
        ("prs", -9, 1),
        ("prs", 99, 1),
        ("PC1", -99.9, 2),
        ("age", -9, 150),
        ("age", -1, 1),
        ("age", -7, 3),
        ("age", 0, 5),
        ("age", 99, 20),
        ("age", 777, 1),
        ("age", 9999, 900),
        ("sex", 9, 1),
        ("sex", 2, 30),
    ],
)
def test_a_code_is_queried_and_either_answer_settles_it(
    people, study_file, cli, column, code, times
):
    table = people.assign(**{column: people[column].mask(people.index < times, code)})
    message = cli("check", study_file(table), fails=True)
    assert f"`missing: {{{column}: [{code}]}}`" in message
    assert f"`real: {{{column}: [{code}]}}`" in message
    assert load_cohort(study_file(table, missing={column: [code]})).X[column].isna().sum() == times
    assert (load_cohort(study_file(table, real=[code])).X[column] == code).sum() == times


def test_a_described_column_is_queried_too(people, study_file):
    table = people.assign(bmi=(people["age"] / 2).mask(people.index < 3, 999))
    with pytest.raises(InputError, match=r"missing: \{bmi: \[999\]\}"):
        load_cohort(study_file(table, describe=["bmi"]))


def test_several_codes_and_a_heap_inside_the_range():
    rng = np.random.default_rng(0)
    assert suspected_codes([*rng.integers(5, size=300), -1, -3, -7]) == [-7, -3, -1]
    assert suspected_codes([*rng.integers(1, 3, 300), 7, 9, 9]) == [7, 9]
    assert suspected_codes([*rng.normal(0, 20, 1000), *[-9] * 30]) == [-9]


ORDINARY = {
    "admissions": lambda rng: rng.negative_binomial(0.15, 0.3, 3000),
    "costs with a 999": lambda rng: [*rng.lognormal(5, 1.5, 3000).round(), 999, 999],
    "costs with zeros": lambda rng: rng.lognormal(6, 1, 3000).round() * rng.integers(2, size=3000),
    "a lab value": lambda rng: rng.lognormal(0.5, 1, 3000).round(1),
    "ages with a 99": lambda rng: [*rng.normal(65, 10, 3000).round(), 99],
    "a wide PC with a -9": lambda rng: [*rng.normal(0, 20, 3000), -9],
    "changes": lambda rng: rng.normal(0, 3, 3000).round(),
    "oxygen saturation": lambda rng: 100 - rng.poisson(2.5, 3000),
    "Fahrenheit": lambda rng: rng.normal(98.4, 0.7, 3000).round(1),
    "contrasts": lambda rng: rng.choice([-1, 1], 3000),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_data_are_hardly_ever_queried(name):
    rng = np.random.default_rng(0)
    assert sum(bool(suspected_codes(ORDINARY[name](rng))) for _ in range(100)) <= 2


def test_a_code_is_neither_a_population_nor_a_family(people, study_file):
    table = people.assign(ancestry=people["ancestry"].mask(people.index < 9, "-9"), kin=-999)
    with pytest.raises(InputError, match=r"missing: \{ancestry: \[-9\]\}"):
        load_cohort(study_file(table, test=None))
    assert len(set(load_cohort(study_file(table, family="kin")).family)) == 1491
