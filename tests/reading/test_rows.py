"""Every row is used, or dropped for a stated reason, by `check` and `predict` alike."""

import pandas as pd
import pytest

from mccprs.cohorts.cohort import load_cohort


@pytest.fixture
def run(people, study_file, tmp_path, cli):
    """What `check` and `predict` say of a file."""
    model, path, calls = (tmp_path / name for name in ("model.json", "saved.txt", "calls.csv"))
    cli("fit", study_file(people), "--outcome", "event", "--out", model)

    def both(content, fails=False):
        path.write_text(content, encoding="utf-8")
        checked = cli("check", study_file(path.name), fails=fails)
        predicted = cli("predict", model, path, "--out", calls, fails=fails)
        if not fails:
            assert "1,500 people" in checked
            assert pd.read_csv(calls, dtype=str)["id"].tolist() == people["id"].tolist()
        return checked, predicted

    return both


def unquoted(people, notes):
    table = people.assign(notes=pd.Series(notes)).fillna("ok")
    return "".join("\t".join(map(str, row)) + "\n" for row in [table.columns, *table.to_numpy()])


@pytest.mark.parametrize(
    "notes",
    [
        {1000: '"lost contact'},
        {1499: '"lost contact'},
        {3: '"lost contact'},
        {1000: '"lost contact', 1001: 'height 6 ft 2"'},
        {1000: '"lost contact', 1200: '"moved'},
        {1000: '"lost contact', 1001: '"a\tb"'},
        {1000: '"', 1001: '"'},
    ],
)
def test_stray_quotes_that_swallow_lines_are_refused(people, run, notes):
    for message in run(unquoted(people, notes), fails=True):
        assert f"line {min(notes) + 2}: a value opens with a quote" in message


def test_a_stray_quote_in_a_header_under_a_title(people, run):
    content = "Export\n" + unquoted(people, {9: 'a"'}).replace("notes", '"notes')
    assert "line 2: a value opens with a quote" in run(content, fails=True)[0]


def test_quotes_that_swallow_nothing_are_read(people, run):
    notes = {5: 'height 6 ft 2"', 9: '"Bob" is well', 20: '"two\nlines"'}
    assert "Rows dropped: none" in run(unquoted(people, notes))[0]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (["Mean,,0.1,0,0.5,55,0.2,"], "a row of totals or units"),
        (
            ["North Total,North,1,0,9,55,7,", "Total (n=1500),,1,0,9,55,7,"],
            "a row of totals or units",
        ),
        (["Units,,SD,,,years,,"], "a row of totals or units"),
        ([",,SD,,,years,,"], "no ID"),
        ([",Mean,0.1,0,0.5,55,0.2,", "NA,North,0.1,0,1,55,0,"], "no ID"),
        ([",,,,,,,a note beside the table"], "no ID"),
        (["Source: registry 2024,,,,,,,", "*1,,,,,,,"], "a note with no values"),
        (["id,ancestry,prs,PC1,sex,age,event,notes"] * 2, "a repeated header"),
        (["\ufeffID,ancestry,prs,pc1,sex,age,event,notes"], "a repeated header"),
    ],
)
def test_rows_that_are_not_people_are_counted(people, run, rows, reason):
    header, *lines = people.assign(notes="ok").to_csv(index=False).splitlines()
    checked, predicted = run("\n".join([header, *lines[:9], *rows, *lines[9:], ",,,,,,,", *rows]))
    assert f"saved.txt: {1500 + 2 * len(rows):,}" in checked
    assert f"{reason}: {2 * len(rows)}" in checked
    assert f"Dropped {2 * len(rows)} row(s): {reason}" in predicted


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Moyenne,North,0.1,0,0.5,55,0", "'Moyenne' looks like a label"),
        ("7009743.5,,0.1,0,0.5,55,0", "looks like a label"),
        ("1500,Total,0.1,0,0.5,55,0", "'Total' looks like a label"),
        ("Source: registry", "line 1502: 1 value"),
        ("id,ancestry,PC1,prs,sex,age,event", "a second table"),
    ],
)
def test_a_doubtful_last_row_is_refused(people, run, row, cause):
    for message in run(people.to_csv(index=False) + row, fails=True):
        assert cause in message


def test_a_narrower_first_table_is_not_taken_for_a_title(people, run):
    content = people[:9].to_csv(index=False) + people[9:].assign(a=1).to_csv(index=False)
    assert "line 11: 8 value" in run(content, fails=True)[0]


def test_ids_that_differ_only_in_case_are_refused(people, run):
    table = people.assign(id=["p1", *(f"P{n}" for n in range(1, 1500))])
    for message in run(table.to_csv(index=False), fails=True):
        assert "'P1' is a duplicate ID" in message


def test_ids_of_any_style_are_people(people, study_file):
    ids = ["P0", "SUM-001", "Max", "SD", "deadbeef", "Jo Mean7", *people["id"][6:]]
    assert load_cohort(study_file(people.assign(id=ids))).intake.dropped == {}


def test_pgsc_calcs_reference_panel_is_left_out(people, run):
    panel = people[:40].assign(id=[f"HG{n}" for n in range(40)], sampleset="reference")
    table = pd.concat([people.assign(sampleset="mine"), panel]).rename(columns={"id": "IID"})
    checked, predicted = run(table.to_csv(index=False, sep="\t"))
    assert "reference panel: 40" in checked
    assert "Dropped 40 row(s)" in predicted
