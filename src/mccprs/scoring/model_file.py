"""The saved model: plain JSON, so that loading it runs no code.

It holds no ID and no row of predictors. Its calibration scores are sorted, but still derive from
participants, one score for each. A released format version is never changed, only added to.
"""

import json
from collections.abc import Sized
from hashlib import sha256
from pathlib import Path
from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from mccprs.conformal.given import Kind
from mccprs.conformal.trees import Library
from mccprs.errors import InputError
from mccprs.reading.predictors import Predictor
from mccprs.scoring.migration import from_format_1

FORMAT_VERSION = 2


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def checksum(text: str) -> str:
    return sha256(text.encode()).hexdigest()


class SavedTrees(_Strict):
    """`text` is the library's own format, and `used` marks the inputs that it splits on."""

    library: Library
    text: str
    sha256: str
    used: list[bool]

    @model_validator(mode="after")
    def _text_is_whole(self) -> Self:
        # The libraries may crash on a damaged text, or accept it.
        if checksum(self.text) != self.sha256:
            raise ValueError("its trees have changed since they were saved")
        return self


class Fold(_Strict):
    """One fold's linear model, to which any `trees` add. `fill` replaces missing inputs.

    If it is `given`, the input with a coefficient of 1 is the score or risk itself, and is never filled.
    """

    intercept: float
    coef: list[float]
    fill: list[float]
    trees: SavedTrees | None = None
    given: Kind | None = None


class Scores(_Strict):
    controls: list[float]
    cases: list[float]
    # With censoring: the weights of the controls and then of the cases, in the order of their scores.
    weights: list[PositiveFloat] = Field(default_factory=list)


class Terms(_Strict):
    """How context columns become terms, and their range. See `conformal.context.Basis`."""

    centre: list[float]
    scale: list[PositiveFloat]
    bent: list[NonNegativeInt]
    low: list[float]
    high: list[float]

    def size(self, columns: int) -> int:
        """The number of terms, or -1 if these are not for so many columns."""
        lengths = {len(one) for one in (self.centre, self.scale, self.low, self.high)}
        fits = lengths == {columns} and max(self.bent, default=0) < columns
        return 1 + columns + 3 * len(self.bent) if fits else -1


class Along(_Strict):
    """What is usual along the context for controls and for cases, and how the risk moves with it."""

    terms: Terms
    mean: tuple[list[float], list[float]]
    spread: tuple[list[float], list[float]]
    informative: bool
    risk_terms: Terms | None
    risk: list[float]


class Group(_Strict):
    """One population. With `along` it has one calibration, of how unusual scores are. Without, the training
    population has one for each fold, and any other has one.

    `risk` is the intercept and slope of log-odds on the score; without it, `no_risk` says why.
    The lists describe each input: the share of people who had it, its mean and SD among them, how much
    higher it was in cases, and the limits beyond which a value is not believed.
    """

    calibration: list[Scores] = Field(min_length=1)
    risk: tuple[float, float] | None
    no_risk: str
    known: list[float]
    mean: list[float]
    sd: list[float]
    case_gap: list[float]
    low: list[float]
    high: list[float]
    along: Along | None = None


class SavedModel(_Strict):
    format: Literal["mccprs-model"] = "mccprs-model"
    version: Literal[2] = 2
    study: str
    outcome: str
    train: str
    source: str
    id: str
    population: str | None
    missing: tuple[str, ...] | dict[str, tuple[str, ...]]
    alpha: float = Field(gt=0, lt=1)
    combine: Literal["pooled", "mean"]
    horizon: PositiveFloat | None = None
    predictors: list[Predictor] = Field(min_length=1)
    context: list[Predictor] = Field(default_factory=list)
    two_values: dict[str, tuple[float, float]]
    folds: list[Fold] = Field(min_length=1)
    groups: dict[str, Group] = Field(min_length=1)

    @property
    def inputs(self) -> list[str]:
        return [name for predictor in self.predictors for name in predictor.inputs]

    @property
    def columns(self) -> list[str]:
        """What a file of new people must have, beside an ID."""
        names = [one.name for one in self.predictors + self.context]
        return list(dict.fromkeys([*names, *filter(None, [self.population])]))

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        vectors: list[Sized] = [v for fold in self.folds for v in (fold.coef, fold.fill)]
        vectors += [fold.trees.used for fold in self.folds if fold.trees]
        vectors += [
            v
            for one in self.groups.values()
            for v in (one.known, one.mean, one.sd, one.case_gap, one.low, one.high)
        ]
        if {len(vector) for vector in vectors} != {len(self.inputs)} or not set(
            self.two_values
        ) <= set(self.inputs):
            raise ValueError("its coefficients do not match its predictors")
        if any(
            len(group.calibration) not in (1, len(self.folds)) for group in self.groups.values()
        ):
            raise ValueError("its calibrations do not match its folds")
        for group in self.groups.values():
            if any(fold.weights for fold in group.calibration) and any(
                len(fold.weights) != len(fold.controls) + len(fold.cases)
                for fold in group.calibration
            ):
                raise ValueError("its weights do not match its scores")
        columns = sum(len(one.inputs) for one in self.context)
        for along in (group.along for group in self.groups.values() if group.along):
            if {len(one) for one in along.mean + along.spread} != {along.terms.size(columns)} or (
                along.risk_terms and along.risk_terms.size(columns) != len(along.risk)
            ):
                raise ValueError("its calibrations do not match its context")
        return self


def read_model(path: Path) -> SavedModel:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != "mccprs-model":
        raise InputError(f"{path.name} is not a whole model file from `mccprs fit`.")
    if content.get("version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path.name} is in model format {content.get('version')}, which needs a newer mccprs."
        )
    try:
        return SavedModel(**from_format_1(content) if content["version"] == 1 else content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{path.name} is damaged: {'.'.join(map(str, first['loc']))} {first['msg']}."
        ) from None
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path.name} is damaged: its parts do not fit together.") from None
