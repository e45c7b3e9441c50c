"""A DataFrame in place of a study's files."""

import pandas as pd
import pytest

from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError

FRAMES = {
    "plain": lambda t: t,
    "ID as the index": lambda t: t.set_index("id")[::-1],
    "ID as an unnamed index": lambda t: t.set_index("id").rename_axis(None)[::-1],
    "ID as index and column": lambda t: t.set_index("id", drop=False),
    "two index levels": lambda t: t.set_index(["ancestry", "id"]),
    "no ID": lambda t: t.drop(columns="id").set_axis(range(1000, 2500)),
    "other types": lambda t: t.convert_dtypes().astype({"ancestry": "category", "event": bool}),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_gives_the_same_cohort_as_a_file(people, study_file, assert_same_people, name):
    assert_same_people(load_cohort(study_file(None), data=FRAMES[name](people)), people)


def test_a_frame_replaces_the_files_and_is_never_stale(people, study_file, assert_same_people):
    study, frame = study_file(people), people.copy()
    load_cohort(study), load_cohort(study, data=frame)
    frame["prs"] += 1
    assert_same_people(load_cohort(study, data=frame), frame)


def test_a_frame_is_checked_like_a_file(people, study_file, tmp_path):
    with pytest.raises(InputError, match="duplicate ID"):
        load_cohort(study_file(None), data=pd.concat([people, people[:1]]))
    (tmp_path / "w.txt").write_text(people["id"][0])
    cohort = load_cohort(study_file(None, withdrawn="w.txt"), data=people)
    assert cohort.intake.dropped == {"withdrawn": 1}


def test_a_study_needs_files_or_a_frame(study_file, cli):
    assert "data: cohort.csv" in cli("check", study_file(None), fails=True)
