"""Small multiples from tidy tables, on seaborn's FacetGrid: curves, dots and stacked bars.

Where a table has the columns `NAME_low` and `NAME_high`, the interval of NAME is drawn. Each function
returns None when there is nothing to draw, which the page turns into a sentence.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, product
from math import ceil
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mccprs.figures.style import GREY, MARKERS, colours, label, with_comparison

WIDTH = 8.0
MOST_COLUMNS = 4
DASHES = ("-", "--", ":", "-.")

Columns = str | Sequence[str]
# The settings of a Matplotlib line.
Look = dict[str, Any]

# Broad and pale, so that it cannot be taken for a result.
GUIDE: Look = {"color": "#d4d4d4", "lw": 2.5, "zorder": 0.9}
LEVEL: Look = {"color": GREY, "lw": 0.9, "ls": "--"}


def _values(table: pd.DataFrame, column: str | None) -> list[Any]:
    return list(table[column].unique()) if column else [None]


def _rows(table: pd.DataFrame, column: str | None, value: Any) -> pd.DataFrame:
    return table[table[column] == value] if column in table else table


def _reference_name(value: float, percent: bool) -> str:
    return f"Reference: {100 * value:.3g}%" if percent else f"Reference: {value:.3g}"


class Panels(sns.FacetGrid):
    """One panel for each combination of the `by` columns. The last of them runs across."""

    def __init__(self, table: pd.DataFrame, by: Columns, height: float, **sharing: bool) -> None:
        self.by = [by] if isinstance(by, str) else list(by)
        levels = [_values(table, column) for column in self.by]
        self.keys = list(product(*levels))
        across = len(levels[-1]) if len(levels) > 1 else 0
        rows = ceil(len(self.keys) / (across if 2 <= across <= MOST_COLUMNS else MOST_COLUMNS))
        columns = ceil(len(self.keys) / rows)
        panels = pd.DataFrame({"panel": range(len(self.keys))})
        super().__init__(panels, col="panel", col_wrap=columns, despine=False, **sharing)
        plt.close(self.figure)
        self.figure.set(size_inches=(WIDTH, max(3.2, rows * height + 1.0)))
        self.figure.set_layout_engine("constrained", wspace=0.05)
        for ax, key in zip(self.axes, self.keys, strict=True):
            ax.set_title("\n".join(fill(label(value), 88 // columns) for value in key), y=1)
            ax.xaxis.set_major_locator(MaxNLocator(4 if columns > 2 else 6, steps=[1, 2, 5, 10]))

    def tight_layout(self, *arguments: Any, **settings: Any) -> None:
        """The panels are laid out once, when they are shown."""

    def split(self, table: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
        for ax, key in zip(self.axes, self.keys, strict=True):
            part = table
            for column, value in zip(self.by, key, strict=True):
                part = _rows(part, column, value)
            yield ax, part

    def finish(self, xlabel: str, key: dict[Any, Look], percent: str) -> Figure:
        self.figure.supxlabel(xlabel)
        for ax, axis in product(self.axes, percent):
            getattr(ax, f"{axis}axis").set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
        lines = [Line2D([], [], **look) for name, look in key.items() if name is not None]
        if names := [label(name) for name in key if name is not None]:
            widths = [len(name) + 7 for name in names]
            across = len(names) if sum(widths) <= 95 else max(1, 95 // max(widths))
            self.figure.legend(lines, names, loc="outside upper center", ncols=across)
        return self.figure


def curves(
    table: pd.DataFrame,
    x: str,
    y: str,
    *,
    xlabel: str,
    ylabel: str,
    hue: str | None = None,
    dashes: str | None = None,
    panel: Columns = (),
    size: str | None = None,
    filled: str | None = None,
    marks: pd.DataFrame | None = None,
    reference: float | None = None,
    diagonal: bool = False,
    percent: str = "",
    share: bool | str = True,
    floor: float | None = None,
) -> Figure | None:
    """Lines through the rows in their order. `marks` puts a dotted line at its `x`, for the caption to name.

    `size` and `filled` name columns for each point's area (0 to 1) and whether it is solid. Only solid lines
    get bands. `share="x"` frees the y axes, and `floor` cuts each at that multiple of its highest value.
    """
    table = with_comparison(table)
    if table.empty or table[y].isna().all():
        return None
    grid = Panels(table, panel, 2.0, sharex=bool(share), sharey=share is True)
    palette = colours(_values(table, hue))
    styles = dict(zip(_values(table, dashes), cycle(DASHES)))
    for ax, part in grid.split(table):
        if part[y].isna().all():
            ax.text(0.5, 0.5, "too few people", transform=ax.transAxes, ha="center", color=GREY)
        for (name, colour), (kind, style) in product(palette.items(), styles.items()):
            line = _rows(_rows(part, hue, name), dashes, kind)
            # Two methods often coincide, so the first is drawn wider, to show from under the second.
            width = 2.6 if size and name == next(iter(palette)) else 1.4
            ax.plot(line[x], line[y], color=colour, ls=style, lw=width)
            if f"{y}_low" in line and len(line) and style == "-":
                band = line[f"{y}_low"], line[f"{y}_high"]
                ax.fill_between(line[x], *band, color=colour, alpha=0.11, lw=0)
            if (size or filled) and style == "-":
                faces = np.where(line[filled], colour, "white") if filled else colour
                areas = 5 + 60 * line[size] if size else 14
                ax.scatter(line[x], line[y], areas, faces, edgecolors=colour, zorder=3)
        if floor is not None and (top := part[y].max()) > 0:
            ax.set_ylim(floor * top, 1.1 * top)
    if marks is not None:
        for ax, part in grid.split(with_comparison(marks)):
            for position in part[x].dropna().unique():
                ax.axvline(position, color=GREY, ls=":", lw=1)
    key = {kind: {"color": "black", "ls": style} for kind, style in styles.items()}
    key = {name: key.pop(name, {}) | {"color": palette[name]} for name in palette} | key
    if reference is not None:
        key[_reference_name(reference, "y" in percent)] = GUIDE
        for ax in grid.axes:
            ax.axhline(reference, **GUIDE)
    if diagonal:
        key["Equal on both axes"], ends = GUIDE, [table[x].min(), table[x].max()]
        for ax in grid.axes:
            ax.plot(ends, ends, **GUIDE)
    grid.figure.supylabel(ylabel)
    return grid.finish(xlabel, key, percent)


def _name_rows(grid: Panels, names: list[Any]) -> None:
    for ax in grid.axes:
        ax.set_yticks(range(len(names)), [fill(label(name), 34) for name in names])
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.grid(axis="y", visible=False)


def dots(
    table: pd.DataFrame,
    x: str,
    y: str,
    *,
    xlabel: str,
    hue: str | None = None,
    panel: Columns = (),
    reference: float | None = None,
    percent: bool = False,
    share: bool = True,
) -> Figure | None:
    """An estimate and its interval for each category of `y`."""
    table = with_comparison(table)
    if table.empty or table[x].isna().all():
        return None
    names, palette = _values(table, y), colours(_values(table, hue))
    height = 0.5 + len(names) * (0.13 + 0.08 * len(palette))
    grid = Panels(table, panel, height, sharex=share, sharey=True)
    step = 0 if hue == y else 0.7 / len(palette)
    key: dict[Any, Look] = {
        name: {"color": palette[name], "marker": marker, "ms": 4.5, "ls": ""}
        for name, marker in zip(palette, cycle(MARKERS))
    }
    for ax, part in grid.split(table):
        for row in range(0, len(names), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", lw=0, zorder=0)
        for number, (name, colour) in enumerate(palette.items()):
            points, offset = _rows(part, hue, name), step * (number - (len(palette) - 1) / 2)
            at = [names.index(value) + offset for value in points[y]]
            if f"{x}_low" in points:
                ax.hlines(at, points[f"{x}_low"], points[f"{x}_high"], color=colour, lw=1.2)
            ax.plot(points[x], at, **key[name])
        if reference is not None:
            key[_reference_name(reference, percent)] = LEVEL
            ax.axvline(reference, **LEVEL)
    _name_rows(grid, names)
    return grid.finish(xlabel, key, "x" if percent else "")


def stacked_bars(
    table: pd.DataFrame, parts: Sequence[str], y: str, *, xlabel: str, panel: Columns = ()
) -> Figure | None:
    """The columns `parts` as shares of their sum, for each category of `y`."""
    table = with_comparison(table).dropna(subset=list(parts))
    if table.empty:
        return None
    names, palette = _values(table, y), colours(parts)
    grid = Panels(table, panel, 0.5 + 0.28 * len(names), sharex=True, sharey=True)
    for ax, part in grid.split(table):
        counts = part.set_index(y)[list(parts)].reindex(names).astype(float)
        shares = counts.div(counts.sum(axis="columns"), axis="index")
        shares.plot.barh(
            stacked=True,
            color=palette,
            width=0.8,
            lw=0,
            legend=False,
            xlim=(0, 1),
            ylabel="",
            ax=ax,
        )
    _name_rows(grid, names)
    return grid.finish(xlabel, {name: {"color": palette[name], "lw": 6} for name in parts}, "x")
