"""A study's outcomes that take time: each person's status at the horizon, and their weight."""

import numpy as np
import pandas as pd

from mccprs.cohorts.doubts import refuse_codes
from mccprs.cohorts.study import Study
from mccprs.conformal.censoring import HorizonTooFar, outcome_at
from mccprs.errors import InputError
from mccprs.reading.values import Column

# A smaller population that does not reach the horizon is left out, and does not hold up the others.
FEWEST_TO_INSIST = 50


def read_follow_up(
    study: Study, outcome: str, status: pd.Series, columns: dict[str, Column]
) -> pd.DataFrame:
    """`time`, and `event`: 0 censored, 1 the outcome, 2 competing. Both are known, or neither is."""
    name = study.time[outcome]
    time = columns[name].numbers()
    if (time < 0).any():
        advice = f"Leave out people whose event came before they entered, or write `missing: {{{name}: [CODE]}}`."
        raise columns[name].error(f"is a negative time. {advice}", time < 0)
    refuse_codes(study, name, columns[name], time)
    if (lone := time.notna() & status.isna()).any():
        raise columns[name].error(
            f"is a time without a status in {outcome!r}. Give both, or neither.", lone
        )
    if (lone := time.isna() & status.notna()).any():
        raise columns[outcome].error(
            f"is a status without a time in {name!r}. Give both, or neither.", lone
        )
    if rival := study.competing.get(outcome):
        column = columns[rival]
        competing = column.case_status(
            study.values_for("case", rival), study.values_for("control", rival)
        )
        if (lone := competing.isna() & (status == 0)).any():
            raise column.error(
                f"is missing, so it is not known why follow-up for {outcome!r} ended.", lone
            )
        status = status.mask((status == 0) & (competing == 1), 2)
    return pd.DataFrame({"time": time.to_numpy(), "event": status.to_numpy()})


def at_horizon(
    study: Study,
    outcome: str,
    follow_up: pd.DataFrame,
    population: pd.Series,
    censoring: pd.DataFrame,
) -> pd.DataFrame:
    """`follow_up`, with `y` and `weight`. `y` is missing for anyone censored by the horizon."""
    if study.horizon is None:
        raise InputError(
            f"{outcome!r} has a `time`, so the study needs a horizon, as in `horizon: 10`."
        )
    result, too_far = follow_up.assign(y=np.nan, weight=0.0), []
    for name, people in follow_up.dropna().groupby(population):
        covariates = censoring.loc[people.index] if censoring.shape[1] else None
        try:
            y, weight = outcome_at(people["time"], people["event"], study.horizon, covariates)
        except HorizonTooFar as error:
            if len(people) >= FEWEST_TO_INSIST or name in study.train:
                too_far.append((error.largest, f"{outcome!r} in {name}: {error}"))
            continue
        result.loc[people.index, ["y", "weight"]] = np.column_stack(
            [np.where(weight > 0, y, np.nan), weight]
        )
    if too_far:
        raise InputError(
            f"{min(too_far)[1]} Lower `horizon`, or take that population out of `train` and `test`."
        )
    return result
