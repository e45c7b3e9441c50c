"""Find a table's separator and header from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mccprs.errors import InputError
from mccprs.reading.limits import LIMITS
from mccprs.reading.table import column_key, id_keys
from mccprs.reading.values import CLEAR_COMMA, CLEAR_POINT

SPACES = " "
SEPARATORS = ("\t", ";", ",", "|", SPACES)
SAMPLE_LINES = 200
NUMBER = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?")

# Split at the wrong separator, a wide file's whole line is one value.
csv.field_size_limit(max(csv.field_size_limit(), 2 * LIMITS["characters in a line"]))


class Layout(NamedTuple):
    separator: str
    lines_above: int
    names: list[str]


def split_rows(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader`. Any run of spaces and tabs counts as one of `SPACES`."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _names_the_id(row: Sequence[str], id_name: str | None) -> bool:
    return not set(id_keys(id_name or "id")).isdisjoint(map(column_key, row))


def header_row(rows: Sequence[Sequence[str]], id_name: str | None) -> int | None:
    """The first row that is too full to be a title, if it names the ID or is mostly words."""
    filled = list(map(_filled, rows))
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count > 1)
    if not widths:
        return None
    width = max(widths, key=lambda one: (widths[one], one))
    fullest = max(count for row, count in zip(rows, filled, strict=True) if len(row) == width)
    for number, (row, count) in enumerate(zip(rows, filled, strict=True)):
        if count < 2 or row[0].startswith(("##", "# ")):
            continue
        if 2 * count > fullest and _names_the_id(row, id_name):
            return number
        # One column may go unnamed: the row numbers that R and pandas write.
        if len(row) == width and count >= fullest - 1:
            numeric = sum(bool(NUMBER.fullmatch(cell.strip())) for cell in row)
            return number if 3 * numeric < count else None
    return None


def find_layout(path: Path, lines: list[str], id_name: str | None) -> Layout:
    first = lines[0].split()
    if ".eigenvec" in path.suffixes and len(first) > 2 and NUMBER.fullmatch(first[2]):
        return Layout(SPACES, 0, ["FID", "IID", *(f"PC{n}" for n in range(1, len(first) - 1))])
    found = []
    for separator in SEPARATORS:
        reader = split_rows(lines, separator)
        rows, last_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
        if (number := header_row(rows, id_name)) is None:
            continue
        names, below = rows[number], [row for row in rows[number:] if any(row)]
        fits = 2 * sum(len(row) == len(names) for row in below) > len(below)
        has_id = _names_the_id(names, id_name)
        if fits or has_id:
            merit = fits, has_id, separator != SPACES, len(names)
            found.append((merit, Layout(separator, last_lines[number], names)))
    if not found:
        raise InputError(
            f"{path.name}: found no header row with as many names as the rows have values. "
            "Use commas, semicolons, tabs or spaces between columns."
        )
    return max(found)[1]


def has_decimal_commas(lines: list[str], separator: str) -> bool:
    cells = {cell.strip() for row in split_rows(lines, separator) for cell in row}
    comma, point = (
        any(map(re.compile(clear).fullmatch, cells)) for clear in (CLEAR_COMMA, CLEAR_POINT)
    )
    return not point and (comma or separator == ";")
