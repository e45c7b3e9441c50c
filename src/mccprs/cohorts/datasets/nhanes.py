"""Adults with diabetes in NHANES 2005-2018."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mccprs.cohorts.datasets.downloads import fetch
from mccprs.cohorts.egfr import kidney_columns
from mccprs.reading.formats import true_zeros

CYCLES = "DEFGHIJ"
GROUPS = {3: "White", 4: "Black", 1: "Mexican American", 2: "Other Hispanic", 5: "Other"}
YES_NO = {1: 1.0, 2: 0.0}
DIABETES_TABLES = {
    "DEMO": ["RIDAGEYR", "RIAGENDR", "RIDRETH1"],
    "DIQ": ["DIQ010", "DID040"],
    "MCQ": ["MCQ160E", "MCQ160F"],
    "BIOPRO": ["LBXSCR"],
}
PRESSURES = ["BPXSY1", "BPXSY2", "BPXSY3"]
EXAMINATION_TABLES = {
    "GHB": ["LBXGH"],
    "BMX": ["BMXBMI"],
    "BPX": PRESSURES,
    "ALB_CR": ["URXUMA", "URXUCR"],
}
FIRST_YEAR = {cycle: 2005 + 2 * number for number, cycle in enumerate(CYCLES)}
LINKED_CYCLES = "DEFGHI"
# Positions in NCHS's fixed-width linked mortality files. Months run from the interview.
MORTALITY_LAYOUT = {
    "SEQN": (0, 6),
    "eligible": (14, 15),
    "dead": (15, 16),
    "cause": (16, 19),
    "months": (42, 45),
}
HEART_DISEASE = 1


def file_names(table: str, cycles: str = CYCLES) -> list[str]:
    return [f"nhanes/{table}_{cycle}.xpt.gz" for cycle in cycles]


def read_table(table: str, columns: Sequence[str], cycles: str = CYCLES) -> pd.DataFrame:
    """Columns of one NHANES table over several cycles, indexed by cycle and respondent."""
    frames = {
        cycle: pd.read_sas(path, format="xport").set_index("SEQN").reindex(columns=list(columns))
        for cycle, path in zip(cycles, fetch(file_names(table, cycles)), strict=True)
    }
    return true_zeros(pd.concat(frames, names=["cycle"]))


def _examination(raw: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "hba1c": raw["LBXGH"],
        "bmi": raw["BMXBMI"],
        "systolic": raw[PRESSURES].mean(axis="columns"),
        # Albumin is in micrograms per mL and creatinine in mg/dL, so the ratio is in mg/g.
        "log_acr": np.log(100 * raw["URXUMA"] / raw["URXUCR"]),
    }


def _deaths() -> pd.DataFrame:
    """Follow-up to the end of 2019, for each respondent who could be linked to death records."""
    years = (FIRST_YEAR[cycle] for cycle in LINKED_CYCLES)
    paths = fetch(f"nhanes/NHANES_{year}_{year + 1}_MORT_2019_PUBLIC.dat" for year in years)
    names, positions = list(MORTALITY_LAYOUT), list(MORTALITY_LAYOUT.values())
    raw = pd.concat(
        pd.read_fwf(path, colspecs=positions, names=names, na_values=".") for path in paths
    ).query("eligible == 1")
    heart = (raw["cause"] == HEART_DISEASE).astype(int)
    return pd.DataFrame(
        {
            "id": raw["SEQN"].astype(str),
            "years_followed": raw["months"] / 12,
            "death": raw["dead"],
            "heart_death": heart,
            "other_death": raw["dead"] - heart,
        }
    )


def diabetes_cohort(wanted: Sequence[str] = ()) -> pd.DataFrame:
    """People aged 20 or more whose diabetes was diagnosed at 30 or later, as in the paper.

    The examination's tables are read only if one of its measurements is `wanted`. If
    `years_followed` is, the cohort is those with a link to death records.
    """
    examined = {"hba1c", "bmi", "systolic", "log_acr"} & set(wanted)
    tables = DIABETES_TABLES | (EXAMINATION_TABLES if examined else {})
    first, *others = (read_table(table, columns) for table, columns in tables.items())
    raw = first.join(others).reset_index()
    raw = raw[(raw["RIDAGEYR"] >= 20) & (raw["DIQ010"] == 1) & raw["DID040"].between(30, 100)]
    # CDC's equations bring the assays of 2005-06 and 2017-18 to the standard of the cycles between.
    measured = raw["LBXSCR"]
    creatinine = measured.mask(raw["cycle"] == "D", 0.978 * measured - 0.016)
    creatinine = creatinine.mask(raw["cycle"] == "J", 1.051 * measured - 0.06945)
    people = pd.DataFrame(
        {
            "id": raw["SEQN"].astype(int).astype(str),
            "population": raw["RIDRETH1"].map(GROUPS),
            "sex": (raw["RIAGENDR"] == 1).astype(int),
            "year": raw["cycle"].map(FIRST_YEAR),
            "age": raw["RIDAGEYR"],
            "age_at_diagnosis": raw["DID040"],
            # Age is top-coded, so it can fall below the age at diagnosis.
            "duration": (raw["RIDAGEYR"] - raw["DID040"]).clip(lower=0),
            **(_examination(raw) if examined else {}),
            "stroke": raw["MCQ160F"].map(YES_NO),
            "mi": raw["MCQ160E"].map(YES_NO),
            **kidney_columns(
                creatinine, raw["RIDAGEYR"], raw["RIAGENDR"] == 2, raw["RIDRETH1"] == 4
            ),
        }
    ).reset_index(drop=True)
    return people.merge(_deaths(), on="id") if "years_followed" in wanted else people
