"""From a column as it was typed to numbers, words or case status. Anything ambiguous is an error."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from mccprs.arrays import Booleans
from mccprs.errors import InputError, listing

MISSING = {
    "",
    "na",
    "n/a",
    "n.a.",
    "n.a",
    "nan",
    "null",
    "#n/a",
    "<na>",
    ".",
    "-",
    "--",
    "?",
    "missing",
}
MISSING |= {"unknown", "do not know", "don't know", "prefer not to answer"}
TRUTH = dict.fromkeys(["yes", "y", "true"], "1") | dict.fromkeys(["no", "n", "false"], "0")
STATUS = TRUTH | {
    "t": "1",
    "f": "0",
    "case": "1",
    "control": "0",
    "affected": "1",
    "unaffected": "0",
}
SEXES = dict.fromkeys(["m", "man", "male"], "male") | dict.fromkeys(
    ["f", "woman", "female"], "female"
)
NO_ANSWER = {"-1", "-3", "-9"}
# Where PLINK writes a phenotype, 1 is a control, 2 a case and 0 missing.
PLINK_FILE, PLINK_COLUMN = r"\.(fam|psam|profile|sscore)(\.\w+)?$", r"PHENO(\d*|TYPE)"

PLAIN_NUMBER = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)"
# 1,234 and 1.234 could each be a decimal or a thousand. These patterns can only be decimals.
_CLEAR = r"[+-]?((0?|\d{{4,}}){0}\d+|\d+{0}(\d{{1,2}}|\d{{4,}})|\d+{0}\d+[eE][+-]?\d+)"
CLEAR_COMMA, CLEAR_POINT = _CLEAR.format(","), _CLEAR.format(r"\.")


def text(values: pd.Series) -> pd.Series:
    """Values as trimmed text, with "" for a gap. A stored 12.0 reads as 12."""
    written = values.astype("str").fillna("").str.strip()
    return written if isinstance(values.dtype, pd.StringDtype) else written.str.removesuffix(".0")


def word(value: str) -> str:
    """One spelling for a label, whatever its case, spacing, full stop or trailing zeros."""
    plain = " ".join(unicodedata.normalize("NFKC", value).split()).casefold()
    plain = plain.rstrip(".") or plain
    whole, mark, rest = plain.replace(",", ".").partition(".")
    return (
        whole
        if mark and whole.lstrip("-").isdecimal() and set(rest) == {"0"} and len(rest) != 3
        else plain
    )


@dataclass(frozen=True)
class Column:
    """A column, with what is needed to read it and to say where a bad value is."""

    values: pd.Series
    file: str
    decimal_comma: bool = False
    missing_codes: Sequence[str] = ()

    def error(self, cause: str, bad: pd.Series | Booleans | None = None) -> InputError:
        where = f"{self.file}, column {self.values.name!r}"
        if bad is None:
            return InputError(f"{where}: {cause}")
        rows = self.values[bad]
        more = f" ({len(rows):,} values like it)" if len(rows) > 1 else ""
        return InputError(f"{where}, data row {rows.index[0]}: {listing(rows[:1])}{more} {cause}")

    def words(self, keep: Sequence[str] = ()) -> pd.Series:
        """Each value in one spelling, and missing where it means that, unless it is in `keep`."""
        codes, distinct = pd.factorize(text(self.values))
        gaps = (MISSING | set(map(word, self.missing_codes))) - set(map(word, keep))
        gaps -= {"-"} if "+" in distinct else set()
        cleaned = pd.array(
            [None if (one := word(value)) in gaps else one for value in distinct], dtype="str"
        )
        return pd.Series(cleaned.take(codes), self.values.index)

    def _cleaned(self) -> pd.Series:
        cells = text(self.values).str.lower().str.replace("−", "-")
        return cells.mask(cells.isin([*MISSING, *map(word, self.missing_codes)]))

    def is_numeric(self) -> bool:
        """Whether most of the known values are numbers, or all are yes and no."""
        cells = self._cleaned().dropna()
        mostly = 2 * cells.str.fullmatch(r"[<>]?\s*[+-]?[\d.,]+(e[+-]?\d+)?").sum() >= len(cells)
        return bool(mostly or cells.isin([*TRUTH, "0", "1"]).all())

    def numbers(self) -> pd.Series:
        parsed = self._parsed()
        codes = (
            pd.to_numeric(pd.Series(self.missing_codes), errors="coerce")
            if self.missing_codes
            else None
        )
        parsed = parsed if codes is None else parsed.mask(parsed.isin(codes))
        if (infinite := np.abs(parsed.to_numpy()) > 1e100).any():
            raise self.error("is infinite, or too large to be a measurement.", infinite)
        return parsed

    def _parsed(self) -> pd.Series:
        if pd.api.types.is_numeric_dtype(self.values):
            return self.values.astype(float)
        if not self.decimal_comma:
            with suppress(pa.ArrowException):
                return self._cast(self.values.astype("str"))
        cells = self._cleaned()
        if cells.isin(list(TRUTH)).any() and cells.dropna().isin([*TRUTH, "0", "1"]).all():
            cells = cells.replace(TRUTH)
        if self.decimal_comma or cells.str.contains(",", regex=False).any():
            cells = self._with_points(cells)
        with suppress(pa.ArrowException):
            return self._cast(cells)
        bad = cells.notna() & ~cells.str.fullmatch(PLAIN_NUMBER)
        raise self.error(
            "is not a number. In the study file, list a code for a gap under `missing:`, or a covariate of "
            "categories under `categorical:`.",
            bad,
        )

    @staticmethod
    def _cast(cells: pd.Series) -> pd.Series:
        numbers = pa.array(cells).cast(pa.float64())
        return pd.Series(numbers.to_numpy(zero_copy_only=False), cells.index)

    def _with_points(self, cells: pd.Series) -> pd.Series:
        has_point = cells.str.fullmatch(CLEAR_POINT).any()
        has_comma = cells.str.fullmatch(CLEAR_COMMA).any()
        safe = {
            ",": (self.decimal_comma or has_comma) and not has_point,
            r"\.": has_point and not has_comma,
        }
        for mark in (mark for mark, is_safe in safe.items() if not is_safe):
            if (unclear := cells.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}{mark}\d{{3}}")).any():
                cause = "could be a decimal or a thousand. Save numbers with one decimal mark and no grouping."
                raise self.error(cause, unclear)
        return cells.str.replace(",", ".", regex=False)

    def case_status(self, case: Sequence[str] = (), control: Sequence[str] = ()) -> pd.Series:
        """1 for a case, 0 for a control, and missing. The coding is settled once, for the whole column."""
        words, name = self.words(keep=[*case, *control]).replace(STATUS), self.values.name
        cases, controls = (
            {STATUS.get(one, one) for one in map(word, side)} for side in (case, control)
        )
        if both := cases & controls:
            raise self.error(f"{listing(sorted(both))} is under both `case` and `control`.")
        stated = cases | controls
        counts = words.value_counts()
        seen = set(counts.index)
        # Some databases write true as -1.
        labels = seen if seen in ({"-1", "1"}, {"-1", "0"}) else seen - NO_ANSWER
        if not stated and labels <= {"0", "1"} and not (self._is_plinks() and labels == {"1"}):
            cases = {"1"}
        elif not stated and self._is_plinks() and labels <= {"0", "1", "2"}:
            cases, controls, labels = {"2"}, {"1"}, labels - {"0"}
        elif (cases, controls, labels) == ({"2"}, set(), {"0", "1", "2"}):
            # PLINK's 0 for missing is rare. A common 0 is more likely the bottom of a scale.
            labels -= {"0"} if counts["0"] <= counts["1"] else set()
        others = labels - cases - controls
        if len(others) > (1 if bool(cases) != bool(controls) else 0):
            typed = text(self.values)[words.isin(others)].groupby(words).first()
            raise self.error(
                f"which of {listing(typed, 6)} is the case, a control or missing? Say so in the "
                f"study file, as in `case: {{{name}: VALUE}}`, with any more values under "
                f"`control: {{{name}: [VALUE, VALUE]}}` or `missing: {{{name}: [VALUE]}}`."
            )
        if others and len(stated) > 1 and (absent := stated - seen):
            raise self.error(f"the study lists {listing(sorted(absent))}, which nobody has.")
        cases, controls = cases or others, controls or others
        return words.isin(cases).astype(float).where(words.isin(cases | controls))

    def _is_plinks(self) -> bool:
        return bool(
            re.search(PLINK_FILE, self.file) or re.fullmatch(PLINK_COLUMN, str(self.values.name))
        )

    def describe_coding(self, status: pd.Series) -> str:
        """Which typed values became which status."""
        typed, meanings = (
            text(self.values),
            {"case": status == 1, "control": status == 0, "missing": status.isna()},
        )
        return "; ".join(
            f"{name} {listing(sorted(typed[rows].unique()))}"
            for name, rows in meanings.items()
            if rows.any()
        )
