"""Where each class's scores usually lie, given a person's context: their age, sex or ancestry.

A score is judged by how unusual it is for that context. What is usual is learnt from some of the
calibration people, and the others are ranked, so the ranks stay exactly valid however poor the fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.families import family_codes

# A class gives people to learn from only once it has more than this many to rank.
ALWAYS_RANKED = 60
FEWEST_TO_LEARN, MOST_TO_LEARN = 20, 5000

# Ridge penalties on (intercept, slopes, bends), as the number of people who would outweigh the prior:
# for the mean, what cases add to it, the log of the spread, and what cases add to that.
Penalties = tuple[tuple[float, float, float], ...]
FROM_NOTHING: Penalties = ((1e-6, 1, 10), (1e-6, 10, 100), (1e-6, 30, 100), (10, 30, 300))
FROM_LENDERS: Penalties = ((1e-6, 5, 30), (10, 100, 1000), (1e-6, 100, 300), (10, 300, 1000))


class Labelled(NamedTuple):
    """People's out-of-sample scores, outcomes and (n, k) context."""

    scores: Floats
    y: Integers
    context: Floats
    family: Integers | None = None
    weights: Floats | None = None

    @property
    def counted(self) -> Booleans:
        return np.ones(len(self.y), bool) if self.weights is None else self.weights > 0

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]


def _limits(least: Floats, most: Floats) -> tuple[Floats, Floats]:
    """A little beyond the extremes, in round numbers, so that a limit is nobody's own value."""
    margin = np.where(most > least, most - least, 0) / 50
    step = 10 ** np.floor(np.log10(np.where(margin > 0, margin, 1e-9)))
    low, high = np.floor((least - margin) / step) * step, np.ceil((most + margin) / step) * step
    return np.nan_to_num(low, nan=-1e300), np.nan_to_num(high, nan=1e300)


def outside_the_rest(context: Floats) -> Booleans:
    """Who would lie outside the range of a calibration on everyone else."""
    if len(context) < 3:
        return np.ones(len(context), bool)
    least, most = (np.partition(sign * context, 1, axis=0)[:2] * sign for sign in (1, -1))
    low, high = _limits(least[1], most[0])[0], _limits(least[0], most[1])[1]
    return np.any((context < low) | (context > high), axis=1)


@dataclass(frozen=True)
class Basis:
    """Each column as a line in its SDs, which may bend at -1, 0 and 1 if it is in `bent`.

    `low` and `high` bound the people whom the calibration can speak for.
    """

    centre: Floats
    scale: Floats
    bent: Integers
    low: Floats
    high: Floats

    @classmethod
    def of(cls, learners: Floats, everyone: Floats) -> Self:
        known = np.ma.masked_invalid(learners)
        centre, sd = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        scale = np.where(sd > 1e-9 * np.abs(centre), sd, 1.0)
        bent = np.flatnonzero([len(np.unique(one.compressed()[:200])) > 4 for one in known.T])
        return cls(
            centre, scale, bent, *_limits(np.fmin.reduce(everyone), np.fmax.reduce(everyone))
        )

    def outside(self, context: Floats) -> Booleans:
        """(n, k): which values lie beyond the calibration people's."""
        return (context < self.low) | (context > self.high)

    def notes(self, context: Floats, names: Sequence[object]) -> np.ndarray:
        """For each person, which column puts them outside the range, or ""."""
        outside = self.outside(context)
        reasons = ["", *(f"{name} is outside the range of the calibration" for name in names)]
        return np.array(reasons, object)[outside.any(axis=1) * (1 + outside.argmax(axis=1))]

    def terms(self, context: Floats) -> Floats:
        """(n, terms): an intercept, the slopes and the bends. A gap counts as average."""
        k, b = len(self.centre), len(self.bent)
        terms = np.empty((1 + k + 3 * b, len(context)))
        terms[0], z = 1, terms[1 : 1 + k]
        np.divide(context.T - self.centre[:, None], self.scale[:, None], out=z)
        # An outlier among the calibration people must not steer the fit.
        np.clip(z, -5, 5, out=z)
        z[np.isnan(z)] = 0
        curved, bends = z[self.bent], terms[1 + k :].reshape(3, b, len(context))
        np.minimum(curved + 1, 0, out=bends[0])
        np.abs(curved, out=bends[1])
        np.maximum(curved - 1, 0, out=bends[2])
        return terms.T

    def penalties(self, intercept: float, slopes: float, bends: float) -> Floats:
        return np.repeat([intercept, slopes, bends], [1, len(self.centre), 3 * len(self.bent)])


def ridge(gram: Floats, moments: Floats, penalties: Floats) -> Floats:
    return np.linalg.solve(gram + np.diag(penalties), moments)


def ranked_sizes(sizes: Integers) -> Integers:
    """Of so many controls and cases, how many are ranked: half and two thirds, or more if they are few."""
    learning = np.clip(np.minimum(sizes // [2, 3], sizes - ALWAYS_RANKED), 0, MOST_TO_LEARN)
    return sizes if learning[0] < FEWEST_TO_LEARN else sizes - learning


def learners(people: Labelled, seed: int | None, among: Booleans | None = None) -> Booleans:
    """A random choice of people to learn from, relatives together."""
    y, counted = people.y, people.counted
    codes = np.arange(len(y)) if people.family is None else family_codes(people.family)
    turn = np.random.default_rng(seed).permutation(codes.max() + 1)[codes]
    order = np.argsort(turn, kind="stable")
    order = order[(counted if among is None else counted & among)[order]]
    sizes, chosen = np.bincount(y[counted], minlength=2), np.zeros(len(y), bool)
    for label, count in enumerate(sizes - ranked_sizes(sizes)):
        chosen[order[y[order] == label][:count]] = True
    return chosen


def _refined(people: Labelled, basis: Basis, prior: Floats, penalties: Penalties) -> Floats:
    """Coefficients of the mean and of the log spread, each for everyone and then for cases alone."""
    terms = basis.terms(people.context)
    design = np.hstack([terms, terms * people.y[:, None]])
    on_mean, on_spread = np.reshape([basis.penalties(*one) for one in penalties], (2, -1))
    (mean, spread), gram = prior, design.T @ design
    for _ in range(3):
        weight = np.exp(-(design @ spread))
        weight /= weight.mean()
        weighted, left = design * weight[:, None], (people.scores - design @ prior[0]) * weight
        mean = prior[0] + ridge(weighted.T @ weighted, weighted.T @ left, on_mean)
        # A scoring step for the log of the mean absolute residual, which outliers sway less than squares.
        size = np.abs(people.scores - design @ mean) * weight
        pull = design.T @ (size / (size.mean() or 1) - 1) - on_spread * (spread - prior[1])
        spread = spread + ridge(gram, pull, on_spread)
    return np.array([mean, spread])


@dataclass(frozen=True)
class Usual:
    """Each class's mean score and the log of its spread, as (2, terms) coefficients.

    A score that the context all but fixes is not `informative`: it cannot be unusual for anyone.
    """

    basis: Basis
    mean: Floats
    spread: Floats
    informative: bool = True

    @classmethod
    def learn(cls, people: Labelled, chosen: Booleans, lenders: Labelled | None = None) -> Self:
        """From the lenders, if any, and then from the `chosen` people. The others only set the range."""
        teachers = [one for one in (lenders, people.take(chosen)) if one is not None and len(one.y)]
        basis = Basis.of((teachers or [people])[-1].context, people.context)
        coef: Floats = np.zeros((2, 2 * len(basis.penalties(0, 0, 0))))
        for group, penalties in zip(teachers, (FROM_NOTHING, FROM_LENDERS), strict=False):
            coef = _refined(group, basis, coef, penalties)
        mean, spread = coef.reshape(2, 2, -1).cumsum(axis=1)
        if not teachers:
            return cls(basis, mean, spread)
        scores, terms = teachers[-1].scores, basis.terms(teachers[-1].context)
        left = scores - terms @ ridge(
            terms.T @ terms, terms.T @ scores, basis.penalties(*[1e-8] * 3)
        )
        fixed = len(scores) > 2 * terms.shape[1] and np.median(np.abs(left)) <= 1e-3 * scores.std()
        return cls(basis, mean, spread, not fixed)

    def unusualness(self, scores: Floats, context: Floats) -> Floats:
        """(2, n): how far each score lies above what is usual for a control, and for a case, like them."""
        if not self.informative:
            return np.zeros((2, len(scores)))
        fitted = np.vstack([self.mean, -self.spread]) @ self.basis.terms(context).T
        return (scores - fitted[:2]) * np.exp(fitted[2:])
