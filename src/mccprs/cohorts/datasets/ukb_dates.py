"""Events, deaths and follow-up, from the dates in a UK Biobank extract."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from mccprs.errors import InputError
from mccprs.reading.values import Column

EVENTS = {"mi": 42000, "stroke": 42006}
VISIT, DEATH, LOST = 53, 40000, 191
# Derived columns, named so that no column of the reader's own is likely to clash.
TIMES = {name: f"years to {name} ({field})" for name, field in EVENTS.items()}
DIED = f"died ({DEATH})"

# Data-coding 272's one pseudo-date, then the others of coding 819, which first occurrences use.
UNKNOWN_DATE = (
    "1900-01-01",
    "date is unknown",
    "1901-01-01",
    "1902-02-02",
    "1903-03-03",
    "1909-09-09",
    "2037-07-07",
)
# Recruitment ended in 2010, and the event fields were first released in late 2016.
ALWAYS_RECORDED_YEARS = 5
YEAR = 365.25


def _dates(column: Column) -> tuple[pd.Series, pd.Series]:
    """The dates, and where something is recorded without one."""
    words = column.words()
    unknown = words.str.startswith(UNKNOWN_DATE)
    dates = pd.to_datetime(words.mask(unknown).str[:10], format="%Y-%m-%d", errors="coerce")
    if (bad := dates.isna() & words.notna() & ~unknown).any():
        raise column.error("is not a date written as YYYY-MM-DD.", bad)
    return dates, unknown


@dataclass
class Timeline:
    """How a study reads the event dates.

    An event in `followed` is an outcome with a time. One in `counted` is 1 if it came within `years`.
    Any other is a predictor, so it is 1 only if it had happened by the first visit.
    """

    followed: tuple[str, ...] = ()
    counted: tuple[str, ...] = ()
    years: float = 0
    incident_only: bool = False
    records_end: date | None = None

    # The latest that any chunk has shown.
    last_visit: pd.Timestamp = pd.Timestamp.min
    last_record: pd.Timestamp = pd.Timestamp.min

    def columns(self, fields: dict[int, Column]) -> dict[str, pd.Series]:
        """A blank date means that nothing happened. Someone who cannot be placed in time is missing."""
        visit = _dates(fields[VISIT])[0]
        days, undated = {}, {}
        for field in {*EVENTS.values(), DEATH, LOST} & set(fields):
            dates, undated[field] = _dates(fields[field])
            days[field] = (dates - visit).dt.days
            self.last_record = max(self.last_record, dates.max())
        self.last_visit = max(self.last_visit, visit.max())

        # With no stated end, records are trusted to just past the horizon.
        end = pd.Series(self.years * YEAR + 1, visit.index)
        if self.records_end:
            end = (pd.Timestamp(self.records_end) - visit).dt.days
        never = pd.Series(float("nan"), visit.index)
        left = pd.concat([end, days.get(DEATH), days.get(LOST)], axis="columns").min(axis="columns")
        death = days.get(DEATH, never)
        derived = {DIED: (death <= left).astype(float)}
        for name in (name for name, field in EVENTS.items() if field in days):
            # An event that was recorded after a death happened by then.
            event = days[EVENTS[name]].clip(upper=death)
            unknown = undated[EVENTS[name]] | visit.isna()
            if name in self.followed + self.counted:
                unknown |= self.incident_only & (event <= 0)
            if name in self.followed:
                unknown |= undated.get(DEATH, False) | undated.get(LOST, False)
                happened = event <= left.clip(lower=0)
                time = event.where(happened, left).clip(lower=0) / YEAR
                derived[TIMES[name]] = time.mask(unknown)
            else:
                happened = event <= (self.years * YEAR if name in self.counted else 0)
            derived[name] = happened.astype(float).mask(unknown)
        return derived

    def refuse_unrecorded_years(self, file: str) -> None:
        """Once the whole extract is read: years that its records do not reach would look free of events."""
        if self.records_end or not self.followed or self.years <= ALWAYS_RECORDED_YEARS:
            return
        if self.last_record.toordinal() - self.last_visit.toordinal() < self.years * YEAR:
            raise InputError(
                f"{file} has no event or death as late as {self.years:g} years after its last first visit, "
                "so not everyone was followed that long. In the study file, state the date to which your "
                "hospital records are complete, as in `records_end: YYYY-MM-DD`."
            )

    def remarks(self, fields: set[int]) -> list[str]:
        """What the reader should know of the events, given the fields that the extract has."""
        if not self.followed:
            return []
        earlier = "left out" if self.incident_only else "a case, unless `incident_only: true`"
        lines = [f"{', '.join(self.followed)}: anyone with an event before baseline is {earlier}"]
        lacking = {
            LOST: "anyone lost to follow-up counts as followed",
            DEATH: "deaths are not shown as competing events",
        }
        return lines + [
            f"The extract lacks field {field}, so {effect}"
            for field, effect in lacking.items()
            if field not in fields
        ]
