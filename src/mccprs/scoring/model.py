"""A saved model, loaded into the parts that a fitted `MCCPClassifier` has."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from mccprs.arrays import Booleans, Floats
from mccprs.cohorts.parameters import Parameters
from mccprs.conformal.calibrator import Calibrator, Combine
from mccprs.conformal.linear import LinearScore
from mccprs.conformal.pvalues import Calibration
from mccprs.conformal.risk import RiskCurve
from mccprs.conformal.scorer import Scorer
from mccprs.conformal.sets import call_table
from mccprs.errors import InputError, listing
from mccprs.reading.predictors import mostly_missing
from mccprs.reading.values import Column, word
from mccprs.scoring.harm import ADVICE, HarmCheck
from mccprs.scoring.model_file import Group, SavedModel, read_model
from mccprs.scoring.people import frame_columns

NO_CALIBRATION = "no calibration for this population"
NO_POPULATION = "population is missing or outside the study's cohort, so there is no calibration"
MOSTLY_MISSING = "most predictors are missing"


@dataclass(frozen=True)
class Population:
    calibrator: Calibrator
    risk_curve: RiskCurve

    @classmethod
    def of(cls, group: Group, combine: Combine) -> Self:
        folds = tuple(
            Calibration((np.sort(fold.controls), np.sort(np.negative(fold.cases))))
            for fold in group.calibration
        )
        sizes = np.sum([fold.sizes for fold in folds], axis=0)
        return cls(Calibrator(folds, sizes, combine), RiskCurve(*group.risk or ()))


class Model:
    """One `scorer`, and a calibrator and a risk curve for each of its `populations`."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved
        self.scorer = Scorer(
            [
                LinearScore(one.intercept, np.array(one.coef), np.array(one.fill))
                for one in saved.folds
            ]
        )
        weighted = np.any([fold.coef for fold in saved.folds], axis=0)
        # Calibration people who lacked a predictor are not exchangeable with anyone who has it.
        self.populations = {
            name: Population.of(group, saved.combine)
            for name, group in saved.groups.items()
            if name == saved.train or np.array(group.known)[weighted].all()
        }

    def predict_table(self, people: pd.DataFrame, alpha: float | None = None) -> pd.DataFrame:
        """The calls that `mccprs predict` would write, under the same checks, with `people`'s index.

        Parameters
        ----------
        people
            The predictors, and the population if the study had one, under the study's column names.
        alpha
            The error level. By default, the study's.
        """
        batch = Batch(self, alpha)
        table = batch.calls(frame_columns(self.saved, people))
        batch.refuse_if_harmful("The table")
        return table.set_axis(people.index)


def load_model(path: str | Path) -> Model:
    """Open a model that `mccprs fit` saved, in any format version. No code is run.

    Parameters
    ----------
    path
        The model's JSON file.
    """
    return Model(read_model(Path(path)))


class Batch:
    """The people of one file, scored a chunk at a time and then judged as a whole."""

    def __init__(self, model: Model, alpha: float | str | None) -> None:
        self.model, self.saved, self.harm = model, model.saved, HarmCheck(model.saved)
        self.alpha = Parameters.parse({"alpha": self.saved.alpha if alpha is None else alpha}).alpha
        self.people, self.calibrated = 0, 0
        self.unserved: Counter[str] = Counter()
        self.unknown: dict[str, Counter[str]] = defaultdict(Counter)
        self.outside: Counter[str] = Counter()

    def calls(self, columns: dict[str, Column]) -> pd.DataFrame:
        saved = self.saved
        X, absent = self._encoded(columns)
        if saved.population:
            population = columns[saved.population].words(keep=list(saved.groups))
        else:
            population = pd.Series(word(saved.train), range(len(X)), dtype="str")
        p, risk = np.full((len(X), 2), np.nan), np.full(len(X), np.nan)
        notes = np.array([NO_CALIBRATION, NO_POPULATION], object)[population.isna().to_numpy(int)]
        sparse = mostly_missing(absent)
        for name, parts in self.model.populations.items():
            rows = np.flatnonzero(population == word(name))
            people = X[rows]
            doubtful = self._doubtful(people, saved.groups[name])
            refused = doubtful.any(axis=1) | sparse[rows]
            if refused.any():
                for column in np.flatnonzero(doubtful.any(axis=0)):
                    reason = f"{self.harm.names[column]} is far outside the calibration data"
                    notes[rows[doubtful[:, column]]] = reason
                notes[rows[sparse[rows]]] = MOSTLY_MISSING
                rows, people = rows[~refused], people[~refused]
            self.harm.moments[name].add(people)
            scores = self.model.scorer.scores(people)
            p[rows] = parts.calibrator.p_values(scores)
            risk[rows] = parts.risk_curve.risk(scores.mean(axis=0))
            notes[rows] = self._notes(name, absent[rows])
        self.people += len(X)
        self.unserved.update(notes[np.isnan(p[:, 0])])
        return call_table(p, self.alpha).assign(risk=risk, note=pd.array(notes, dtype="str"))

    def _encoded(self, columns: dict[str, Column]) -> tuple[Floats, Booleans]:
        """The inputs, and which predictors each person lacks."""
        predictors = self.saved.predictors
        parts = [predictor.encode(columns[predictor.name]).to_numpy() for predictor in predictors]
        absent = np.column_stack([np.isnan(part[:, 0]) for part in parts])
        for predictor, unread in zip(predictors, absent.T, strict=True):
            if predictor.categories and unread.any():
                self.unknown[predictor.name].update(
                    columns[predictor.name].words()[unread].dropna()
                )
        return np.hstack(parts), absent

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
        """For people who are served: what their calibration lacks, and which predictors were imputed."""
        no_risk = self.saved.groups[population].no_risk
        capacity = self.model.populations[population].calibrator.capacity
        shared = [capacity.shortfall(self.alpha), no_risk and f"no risk: {no_risk}"]

        def note(gaps: Booleans) -> str:
            names = [
                one.name for one, gone in zip(self.saved.predictors, gaps, strict=True) if gone
            ]
            imputed = f"{len(names)} of {len(gaps)} predictors imputed: {', '.join(names)}"
            return "; ".join(filter(None, [*shared, imputed if names else ""]))

        partial = absent.any(axis=1)
        patterns, which = np.unique(absent[partial], axis=0, return_inverse=True)
        choice = np.zeros(len(absent), int)
        choice[partial] = which + 1
        return np.array(list(map(note, [np.zeros(absent.shape[1], bool), *patterns])), object)[
            choice
        ]

    def refuse_if_harmful(self, file: str) -> None:
        """Called once every chunk is in. A few slips spoil only their own rows; many mean another coding."""
        for predictor in self.saved.predictors:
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
