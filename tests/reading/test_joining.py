"""Files are lined up by ID, and each column is found in one of them."""

import pytest

from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError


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


def test_a_column_in_two_files_must_be_named_by_its_file(
    people, study_file, tmp_path, assert_same_people
):
    people[["id", "prs"]].to_csv(tmp_path / "scores.csv", index=False)
    study_file(people.assign(prs=0))
    with pytest.raises(InputError, match="in both"):
        load_cohort(study_file(["cohort.csv", "scores.csv"]))
    assert_same_people(
        load_cohort(study_file(["cohort.csv", "scores.csv"], scores=["scores.csv:prs"])), people
    )


def test_files_of_one_name_are_told_apart_by_their_folders(people, study_file, tmp_path):
    for folder, rows in {"cad": people[2:], "ckd": people[:-3]}.items():
        (tmp_path / folder).mkdir()
        rows[["id", "prs"]].to_csv(tmp_path / folder / "plink2.sscore", index=False)
    study_file(people.drop(columns="prs"))
    files = ["cohort.csv", "cad/plink2.sscore", "ckd/plink2.sscore"]
    cohort = load_cohort(study_file(files, scores=[f"{name}:prs" for name in files[1:]]))
    assert cohort.intake.dropped == {"not in cad/plink2.sscore": 2, "not in ckd/plink2.sscore": 3}


def test_a_file_may_be_named_as_it_is_under_data(people, study_file, tmp_path):
    files = ["cohort.csv", "home/a/p.csv", "home/b/p.csv"]
    study_file(people.drop(columns="prs"))
    for sign, name in ((1, files[1]), (-1, files[2])):
        (tmp_path / name).parent.mkdir(parents=True)
        people[["id"]].assign(prs=sign * people["prs"]).to_csv(tmp_path / name, index=False)
    X = load_cohort(study_file(files, scores=["home/a/p.csv:prs", "b/p.csv:prs"])).X
    assert X.iloc[:, 0].tolist() == (-X.iloc[:, 1]).tolist()
