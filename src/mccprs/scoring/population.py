"""One population's parts of a saved model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mccprs.conformal.calibrator import Calibrator, Combine
from mccprs.conformal.context import Basis, Usual
from mccprs.conformal.pvalues import Calibration
from mccprs.conformal.risk import RiskCurve
from mccprs.scoring.model_file import Group, Terms


def _basis(terms: Terms) -> Basis:
    return Basis(
        **{name: np.array(values, int if name == "bent" else float) for name, values in terms}
    )


@dataclass(frozen=True)
class Population:
    calibrator: Calibrator
    risk_curve: RiskCurve

    @classmethod
    def of(cls, group: Group, combine: Combine, trained_on: bool) -> Self:
        folds, start = [], 0
        for fold in group.calibration:
            y = np.repeat([0, 1], [len(fold.controls), len(fold.cases)])
            folds.append(
                Calibration.from_scores(fold.controls + fold.cases, y, start + np.arange(len(y)))
            )
            start += len(y)
        weights = np.concatenate([fold.weights for fold in group.calibration])
        sizes = np.sum([fold.sizes for fold in folds], axis=0)
        calibrator, curve = (
            Calibrator(
                tuple(folds),
                sizes,
                combine,
                weights if len(weights) else None,
                approximate=trained_on,
            ),
            RiskCurve(*group.risk or ()),
        )
        if along := group.along:
            usual = Usual(
                _basis(along.terms), np.array(along.mean), np.array(along.spread), along.informative
            )
            calibrator = replace(calibrator, usual=usual)
            if along.risk_terms:
                curve = replace(curve, basis=_basis(along.risk_terms), along=np.array(along.risk))
        return cls(calibrator, curve)
