"""Delimited text, plain or compressed: find the separator and the header, then stream the rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem
from pyarrow import csv as arrow_csv

from mccprs.errors import InputError
from mccprs.reading.limits import LIMITS, check_limit
from mccprs.reading.table import CHUNK_CELLS, Table
from mccprs.reading.values import CLEAR_COMMA, CLEAR_POINT

SEPARATORS = ("\t", ";", ",", "|")
SPACES = " "
SAMPLE_LINES = 200
NUMBER = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?")


def open_bytes(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    compression = {
        ".gz": "gzip",
        ".bgz": "gzip",
        ".bz2": "bz2",
        ".xz": "xz",
        ".zst": "zstd",
        ".zip": "zip",
    }
    return LocalFileSystem().open(str(path), "rb", compression=compression.get(suffix))


def open_text(path: Path) -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig")


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator == SPACES)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row that is as full as the table, so not a title, and is made of names."""
    widths = Counter(len(row) for row in rows if _filled(row) > 1)
    if not widths:
        return None
    width = max(widths, key=lambda one: (widths[one], one))
    # One column may go unnamed: the row numbers that R and pandas write.
    fullest = max(_filled(row) for row in rows if len(row) == width)
    for number, row in enumerate(rows):
        if (
            len(row) == width
            and _filled(row) >= max(2, fullest - 1)
            and not row[0].startswith(("##", "# "))
        ):
            numeric = sum(bool(NUMBER.fullmatch(cell.strip())) for cell in row)
            return number if 3 * numeric < _filled(row) else None
    return None


def _layout(path: Path, lines: list[str]) -> tuple[str, int, list[str]]:
    """The separator, the number of lines above the data, and the column names."""
    first = lines[0].split()
    if ".eigenvec" in path.suffixes and len(first) > 2 and NUMBER.fullmatch(first[2]):
        return SPACES, 0, ["FID", "IID", *(f"PC{number}" for number in range(1, len(first) - 1))]
    found: list[tuple[str, int, list[str]]] = []
    for separator in (*SEPARATORS, SPACES):
        rows = [next(_split([line], separator), []) for line in lines]
        number = header_row(rows)
        if number is None or (separator == SPACES and found):
            continue
        below = [row for row in rows[number:] if _filled(row)]
        if 2 * sum(len(row) == len(rows[number]) for row in below) > len(below):
            found.append((separator, number + 1, rows[number]))
    if not found:
        raise InputError(
            f"{path.name}: found no header row with as many names as the rows have values. "
            "Use commas, semicolons, tabs or spaces between columns."
        )
    return max(found, key=lambda layout: len(layout[2]))


class TextTable(Table):
    def __init__(self, path: Path) -> None:
        lines: list[str] = []
        with open_text(path) as file:
            longest = LIMITS["characters in a line"]
            while (
                len(lines) < SAMPLE_LINES
                and sum(map(len, lines)) < longest
                and (line := file.readline(longest + 1))
            ):
                check_limit("characters in a line", len(line), path.name)
                lines.append(line)
        if not "".join(lines).strip():
            raise InputError(f"{path.name} is empty.")
        if "\0" in lines[0]:
            raise UnicodeError
        self.separator, self.lines_above, names = _layout(path, lines)
        super().__init__(path, names)
        cells = pd.Series(
            [cell for row in _split(lines[self.lines_above :], self.separator) for cell in row],
            dtype="str",
        )
        comma, point = (
            cells.str.strip().str.fullmatch(pattern).any() for pattern in (CLEAR_COMMA, CLEAR_POINT)
        )
        self.decimal_comma = bool(not point and (comma or self.separator == ";"))

    def _ragged(self, where: str, values: int) -> InputError:
        return InputError(
            f"{self.path.name}, {where}: {values} value(s), but the header has {len(self.columns)}. Look for a "
            "note under the table, a cut-off line, or a separator inside an unquoted value."
        )

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        return self._spaced(positions) if self.separator == SPACES else self._delimited(positions)

    def _spaced(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        with open_text(self.path) as file:
            rows = enumerate(
                _split(islice(file, self.lines_above, None), SPACES), start=self.lines_above + 1
            )
            while batch := list(islice(rows, CHUNK_CELLS // len(self.columns) + 1)):
                for line, row in batch:
                    if row and len(row) != len(self.columns):
                        raise self._ragged(f"line {line}", len(row))
                yield pd.DataFrame(
                    {
                        at: pd.array([row[at] for _, row in batch if row], dtype="str")
                        for at in positions
                    }
                )

    def _delimited(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        names, wanted, ragged = (
            list(map(str, range(len(self.columns)))),
            list(map(str, positions)),
            [],
        )

        def skip_if_blank(row: Any) -> str:
            if row.text.replace(self.separator, "").strip():
                ragged.append(row)
            return "error" if ragged else "skip"

        with open_bytes(self.path) as file:
            try:
                for batch in arrow_csv.open_csv(
                    file,
                    arrow_csv.ReadOptions(
                        column_names=names,
                        skip_rows=self.lines_above,
                        block_size=8 << 20,
                        use_threads=False,
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=self.separator,
                        newlines_in_values=True,
                        invalid_row_handler=skip_if_blank,
                    ),
                    arrow_csv.ConvertOptions(
                        column_types=dict.fromkeys(wanted, pa.large_string()),
                        include_columns=wanted,
                    ),
                ):
                    yield batch.to_pandas()
            except pa.ArrowInvalid as error:
                if ragged:
                    raise self._ragged(
                        f"row {ragged[0].number}", ragged[0].actual_columns
                    ) from None
                if "UTF8" in str(error):
                    raise UnicodeError from None
                if "Empty CSV" not in str(error):
                    raise
