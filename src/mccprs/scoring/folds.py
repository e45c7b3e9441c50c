"""A fitted scorer as the folds of a saved model, and back."""

import numpy as np

from mccprs.arrays import Booleans
from mccprs.conformal.linear import LinearScore
from mccprs.conformal.scorer import Scorer
from mccprs.scoring.model_file import Fold


def saved_folds(scorer: Scorer) -> list[Fold]:
    return [
        Fold(intercept=one.intercept_, coef=one.coef_.tolist(), fill=one.fill_.tolist())
        for one in scorer.estimators
    ]


def loaded_scorer(folds: list[Fold]) -> Scorer:
    return Scorer(
        [LinearScore(one.intercept, np.array(one.coef), np.array(one.fill)) for one in folds]
    )


def used_inputs(folds: list[Fold]) -> Booleans:
    """Which inputs the score depends on."""
    return np.any([fold.coef for fold in folds], axis=0)
