"""The part of `mccprs init` that pairs follow-up times with outcomes."""

import re
from dataclasses import dataclass

from mccprs.cohorts.time_names import event_name, runs_to
from mccprs.reading.joining import locate
from mccprs.reading.table import Table, column_key
from mccprs.reading.values import Column

Roles = dict[str, list[str]]


@dataclass
class Timing:
    """The study's `time` and `competing`, and the times that could not be paired."""

    time: dict[str, str]
    competing: dict[str, str]
    unpaired: list[str]


def _times(roles: Roles, statuses: list[str]) -> dict[str, str]:
    """Each column that is named like a follow-up time, and the event that it runs to."""
    names = [name for role in ("unused", "covariates", "scores") for name in roles.get(role, [])]
    times = {name: event for name in names if (event := runs_to(name, statuses)) is not None}
    # Beside a bare `event`, and with no word of a diagnosis, `duration` is the survival tools' name.
    diagnosed = any(re.search("diab|diagnos|dx|onset", column_key(name)) for name in names)
    if not diagnosed and not times and "" in map(event_name, statuses):
        return {name: "" for name in names if column_key(name) == "duration"}
    return times


def _status_of(event: str, statuses: list[str], plain: list[str]) -> str | None:
    """A time that names no event goes with a status that names none, or else with the only outcome."""
    named = [name for name in statuses if event_name(name) == event]
    if not event and not named:
        named = plain or [name for name in statuses if event_name(name) == "death"]
    return named[0] if len(named) == 1 else None


def _is_everyones(tables: list[Table], name: str) -> bool:
    """`hypertension_years`, or a time to an event alone, is 0 or blank for those without it."""
    table, own = next(pair for pair in zip(tables, locate(tables, [name]), strict=True) if pair[1])
    sample = next(chunk for chunk in table.chunks([own[name]]) if len(chunk))
    return bool((Column(sample.iloc[:, 0], "").words().fillna("0") != "0").mean() > 0.7)


def guess_timing(tables: list[Table], roles: Roles, pair: bool) -> Timing:
    """Also takes the times and a competing death out of `roles`, and makes a paired status an outcome."""
    # In a column such as `censored`, 1 may well mean no event.
    flags = [name for name in roles.get("outcomes", []) if re.search("cens|cnsr", column_key(name))]
    plain = [name for name in roles.get("outcomes", []) if name not in flags]
    statuses = plain + roles.get("unclear", [])
    times = _times(roles, statuses)
    if not times:
        return Timing({}, {}, [])
    time: dict[str, str] = {}
    for name, event in sorted(times.items(), key=lambda item: not item[1]):
        status = _status_of(event, statuses, plain)
        alone = list(times.values()).count(event) == 1
        if pair and status and status not in time and alone and _is_everyones(tables, name):
            time[status] = name
    deaths = [name for name in plain if event_name(name) == "death"]
    competing = {
        name: deaths[0]
        for name in time
        if len(deaths) == 1 and name in plain and name not in deaths
    }
    taken = {*times, *flags, *competing.values(), *time}
    outcomes = [name for name in statuses if name in time or (name in plain and name not in taken)]
    for role, names in roles.items():
        roles[role] = [name for name in names if name not in taken]
    roles["outcomes"] = outcomes
    roles["unclear"] = roles.get("unclear", []) + flags
    return Timing(time, competing, [name for name in times if name not in time.values()])
