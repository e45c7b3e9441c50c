"""The participant flow: who was left out of the study, and where everyone else went for each model."""

from collections import Counter

import numpy as np
import pandas as pd

from mccprs.evaluation.study.plan import KEYS
from mccprs.evaluation.study.run import Run

# Everyone in a population goes under the first of these that fits them.
FATES = ("no_outcome", "censored", "related", "unused", "n_cases", "n_controls")


def exclusions(run: Run) -> pd.DataFrame:
    """The rows of the first file that never reached a population, by reason."""
    intake, counts = run.cohort.intake, Counter[str]()
    for reason, rows in intake.dropped.items():
        # The name of a file or a column can hold a folder, and so a user's name.
        if reason.removeprefix("not in ") in intake.rows:
            reason = "not in every data file"
        elif reason.startswith("no value for "):
            reason = "no given value"
        counts[reason] += rows
    return pd.DataFrame(list(counts.items()) or [("any reason", 0)], columns=["reason", "people"])


def flow(run: Run) -> pd.DataFrame:
    """For each model, a row for each population, which is under `test` whatever its part."""
    cohort, rows = run.cohort, []
    for (train, outcome), tests in run.plan.models.items():
        y = cohort.outcomes[outcome]
        recorded = cohort.follow_up[outcome]["time"] if outcome in cohort.follow_up else y
        unused = ~cohort.population.isin([train, *tests])
        fits = [recorded.isna(), y.isna(), cohort.related_to(train), unused, y == 1, y == 0]
        fate = np.select(fits, range(len(FATES)))
        for population in cohort.populations:
            counts = np.bincount(fate[cohort.population == population], minlength=len(FATES))
            rows.append([train, population, outcome, population in tests, counts.sum(), *counts])
    return pd.DataFrame(rows, columns=[*KEYS, "tested", "people", *FATES])
