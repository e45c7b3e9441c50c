"""Follow-up for simulated people, so that the truth is known even for those who were censored.

Each person has three constant hazards: of the outcome, of death from something else, and of censoring.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from mccprs.arrays import Floats

HORIZON = 10
# Deaths from other causes: the yearly hazard at 65, and the years in which it doubles. Both are assumed.
DEATH_RATE, DOUBLING = 0.025, 8


def _incidence(hazard: Floats, others: Floats) -> Floats:
    """The chance that this event comes first, and by the horizon."""
    total = hazard + others
    return hazard / total * -np.expm1(-total * HORIZON)


def follow(
    people: pd.DataFrame,
    rng: np.random.Generator,
    censored: float,
    competing: bool = False,
    loss_per_decade: float = 1.0,
) -> pd.DataFrame:
    """The same people, followed for up to fifteen years for a first heart attack.

    A study would see `time`, `mi` and `died`, or the code `event` that `outcome_at` takes. `true_mi`
    says who had one within ten years, seen or not, and `true_risk_mi` becomes the chance of that.

    Parameters
    ----------
    people
        From `Simulator.draw`. Their `true_risk_mi` is taken as the ten-year risk if nobody died.
    rng
        The source of the times.
    censored
        The expected share who are censored within ten years, from 0 to under 1.
    competing
        Whether people also die of other causes, the old sooner.
    loss_per_decade
        The factor on the hazard of censoring for each ten years of age. At 1, censoring is independent.
    """
    if not 0 <= censored < 1:
        raise ValueError(f"censored is a share from 0 to under 1, not {censored!r}.")
    years_over_65 = people["age"].to_numpy() - 65
    outcome = -np.log1p(-people["true_risk_mi"].to_numpy()) / HORIZON
    death = (DEATH_RATE if competing else 0) * 2 ** (years_over_65 / DOUBLING)
    relative_loss = loss_per_decade ** (years_over_65 / 10)
    loss = relative_loss * brentq(
        lambda rate: _incidence(rate * relative_loss, outcome + death).mean() - censored, 0, 1e6
    )
    with np.errstate(divide="ignore"):
        waits = rng.exponential(size=(3, len(people))) / [loss, outcome, death]
    to_loss, to_outcome, to_death = waits
    ends = np.array([np.minimum(to_loss, 1.5 * HORIZON), to_outcome, to_death])
    event = ends.argmin(axis=0)
    return people.assign(
        time=ends.min(axis=0),
        event=event,
        mi=(event == 1).astype(int),
        died=(event == 2).astype(int),
        true_mi=(to_outcome <= np.minimum(to_death, HORIZON)).astype(int),
        true_risk_mi=_incidence(outcome, death),
    )
