"""Open a file as a `Table`, by the ending of its name."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pyarrow import parquet

from mccprs.errors import InputError, listing
from mccprs.reading.decoding import (
    OPENERS,
    encoding_of,
    file_encoding,
    open_bytes,
    open_text,
    with_doubts_marked,
)
from mccprs.reading.layout import SAMPLE_LINES, header_row
from mccprs.reading.table import CHUNK_CELLS, LoadedTable, Table, blank_rows, column_key, reading
from mccprs.reading.text import TextTable
from mccprs.reading.values import text

EXCEL = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
PGSC_MEASURES = (
    "SUM",
    "AVG",
    "Z_MostSimilarPop",
    "Z_norm1",
    "Z_norm2",
    "percentile_MostSimilarPop",
)


def true_zeros(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas reads a SAS transport file's zero as 5.4e-79."""
    numbers = frame.select_dtypes("number")
    return frame.assign(**numbers.mask(numbers.abs() < 1e-70, 0.0))


class _ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        self.stored = parquet.read_schema(path).names
        super().__init__(path, self.stored)

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        names = [self.stored[position] for position in positions]
        with parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 20) as file:
            for batch in file.iter_batches(CHUNK_CELLS // len(names) + 1, columns=names):
                yield batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)


class _StataTable(Table):
    def __init__(self, path: Path) -> None:
        with pd.read_stata(path, iterator=True) as reader:
            super().__init__(path, list(reader.variable_labels()))

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        names = [self.columns[position] for position in positions]
        rows = CHUNK_CELLS // len(self.columns) + 1
        with pd.read_stata(self.path, columns=names, chunksize=rows) as reader:
            yield from reader


class _SasTable(Table):
    """Read as Latin-1, which keeps every byte, so that only the columns in use need decoding."""

    def __init__(self, path: Path) -> None:
        self.path, self.kind = path, "xport" if ".xpt" in path.name.lower() else "sas7bdat"
        names = next(self._frames(1), pd.DataFrame()).columns
        super().__init__(path, _decoded(names.to_series()).tolist())

    def _frames(self, rows: int) -> Iterator[pd.DataFrame]:
        with open_bytes(self.path) as file:
            version_8 = b"LIBV8" in file.read(80)
            if self.kind == "xport" and file.seek(0, os.SEEK_END) % 80:
                raise ValueError("it is cut off, or is not a SAS transport file.")
            file.seek(0)
            if version_8:
                import pyreadstat

                # It cannot stream, so it reads the first row or all of them.
                source: Any = file if self.path.suffix.lower() in OPENERS else self.path
                yield pyreadstat.read_xport(source, encoding="latin1", row_limit=int(rows == 1))[0]
            else:
                with pd.read_sas(
                    file, format=self.kind, chunksize=rows, encoding="latin1"
                ) as parts:
                    yield from map(true_zeros, parts)

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        for frame in self._frames(CHUNK_CELLS // len(self.columns) + 1):
            yield frame.iloc[:, positions].infer_objects().apply(_decoded)


def _decoded(values: pd.Series) -> pd.Series:
    if values.dtype != "str" or values.str.isascii().all():
        return values
    stored = values.str.encode("latin1")
    encoding = encoding_of(b"\n".join(stored.dropna().unique()))
    decoded = stored.str.decode(encoding, errors="replace")
    return decoded.map(lambda value: with_doubts_marked(value, encoding), na_action="ignore")


BINARY: dict[str, Callable[[Path], Table]] = {
    ".parquet": _ParquetTable,
    ".pq": _ParquetTable,
    ".dta": _StataTable,
    ".xpt": _SasTable,
    ".sas7bdat": _SasTable,
}


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    return {name: sheet.astype("str").fillna("") for name, sheet in book.items()}


def _excel(path: Path, id_name: str | None) -> Table:
    tables, headless = {}, {}
    for name, sheet in _sheets(path).items():
        cells = sheet[~blank_rows(sheet)]
        number = header_row(cells[:SAMPLE_LINES].to_numpy().tolist(), id_name)
        if number is None:
            headless[cells.shape[1]] = name
        else:
            names = cells.iloc[number].tolist()
            tables[name] = LoadedTable(path, cells[number + 1 :].set_axis(names, axis="columns"))
    if len(tables) > 1 and id_name:
        tables = {
            name: table for name, table in tables.items() if table.has(table.id_column(id_name))
        } or tables
    if len(tables) != 1:
        found = (
            f"tables on the sheets {listing(tables)}" if tables else "no sheet with a header row"
        )
        raise InputError(f"{path.name} has {found}. Save the cohort's sheet as a file of its own.")
    (table,) = tables.values()
    if more := headless.get(len(table.columns)):
        raise InputError(
            f"{path.name}: the sheet {more!r} may hold more rows of the table. Put all people on "
            "one sheet, and save it as a file of its own."
        )
    return table


def _widened(table: Table) -> Table:
    """pgsc_calc's one row for each person and score, as a column for each score and measure."""
    measures = [name for name in PGSC_MEASURES if table.has(name)]
    long = pd.concat(table.chunks(["sampleset", "IID", "PGS", *measures]))
    long = long.assign(IID=text(long["IID"]))
    if len(repeated := long[long.duplicated(["sampleset", "IID", "PGS"])]):
        raise InputError(
            f"{table.path.name}, column 'IID': {listing(repeated['IID'].unique())} has a score twice."
        )
    wide = long.pivot(index=["IID", "sampleset"], columns="PGS", values=measures)
    wide.columns = [
        score if measure == "SUM" else f"{score}_{measure}" for measure, score in wide.columns
    ]
    return LoadedTable(table.path, wide.reset_index())


def open_table(path: Path, id_name: str | None = None) -> Table:
    """`id_name` helps to find the header, and the sheet of a workbook that has several."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    with reading(path):
        table: Table
        if EXCEL & set(suffixes[-1:]):
            table = _excel(path, id_name)
        elif kinds := [BINARY[suffix] for suffix in suffixes if suffix in BINARY]:
            table = kinds[0](path)
        else:
            table = TextTable(path, id_name)
        if {"sampleset", "iid", "pgs", "sum"} <= set(map(column_key, table.columns)):
            table = _widened(table)
    return table


def lines_of(path: Path) -> list[str]:
    """Every line of a text file, or every row of a workbook with tabs between its cells."""
    with reading(path):
        if path.suffix.lower() in EXCEL:
            return ["\t".join(row) for sheet in _sheets(path).values() for row in sheet.to_numpy()]
        with open_text(path, file_encoding(path)) as file:
            return list(file)


def open_tables(paths: Sequence[Path], id_name: str | None = None) -> list[Table]:
    """Files that share a name, as PLINK's do by default, are named with enough folders to tell them apart."""
    tables = [open_table(path, id_name) for path in paths]
    for table in tables:
        twins = [path.absolute() for path in paths if path.name == table.path.name]
        if len(set(twins)) < len(twins):
            raise InputError(f"{table.name} is listed twice.")
        if len(twins) > 1:
            table.name = table.path.absolute().relative_to(os.path.commonpath(twins)).as_posix()
    return tables
