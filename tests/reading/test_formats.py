"""Files as people save them give the clean file's cohort, or an error that names the cause."""

import pandas as pd
import pyreadstat
import pytest

from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError
from mccprs.reading import limits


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
def test_text_variants(people, study_file, tmp_path, name, assert_same_people):
    (tmp_path / "saved.txt").write_bytes(TEXTS[name](people).encode())
    assert_same_people(load_cohort(study_file("saved.txt")), people)


@pytest.mark.parametrize(
    "suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zst", "zip", "xlsx", "parquet", "dta", "xpt"]
)
def test_formats(people, study_file, tmp_path, suffix, assert_same_people):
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
def test_plink_and_pgsc_calc_files_join_on_iid(
    people, study_file, tmp_path, name, assert_same_people
):
    header, row, column = GENETIC_FILES[name]
    lines = [header] * bool(header) + [
        row.format(**person) for person in people[::-1].to_dict("records")
    ]
    (tmp_path / name).write_text("\n".join(lines) + "\n")
    people.drop(columns="prs").to_csv(tmp_path / "main.csv", index=False)
    study = study_file(["main.csv", name], scores=[column], pcs=["main.csv:PC1"])
    assert_same_people(load_cohort(study), people)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", lambda t: b"", "is empty"),
        ("a.csv", lambda t: as_csv(t[:0]).encode(), "no rows"),
        ("a.csv", lambda t: as_csv(t, header=False).encode(), "no header"),
        ("a.csv", lambda t: as_csv(t).encode()[:-9], "but the header has 7"),
        (
            "a.txt",
            lambda t: as_csv(t.assign(prs=t["prs"].mask(t.index == 9)), sep=" ").encode(),
            "line 11: 6 value",
        ),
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


@pytest.mark.parametrize("what", ["rows", "columns", "people in a study"])
def test_limits_on_size(people, study_file, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 6)
    with pytest.raises(InputError, match=f"limit of 6 {what}"):
        load_cohort(study_file(people))
