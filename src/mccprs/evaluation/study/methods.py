"""The register of methods: the ways to calibrate one fitted model for a test population."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from mccprs.arrays import Floats
from mccprs.cohorts.cohort import Sample
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.pvalues import leave_out_p_values
from mccprs.conformal.weighted import Weighted, density_ratio, weigh
from mccprs.evaluation.validity import BINOMIAL, NEW_PEOPLE


@dataclass(frozen=True)
class Scored:
    """People whom a model, fitted on `source`, has not seen. Every method starts from their scores."""

    model: MCCPClassifier
    source: Sample
    sample: Sample

    @cached_property
    def fold_scores(self) -> Floats:
        return self.model.fold_scores(self.sample.X.to_numpy())

    @cached_property
    def score(self) -> Floats:
        return self.fold_scores.mean(axis=0)

    @cached_property
    def weighted(self) -> Weighted:
        ratios = density_ratio(self.source.X, self.sample.X)
        return weigh(self.model.calibrator_, self.fold_scores, *ratios)


@dataclass(frozen=True)
class Method:
    """A `local` method calibrates on the test population's outcomes, each person's family left out."""

    colour: str
    p_values: Callable[[Scored], Floats]
    local: bool = False

    @property
    def interval(self) -> str:
        return NEW_PEOPLE if self.local else BINOMIAL


def _published(people: Scored) -> Floats:
    return people.model.calibrator_.p_values(people.fold_scores)


def _recentred(people: Scored) -> Floats:
    return people.model.calibrator_.moved_to(people.fold_scores).p_values(people.fold_scores)


def _local(people: Scored) -> Floats:
    return leave_out_p_values(people.score, people.sample.y, people.sample.family)


METHODS = {
    "published": Method("#0072B2", _published),
    "recentred": Method("#CC79A7", _recentred),
    "weighted": Method("#999933", lambda people: people.weighted.p),
    "local": Method("#009E73", _local, local=True),
}
