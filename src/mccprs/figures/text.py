"""Numbers and names in sentences and table cells. A user's text stays text."""

import re
from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any

import numpy as np
import pandas as pd

from mccprs.figures.style import label


def escape_markdown(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def in_words(names: Iterable[Any]) -> str:
    """
    >>> in_words(["a", "b", "c"])
    'a, b and c'
    """
    *first, last = [label(name) for name in names] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


class Filler(Formatter):
    """`str.format` that shows display names, lists in words, `{x:p}` p-values and `{x:n}` counts.

    `{x:2}` and `{x:2%}` give the two digits that a shared statistic has, and no false zero after them.

    >>> Filler().format("{0:2}, {1:2}, {2:2}, {3:2%}", 56.0, 0.7, 1234.0, 0.056)
    '56, 0.70, 1,200, 5.6%'
    """

    def __init__(self, escape: Callable[[str], str] = str) -> None:
        self.escape = escape

    def fields(self, template: str) -> list[str]:
        return [field for _, field, _, _ in self.parse(template) if field]

    def format_field(self, value: Any, spec: str) -> str:
        if isinstance(value, str):
            return self.escape(label(value))
        if pd.api.types.is_list_like(value):
            return self.escape(in_words(value))
        if pd.isna(value):
            return "(withheld or not available)"
        if spec == "p":
            return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"
        if spec in ("2", "2%"):
            value = float(f"{100 * value if spec == '2%' else value:.2g}")
            decimals = 1 - int(np.floor(np.log10(abs(value)))) if 0 < abs(value) < 10 else 0
            return f"{value:z,.{decimals}f}{spec[1:]}"
        # "z" turns a value that rounds to minus zero into zero.
        return format(
            value, re.sub(r"^(\+?)(?=,?\.\d+[f%]$)", r"\1z", ",.0f" if spec == "n" else spec)
        )
