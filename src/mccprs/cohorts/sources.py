"""Gather a study's columns, and account for every row that is left out."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from mccprs.cohorts.datasets.ukb import EXCLUDED, UkbTable
from mccprs.cohorts.datasets.ukb_dates import EVENTS, Timeline
from mccprs.cohorts.study import Study
from mccprs.cohorts.withdrawals import withdrawn
from mccprs.errors import InputError
from mccprs.reading.formats import open_tables
from mccprs.reading.joining import Rows, locate, no_shared_id, refuse_near_misses
from mccprs.reading.table import LoadedTable, Table
from mccprs.reading.values import Column, text


@dataclass
class Intake:
    """`dropped` counts the first file's rows by reason; `unmatched`, other files' rows that it lacks."""

    rows: dict[str, int] = field(default_factory=dict)
    dropped: dict[str, int] = field(default_factory=dict)
    unmatched: dict[str, int] = field(default_factory=dict)
    codings: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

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


def _timeline(study: Study) -> Timeline:
    followed = tuple(name for name in EVENTS if name in study.time and name in study.outcomes)
    counted = tuple(name for name in EVENTS if name not in followed + study.known_at_entry)
    years = study.horizon if followed and study.horizon else study.follow_up_years
    return Timeline(followed, counted, years, study.incident_only, study.records_end)


def _tables(study: Study, frame: pd.DataFrame | None) -> list[Table]:
    if frame is not None:
        tables = [_frame_table(frame, study.id)]
    elif study.source == "simulator":
        from mccprs.cohorts.simulator import Simulator

        tables = [LoadedTable(Path("simulator"), Simulator(study.seed).cohorts())]
    elif study.source == "nhanes":
        from mccprs.cohorts.datasets.nhanes import diabetes_cohort

        tables = [LoadedTable(Path("NHANES"), diabetes_cohort(study.columns))]
    elif study.data:
        tables = open_tables([Path(name) for name in study.data], study.id)
    else:
        raise InputError(
            "The study has no `data`. Name the cohort file there, as in `data: cohort.csv`, or "
            "in Python call `load_cohort(study, data=frame)`."
        )
    if study.source == "ukb":
        tables[0] = UkbTable(tables[0], _timeline(study))
    return tables


def gather(study: Study, frame: pd.DataFrame | None = None) -> tuple[dict[str, Column], Intake]:
    """Each of the study's columns, for the people who are in every file, in order of ID."""
    tables = _tables(study, frame)
    names = [*study.columns, EXCLUDED] if study.source == "ukb" else study.columns
    wanted = locate(tables, names)
    files = [
        Rows.read(table, study.id, own, study.missing)
        for table, own in zip(tables, wanted, strict=True)
    ]
    first, ids = files[0], files[0].ids
    intake = Intake({rows.file: rows.total for rows in files}, dict(first.dropped))
    if study.withdrawn:
        # Reported even when it is nobody, which may mean a list for another application.
        intake.dropped["withdrawn"] = 0
        ids = ids[intake.drop("withdrawn", withdrawn(Path(study.withdrawn), study.id, ids))]
    if isinstance(tables[0], UkbTable):
        intake.remarks = tables[0].remarks(study.outcomes)
        reasons = text(first.columns[EXCLUDED].values)
        for reason in sorted(set(reasons.unique()) - {""}):
            ids = ids[intake.drop(reason, reasons[ids.index] == reason)]
    for other in files[1:]:
        refuse_near_misses(first.ids, first.file, other)
        shared = other.has(first.ids)
        if not shared.any():
            raise no_shared_id(first.ids, first.file, other)
        intake.unmatched[other.file] = other.total - int(shared.sum())
        ids = ids[intake.drop(f"not in {other.file}", ~shared[ids.index])]
    if ids.empty:
        raise InputError(f"{first.file}: nobody is left. Rows dropped: {intake.dropped}.")
    ids = ids.sort_values()
    return {name: column for rows in files for name, column in rows.for_ids(ids).items()}, intake
