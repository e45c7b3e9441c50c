"""Which comparisons a study can make: a training population, a test population and an outcome."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy.special import expit

from mccprs.arrays import Floats, Integers
from mccprs.cohorts.cohort import Cohort, Sample
from mccprs.cohorts.study import Study
from mccprs.conformal.context import ranked_sizes
from mccprs.conformal.planning import Capacity
from mccprs.conformal.pvalues import newcomer_weights
from mccprs.errors import InputError
from mccprs.evaluation.design import Design

KEYS = ["train", "test", "outcome"]
FEWEST_TO_TRAIN = 10

Key = tuple[str, str, str]
Calibrated = Literal["in training", "locally", "along the context"]


def class_sizes(y: Integers) -> Integers:
    return np.bincount(y, minlength=2)


def _heaviest(y: Integers, weight: Floats | None) -> Floats:
    """How many of each class a new person counts for."""
    if weight is None or class_sizes(y).min() == 0:
        return np.ones(2)
    classes = [weight[y == label] for label in (0, 1)]
    return newcomer_weights(classes) / [one.mean() for one in classes]


def design_of(sample: Sample) -> Design:
    return Design(sample.family, sample.weight)


def prevalence_in(cohort: Cohort, population: str, outcome: str) -> float | None:
    """The stated prevalence; NaN if one is needed and not stated; None if the sample's own will do."""
    stated = cohort.study.true_prevalence(population, outcome)
    return np.nan if stated is None and cohort.oversampled(population, outcome) else stated


@dataclass(frozen=True)
class Comparison:
    """`sample` holds the test people who have no relative in training."""

    train: str
    test: str
    outcome: str
    study: Study
    sample: Sample
    training_sizes: Integers
    training_heaviest: Floats
    prevalence: float | None

    @classmethod
    def of(cls, cohort: Cohort, train: str, test: str, outcome: str) -> Self:
        sample = cohort.unrelated(test, outcome, to=train)
        y, weight = cohort.status(train, outcome)
        training = class_sizes(y), _heaviest(y, weight)
        return cls(
            train,
            test,
            outcome,
            cohort.study,
            sample,
            *training,
            prevalence_in(cohort, test, outcome),
        )

    @property
    def key(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in KEYS}

    @property
    def design(self) -> Design:
        return design_of(self.sample)

    @property
    def cross_fitted(self) -> bool:
        return self.train == self.test

    def probability(self, score: Floats) -> Floats:
        """The base model's own, before any calibration. A given score has none."""
        if self.outcome in self.study.given_score:
            return np.full_like(score, np.nan)
        return expit(score)

    def take(self, rows: Any) -> Self:
        return replace(self, sample=self.sample.take(rows))

    def capacity(self, calibrated: Calibrated) -> Capacity:
        """Of the calibration that judges these people."""
        folds, sizes = self.study.folds, self.training_sizes
        own = calibrated != "in training" and not self.cross_fitted
        if own:
            sizes = class_sizes(self.sample.y)
        elif self.cross_fitted and self.test in self.study.test:
            sizes = sizes * (folds - 1) // folds
        heaviest = _heaviest(self.sample.y, self.sample.weight) if own else self.training_heaviest
        if calibrated == "along the context" and self.study.along:
            return Capacity.of_counts(ranked_sizes(sizes), 1, heaviest)
        averaged = self.study.combine == "mean" and not own and not self.study.given
        return Capacity.of_counts(sizes, folds if averaged else 1, heaviest)


class Plan:
    """A test population needs `fewest` cases and as many controls. `skipped` says who fell short."""

    def __init__(self, cohort: Cohort, fewest: int = 1) -> None:
        self.keys: list[Key] = []
        self.skipped: list[dict[str, str]] = []
        study = cohort.study
        needed = max(FEWEST_TO_TRAIN, study.folds, fewest)
        for train in study.train:
            for outcome in study.outcomes:
                known = cohort.outcomes[outcome].dropna().astype(int)
                population = cohort.population[known.index]
                if class_sizes(known[population == train]).min() < needed:
                    self._skip(train, outcome, f"train on ({needed} of each needed)")
                    continue
                related = cohort.related_to(train)[known.index]
                for test in study.test:
                    members = (population == test).to_numpy()
                    if class_sizes(known[members & ~related]).min() >= fewest:
                        self.keys.append((train, test, outcome))
                    else:
                        lost = (members & related).any()
                        why = " once relatives of training people are left out" if lost else ""
                        self._skip(test, outcome, f"test in ({fewest} of each needed){why}")
        self._refuse_if_empty()

    def _refuse_if_empty(self) -> None:
        if not self.keys:
            raise InputError(
                "Nothing can be analysed. For {outcome!r}, {population!r} {reason}. "
                "`mccprs check` shows the counts.".format(**self.skipped[0])
            )

    def _skip(self, population: str, outcome: str, purpose: str) -> None:
        reason = f"has too few cases or controls to {purpose}"
        entry = {"population": population, "outcome": outcome, "reason": reason}
        if entry not in self.skipped:
            self.skipped.append(entry)

    @property
    def first_keys(self) -> list[Key]:
        """The comparisons of the first training population that could be analysed."""
        return [key for key in self.keys if key[0] == self.keys[0][0]]

    @property
    def models(self) -> dict[tuple[str, str], list[str]]:
        """For each training population and outcome, the populations that it is tested in."""
        tests: dict[tuple[str, str], list[str]] = {}
        for train, test, outcome in self.keys:
            tests.setdefault((train, outcome), []).append(test)
        return tests
