"""How much of a refit's AUROC is fitting noise, and whether MCCP and LR-SP differ without it."""

import numpy as np
import pandas as pd

from mccprs.arrays import Booleans, Floats
from mccprs.cohorts.cohort import Sample
from mccprs.conformal.logistic import fit_logistic
from mccprs.evaluation.design import shuffled
from mccprs.evaluation.optimism import cross_validated_auroc, refit_auroc, refit_design
from mccprs.evaluation.roc import clustered_auroc, overlapping_auroc_test
from mccprs.evaluation.selection import evaluable, matched_selections, operating_points
from mccprs.evaluation.study.plan import Comparison, design_of
from mccprs.evaluation.study.predictions import arrays


def _lowest_evaluable(
    p: Floats, score: Floats, sample: Sample, alpha: float
) -> dict[str, Booleans]:
    level = operating_points(p, score, sample.y, alpha, sample.weight)["lowest evaluable"]
    selections = matched_selections(p, score, level, sample.weight)
    return {name: calls != 0 for name, calls in selections.items()}


def refit_checks(
    people: pd.DataFrame, comparison: Comparison, alpha: float, permutations: int
) -> pd.DataFrame:
    """Each refit AUROC beside its permutation null, its cross-validated value and the out-of-sample one."""
    (p, _, score), sample, seed = arrays(people), comparison.sample, comparison.study.seed
    rng, everyone, rows = np.random.default_rng(seed), refit_design(sample.X), []
    subsets = _lowest_evaluable(p, score, sample, alpha) | {"Everyone": np.ones(len(p), bool)}
    for method, chosen in subsets.items():
        design, subset = everyone[chosen], sample.take(chosen)
        y, counting = subset.y, design_of(subset)
        if not evaluable(y) or comparison.study.given:
            continue
        refit = clustered_auroc(y, fit_logistic(design, y, weights=subset.weight).scores, *counting)
        orders = (shuffled(len(y), subset.family, rng) for _ in range(permutations))
        null = [refit_auroc(design, y[order], counting.take(order).weight) for order in orders]
        middle, low, high = np.quantile(null, [0.5, 0.025, 0.975])
        rows.append(
            {"method": method, "n_cases": y.sum(), "n_controls": len(y) - y.sum()}
            | clustered_auroc(y, score[chosen], *counting)._asdict()
            | {f"refit_{name}": value for name, value in refit._asdict().items()}
            | {"null": middle, "null_low": low, "null_high": high}
            | {"p_value": (1 + (np.array(null) >= refit.auroc).sum()) / (permutations + 1)}
            | {"cross_validated": cross_validated_auroc(design, y, seed, *counting)}
        )
    return pd.DataFrame(rows)


def method_gaps(people: pd.DataFrame, comparison: Comparison, alpha: float) -> pd.DataFrame:
    p, _, score = arrays(people)
    gap = method_gap(p, score, comparison.sample, alpha)
    return gap.assign(refit_difference=np.nan) if comparison.study.given else gap


def method_gap(p: Floats, score: Floats, sample: Sample, alpha: float) -> pd.DataFrame:
    """MCCP minus LR-SP at the lowest evaluable point: AUROC out of sample, after the refit, and cases."""
    y, (first, second) = sample.y, _lowest_evaluable(p, score, sample, alpha).values()
    if not (evaluable(y[first]) and evaluable(y[second])):
        return pd.DataFrame()
    design = refit_design(sample.X)
    refits = [
        refit_auroc(design[chosen], y[chosen], design_of(sample).take(chosen).weight)
        for chosen in (first, second)
    ]
    row = overlapping_auroc_test(y, score, first, second, design_of(sample))._asdict()
    row |= {"refit_difference": refits[0] - refits[1]}
    return pd.DataFrame([row | {"cases_mccp": y[first].sum(), "cases_tails": y[second].sum()}])
