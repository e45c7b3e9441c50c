"""Tell people from the other rows of a table, and count those by reason."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow as pa
from pyarrow import compute

from mccprs.errors import InputError
from mccprs.reading.decoding import UNREADABLE
from mccprs.reading.table import Table, blank_rows, column_key
from mccprs.reading.values import Column, text

NO_ID = r"|#?n/?a|nan|null|[.-]+"
SUMMARY = r"(.*\s)?((sub)?totals?|sum|mean|average|median|units?)(\s*[:(].*|\s\D+)?"
# Words, a phrase or a fraction: a label, if the file's other IDs are nothing like it.
LABEL = r"\D*|[(\[].*|.*[\s=%*].*|\d+[.,]\d*[1-9]\d*"
ENOUGH_TO_COMPARE = 5


def _like(values: pd.Series, pattern: str) -> pd.Series:
    # Arrow's own call: pandas takes a pattern such as this one value by value.
    found = compute.match_substring_regex(pa.array(values), f"(?is)^(?:{pattern})$")
    return pd.Series(found.to_numpy(zero_copy_only=False), values.index)


def _surely_ascii(values: pd.Series) -> bool:
    """Judged on the bytes behind a whole column, which is many times quicker than value by value."""
    parts = pa.chunked_array(pa.array(values)).chunks
    return all(bytes(part.buffers()[-1] or b"").isascii() for part in parts)


def _refuse_unreadable(frame: pd.DataFrame, file: str) -> None:
    for _, values in frame.select_dtypes("str").items():
        if not _surely_ascii(values) and (bad := values.str.contains(UNREADABLE)).any():
            cause = 'has a character that cannot be read. Save the file again as "CSV UTF-8".'
            raise Column(values, file).error(cause, bad)


def _refuse_odd_ends(frame: pd.DataFrame, pattern: str, file: str) -> None:
    """Rows that stand out at the top or bottom of a table may be a summary, in any language."""
    if len(frame) <= ENOUGH_TO_COMPARE:
        return
    ends = pd.Series(frame.iloc[[0, -1]].to_numpy(object).ravel(), dtype=object)
    for at in _like(text(ends), pattern).to_numpy().reshape(2, -1).any(axis=0).nonzero()[0]:
        odd = _like(text(values := frame.iloc[:, at]), pattern)
        usual = odd.index[~odd]
        stands_out = odd.any() and len(usual) >= max(ENOUGH_TO_COMPARE, odd.sum())
        if stands_out and not odd.loc[usual[0] : usual[-1]].any():
            raise Column(values, file).error(
                "looks like a label, unlike the other rows. Delete the row if it is not a person, "
                "and otherwise write the value as the others are written.",
                odd,
            )


def _repeated_headers(rows: pd.DataFrame, file: str) -> pd.Series:
    """Where files were pasted together. Their columns must agree."""
    same = pd.DataFrame(
        {
            at: text(values).map(column_key) == column_key(str(name))
            for at, (name, values) in enumerate(rows.items())
        }
    )
    if (reordered := same[0] & ~same.all(axis="columns")).any():
        raise Column(rows.iloc[:, 0], file).error(
            "starts a second table with other columns. Give all rows the same columns.", reordered
        )
    return same[0]


def _not_people(frame: pd.DataFrame, file: str) -> dict[str, pd.Series]:
    """For each reason, the rows that it may apply to and whether it does."""
    ids, header = text(frame.iloc[:, 0]), re.escape(column_key(str(frame.columns[0])))
    doubtful = _like(ids, f"{NO_ID}|{SUMMARY}|{LABEL}|[\ufeff#]*{header}")
    if not doubtful.any():
        return {}
    rows, ids = frame[doubtful], ids[doubtful]
    stands_out = 2 * len(rows) < len(frame) and frame.shape[1] > 1
    return {
        "no ID": _like(ids, NO_ID),
        "a repeated header": _repeated_headers(rows, file),
        "a row of totals or units": _like(ids, SUMMARY),
        "a note with no values": blank_rows(rows.iloc[:, 1:]) & stands_out,
    }


def people_in(
    table: Table, id_name: str, names: Sequence[str], dropped: Counter[str]
) -> Iterator[pd.DataFrame]:
    """Chunks of the ID and then the named columns. Every other row is counted in `dropped`."""
    wanted, people = [table.id_column(id_name), *names], 0
    from_pgsc_calc = table.has("sampleset") and table.has("IID")
    for chunk in table.chunks([*wanted, "sampleset"] if from_pgsc_calc else wanted):
        frame = chunk.iloc[:, : len(wanted)]
        reasons = _not_people(frame, table.name)
        if from_pgsc_calc:
            reasons["pgsc_calc's reference panel"] = text(chunk.iloc[:, -1]) == "reference"
        for reason, applies in reasons.items():
            if len(rows := applies.index[applies].intersection(frame.index)):
                dropped[reason] += len(rows)
                frame = frame.drop(rows)
        _refuse_unreadable(frame, table.name)
        _refuse_odd_ends(frame.iloc[:, :1], LABEL, table.name)
        _refuse_odd_ends(frame.iloc[:, 1:], SUMMARY, table.name)
        if len(frame):
            people += len(frame)
            yield frame
    if dropped and not people:
        raise InputError(f"{table.name}: nobody is left. Rows dropped: {dict(dropped)}.")
    if not people:
        raise InputError(f"{table.name} has a header but no rows.")
