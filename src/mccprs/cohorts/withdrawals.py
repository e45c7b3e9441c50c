"""Who is on a list of withdrawals. A line that could hide someone is an error."""

import re
from pathlib import Path

import pandas as pd

from mccprs.errors import InputError, listing
from mccprs.reading.formats import lines_of
from mccprs.reading.table import column_key, id_keys

DATE_OR_TIME = r"\b(\d{1,4}[-/.:]){2}\d{1,4}\b"


def _cells(line: str) -> list[str]:
    cells = re.split(r"[\t,;|]", line) if re.search(r"[\t,;|]", line) else line.split()
    return [cell.strip().strip("\"' ") for cell in cells]


def _unclear(path: Path, number: int, line: str, cause: str) -> InputError:
    return InputError(
        f"{path.name}, line {number}: {listing([line.strip()])} {cause} Write one ID on each line, "
        "as the cohort writes it, or give the column of IDs the cohort's heading."
    )


def _entries(path: Path, id_name: str, known: set[str]) -> pd.Series:
    """The lines that name people, by number. Under a header, only the ID's column counts."""
    entries: dict[int, str] = {}
    header: list[str] = []
    column = 0
    for number, line in enumerate(lines_of(path), start=1):
        cells = _cells(line)
        keys = list(map(column_key, cells))
        name = next((key for key in id_keys(id_name) if key in keys), None)
        # A line such as "ID 17" names someone.
        if (
            name
            and known.isdisjoint(cells)
            and not re.search(r"\d", "".join(keys).replace(name, ""))
        ):
            header, column = keys, keys.index(name)
        elif len(cells) == len(header) > 1 and cells[column]:
            entries[number] = cells[column]
            others = [cell for key, cell in zip(header, cells, strict=True) if key != "fid"]
            if cells[column] not in known and not known.isdisjoint(others):
                raise _unclear(path, number, line, "has an ID in another column.")
        elif any(cells):
            entries[number] = line.strip()
    return pd.Series(entries, dtype="str")


def _loose(values: pd.Series) -> pd.Series:
    """An ID without what typing, a spreadsheet or an encoding could have changed."""
    plain = values.str.normalize("NFKC").str.lower().str.replace(r"\.0+$", "", regex=True)
    bare = plain.str.replace(r"[^a-z0-9]", "", regex=True)
    plain = bare.where(bare != "", plain)
    return plain.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def _kind(values: pd.Series) -> pd.Series:
    """Whether each value has letters, digits, and anything else."""
    letters, digits, others = (values.str.contains(one) for one in ("[A-Za-z]", r"\d", r"[^\w]"))
    return 4 * letters + 2 * digits + others


def _parts(*splits: pd.Series) -> pd.Series:
    parts = pd.concat(split.explode() for split in splits).dropna().astype("str")
    return parts.str.strip("\"' ").loc[lambda part: part != ""].sort_index()


def withdrawn(path: Path, id_name: str, ids: pd.Series) -> pd.Series:
    """Which of `ids` are listed."""
    entries = _entries(path, id_name, set(ids.tolist()))

    def refuse(lines: pd.Index, cause: str) -> None:
        if len(lines):
            raise _unclear(path, lines[0], entries[lines[0]], cause)

    cells = _parts(entries, entries.map(_cells))
    words = _parts(cells, cells.str.split())
    named = words[words.isin(ids)]
    refuse(named.groupby(level=0).nunique().loc[lambda n: n > 1].index, "holds several IDs.")
    listed = ids.isin(named)

    others = words[~words.isin(named)]
    pieces = others.str.replace(DATE_OR_TIME, "", regex=True).str.split(r"[\W_]+", regex=True)
    pieces = _parts(others, pieces)
    staying = _loose(ids[~listed])
    near = _loose(pieces).loc[lambda key: key.isin(staying)]
    if len(near):
        twin = listing(ids[~listed][staying == near.iloc[0]][:1])
        refuse(near.index, f"is nearly the cohort's {twin}.")

    # People who are not in the cohort are fine, and so is a heading in words above them.
    understood = words.index[_kind(words).isin(_kind(ids).unique())]
    heading = entries.str.startswith("#")
    if len(understood):
        heading |= (entries.index < understood[0]) & ~entries.str.contains(r"\d")
    refuse(entries.index[~heading].difference(understood), "has nothing like the cohort's IDs.")
    return listed
