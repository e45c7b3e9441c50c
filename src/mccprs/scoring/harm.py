"""Judge a file by the harm that it would do: how far its inputs would move each class's error.

More cases, or other covariates, are no fault. A score or PC is at fault when its mean or spread is
beyond what any mixture of the calibration's cases and controls could give, and beyond chance.
"""

from typing import Any

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from mccprs.arrays import Booleans, Floats
from mccprs.conformal.scorer import Scorer
from mccprs.scoring.folds import used_inputs
from mccprs.scoring.model_file import Group, SavedModel

# In standard errors. Only the part of a change that is larger than this counts.
CHANCE = 2.5
ENOUGH = 20
# So many rows stand for the file, if the score is not linear.
SAMPLED = 500
ADVICE = "Check for score averages in place of sums, PCs from a separate analysis, and other units."


def _beyond(value: Any, low: Any, high: Any) -> Any:
    return value - np.clip(value, low, high)


def _error(
    shift: float, stretch: float, within: float, spread: float, chance: float, alpha: float
) -> tuple[float, float]:
    """The shift beyond chance, and the error of the class that fares worse, if scores are normal.

    `within` is a class's variance, and `spread` the part of it that the judged inputs give.
    """
    shift = _beyond(shift, -chance * within**0.5, chance * within**0.5)
    noise = ((1 + chance / 2**0.5) ** 2 - 1) * spread
    sd = np.sqrt(max(within + _beyond(stretch, -noise, noise), 0.01 * within))
    return shift, ndtr((ndtri(alpha) * within**0.5 + abs(shift)) / sd)


def _sentence(faults: str, shift: float, error: float, alpha: float) -> str:
    who = "cases" if shift < 0 else "controls" if shift > 0 else "each class"
    return f"{faults}, so at alpha {alpha:g} the calls would miss {error:.0%} or more of {who}"


class Moments:
    """Running totals of one population's inputs, so that memory does not grow with the file."""

    def __init__(self, group: Group, sampled: int) -> None:
        self.group, self.people = group, 0
        self.count, self.total, self.squares = np.zeros((3, len(group.mean)))
        self.unusual = np.zeros(2)
        # A random sample. Each row holds its lot, the person's unusualness, and then their inputs.
        self.sampled, self.rng = sampled, np.random.default_rng(0)
        self.sample = np.empty((0, 2 + len(group.mean)))

    def add(self, X: Floats, unusualness: Floats | None) -> None:
        """`unusualness` is each person's, as a control, if the calibration is along a context."""
        if unusualness is not None:
            self.unusual += [unusualness.sum(), unusualness @ unusualness]
        if self.sampled:
            own = np.zeros(len(X)) if unusualness is None else unusualness
            rows = np.vstack([self.sample, np.column_stack([self.rng.random(len(X)), own, X])])
            self.sample = rows[np.argsort(rows[:, 0])[: self.sampled]]
        # A few extreme people are not a change of scale.
        reach = 3.5 * np.array(self.group.sd)
        centred = X - self.group.mean
        np.clip(centred, -reach, reach, out=centred)
        gaps = np.isnan(centred)
        centred[gaps] = 0
        self.people += len(X)
        self.count += len(X) - gaps.sum(axis=0)
        self.total += centred.sum(axis=0)
        self.squares += np.einsum("ij,ij->j", centred, centred)

    @property
    def scatter(self) -> Floats:
        return np.maximum(self.squares - self.total**2 / np.maximum(self.count, 1), 0)

    def change(self, fill: Floats) -> tuple[Floats, Floats, Floats]:
        """With gaps filled: the change in each input's mean and variance, and the calibration's variance."""

        def filled(known: Floats, mean: Floats, variance: Floats) -> Floats:
            apart = mean - fill
            return np.array([known * apart, known * (variance + (1 - known) * apart**2)])

        group, n = self.group, np.maximum(self.count, 1)
        before = filled(np.array(group.known), np.array(group.mean), np.square(group.sd))
        now = filled(self.count / self.people, group.mean + self.total / n, self.scatter / n)
        return now[0] - before[0], now[1] - before[1], before[1]


class HarmCheck:
    def __init__(self, model: SavedModel, scorer: Scorer) -> None:
        owners = [predictor for predictor in model.predictors for _ in predictor.inputs]
        self.names = np.array([predictor.name for predictor in owners])
        self.genetic = np.array([predictor.role != "covariate" for predictor in owners])
        self.in_context = np.isin(self.names, [column.name for column in model.context])
        self.coef = np.mean([fold.coef for fold in model.folds], axis=0)
        self.fill = np.mean([fold.fill for fold in model.folds], axis=0)
        self.scorer, self.used = scorer, used_inputs(model.folds)
        self.has_trees, self.is_risk = bool(model.folds[0].trees), model.folds[0].given == "risk"
        sampled = SAMPLED if self.has_trees or self.is_risk else 0
        self.moments = {name: Moments(group, sampled) for name, group in model.groups.items()}

    def verdict(self, alpha: float) -> str:
        """Why the file cannot be served, or "" if it can."""
        seen = {name: moments for name, moments in self.moments.items() if moments.people}
        if not seen:
            return ""
        for fault, columns in self._without_information(list(seen.values())).items():
            if names := dict.fromkeys(self.names[columns & self.used].tolist()):
                return "; ".join(f"{name!r} is {fault}" for name in names) + f". {ADVICE}"
        for population, moments in seen.items():
            # Doubling is the test of harm, and a large alpha can hardly double.
            if harm := self._harm(moments, min(alpha, 0.1)):
                return f"in {population}, {harm}. {ADVICE} If the scores are right, calibrate on local people."
        return ""

    def _without_information(self, seen: list[Moments]) -> dict[str, Booleans]:
        """Columns that no longer tell people apart, so that each person's call and risk would ignore them."""
        people = sum(one.people for one in seen)
        freedom = sum(np.maximum(one.count - 1, 0) for one in seen)
        expected = sum(np.maximum(one.count - 1, 0) * np.square(one.group.sd) for one in seen)
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = np.sum([one.scatter for one in seen], axis=0) / expected
            # A fifth of the SD; in a small file, only what chance would give once in a million.
            # A risk's spread falls with its level, so there only a constant counts.
            least = 1e-12 if self.is_risk else 0.04
            flat = (freedom >= 2) & (ratio < np.minimum(least, chdtri(freedom, 1 - 1e-6) / freedom))
        one_person_repeated = (
            people < ENOUGH and self.genetic.sum() > 1 and (ratio[self.genetic] < 1e-12).all()
        )
        lost = [
            (one.count == 0) & (one.people * np.array(one.group.known) >= ENOUGH) for one in seen
        ]
        return {
            "empty": np.any(lost, axis=0),
            "far less spread out than in the calibration": flat
            & self.genetic
            & (not one_person_repeated),
        }

    def _harm(self, moments: Moments, alpha: float) -> str:
        group = moments.group
        controls, cases = (
            np.concatenate([getattr(fold, name) for fold in group.calibration])
            for name in ("controls", "cases")
        )
        n, prevalence = len(controls) + len(cases), len(cases) / (len(controls) + len(cases))
        within = sum(np.var(one) * len(one) for one in (controls, cases) if len(one)) / n
        if not within or not len(controls):
            return ""
        if self.is_risk:
            return self._harm_to_risk(moments, controls, alpha)
        # A covariate is judged too if it was mostly imputed in the calibration and is not here.
        judged = self.genetic | (moments.count / moments.people - group.known > 0.5)
        coef, gap = self.coef * judged, np.multiply(group.case_gap, group.known)
        shifts, stretches, variance = moments.change(self.fill)
        no_cases, all_cases = -prevalence * gap, (1 - prevalence) * gap
        shifts = judged * _beyond(
            shifts, np.minimum(no_cases, all_cases), np.maximum(no_cases, all_cases)
        )
        stretches = judged * (stretches - np.clip(stretches, 0, gap**2 / 4))
        chance = CHANCE * np.sqrt(1 / moments.people + 1 / n)
        if self.has_trees:
            # A steep bend would magnify an input's chance changes, so they are taken off first.
            slack = chance * np.sqrt(variance), ((1 + chance / 2**0.5) ** 2 - 1) * variance
            shifts, stretches = (
                _beyond(one, -by, by) for one, by in zip((shifts, stretches), slack, strict=True)
            )
            shifts, stretches, spread = self._through_trees(moments, shifts, stretches)
        else:
            shifts, stretches, spread = coef * shifts, coef**2 * stretches, coef**2 @ variance
        shift, stretch = shifts.sum(), stretches.sum()
        if group.along:
            # What the context explains, such as another mix of ancestry, is allowed for and does no harm.
            mean, square = moments.unusual / moments.people
            apart = max((self.coef * ~self.in_context) @ gap, 0)
            seen = (
                _beyond(mean - controls.mean(), 0, apart),
                square - mean**2 - within - apart**2 / 4,
            )
            shift, stretch = (
                np.median([0, *pair]) for pair in zip((shift, stretch), seen, strict=True)
            )
        shift, error = _error(shift, stretch, within, spread, chance, alpha)
        if error <= 2 * alpha:
            return ""
        moved = np.abs(shifts) * within**0.5 >= np.abs(stretches) / 2
        blame = np.maximum(shifts * np.sign(shift) * within**0.5, stretches / 2)
        culprits = {
            name: "has moved" if has_moved else "is more spread out"
            for name, has_moved, share in zip(self.names.tolist(), moved, blame, strict=True)
            if share >= blame.max() / 3
        }
        faults = " and ".join(f"{name!r} {fault}" for name, fault in culprits.items())
        return _sentence(faults, shift, error, alpha)

    def _through_trees(
        self, moments: Moments, shifts: Floats, stretches: Floats
    ) -> tuple[Floats, Floats, float]:
        """What each input's change does to the score's mean and variance, found by undoing one at a time.

        Last comes the variance that is left.
        """
        X, reach = moments.sample[:, 2:], 3.5 * np.array(moments.group.sd)
        X = np.where(
            np.isnan(X),
            self.fill,
            np.clip(X, moments.group.mean - reach, moments.group.mean + reach),
        )
        score, effects = self.scorer.scores(X).mean(axis=0), np.zeros((2, len(shifts)))
        for column in np.flatnonzero(self.used & ((shifts != 0) | (stretches != 0))):
            mean, variance = X[:, column].mean(), X[:, column].var()
            ratio = np.sqrt(max(1 - stretches[column] / variance, 0)) if variance > 1e-300 else 1
            X[:, column] = mean - shifts[column] + ratio * (X[:, column] - mean)
            before, score = score, self.scorer.scores(X).mean(axis=0)
            effects[:, column] = before.mean() - score.mean(), before.var() - score.var()
        return effects[0], effects[1], score.var()

    def _harm_to_risk(self, moments: Moments, controls: Floats, alpha: float) -> str:
        """A risk is skewed, and may be heaped on 0, so it is judged by its ranks among the controls."""
        group, ordered = moments.group, np.sort(controls)

        def as_normal(values: Floats) -> Floats:
            twice_below = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
            return ndtri((twice_below + 1) / (2 * len(ordered) + 2))

        sample = moments.sample
        now = as_normal(sample[:, 1] if group.along else self.scorer.scores(sample[:, 2:])[0])
        usual, apart = as_normal(ordered), group.case_gap[0] / (group.sd[0] or 1)
        if not usual.var():
            return ""
        shift = _beyond(now.mean() - usual.mean(), min(apart, 0), max(apart, 0))
        stretch = max(now.var() - usual.var() - apart**2 / 4, 0)
        chance = CHANCE * np.sqrt(1 / len(now) + 1 / len(usual))
        shift, error = _error(shift, stretch, usual.var(), usual.var(), chance, alpha)
        fault = f"{self.names.item()!r} {'has moved' if shift else 'is more spread out'}"
        return _sentence(fault, shift, error, alpha) if error > 2 * alpha else ""
