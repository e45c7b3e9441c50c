"""Estimated glomerular filtration rate (mL/min/1.73 m²) from blood creatinine in mg/dL."""

import numpy as np
from numpy.typing import ArrayLike

from mccprs.arrays import Floats

LOW_EGFR = 60.0
UMOL_PER_MG_DL = 88.4


def _creatinine_term(
    creatinine: ArrayLike, female: Floats, below: tuple[float, float], above: float
) -> Floats:
    """The two-piece power law that both equations share. `below` holds the female and male exponents."""
    ratio = np.asarray(creatinine, dtype=float) / (0.9 - 0.2 * female)
    return ratio ** np.where(ratio < 1, np.where(female == 1, *below), above)


def ckd_epi_2009(
    creatinine: ArrayLike, age: ArrayLike, female: ArrayLike, black: ArrayLike
) -> Floats:
    """Levey et al. 2009, with its race coefficient.

    Parameters
    ----------
    creatinine
        In blood, in mg/dL. Divide µmol/L by 88.4.
    age
        In years.
    female
        True or 1 for a woman.
    black
        True or 1 to apply the race coefficient.

    Examples
    --------
    >>> ckd_epi_2009(1.0, 50, female=False, black=[False, True]).round()
    array([ 87., 101.])
    """
    is_female = np.asarray(female, dtype=float)
    term = _creatinine_term(creatinine, is_female, (-0.329, -0.411), -1.209)
    years = np.asarray(age, dtype=float)
    return 141 * term * 0.993**years * 1.018**is_female * 1.159 ** np.asarray(black, dtype=float)


def ckd_epi_2021(creatinine: ArrayLike, age: ArrayLike, female: ArrayLike) -> Floats:
    """Inker et al. 2021, which has no race coefficient.

    Parameters
    ----------
    creatinine
        In blood, in mg/dL. Divide µmol/L by 88.4.
    age
        In years.
    female
        True or 1 for a woman.

    Examples
    --------
    >>> ckd_epi_2021(1.0, 50, female=[False, True]).round()
    array([92., 69.])
    """
    is_female = np.asarray(female, dtype=float)
    term = _creatinine_term(creatinine, is_female, (-0.241, -0.302), -1.200)
    return 142 * term * 0.9938 ** np.asarray(age, dtype=float) * 1.012**is_female


def kidney_columns(
    creatinine: ArrayLike, age: ArrayLike, female: ArrayLike, black: ArrayLike
) -> dict[str, Floats]:
    """Both eGFRs and the outcome that each defines, missing wherever creatinine is."""
    old, new = ckd_epi_2009(creatinine, age, female, black), ckd_epi_2021(creatinine, age, female)
    return {
        "egfr_2009": old,
        "egfr_2021": new,
        "low_egfr": np.where(np.isnan(old), np.nan, old < LOW_EGFR),
        "low_egfr_2021": np.where(np.isnan(new), np.nan, new < LOW_EGFR),
    }
