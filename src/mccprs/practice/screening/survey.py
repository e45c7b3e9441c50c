"""NHANES 2011-2018 adults who have never been told that they have diabetes."""

import pandas as pd

from mccprs.cohorts.datasets.nhanes import GROUPS, YES_NO, read_table

CYCLES = "GHIJ"
ACTIVITIES = ["PAQ605", "PAQ620", "PAQ635", "PAQ650", "PAQ665"]
TABLES = {
    "DEMO": ["RIDAGEYR", "RIAGENDR", "RIDRETH1", "RIDRETH3", "RIDEXPRG"],
    "DIQ": ["DIQ010"],
    "GHB": ["LBXGH"],
    "BMX": ["BMXBMI", "BMXWAIST"],
    "MCQ": ["MCQ300C"],
    "BPQ": ["BPQ020"],
    "RHQ": ["RHQ162"],
    "PAQ": ACTIVITIES,
}
SURVEY_PREDICTORS = [
    "age",
    "male",
    "bmi",
    "waist",
    "family_history",
    "hypertension",
    "inactive",
    "gestational",
]


def undiagnosed_adults() -> pd.DataFrame:
    """Aged 20 or more, not pregnant, with HbA1c and BMI measured. A case has HbA1c of 6.5% or more."""
    first, *others = (read_table(table, columns, CYCLES) for table, columns in TABLES.items())
    raw = first.join(others).reset_index().dropna(subset=["LBXGH", "BMXBMI"])
    # 2 is "no" and 3 is "borderline", which is not a diagnosis.
    raw = raw[(raw["RIDAGEYR"] >= 20) & raw["DIQ010"].isin([2, 3]) & (raw["RIDEXPRG"] != 1)]
    return pd.DataFrame(
        {
            "early": raw["cycle"].isin(["G", "H"]),
            "population": raw["RIDRETH1"].map(GROUPS),
            "asian": raw["RIDRETH3"] == 6,
            "age": raw["RIDAGEYR"],
            "male": raw["RIAGENDR"] == 1,
            "bmi": raw["BMXBMI"],
            "waist": raw["BMXWAIST"],
            "family_history": raw["MCQ300C"].map(YES_NO),
            "hypertension": raw["BPQ020"].map(YES_NO),
            "inactive": (raw[ACTIVITIES] == 2).all(axis="columns"),
            "gestational": raw["RHQ162"] == 1,
            "case": (raw["LBXGH"] >= 6.5).astype(int),
        }
    ).reset_index(drop=True)
