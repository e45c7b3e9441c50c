"""The part of a model that turns scores into p-values, and knows what they can promise."""

import zlib
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from mccprs.arrays import Floats, Integers
from mccprs.conformal.context import Usual
from mccprs.conformal.planning import Capacity, excluded_ranks, trimmed_rows
from mccprs.conformal.pvalues import (
    SIGNS,
    Calibration,
    finite_scores,
    interpolated_p_values,
    newcomer_weights,
)

Combine = Literal["pooled", "mean"]

# Ranking in blocks reuses memory, which is much quicker than asking the system for more.
BLOCK_PEOPLE = 100_000


@dataclass(frozen=True)
class Calibrator:
    """One calibration for each fold model, or a single one that judges their mean score.

    `sizes` counts distinct controls and cases. `weights` has one entry for each calibration row. With
    `usual`, what is ranked is how unusual a score is for the person's context.
    """

    folds: tuple[Calibration, ...]
    sizes: Integers
    combine: Combine = "pooled"
    weights: Floats | None = None
    interpolate: bool = False
    usual: Usual | None = None
    approximate: bool = False

    def __post_init__(self) -> None:
        if self.interpolate and self.weights is not None:
            raise ValueError("Interpolation is for whole ranks, so it cannot use sample_weight.")

    @classmethod
    def split(
        cls, scores: Floats, y: ArrayLike, weights: Floats | None = None, interpolate: bool = False
    ) -> Self:
        """Calibrate on people who took no part in fitting, each with one score."""
        rows = np.arange(len(scores)) if weights is None else np.flatnonzero(weights)
        fold = Calibration.from_scores(scores[rows], np.asarray(y)[rows], rows)
        return cls((fold,), fold.sizes, weights=weights, interpolate=interpolate)

    @classmethod
    def trimmed(cls, scores: Floats, y: Integers, alpha: float, seed: int | None) -> Self:
        """`split` on `trimmed_rows` of the people in a random order."""
        # One seed would always drop the same ranks from a sorted file, so the scores seed it too.
        order = np.lexsort([y, scores])
        digest = zlib.crc32(scores[order].astype(np.float32).tobytes())
        np.random.default_rng([seed or 0, digest]).shuffle(order)
        rows = order[trimmed_rows(y[order], alpha)]
        fold = Calibration.from_scores(scores[rows], y[rows], rows)
        return cls((fold,), fold.sizes)

    @property
    def exact(self) -> bool:
        """Whether the p-values are plain split-conformal ranks, whose error has a known law."""
        return len(self.folds) == 1 and not (
            self.interpolate or self.approximate or self.weights is not None
        )

    @property
    def capacity(self) -> Capacity:
        beyond_everyone = np.tile([1e300, -1e300], (len(self.folds), 1))
        averaged = len(self.folds) if self.combine == "mean" else 1
        return Capacity(self.sizes, self.ranks(beyond_everyone).diagonal(), averaged)

    def judged(self, fold_scores: Floats) -> Floats:
        """One row of scores for each calibration."""
        return fold_scores.mean(axis=0, keepdims=True) if len(self.folds) == 1 else fold_scores

    def held_out(self) -> tuple[Integers, Floats, Integers]:
        """The calibration rows in order, each once, with their scores and outcomes."""
        parts = [
            (rows, SIGNS[label] * fold.nonconformity[label], np.full(len(rows), label))
            for fold in self.folds
            for label, rows in enumerate(fold.rows)
        ]
        rows, scores, y = map(np.concatenate, zip(*parts, strict=True))
        first = np.full(rows.max(initial=0) + 1, len(rows))
        np.minimum.at(first, rows, np.arange(len(rows)))
        first = first[first < len(rows)]
        return rows[first], scores[first], y[first]

    def p_values(
        self, fold_scores: Floats, context: Floats | None = None, own_weight: Floats | None = None
    ) -> Floats:
        """(n, 2) p-values from (folds, n) scores. `own_weight` is for new people whose weight is known.

        Nobody outside the range of the calibration's context loses a label.
        """
        p = self.ranks(self.to_rank(fold_scores, context), own_weight)
        if self.usual is not None and context is not None:
            p[self.usual.basis.outside(context).any(axis=1)] = 1
        return p

    def to_rank(self, fold_scores: Floats, context: Floats | None) -> Floats:
        """For each calibration, the (n,) scores or, along a context, how unusual they are: (2, n)."""
        scores = finite_scores(self.judged(fold_scores))
        if self.usual is None:
            return scores
        assert context is not None
        return self.usual.unusualness(scores[0], context)[None]

    def ranks(self, scores: Floats, own_weight: Floats | None = None) -> Floats:
        """(n, 2) p-values from what `to_rank` gives, whatever the range of the context."""
        if self.interpolate:
            return interpolated_p_values(self.folds[0], scores[0])
        if own_weight is None and scores.shape[-1] > BLOCK_PEOPLE:
            blocks = np.array_split(scores, scores.shape[-1] // BLOCK_PEOPLE + 1, axis=-1)
            return np.concatenate([self.ranks(block) for block in blocks])
        own = self.new_weight() if own_weight is None else own_weight[:, None]
        total = np.zeros((2, scores.shape[-1])).T
        for fold, values in zip(self.folds, scores, strict=True):
            as_strange = fold.as_strange(values, self.weights)
            if self.combine == "mean":
                as_strange = np.add(as_strange, own, order="F")
                as_strange /= fold.totals(self.weights) + own
            total += as_strange
        if self.combine == "mean":
            return np.ascontiguousarray(total / len(self.folds))
        # A splitter that reuses people would otherwise overstate the evidence.
        uses = np.maximum(sum(fold.sizes for fold in self.folds), 1) / np.maximum(self.sizes, 1)
        everyone = sum(fold.totals(self.weights) for fold in self.folds)
        return np.ascontiguousarray((total / uses + own) / (everyone / uses + own))

    def class_weights(self) -> list[Floats]:
        """The weights of the distinct controls, and of the distinct cases."""
        if self.weights is None:
            return [np.ones(size) for size in self.sizes]
        members = zip(*(fold.rows for fold in self.folds), strict=True)
        return [self.weights[np.unique(np.concatenate(rows))] for rows in members]

    def new_weight(self) -> Floats:
        return np.ones(2) if self.weights is None else newcomer_weights(self.class_weights())

    def cutoffs(self, levels: Floats, delta: float | None) -> Floats:
        """The p-values at which labels leave a set, lowered if alpha may fail only with chance `delta`."""
        if delta is None:
            return levels
        if not self.exact:
            raise ValueError(
                "delta needs whole ranks among people who took no part in fitting: use "
                "recalibrated(), without interpolate or sample_weight, and do not recentre it."
            )
        sizes = self.sizes.reshape((2,) + (1,) * (levels.ndim - 1))
        return excluded_ranks(sizes, levels, delta) / (sizes + 1)

    def moved_to(self, fold_scores: Floats, weights: Floats | None = None) -> Self:
        """Shifted and stretched to the mean and SD of these scores, which loses any guarantee."""
        if self.usual is not None:
            raise ValueError("A model that is calibrated along a context cannot be recentred.")
        pairs = zip(self.folds, self.judged(fold_scores), strict=True)
        folds = tuple(fold.moved_to(scores, self.weights, weights) for fold, scores in pairs)
        return replace(self, folds=folds, interpolate=False, approximate=True)
