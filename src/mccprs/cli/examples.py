"""Simulated people written as the files that a reader would have, to practise on."""

from pathlib import Path

import numpy as np
import pandas as pd

from mccprs._runtime.outputs import staged
from mccprs.cohorts.datasets.ukb import AFRICAN, SOUTH_ASIAN
from mccprs.cohorts.datasets.ukb_dates import DEATH, EVENTS, LOST
from mccprs.cohorts.egfr import UMOL_PER_MG_DL
from mccprs.cohorts.simulator import PCS, Simulator

UKB_STYLES = ("ukbconv", "r", "rap", "rap-prefixed")
ONE_VISIT = (31, 22006, 22009, LOST, *EVENTS.values())
NO_ANSWER = {"-1": "Do not know", "-3": "Prefer not to answer"}
LABELS = {
    31: {"0": "Female", "1": "Male"},
    2443: {"0": "No", "1": "Yes"} | NO_ANSWER,
    2976: NO_ANSWER,
    21000: {"1001": "British", "5": "Chinese"} | SOUTH_ASIAN | AFRICAN,
    22006: {"1": "Caucasian"},
    30505: {"<6.7": "Result below 6.7 mg/L"},
}


def _column_name(field: int, position: int, style: str) -> str:
    if style in ("ukbconv", "r"):
        return f"{field}-0.{position}" if style == "ukbconv" else f"f.{field}.0.{position}"
    visit, array = "" if field in ONE_VISIT else "_i0", f"_a{position}" if position else ""
    name = f"p{field}{visit}{array}"
    return name if style == "rap" else f"participant.{name}"


def ukb_extract(
    people: pd.DataFrame, style: str = "ukbconv", labels: bool = False, seed: int = 0
) -> pd.DataFrame:
    """Simulated WB, SA and AFR people as raw fields, then four more whom the preset must leave out.

    The eid is the person's row number plus a million. Cases have events up to 4.9 years after baseline,
    and some controls have one after 5. Some people die or are lost, after their last event and after 5 years.
    """
    rng, kept = np.random.default_rng(seed), len(people)
    people = pd.concat([people, people[:4]], ignore_index=True)
    n, group = len(people), people["population"]
    visit = pd.Timestamp("2006-04-01") + pd.to_timedelta(rng.integers(1500, size=n), "D")
    albumin = rng.lognormal(1.8, 1.3, n).round(1)
    ethnic = [rng.choice(list(coding), n) for coding in (SOUTH_ASIAN, AFRICAN)]
    fields = {
        (31, 0): people["sex"].astype(int),
        (53, 0): visit.strftime("%Y-%m-%d"),
        (2443, 0): 1,
        (2976, 0): people["age_at_diagnosis"].add(1e-9).astype(int),
        (21000, 0): np.select([group == "SA", group == "AFR"], ethnic, "1001"),
        (21003, 0): people["age"].astype(int),
        (22006, 0): np.where(group == "WB", "1", ""),
        **{(22009, number): people[name].round(5) for number, name in enumerate(PCS, start=1)},
        (30500, 0): np.where(albumin < 6.7, np.nan, albumin),
        (30505, 0): np.where(albumin < 6.7, "<6.7", ""),
        (30510, 0): rng.lognormal(9, 0.5, n).astype(int),
        (30700, 0): (people["creatinine"] * UMOL_PER_MG_DL).round(1),
    }
    last_event = np.full(n, 1900)
    for outcome, field in EVENTS.items():
        is_case = people[outcome] == 1
        days = np.where(is_case, rng.integers(-3000, 1790, n), rng.integers(1900, 4000, n))
        dates = (visit + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
        fields[field, 0] = np.where(is_case | (rng.random(n) < 0.03), dates, "")
        last_event = np.maximum(last_event, np.where(fields[field, 0] == "", 0, days))
    left = visit + pd.to_timedelta(last_event + rng.integers(2500, size=n), "D")
    fate = rng.choice([DEATH, LOST, 0], n, p=[0.15, 0.01, 0.84])
    fields |= {(f, 0): np.where(fate == f, left.strftime("%Y-%m-%d"), "") for f in (DEATH, LOST)}
    raw = pd.DataFrame(
        {_column_name(*key, style): values for key, values in fields.items()}
    ).astype("str")
    for row, field, code in [
        (0, 2443, "0"),
        (1, 2976, "-1"),
        (2, 2976, "22"),
        (3, 21000, "5"),
        (3, 22006, ""),
    ]:
        raw.loc[kept + row, _column_name(field, 0, style)] = code
    if labels:
        raw = raw.replace(
            {_column_name(field, 0, style): coding for field, coding in LABELS.items()}
        )
    raw.insert(
        0,
        {"r": "f.eid", "rap-prefixed": "participant.eid"}.get(style, "eid"),
        1_000_000 + np.arange(n),
    )
    return raw


def write_examples(out: Path, seed: int) -> list[str]:
    """A cohort, new people without outcomes, and the cohort again as a UK Biobank extract with its scores."""
    simulator, rng = Simulator(seed), np.random.default_rng([seed, 4])
    sizes = {"WB": 6000, "SA": 1500, "AFR": 1000}
    people, new = (
        pd.concat(
            [simulator.draw(simulator.populations[g], n // share, rng) for g, n in sizes.items()],
            ignore_index=True,
        )
        for share in (1, 50)
    )
    columns = ["population", *simulator.scores, *PCS, "sex", "age_at_diagnosis", "duration"]

    def as_typed(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
        table = table.round(4).assign(sex=table["sex"].map({1: "M", 0: "F"}))
        return table.set_axis([f"{prefix}{row:05d}" for row in table.index]).reset_index(names="id")

    files = {
        "simulated_cohort.csv": as_typed(
            people[[*columns, "mi", "low_egfr"]].astype({"mi": int, "low_egfr": "Int64"}), "SIM"
        ),
        "simulated_new_people.csv": as_typed(new[columns], "NEW"),
        "simulated_ukb.csv": ukb_extract(people, seed=seed),
        "simulated_scores.csv": people[simulator.scores]
        .round(4)
        .set_axis(people.index + 1_000_000)
        .reset_index(names="IID"),
    }
    with staged(out) as stage:
        for name, table in files.items():
            table.to_csv(stage / name, index=False)
    return list(files)
