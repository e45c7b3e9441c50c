"""Files as people save them give the clean file's cohort, or an error that names the cause."""

import gzip
import zipfile

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from mccprs.cohorts.cohort import load_cohort
from mccprs.errors import InputError
from mccprs.reading import decoding, limits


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
    "spaces before quotes": lambda t: as_csv(t, quoting=2).replace(",", ", "),
    "unnamed columns": lambda t: as_csv(t.assign(a1="x", a2="y", a3="z")).replace("a1,a2,a3", ",,"),
    "line breaks in a name and in notes": lambda t: as_csv(t.assign(**{"a\nb": "seen,\nwell"})),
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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_excels_encodings_keep_their_accents(people, study_file, tmp_path, encoding):
    labels = people["ancestry"].map({"North": "Côte", "South East": "España"})
    people.assign(ancestry=labels, notes="5 µg ± 1 €").to_csv(
        tmp_path / "a.txt", sep="\t", index=False, encoding=encoding
    )
    cohort = load_cohort(study_file("a.txt", train=None, test=None))
    assert cohort.population.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("label", "encoding", "sample"),
    [
        ("Orléans", "mac_roman", 10**6),
        ("Müller", "cp850", 10**6),
        ("Москва", "cp1251", 10**6),
        ("Łódź", "cp1250", 10**6),
        ("東京", "shift_jis", 10**6),
        ("Orléans", "cp1252", 1000),
    ],
)
def test_doubtful_letters_block_only_a_column_that_is_used(
    people, study_file, tmp_path, monkeypatch, assert_same_people, label, encoding, sample
):
    monkeypatch.setattr(decoding, "SEARCHED_BYTES", sample)
    table = people.assign(site=people["ancestry"].mask(people.index == 1400, label))
    table.to_csv(tmp_path / "a.csv", index=False, encoding=encoding)
    assert_same_people(load_cohort(study_file("a.csv")), people)
    with pytest.raises(InputError, match=r"'site', data row 1401.*CSV UTF-8"):
        load_cohort(study_file("a.csv", population="site"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_damaged_letter_in_an_unused_column(people, study_file, tmp_path, encoding):
    content = as_csv(people.replace("North", "Côte").assign(notes="ok")).encode(encoding)
    (tmp_path / "a.csv").write_bytes(content.removesuffix(b"\n") + b"\x81")
    assert "Côte" in load_cohort(study_file("a.csv", train=None, test=None)).populations


def test_a_sample_that_ends_inside_a_letter(people, study_file, tmp_path, monkeypatch):
    content = as_csv(people.replace("North", "東京")).encode()
    (tmp_path / "a.csv").write_bytes(content)
    monkeypatch.setattr(decoding, "PIECE_BYTES", content.index("東".encode()) + 1)
    assert "東京" in load_cohort(study_file("a.csv", train=None, test=None)).populations


def test_an_archive_must_hold_one_file(people, study_file, tmp_path, assert_same_people):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("data/", "__MACOSX/data/._one.csv", "data/.DS_Store"):
            archive.writestr(name, "")
        archive.writestr("data/one.csv", as_csv(people))
    assert_same_people(load_cohort(study_file("a.zip")), people)
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("two.csv", as_csv(people))
    with pytest.raises(InputError, match=r"'data/one\.csv', 'two\.csv'"):
        load_cohort(study_file("a.zip"))


def test_a_tar_archive_is_refused(people, study_file, tmp_path):
    people.to_csv(tmp_path / "a.tar.gz", index=False)
    with pytest.raises(InputError, match="Unpack it"):
        load_cohort(study_file("a.tar.gz"))


@pytest.mark.parametrize(("suffix", "codec"), [("gz", "gzip"), ("zst", "zstd")])
def test_compressed_parts_are_all_read_and_a_cut_file_is_refused(
    people, study_file, tmp_path, assert_same_people, suffix, codec
):
    parts = as_csv(people[:700]), as_csv(people[700:], header=False)
    content = b"".join(pa.compress(part.encode(), codec, asbytes=True) for part in parts)
    path = tmp_path / f"a.csv.{suffix}"
    path.write_bytes(content)
    assert_same_people(load_cohort(study_file(path.name)), people)
    path.write_bytes(content[:-50])
    with pytest.raises(InputError, match="could not be read"):
        load_cohort(study_file(path.name))


def test_a_table_that_goes_on_in_a_second_sheet_is_refused(people, study_file, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        people[:50].to_excel(book, sheet_name="one", index=False)
        people[50:99].to_excel(book, sheet_name="two", index=False, header=False)
    with pytest.raises(InputError, match="'two' may hold more rows"):
        load_cohort(study_file("a.xlsx"))


def test_twenty_thousand_columns(people, study_file, tmp_path, assert_same_people):
    header, *rows = as_csv(people[:200]).splitlines()
    header += "".join(f",participant.p{30000 + n}_i0" for n in range(20_000))
    (tmp_path / "a.csv").write_text("\n".join([header, *(row + ",1" * 20_000 for row in rows)]))
    assert_same_people(load_cohort(study_file("a.csv")), people[:200])


def test_prsices_header_of_numbers(people, study_file, tmp_path, assert_same_people):
    scores = {"FID": 0, "IID": people["id"], "5e-08": people["prs"], "0.05": 1, "1": 2}
    pd.DataFrame(scores).to_csv(tmp_path / "a.all_score", sep=" ", index=False)
    study_file(people.drop(columns="prs"))
    study = study_file(["cohort.csv", "a.all_score"], scores=["5e-08"])
    assert_same_people(load_cohort(study), people)


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize("letter", ["é".encode(), " é".encode("latin1")])
def test_sas_transport_files(people, study_file, tmp_path, version, letter):
    path = tmp_path / "a.xpt"
    table = people.replace("North", "Nord@@").assign(notes="~~")
    pyreadstat.write_xport(table, str(path), file_format_version=version)
    content = path.read_bytes().replace(b"Nord@@", b"Nord" + letter)
    (tmp_path / "a.xpt.gz").write_bytes(gzip.compress(content))
    cohort = load_cohort(study_file("a.xpt.gz", train=None, test=None))
    assert cohort.populations[0].replace(" ", "") == "Nordé"
    assert cohort.X["prs"].tolist() == pytest.approx(people["prs"].tolist())
    path.write_bytes(content[:-1001])
    with pytest.raises(InputError, match="cut off"):
        load_cohort(study_file("a.xpt"))


def test_an_unused_stata_column_with_repeated_labels(
    people, study_file, tmp_path, assert_same_people
):
    labels = {"other": {0: "same", 1: "same"}}
    people.assign(other=people["sex"]).to_stata(tmp_path / "a.dta", value_labels=labels)
    assert_same_people(load_cohort(study_file("a.dta")), people)
