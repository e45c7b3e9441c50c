"""Every row is used, or dropped for a stated reason."""

import pandas as pd
import pytest

from mccprs.cohorts.cohort import load_cohort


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


def test_a_row_of_totals_is_not_a_person(people, study_file, assert_same_people):
    total = people[:1].assign(id="Total", event=people["event"].sum())
    assert_same_people(load_cohort(study_file(pd.concat([people, total]))), people)
