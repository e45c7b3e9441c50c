"""The paper's cohort from a raw UK Biobank extract, in any column style, with codes or labels.

Field 30700 is blood creatinine and 30510 is urine creatinine; the paper lists them the other way round.
Field 22006 marks White British only, so the other two groups come from field 21000.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd
import yaml

from mccprs._runtime.locations import MANIFEST
from mccprs.cohorts.datasets.ukb_dates import DEATH, DIED, EVENTS, LOST, TIMES, VISIT, Timeline
from mccprs.cohorts.egfr import UMOL_PER_MG_DL, kidney_columns
from mccprs.errors import InputError
from mccprs.reading.table import Table, column_key
from mccprs.reading.values import SEXES, Column, text

# 31-0.0, f.31.0.0, sex_f31_0_0, n_31_0_0, p31, p21003_i0 and participant.p22009_a1.
FIELD = re.compile(
    r"(?:participant\.)?(?:f\.|p|x|n_|s_|ts_|.*_f)?(\d+)(?:[-._](\d+)[._](\d+)|(?:_i(\d+))?(?:_a(\d+))?)"
)
ID_NAMES = ("eid", "f.eid", "participant.eid", "n_eid")

SOUTH_ASIAN = {"3001": "Indian", "3002": "Pakistani", "3003": "Bangladeshi"}
AFRICAN = {"4001": "Caribbean", "4002": "African", "4003": "Any other Black background"}
KIDNEY = ("egfr_2009", "egfr_2021", "low_egfr", "low_egfr_2021")
# Albumin to creatinine, in mg/mmol.
ALBUMINURIA = {"albuminuria": 3, "macroalbuminuria": 30}
# Field 30505's flag, as a code and as a label.
BELOW_DETECTION = ("<", "result below")
# In a coded field: "do not know" and "prefer not to answer", at a visit and online.
NO_ANSWER = r"-(1|3|121|818)(\.0+)?"

# The derived column that says why someone is not in the cohort, and is blank if they are.
EXCLUDED = "excluded"
COHORT_FIELDS = (31, 2443, 2976, 21000, 21003, 22006)
NEEDS: dict[str, tuple[int, ...]] = (
    dict.fromkeys([EXCLUDED, "population", "sex", "age", "age_at_diagnosis", "duration"], ())
    | {name: (VISIT, field) for event, field in EVENTS.items() for name in (event, TIMES[event])}
    | {DIED: (VISIT,)}
    | dict.fromkeys(KIDNEY, (30700,))
    | dict.fromkeys(ALBUMINURIA, (30500, 30505, 30510))
)


@cache
def showcase() -> dict[str, list]:
    """What the Showcase's schema says of the fields: `standard_scores`, and ranges that are `coded`."""
    return dict(yaml.safe_load((MANIFEST / "ukb_fields.yml").read_bytes()))


def baseline_fields(table: Table) -> dict[tuple[int, int], str]:
    """The column for each (field, array position) at the first visit."""
    fields = {}
    for name in table.columns:
        if (match := FIELD.fullmatch(column_key(name))) and not int(match[2] or match[4] or 0):
            fields[int(match[1]), int(match[3] or match[5] or 0)] = name
    return fields


def is_extract(table: Table) -> bool:
    return any(map(table.has, ID_NAMES)) and {(31, 0), (21000, 0)} <= set(baseline_fields(table))


def _is_one_of(column: Column, coding: dict[str, str]) -> pd.Series:
    return column.words().isin([*coding, *map(str.casefold, coding.values())])


def _not_negative(column: Column) -> pd.Series:
    """-1 and -3 are "do not know" and "prefer not to answer"."""
    numbers = column.numbers()
    return numbers.where(numbers >= 0)


def _without_non_answers(values: pd.Series) -> pd.Series:
    """Only a field with a coding has them: a Townsend index or a score of -1 is a measurement."""
    field = FIELD.fullmatch(column_key(str(values.name)))
    if field and any(first <= int(field[1]) <= last for first, last in showcase()["coded"]):
        return values.mask(text(values).str.fullmatch(NO_ANSWER))
    return values


class UkbTable(Table):
    """The derived columns, then the extract's own. A baseline field also answers to the name `p31`."""

    def __init__(self, raw: Table, timeline: Timeline | None = None) -> None:
        self.raw, self.timeline = raw, timeline or Timeline()
        self.fields, self.decimal_comma = baseline_fields(raw), raw.decimal_comma
        self.aliases = {"eid": next((name for name in ID_NAMES if raw.has(name)), "eid")}
        self.aliases |= {
            f"PC{at}": name for (field, at), name in self.fields.items() if field == 22009
        }
        self.aliases |= {f"p{field}": name for (field, at), name in self.fields.items() if not at}
        taken = set(map(column_key, [*NEEDS, *self.aliases]))
        super().__init__(
            raw.path,
            [*NEEDS, *self.aliases, *(n for n in raw.columns if column_key(n) not in taken)],
        )
        self.name = raw.name

    def can_derive(self, name: str) -> bool:
        return all((field, 0) in self.fields for field in COHORT_FIELDS + NEEDS[name])

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        names = [self.columns[position] for position in positions]
        needed = dict.fromkeys(COHORT_FIELDS, "the cohort") | {
            f: name for name in names for f in NEEDS.get(name, ())
        }
        if self.timeline.followed:
            # An extract made without these still opens, unless the study asks for censoring by date.
            ends = [f for f in (DEATH, LOST) if self.timeline.records_end or (f, 0) in self.fields]
            needed |= dict.fromkeys(ends, "records_end")
            # Any event shows how far the records reach, whichever outcomes are chosen.
            needed |= {f: name for name, f in EVENTS.items() if (f, 0) in self.fields}
        for field, purpose in needed.items():
            if (field, 0) not in self.fields:
                raise InputError(
                    f"{self.path.name} lacks UK Biobank field {field}, which is needed for {purpose}."
                )
        passed = {name: self.aliases.get(name, name) for name in names if name not in NEEDS}
        for chunk in self.raw.chunks(
            list(dict.fromkeys([*passed.values(), *(self.fields[f, 0] for f in needed)]))
        ):
            fields = {
                f: Column(chunk[self.fields[f, 0]], self.path.name, self.decimal_comma)
                for f in needed
            }
            derived = self._derive(fields) | {
                name: _without_non_answers(chunk[own]) for name, own in passed.items()
            }
            yield pd.DataFrame({name: derived[name] for name in names}, index=chunk.index)
        self.timeline.refuse_unrecorded_years(self.path.name)

    def remarks(self, outcomes: Sequence[str]) -> list[str]:
        lines = self.timeline.remarks({field for field, _ in self.fields})
        if measured := [name for name in outcomes if name in (*KIDNEY, *ALBUMINURIA)]:
            lines.append(f"{', '.join(measured)}: as measured at baseline, so not a forecast")
        return lines

    def _derive(self, fields: dict[int, Column]) -> dict:
        sexes = fields[31].words().replace(SEXES)
        sex = sexes.map({"1": 1.0, "male": 1.0, "0": 0.0, "female": 0.0})
        if (unknown := sex.isna() & sexes.notna()).any():
            raise fields[31].error("is not 0, 1, Female or Male.", unknown)
        age, diagnosis = _not_negative(fields[21003]), _not_negative(fields[2976])
        groups = {
            "WB": _is_one_of(fields[22006], {"1": "Caucasian"}),
            "SA": _is_one_of(fields[21000], SOUTH_ASIAN),
            "AFR": _is_one_of(fields[21000], AFRICAN),
        }
        population = np.select(list(groups.values()), list(groups), "")
        reasons = {
            "no diagnosis of diabetes": ~_is_one_of(fields[2443], {"1": "Yes"}),
            "age at diagnosis unknown": diagnosis.isna(),
            "diagnosed before 30": diagnosis < 30,
            "in none of the three groups": population == "",
        }
        excluded = np.select(list(reasons.values()), list(reasons), "")
        derived = {
            EXCLUDED: excluded,
            "population": np.where(excluded == "", population, ""),
            "sex": sex,
            "age": age,
        }
        derived |= {"age_at_diagnosis": diagnosis, "duration": (age - diagnosis).clip(lower=0)}
        if VISIT in fields:
            derived |= self.timeline.columns(fields)
        if 30700 in fields:
            derived |= kidney_columns(
                _not_negative(fields[30700]) / UMOL_PER_MG_DL, age, 1 - sex, groups["AFR"]
            )
        if 30500 in fields:
            flags = fields[30505].words()
            below = flags.str.startswith(BELOW_DETECTION)
            if (unknown := flags.notna() & ~below).any():
                raise fields[30505].error('is not "<6.7" or "Result below 6.7 mg/L".', unknown)
            ratio = _not_negative(fields[30500]) / (_not_negative(fields[30510]) / 1000)
            ratio = ratio.mask(ratio.isna() & below, 0)
            derived |= {
                name: (ratio >= cut).astype(float).where(ratio.notna())
                for name, cut in ALBUMINURIA.items()
            }
        return derived
