"""The study file: which people, which columns and which comparisons."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mccprs._runtime.locations import MANIFEST
from mccprs.cohorts.datasets.ukb_dates import DIED, TIMES
from mccprs.cohorts.parameters import Parameters, explain
from mccprs.errors import InputError, listing, nearest
from mccprs.reading.limits import check_limit
from mccprs.reading.table import column_key

BUILT_IN = ("simulated", "nhanes", "nhanes_clinical", "nhanes_mortality")

# How columns of age and of sex are known by name.
AGE = r"age([ _]at)?([ _](baseline|recruitment))?"
AGE_OR_SEX = r"sex|gender|male|female|age([ _]at)?([ _](diagnosis|dx|onset|baseline|recruitment))?"

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
# Values for every column, or column by column.
Values = Names | dict[str, Names]
Share = Annotated[float, Field(gt=0, lt=1)]


def default_context(pcs: Sequence[str], covariates: Sequence[str]) -> tuple[str, ...]:
    known = (
        name for name in covariates if re.fullmatch(AGE_OR_SEX, column_key(name.rpartition(":")[2]))
    )
    return (*known, *pcs)


def _with_biobank_times(keys: dict[str, Any], outcomes: Sequence[str]) -> dict[str, Any]:
    """UK Biobank's dated outcomes bring their own `time` and `competing`, and a horizon."""
    dated, years = [name for name in TIMES if name in outcomes], 0.0
    with suppress(TypeError, ValueError):
        years = float(keys.get("horizon") or keys.get("follow_up_years", 5))
    if not dated or not years > 0:
        return keys
    preset = {
        "time": {name: TIMES[name] for name in dated},
        "competing": dict.fromkeys(dated, DIED),
    }
    for key, columns in preset.items():
        stated = keys.get(key, {})
        if not isinstance(stated, dict) or any(stated.get(n, c) != c for n, c in columns.items()):
            raise ValueError(
                f"`source: ukb` sets {key} for {listing(dated)}. List only other outcomes there."
            )
        keys = keys | {key: stated | columns}
    return keys | {"horizon": years}


class Study(Parameters):
    """A validated study file. `book/study-file.md` describes each key."""

    name: str = "My cohort"
    source: Literal["files", "ukb", "simulator", "nhanes"] = "files"
    data: Names = ()
    id: str = "id"
    population: str | None = None
    family: str | None = None
    scores: Names = ()
    pcs: Names = ()
    covariates: Names = ()
    estimator: Literal["elastic_net", "logistic", "xgboost", "lightgbm"] = "elastic_net"
    given_risk: dict[str, str] = Field(default_factory=dict)
    given_score: dict[str, str] = Field(default_factory=dict)
    describe: Names = ()
    context: Names | None = None
    subgroups: Names = ()
    outcomes: Names = Field(min_length=1)
    time: dict[str, str] = Field(default_factory=dict)
    # Another column, or a list of the status column's own values.
    competing: dict[str, str | tuple[str, ...]] = Field(default_factory=dict)
    censoring: Names = ()
    train: Names = ()
    test: Names = ()
    labels: dict[str, str] = Field(default_factory=dict)
    prevalence: dict[str, Share | dict[str, Share]] = Field(default_factory=dict)

    case_control: bool | None = None
    case: Values = ()
    control: Values = ()
    missing: Values = ()
    real: Values = ()
    strong_predictors: Names = ()
    categorical: Names = ()
    withdrawn: str | None = None
    min_count: int = Field(5, ge=0, le=1000)
    follow_up_years: float = Field(5, ge=0)
    incident_only: bool = False
    records_end: date | None = None

    # Kept from the file as written, since a parameter may later narrow the outcomes.
    _labelled_others: tuple[str, ...] = PrivateAttr(())

    @property
    def files(self) -> list[Path]:
        """Every file that the study reads. Each must exist."""
        paths = [Path(name) for name in (*self.data, self.withdrawn) if name]
        for path in paths:
            if not path.is_file():
                raise InputError(
                    f"There is no file {path}. Paths in a study file are relative to that file."
                )
        return paths

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.scores + self.pcs + self.covariates + self.given_columns))

    @property
    def given(self) -> dict[str, str]:
        """For each outcome, the column that is judged as it is. Empty if the study trains a model."""
        listed = self.given_risk | self.given_score
        return {name: listed[name] for name in self.outcomes if name in listed}

    @property
    def given_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.given.values()))

    def given_kind(self, outcome: str) -> Literal["risk", "score"] | None:
        return (
            "risk"
            if outcome in self.given_risk
            else "score"
            if outcome in self.given_score
            else None
        )

    @property
    def model(self) -> str:
        """What the result tables call the study's own model."""
        return "given" if self.given else "full"

    @property
    def along(self) -> tuple[str, ...]:
        """The context: as stated, or else the PCs and any covariates of age or sex."""
        if self.context is not None:
            return self.context
        usual = default_context(self.pcs, self.covariates)
        return tuple(name for name in usual if name not in self.given_columns)

    @property
    def known_at_entry(self) -> tuple[str, ...]:
        return self.predictors + self.along + self.censoring

    @property
    def competing_columns(self) -> dict[str, str]:
        return {name: one for name, one in self.competing.items() if isinstance(one, str)}

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the study reads, but for the ID."""
        grouping = tuple(name for name in (self.population, self.family) if name)
        listed = self.predictors + self.outcomes + self.describe + self.along + self.subgroups
        timing = [
            one[name]
            for one in (self.time, self.competing_columns)
            for name in self.outcomes
            if name in one
        ]
        return tuple(dict.fromkeys([*grouping, *listed, *timing, *self.censoring]))

    @property
    def parameters(self) -> Parameters:
        return Parameters(**{name: getattr(self, name) for name in Parameters.model_fields})

    @property
    def data_label(self) -> str:
        """How every figure and table names its data."""
        built_in = {"simulator": "Simulated data", "nhanes": "Real data: NHANES"}
        return built_in.get(self.source, f"Data: {self.name}")

    def values_for(self, key: str, column: str) -> tuple[str, ...]:
        """What `case`, `control`, `missing` or `real` lists for one column."""
        listed = getattr(self, key)
        return tuple(listed.get(column, ()) if isinstance(listed, dict) else listed)

    def refuse_idle_labels(self, others: Sequence[str]) -> None:
        """A label must name a column, or one of the `others` that only the data show."""
        for name in self._labelled_others:
            if name not in others:
                known = [*self.columns, *others]
                raise InputError(f"labels cannot apply to {name!r}. {nearest(name, known)}")

    def without_labels(self) -> Self:
        """For a run that reads only some of the columns, and shows no display name."""
        plain = self.model_copy(update={"labels": {}})
        plain._labelled_others = ()
        return plain

    def public_names(self) -> dict[str, str]:
        """Display names: the `labels`, and for a column named through a folder, a name without it.

        Folders often hold user names. A cohort's study also names the indicators, `COLUMN = category`.
        """
        paths, names = [Path(name).as_posix() for name in self.data], {}
        for name in self.columns:
            file, _, column = name.partition(":")
            holders = [path for path in paths if f"/{path}".endswith(f"/{file}")]
            if column and holders and "/" in file:
                names[name] = f"{column} (file {paths.index(min(holders, key=len)) + 1})"
        return names | self.labels

    def true_prevalence(self, population: str, outcome: str) -> float | None:
        """The prevalence that the study states, for a sample in which cases were oversampled."""
        stated = self.prevalence.get(population)
        return stated.get(outcome) if isinstance(stated, dict) else stated

    @field_validator("missing", "real", mode="before")
    @classmethod
    def _lists_have_brackets(cls, given: Any, info: ValidationInfo) -> Any:
        """YAML reads `-999, 9999` as one piece of text, which would match nothing."""
        for listed in given.values() if isinstance(given, dict) else [given]:
            bare = isinstance(listed, str) and re.search(r"[,;:=]", listed)
            for item in listed if isinstance(listed, list) else [listed]:
                if bare or re.fullmatch(r"-?[\d.]+(,?[\s;]+-?[\d.]+)+", str(item)):
                    raise ValueError(
                        f"{info.field_name} cannot be {item!r}. Put a list in brackets, with commas, "
                        f"as in `{info.field_name}: [-9, 999]` or `{info.field_name}: {{age: [-9, 999]}}`."
                    )
        return given

    @model_validator(mode="after")
    def _each_outcome_has_one_given_column(self) -> Self:
        listed = [*self.given_risk, *self.given_score]
        for name in (name for name in listed if name not in self.outcomes):
            raise ValueError(
                f"a given column cannot apply to {name!r}. {nearest(name, self.outcomes)}"
            )
        for name in (name for name in self.outcomes if listed and listed.count(name) != 1):
            raise ValueError(
                f"{name!r} needs exactly one column under given_risk or given_score, as in "
                f"`given_risk: {{{name}: COLUMN}}`."
            )
        return self

    @model_validator(mode="after")
    def _columns_have_one_role(self) -> Self:
        if not self.predictors:
            raise ValueError(
                "no predictors: list at least one column under scores, pcs, covariates, given_risk or given_score."
            )
        check_limit("predictors", len(self.predictors), "the study")
        check_limit("outcomes", len(self.outcomes), "the study")
        roles: dict[str, str] = {}
        for role in ("id", "population", "family", "outcomes", "scores", "pcs", "covariates"):
            value = getattr(self, role) or ()
            for name in [value] if isinstance(value, str) else value:
                key = name.strip().casefold()
                if key in roles:
                    raise ValueError(
                        f"column {name!r} is listed under both {roles[key]} and {role}."
                    )
                roles[key] = role
        for name in self.given_columns:
            role = roles.setdefault(name.strip().casefold(), "given")
            if role in ("id", "population", "family", "outcomes") or name in (
                *self.along,
                *self.categorical,
            ):
                raise ValueError(
                    f"column {name!r} is judged as it is, so it cannot also be the ID, the population, "
                    "the family, an outcome, the context or categorical."
                )
        for key, names in {"context": self.along, "subgroups": self.subgroups}.items():
            for name in names:
                role = roles.get(name.strip().casefold(), "covariates")
                if role in ("id", "population", "family", "outcomes") or names.count(name) > 1:
                    raise ValueError(
                        f"column {name!r} is listed under both {role} and {key}, or twice."
                    )
        return self

    @model_validator(mode="after")
    def _settings_can_apply(self) -> Self:
        preset_keys = {"follow_up_years", "incident_only", "records_end"}
        if self.source != "ukb" and preset_keys & self.model_fields_set:
            raise ValueError("follow_up_years, incident_only and records_end need `source: ukb`.")
        if self.incident_only and not self.follow_up_years:
            raise ValueError("incident_only needs follow_up_years above 0, or nobody is a case.")
        statuses = (*self.outcomes, *self.competing_columns.values())
        named: list[tuple[str, Iterable[str], Sequence[str]]] = [
            ("time", self.time, self.outcomes),
            ("competing", self.competing, self.outcomes),
            (
                "categorical",
                self.categorical,
                self.covariates + self.describe + self.along + self.subgroups + self.censoring,
            ),
            ("missing", self.missing if isinstance(self.missing, dict) else (), self.columns),
            ("real", self.real if isinstance(self.real, dict) else (), self.columns),
            ("case", self.case if isinstance(self.case, dict) else (), statuses),
            ("control", self.control if isinstance(self.control, dict) else (), statuses),
            ("strong_predictors", self.strong_predictors, self.known_at_entry),
            *(
                ("prevalence", one, self.outcomes)
                for one in self.prevalence.values()
                if isinstance(one, dict)
            ),
        ]
        for key, names, known in named:
            for name in (name for name in names if name not in known):
                raise ValueError(f"{key} cannot apply to {name!r}. {nearest(name, known)}")
        if len(self.outcomes) > 1 and any(
            isinstance(value, float) for value in self.prevalence.values()
        ):
            raise ValueError(
                "with several outcomes, give each its own prevalence, as in `WB: {stroke: 0.05}`."
            )
        self._labelled_others = tuple(sorted(set(self.labels) - {self.id, *self.columns}))
        return self

    @model_validator(mode="before")
    @classmethod
    def _one_column_serves_every_outcome(cls, keys: Any) -> Any:
        outcomes = keys.get("outcomes", ())
        listed = [outcomes] if isinstance(outcomes, str) else outcomes
        by_outcome = ("time", "competing", "given_risk", "given_score")
        single = [key for key in by_outcome if isinstance(keys.get(key), str)]
        keys = keys | {key: dict.fromkeys(map(str, listed), keys[key]) for key in single}
        return _with_biobank_times(keys, listed) if keys.get("source") == "ukb" else keys

    @model_validator(mode="after")
    def _follow_up_makes_sense(self) -> Self:
        for outcome, column in self.competing.items():
            if outcome not in self.time or column == outcome:
                raise ValueError(
                    f"competing needs a `time` for {outcome!r}, and a column other than it."
                )
            if isinstance(column, str) and column.isdecimal():
                raise ValueError(
                    f"competing takes a column, or values in brackets: `competing: {{{outcome}: [{column}]}}`."
                )
        dated = TIMES.keys() & self.time.keys() and "follow_up_years" in self.model_fields_set
        if dated and self.horizon != self.follow_up_years:
            raise ValueError(
                "follow_up_years is the horizon of mi and stroke. State only one of the two."
            )
        if self.censoring and not self.time:
            raise ValueError("censoring needs `time`.")
        known_at_entry = {name.casefold() for name in self.known_at_entry}
        for key, columns in {"time": self.time, "competing": self.competing_columns}.items():
            for column in columns.values():
                if column.casefold() in known_at_entry:
                    raise ValueError(
                        f"{column!r} is listed under {key}, so it is known only once follow-up has ended. "
                        "It cannot be a predictor, or in context or censoring."
                    )
        for column in (column for column in self.time.values() if column in self.outcomes):
            raise ValueError(f"column {column!r} is listed under both outcomes and time.")
        return self

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        """A copy in which the given analysis parameters replace the file's."""
        given = Parameters.parse(values)
        changes = {name: getattr(given, name) for name in given.model_fields_set}
        if not changes.get("outcomes"):
            changes.pop("outcomes", None)
        for outcome in changes.get("outcomes", ()):
            if outcome not in self.outcomes:
                raise InputError(
                    f"The study has no outcome {outcome!r}. {nearest(outcome, self.outcomes)}"
                )
            if changes["outcomes"].count(outcome) > 1:
                raise InputError(f"Parameters: outcome {outcome!r} is listed twice.")
        if changes.get("horizon", self.horizon) and not self.time:
            raise InputError(
                "A horizon needs `time` in the study file, as in `time: {mi: years_to_mi}`."
            )
        return self.model_copy(update=changes)


class _TextLoader(yaml.BaseLoader):
    """Keeps every value as typed, so that populations called NO or 01 keep their names."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := sorted({key for key in keys if keys.count(key) > 1}):
            raise yaml.YAMLError(f"{listing(repeated)} is given twice")
        return super().construct_mapping(node, deep)


def study_path(study: str | Path) -> Path:
    return MANIFEST / f"{study}.yml" if str(study) in BUILT_IN else Path(study)


def load_study(study: str | Path = "simulated", **parameters: Any) -> Study:
    """Read a study file, or a built-in study such as "simulated" or "nhanes".

    Parameters
    ----------
    study
        The path of a study file, or the name of a built-in study.
    **parameters
        Analysis parameters, such as `alpha`, that replace the file's. None leaves one as it is.

    Examples
    --------
    >>> load_study("simulated", alpha=0.1).train
    ('ADVANCE', 'WB')
    """
    path = study_path(study)
    if not path.is_file():
        raise InputError(f"There is no study file {path}. `mccprs init COHORT_FILE` drafts one.")
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _TextLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(
            f"{path.name} is not a study file: it should hold lines such as `data: cohort.csv`."
        )
    try:
        loaded = Study(
            **{key: value for key, value in content.items() if value not in ("", "null", "~")}
        )
    except ValidationError as error:
        raise InputError(f"{path.name}: {explain(error, Study.model_fields)}") from None

    def located(name: str) -> str:
        return str(path.parent.absolute() / Path(name).expanduser())

    files = {
        "data": tuple(map(located, loaded.data)),
        "withdrawn": loaded.withdrawn and located(loaded.withdrawn),
    }
    return loaded.model_copy(update=files).with_parameters(parameters)
