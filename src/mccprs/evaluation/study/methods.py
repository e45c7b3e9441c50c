"""The register of methods: the ways to calibrate one fitted model for a test population."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mccprs.arrays import Floats
from mccprs.cohorts.cohort import Sample
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.conditional import calibrate_at_home, leave_out_along, lending_rows
from mccprs.conformal.context import Labelled
from mccprs.conformal.pvalues import leave_out_p_values
from mccprs.conformal.weighted import Weighted, density_ratio, weigh
from mccprs.evaluation.study.plan import Calibrated, design_of
from mccprs.evaluation.validity import BINOMIAL, NEW_PEOPLE


def lenders(model: MCCPClassifier, source: Sample) -> Labelled:
    """The training people, as a first guess at how scores follow the context."""
    rows, scores, y = lending_rows(model.calibrator_)
    assert source.context is not None
    return Labelled(scores, y, source.context[rows])


@dataclass(frozen=True)
class Scored:
    """People whom a model, fitted on `source`, has not seen. Every method starts from their scores.

    They are `at_home` if `source` is the rest of their own population, and so is local already.
    """

    model: MCCPClassifier
    source: Sample
    sample: Sample
    at_home: bool = False

    @cached_property
    def fold_scores(self) -> Floats:
        return self.model.fold_scores(self.sample.X.to_numpy())

    @cached_property
    def score(self) -> Floats:
        return self.fold_scores.mean(axis=0)

    @cached_property
    def published(self) -> Floats:
        return self.model.calibrator_.p_values(self.fold_scores)

    @cached_property
    def weighted(self) -> Weighted:
        counts = [design_of(one).counts(len(one.y)) for one in (self.source, self.sample)]
        ratios = density_ratio(self.source.X, self.sample.X, np.concatenate(counts))
        return weigh(self.model.calibrator_, self.fold_scores, *ratios)


@dataclass(frozen=True)
class Method:
    """A local method calibrates on the test population's outcomes, each person's family left out."""

    colour: str
    p_values: Callable[[Scored], Floats]
    calibrated: Calibrated = "in training"

    @property
    def local(self) -> bool:
        return self.calibrated != "in training"

    @property
    def interval(self) -> str:
        return NEW_PEOPLE if self.local else BINOMIAL


def _recentred(people: Scored) -> Floats:
    return people.model.calibrator_.moved_to(people.fold_scores, people.sample.weight).p_values(
        people.fold_scores
    )


def _local(people: Scored) -> Floats:
    if people.at_home:
        return people.published
    return leave_out_p_values(people.score, people.sample.y, *design_of(people.sample))


def _conditional(people: Scored) -> Floats:
    model, source, sample = people.model, people.source, people.sample
    if sample.context is None or source.context is None:
        return _local(people)
    if people.at_home:
        calibrator = calibrate_at_home(
            model.calibrator_, source.context, source.family, model.random_state
        )
        return calibrator.p_values(people.fold_scores, sample.context)
    labelled = Labelled(people.score, sample.y, sample.context, *design_of(sample))
    return leave_out_along(labelled, lenders(model, source), model.random_state)


METHODS = {
    "published": Method("#0072B2", lambda people: people.published),
    "recentred": Method("#CC79A7", _recentred),
    "weighted": Method("#999933", lambda people: people.weighted.p),
    "local": Method("#009E73", _local, "locally"),
    "conditional": Method("#882255", _conditional, "along the context"),
}
