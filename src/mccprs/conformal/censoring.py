"""An outcome by a horizon, when some people were not followed that far."""

import numpy as np
from numpy.typing import ArrayLike

from mccprs.arrays import Floats, Integers
from mccprs.conformal.cox import fit_cox
from mccprs.conformal.linear import standardised

# A horizon needs this many people followed beyond it, none of whom stands for more than MOST_WEIGHT.
FEWEST_BEYOND, MOST_WEIGHT = 10, 20


class HorizonTooFar(ValueError):
    """Too few people were followed beyond the horizon to stand for those who were not."""

    largest = 0.0


def _checked(time: ArrayLike, event: ArrayLike, horizon: float) -> tuple[Floats, Integers]:
    times, events = np.asarray(time, dtype=float), np.asarray(event, dtype=float)
    if times.ndim != 1 or times.shape != events.shape or not len(times):
        raise ValueError("time and event need one value each for every person.")
    if (bad := ~(np.isfinite(times) & (times >= 0))).any():
        raise ValueError(f"{bad.sum()} times are negative or missing, such as {times[bad][0]:g}.")
    if (bad := ~np.isin(events, (0, 1, 2))).any():
        raise ValueError(
            f"event is 0 (censored), 1 (the outcome) or 2 (competing), not {events[bad][0]:g}."
        )
    if not 0 < horizon < np.inf:
        raise ValueError(f"The horizon must be above 0, not {horizon!r}.")
    return times, events.astype(int)


def _refuse_if_too_far(times: Floats, beyond: Integers, followed: Floats, horizon: float) -> None:
    """`beyond` counts those still followed after each time, and `followed` is the chance of being so."""
    thin = (followed < 1 / MOST_WEIGHT) | ((followed < 1) & (beyond < FEWEST_BEYOND))
    if not (thin & (times <= horizon)).any():
        return
    first, left = times[thin][0], beyond[times <= horizon][-1]
    unit = 10.0 ** (np.floor(np.log10(first or 1)) - 2)
    largest = (np.ceil(first / unit - 1e-9) - 1) * unit
    advice = (
        f"The largest that the data support is {largest:g}." if first else "The data support none."
    )
    error = HorizonTooFar(
        f"Only {left:,} people were followed beyond a horizon of {horizon:g}. {advice}"
    )
    error.largest = largest
    raise error


def outcome_at(
    time: ArrayLike, event: ArrayLike, horizon: float, covariates: ArrayLike | None = None
) -> tuple[Integers, Floats]:
    """Who had the outcome by the horizon, and the weight that makes up for those whom we lost sight of.

    Someone censored at or before the horizon has weight 0. Anyone else has one over their chance of
    being followed for long enough. That is right if censoring says nothing about the outcome, given
    any `covariates`. A competing event makes a control. Call this for each population on its own.

    Parameters
    ----------
    time
        (n,) time to the event, or to the end of follow-up.
    event
        (n,) 0 for censored, 1 for the outcome and 2 for a competing event.
    horizon
        In the unit of `time`. It is refused unless ten people, and a twentieth of those who could have
        been, were followed beyond it.
    covariates
        (n, k) numbers that censoring depends on, such as age. The chance of being followed then comes
        from a Cox model in place of the Kaplan-Meier curve, and weights are capped at 20.

    Examples
    --------
    >>> y, weight = outcome_at([1, 2, 3] + [9] * 10, [1, 0, 1] + [0] * 10, horizon=5)
    >>> y[:4].tolist(), weight[:4].round(3).tolist()
    ([1, 0, 1, 0], [1.0, 0.0, 1.091, 1.091])
    """
    time, event = _checked(time, event, horizon)
    # Everyone beyond the horizon is alike.
    ended = time <= horizon
    times, inverse = np.unique(time[ended], return_inverse=True)
    step = np.full(len(time), len(times))
    step[ended] = inverse
    lost = ended & (event == 0)
    beyond = len(time) - np.bincount(inverse, minlength=len(times)).cumsum()
    censored = np.bincount(step[lost], minlength=len(times))
    # An event leaves the risk set before a censoring at the same time.
    followed = np.cumprod(1 - censored / np.maximum(beyond + censored, 1))
    _refuse_if_too_far(times, beyond, followed, horizon)
    chance = np.r_[1, followed][step]
    if covariates is not None and lost.any():
        X = standardised(np.asarray(covariates, dtype=float).reshape(len(time), -1))
        order = 2.0 * step + lost
        fit = fit_cox(X, order, lost)
        hazard = fit.baseline[fit.times.searchsorted(order)] * np.exp(X @ fit.coef)
        chance = np.maximum(np.exp(-hazard), 1 / MOST_WEIGHT)
    return (ended & (event == 1)).astype(int), np.where(lost, 0, 1 / chance)
