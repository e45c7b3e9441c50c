"""Out-of-sample predictions for one cell of a study: a training population, a test population, an outcome."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mccprs.arrays import Floats, Integers
from mccprs.cohorts.cohort import Sample
from mccprs.cohorts.parameters import Parameters
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.folds import stratified_splits
from mccprs.conformal.linear import standardised
from mccprs.conformal.logistic import with_intercept
from mccprs.conformal.pvalues import leave_out_p_values
from mccprs.conformal.weighted import Weighted, density_ratio, weighted_p_values
from mccprs.errors import InputError

KEYS = ["train", "test", "outcome"]
FEWEST_TO_TRAIN = 10


@dataclass(frozen=True)
class Cell:
    """`score` is the base model's mean decision value; `p` holds (n, 2) p-values for each method."""

    train: str
    test: str
    outcome: str
    sample: Sample
    score: Floats
    p: dict[str, Floats]
    weighted: Weighted | None = None

    @property
    def y(self) -> Integers:
        return self.sample.y

    @property
    def key(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in KEYS}

    def take(self, rows: Any) -> Self:
        p = {method: values[rows] for method, values in self.p.items()}
        return replace(
            self, sample=self.sample.take(rows), score=self.score[rows], p=p, weighted=None
        )

    def design(self) -> Floats:
        """An intercept and the standardised predictors, gaps filled, for the paper's refit."""
        return with_intercept(standardised(self.sample.X.to_numpy()))


def fit_model(sample: Sample, parameters: Parameters) -> MCCPClassifier:
    """The study's model, fitted on one sample."""
    base = ElasticNetLogistic(parameters.penalty, parameters.l1_ratio, random_state=parameters.seed)
    model = MCCPClassifier(base, parameters.folds, parameters.combine, parameters.seed)
    if sample.family is not None:
        families = min(len(np.unique(sample.family[sample.y == label])) for label in (0, 1))
        if families < 3:
            raise InputError(
                f"The training cases or controls come from only {families} families. Check the family column."
            )
    return model.fit(sample.X.to_numpy(), sample.y, sample.family)


def _predict(
    model: MCCPClassifier, source: Sample, sample: Sample
) -> tuple[Floats, dict[str, Floats], Weighted]:
    """Scores, and the p-values of the three methods that use none of `sample`'s outcomes."""
    X = sample.X.to_numpy()
    scores = model.fold_scores(X)
    weighted = weighted_p_values(model, X, *density_ratio(source.X, X))
    p = {
        "published": model.p_from_scores(scores),
        "recentred": model.recentred(X).p_from_scores(scores),
        "weighted": weighted.p,
    }
    return scores.mean(axis=0), p, weighted


def _transfer(
    model: MCCPClassifier, source: Sample, sample: Sample
) -> tuple[Floats, dict[str, Floats], Weighted | None]:
    score, p, weighted = _predict(model, source, sample)
    return score, p | {"local": leave_out_p_values(score, sample.y, sample.family)}, weighted


def _cross_fit(
    sample: Sample, parameters: Parameters
) -> tuple[Floats, dict[str, Floats], Weighted | None]:
    """Score a population with models and calibrations from the rest of it, which are local already."""
    splits = stratified_splits(sample.y, parameters.folds, parameters.seed, sample.family)
    pairs = [
        (sample.take(rows), sample.take(held_out)) for rows, held_out in splits if len(held_out)
    ]
    parts = [_predict(fit_model(rest, parameters), rest, fold) for rest, fold in pairs]
    order = np.argsort(np.concatenate([held_out for _, held_out in splits]))
    p = {
        method: np.concatenate([part[1][method] for part in parts])[order] for method in parts[0][1]
    }
    return np.concatenate([part[0] for part in parts])[order], p | {"local": p["published"]}, None


def fit_and_predict(
    train: str, outcome: str, source: Sample, tests: dict[str, Sample], parameters: Parameters
) -> tuple[MCCPClassifier, list[Cell]]:
    """Fit once on `source`, and score every test population."""
    model = fit_model(source, parameters)
    cells = []
    for test, sample in tests.items():
        predictions = (
            _cross_fit(sample, parameters) if test == train else _transfer(model, source, sample)
        )
        cells.append(Cell(train, test, outcome, sample, *predictions))
    return model, cells
