"""A withdrawn person never stays: a list is understood or refused."""

import pandas as pd
import pytest

from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError


@pytest.fixture
def gone(people, study_file, tmp_path):
    """The row numbers of those who are left out."""

    def run(content, style="P{:04d}", encoding="utf-8"):
        name = "w.txt" if isinstance(content, str) else "w.xlsx"
        if isinstance(content, str):
            (tmp_path / name).write_text(content, encoding=encoding)
        table = people.assign(id=people.index.map(style.format), prs=people.index)
        cohort = load_cohort(study_file(table, withdrawn=name))
        absent = sorted(set(people.index) - set(cohort.X["prs"]))
        assert cohort.intake.dropped["withdrawn"] == len(absent)
        return absent

    return run


@pytest.mark.parametrize(
    "content",
    [
        "P0001\nP0002",
        "P0001\t2024-01-05\nP0002\t2024-02-01\n",
        "5 Jan 2024 P0001\n1 Feb 2024 P0002\n",
        'Withdrawn people\n\n"date","participant"\n"05/01/2024","P0001"\n,"P0002"\n',
        "reason;ID\nmoved away;P0001\n;P0002\n;P9999\n",
        "#FID IID\nF P0001\nP0007\tP0002\n",
        "P0001 P0001\n0 P0002\n",
        "# as of 2024\n P0001, died\nP0002,\nP0002\nX77\n",
        "ID P0001\nID P0002\n",
    ],
)
def test_lists_in_any_shape(gone, content):
    assert gone(content) == [1, 2]


@pytest.mark.parametrize(
    ("content", "style"),
    [
        ("1,2024-03-05\n2,2024-04-06\n", "{}"),
        ("id,visits\n1,7\n2,8\n", "{}"),
        ("AB 1\nAB 2,2024-03-05\n", "AB {}"),
        ("01-01-1\n01-01-2\n", "01-01-{}"),
    ],
)
def test_other_styles_of_id(gone, content, style):
    assert gone(content, style) == [1, 2]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encodings(gone, encoding):
    assert gone("Ñ1\nÑ2\n", "Ñ{}", encoding) == [1, 2]


def test_every_sheet_of_a_workbook(gone, tmp_path):
    with pd.ExcelWriter(tmp_path / "w.xlsx") as book:
        for person in (1, 2):
            sheet = pd.DataFrame({"when": [pd.Timestamp("2024-03-05")], "id": [float(person)]})
            sheet.to_excel(book, sheet_name=str(person), index=False)
    assert gone(None, "{}") == [1, 2]


@pytest.mark.parametrize("content", ["", "id\n", "P9999\n"])
def test_a_list_may_name_nobody_in_the_cohort(gone, content):
    assert gone(content) == []


@pytest.mark.parametrize(
    ("content", "style", "cause"),
    [
        ("P0001,P0002", "P{:04d}", "several IDs"),
        ("1 2\n", "{}", "several IDs"),
        ("id\nP0001 P0002", "P{:04d}", "several IDs"),
        ("P0001\np0002\n", "P{:04d}", "line 2.*nearly the cohort's 'P0002'"),
        ("id,participant\n1,7000002", "7{:06d}", "another column"),
        ("P1", "P{:04d}", "nearly"),
        ("P-0001", "P{:04d}", "nearly"),
        ("P0001_P0001", "P{:04d}", "nearly"),
        ("P0001/P0002", "P{:04d}", "nearly"),
        ("12.0", "{}", "nearly"),
        ("12", "{:05d}", "nearly"),
        ("P0001\n0002", "P{:04d}", "line 2.*nothing like"),
        ("7.7E+11", "77{:010d}", "nothing like"),
        ("Ann Smith\nBo Jones", "P{:04d}", "nothing like"),
    ],
)
def test_a_list_that_could_hide_someone_is_refused(gone, content, style, cause):
    with pytest.raises(InputError, match=cause):
        gone(content, style)
