"""One name and one colour for each thing, through the whole book."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from mccprs.evaluation.study.methods import METHODS

GREY = "#6b6b6b"

# Okabe and Ito's and Paul Tol's colour-blind-safe colours.
COLOURS: dict[Any, str] = {
    **{name: method.colour for name, method in METHODS.items()},
    "MCCP": "#0072B2",
    "LR-SP": "#E69F00",
    "MCCP, local": "#009E73",
    "PC-adjusted": "#CC6677",
    "oracle": "#222222",
    "local, trimmed": "#332288",
    "local, interpolated": "#DDAA33",
    "local, PC-adjusted": "#CC6677",
    "local, half to refit": "#88CCEE",
    "local, delta 0.1": "#999999",
    "cross-validated": "#44AA99",
    "refit to shuffled outcomes": "#999999",
    "Cases": "#D55E00",
    "Controls": "#56B4E9",
    "Everyone": "#222222",
    "case": "#D55E00",
    "control": "#56B4E9",
    "uncertain": "#BBBBBB",
    "unpredictable": "#332288",
    "event": "#D55E00",
    "non-event": "#56B4E9",
    "total": "#222222",
    "out-of-sample": "#222222",
    "refit": "#AA4499",
    "Paper (refit)": "#44AA99",
}
SPARE = [
    "#332288",
    "#44AA99",
    "#DDAA33",
    "#882255",
    "#88CCEE",
    "#117733",
    "#CC6677",
    "#999933",
    "#AA4499",
    GREY,
]
# For contrasts that have no colour of their own, and must not look like a population.
NEUTRAL = ["#222222", "#AA4499", "#999933", "#88CCEE", "#CC6677", "#999999"]
MARKERS = "osD^vP<X>*"

# The open study's display names and population colours.
_labels: dict[str, str] = {}
_population_colours: dict[str, str] = {}


def apply_theme() -> None:
    import seaborn as sns

    sns.set_theme(
        context="paper",
        style="whitegrid",
        palette=SPARE,
        rc={
            "font.sans-serif": ["DejaVu Sans", "Verdana"],
            "figure.figsize": (7, 3.4),
            # Text stays text, and a figure drawn twice gives the same file.
            "svg.fonttype": "none",
            "svg.hashsalt": "mccprs",
            # Journals refuse the default, Type 3 fonts.
            "pdf.fonttype": 42,
            "grid.color": "#ececec",
            "axes.edgecolor": "#bbbbbb",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 9.5,
            "figure.labelsize": 10,
            "legend.frameon": False,
            "legend.fontsize": 9.5,
            # A dollar sign in a user's label is a dollar sign.
            "text.parse_math": False,
        },
    )


def register(labels: Mapping[str, str], populations: Iterable[str]) -> None:
    _labels.update(labels)
    _population_colours.update(
        {name: SPARE[number % len(SPARE)] for number, name in enumerate(populations)}
    )


def label(name: Any) -> str:
    return _labels.get(name, str(name))


def palette() -> dict[Any, str]:
    """Every fixed colour, under its name and under its display name."""
    fixed = COLOURS | _population_colours
    return {label(name): colour for name, colour in fixed.items()} | fixed


def colours(names: Iterable[Any]) -> dict[Any, str]:
    """The fixed colour of each name that has one, and spare colours for the rest."""
    fixed = palette()
    listed = list(dict.fromkeys(names))
    taken = {fixed[name] for name in listed if name in fixed}
    spare = [colour for colour in NEUTRAL + SPARE if colour not in taken] or NEUTRAL
    others = [name for name in listed if name not in fixed]
    return {name: fixed.get(name) or spare[others.index(name) % len(spare)] for name in listed}


def with_comparison(table: pd.DataFrame) -> pd.DataFrame:
    """Add the column `comparison`, such as "A → B", to a table that has `train` and `test`."""
    if "comparison" in table or not {"train", "test"} <= set(table.columns):
        return table
    pairs = zip(table["train"], table["test"], strict=True)
    return table.assign(comparison=[f"{label(train)} → {label(test)}" for train, test in pairs])
