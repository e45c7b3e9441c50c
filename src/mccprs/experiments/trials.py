"""One trained model meets one shifted population: fit every repair once, then judge them at any alpha."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.cohorts.cohort import Sample
from mccprs.cohorts.parameters import Parameters
from mccprs.cohorts.simulator import PCS
from mccprs.conformal.ancestry import PCAdjuster
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.linear import standardised
from mccprs.conformal.logistic import fit_logistic, with_intercept
from mccprs.conformal.pvalues import split_p_values
from mccprs.conformal.sets import prediction_sets
from mccprs.conformal.weighted import density_ratio, weigh
from mccprs.errors import InputError
from mccprs.evaluation.local_rules import local_sets
from mccprs.evaluation.repeats import performance
from mccprs.evaluation.study.fitting import fit_model

# The first people of the shifted population are there to calibrate on, and the rest to test on.
LOCAL_PEOPLE = 3000
LOCAL, TEST = slice(LOCAL_PEOPLE), slice(LOCAL_PEOPLE, None)


def oracle_sets(scores: Floats, risk: Floats, new: Floats, alpha: float) -> Booleans:
    """Cut-offs from true risks in place of outcomes: what calibration tends to as local data grow."""
    top = np.quantile(scores, 1 - alpha, weights=1 - risk, method="inverted_cdf")
    bottom = np.quantile(scores, alpha, weights=risk, method="inverted_cdf")
    return np.column_stack([new <= top, new >= bottom])


@dataclass(frozen=True)
class Trial:
    """`p` holds test people's p-values by method and local cases, and `scores` everyone's by oracle.

    Hundreds are stored, so p-values are single precision, rounded down so that one equal to alpha stays so.
    """

    y: Integers
    risk: Floats
    scores: dict[str, Floats]
    p: dict[tuple[str, int], Floats]
    enrolled: dict[int, int]
    case_floor: Floats
    effective_cases: float

    def judge(self, alpha: float) -> list[dict]:
        sets = {key: prediction_sets(p.astype(float), alpha) for key, p in self.p.items()}
        for name, values in self.scores.items():
            sets[name, 0] = oracle_sets(values[LOCAL], self.risk[LOCAL], values[TEST], alpha)
        score = self.scores["oracle"]
        for cases, people in self.enrolled.items():
            rules = local_sets(score[:people], self.y[:people], score[TEST], alpha)
            sets |= {(name, cases): one for name, one in rules.items()}
        overlap = {
            "effective_cases": self.effective_cases,
            "no_overlap": np.mean(self.case_floor > alpha),
        }
        return [
            {"method": name, "local_cases": cases, **performance(one, self.risk[TEST])}
            | (overlap if name == "weighted" else {})
            for (name, cases), one in sets.items()
        ]


def _compact(p: Floats) -> Floats:
    return np.nextafter(p.astype(np.float32), np.float32(0))


def run_trial(
    source: Sample, model: MCCPClassifier, target: Sample, risk: Floats, local_cases: Sequence[int]
) -> Trial:
    """The methods that keep the model as it is."""
    X, cases = target.X.to_numpy(), np.flatnonzero(target.y[LOCAL])
    for n in local_cases:
        if not 4 <= n <= len(cases):
            raise InputError(f"Local cases must number from 4 to about 250, not {n}.")
    source_weights, target_weights = density_ratio(source.X, X)
    scores, calibrator = model.fold_scores(X), model.calibrator_
    weighted = weigh(calibrator, scores[:, TEST], source_weights, target_weights[TEST])
    p = {
        "published": calibrator.p_values(scores[:, TEST]),
        "recentred": calibrator.moved_to(scores[:, LOCAL]).p_values(scores[:, TEST]),
        "weighted": weighted.p,
    }
    return Trial(
        target.y.astype(np.int8),
        risk,
        {"oracle": scores.mean(axis=0)},
        {(name, 0): _compact(values) for name, values in p.items()},
        # People are enrolled until there are n cases.
        {n: cases[n - 1] + 1 for n in local_cases},
        _compact(weighted.floor[:, 1]),
        weighted.effective_size[1],
    )


def with_pc_adjustment(
    trial: Trial, source: Sample, target: Sample, score_names: list[str], parameters: Parameters
) -> Trial:
    """Add a model fitted again on adjusted scores, with its own calibration and with local ones."""
    adjuster = PCAdjuster(score_names, PCS).fit(pd.concat([source.X, target.X[LOCAL]]))
    model = fit_model(replace(source, X=adjuster.transform(source.X)), parameters)
    scores = model.fold_scores(adjuster.transform(target.X).to_numpy())
    score = scores.mean(axis=0)
    p = {("PC-adjusted", 0): model.calibrator_.p_values(scores[:, TEST])}
    for n, end in trial.enrolled.items():
        p["local, PC-adjusted", n] = split_p_values(score[:end], target.y[:end], score[TEST])
    return replace(trial, p=trial.p | {key: _compact(values) for key, values in p.items()})


def with_refits(trial: Trial, target: Sample) -> Trial:
    """Add scores that learn from local outcomes: from half of the cases, or from the true risks."""
    X, y, score = target.X.to_numpy(), target.y, trial.scores["oracle"]
    p = dict(trial.p)
    for n, end in trial.enrolled.items():
        # The first half of the cases updates the score, and only the second half can then calibrate it.
        half = np.flatnonzero(y)[n // 2 - 1] + 1
        update = (
            score
            if y[:half].all()
            else ElasticNetLogistic(0.05).fit(X[:half], y[:half]).decision_function(X)
        )
        blend = 0.75 * score + 0.25 * update
        p["local, half to refit", n] = _compact(
            split_p_values(blend[half:end], y[half:end], blend[TEST])
        )
    best = fit_logistic(with_intercept(standardised(X)), trial.risk).scores
    return replace(trial, p=p, scores=trial.scores | {"oracle, refitted": best})
