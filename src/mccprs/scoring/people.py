"""The people whom `predict` scores, read from their files a chunk at a time."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mccprs.cohorts.datasets import ukb
from mccprs.cohorts.populations import EVERYONE
from mccprs.cohorts.sources import Intake
from mccprs.reading.formats import open_tables
from mccprs.reading.joining import (
    Rows,
    locate,
    no_shared_id,
    refuse_duplicate_ids,
    refuse_near_misses,
)
from mccprs.reading.rows import people_in
from mccprs.reading.table import LoadedTable, Table
from mccprs.reading.values import Column
from mccprs.scoring.model_file import SavedModel


def _located(model: SavedModel, tables: list[Table]) -> list[dict[str, str]]:
    """A model that was calibrated for a study without populations serves a file without them."""
    name = model.population
    absent = name and not any(table.has(name.rpartition(":")[2]) for table in tables)
    if not (absent and EVERYONE in model.groups):
        return locate(tables, model.columns)
    print(f"There is no column {name!r}, so all are calibrated as {EVERYONE!r}.", file=sys.stderr)
    return locate(tables, [one for one in model.columns if one != name])


def _joined(
    model: SavedModel, files: Sequence[Path], intake: Intake
) -> Iterator[tuple[pd.Series, dict[str, Column]]]:
    """The first file's rows in order. Any other file is held in memory and looked up by ID."""
    first, *others = open_tables(files, model.id)
    if model.source == "ukb" and ukb.is_extract(first):
        first = ukb.UkbTable(first)
    own, *elsewhere = _located(model, [first, *others])
    joined = [
        Rows.read(table, model.id, wanted, model.missing)
        for table, wanted in zip(others, elsewhere, strict=True)
    ]
    intake.unmatched = {other.file: other.total for other in joined}
    dropped: Counter[str] = Counter()
    for frame in people_in(first, model.id, list(own.values()), dropped):
        rows = Rows.of(first, frame, own, model.missing)
        columns = rows.columns
        for other in joined:
            refuse_near_misses(rows.ids, rows.file, other)
            columns = columns | other.for_ids(rows.ids)
            intake.unmatched[other.file] -= int(other.has(rows.ids).sum())
        yield rows.ids, columns
    intake.dropped = dict(dropped)
    for other in joined:
        if intake.unmatched[other.file] == other.total:
            raise no_shared_id(rows.ids, first.name, other)


def _refuse_duplicates(hashes: list[np.ndarray], model: SavedModel, files: Sequence[Path]) -> None:
    """Eight bytes for each person are kept. Only if two agree is the file read again, to name the ID."""
    ordered = np.sort(np.concatenate(hashes))
    repeated = ordered[1:][ordered[1:] == ordered[:-1]][:100]
    if len(repeated):
        chunks = _joined(model, files, Intake())
        ids = pd.concat(ids[np.isin(_hashed(ids), repeated)] for ids, _ in chunks)
        refuse_duplicate_ids(ids, files[0].name)


def _hashed(ids: pd.Series) -> np.ndarray:
    return np.fromiter(map(hash, ids.str.lower().tolist()), np.int64, len(ids))


def read_people(
    model: SavedModel, files: Sequence[Path]
) -> Iterator[tuple[pd.Series, dict[str, Column]]]:
    """IDs and columns, chunk by chunk.

    At the end, a fault that only the whole file shows is raised, and rows left out are reported.
    """
    hashes, intake = [], Intake()
    for ids, columns in _joined(model, files, intake):
        hashes.append(_hashed(ids))
        yield ids, columns
    _refuse_duplicates(hashes, model, files)
    for line in intake.losses():
        print(line, file=sys.stderr)


def frame_columns(model: SavedModel, people: pd.DataFrame) -> dict[str, Column]:
    """A DataFrame's columns, read as a file's would be. It needs no ID."""
    table: Table = LoadedTable(Path("The table"), people)
    if model.source == "ukb" and ukb.is_extract(table):
        table = ukb.UkbTable(table)
    (own,) = _located(model, [table])
    wanted = list(own.values())
    frame = table.read([wanted[0], *wanted])
    return Rows.of(table, frame, own, model.missing).columns
