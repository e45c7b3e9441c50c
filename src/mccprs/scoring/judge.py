"""`mccprs evaluate --model`: a saved model's predictions at another site, for the usual tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd

from mccprs.arrays import Floats
from mccprs.cohorts.cohort import Cohort, Sample, decoded
from mccprs.cohorts.populations import EVERYONE, UNLABELLED
from mccprs.conformal.conditional import leave_out_along
from mccprs.conformal.context import Labelled
from mccprs.conformal.planning import Capacity
from mccprs.conformal.pvalues import leave_out_p_values
from mccprs.errors import InputError, listing
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.decisions import UNKNOWN
from mccprs.evaluation.study.plan import (
    KEYS,
    Calibrated,
    Comparison,
    Key,
    Plan,
    class_sizes,
    prevalence_in,
)
from mccprs.evaluation.study.predictions import prediction_rows
from mccprs.evaluation.study.run import Fitted, Run
from mccprs.reading.values import Column, word
from mccprs.scoring.batch import Batch
from mccprs.scoring.model import Model


@dataclass(frozen=True)
class SiteComparison(Comparison):
    """These are other people than the training population, even if they have its name."""

    saved_capacity: Capacity

    @property
    def cross_fitted(self) -> bool:
        return False

    def capacity(self, calibrated: Calibrated) -> Capacity:
        return self.saved_capacity if calibrated == "in training" else super().capacity(calibrated)


class SitePlan(Plan):
    def __init__(self, cohort: Cohort, train: str) -> None:
        self.keys, self.skipped = [], []
        (outcome,) = cohort.study.outcomes
        for test in cohort.study.test:
            if class_sizes(cohort.status(test, outcome)[0]).min() >= 1:
                self.keys.append((train, test, outcome))
            else:
                self._skip(test, outcome, "test in (1 of each needed)")
        self._refuse_if_empty()


class SiteAnalysis(Analysis):
    """The method `published` is the saved model, and `notes` says how it treated each population.

    `cohort` comes from `load_site`. Nothing here needs a model to be fitted, or the training rows.
    """

    def __init__(self, model: Model, cohort: Cohort) -> None:
        self.saved_model, self.cohort, self.study = model, cohort, cohort.study
        self.plan, self.notes = SitePlan(cohort, model.saved.train), list[str]()
        namesakes = {word(name): name for name in model.populations}
        self.namesake = {test: namesakes.get(word(test)) for test in self.study.test}
        frames = [self._predictions(self._comparison(key)) for key in self.plan.keys]
        self.fitted = Fitted({}, dict(zip(self.plan.keys, frames, strict=True)), {})

    @cached_property
    def rivals(self) -> dict[str, Run]:
        return {}

    @cached_property
    def key(self) -> list[Any]:
        return [*super().key, joblib.hash(self.saved_model.saved.model_dump_json())]

    def table(self, name: str, **options: Any) -> pd.DataFrame:
        table = super().table(name, **options)
        if table.columns.empty:
            table = pd.DataFrame(columns=KEYS)
        if "test" in table:
            table.insert(len(KEYS), "saved_calibration", table["test"].map(self._label))
        return table

    def _placed(self, test: str) -> bool:
        """Whether `predict` would place these people by their PCs."""
        saved = self.saved_model.saved
        return (
            test == UNLABELLED
            and bool(saved.population)
            and "pc" in (one.role for one in saved.context)
        )

    def _label(self, test: str) -> str:
        if self._placed(test):
            return "the nearest population"
        if name := self.namesake[test]:
            return f"same name: {name}"
        return f"training population: {self.saved_model.saved.train}"

    def _comparison(self, key: Key) -> Comparison:
        train, test, outcome = key
        calibrator = self.saved_model.populations[self.namesake[test] or train].calibrator
        return SiteComparison(
            *key,
            self.study.model_copy(update={"train": (train,)}),
            self.cohort.labelled(test, outcome),
            calibrator.sizes,
            np.ones(2),
            prevalence_in(self.cohort, test, outcome),
            calibrator.capacity,
        )

    def _predictions(self, comparison: Comparison) -> pd.DataFrame:
        sample, model, test = comparison.sample, self.saved_model, comparison.test
        scores = model.scorer.scores(sample.X.to_numpy())
        score, parts = (
            scores.mean(axis=0),
            model.populations[self.namesake[test] or comparison.train],
        )
        p = parts.calibrator.p_values(scores, sample.context)
        risk = parts.risk_curve.risk(score, sample.context)
        if self.namesake[test] or self._placed(test):
            p, given = self._as_predict(test, sample)
            risk = np.where(np.isnan(given), risk, given)
        else:
            self.notes.append(
                f"{test}: the model does not know this population, so it gets the calibration of the "
                f"training population, {comparison.train}. `mccprs recalibrate` can give it its own."
            )
            if (usual := parts.calibrator.usual) and sample.context is not None:
                outside = usual.basis.outside(sample.context).any(axis=1).sum()
                self._note_unjudged(
                    test, outside, "outside the range of that calibration's context"
                )
        if empty := listing(sample.X.columns[sample.X.count() == 0]):
            self.notes.append(f"{test}: nobody has {empty}, so everyone gets the model's fill.")
        if comparison.prevalence is not None and np.isnan(comparison.prevalence):
            # A population's risk cannot be held against a sample whose share of cases was chosen.
            risk = np.full(len(risk), np.nan)
            self.notes.append(f"{test}: no risk is judged, as {UNKNOWN}. See `mccprs check`.")
        local = conditional = leave_out_p_values(score, sample.y, *comparison.design)
        if sample.context is not None:
            people = Labelled(score, sample.y, sample.context, *comparison.design)
            conditional = leave_out_along(people, None, self.study.seed)
        columns = {"published": p, "local": local, "conditional": conditional}
        return prediction_rows(comparison, columns | {"score": score, "risk": risk})

    def _as_predict(self, test: str, sample: Sample) -> tuple[Floats, Floats]:
        """p-values and risks from `predict` itself. Anyone whom it will not judge keeps both labels."""
        model, cohort = self.saved_model, self.cohort
        saved, inputs = model.saved, cohort.X.combine_first(cohort.context).loc[sample.X.index]
        pairs = zip(
            saved.predictors + saved.context,
            cohort.predictors + cohort.context_columns,
            strict=False,
        )
        values = {known.name: decoded(own, inputs[own.inputs])[own.name] for known, own in pairs}
        label = "" if self._placed(test) else self.namesake[test]
        values[saved.population or EVERYONE] = pd.Series(label, sample.X.index)
        batch = Batch(saved, model.scorer, model.populations, self.study.alpha)
        calls = batch.calls(
            {name: Column(one.reset_index(drop=True), test) for name, one in values.items()}
        )
        whose = "the nearest population" if self._placed(test) else f"its population {label!r}"
        self.notes.append(
            f"{test}: judged as `predict` would, with the model's calibration for {whose}."
        )
        for reason, people in batch.unserved.items():
            self._note_unjudged(test, people, reason)
        try:
            batch.refuse_if_harmful(f"{test}: `predict` would refuse these people. The study")
        except InputError as error:
            self.notes.append(str(error))
        return calls[["p_control", "p_case"]].fillna(1).to_numpy(), calls["risk"].to_numpy()

    def _note_unjudged(self, test: str, people: int, reason: str) -> None:
        if people:
            self.notes.append(f"{test}: {people:,} count as uncertain ({reason}).")
