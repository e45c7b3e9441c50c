"""A score or a risk that was made elsewhere, and is taken as it is."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logit

from mccprs.arrays import Floats

Kind = Literal["risk", "score"]

EDGE = 1e-4


def finite_log_odds(risk: Floats) -> Floats:
    """Log-odds, continued along their tangent within `EDGE` of 0 and 1, so that order is kept.

    >>> finite_log_odds(np.array([0, 1e-6, 0.5, 1])).round(2)
    array([-10.21, -10.2 ,   0.  ,  10.21])
    """
    inside = np.clip(risk, EDGE, 1 - EDGE)
    return logit(inside) + (risk - inside) / EDGE


@dataclass(frozen=True)
class GivenScore:
    kind: Kind
    column: int

    def decision_function(self, X: Floats) -> Floats:
        values = np.asarray(X, dtype=float)[:, self.column]
        if np.isnan(values).any():
            raise ValueError(f"A given {self.kind} is never imputed. Leave out those who lack it.")
        return finite_log_odds(values) if self.kind == "risk" else values
