"""A study's outcomes that take time: each person's status at the horizon, and their weight."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mccprs.cohorts.datasets.ukb_dates import TIMES
from mccprs.cohorts.doubts import refuse_codes
from mccprs.cohorts.study import Study
from mccprs.cohorts.time_names import named_units
from mccprs.conformal.censoring import HorizonTooFar, outcome_at
from mccprs.errors import InputError, listing
from mccprs.reading.values import NO_ANSWER, STATUS, Column, text, word

# A smaller population that does not reach the horizon is left out, and does not hold up the others.
FEWEST_TO_INSIST = 50
# Written as numbers, dates are all large and close together: 2015, Excel's 42000 or 20150630.
EARLIEST_DATE = 1900
DATE_OR_DURATION = r".*(\d[-/:]\d|\d\.\d+\.\d|\d\W*[a-df-zA-DF-Z]|[a-zA-Z]{3}\W*\d).*"
# Round horizons, in years, months or days.
ROUND_HORIZONS = (1, 2, 3, 5, 10, 12, 24, 36, 60, 120, 180, 365, 730, 1095, 1825, 3650)


class HorizonNeeded(InputError):
    """The study has no horizon. `proposed` is one that its data support, or 0."""

    proposed = 0.0


def _times(study: Study, name: str, column: Column, status: pd.Series) -> pd.Series:
    advice = "Give the time from entry to the event, or to the end of follow-up, as a plain number in one unit."
    try:
        time = column.numbers()
    except InputError:
        if (dated := column.words().str.fullmatch(DATE_OR_DURATION)).any():
            raise column.error(f"is a date, or a duration with units. {advice}", dated) from None
        raise
    if (status == 1).any() and time.min() > max(EARLIEST_DATE, time.max() / 2):
        raise column.error(f"looks like a date. {advice}", time.notna())
    if (time < 0).any():
        advice = f"Leave out people whose event came before they entered, or write `missing: {{{name}: [CODE]}}`."
        raise column.error(f"is a negative time. {advice}", time < 0)
    if name not in TIMES.values():
        refuse_codes(study, name, column, time)
    return time


def _status(study: Study, name: str, column: Column) -> pd.Series:
    return column.case_status(study.values_for("case", name), study.values_for("control", name))


def _events(study: Study, outcome: str, columns: dict[str, Column]) -> pd.Series:
    """0 censored, 1 the outcome, 2 competing. Where both happened, the outcome came first."""
    column, rival = columns[outcome], study.competing.get(outcome)
    case, control = (study.values_for(key, outcome) for key in ("case", "control"))
    words = column.words(keep=[*case, *control])
    if isinstance(rival, tuple):
        if both := set(map(word, rival)) & set(map(word, case)):
            raise column.error(f"{listing(sorted(both))} is under both `case` and `competing`.")
        others = replace(column, missing_codes=[*column.missing_codes, *rival])
        competing = column.words(keep=rival).isin(list(map(word, rival)))
        return _status(study, outcome, others).mask(competing, 2)
    values = set(words.replace(STATUS).dropna()) - NO_ANSWER
    if rival is None and len(values) > 2 and len(values - set(map(word, case))) > 1:
        raise column.error(
            f"of {listing(sorted(values), 6)}, which is the outcome, which is censored, and which is a competing "
            f"event? Say so in the study file, as in `case: {{{outcome}: 1}}`, `control: {{{outcome}: 0}}` for the "
            f"censored, and `competing: {{{outcome}: [2]}}`, or `competing: {{{outcome}: []}}` if none competes."
        )
    status = _status(study, outcome, column)
    if rival is None:
        return status
    competing = _status(study, rival, columns[rival])
    if (lone := competing.isna() & (status == 0)).any():
        raise columns[rival].error(
            f"is missing, so it is not known why follow-up for {outcome!r} ended.", lone
        )
    return status.mask((status == 0) & (competing == 1), 2)


def read_follow_up(
    study: Study, outcome: str, columns: dict[str, Column]
) -> tuple[pd.DataFrame, str]:
    """`time` and `event`, of which both are known or neither is, and how the status was read."""
    name, event = study.time[outcome], _events(study, outcome, columns)
    time = _times(study, name, columns[name], event)
    if (lone := time.notna() & event.isna()).any():
        raise columns[name].error(
            f"is a time without a status in {outcome!r}. Give both, or neither.", lone
        )
    if (lone := time.isna() & event.notna()).any():
        raise columns[outcome].error(
            f"is a status without a time in {name!r}. Give both, or neither.", lone
        )
    typed, rival = text(columns[outcome].values), study.competing.get(outcome)
    meanings = {"event": event == 1, "no event": event.isin([0, 2]), "missing": event.isna()}
    if isinstance(rival, tuple):
        meanings |= {"no event": event == 0, "competing": event == 2}
    coding = [
        f"{meaning} {listing(sorted(typed[rows].unique()))}"
        for meaning, rows in meanings.items()
        if rows.any()
    ]
    coding.append(f"time {name!r}")
    if isinstance(rival, str):
        coding.append(f"competing {rival!r}")
    return pd.DataFrame({"time": time.to_numpy(), "event": event.to_numpy()}), "; ".join(coding)


def _groups(
    follow_up: dict[str, pd.DataFrame], population: pd.Series
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for outcome, everyone in follow_up.items():
        for name, people in everyone.dropna().groupby(population):
            yield outcome, str(name), people


def _shortest_reach(
    study: Study, follow_up: dict[str, pd.DataFrame], population: pd.Series, horizon: float
) -> tuple[float, str]:
    """The largest horizon up to this one that every outcome and population supports, and why no more."""
    reaches = [(horizon, "")]
    for outcome, name, people in _groups(follow_up, population):
        if len(people) >= FEWEST_TO_INSIST or name in study.train:
            try:
                outcome_at(people["time"], people["event"], horizon)
            except HorizonTooFar as error:
                reaches.append((error.largest, f"{outcome!r} in {name}: {error}"))
    return min(reaches)


def _horizon_needed(
    study: Study, follow_up: dict[str, pd.DataFrame], population: pd.Series
) -> HorizonNeeded:
    """Proposes a round horizon that half of those without an event were followed beyond."""
    everyone = pd.concat(follow_up.values())
    usual = everyone["time"][everyone["event"] == 0].median()
    usual = everyone["time"].median() if np.isnan(usual) else usual
    reach = _shortest_reach(study, follow_up, population, usual)[0] if usual > 0 else 0
    proposed = max((one for one in ROUND_HORIZONS if one <= reach), default=reach)
    advice = f" The data support `horizon: {proposed:g}`." if proposed else ""
    error = HorizonNeeded(f"A study with `time` needs a `horizon`, in the same unit.{advice}")
    error.proposed = float(f"{proposed:g}")
    return error


def at_horizon(
    study: Study, follow_up: dict[str, pd.DataFrame], population: pd.Series, censoring: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Each outcome's follow-up, with `y` and `weight`. `y` is missing for anyone censored by the horizon."""
    if not follow_up:
        return {}
    times = [study.time[outcome] for outcome in follow_up]
    if len(named_units(times)) > 1:
        raise InputError(
            f"By their names, {listing(times)} differ in unit. One horizon needs one unit."
        )
    if study.horizon is None:
        raise _horizon_needed(study, follow_up, population)
    results = {outcome: one.assign(y=np.nan, weight=0.0) for outcome, one in follow_up.items()}
    for outcome, _, people in _groups(follow_up, population):
        covariates = censoring.loc[people.index] if censoring.shape[1] else None
        try:
            y, weight = outcome_at(people["time"], people["event"], study.horizon, covariates)
        except HorizonTooFar:
            if reason := _shortest_reach(study, follow_up, population, study.horizon)[1]:
                raise InputError(
                    f"{reason} Lower `horizon`, or take that population out of `train` and `test`."
                ) from None
            continue
        results[outcome].loc[people.index, ["y", "weight"]] = np.column_stack(
            [np.where(weight > 0, y, np.nan), weight]
        )
    return results
