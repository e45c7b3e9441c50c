"""Delimited text, a block of lines at a time. Each line is part of a row, or the file is refused."""

import csv
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from mccprs.errors import InputError
from mccprs.reading.decoding import file_encoding, open_text, with_doubts_marked
from mccprs.reading.layout import SAMPLE_LINES, SPACES, find_layout, has_decimal_commas, split_rows
from mccprs.reading.limits import LIMITS, check_limit
from mccprs.reading.table import Table, blank_rows

BLOCK_CHARACTERS = 8 << 20


def _lines(file: IO[str], name: str) -> Iterator[str]:
    while line := file.readline(LIMITS["characters in a line"] + 1):
        check_limit("characters in a line", len(line), name)
        yield line


class TextTable(Table):
    def __init__(self, path: Path, id_name: str | None = None) -> None:
        self.encoding, sample, size = file_encoding(path), [], 0
        with open_text(path, self.encoding) as file:
            for line in islice(_lines(file, path.name), SAMPLE_LINES):
                sample.append(line)
                size += len(line)
                if size > LIMITS["characters in a line"] / 4 and len(sample) > 1:
                    break
        if not "".join(sample).strip():
            raise InputError(f"{path.name} is empty.")
        self.separator, self.lines_above, names = find_layout(path, sample, id_name)
        super().__init__(path, names)
        self.decimal_comma = has_decimal_commas(sample[self.lines_above :], self.separator)
        if breaks := "".join(names).count("\n"):
            start = max(0, self.lines_above - breaks - 1)
            self._check_spanning(sample[start : self.lines_above], start + 1)

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        with open_text(self.path, self.encoding) as file:
            lines = _lines(file, self.name)
            done = len(list(islice(lines, self.lines_above)))
            rest = (with_doubts_marked(line, self.encoding) for line in lines)
            while block := file.read(BLOCK_CHARACTERS):
                block = with_doubts_marked(block, self.encoding) + next(rest, "")
                chunk, used = self._plain(block, positions) or self._any(
                    block, rest, done, positions
                )
                done += used
                del block
                yield chunk

    def _plain(self, block: str, positions: list[int]) -> tuple[pd.DataFrame, int] | None:
        """What `_any` gives, many times faster, for a block in which each line is one full row."""
        # One character is far quicker to look for than two.
        padded_quotes = all(part in block for part in (" ", '"', ' "'))
        if self.separator == SPACES or padded_quotes or block[0] == "\ufeff":
            return None
        names, wanted = list(map(str, range(len(self.columns)))), list(map(str, positions))
        # A quote left open swallows this last row, and the count then shows it.
        last_row = self.separator * (len(names) - 1)
        data = (block + (last_row if block.endswith("\n") else f"\n{last_row}")).encode()
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    column_names=names, block_size=len(data) + 1, use_threads=False
                ),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.large_string()), include_columns=wanted
                ),
            )
        except pa.ArrowInvalid:
            return None
        chunk = table[:-1].to_pandas()
        if len(chunk) != data.count(b"\n") or blank_rows(chunk).any():
            return None
        return chunk, len(chunk)

    def _any(
        self, block: str, rest: Iterator[str], done: int, positions: list[int]
    ) -> tuple[pd.DataFrame, int]:
        """The rows that start in the block, and how many lines they take. The last may run on into `rest`."""
        lines = [f"{line}\n" for line in block.removesuffix("\n").split("\n")]
        in_block, start = len(lines), 0
        cells: list[str] = []

        def further() -> Iterator[str]:
            for line in rest:
                lines.append(line)
                yield line
            raise csv.Error

        reader = split_rows(chain(lines, further()), self.separator)
        try:
            for row in reader:
                if reader.line_num > start + 1:
                    self._check_spanning(lines[start : reader.line_num], done + start + 1)
                    if len(row) != len(self.columns):
                        raise csv.Error
                if any(map(str.strip, row)):
                    if len(row) != len(self.columns):
                        raise self._ragged(done + start + 1, len(row))
                    cells += map(row.__getitem__, positions)
                if (start := reader.line_num) >= in_block:
                    break
        except csv.Error:
            raise self._stray_quote(done + start + 1) from None
        columns = {
            at: pd.array(cells[at :: len(positions)], dtype="str") for at in range(len(positions))
        }
        return pd.DataFrame(columns), start

    def _check_spanning(self, lines: list[str], number: int) -> None:
        """A quoted value may hold line breaks, but not lines that would be rows without the quotes."""

        def width(line: str) -> int:
            return len(next(split_rows([line], self.separator)))

        full = len(self.columns)
        first, *later = (width(line.replace('"', "'")) for line in lines)
        if first >= full and full in [*later, width(lines[-1])]:
            raise self._stray_quote(number)

    def _stray_quote(self, line: int) -> InputError:
        return InputError(
            f'{self.name}, line {line}: a value opens with a quote (") that takes in the lines '
            "below it. Remove the quote, or save the table as Excel or Parquet."
        )

    def _ragged(self, line: int, values: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: {values} value(s), but the header has {len(self.columns)}. Look for a "
            "note under the table, a cut-off line, or a separator inside an unquoted value."
        )
