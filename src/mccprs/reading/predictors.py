"""How a column becomes model inputs. A saved model keeps these, to read new people in the same way."""

from typing import Literal, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict

from mccprs.arrays import Booleans
from mccprs.reading.limits import check_limit
from mccprs.reading.values import SEXES, Column

# A rarer category says nothing to a model, and its name could single someone out.
RAREST_CATEGORY = 5

Role = Literal["score", "pc", "covariate", "risk"]


def mostly_missing(absent: Booleans) -> Booleans:
    """Who lacks over half of the predictors, and so is neither evaluated nor given a call.

    `absent` has a row for each person and a column for each predictor.
    """
    return 2 * absent.sum(axis=1) > absent.shape[1]


def _probabilities(column: Column) -> pd.Series:
    risk = column.numbers()
    if (outside := (risk < 0) | (risk > 1)).any():
        raise column.error(
            "is not a risk from 0 to 1. Divide percentages by 100, list a code for a gap under "
            "`missing`, and use `given_score` for anything that is not a probability.",
            outside,
        )
    return risk


class Predictor(BaseModel):
    """A number, or text with `categories`: one indicator for two of them, and otherwise one for each."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    role: Role
    categories: tuple[str, ...] | None = None

    @classmethod
    def learn(cls, name: str, role: Role, column: Column, categorical: bool = False) -> Self:
        if role != "covariate" or (column.is_numeric() and not categorical):
            return cls(name=name, role=role)
        words = column.words()
        if set(words.dropna().map(SEXES).dropna()) == {"male", "female"}:
            words = words.replace(SEXES)
        counts = words.value_counts()
        check_limit("categories", len(counts), f"{column.file}, column {name!r},")
        if counts.max() < RAREST_CATEGORY:
            raise column.error("is text, and no value is common enough to be a category.")
        return cls(
            name=name, role=role, categories=tuple(sorted(counts.index[counts >= RAREST_CATEGORY]))
        )

    @property
    def indicators(self) -> dict[str, str]:
        kept = self.categories or ()
        return {
            f"{self.name} = {category}": category
            for category in (kept[1:] if len(kept) == 2 else kept)
        }

    @property
    def inputs(self) -> list[str]:
        return list(self.indicators) or [self.name]

    def encode(self, column: Column) -> pd.DataFrame:
        """A category that was not learnt is missing."""
        if self.role == "risk":
            return _probabilities(column).to_frame(self.name)
        if self.categories is None:
            return column.numbers().to_frame(self.name)
        words = column.words()
        if {"male", "female"} & set(self.categories):
            words = words.replace(
                {short: full for short, full in SEXES.items() if short not in self.categories}
            )
        known = words.isin(self.categories)
        return pd.DataFrame(
            {
                name: (words == one).astype(float).where(known)
                for name, one in self.indicators.items()
            }
        )
