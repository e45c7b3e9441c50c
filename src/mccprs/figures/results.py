"""The book's recurring figures and table layouts, from the tables of an `Analysis`."""

import pandas as pd
from matplotlib.figure import Figure

from mccprs.evaluation.repeats import MEASURES
from mccprs.evaluation.study.plan import KEYS
from mccprs.figures import plots

METRIC_NAMES = {"auroc": "AUROC", "ppv": "PPV", "npv": "NPV", "recall": "Recall"}
ERRORS = {"Cases": "error_cases", "Controls": "error_controls", "Everyone": "miscoverage"}
BY_CELL = ("outcome", "comparison")


def longer(table: pd.DataFrame, columns: dict[str, str], names: str, values: str) -> pd.DataFrame:
    """Stack some columns, each with its interval, into `values`, labelled in `names`."""

    def moved(column: str) -> dict[str, pd.Series]:
        return {
            values + end: table[column + end]
            for end in ("", "_low", "_high")
            if column + end in table
        }

    return pd.concat(
        [table.assign(**{names: name}, **moved(c)) for name, c in columns.items()],
        ignore_index=True,
    )


def with_spread(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary of repeats, with the spread of single repeats in place of the interval of their mean."""
    ends = [(name, end) for name in MEASURES for end in ("low", "high")]
    return summary.assign(
        **{f"{name}_{end}": summary[f"{name}_spread_{end}"] for name, end in ends}
    )


def beside_refit(discrimination: pd.DataFrame, point: str) -> pd.DataFrame:
    """One row for each subset at an operating point, with the refit's values in columns `refit_...`."""
    rows, keys = discrimination[discrimination["point"] == point], [*KEYS, "method"]
    refit = rows[rows["scoring"] == "refit"].set_index(keys).add_prefix("refit_")
    return rows[rows["scoring"] == "out-of-sample"].join(refit, on=keys)


def coverage_curves(
    discrimination: pd.DataFrame, metric: str, panel: plots.Columns = BY_CELL
) -> Figure | None:
    """A metric against coverage for both methods, out of sample (solid) and refitted (dashed)."""
    rows = discrimination[discrimination["point"].isin(["curve", "lowest evaluable"])]
    first_seen = rows.groupby(KEYS, sort=False).ngroup()
    rows = rows.assign(cell=first_seen).sort_values(["cell", "alpha"], kind="stable")
    return plots.curves(
        rows,
        "coverage",
        metric,
        hue="method",
        dashes="scoring",
        panel=panel,
        size="alpha",
        marks=discrimination.query("point == 'nominal' and method == 'MCCP'"),
        reference=0.5 if metric == "auroc" else None,
        xlabel="Coverage: share of people selected",
        ylabel=METRIC_NAMES[metric],
        percent="x",
    )


def error_dots(
    validity: pd.DataFrame, alpha: float, y: str = "comparison", panel: plots.Columns = "outcome"
) -> Figure | None:
    """Error among cases, among controls and overall, against the level asked for."""
    rows = longer(validity[validity["alpha"] == alpha], ERRORS, "among", "error")
    xlabel = "Share whose true label was left out"
    return plots.dots(
        rows, "error", y, hue="among", panel=panel, reference=alpha, percent=True, xlabel=xlabel
    )


def error_and_coverage(
    table: pd.DataFrame, y: str, alpha: float, hue: str | None = "method"
) -> Figure | None:
    """Three panels: error among cases and among controls, against alpha, and the price in coverage."""
    measures = {
        "Error, cases": "error_cases",
        "Error, controls": "error_controls",
        "Coverage": "coverage",
    }
    rows = longer(table, measures, "measure", "value")
    figure = plots.dots(
        rows,
        "value",
        y,
        hue=hue,
        panel="measure",
        reference=alpha,
        percent=True,
        share=False,
        xlabel="Share of people",
    )
    if figure:
        figure.axes[-1].lines[-1].remove()  # alpha is no reference for coverage
        for ax in figure.axes:
            ax.set_xlim(left=-0.02 * ax.get_xlim()[1])
    return figure


def histogram_panels(histograms: pd.DataFrame, panel: plots.Columns = "variable") -> Figure | None:
    """The table `distributions`, as a line through the middle of each bin."""
    return plots.curves(
        histograms,
        "middle",
        "share",
        hue="group",
        panel=panel,
        share=False,
        percent="y",
        xlabel="Value",
        ylabel="Share of the group",
    )
