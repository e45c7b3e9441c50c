"""Analysis parameters, parsed and validated in one place for the CLI, papermill and study files."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from mccprs.errors import InputError, nearest


def split_list(value: Any) -> Any:
    """A list, from the text that a command line gives: `a,b`, `[a, b]` or `["a", "b"]`."""
    if isinstance(value, str):
        return [
            item.strip().strip("'\"")
            for item in value.strip().strip("[]").split(",")
            if item.strip()
        ]
    return value


def explain(error: ValidationError, known: Mapping[str, Any]) -> str:
    """The first of pydantic's complaints, as one plain sentence."""
    first = error.errors()[0]
    name = ".".join(str(part) for part in first["loc"][:1])
    if first["type"] == "extra_forbidden":
        return f"unknown name {first['loc'][-1]!r}. {nearest(str(first['loc'][-1]), known)}"
    if first["type"] in ("missing", "too_short"):
        return f"{name!r} is required, and cannot be empty."
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    return f"{name} cannot be {str(first['input'])[:60]!r}: {first['msg'][0].lower()}{first['msg'][1:]}."


class Parameters(BaseModel):
    """What a rerun can change without touching the data."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    alpha: float = Field(0.05, gt=0, lt=1)
    folds: int = Field(5, ge=2, le=100)
    seed: int = Field(0, ge=0, lt=2**32)
    n_bootstrap: int = Field(500, ge=20, le=100_000)
    outcomes: Annotated[tuple[str, ...], BeforeValidator(split_list)] = ()
    penalty: Annotated[float, Field(ge=0)] | Literal["cv"] = 0.01
    l1_ratio: float = Field(0.5, ge=0, le=1)
    combine: Literal["pooled", "mean"] = "pooled"
    horizon: float | None = Field(None, gt=0)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate values as typed. None means "not given".

        >>> Parameters.parse({"alpha": "0.1", "outcomes": "[stroke, mi]"}).outcomes
        ('stroke', 'mi')
        """
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"Parameters: {explain(error, cls.model_fields)}") from None
