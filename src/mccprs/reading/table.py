"""What every kind of file offers: column names, and chosen columns a chunk at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from mccprs.errors import InputError, nearest
from mccprs.reading.limits import check_limit

CHUNK_CELLS = 1_000_000


def column_key(name: str) -> str:
    """Names match whatever their case and spacing, and with or without PLINK's leading #."""
    return " ".join(name.lstrip("\ufeff# ").split()).casefold()


def id_keys(name: str) -> tuple[str, ...]:
    """`name`, and the names that PLINK and UK Biobank give to a person's ID."""
    return column_key(name), "iid", "eid"


def blank_rows(frame: pd.DataFrame) -> pd.Series:
    blank = pd.Series(True, frame.index)
    for _, values in frame.items():
        blank &= values.isna() | (values.astype("str").str.strip() == "")
        if not blank.any():
            break
    return blank


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever a library raises on it. A damaged file can raise nearly anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(f"{path.name} could not be read: {cause}") from None


class Table:
    """A file's columns. Subclasses supply `_chunks`, which gives every row but the wholly blank."""

    decimal_comma = False

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        check_limit("columns", len(columns), path.name)
        self.path, self.columns = path, [str(name).strip() for name in columns]
        self.name = path.name
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            self._positions.setdefault(column_key(name), []).append(position)

    def has(self, name: str) -> bool:
        return column_key(name) in self._positions

    def position(self, name: str) -> int:
        found = self._positions.get(column_key(name), [])
        if not found:
            raise InputError(
                f"{self.path.name} has no column {name!r}. {nearest(name, self.columns)}"
            )
        exact = (
            [position for position in found if self.columns[position] == name]
            if len(found) > 1
            else found
        )
        if len(exact) != 1:
            raise InputError(
                f"{self.path.name} has {len(found)} columns named {name!r}. Rename all but one."
            )
        return exact[0]

    def id_column(self, name: str) -> str:
        """`name`, or else the name that PLINK or UK Biobank gives to a person's ID."""
        return next((known for known in (name, "IID", "eid") if self.has(known)), name)

    def chunks(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """The named columns, under those names. The index counts data rows from 1."""
        distinct, order = np.unique([self.position(name) for name in names], return_inverse=True)
        rows = 0
        with reading(self.path):
            for raw in self._chunks(distinct.tolist()):
                index = pd.RangeIndex(rows + 1, rows + 1 + len(raw))
                rows += len(raw)
                check_limit("rows", rows, self.path.name)
                yield raw.iloc[:, order].set_axis(list(names), axis="columns").set_axis(index)

    def read(self, names: Sequence[str]) -> pd.DataFrame:
        if not (parts := [chunk for chunk in self.chunks(names) if len(chunk)]):
            raise InputError(f"{self.name} has a header but no rows.")
        return pd.concat(parts)

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        raise NotImplementedError


class LoadedTable(Table):
    """A table that has to be read whole."""

    def __init__(self, path: Path, frame: pd.DataFrame) -> None:
        super().__init__(path, list(frame.columns))
        self.frame = frame

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        yield self.frame.iloc[:, positions]
