"""Numbers and names in sentences and table cells. A user's text stays text."""

import re
from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any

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
    """`str.format` that shows display names, lists in words, `{x:p}` p-values and `{x:n}` counts."""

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
        # "z" turns a value that rounds to minus zero into zero.
        return format(
            value, re.sub(r"^(\+?)(?=,?\.\d+[f%]$)", r"\1z", ",.0f" if spec == "n" else spec)
        )
