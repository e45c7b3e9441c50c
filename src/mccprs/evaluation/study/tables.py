"""The register of result tables. `evaluate` writes those with a file; a book shows nothing but these."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import pandas as pd

from mccprs.conformal.sets import CALLS
from mccprs.evaluation.decisions import with_net_benefit, with_predictive_values
from mccprs.evaluation.estimates import Estimate
from mccprs.evaluation.repeats import MEASURES
from mccprs.evaluation.study import (
    calls,
    characteristics,
    performance,
    populations,
    refits,
    subgroups,
    subsets,
)
from mccprs.evaluation.study.coefficients import coefficients
from mccprs.evaluation.study.disclosure import Table
from mccprs.evaluation.study.flow import FATES, exclusions, flow
from mccprs.evaluation.study.run import Run
from mccprs.evaluation.validity import with_intervals

SIZES = ("n_cases", "n_controls")
PEOPLE = "n_cases + n_controls"
CALLED = tuple(f"{name}_called_{call}" for name in ("cases", "controls") for call in CALLS)
ERROR_RATES = {
    "error_cases": "n_cases",
    "error_controls": "n_controls",
    "miscoverage": PEOPLE,
    "coverage": PEOPLE,
}
POINT = ("point", "alpha", "scoring", "note")
HISTOGRAM: dict[str, Any] = {
    "labels": ("variable", "group", "middle"),
    "counts": ("count", "n"),
    "rates": {"share": "n"},
}


def _errors_from_rates(table: pd.DataFrame) -> pd.DataFrame:
    table = with_intervals(table.assign(validity_gap=table["miscoverage"] - table["alpha"]))
    if "shortfall" in table:
        table["shortfall"] = table["shortfall"].str.replace(r" and there are \d+", "", regex=True)
    return table


def _with_book_extra(module: str, function: str, run: Run, **options: Any) -> pd.DataFrame:
    """Imported late, because these need the peers and the boosting libraries."""
    return getattr(import_module(f"{__package__}.{module}"), function)(run, **options)


ERRORS = Table(
    lambda run: run.each(calls.validity),
    "validity.csv",
    labels=("method", "combine", "alpha", "interval", "shortfall"),
    counts=SIZES,
    rates=ERROR_RATES,
    derive=_errors_from_rates,
)
DISCRIMINATION = Table(
    subsets.discrimination,
    "discrimination.csv",
    labels=(*POINT, "method", "separated", "brier_from", "_offset"),
    counts=SIZES,
    rates={
        "coverage": "_people",
        "recall": "n_cases",
        "specificity": "n_controls",
        "_ppv": "cases_called_case + controls_called_case",
        "_npv": f"{PEOPLE} - cases_called_case - controls_called_case",
    },
    statistics=("auroc", "brier"),
    rests_on=SIZES,
    derive=subsets.on_population_scale,
)

TABLES = {
    "characteristics": Table(
        characteristics.characteristics,
        "characteristics.csv",
        labels=("variable", "role", "binary", "population", "statistical_test"),
        counts=("people", "n", "count", "unusual"),
        statistics=("mean", "sd", "p_value"),
        # A mean gives a count away when all but a few people share one value, whatever the coding.
        rests_on=("n", "unusual"),
        derive=characteristics.from_counts,
    ),
    "distributions": Table(populations.distributions, **HISTOGRAM),
    "validity": ERRORS,
    "subgroups": Table(
        subgroups.subgroups,
        "subgroups.csv",
        labels=("method", "alpha", "variable", "group", "note"),
        counts=SIZES,
        rates={name: total for name, total in ERROR_RATES.items() if name != "miscoverage"},
    ),
    "performance": Table(
        performance.performance,
        "performance.csv",
        labels=performance.LABELS,
        counts=SIZES,
        statistics=Estimate._fields,
        rests_on=SIZES,
        derive=performance.observed_from_counts,
    ),
    "score_effects": Table(
        performance.score_effects,
        labels=("score", "metric"),
        counts=SIZES,
        statistics=Estimate._fields,
        rests_on=SIZES,
    ),
    "calibration_curves": Table(
        lambda run: run.each(performance.calibration_curves),
        "calibration_curves.csv",
        labels=("model", "method"),
        counts=SIZES,
        statistics=("predicted", "observed"),
        rests_on=SIZES,
    ),
    "overlap": Table(
        populations.overlap,
        "overlap.csv",
        counts=("training_cases", "people"),
        rates={"no_overlap": "people"},
        statistics=("effective_controls", "effective_cases"),
    ),
    "call_values": replace(
        ERRORS,
        function=lambda run: run.each(calls.call_values),
        file="call_values.csv",
        labels=(*ERRORS.labels, "note"),
        counts=SIZES + CALLED,
        statistics=("prevalence",),
        derive=lambda table: with_predictive_values(_errors_from_rates(table)),
    ),
    "probability_errors": replace(
        ERRORS,
        function=lambda run: run.each(calls.probability_errors),
        file="probability_errors.csv",
    ),
    "discrimination": DISCRIMINATION,
    "reclassification": Table(
        subsets.reclassification,
        "reclassification.csv",
        labels=(*POINT, "people", "part"),
        counts=SIZES,
        rates={"coverage": "_people"},
        statistics=("nri", "p_value"),
        rests_on=(*SIZES, *subsets.MOVES),
    ),
    "downsampled": replace(
        DISCRIMINATION,
        function=partial(subsets.discrimination, downsampled=True),
        file="downsampled.csv",
    ),
    "downsampling_checks": Table(
        populations.downsampling_checks,
        "downsampling_checks.csv",
        labels=("variable", "statistical_test"),
        statistics=("p_value", "p_left_out"),
        rests_on=("_fewest",),
    ),
    "downsampling_distributions": Table(populations.downsampling_distributions, **HISTOGRAM),
    "decision_curves": Table(
        lambda run: run.each(calls.decision_curves),
        "decision_curves.csv",
        labels=("policy", "threshold", "note"),
        counts=(*SIZES, "cases_acted_on", "controls_acted_on"),
        statistics=("prevalence",),
        derive=with_net_benefit,
    ),
    "repeated_splits": Table(
        lambda run, repeats=200, rules=True: run.each_in_parallel(
            calls.repeated_splits, run.study.alpha, repeats, rules
        ),
        labels=("method",),
        counts=SIZES,
        statistics=tuple(MEASURES),
        rests_on=SIZES,
        guards={"error_cases": "_missed_cases", "error_controls": "_missed_controls"},
    ),
    "refit_checks": Table(
        lambda run, permutations=99: run.each_in_parallel(
            refits.refit_checks, run.study.alpha, permutations
        ),
        labels=("method",),
        counts=SIZES,
        statistics=("auroc", "refit_auroc", "null", "p_value", "cross_validated"),
        rests_on=SIZES,
    ),
    "method_gaps": Table(
        lambda run: run.each_in_parallel(refits.method_gaps, run.study.alpha),
        counts=("cases_mccp", "cases_tails"),
        statistics=("difference", "refit_difference", "p_value"),
        rests_on=("cases_mccp", "cases_tails"),
    ),
    "algorithms": Table(
        partial(_with_book_extra, "algorithms", "benchmark"),
        labels=("algorithm",),
        statistics=("auroc", "difference", "p_value"),
    ),
    "alternative_sets": replace(
        ERRORS, function=partial(_with_book_extra, "alternatives", "sets"), file=None
    ),
    "alternative_probabilities": Table(
        partial(_with_book_extra, "alternatives", "probabilities"),
        labels=("method",),
        counts=SIZES,
        rates={"observed": PEOPLE},
        statistics=("brier", "mean_risk", "width"),
        rests_on=SIZES,
    ),
    "exclusions": Table(exclusions, labels=("reason",), counts=("people",)),
    "flow": Table(flow, labels=("tested",), counts=("people", *FATES)),
    "coefficients": Table(
        coefficients,
        labels=("variable",),
        statistics=("coefficient", "per_sd"),
        rests_on=("_unusual_cases", "_unusual_controls"),
    ),
}
