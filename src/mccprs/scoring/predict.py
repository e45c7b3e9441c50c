"""`mccprs predict`: score a file in chunks, each person against their own population's calibration."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from scipy.special import expit
from tqdm import tqdm

from mccprs._runtime.outputs import spreadsheet_safe, staged_file
from mccprs.arrays import Floats
from mccprs.conformal.linear import linear_score
from mccprs.conformal.planning import shortfall
from mccprs.conformal.pvalues import Calibration, cross_p_values, scores_for, smallest_p_values
from mccprs.conformal.sets import CLASSES, ROUNDING, call_table
from mccprs.errors import InputError, listing
from mccprs.reading.values import Column, word
from mccprs.scoring.model_file import Group, SavedModel
from mccprs.scoring.people import read_people
from mccprs.scoring.scale import ScaleCheck

NO_CALIBRATION = "no calibration for this population"
NO_POPULATION = "population is missing or outside the study's cohort, so there is no calibration"
MOSTLY_MISSING = "most predictors are missing"
OUT_OF_RANGE = "a predictor is far outside the calibration data"


class _Calibrated:
    """One population's calibration, ready to use."""

    def __init__(self, model: SavedModel, group: Group, alpha: float) -> None:
        self.combine, self.risk = model.combine, group.risk or (np.nan, np.nan)
        self.folds = [
            Calibration.from_scores(
                one.controls + one.cases, np.repeat([0, 1], [len(one.controls), len(one.cases)])
            )
            for one in group.calibration
        ]
        smallest = smallest_p_values(self.folds, self.combine)
        sizes, folds = (
            np.sum([fold.sizes for fold in self.folds], axis=0),
            len(self.folds) if self.combine == "mean" else 1,
        )
        notes = [
            shortfall(CLASSES[c], sizes[c], alpha, None, folds)
            for c in np.flatnonzero(smallest > alpha + ROUNDING)
        ]
        self.note = "; ".join(notes + [f"no risk: {group.no_risk}"] * bool(group.no_risk))

    def judge(self, scores: Floats) -> tuple[Floats, Floats]:
        p = cross_p_values(self.folds, scores_for(self.folds, scores), self.combine)
        return p, expit(self.risk[0] + self.risk[1] * scores.mean(axis=0))


class Scorer:
    """Turns columns into calls, and keeps the scale check across chunks."""

    def __init__(self, model: SavedModel, alpha: float) -> None:
        self.model, self.alpha, self.scale = model, alpha, ScaleCheck(model)
        self.people = 0
        self.unknown: dict[str, Counter[str]] = defaultdict(Counter)
        self.groups = {
            name: _Calibrated(model, group, alpha) for name, group in model.groups.items()
        }
        self.folds = [
            (np.array(fold.fill), np.array(fold.coef), fold.intercept) for fold in model.folds
        ]

    def _imputed(self, note: str, absent: np.ndarray) -> str:
        names = [
            predictor.name
            for predictor, gone in zip(self.model.predictors, absent, strict=True)
            if gone
        ]
        return "; ".join(
            filter(
                None,
                [note, f"{len(names)} of {len(absent)} predictors imputed: {', '.join(names)}"],
            )
        )

    def refuse_if_different(self, file: str) -> None:
        """Called once every chunk is in."""
        for name, values in self.unknown.items():
            if values.total() > max(1, 0.2 * self.people):
                known = next(
                    one.categories or () for one in self.model.predictors if one.name == name
                )
                raise InputError(
                    f"{file}, column {name!r}: the model knows {listing(known)}, not {listing(values)}."
                )
        self.scale.refuse_if_different(file)

    def calls(self, columns: dict[str, Column]) -> pd.DataFrame:
        model = self.model
        encoded = [
            predictor.encode(columns[predictor.name]).to_numpy() for predictor in model.predictors
        ]
        X, absent = np.hstack(encoded), np.column_stack([np.isnan(part[:, 0]) for part in encoded])
        gaps = absent.sum(axis=1)
        for predictor, unread in zip(model.predictors, absent.T, strict=True):
            if predictor.categories and unread.any():
                self.unknown[predictor.name].update(
                    columns[predictor.name].words()[unread].dropna()
                )
        self.people += len(X)
        if model.population:
            population = columns[model.population].words(keep=list(self.groups))
        else:
            population = pd.Series(word(model.train), range(len(X)), dtype="str")
        p, risk = np.full((len(X), 2), np.nan), np.full(len(X), np.nan)
        notes = np.array([NO_CALIBRATION, NO_POPULATION], dtype=object)[
            population.isna().to_numpy(int)
        ]
        for name, group in self.groups.items():
            rows = np.flatnonzero(population == word(name))
            sparse = 2 * gaps[rows] > len(encoded)
            far = self.scale.add(name, X[rows])
            notes[rows[far]], notes[rows[sparse]] = OUT_OF_RANGE, MOSTLY_MISSING
            rows = rows[~sparse & ~far]
            people = X[rows]
            p[rows], risk[rows] = group.judge(
                np.array([linear_score(people, *fold) for fold in self.folds])
            )
            notes[rows] = group.note
            partial = rows[gaps[rows] > 0]
            patterns, which = np.unique(absent[partial], axis=0, return_inverse=True)
            notes[partial] = np.array(
                [self._imputed(group.note, one) for one in patterns], dtype=object
            )[which]
        table = call_table(p, self.alpha).assign(risk=risk, note=pd.array(notes, dtype="str"))
        return table.assign(call=table["call"].mask(np.isnan(p[:, 0]), "uncertain"))


def predict_file(model: SavedModel, files: Sequence[Path], out: Path, alpha: float) -> Counter[str]:
    """Write one row for each person, in order, and return how many got each call."""
    scorer, writer = Scorer(model, alpha), None
    counts: Counter[str] = Counter()
    with (
        staged_file(out) as path,
        path.open("wb") as file,
        tqdm(unit=" people", delay=2, leave=False) as progress,
    ):
        for ids, columns in read_people(model, files):
            table = scorer.calls(columns)
            table.insert(0, f"id ({model.id})" if model.id in table else model.id, ids.array)
            batch = pa.Table.from_pandas(spreadsheet_safe(table), preserve_index=False)
            writer = writer or arrow_csv.CSVWriter(file, batch.schema)
            writer.write_table(batch)
            counts.update(table["call"].value_counts().to_dict())
            progress.update(len(table))
        assert writer is not None
        writer.close()
        scorer.refuse_if_different(files[0].name)
    return counts
