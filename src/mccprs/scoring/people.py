"""The people whom `predict` scores, read from their files a chunk at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mccprs.cohorts.datasets import ukb
from mccprs.errors import InputError
from mccprs.reading.formats import open_tables
from mccprs.reading.joining import (
    Rows,
    locate,
    no_shared_id,
    refuse_duplicate_ids,
    refuse_near_misses,
)
from mccprs.reading.table import LoadedTable, Table
from mccprs.reading.values import Column
from mccprs.scoring.model_file import SavedModel


def _joined(
    model: SavedModel, files: Sequence[Path]
) -> Iterator[tuple[pd.Series, dict[str, Column]]]:
    """The first file's rows in order. Any other file is held in memory and looked up by ID."""
    first, *others = open_tables(files, model.id)
    if model.source == "ukb" and ukb.is_extract(first):
        first = ukb.UkbTable(first)
    names = [predictor.name for predictor in model.predictors] + (
        [model.population] if model.population else []
    )
    own, *elsewhere = locate([first, *others], names)
    joined = [
        Rows.read(table, model.id, wanted, model.missing)
        for table, wanted in zip(others, elsewhere, strict=True)
    ]
    ids = pd.Series()
    unmatched = {other.file: other for other in joined}
    for frame in first.chunks([first.id_column(model.id), *own.values()]):
        rows = Rows.of(first, frame, own, model.missing)
        columns = rows.columns
        for other in joined:
            refuse_near_misses(rows.ids, rows.file, other)
            columns = columns | other.for_ids(rows.ids)
            if other.file in unmatched and rows.ids.isin(other.ids).any():
                del unmatched[other.file]
        if len(frame):
            ids = rows.ids
            yield ids, columns
    for other in unmatched.values():
        raise no_shared_id(ids, first.name, other)


def _refuse_duplicates(hashes: list[np.ndarray], model: SavedModel, files: Sequence[Path]) -> None:
    """Eight bytes for each person are kept. Only if two agree is the file read again, to name the ID."""
    ordered = np.sort(np.concatenate(hashes))
    repeated = ordered[1:][ordered[1:] == ordered[:-1]][:100]
    if len(repeated):
        ids = pd.concat(ids[np.isin(_hashed(ids), repeated)] for ids, _ in _joined(model, files))
        refuse_duplicate_ids(ids, files[0].name)


def _hashed(ids: pd.Series) -> np.ndarray:
    return np.fromiter(map(hash, ids.tolist()), np.int64, len(ids))


def read_people(
    model: SavedModel, files: Sequence[Path]
) -> Iterator[tuple[pd.Series, dict[str, Column]]]:
    """IDs and columns, chunk by chunk. A fault that only the whole file shows is raised at the end."""
    hashes = []
    for ids, columns in _joined(model, files):
        hashes.append(_hashed(ids[ids != ""]))
        yield ids, columns
    if not hashes:
        raise InputError(f"{files[0].name} has a header but no rows.")
    _refuse_duplicates(hashes, model, files)


def frame_columns(model: SavedModel, people: pd.DataFrame) -> dict[str, Column]:
    """A DataFrame's columns, read as a file's would be. It needs no ID."""
    table: Table = LoadedTable(Path("The table"), people)
    if model.source == "ukb" and ukb.is_extract(table):
        table = ukb.UkbTable(table)
    names = [predictor.name for predictor in model.predictors]
    (own,) = locate([table], [*names, *filter(None, [model.population])])
    wanted = list(own.values())
    frame = table.read([wanted[0], *wanted]).reindex(range(1, len(people) + 1))
    return Rows.of(table, frame, own, model.missing).columns
