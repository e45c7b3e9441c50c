"""A fitted scorer as the folds of a saved model, and back."""

from typing import Any

import numpy as np

from mccprs.arrays import Booleans
from mccprs.conformal.given import GivenScore
from mccprs.conformal.linear import LinearScore
from mccprs.conformal.scorer import Scorer
from mccprs.conformal.trees import BoostedScore, Trees
from mccprs.errors import InputError
from mccprs.scoring.model_file import Fold, SavedTrees, checksum


def _saved(estimator: Any) -> Fold:
    linear, trees = estimator, None
    if grown := getattr(estimator, "trees_", None):
        linear = estimator.linear_
        trees = SavedTrees(
            library=grown.library,
            text=grown.text,
            sha256=checksum(grown.text),
            used=grown.used().tolist(),
        )
    return Fold(
        intercept=linear.intercept_,
        coef=linear.coef_.tolist(),
        fill=linear.fill_.tolist(),
        trees=trees,
        given=getattr(estimator, "kind", None),
    )


def saved_folds(scorer: Scorer) -> list[Fold]:
    return [_saved(estimator) for estimator in scorer.estimators]


def _loaded(fold: Fold) -> Any:
    if fold.given:
        return GivenScore(fold.given, int(np.argmax(fold.coef)))
    linear = LinearScore(fold.intercept, np.array(fold.coef), np.array(fold.fill))
    if fold.trees is None:
        return linear
    trees = Trees(fold.trees.library, fold.trees.text)
    try:
        readable = trees.used().tolist() == fold.trees.used
    except InputError:
        raise
    except Exception:  # The two libraries share no narrower class.
        readable = False
    if not readable:
        raise InputError(
            f"The model's trees are damaged, or need a newer {trees.library} than this one."
        )
    return BoostedScore(linear, trees)


def loaded_scorer(folds: list[Fold]) -> Scorer:
    return Scorer([_loaded(fold) for fold in folds])


def used_inputs(folds: list[Fold]) -> Booleans:
    """Which inputs the score depends on."""
    split_on = [fold.trees.used for fold in folds if fold.trees]
    return np.count_nonzero(np.vstack([[fold.coef for fold in folds], *split_on]), axis=0) > 0
