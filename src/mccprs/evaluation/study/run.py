"""One study's models and predictions. Each is computed once, then read from the cache."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from mccprs._runtime.parallel import run_jobs
from mccprs.cohorts.cohort import Cohort
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.weighted import Weighted
from mccprs.evaluation.downsampling import downsample
from mccprs.evaluation.study.plan import KEYS, Comparison, Key, Plan, prevalence_in
from mccprs.evaluation.study.predictions import fit_and_predict, stack


class Fitted(NamedTuple):
    models: dict[tuple[str, str], MCCPClassifier]
    rows: dict[Key, pd.DataFrame]
    weighting: dict[Key, Weighted]


class Run:
    """A test population needs `fewest` cases and as many controls.

    `rival` names a model that is fitted only to be compared with the study's own.
    """

    rival = ""

    def __init__(self, cohort: Cohort, fewest: int = 1) -> None:
        self.cohort, self.study, self.plan = cohort, cohort.study, Plan(cohort, fewest)

    def _without(self, columns: tuple[str, ...], rival: str) -> "Run":
        X = self.cohort.X.drop(columns=list(columns))
        study = self.study.model_copy(update={"given_risk": {}, "given_score": {}})
        run = Run(replace(self.cohort, study=study, X=X if X.shape[1] else X.assign(constant=0.0)))
        run.plan, run.rival = self.plan, rival
        return run

    @cached_property
    def rivals(self) -> dict[str, "Run"]:
        """The listed predictors beside a given column, and the same model without its scores."""
        study, rivals = self.study, {}
        listed = study.scores + study.pcs + study.covariates
        unlisted = tuple(name for name in study.given_columns if name not in listed)
        if study.given and listed:
            rivals["full"] = self._without(unlisted, "full")
        if study.scores:
            rivals["covariates"] = self._without(unlisted + study.scores, "covariates")
        return rivals

    @cached_property
    def key(self) -> list[Any]:
        """Everything that the predictions depend on. Alpha is not part of it."""
        settings = self.study.model_dump(exclude={"alpha", "n_bootstrap", "data", "withdrawn"})
        return [self.cohort.fingerprint, settings, self.plan.keys, self.rival]

    @cached_property
    def fitted(self) -> Fitted:
        cohort, planned = self.cohort, self.plan.models
        jobs = (
            (
                cohort.labelled(train, outcome),
                prevalence_in(cohort, train, outcome),
                [Comparison.of(cohort, train, test, outcome) for test in tests],
                self.rival,
            )
            for (train, outcome), tests in planned.items()
        )
        results = run_jobs(fit_and_predict, jobs, "Fitting models", self.key, count=len(planned))
        models, frames = {}, []
        weighting: dict[Key, Weighted] = {}
        for (train, outcome), (model, parts, weighted) in zip(planned, results, strict=True):
            models[train, outcome] = model
            frames += parts
            weighting |= {(train, test, outcome): one for test, one in weighted.items()}
        return Fitted(models, dict(zip(self.plan.keys, frames, strict=True)), weighting)

    @property
    def predictions(self) -> pd.DataFrame:
        """Everyone's out-of-sample prediction, with a row for each comparison, model, method and person.

        The columns are train, test, outcome, model, method, row, family, y, weight, score, p_control,
        p_case and risk. `row` is the person's row in the cohort.
        """
        runs = [self, *self.rivals.values()]
        return pd.concat(
            [one for run in runs for one in run.fitted.rows.values()], ignore_index=True
        )

    def comparisons(
        self, keys: list[Key] | None = None
    ) -> Iterator[tuple[pd.DataFrame, Comparison]]:
        """Each comparison's rows of `predictions`, and its people."""
        for key in self.plan.keys if keys is None else keys:
            yield self.fitted.rows[key], self._comparison(key)

    def _comparison(self, key: Key) -> Comparison:
        return Comparison.of(self.cohort, *key)

    def downsampled(self) -> Iterator[tuple[pd.DataFrame, Comparison]]:
        """The first model's comparisons, each cut to the size of the smallest for its outcome."""
        keys = self.plan.first_keys
        sizes = [(one.outcome, len(one.sample.y)) for _, one in self.comparisons(keys)]
        for people, whole in self.comparisons(keys):
            size = min(n for outcome, n in sizes if outcome == whole.outcome)
            part = whole.take(downsample(whole.sample.y, size, self.study.seed))
            yield people[people["row"].isin(part.sample.X.index)], part

    def each(self, function: Callable[..., pd.DataFrame], *options: Any) -> pd.DataFrame:
        """`function(people, comparison, *options)` for every comparison, as one table."""
        return stack((one.key, function(rows, one, *options)) for rows, one in self.comparisons())

    def each_in_parallel(
        self, function: Callable[..., pd.DataFrame], *options: Any, downsampled: bool = False
    ) -> pd.DataFrame:
        """`each`, cached. Alpha and `n_bootstrap` must come as options, to be part of the key."""
        keys = self.plan.first_keys if downsampled else self.plan.keys
        pairs = self.downsampled() if downsampled else self.comparisons()
        jobs, label = ((*pair, *options) for pair in pairs), function.__name__.replace("_", " ")
        tables = run_jobs(
            function, jobs, label.capitalize(), [self.key, options, downsampled], count=len(keys)
        )
        return stack(zip((dict(zip(KEYS, key, strict=True)) for key in keys), tables, strict=True))
