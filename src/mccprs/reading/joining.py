"""Find each named column among several files, and line their rows up by ID."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mccprs.errors import InputError, listing, nearest
from mccprs.reading.limits import check_limit
from mccprs.reading.rows import people_in
from mccprs.reading.table import Table
from mccprs.reading.values import Column, text

# Extra codes for a missing value: for every column, or column by column.
MissingCodes = Sequence[str] | Mapping[str, Sequence[str]]


def _codes_for(name: str, missing: MissingCodes) -> Sequence[str]:
    return missing.get(name, ()) if isinstance(missing, Mapping) else missing


def locate(tables: Sequence[Table], names: Sequence[str]) -> list[dict[str, str]]:
    """For each table, its own name for each wanted column that it holds. `FILE:COLUMN` picks a file."""
    found: list[dict[str, str]] = [{} for _ in tables]
    for name in dict.fromkeys(names):
        file, _, short = name.partition(":")
        holders = [(at, name) for at, table in enumerate(tables) if table.has(name)]
        holders = holders or [
            (at, short)
            for at, table in enumerate(tables)
            if table.name == file and table.has(short)
        ]
        holders = holders or [
            (at, short)
            for at, table in enumerate(tables)
            if table.path.as_posix().endswith(f"/{file.lstrip('/')}") and table.has(short)
        ]
        if not holders:
            everything = [column for table in tables for column in table.columns]
            files = ", ".join(table.name for table in tables)
            raise InputError(f"{files}: there is no column {name!r}. {nearest(name, everything)}")
        if len(holders) > 1:
            first, second = (tables[at].name for at, _ in holders[:2])
            raise InputError(
                f"Column {name!r} is in both {first} and {second}. Say which, as in '{first}:{name}'."
            )
        found[holders[0][0]][name] = holders[0][1]
    return found


@dataclass(frozen=True)
class Rows:
    """Some people of one file: their IDs, the wanted columns, and a count of its other rows."""

    file: str
    ids: pd.Series
    columns: dict[str, Column]
    dropped: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(
        cls, table: Table, frame: pd.DataFrame, wanted: dict[str, str], missing: MissingCodes
    ) -> "Rows":
        """`frame` holds the ID, then the wanted columns in order."""
        columns = {
            name: Column(
                frame.iloc[:, position], table.name, table.decimal_comma, _codes_for(name, missing)
            )
            for position, name in enumerate(wanted, start=1)
        }
        return cls(table.name, text(frame.iloc[:, 0]), columns)

    @classmethod
    def read(
        cls, table: Table, id_name: str, wanted: dict[str, str], missing: MissingCodes
    ) -> "Rows":
        """A whole file, in which each ID may stand only once."""
        dropped: Counter[str] = Counter()
        parts = []
        for frame in people_in(table, id_name, list(wanted.values()), dropped):
            parts.append(frame)
            check_limit("people in a study", sum(map(len, parts)), table.name)
        rows = cls.of(table, pd.concat(parts), wanted, missing)
        refuse_duplicate_ids(rows.ids, rows.file)
        return replace(rows, dropped=dropped)

    @property
    def total(self) -> int:
        return len(self.ids) + self.dropped.total()

    @cached_property
    def _lookup(self) -> pd.Index:
        return pd.Index(self.ids)

    def has(self, ids: pd.Series) -> pd.Series:
        return pd.Series(self._lookup.get_indexer(ids) >= 0, ids.index)

    def for_ids(self, ids: pd.Series) -> dict[str, Column]:
        """The columns in the order of `ids`, with gaps for people who are not in this file."""
        at = self._lookup.get_indexer(ids)
        row = np.where(at < 0, -1, self.ids.index.to_numpy()[at])
        return {
            name: replace(column, values=column.values.reindex(row))
            for name, column in self.columns.items()
        }


def refuse_duplicate_ids(ids: pd.Series, file: str) -> None:
    if (repeated := ids.str.lower().duplicated()).any():
        raise Column(ids, file).error(
            "is a duplicate ID, in the same letter case or another. Each person needs exactly one row.",
            repeated,
        )


def refuse_near_misses(ids: pd.Series, file: str, other: Rows) -> None:
    """IDs that match only once case, leading zeros or ".0" are ignored were probably rewritten by a spreadsheet."""

    def loose(values: pd.Series) -> pd.Series:
        return values.str.normalize("NFKC").str.lower().str.replace(r"^0+|\.0$", "", regex=True)

    here = ids[~other.has(ids)]
    if here.empty:
        return
    there = other.ids[~other.ids.isin(ids)]
    if len(near := here[loose(here).isin(loose(there))]):
        twin = there[loose(there) == loose(near).iloc[0]]
        raise InputError(
            f"{file} has the ID {listing(near[:1])} where {other.file} has {listing(twin[:1])} ({len(near):,} such "
            "IDs). IDs are text: write them in the same way in both files."
        )


def no_shared_id(ids: pd.Series, file: str, other: Rows) -> InputError:
    return InputError(
        f"{file} and {other.file} share no ID: one has {listing(ids[:2])} and the other {listing(other.ids[:2])}."
    )
