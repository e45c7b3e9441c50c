"""A study's people, coded and ready for analysis."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd

from mccprs._runtime.cache import file_digest, remember
from mccprs.arrays import Booleans, Floats, Integers
from mccprs.cohorts.doubts import refuse_codes, refuse_follow_up_times, refuse_leaks
from mccprs.cohorts.follow_up import at_horizon, read_follow_up
from mccprs.cohorts.parameters import Parameters
from mccprs.cohorts.populations import EVERYONE, UNLABELLED, by_size, read_populations, settle
from mccprs.cohorts.sources import Intake, gather
from mccprs.cohorts.study import Study, load_study
from mccprs.errors import InputError
from mccprs.reading.limits import check_limit
from mccprs.reading.predictors import Predictor, Role, mostly_missing
from mccprs.reading.values import Column, word

Learn = Callable[[str, Role, Column, bool], Predictor]


@dataclass(frozen=True)
class Sample:
    """The people of one population whose outcome is known. `family`, `context` and `weight` may be None."""

    X: pd.DataFrame
    y: Integers
    family: Integers | None = None
    context: Floats | None = None
    weight: Floats | None = None
    outcome: str = ""

    @property
    def share(self) -> float:
        """The share of cases. With weights for censoring, that is the cumulative incidence."""
        return float(np.average(self.y, weights=self.weight))

    def take(self, rows: Any) -> Self:
        family, context, weight = (
            None if one is None else one[rows] for one in (self.family, self.context, self.weight)
        )
        return type(self)(self.X.iloc[rows], self.y[rows], family, context, weight, self.outcome)


@dataclass(frozen=True)
class Cohort:
    """Aligned columns, one row for each person, in order of ID. The IDs themselves are not kept.

    `context` holds the context as model inputs. `groupings` holds it and the subgroups as numbers or words.
    `follow_up` has the time, event, y and weight of each outcome that takes time.
    """

    study: Study
    population: pd.Series
    X: pd.DataFrame
    outcomes: pd.DataFrame
    described: pd.DataFrame
    predictors: list[Predictor]
    intake: Intake
    context: pd.DataFrame
    context_columns: list[Predictor]
    groupings: pd.DataFrame
    follow_up: dict[str, pd.DataFrame]
    family: Integers | None = None

    @property
    def populations(self) -> list[str]:
        return list(dict.fromkeys(self.study.train + self.study.test))

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever any value does."""
        table = pd.concat(
            [self.population, self.X, self.outcomes, self.described, self.groupings], axis="columns"
        )
        rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
        return joblib.hash([list(table.columns), rows, self.family, self.follow_up])

    def _known(self, population: str, outcome: str) -> Booleans:
        return (self.population.array == population) & ~np.isnan(self.outcomes[outcome].to_numpy())

    def status(self, population: str, outcome: str) -> tuple[Integers, Floats | None]:
        """The outcomes that are known in a population, and their weights unless nobody was censored."""
        rows, followed = self._known(population, outcome), self.follow_up.get(outcome)
        weight = None if followed is None else followed["weight"].to_numpy()[rows]
        uneven = weight is not None and (weight != 1).any()
        return self.outcomes[outcome].to_numpy()[rows].astype(int), weight if uneven else None

    def labelled(self, population: str, outcome: str) -> Sample:
        rows, (y, weight) = self._known(population, outcome), self.status(population, outcome)
        family = None if self.family is None else self.family[rows]
        context = self.context.to_numpy()[rows] if self.context_columns else None
        return Sample(self.X[rows], y, family, context, weight, outcome)

    def oversampled(self, population: str, outcome: str) -> bool:
        """Whether the sample's share of cases was set by design, and so is not a prevalence.

        Unless the study says, it is taken to be when about half are cases, or when there are
        exactly two to five controls for each of many cases.
        """
        if self.study.case_control is not None:
            return self.study.case_control
        if outcome in self.follow_up:
            return bool(self.study.prevalence)
        status = self.outcomes[outcome][self.population == population]
        cases, controls = int((status == 1).sum()), int((status == 0).sum())
        balanced = cases > 0 and 0.45 <= cases / (cases + controls) <= 0.55
        matched = cases >= 30 and controls / cases in (2, 3, 4, 5)
        return bool(self.study.prevalence) or balanced or matched

    def as_saved(self, outcome: str) -> Self:
        """With only what a saved model reads: for a given column, that column and the context."""
        if not (given := self.study.given.get(outcome)):
            return self
        return replace(
            self,
            X=self.X[[given]],
            predictors=[one for one in self.predictors if one.name == given],
            context_columns=[
                one.model_copy(update={"role": "covariate"}) for one in self.context_columns
            ],
        )

    def related_to(self, population: str) -> Booleans:
        """Who outside a population has a relative in it."""
        members = (self.population == population).to_numpy()
        return ~members & (
            False if self.family is None else np.isin(self.family, self.family[members])
        )

    def unrelated(self, population: str, outcome: str, to: str) -> Sample:
        """`labelled`, without anyone who has a relative in the other population `to`."""
        sample = self.labelled(population, outcome)
        return sample if self.family is None else sample.take(~self.related_to(to)[sample.X.index])


def _families(column: Column) -> Integers:
    """A blank, PLINK's 0 or a negative code is a family of one."""
    names = column.words()
    codes = pd.factorize(names.mask(names.str.fullmatch(r"0|-\d+")))[0]
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def _indicator_labels(study: Study, inputs: Iterable[str]) -> dict[str, str]:
    """`COLUMN = category` is shown with its column's display name."""
    names, labels = study.public_names(), {}
    for name in inputs:
        column, _, category = name.partition(" = ")
        if category and column in names:
            labels[name] = f"{names[column]} = {category}"
    return labels


def _encoded(
    study: Study, name: str, role: Role, column: Column, learn: Learn = Predictor.learn
) -> tuple[Predictor, pd.DataFrame]:
    predictor = learn(name, role, column, name in study.categorical)
    inputs = predictor.encode(column)
    if predictor.categories is None and role != "risk":
        refuse_codes(study, name, column, inputs[name])
    return predictor, inputs.reset_index(drop=True)


def decoded(predictor: Predictor, inputs: pd.DataFrame) -> pd.DataFrame:
    """One column again: the numbers, or each person's category."""
    if predictor.categories is None:
        return inputs
    values = inputs.to_numpy()
    position = (
        values[:, 0] if len(predictor.categories) == 2 else values @ np.arange(values.shape[1])
    )
    codes = np.nan_to_num(position, nan=-1).astype(int)
    return pd.DataFrame({predictor.name: pd.Categorical.from_codes(codes, predictor.categories)})


def _chosen(
    study: Study, columns: dict[str, Column], intake: Intake
) -> tuple[pd.Series, dict[str, Column], list[str]]:
    """The population and columns of those whom the study uses, and every population in the data."""
    population = pd.Series(EVERYONE, range(len(columns[study.outcomes[0]].values)), dtype="str")
    if study.population:
        population = read_populations(study, columns[study.population]).reset_index(drop=True)
    for name in (*study.train, *study.test, *study.prevalence):
        if not study.population and word(name) != word(EVERYONE):
            raise InputError(
                f"The study names the population {name!r}, but has no `population` column."
            )
    settled = settle(study, by_size(population))
    if pcs := [name for name in study.pcs if name in study.along]:
        # The PCs say where these people lie, which is all that a label was for.
        placed = np.all([columns[name].numbers().notna() for name in pcs], axis=0)
        population = population.mask(population.isna() & placed, UNLABELLED)
    keep = intake.drop("no population", population.isna())
    listed = population.isin([*settled["train"], *settled["test"], UNLABELLED])
    keep &= intake.drop("population not in train or test", keep & ~listed)
    columns = {
        name: replace(column, values=column.values[keep.to_numpy()])
        for name, column in columns.items()
    }
    return population[keep].reset_index(drop=True), columns, by_size(population)


def _roles(study: Study) -> dict[str, Role]:
    listed: list[tuple[Role, Iterable[str]]] = [
        ("score", study.scores),
        ("pc", study.pcs),
        ("covariate", study.covariates),
        ("score", study.given_columns),
        ("risk", [name for name in study.given_columns if name in study.given_risk.values()]),
    ]
    return {name: role for role, names in listed for name in names}


def _judgeable(study: Study, inputs: dict[str, pd.DataFrame], intake: Intake) -> pd.Series:
    """Who has enough predictors to be given a call. A given column needs no other."""
    absent = pd.DataFrame({name: one.iloc[:, 0].isna() for name, one in inputs.items()})
    if study.given:
        lacking = absent[list(study.given_columns)].all(axis="columns")
        return intake.drop("the given risk or score is missing", lacking)
    return intake.drop("most predictors are missing", pd.Series(mostly_missing(absent.to_numpy())))


def _read(
    study: Study, data: pd.DataFrame | None = None, learn: Learn = Predictor.learn
) -> tuple[Cohort, dict[str, Any]]:
    columns, intake = gather(study, data)
    population, columns, found = _chosen(study, columns, intake)
    predictors, inputs = [], {}
    for name, role in _roles(study).items():
        predictor, inputs[name] = _encoded(study, name, role, columns[name], learn)
        if inputs[name].isna().all(axis=None):
            raise columns[name].error("is empty for everyone in the study.")
        predictors.append(predictor)
    described = [_encoded(study, name, "covariate", columns[name])[1] for name in study.describe]
    coded = {one.name: (one, inputs[one.name]) for one in predictors}
    for name in (
        name for name in study.along + study.subgroups + study.censoring if name not in coded
    ):
        coded[name] = _encoded(study, name, "covariate", columns[name], learn)
        if coded[name][1].isna().all(axis=None):
            raise columns[name].error("is empty for everyone in the study.")
    outcomes, follow_up = pd.DataFrame(index=population.index), {}
    for name in study.outcomes:
        if name in study.time:
            follow_up[name], intake.codings[name] = read_follow_up(study, name, columns)
            outcomes[name] = follow_up[name]["event"].replace(2, 0)
            continue
        status = columns[name].case_status(
            study.values_for("case", name), study.values_for("control", name)
        )
        outcomes[name] = status.to_numpy()
        intake.codings[name] = columns[name].describe_coding(status)

    for name, given in study.given.items():
        # A given value is never imputed, so its outcome cannot be judged without it.
        outcomes[name] = outcomes[name].where(known := inputs[given][given].notna())
        if name in follow_up:
            follow_up[name].loc[~known] = np.nan
    keep = _judgeable(study, inputs, intake)
    if not keep.any():
        raise InputError("Nobody is left: everyone lacks over half of the predictors.")
    settled = settle(study, by_size(population[keep]))
    groups = [population.notna(), *(population == name for name in settled["train"])]
    refuse_follow_up_times(study, columns)
    refuse_leaks(study, inputs, outcomes, groups)

    def table(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
        joined = pd.concat([pd.DataFrame(index=population.index), *parts], axis="columns")
        return joined[keep].reset_index(drop=True)

    members, censoring = (
        population[keep].reset_index(drop=True),
        table(coded[name][1] for name in study.censoring),
    )
    follow_up = {name: table([times]) for name, times in follow_up.items()}
    follow_up = at_horizon(study.model_copy(update=settled), follow_up, members, censoring)
    cohort = Cohort(
        study,
        members,
        table(inputs.values()),
        table([outcomes]).assign(**{name: one["y"] for name, one in follow_up.items()}),
        table(described),
        predictors,
        intake,
        table(coded[name][1] for name in study.along),
        [coded[name][0] for name in study.along],
        table(decoded(*coded[name]) for name in dict.fromkeys(study.along + study.subgroups)),
        follow_up,
        _families(columns[study.family])[keep] if study.family else None,
    )
    check_limit("predictors", cohort.X.shape[1], "With its categories, the study")
    shown = [*cohort.X, *cohort.described]
    study.refuse_idle_labels([*found, *shown])
    return cohort, settled | {"labels": _indicator_labels(study, shown) | study.labels}


def coded_cohort(study: Study, learn: Learn) -> Cohort:
    """`load_cohort`, with `learn` to say how each column is coded."""
    cohort, settled = _read(study, learn=learn)
    return replace(cohort, study=study.model_copy(update=settled))


def load_cohort(
    study: Study | str | Path = "simulated", data: pd.DataFrame | None = None, **parameters: Any
) -> Cohort:
    """The people of a study.

    Parameters
    ----------
    study
        A study, the path of a study file, or "simulated" or "nhanes".
    data
        A table to read in place of the study's files, with the same checks. Its index serves as
        the ID if it has no ID column.
    **parameters
        Analysis parameters, such as `alpha`, that replace the study's.

    Examples
    --------
    >>> load_cohort("simulated").labelled("AFR", "stroke").X.shape
    (749, 17)
    """
    study = (
        study.with_parameters(parameters)
        if isinstance(study, Study)
        else load_study(study, **parameters)
    )
    if data is not None:
        study = study.model_copy(update={"data": ()})
    if study.data:
        # Reading a biobank's extract can take minutes, and every chapter needs it.
        unread = {"estimator", *Parameters.model_fields} - {"outcomes", "horizon"}
        settings = study.model_dump(exclude=unread)
        cohort, settled = remember(
            ["cohort", settings, list(map(file_digest, study.files))], lambda: _read(study)
        )
    else:
        cohort, settled = _read(study, data)
    return replace(cohort, study=study.model_copy(update=settled))
