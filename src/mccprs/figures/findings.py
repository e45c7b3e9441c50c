"""Figures, tables and sentences that several chapters share. Each stays true for any study or alpha."""

import pandas as pd

from mccprs.book.page import Page
from mccprs.evaluation.repeats import MEASURES, exceeds
from mccprs.evaluation.study.plan import KEYS
from mccprs.figures import results
from mccprs.figures.style import label, with_comparison


def subset_summary(page: Page, point: pd.DataFrame) -> None:
    """`point` comes from `results.beside_refit`."""
    usable = point.dropna(subset=["auroc", "refit_auroc"])
    pairs = usable.pivot_table("auroc", KEYS, "method").reindex(columns=["MCCP", "LR-SP"]).dropna()
    if pairs.empty:
        page.say("No comparison has ten cases and ten controls in both subsets.")
        return
    page.say(
        "At the lowest evaluable alpha, out-of-sample AUROC averages {mccp:.2f} for MCCP and {tails:.2f} for LR-SP "
        "over {n} comparisons, and the two are never more than {gap:.2f} apart. The refit changes AUROC by "
        "{optimism:+.2f} on average, and by up to {most:+.2f}.",
        mccp=pairs["MCCP"].mean(),
        tails=pairs["LR-SP"].mean(),
        n=len(pairs),
        gap=(pairs["MCCP"] - pairs["LR-SP"]).abs().max(),
        optimism=(usable["refit_auroc"] - usable["auroc"]).mean(),
        most=(usable["refit_auroc"] - usable["auroc"]).max(),
    )


def operating_point_tables(page: Page, discrimination: pd.DataFrame) -> None:
    for point in ("lowest evaluable", "high coverage"):
        rows = results.beside_refit(discrimination, point)
        page.table(
            rows,
            ["outcome", "test", "method", "alpha", "coverage", "sizes", "auroc", "refit_auroc"],
            "AUROC at the {point} point, with 95% DeLong intervals.",
            folded=point == "high coverage" or len(rows) > 32,
            point=point,
        )
        page.table(
            rows,
            [
                "outcome",
                "test",
                "method",
                "ppv",
                "refit_ppv",
                "npv",
                "refit_npv",
                "recall",
                "refit_recall",
            ],
            "PPV, NPV and recall at the {point} point, with 95% bootstrap intervals.",
            folded=True,
            point=point,
        )


def rate_figures(page: Page, discrimination: pd.DataFrame) -> None:
    for metric in ("ppv", "npv", "recall"):
        page.figure(
            results.coverage_curves(discrimination, metric),
            "{name} against coverage, with 95% bootstrap bands out of sample.",
            alt="{name} against coverage for MCCP and LR-SP, for each outcome and population.",
            folded=True,
            name=results.METRIC_NAMES[metric],
        )


def caveats(page: Page, table: pd.DataFrame) -> None:
    """Name the results that a figure of errors leaves out, or that look safe only because they abstain."""
    if table.empty:
        return
    table = with_comparison(table)
    where = table["outcome"].map(label) + " in " + table["comparison"]
    masked = where[table[["error_cases", "error_controls"]].isna().any(axis="columns")].unique()
    if len(masked):
        page.say(
            "*Some errors are masked, because they rest on fewer than {n} people: {cells}. In a small group a masked "
            "error can be far above alpha. `mccprs evaluate` gives the exact values.*",
            n=page.study.min_count,
            cells=masked,
        )
    if "shortfall" in table:
        short = (
            table.assign(cell=where)
            .query("shortfall != ''")
            .drop_duplicates(["outcome", "test", "shortfall"])
        )
        for row in short.to_dict("records"):
            page.say("*For {cell} ({method}), {shortfall}.*", **row)


def error_by_class(page: Page, validity: pd.DataFrame, alpha: float) -> None:
    """`validity` holds one method's rows at `alpha`."""
    page.figure(
        results.error_dots(validity, alpha),
        "MCCP's error in each class and overall, with exact 95% intervals. The dashed line is alpha = {alpha:g}.",
        alt="Error among cases, among controls and overall for each outcome and population, against alpha.",
        alpha=alpha,
    )
    caveats(page, validity)
    for name in ("cases", "controls"):
        known = validity.dropna(subset=f"error_{name}")
        if known.empty:
            continue
        worst = known.loc[known[f"error_{name}"].idxmax()]
        page.say(
            "Among **{name}**, the whole interval lies above alpha in {over} of the {n} comparisons shown. The "
            "highest error is {error:.1%}, for {outcome} in {test} when trained on {train}"
            + (
                "."
                if pd.isna(worst["miscoverage"])
                else "; the overall error there is {miscoverage:.1%}."
            ),
            name=name,
            over=(known[f"error_{name}_low"] > alpha).sum(),
            n=len(known),
            error=worst[f"error_{name}"],
            **worst,
        )
    page.table(
        validity,
        [
            "outcome",
            "comparison",
            "sizes",
            "coverage",
            "error_cases",
            "error_controls",
            "miscoverage",
            "validity_gap",
        ],
        "The same errors, with coverage, and the validity gap: overall error minus alpha.",
        folded=True,
    )


def methods_by_class(
    page: Page, table: pd.DataFrame, y: str, caption: str, data: str | None = None
) -> None:
    """Each method's error in both classes, and what it leaves of coverage, for each outcome in `table`."""
    if table.empty:
        page.figure(None, caption, "")
        return
    for number, (outcome, rows) in enumerate(table.groupby("outcome", sort=False)):
        page.figure(
            results.error_and_coverage(rows, y, page.study.alpha),
            "{outcome}: " + caption,
            alt="{outcome}: error among cases, error among controls and coverage, for each method and population.",
            data=data,
            folded=number < table["outcome"].nunique() - 1,
            outcome=outcome,
        )
    caveats(page, table)


def split_results(page: Page, halves: pd.DataFrame, splits: int, data: str | None = None) -> None:
    """`halves` comes from `Analysis.repeated_splits`."""
    if halves.empty:
        page.say("This needs a test population that was not trained on, with enough people.")
        return
    main = halves[~halves["method"].str.startswith("local,")]
    caption = "the mean over random halves, and the middle 95% of single halves."
    methods_by_class(page, results.with_spread(main), "comparison", caption, data)
    local, published = (halves[halves["method"] == name] for name in ("local", "published"))
    page.say(
        "Over {splits} splits, local calibration's mean error exceeds alpha beyond Monte Carlo error in {after} "
        "of {n} cells; its highest mean is {top:.1%}. A single calibration varies: in the worst cell, the 97.5th "
        "percentile of error among cases is {tail:.0%}. Mean coverage goes from {old:.1%} as published to {new:.1%}.",
        splits=splits,
        n=len(local),
        after=exceeds(local, page.study.alpha).sum(),
        top=local[MEASURES[:2]].max().max(),
        tail=local["error_cases_spread_high"].max(),
        old=published["coverage"].mean(skipna=False),
        new=local["coverage"].mean(skipna=False),
    )
    page.table(
        halves,
        ["outcome", "comparison", "method", "error_cases", "error_controls", "coverage"],
        "Means over random halves. The Monte Carlo intervals cover the choice of halves, not of people.",
        data=data,
        folded=True,
    )
