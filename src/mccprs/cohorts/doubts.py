"""Stop at a value or a predictor that would change the answer and may not be meant.

Each error names the line of the study file that settles it.
"""

import numpy as np
import pandas as pd

from mccprs.arrays import Floats
from mccprs.cohorts.study import Study
from mccprs.cohorts.time_names import runs_to
from mccprs.errors import InputError
from mccprs.reading.codes import suspected_codes
from mccprs.reading.table import column_key
from mccprs.reading.values import Column

# An AUROC that no single honest predictor of a disease is expected to reach.
NEARLY_THE_OUTCOME = 0.96
# Enough of each class to know an AUROC to about 0.005.
MOST_COMPARED = 2000


def refuse_codes(study: Study, name: str, column: Column, numbers: pd.Series) -> None:
    codes = suspected_codes(numbers)
    if column_key(name) in ("sex", "gender") and set(numbers.dropna().unique()) == {0, 1, 2}:
        codes = [numbers.value_counts().idxmin()]
    real = pd.to_numeric(pd.Series(study.values_for("real", name)), errors="coerce").tolist()
    if doubtful := [code for code in codes if code not in real]:
        listed = f"{{{name}: [{', '.join(f'{code:.15g}' for code in doubtful)}]}}"
        raise column.error(
            f"may be a code and not a measurement. In the study file, write `missing: {listed}` "
            f"for a gap, or `real: {listed}` for a true value.",
            numbers.isin(doubtful),
        )


def refuse_follow_up_times(study: Study, columns: dict[str, Column]) -> None:
    """Follow-up is shorter for cases, but seldom by enough for `refuse_leaks` to notice."""
    for name in study.known_at_entry:
        suspect = name not in study.strong_predictors and runs_to(name, study.outcomes) is not None
        if suspect and columns[name].is_numeric() and columns[name].words().nunique() > 2:
            raise InputError(
                f"{name!r} is named like a follow-up time, which is not known when a prediction is made. "
                f"Take it out of the predictors and context, and write `time: {{OUTCOME: {name}}}` with a "
                f"`horizon`. If it was known at entry, write `strong_predictors: [{name}]`."
            )


def _separation(cases: Floats, controls: Floats) -> float:
    """The AUROC in its better direction, less an allowance for luck in a small sample."""
    cases, controls = cases[~np.isnan(cases)], np.sort(controls[~np.isnan(controls)])
    if not len(cases) or not len(controls):
        return 0.0
    below = controls.searchsorted(cases, "left") + controls.searchsorted(cases, "right")
    auroc = float(below.mean()) / (2 * len(controls))
    return max(auroc, 1 - auroc) - 0.5 / len(cases) - 0.5 / len(controls)


def gives_away(inputs: Floats, status: Floats) -> bool:
    """Whether one predictor's values, or its gaps, all but separate cases from controls.

    `inputs` has a column for a number, or one for each category.
    """
    classes = (np.flatnonzero(status == label) for label in (1, 0))
    cases, controls = (inputs[rows[:: len(rows) // MOST_COMPARED + 1]] for rows in classes)
    if inputs.shape[1] > 1:
        among_cases, among_controls = np.nansum(cases, axis=0), np.nansum(controls, axis=0)
        rates = (among_cases + 0.5) / (among_cases + among_controls + 1)
        cases, controls = cases @ rates, controls @ rates
    values = cases.ravel(), controls.ravel()
    gaps = [np.isnan(one).astype(float) for one in values]
    return max(_separation(*values), _separation(*gaps)) >= NEARLY_THE_OUTCOME


def refuse_leaks(
    study: Study, inputs: dict[str, pd.DataFrame], outcomes: pd.DataFrame, groups: list[pd.Series]
) -> None:
    """`inputs` holds each predictor's columns, and `groups` marks each set of people to look in."""
    for outcome in study.outcomes:
        statuses = [outcomes[outcome].where(members).to_numpy() for members in groups]
        for name in (name for name in inputs if name not in study.strong_predictors):
            if any(gives_away(inputs[name].to_numpy(), status) for status in statuses):
                raise InputError(
                    f"The predictor {name!r} nearly is the outcome {outcome!r}: its values or its "
                    f"gaps alone give an AUROC over {NEARLY_THE_OUTCOME}. Remove it if it defines "
                    "the outcome or was recorded later. If it is meant, write "
                    f"`strong_predictors: [{name}]` in the study file."
                )
