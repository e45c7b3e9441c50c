"""Other ways to state uncertainty, through their own libraries, which come with the `book` extra."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from crepes import WrapClassifier
from mapie.classification import SplitConformalClassifier
from scipy.special import expit
from venn_abers import VennAbers

from mccprs._runtime.cache import remember
from mccprs.arrays import Booleans, Floats, Integers
from mccprs.cohorts.cohort import Sample
from mccprs.cohorts.parameters import Parameters
from mccprs.conformal.elastic_net import ElasticNetLogistic
from mccprs.conformal.folds import interleaved_folds
from mccprs.conformal.linear import column_medians
from mccprs.conformal.risk import RiskCurve
from mccprs.conformal.sets import prediction_sets, single_label
from mccprs.evaluation.cells import Cell
from mccprs.evaluation.decisions import local_risk
from mccprs.evaluation.roc import area_under_curve
from mccprs.evaluation.selection import symmetric_tails
from mccprs.evaluation.validity import brier_score, validity_table, with_new_people_range


def venn_abers(scores: Floats, y: Integers, new: Floats) -> tuple[Floats, Floats]:
    """The merged probability, and the width of the Venn-Abers pair, for each new score."""
    calibrator = VennAbers()
    with warnings.catch_warnings():
        # The library takes the minimum of an empty hull as a matter of course, and checks the result.
        warnings.filterwarnings("ignore", "All-NaN slice")
        calibrator.fit(expit(np.outer(scores, [-1, 1])), y)
    merged, pair = calibrator.predict_proba(expit(np.outer(new, [-1, 1])))
    return merged[:, 1], pair[:, 1] - pair[:, 0]


def _tail_sets(values: Floats, like: Booleans) -> Booleans:
    calls = symmetric_tails(values, int(single_label(like).sum()))
    return np.column_stack([calls <= 0, calls >= 0])


def _best_raw_score(source: Sample, test: Sample, names: Sequence[str]) -> Floats:
    """The single score that ranks best in the training people, in the direction that it has there."""
    raw = source.X[list(names)].to_numpy()
    fill = column_medians(raw)
    lift = np.array(
        [
            area_under_curve(source.y, column) - 0.5
            for column in np.where(np.isnan(raw), fill, raw).T
        ]
    )
    best = int(np.abs(lift).argmax())
    return np.sign(lift[best]) * test.X[names[best]].fillna(fill[best]).to_numpy()


def compare_alternatives(
    cell: Cell, source: Sample, scores: Sequence[str], parameters: Parameters
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One table for methods that give sets, and one for methods that give probabilities.

    The split methods fit on two thirds of `source` and calibrate on the rest. If the test population
    is the training population, half of it is set aside to test on.
    """
    alpha, seed = parameters.alpha, parameters.seed
    if cell.train == cell.test:
        aside = interleaved_folds(source.y, source.family, seed, 2)[0]
        cell, source = cell.take(aside), source.take(~aside)
    third = interleaved_folds(source.y, source.family, seed, 3)[0]
    if any(len(np.unique(y)) < 2 for y in (source.y[third], source.y[~third], cell.y)):
        return pd.DataFrame(), pd.DataFrame()
    X, X_test, y = source.X.to_numpy(), cell.sample.X.to_numpy(), source.y[third]
    # Unweighted, so that its output is a probability; the penalty is scaled to the smaller gradients.
    penalty = parameters.penalty
    penalty = penalty if penalty == "cv" else penalty * 2 * source.y.mean() * (1 - source.y.mean())
    unfitted, rest = (
        ElasticNetLogistic(penalty, parameters.l1_ratio, balanced=False),
        (X[~third], source.y[~third]),
    )
    base = remember([unfitted, rest], lambda: unfitted.fit(*rest))
    X_test, X_calibrate = (
        np.where(np.isnan(part), base.fill_, part) for part in (X_test, X[third])
    )

    own = prediction_sets(cell.p["published"], alpha)
    mondrian = WrapClassifier(base)
    mondrian.calibrate(X_calibrate, y, class_cond=True)
    sets = {
        "MCCP": own,
        "MCCP, local": prediction_sets(cell.p["local"], alpha),
        "Split Mondrian (crepes)": prediction_sets(
            mondrian.predict_p(X_test, smoothing=False), alpha
        ),
    }
    if len(y) > max(1 / alpha, 1 / (1 - alpha)):
        marginal = SplitConformalClassifier(base, confidence_level=1 - alpha).conformalize(
            X_calibrate, y
        )
        sets["Marginal (MAPIE)"] = marginal.predict_set(X_test)[1][:, :, 0]
    sets["LR-SP"] = _tail_sets(cell.score, own)
    if scores:
        sets["Raw-score tails"] = _tail_sets(_best_raw_score(source, cell.sample, scores), own)
    # Membership as 0 or 1 serves as a p-value at any level between them.
    tables = []
    for name, one in sets.items():
        table = validity_table(one * 1.0, cell.y, alpha).assign(method=name)
        cross_fitted = name == "MCCP, local" and cell.train != cell.test
        tables.append(with_new_people_range(table) if cross_fitted else table)
    return pd.concat(tables), _probabilities(
        cell, base.decision_function(X_calibrate), y, base.decision_function(X_test), seed
    )


def _probabilities(
    cell: Cell, held_out: Floats, y: Integers, new: Floats, seed: int
) -> pd.DataFrame:
    local = np.empty((2, len(cell.y)))
    for fold in interleaved_folds(cell.y, cell.sample.family, seed):
        local[:, fold] = venn_abers(cell.score[~fold], cell.y[~fold], cell.score[fold])
    no_width = np.full(1, np.nan)
    methods = {
        "Class-weighted output": (expit(cell.score), no_width),
        "Platt, training population": (expit(RiskCurve.fit(held_out, y).log_odds(new)), no_width),
        "Venn-Abers, training population": venn_abers(held_out, y, new),
        "Platt, local": (local_risk(cell, seed), no_width),
        "Venn-Abers, local": tuple(local),
    }
    return pd.DataFrame(
        {
            "method": name,
            "brier": brier_score(cell.y, risk),
            "mean_risk": risk.mean(),
            "width": width.mean(),
        }
        for name, (risk, width) in methods.items()
    ).assign(observed=cell.y.mean(), n_cases=cell.y.sum(), n_controls=(1 - cell.y).sum())
