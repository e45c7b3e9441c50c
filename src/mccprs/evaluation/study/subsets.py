"""MCCP against LR-SP within the subsets that they select, scored out of sample and by the paper's refit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.logistic import LogisticFit, fit_logistic
from mccprs.evaluation.accuracy import brier
from mccprs.evaluation.decisions import sampling_note
from mccprs.evaluation.estimates import Judged
from mccprs.evaluation.nri import nri
from mccprs.evaluation.optimism import refit_design
from mccprs.evaluation.roc import Auroc, clustered_auroc
from mccprs.evaluation.selection import evaluable, matched_selections, operating_points
from mccprs.evaluation.study.plan import KEYS, Comparison
from mccprs.evaluation.study.predictions import arrays
from mccprs.evaluation.study.run import Run
from mccprs.evaluation.thresholds import METRICS, call_metrics, youden_metrics

CURVE_ALPHAS = (0.025, 0.05, 0.075, 0.10, 0.15, 0.20, 0.25, 0.30, 0.35, 0.40)
TOO_FEW = "fewer than ten cases or controls"
NO_REFIT = "a given column is never refitted"
NO_CALLS = "the whole sample is not cut into calls"
BRIER_FROM = {"out-of-sample": "class-balanced probabilities", "refit": "the refit's probabilities"}

ENDS = ("", "_low", "_high")
POINT = [*KEYS, "point", "alpha", "coverage", "n_cases", "n_controls"]
RATES = [metric + end for metric in METRICS for end in ENDS]
POSITIVES = ["cases_called_case", "controls_called_case"]
MOVES = ["cases_up", "cases_down", "controls_up", "controls_down"]
SCORED = [
    *POINT,
    "method",
    "scoring",
    *Auroc._fields,
    *RATES,
    *POSITIVES,
    *(f"brier{end}" for end in ENDS),
    "separated",
    "note",
]
MOVED = [
    *POINT,
    "scoring",
    "people",
    "part",
    "nri",
    "nri_low",
    "nri_high",
    "p_value",
    *MOVES,
    "note",
]

Row = dict[str, Any]


class _Walk:
    """Walks one comparison along alpha, starting each refit from the one before."""

    def __init__(self, people: pd.DataFrame, comparison: Comparison, n_bootstrap: int) -> None:
        self.p, self.y, self.score = arrays(people)
        self.X, self.design = refit_design(comparison.sample.X), comparison.design
        self.resampling = n_bootstrap, comparison.study.seed
        self.given, self.probability = bool(comparison.study.given), comparison.probability
        self.start: Floats | None = None
        prevalence = comparison.prevalence
        offset = 0.0 if prevalence is None else logit(prevalence) - logit(comparison.sample.share)
        self.shared = {"_people": len(self.y), "_offset": offset, "separated": False, "note": ""}
        self.sampling = sampling_note(prevalence)

    def table(self, points: list[tuple[str, float]]) -> pd.DataFrame:
        """Rows of discrimination, and of reclassification, which are those with a `part`."""
        results = {alpha: self._at(alpha) for alpha in sorted({alpha for _, alpha in points})}
        return pd.DataFrame(
            self.shared | {"point": name, "alpha": alpha} | row
            for name, alpha in points
            for row in results[alpha]
        )

    def whole_sample(self) -> pd.DataFrame:
        everyone = np.ones(len(self.y), bool)
        shared = (
            self.shared | self._sizes(everyone) | {"point": "whole sample", "method": "Everyone"}
        )
        own = self._ranking(everyone, self.score) | {"scoring": "out-of-sample", "note": NO_CALLS}
        refit: Row = {"scoring": "refit", "note": NO_REFIT if self.given else TOO_FEW}
        if evaluable(self.y) and not self.given:
            refit |= self._ranking(
                everyone, fit_logistic(self.X, self.y, weights=self.design.weight).scores
            )
            refit |= {"note": NO_CALLS}
        return pd.DataFrame([shared | own, shared | refit])

    def _at(self, alpha: float) -> list[Row]:
        selections = matched_selections(self.p, self.score, alpha, self.design.weight)
        rows, refits = [], {}
        for method, calls in selections.items():
            own, refit, refits[method] = self._score(calls)
            rows += [own | {"method": method}, refit | {"method": method}]
        return rows + self._reclassify(selections, refits)

    def _sizes(self, chosen: Booleans) -> Row:
        controls, cases = np.bincount(self.y[chosen], minlength=2)
        return {"coverage": self.design.mean(chosen), "n_cases": cases, "n_controls": controls}

    def _ranking(self, chosen: Booleans, scores: Floats) -> Row:
        y, design = self.y[chosen], self.design.take(chosen)
        area = clustered_auroc(y, scores, *design)
        return area._asdict() | brier(Judged(y, design), self.probability(scores)).columns("brier")

    def _score(self, calls: Integers) -> tuple[Row, Row, Integers | str]:
        """Both scorings of one selection, and the refit's classes or the reason that it has none."""
        chosen = calls != 0
        y, scores, design = self.y[chosen], self.score[chosen], self.design.take(chosen)

        def positives(called_case: Booleans) -> Row:
            return dict(zip(POSITIVES, np.bincount(y[called_case], minlength=2)[::-1], strict=True))

        refit = self._sizes(chosen) | {"scoring": "refit", "note": self.sampling}
        own = refit | {"scoring": "out-of-sample"} | positives(calls[chosen] > 0)
        if not evaluable(y):
            own |= {
                "brier": brier(Judged(y, design), self.probability(scores)).estimate,
                "note": TOO_FEW,
            }
            return own, refit | {"note": TOO_FEW}, TOO_FEW
        own |= self._ranking(chosen, scores)
        own |= call_metrics(y, calls[chosen] > 0, *self.resampling, *design)
        if self.given:
            return own, refit | {"note": NO_REFIT}, NO_REFIT
        fit = self._refit(self.X[chosen], y, design.weight)
        best = youden_metrics(y, fit.scores, *self.resampling, *design)
        above = fit.scores >= best["threshold"]
        refit |= self._ranking(chosen, fit.scores) | best | positives(above)
        classes = np.zeros_like(calls)
        classes[chosen] = np.where(above, 1, -1)
        verdict = "the refit separates the classes" if fit.separated else classes
        return own, refit | {"separated": fit.separated}, verdict

    def _refit(self, X: Floats, y: Integers, weight: Floats | None) -> LogisticFit:
        fit = fit_logistic(X, y, self.start, weight)
        # Coefficients that have run off towards infinity are a worse start than none.
        self.start = fit.coef if np.abs(fit.coef).max() < 8 and not fit.separated else None
        return fit

    def _reclassify(
        self, selections: dict[str, Integers], refits: dict[str, Integers | str]
    ) -> list[Row]:
        y, (new, old) = self.y, selections.values()
        both = (new != 0) & (old != 0)
        reason = "" if evaluable(y[new != 0]) and evaluable(y[old != 0]) else TOO_FEW
        rows = []
        for scoring, people, classes, chosen in (
            ("out-of-sample", "both", selections, both),
            ("out-of-sample", "either", selections, (new != 0) | (old != 0)),
            ("refit", "both", refits, both),
        ):
            shared = {"scoring": scoring, "people": people} | self._sizes(chosen)
            shared |= {"coverage": self.design.mean(new != 0)}
            note = reason or next((one for one in classes.values() if isinstance(one, str)), "")
            if not note and len(np.unique(y[chosen])) < 2:
                note = "the methods share no cases or no controls"
            if note:
                parts = [{"part": part, "note": note} for part in ("event", "non-event", "total")]
            else:
                first, second = (np.asarray(one)[chosen] for one in classes.values())
                parts = nri(y[chosen], first, second, *self.resampling, *self.design.take(chosen))
            rows += [shared | part for part in parts]
        return rows


def coverage_curves(people: pd.DataFrame, comparison: Comparison, n_bootstrap: int) -> pd.DataFrame:
    """The fixed grid of alphas, and the whole sample. Neither depends on the study's alpha."""
    walk = _Walk(people, comparison, n_bootstrap)
    return pd.concat([walk.table([("curve", a) for a in CURVE_ALPHAS]), walk.whole_sample()])


def chosen_points(
    people: pd.DataFrame, comparison: Comparison, alpha: float, n_bootstrap: int
) -> pd.DataFrame:
    walk = _Walk(people, comparison, n_bootstrap)
    points = operating_points(walk.p, walk.score, walk.y, alpha, walk.design.weight)
    return walk.table(list(points.items()))


def _everything(run: Run, downsampled: bool) -> pd.DataFrame:
    alpha, n_bootstrap = run.study.alpha, run.study.n_bootstrap
    curves = run.each_in_parallel(coverage_curves, n_bootstrap, downsampled=downsampled)
    points = run.each_in_parallel(chosen_points, alpha, n_bootstrap, downsampled=downsampled)
    return pd.concat([curves, points])


def discrimination(run: Run, downsampled: bool = False) -> pd.DataFrame:
    """AUROC, PPV, NPV and recall in the subsets that MCCP and LR-SP select."""
    rows = _everything(run, downsampled).query("part.isna()").reset_index(drop=True)
    effects = rows.filter(like="_design_effect")
    table = rows.reindex(columns=[*SCORED, "_people", "_offset"]).join(effects)
    in_sample = table.filter(regex="^[pn]pv").add_prefix("_")
    source = "the given risk, if any" if run.study.given else table["scoring"].map(BRIER_FROM)
    return on_population_scale(table.join(in_sample).assign(brier_from=source))


def on_population_scale(table: pd.DataFrame) -> pd.DataFrame:
    """PPV and NPV from the sample's, which differ only where cases were oversampled."""
    return table.assign(
        **{
            name + end: expit(logit(table[f"_{name}{end}"]) + sign * table["_offset"])
            for name, sign in (("ppv", 1), ("npv", -1))
            for end in ENDS
        }
    )


def reclassification(run: Run) -> pd.DataFrame:
    """NRI of MCCP against LR-SP."""
    rows = _everything(run, False).dropna(subset="part").reset_index(drop=True)
    return rows.reindex(columns=[*MOVED, "_people"])
