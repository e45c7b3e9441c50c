"""What every kind of file offers: column names, and chosen columns a chunk at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from mccprs.errors import InputError, nearest
from mccprs.reading.limits import check_limit

CHUNK_CELLS = 1_000_000


def column_key(name: str) -> str:
    """Names match whatever their case and spacing, and with or without PLINK's leading #."""
    return " ".join(name.lstrip("\ufeff# ").split()).casefold()


class Table:
    """A file's columns. Subclasses supply `_chunks`."""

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
        """The named columns, under those names. The index counts data rows from 1; blank rows are left out."""
        positions = [self.position(name) for name in names]
        distinct, rows = sorted(set(positions)), 0
        for raw in self._chunks(distinct):
            chunk = raw.iloc[:, [distinct.index(position) for position in positions]]
            chunk = chunk.set_axis(list(names), axis="columns").set_axis(
                pd.RangeIndex(rows + 1, rows + 1 + len(raw))
            )
            rows += len(raw)
            check_limit("rows", rows, self.path.name)
            blank = chunk
            for position in range(len(names)):
                values = blank.iloc[:, position]
                blank = blank[values.isna() | (values.astype("str").str.strip() == "")]
                if blank.empty:
                    break
            yield chunk.drop(blank.index) if len(blank) else chunk

    def read(self, names: Sequence[str]) -> pd.DataFrame:
        parts, rows = [], 0
        for chunk in self.chunks(names):
            parts.append(chunk)
            rows += len(chunk)
            check_limit("people in a study", rows, self.path.name)
        if not rows:
            raise InputError(f"{self.path.name} has a header but no rows.")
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
