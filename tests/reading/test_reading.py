"""Files as people save them give the clean file's cohort, or an error that names the cause."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError
from mccprs.reading import limits
from mccprs.reading.values import Column


def assert_same_people(cohort, people):
    assert_allclose(cohort.X, people[["prs", "PC1", "sex", "age"]])
    assert_array_equal(cohort.outcomes["event"], people["event"])
    assert cohort.population.tolist() == people["ancestry"].tolist()


def as_csv(table, **options):
    return table.to_csv(index=False, **options)


TEXTS = {
    "tabs": lambda t: as_csv(t, sep="\t"),
    "spaces and quotes": lambda t: as_csv(t, sep=" "),
    "semicolons and decimal commas": lambda t: as_csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: as_csv(t, decimal=","),
    "byte-order mark and CRLF": lambda t: "\ufeff" + as_csv(t, lineterminator="\r\n"),
    "title": lambda t: "Cohort export, version 2\n\n" + as_csv(t),
    "padded title": lambda t: "Cohort export,,,,,,\n,,,,,,\n" + as_csv(t),
    "empty rows": lambda t: as_csv(t).replace("\n", "\n\n,,,,,,\n", 5) + ",,,,,,\n  \n",
    "row numbers": lambda t: t.to_csv(),
    "case and spaces": lambda t: as_csv(t).upper().replace(",", " , "),
    "words": lambda t: as_csv(
        t.assign(
            sex=t["sex"].map({1: "M", 0: "female"}), event=t["event"].map({1: "Yes", 0: " no"})
        )
    ),
    "full stops and full-width letters": lambda t: (
        as_csv(t).replace("North", "North.", 3).replace("South", "\uff33outh", 3)
    ),
    "booleans": lambda t: as_csv(t.astype({"sex": bool, "event": bool})),
    "floats": lambda t: as_csv(t.astype({"sex": float, "event": float})),
    "shuffled": lambda t: as_csv(t.sample(frac=1, random_state=0).iloc[:, ::-1]),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_variants(people, study_file, tmp_path, name):
    (tmp_path / "saved.txt").write_bytes(TEXTS[name](people).encode())
    assert_same_people(load_cohort(study_file("saved.txt")), people)


@pytest.mark.parametrize(
    "suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zst", "zip", "xlsx", "parquet", "dta", "xpt"]
)
def test_formats(people, study_file, tmp_path, suffix):
    path, typed = tmp_path / f"saved.{suffix}", people.astype({"id": float})
    if suffix == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Sheet": ["data"], "Meaning": ["people"]}).to_excel(
                book, sheet_name="notes", index=False
            )
            typed.to_excel(book, sheet_name="data", startrow=2, index=False)
    elif suffix == "parquet":
        typed.set_index("id").to_parquet(path)
    elif suffix == "dta":
        typed.to_stata(path, write_index=False, value_labels={"event": {0: "No", 1: "Yes"}})
    elif suffix == "xpt":
        pyreadstat.write_xport(typed.astype({"ancestry": object}), str(path), file_format_version=5)
    else:
        people.to_csv(path, index=False)
    assert_same_people(load_cohort(study_file(path.name)), people)


GENETIC_FILES = {
    "a.sscore": ("#FID\tIID\tALLELE_CT\tSCORE1_AVG", "0\t{id}\t1618\t{prs}", "SCORE1_AVG"),
    "b.sscore": ("#IID\tprs_SUM", "{id}\t{prs}", "prs_SUM"),
    "c.profile": (
        "   FID   IID  PHENO  CNT  CNT2  SCORE",
        "  F1  {id}     -9  1618   675 {prs}",
        "SCORE",
    ),
    "d.eigenvec": ("", "F1 {id} 0.1 {prs}", "PC2"),
    "e_pgs.txt": (
        "sampleset\tFID\tIID\tPGS\tSUM\tZ_norm2",
        "mine\t0\t{id}\tPGS1\t9\t9\nmine\t0\t{id}\tPGS2\t9\t{prs}\nreference\t0\t{id}\tPGS2\t1\t1",
        "PGS2_Z_norm2",
    ),
}


@pytest.mark.parametrize("name", GENETIC_FILES)
def test_plink_and_pgsc_calc_files_join_on_iid(people, study_file, tmp_path, name):
    header, row, column = GENETIC_FILES[name]
    lines = [header] * bool(header) + [
        row.format(**person) for person in people[::-1].to_dict("records")
    ]
    (tmp_path / name).write_text("\n".join(lines) + "\n")
    people.drop(columns="prs").to_csv(tmp_path / "main.csv", index=False)
    study = study_file(["main.csv", name], scores=[column], pcs=["main.csv:PC1"])
    assert_same_people(load_cohort(study), people)


def test_a_join_accounts_for_everyone(people, study_file, tmp_path, cli):
    people.drop(columns="prs")[:-4].to_csv(tmp_path / "main.csv", index=False)
    people[["id", "prs"]][3:].to_csv(tmp_path / "scores.csv", index=False)
    report = cli("check", study_file(["main.csv", "scores.csv"]))
    assert "1,493 people" in report
    assert "not in scores.csv: 3" in report
    assert "not in the first file:\n  scores.csv: 4" in report


def test_ids_are_text(people, study_file, tmp_path):
    zeros = people.assign(id=["1", "01", "001", "1e0", *people["id"][4:]])
    assert len(load_cohort(study_file(zeros)).X) == 1500
    people.assign(id="0" + people["id"])[["id", "prs"]].to_csv(tmp_path / "scores.csv", index=False)
    study_file(people.drop(columns="prs"))
    with pytest.raises(InputError, match=r"'7000000' where scores\.csv has '07000000'"):
        load_cohort(study_file(["cohort.csv", "scores.csv"]))


def test_a_column_in_two_files_must_be_named_by_its_file(people, study_file, tmp_path):
    people[["id", "prs"]].to_csv(tmp_path / "scores.csv", index=False)
    study_file(people.assign(prs=0))
    with pytest.raises(InputError, match="in both"):
        load_cohort(study_file(["cohort.csv", "scores.csv"]))
    assert_same_people(
        load_cohort(study_file(["cohort.csv", "scores.csv"], scores=["scores.csv:prs"])), people
    )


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
    ("name", "content", "cause"),
    [
        ("a.csv", lambda t: b"", "is empty"),
        ("a.csv", lambda t: as_csv(t[:0]).encode(), "no rows"),
        ("a.csv", lambda t: as_csv(t, header=False).encode(), "no header"),
        ("a.csv", lambda t: as_csv(t).encode()[:-9], "but the header has 7"),
        ("a.txt", lambda t: as_csv(changed(t, "prs", None), sep=" ").encode(), "line 11: 6 value"),
        ("a.csv", lambda t: as_csv(t).encode("utf-16"), "not UTF-8"),
        ("a.csv", lambda t: (as_csv(t) + "1,Côte,0,0,0,50,0\n").encode("cp1252"), "not UTF-8"),
        ("a.csv", lambda t: as_csv(t.rename(columns={"PC1": "prs"})).encode(), "no column 'PC1'"),
        ("a.csv", lambda t: as_csv(pd.concat([t, t["prs"]], axis=1)).encode(), "2 columns named"),
        *[
            (f"a.{suffix}", lambda t: b"damaged", "could not be read")
            for suffix in ("xlsx", "parquet", "dta", "csv.gz", "sas7bdat")
        ],
    ],
)
def test_a_broken_file_gets_one_clear_message(
    people, study_file, tmp_path, cli, name, content, cause
):
    (tmp_path / name).write_bytes(content(people))
    message = cli("check", study_file(name), fails=True)
    assert name in message
    assert cause in message
    assert message.count("\n") == 1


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


@pytest.mark.parametrize("what", ["rows", "columns", "people in a study"])
def test_limits_on_size(people, study_file, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 6)
    with pytest.raises(InputError, match=f"limit of 6 {what}"):
        load_cohort(study_file(people))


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


def test_init_drafts_a_study_that_loads_and_uses_no_unknown_column(people, tmp_path, cli):
    people.assign(creatinine=people["age"] * 2).to_csv(tmp_path / "my cohort.csv", index=False)
    arguments = "init", tmp_path / "my cohort.csv", "--out", tmp_path / "studies" / "s.yml"
    cli(*arguments)
    assert_same_people(load_cohort(tmp_path / "studies" / "s.yml"), people)
    assert "exists already" in cli(*arguments, fails=True)


def test_check_gives_the_smallest_alpha(people, study_file, cli):
    cases = people.query("ancestry != 'North'")["event"].sum()
    assert f"{1 / (cases + 1):.4f}" in cli("check", study_file(people))


@pytest.mark.parametrize(
    ("lines", "gone"),
    [("7000000\n7000013", 2), ("#FID IID\nF 7000000\n7000026\t7000013\n", 2), ("123", 0)],
)
def test_withdrawal_lists(people, study_file, tmp_path, cli, lines, gone):
    (tmp_path / "w.txt").write_text(lines)
    report = cli("check", study_file(people, withdrawn="w.txt"))
    assert f"withdrawn: {gone}" in report
    assert f"{1500 - gone:,} people" in report


def test_several_withdrawals_on_one_line_are_refused(people, study_file, tmp_path, cli):
    (tmp_path / "w.txt").write_text("7000000,7000013")
    assert "one ID on each line" in cli("check", study_file(people, withdrawn="w.txt"), fails=True)


def test_codes_for_one_column_and_declared_categories(people, study_file, cli):
    table = changed(people.assign(drinks=np.resize(["None", "1", "2", "3+"], 1500)), "event", 2)
    study = study_file(table, covariates=["drinks"], categorical=["drinks"], missing={"event": [2]})
    report = cli("check", study)
    assert "event: case '1'; control '0'; missing '2'" in report
    assert "drinks: 1, 2, 3+, none" in report


def test_files_of_one_name_are_told_apart_by_their_folders(people, study_file, tmp_path):
    for folder, rows in {"cad": people[2:], "ckd": people[:-3]}.items():
        (tmp_path / folder).mkdir()
        rows[["id", "prs"]].to_csv(tmp_path / folder / "plink2.sscore", index=False)
    study_file(people.drop(columns="prs"))
    files = ["cohort.csv", "cad/plink2.sscore", "ckd/plink2.sscore"]
    cohort = load_cohort(study_file(files, scores=[f"{name}:prs" for name in files[1:]]))
    assert cohort.intake.dropped == {"not in cad/plink2.sscore": 2, "not in ckd/plink2.sscore": 3}


def test_a_row_of_totals_is_not_a_person(people, study_file):
    total = people[:1].assign(id="Total", event=people["event"].sum())
    assert_same_people(load_cohort(study_file(pd.concat([people, total]))), people)
