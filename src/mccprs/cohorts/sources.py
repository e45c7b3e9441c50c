"""Gather a study's columns, and account for every row that is left out."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from mccprs.cohorts.datasets.ukb import EXCLUDED, UkbTable
from mccprs.cohorts.study import Study
from mccprs.errors import InputError, listing
from mccprs.reading.formats import open_tables, reading
from mccprs.reading.joining import Rows, locate, no_shared_id, refuse_near_misses
from mccprs.reading.table import LoadedTable, Table
from mccprs.reading.text import open_text
from mccprs.reading.values import Column, text

SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")


@dataclass
class Intake:
    """`dropped` counts the first file's rows by reason; `unmatched`, other files' rows that it lacks."""

    rows: dict[str, int] = field(default_factory=dict)
    dropped: dict[str, int] = field(default_factory=dict)
    unmatched: dict[str, int] = field(default_factory=dict)
    codings: dict[str, str] = field(default_factory=dict)

    def losses(self) -> list[str]:
        return [f"Dropped {rows:,} row(s): {reason}." for reason, rows in self.dropped.items()] + [
            f"Ignored {rows:,} row(s) of {name}: not in the first file."
            for name, rows in self.unmatched.items()
            if rows
        ]

    def drop(self, reason: str, unwanted: pd.Series) -> pd.Series:
        """Count the rows, and return the mask of those that stay."""
        if unwanted.any():
            self.dropped[reason] = int(unwanted.sum())
        return ~unwanted


def _frame_table(frame: pd.DataFrame, id_name: str) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise InputError("`data` must be a pandas DataFrame. Name files in the study file.")
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    table = LoadedTable(Path("The data frame"), frame.reset_index(levels) if levels else frame)
    if table.has(table.id_column(id_name)):
        return table
    return LoadedTable(table.path, table.frame.assign(**{id_name: frame.index.to_flat_index()}))


def _tables(study: Study, frame: pd.DataFrame | None) -> list[Table]:
    if frame is not None:
        tables = [_frame_table(frame, study.id)]
    elif study.source == "simulator":
        from mccprs.cohorts.simulator import Simulator

        tables = [LoadedTable(Path("simulator"), Simulator(study.seed).cohorts())]
    elif study.source == "nhanes":
        from mccprs.cohorts.datasets.nhanes import diabetes_cohort

        tables = [LoadedTable(Path("NHANES"), diabetes_cohort())]
    elif study.data:
        tables = open_tables([Path(name) for name in study.data], study.id)
    else:
        raise InputError(
            "The study has no `data`. Name the cohort file there, as in `data: cohort.csv`, or "
            "in Python call `load_cohort(study, data=frame)`."
        )
    if study.source == "ukb":
        tables[0] = UkbTable(tables[0], study.follow_up_years, study.incident_only)
    return tables


def _withdrawn(path: Path, known: pd.Series) -> pd.Series:
    """One ID on each line, or PLINK's family and ID. Any other line could hide someone, and is an error."""
    with reading(path), open_text(path) as file:
        lines = pd.Series([line.strip().strip(",;").strip("\"' ") for line in file], dtype="str")
    unknown = ~lines.isin(known)
    if (
        crowded := unknown & (lines.str.contains("[,;]") | (lines.str.split().str.len() > 2))
    ).any():
        raise InputError(
            f"{path.name} should hold one ID on each line, but has {listing(lines[crowded][:1])}."
        )
    return lines.mask(unknown, lines.str.replace(r"^\S+\s+", "", regex=True))


def gather(study: Study, frame: pd.DataFrame | None = None) -> tuple[dict[str, Column], Intake]:
    """Each of the study's columns, for the people who are in every file, in order of ID."""
    tables = _tables(study, frame)
    names = [name for name in (study.population, study.family) if name]
    names += [*study.predictors, *study.outcomes, *study.describe] + [EXCLUDED] * (
        study.source == "ukb"
    )
    wanted = locate(tables, names)
    files = [
        Rows.read(table, study.id, own, study.missing)
        for table, own in zip(tables, wanted, strict=True)
    ]
    first, intake = files[0], Intake({rows.file: len(rows.ids) for rows in files})
    ids = first.ids[intake.drop("no ID", first.ids == "")]
    ids = ids[intake.drop("a row of totals", ids.str.lower().isin(SUMMARY_ROWS))]
    if study.withdrawn:
        path = Path(study.withdrawn)
        withdrawn = Rows(path.name, _withdrawn(path, ids), {})
        refuse_near_misses(ids, first.file, withdrawn)
        # Reported even when it is nobody, which may mean a list for another application.
        intake.dropped["withdrawn"] = 0
        ids = ids[intake.drop("withdrawn", ids.isin(withdrawn.ids))]
    if study.source == "ukb":
        reasons = text(first.columns[EXCLUDED].values)
        for reason in sorted(set(reasons.unique()) - {""}):
            ids = ids[intake.drop(reason, reasons[ids.index] == reason)]
    for other in files[1:]:
        refuse_near_misses(first.ids, first.file, other)
        intake.unmatched[other.file] = int((~other.ids.isin(first.ids)).sum())
        if intake.unmatched[other.file] == len(other.ids):
            raise no_shared_id(first.ids, first.file, other)
        ids = ids[intake.drop(f"not in {other.file}", ~ids.isin(other.ids))]
    if ids.empty:
        raise InputError(f"{first.file}: nobody is left. Rows dropped: {intake.dropped}.")
    ids = ids.sort_values()
    return {name: column for rows in files for name, column in rows.for_ids(ids).items()}, intake
