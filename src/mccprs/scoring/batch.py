"""The people of one file, scored a chunk at a time and then judged as a whole."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from scipy.special import chdtri

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.cohorts.parameters import Parameters
from mccprs.cohorts.populations import EVERYONE, UNLABELLED
from mccprs.conformal.scorer import Scorer
from mccprs.conformal.sets import call_table
from mccprs.errors import InputError, listing
from mccprs.reading.predictors import mostly_missing
from mccprs.reading.values import Column, word
from mccprs.scoring.harm import ADVICE, HarmCheck
from mccprs.scoring.model_file import Group, SavedModel
from mccprs.scoring.population import Population

NO_CALIBRATION = "no calibration for this population"
NO_POPULATION = "population is missing or outside the study's cohort, so there is no calibration"
NOBODY_NEAR = "population is missing, and no calibration people lie near"
MOSTLY_MISSING = "most predictors are missing"


def _take(table: np.ndarray, rows: Integers) -> np.ndarray:
    """`table[rows]`, still stored column by column, which makes the checks several times quicker."""
    return table.T.take(rows, axis=1).T


class Batch:
    def __init__(
        self,
        saved: SavedModel,
        scorer: Scorer,
        populations: dict[str, Population],
        alpha: float | str | None,
    ) -> None:
        self.saved, self.scorer, self.populations = saved, scorer, populations
        self.harm = HarmCheck(saved, scorer)
        self.read = list({one.name: one for one in saved.predictors + saved.context}.values())
        self.context_names = [one.name for one in saved.context for _ in one.inputs]
        self.alpha = Parameters.parse({"alpha": self.saved.alpha if alpha is None else alpha}).alpha
        self.people, self.calibrated = 0, 0
        self.unserved: Counter[str] = Counter()
        self.unknown: dict[str, Counter[str]] = defaultdict(Counter)
        self.outside: Counter[str] = Counter()

    def calls(self, columns: dict[str, Column]) -> pd.DataFrame:
        X, context, absent = self._encoded(columns)
        member, notes, placed = self._populations(columns, X, context)
        p, risk = np.full((len(X), 2), np.nan), np.full(len(X), np.nan)
        sparse = mostly_missing(absent[:, : len(self.saved.predictors)])
        lacking = np.vstack([absent.T, placed]).T
        for number, (name, parts) in enumerate(self.populations.items()):
            rows = np.flatnonzero(member == number)
            people, along = _take(X, rows), _take(context, rows)
            refusals = self._refusals(name, people, along, sparse[rows])
            if len(refusals):
                notes[rows[refusals.index]] = refusals
                rows = np.delete(rows, refusals.index)
                people, along = _take(X, rows), _take(context, rows)
            scores = self.scorer.scores(np.ascontiguousarray(people))
            ranked = parts.calibrator.to_rank(scores, along)
            self.harm.moments[name].add(people, ranked[0, 0] if parts.calibrator.usual else None)
            p[rows] = parts.calibrator.ranks(ranked)
            risk[rows] = parts.risk_curve.risk(scores.mean(axis=0), along)
            notes[rows] = self._notes(name, _take(lacking, rows))
        self.people += len(X)
        self.unserved.update(notes[np.isnan(p[:, 0])])
        return call_table(p, self.alpha).assign(risk=risk, note=pd.array(notes, dtype="str"))

    def _encoded(self, columns: dict[str, Column]) -> tuple[Floats, Floats, Booleans]:
        """The inputs, the context, and which of the columns read each person lacks."""
        parts = {one.name: one.encode(columns[one.name]).to_numpy().T for one in self.read}
        absent = np.array([np.isnan(part[0]) for part in parts.values()]).T
        for column, unread in zip(self.read, absent.T, strict=True):
            if column.categories and unread.any():
                self.unknown[column.name].update(columns[column.name].words()[unread].dropna())
        X, context = (
            np.vstack([np.empty((0, len(absent))), *(parts[one.name] for one in listed)]).T
            for listed in (self.saved.predictors, self.saved.context)
        )
        return X, context, absent

    def _populations(
        self, columns: dict[str, Column], X: Floats, context: Floats
    ) -> tuple[Integers, np.ndarray, Booleans]:
        """Each person's position in `populations`, or -1 and why; and who was placed by their PCs."""
        saved, member = self.saved, np.full(len(X), -1)
        if saved.population and saved.population in columns:
            labels = columns[saved.population].words(keep=list(saved.groups))
        else:
            labels = pd.Series(word(EVERYONE), range(len(X)), dtype="str")
        for number, name in enumerate(self.populations):
            member[labels == word(name)] = number
        unlabelled = labels.isna().to_numpy()
        notes = np.array([NO_CALIBRATION, NO_POPULATION], object)[unlabelled.astype(int)]
        pcs = [saved.inputs.index(one.name) for one in saved.context if one.role == "pc"]
        if pcs and unlabelled.any():
            member[unlabelled] = self._nearest(X[unlabelled][:, pcs], pcs, context[unlabelled])
            notes[unlabelled] = NOBODY_NEAR
        return member, notes, unlabelled

    def _nearest(self, position: Floats, pcs: list[int], context: Floats) -> Integers:
        """The population among whose people each person lies. The study's own unlabelled people come first."""
        distances = []
        for name, parts in self.populations.items():
            group, usual = self.saved.groups[name], parts.calibrator.usual
            z = (position - np.take(group.mean, pcs)) / np.maximum(np.take(group.sd, pcs), 1e-12)
            distance = (z**2).sum(axis=1)
            near = distance <= chdtri(len(pcs), 0.001)
            near &= ~usual.basis.outside(context).any(axis=1) if usual else False
            distances.append(np.where(near, -1 if name == UNLABELLED else distance, np.inf))
        return np.where(np.isfinite(distances).any(axis=0), np.argmin(distances, axis=0), -1)

    def _refusals(self, population: str, X: Floats, context: Floats, sparse: Booleans) -> pd.Series:
        """The reason for each person who cannot be judged, by their position."""
        doubtful = self._doubtful(X, self.saved.groups[population])
        refused = sparse | doubtful.any(axis=1)
        usual = self.populations[population].calibrator.usual
        rows = np.flatnonzero(
            refused | usual.basis.outside(context).any(axis=1) if usual else refused
        )
        far = np.array(
            [f"{name} is far outside the calibration data" for name in self.harm.names], object
        )
        reasons = np.where(sparse[rows], MOSTLY_MISSING, far[doubtful[rows].argmax(axis=1)])
        if usual:
            reasons = np.where(
                refused[rows], reasons, usual.basis.notes(context[rows], self.context_names)
            )
        return pd.Series(reasons, rows, dtype=object)

    def _doubtful(self, X: Floats, group: Group) -> Booleans:
        """Values that cannot be believed: far beyond the study's, or a third where it had two."""
        doubtful = (np.array(group.low) > X) | (np.array(group.high) < X)
        for name, pair in self.saved.two_values.items():
            values = X[:, column := self.saved.inputs.index(name)]
            doubtful[:, column] = (values != pair[0]) & (values != pair[1]) & ~np.isnan(values)
        self.calibrated += len(X)
        self.outside.update(dict(zip(self.harm.names.tolist(), doubtful.sum(axis=0), strict=True)))
        return doubtful

    def _notes(self, population: str, absent: Booleans) -> np.ndarray:
        """For people who are served: what their calibration lacks, and what they do: columns, then a label."""
        no_risk = self.saved.groups[population].no_risk
        capacity = self.populations[population].calibrator.capacity
        shared = [capacity.shortfall(self.alpha), no_risk and f"no risk: {no_risk}"]

        def note(gaps: Booleans) -> str:
            names = [one.name for one, gone in zip(self.read, gaps, strict=False) if gone]
            imputed = f"{len(names)} of {len(self.read)} predictors imputed: {', '.join(names)}"
            placed = f"no population, so calibrated as {population}, who lie near"
            return "; ".join(
                filter(None, [*shared, imputed if names else "", placed if gaps[-1] else ""])
            )

        partial = absent.any(axis=1)
        patterns, which = np.unique(absent[partial], axis=0, return_inverse=True)
        choice = np.zeros(len(absent), int)
        choice[partial] = which + 1
        return np.array(list(map(note, [np.zeros(absent.shape[1], bool), *patterns])), object)[
            choice
        ]

    def refuse_if_harmful(self, file: str) -> None:
        """Called once every chunk is in. A few slips spoil only their own rows; many mean another coding."""
        for predictor in self.read:
            values, where = self.unknown[predictor.name], f"{file}, column {predictor.name!r}"
            if values.total() > max(1, 0.2 * self.people):
                known = listing(predictor.categories or ())
                raise InputError(f"{where}: the model knows {known}, not {listing(values)}.")
            outside = self.outside[predictor.name]
            if outside > max(0.2 * self.calibrated, min(2, self.calibrated / 2)):
                raise InputError(
                    f"{where}: {outside:,} of {self.calibrated:,} values are far outside the "
                    f"calibration data, or coded differently. {ADVICE}"
                )
        if verdict := self.harm.verdict(self.alpha):
            raise InputError(f"{file} does not fit the calibration: {verdict}")
