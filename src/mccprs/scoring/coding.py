"""Refuse a predictor that another site codes differently, but let its people differ from the first site's.

A score may move by several SDs between populations, and a PC by any amount. Those are no fault.
"""

import numpy as np
import pandas as pd

from mccprs.arrays import Booleans
from mccprs.cohorts.cohort import Cohort, Sample
from mccprs.errors import InputError, listing
from mccprs.reading.predictors import RAREST_CATEGORY, Predictor, Role
from mccprs.reading.values import Column
from mccprs.scoring.model_file import Group, SavedModel

# By what factor populations can really differ in spread.
SPREAD: dict[Role, float] = {"score": 1.7, "covariate": 4, "pc": 30}
# In standard errors.
CHANCE = 2.6
ADVICE: dict[Role, str] = {
    "score": "Use the first site's variants, weights and scaling, with sums or averages as it did.",
    "covariate": "Convert it to the first site's unit.",
    "pc": "Project your people on the first site's PCs.",
}


def refuse_other_codes(known: Predictor, pair: tuple[float, float] | None, column: Column) -> None:
    """`pair` holds a number's two values, if it had only two."""
    way_out = "Recode the column as the first site did, or list a gap under `missing:`."
    if known.categories is not None:
        words = column.words()
        strange = words[known.encode(column).iloc[:, 0].isna()].value_counts()
        # The first site, too, read a rare category as a gap.
        if (strange >= RAREST_CATEGORY).any() or strange.sum() > 0.2 * words.count():
            raise column.error(
                f"the model knows {listing(known.categories, 10)}, not {listing(strange.index)}. {way_out}"
            )
        return
    wanted = "numbers" if pair is None else f"{pair[0]:g} and {pair[1]:g}"
    if not column.is_numeric():
        raise column.error(
            f"the model knows {wanted}, not {listing(column.words().dropna().unique())}. {way_out}"
        )
    if pair and (strange := ~column.numbers().isin([*pair, np.nan])).any():
        raise column.error(f"is new to the model, which knows {wanted}. {way_out}", strange)


def _rescaled(values: pd.Series, role: Role, group: Group, at: int) -> bool:
    """Whether these values cannot be on the scale of one of the first site's populations."""
    mean, sd, own_mean, own_sd = group.mean[at], group.sd[at], values.mean(), values.std()
    if role != "pc" and values.between(group.low[at], group.high[at]).mean() < 0.5:
        return True
    fewest = min(len(values), sum(len(one.controls + one.cases) for one in group.calibration))
    with np.errstate(divide="ignore", invalid="ignore"):
        spread, size = np.abs(
            np.log([own_sd / sd, np.hypot(own_mean, own_sd) / np.hypot(mean, sd)])
        )
    beyond = spread - CHANCE / np.sqrt(2 * fewest) > np.log(SPREAD[role])
    if role != "covariate":
        return bool(beyond)
    # A narrow range of ages is real. Another unit multiplies the values along with their spread.
    apart = abs(own_mean - mean) > 2 * max(sd, own_sd) and min(spread, size) > np.log(1.8)
    same_way = (own_sd > sd) == (abs(own_mean) > abs(mean))
    return bool(own_sd > 0 and ((beyond and size > np.log(SPREAD[role])) or (apart and same_way)))


def _reversed(saved: SavedModel, samples: list[Sample]) -> Booleans:
    """Which inputs are higher in cases at one site and lower at the other, beyond chance at both."""
    total, variance = np.zeros((2, len(saved.inputs)))
    for sample in samples:
        X, y = sample.X, sample.y
        centred = ((X - X.mean()) / X.std()).fillna(0).to_numpy()
        total += y @ centred
        variance += (y.var() if len(y) else 0) * (centred**2).sum(axis=0)
    home = saved.groups[saved.train]
    sizes = np.sum([[len(one.controls), len(one.cases)] for one in home.calibration], axis=0)
    clear = np.abs(home.case_gap) > 2 * np.array(home.sd) * np.sqrt((1 / sizes).sum())
    return clear & (np.sign(home.case_gap) * total < -CHANCE * np.sqrt(variance))


def refuse_other_scales(saved: SavedModel, cohort: Cohort, samples: list[Sample]) -> None:
    """A population's values must suit at least one of the model's populations."""
    backwards = _reversed(saved, samples)
    for own, known in zip(cohort.predictors, saved.predictors, strict=True):
        if known.categories or known.name in saved.two_values:
            continue
        at = saved.inputs.index(known.name)
        groups = [group for group in saved.groups.values() if group.sd[at] > 0]
        for population, values in cohort.X[own.name].dropna().groupby(cohort.population):
            # A risk has its unit already, and one that is too high should show as such.
            if (
                groups
                and known.role != "risk"
                and len(values) >= 10
                and all(_rescaled(values, known.role, g, at) for g in groups)
            ):
                raise InputError(
                    f"{own.name!r} is on another scale: in {population} its mean is {values.mean():.3g} and its SD "
                    f"{values.std():.3g}, where the model has {groups[0].mean[at]:.3g} and {groups[0].sd[at]:.3g}. "
                    f"{ADVICE[known.role]}"
                )
        if known.role in ("score", "risk") and backwards[at]:
            raise InputError(
                f"{own.name!r} looks reversed: cases differ from controls in the opposite way to the first "
                "site's. Check its sign and effect alleles, and which value of the outcome is the case."
            )
