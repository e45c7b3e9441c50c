"""Estimates in a sample, with intervals that allow for relatives, censoring and oversampled cases."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mccprs.arrays import Floats, Integers
from mccprs.evaluation.design import STRANGERS, Design
from mccprs.evaluation.roc import Z


class Estimate(NamedTuple):
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def around(cls, value: float, variance: float) -> Self:
        margin = Z * np.sqrt(variance)
        return cls(float(value), float(value - margin), float(value + margin))

    def through(self, function: Any) -> Self:
        return type(self)(*map(float, function(np.array(self))))

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}


def kaplan_meier_steps(weight: Floats) -> Floats:
    """What lets `Judged` credit weights that came from these people's own Kaplan-Meier curve.

    Such weights are steadier than known ones, because they correct for who happened to be censored. A
    weight grows with time, so the weights alone give each censoring's hazard over the number at risk.
    This is the running sum of those, up to each person's time.
    """
    levels, level, people = np.unique(weight, return_inverse=True, return_counts=True)
    still_there = (levels * people)[::-1].cumsum()[::-1]
    return (np.diff(levels, prepend=1) / still_there).cumsum()[level]


@dataclass(frozen=True)
class Judged:
    """People whose outcome is known, and how they stand for their population.

    Where cases were oversampled, `scale` multiplies the weights of controls and of cases, and `sizes` are
    their numbers in the whole sample.
    `steps` are from `kaplan_meier_steps`.
    """

    y: Integers
    design: Design = STRANGERS
    scale: Floats | None = None
    sizes: Integers | None = None
    steps: Floats | None = None

    @classmethod
    def of(
        cls, y: Integers, design: Design, prevalence: float | None, kaplan_meier: bool = False
    ) -> Self:
        """A `prevalence` that is needed but unknown leaves only ranking to judge, which does not need it."""
        if prevalence is not None and not np.isnan(prevalence):
            share = design.mean(y)
            scale = np.array([(1 - prevalence) / (1 - share), prevalence / share])
            return cls(y, design, scale, np.bincount(y, minlength=2))
        if kaplan_meier and design.weight is not None:
            return cls(y, design, steps=kaplan_meier_steps(design.weight))
        return cls(y, design)

    def take(self, rows: Any) -> Self:
        steps = None if self.steps is None else self.steps[rows]
        return replace(self, y=self.y[rows], design=self.design.take(rows), steps=steps)

    @property
    def plain(self) -> bool:
        return self.design.plain and self.scale is None

    @cached_property
    def counts(self) -> Floats:
        """Each person's weight in the population, at a mean of 1."""
        counts = self.design.counts(len(self.y))
        if self.scale is not None:
            counts = counts * self.scale[self.y]
        return counts / counts.mean()

    @cached_property
    def _by_time(self) -> tuple[Integers, Floats]:
        assert self.steps is not None
        order = np.argsort(-self.steps)
        return order, -np.diff(self.steps[order], append=0)

    def variance(self, influence: Floats) -> float:
        """The variance of a statistic, from each person's term in it."""
        variance = self.design.variance(influence)
        if self.sizes is not None:
            # The numbers of cases and controls were fixed, so chance played no part in them.
            fixed = (np.bincount(self.y, influence, 2) ** 2 / self.sizes).sum()
            variance = max(variance - fixed, 0)
        if self.steps is not None:
            order, steps = self._by_time
            credited = variance - steps @ influence[order].cumsum() ** 2
            variance = credited if credited > 0 else variance
        return variance

    def mean(self, values: np.ndarray) -> tuple[float, float]:
        """The population's mean, and the variance of that."""
        shares = self.counts / len(values)
        mean = float(shares @ values)
        return mean, self.variance(shares * (values - mean))
