"""Family labels as numbers."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mccprs.arrays import Integers


def family_codes(family: ArrayLike) -> Integers:
    """Families numbered from 0. A gap or a blank is a family of one.

    >>> family_codes(["b", None, "a", "b", ""])
    array([1, 2, 0, 1, 3])
    """
    labels = pd.Series(family)
    codes = pd.factorize(labels.mask(labels.isin([""])), sort=True)[0]
    alone = codes < 0
    codes[alone] = codes.max(initial=-1) + 1 + np.arange(alone.sum())
    return codes
