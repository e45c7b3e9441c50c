"""Context columns of a DataFrame or an array, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from mccprs.arrays import Floats

MOST_CATEGORIES = 100


@dataclass(frozen=True)
class ContextColumns:
    """Each column's name or position, with its categories if it is text."""

    categories: dict[Any, list[Any]]

    @classmethod
    def of(cls, X: Any, names: Sequence[Any] | str) -> Self:
        table, categories = pd.DataFrame(X), {}
        for name in [names] if isinstance(names, str) else names:
            if name not in table:
                raise ValueError(
                    f"X has no column {name!r} for the context. It has {list(table)[:20]}."
                )
            values = table[name].infer_objects()
            numeric = pd.api.types.is_numeric_dtype(values)
            categories[name] = [] if numeric else sorted(values.dropna().unique(), key=str)
            if len(categories[name]) > MOST_CATEGORIES or values.isna().all():
                raise ValueError(
                    f"The context {name!r} needs numbers, or up to {MOST_CATEGORIES} categories."
                )
        return cls(categories)

    @property
    def names(self) -> list[Any]:
        """The column behind each of those that `encode` gives."""
        return [name for name, known in self.categories.items() for _ in known or [name]]

    def encode(self, X: Any, partial: bool = False) -> Floats:
        """An unknown category lies outside every range. With `partial`, a column that X lacks is missing."""
        table, parts = pd.DataFrame(X), []
        if not partial and (absent := [name for name in self.categories if name not in table]):
            raise ValueError(f"The model is calibrated along {absent}, which X lacks.")
        for name, known in self.categories.items():
            values = table[name] if name in table else pd.Series(np.nan, table.index)
            unknown = 2.0 * ~values.isin(known) if known else 0
            coded = [((values == one) + unknown).where(values.notna()) for one in known]
            parts += [part.to_numpy(float, na_value=np.nan) for part in coded or [values]]
        return np.array(parts).T
