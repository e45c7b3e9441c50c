"""`mccprs init` drafts the study that the files were meant for."""

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

from mccprs.cohorts.cohort import load_cohort


@pytest.fixture
def draft(tmp_path, cli):
    def run(tables):
        for name, table in tables.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            table.to_csv(tmp_path / name, index=False, sep="," if name.endswith("csv") else " ")
        cli("init", *(tmp_path / name for name in tables), "--out", tmp_path / "s.yml")
        return yaml.safe_load((tmp_path / "s.yml").read_text())

    return run


def test_a_draft_loads_and_uses_no_unknown_column(people, tmp_path, cli):
    people.assign(creatinine=people["age"] * 2).to_csv(tmp_path / "my cohort.csv", index=False)
    arguments = "init", tmp_path / "my cohort.csv", "--out", tmp_path / "studies" / "s.yml"
    cli(*arguments)
    cohort = load_cohort(tmp_path / "studies" / "s.yml")
    assert_allclose(cohort.X, people[["prs", "PC1", "sex", "age"]])
    assert cohort.outcomes["event"].tolist() == people["event"].tolist()
    assert cohort.population.tolist() == people["ancestry"].tolist()
    assert "exists already" in cli(*arguments, fails=True)


def test_a_sum_or_average_is_a_score_only_in_a_file_of_scores(people, draft):
    clinical = people.assign(egfr_avg=people["age"], cost_sum=people["age"])
    plink = pd.DataFrame({"#IID": people["id"], "cad_AVG": people["prs"], "cad_SUM": people["prs"]})
    assert draft({"a.csv": clinical, "b.txt": plink})["scores"] == ["prs", "cad_SUM"]


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("x.best", ["PRS"]),
        ("x.all_score", ["Pt_5e-08", "Pt_0.05", "Pt_1"]),
        ("x.all.score", ["5e-08"]),
    ],
)
def test_prsice(people, draft, tmp_path, name, scores):
    table = pd.DataFrame({"FID": people["id"], "IID": people["id"]})
    if name == "x.best":
        table["In_Regression"] = np.resize(["Yes", "No"], 1500)
    table = table.assign(**dict.fromkeys(scores, people["prs"]))
    study = draft({"a.csv": people.drop(columns="prs"), name: table})
    assert (study["scores"], study["outcomes"], study.get("family")) == (scores, ["event"], None)
    assert_allclose(load_cohort(tmp_path / "s.yml").X[scores[0]], people["prs"])


@pytest.mark.parametrize(
    ("row", "person"),
    [
        ("id", "patient"),
        ("encounter_id", "patient_nbr"),
        ("visit_id", "patient_id"),
        ("IID", "FID"),
    ],
)
def test_repeated_people_are_proposed_as_families(people, draft, row, person):
    table = people.rename(columns={"id": row})
    table.insert(0, person, 1 + people.index % 500)
    study = draft({"a.csv": table})
    assert (study["id"], study["family"]) == (row, person)


def test_a_few_population_names_under_fid_are_not_families(people, draft):
    assert "family" not in draft({"a.csv": people.assign(FID=people["ancestry"])})


def test_a_doubtful_outcome_is_left_for_the_reader(people, draft, tmp_path):
    table = people.assign(told=(2 - people["event"]).mask(people.index == 0, -9))
    assert draft({"a.csv": table})["outcomes"] == ["event"]
    assert "# case: {told: VALUE}" in (tmp_path / "s.yml").read_text()


def test_only_uk_biobanks_standard_scores_are_drafted(draft):
    fields = ["eid", "p31", "p21000_i0", "p21150", "p26200", "p26201_a0", "p26227", "p26228"]
    assert draft({"a.csv": pd.DataFrame(1, range(9), fields)})["scores"] == ["p21150", "p26227"]


def test_the_name_holds_no_folder(people, draft):
    files = {"alice/plink2.sscore": people, "bob/plink2.sscore": people[["id", "prs"]]}
    assert draft(files)["name"] == "plink2"


def test_thousands_of_columns(people, draft, tmp_path):
    flags = np.random.default_rng(0).integers(2, size=(50, 3000))
    study = draft({"a.csv": people[:50].join(pd.DataFrame(flags).add_prefix("flag"))})
    assert (study["scores"], study["outcomes"][:2]) == (["prs"], ["event", "flag0"])
    assert load_cohort(tmp_path / "s.yml").outcomes.shape == (50, 100)
