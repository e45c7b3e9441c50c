"""The American Diabetes Association's seven-question risk test, as the CDC scores it."""

import numpy as np
import pandas as pd

from mccprs.arrays import Integers
from mccprs.errors import InputError, listing

HIGH_RISK = 5
ANSWERS = ["male", "family_history", "hypertension", "inactive"]


def ada_points(people: pd.DataFrame) -> Integers:
    """Points from `age`, `bmi` and the 0 or 1 ANSWERS, with `gestational` and `asian` if present.

    An unknown answer earns no point. Age and BMI must be known.
    """
    age, bmi = people[["age", "bmi"]].to_numpy(float).T
    if unknown := int(np.isnan(age + bmi).sum()):
        raise InputError(f"The ADA test needs age and BMI, which {unknown} people lack.")
    optional = people.reindex(columns=["gestational", "asian"])
    answers = people[ANSWERS].join(optional).astype(float).fillna(0)
    if miscoded := [name for name in answers if not answers[name].isin([0, 1]).all()]:
        raise InputError(f"{listing(miscoded)} must be coded 1 for yes and 0 for no.")
    overweight = bmi >= np.where(answers.pop("asian"), 23, 25)
    graded = np.digitize(age, [40, 50, 60]) + overweight + np.digitize(bmi, [30, 40])
    return graded + answers.sum(axis="columns").to_numpy(dtype=int)
