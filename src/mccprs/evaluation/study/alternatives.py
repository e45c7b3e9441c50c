"""Other ways to state uncertainty, through their own libraries, which come with the `book` extra."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from crepes import WrapClassifier
from mapie.classification import SplitConformalClassifier
from scipy.special import expit
from venn_abers import VennAbers

from mccprs._runtime.cache import remember
from mccprs._runtime.parallel import run_jobs
from mccprs.arrays import Booleans, Floats, Integers
from mccprs.cohorts.cohort import Sample
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.folds import interleaved_folds
from mccprs.conformal.linear import column_medians
from mccprs.conformal.risk import RiskCurve
from mccprs.conformal.sets import prediction_sets, single_label
from mccprs.evaluation.accuracy import brier
from mccprs.evaluation.decisions import local_risk
from mccprs.evaluation.estimates import Judged
from mccprs.evaluation.roc import area_under_curve
from mccprs.evaluation.selection import tails_like
from mccprs.evaluation.study.calls import interval_of
from mccprs.evaluation.study.fitting import fit_model
from mccprs.evaluation.study.plan import KEYS, Comparison, design_of
from mccprs.evaluation.study.predictions import arrays, stack
from mccprs.evaluation.study.run import Run
from mccprs.evaluation.validity import validity_table, with_intervals


def venn_abers(scores: Floats, y: Integers, new: Floats) -> tuple[Floats, Floats]:
    """The merged probability, and the width of the Venn-Abers pair, for each new score."""
    calibrator = VennAbers()
    with warnings.catch_warnings():
        # The library takes the minimum of an empty hull as a matter of course, and checks the result.
        warnings.filterwarnings("ignore", "All-NaN slice")
        calibrator.fit(expit(np.outer(scores, [-1, 1])), y)
    merged, pair = calibrator.predict_proba(expit(np.outer(new, [-1, 1])))
    return merged[:, 1], pair[:, 1] - pair[:, 0]


def _tail_sets(values: Floats, like: Booleans, weight: Floats | None) -> Booleans:
    calls = tails_like(single_label(like), values, weight)
    return np.column_stack([calls <= 0, calls >= 0])


def _best_raw_score(source: Sample, test: Sample, names: Sequence[str]) -> Floats:
    """The single score that ranks best in the training people, in the direction that it has there."""
    raw = source.X[list(names)].to_numpy()
    fill = column_medians(raw)
    lift = np.array(
        [
            area_under_curve(source.y, column, source.weight) - 0.5
            for column in np.where(np.isnan(raw), fill, raw).T
        ]
    )
    best = int(np.abs(lift).argmax())
    return np.sign(lift[best]) * test.X[names[best]].fillna(fill[best]).to_numpy()


def compare_alternatives(
    people: pd.DataFrame, comparison: Comparison, source: Sample, run_key: list[Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One table for methods that give sets, and one for methods that give probabilities.

    Every method has all of `source`: the split ones fit on two thirds and calibrate on the rest. If
    the test population is the training population, half of it is set aside to test on.
    """
    study, test = comparison.study, comparison.sample
    alpha, seed = study.alpha, study.seed
    (p, _, score), local_p = arrays(people), arrays(people, "local")[0]
    if comparison.cross_fitted:
        aside = interleaved_folds(source.y, source.family, seed, 2)[0]
        test, source = source.take(aside), source.take(~aside)
        model = remember(["half", run_key, comparison.key], lambda: fit_model(source, study))
        p = local_p = model.predict_p(test.X.to_numpy())
        score = model.mean_score(test.X.to_numpy())
    third = interleaved_folds(source.y, source.family, seed, 3)[0]
    if any(len(np.unique(y)) < 2 for y in (source.y[third], source.y[~third], test.y)):
        return pd.DataFrame(), pd.DataFrame()
    X, X_test, y = source.X.to_numpy(), test.X.to_numpy(), source.y[third]
    # Unweighted, so that its output is a probability; the penalty is scaled to the smaller gradients.
    penalty = study.penalty
    penalty = penalty if penalty == "cv" else penalty * 2 * source.y.mean() * (1 - source.y.mean())
    unfitted, rest = (
        ElasticNetLogistic(penalty, study.l1_ratio, balanced=False),
        (X[~third], source.y[~third], source.take(~third).weight),
    )
    base = remember([unfitted, rest], lambda: unfitted.fit(*rest))
    X_test, X_calibrate = (
        np.where(np.isnan(part), base.fill_, part) for part in (X_test, X[third])
    )

    own = prediction_sets(p, alpha)
    mondrian = WrapClassifier(base)
    mondrian.calibrate(X_calibrate, y, class_cond=True)
    found = {
        "MCCP": own,
        "MCCP, local": prediction_sets(local_p, alpha),
        "Split Mondrian (crepes)": prediction_sets(
            mondrian.predict_p(X_test, smoothing=False), alpha
        ),
    }
    if len(y) > max(1 / alpha, 1 / (1 - alpha)):
        marginal = SplitConformalClassifier(base, confidence_level=1 - alpha).conformalize(
            X_calibrate, y
        )
        found["Marginal (MAPIE)"] = marginal.predict_set(X_test)[1][:, :, 0]
    found["LR-SP"] = _tail_sets(score, own, test.weight)
    if study.scores:
        found["Raw-score tails"] = _tail_sets(
            _best_raw_score(source, test, study.scores), own, test.weight
        )
    if source.weight is not None:
        # These libraries take no weights, and so cannot allow for censoring.
        found = {name: one for name, one in found.items() if not name.endswith(")")}
    # Membership as 0 or 1 serves as a p-value at any level between them.
    tables = {
        name: validity_table(one * 1.0, test.y, alpha, *design_of(test))
        for name, one in found.items()
    }
    tables["MCCP, local"]["interval"] = interval_of("local", comparison)
    held_out, new = base.decision_function(X_calibrate), base.decision_function(X_test)
    errors = with_intervals(stack(({"method": name}, table) for name, table in tables.items()))
    return errors, _probabilities(test, score, held_out, source.take(third), new, seed)


def _probabilities(
    test: Sample, score: Floats, held_out: Floats, source: Sample, new: Floats, seed: int
) -> pd.DataFrame:
    local = np.empty((2, len(test.y)))
    for fold in interleaved_folds(test.y, test.family, seed):
        local[:, fold] = venn_abers(score[~fold], test.y[~fold], score[fold])
    no_width = np.full(1, np.nan)
    methods = {
        "Class-weighted output": (expit(score), no_width),
        "Platt, training population": (
            RiskCurve.fit(held_out, source.y, None, source.weight).risk(new),
            no_width,
        ),
        "Venn-Abers, training population": venn_abers(held_out, source.y, new),
        "Platt, local": (local_risk(score, test.y, design_of(test), seed), no_width),
        "Venn-Abers, local": tuple(local),
    }
    return pd.DataFrame(
        {
            "method": name,
            **brier(Judged(test.y, design_of(test)), risk).columns("brier"),
            "mean_risk": design_of(test).mean(risk),
            "width": width.mean(),
        }
        for name, (risk, width) in methods.items()
        if (test.weight is None and source.weight is None) or not name.startswith("Venn")
    ).assign(observed=test.share, n_cases=test.y.sum(), n_controls=(1 - test.y).sum())


def _table(run: Run, which: int) -> pd.DataFrame:
    keys = run.plan.first_keys
    jobs = (
        (people, one, run.cohort.labelled(one.train, one.outcome), run.key)
        for people, one in run.comparisons(keys)
    )
    pairs = run_jobs(
        compare_alternatives, jobs, "Other methods", [run.key, run.study.alpha], count=len(keys)
    )
    return stack(
        (dict(zip(KEYS, key, strict=True)), pair[which])
        for key, pair in zip(keys, pairs, strict=True)
    )


def sets(run: Run) -> pd.DataFrame:
    """MCCP beside MAPIE, crepes and two rules that cut tails, for the first training population."""
    return _table(run, 0)


def probabilities(run: Run) -> pd.DataFrame:
    """Platt and Venn-Abers probabilities, calibrated in the training population and locally."""
    return _table(run, 1)
