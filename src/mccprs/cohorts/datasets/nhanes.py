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


def diabetes_cohort(wanted: Sequence[str] = ()) -> pd.DataFrame:
    """People aged 20 or more whose diabetes was diagnosed at 30 or later, as in the paper.

    The examination's tables are read only if one of its measurements is `wanted`.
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
    return pd.DataFrame(
        {
            "id": raw["SEQN"].astype(int).astype(str),
            "population": raw["RIDRETH1"].map(GROUPS),
            "sex": (raw["RIAGENDR"] == 1).astype(int),
            "year": raw["cycle"].map(
                {cycle: 2005 + 2 * number for number, cycle in enumerate(CYCLES)}
            ),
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
