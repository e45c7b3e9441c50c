"""PPV, NPV and recall at the Youden threshold or for given calls, with stratified bootstrap intervals."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.pvalues import case_mask
from mccprs.evaluation.design import Design
from mccprs.evaluation.roc import by_class
from mccprs.evaluation.validity import exact_interval

METRICS = ("ppv", "npv", "recall", "specificity")

# Resamples drawn at a time, which bounds memory.
BLOCK = 500


def _fractions(hits: ArrayLike, alarms: ArrayLike, cases: float, controls: float) -> Floats:
    """Numerators and denominators of `METRICS`, from true and false positives."""
    found, false = np.asarray(hits, dtype=float), np.asarray(alarms, dtype=float)
    cleared, one = controls - false, np.ones_like(found)
    return np.array(
        [
            [found, cleared, found, cleared],
            [found + false, cleared + cases - found, cases * one, controls * one],
        ]
    )


def _with_intervals(
    observed: Floats, resampled: Floats, effects: dict[str, float]
) -> dict[str, float]:
    result = {f"{name}_design_effect": effect for name, effect in effects.items()}
    for name, count, n, counts, totals in zip(METRICS, *observed, *resampled, strict=True):
        draws = counts[totals > 0] / totals[totals > 0]
        ends = np.quantile(draws, [0.025, 0.975]) if n and len(draws) else np.full(2, np.nan)
        if n and min(count, n - count) < 1e-6:
            # Resampling ten out of ten can only give ten out of ten, so the exact interval takes over.
            low, high = exact_interval(round(count / n) * (size := n / effects.get(name, 1)), size)
            ends = np.array([np.fmin(ends[0], low), np.fmax(ends[1], high)])
        result |= {
            name: float(count / n) if n else np.nan,
            f"{name}_low": float(ends[0]),
            f"{name}_high": float(ends[1]),
        }
    return result


def _design_effects(is_case: Booleans, positive: Booleans, design: Design) -> dict[str, float]:
    return {
        name: float(design.take(rows).effect((positive == is_case)[rows]))
        for name, rows in zip(METRICS, (positive, ~positive, is_case, ~is_case), strict=True)
        if not design.plain
    }


def _effective(is_case: Booleans, effects: dict[str, float]) -> tuple[int, int]:
    """How many cases and controls to draw: fewer than there are, if they are related or weighted."""
    cases, controls = is_case.sum(), (~is_case).sum()
    return math.ceil(cases / effects.get("recall", 1)), math.ceil(
        controls / effects.get("specificity", 1)
    )


def _resampled_best_cuts(
    hits_at: Floats,
    alarms_at: Floats,
    all_controls: float,
    drawn: tuple[int, int],
    times: int,
    rng: np.random.Generator,
) -> tuple[Integers, Integers]:
    """True and false positives at the best cut of each resample, given the sample's at every cut.

    A resample is never drawn whole. Its people are split between the two halves of a stretch of cuts
    by a binomial draw, and a stretch is split again only if it could still hold a better cut. That
    gives exactly the bootstrap's distribution from about the square root of the draws.
    """
    (cases, controls), last = drawn, len(hits_at) - 1
    alarms = rng.binomial(controls, alarms_at[-1] / all_controls, times)
    # Youden's J times both class sizes, which is a whole number.
    best, best_hits = (controls - alarms) * cases, np.full(times, cases)
    # A stretch runs between two ends, each a cut with its hits and alarms.
    owner, start = np.arange(times), np.zeros((3, times), dtype=np.int64)
    end = np.array([np.full(times, last), best_hits, alarms])
    while True:
        open_ = np.flatnonzero(
            (end[0] - start[0] > 1) & (end[1] * controls - start[2] * cases > best[owner])
        )
        if not len(open_):
            return best_hits, (best_hits * controls - best) // cases
        owner, start, end = owner[open_], start.take(open_, axis=1), end.take(open_, axis=1)
        middle = (start + end) // 2
        for row, counts in ((1, hits_at), (2, alarms_at)):
            before = counts[start[0]]
            share = (counts[middle[0]] - before) / np.maximum(counts[end[0]] - before, 1e-9)
            middle[row] = start[row] + rng.binomial(end[row] - start[row], share)
        youden = middle[1] * controls - middle[2] * cases
        np.maximum.at(best, owner, youden)
        leads = youden == best[owner]
        best_hits[owner[leads]] = middle[1, leads]
        owner, start, end = np.tile(owner, 2), np.hstack([start, middle]), np.hstack([middle, end])


def _in_order(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Sorted scores, and the weight under each position."""
    order = np.argsort(scores)
    return scores[order], np.r_[0, weights[order].cumsum()]


def youden_metrics(
    y: ArrayLike,
    scores: ArrayLike,
    n_bootstrap: int = 2000,
    seed: int = 0,
    family: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> dict[str, float]:
    """The threshold that maximises recall + specificity, and the rates at it.

    Positive means score >= threshold; of equally good thresholds the highest is taken. Each resample
    keeps the class sizes and finds its own threshold, as pROC does. The threshold has seen these
    outcomes, so the rates are optimistic.

    Parameters
    ----------
    y, scores
        (n,) outcomes and scores.
    n_bootstrap, seed
        The number of resamples, and their seed.
    family
        A label shared by relatives, so that the interval counts families and not people.
    weight
        How much each person counts, such as the weights from `outcome_at`.

    Examples
    --------
    >>> result = youden_metrics([0, 0, 0, 1, 1], [1, 2, 4, 3, 5], n_bootstrap=0)
    >>> result["threshold"], result["recall"]
    (2.5, 1.0)
    """
    is_case, values, design = (
        case_mask(y),
        np.asarray(scores, dtype=float),
        Design.of(family, weight),
    )
    (cases, case_weight), (controls, control_weight) = (
        _in_order(one, design.counts(len(values))[members])
        for one, members in zip(by_class(y, values), (is_case, ~is_case), strict=True)
    )
    # The best cut lies just under a run of cases, so only counts between those runs matter.
    controls_below, first = np.unique(controls.searchsorted(cases), return_index=True)
    sizes = case_weight[-1], control_weight[-1]
    hits_at = np.r_[0, sizes[0] - case_weight[first[::-1]]]
    alarms_at = np.r_[0, sizes[1] - control_weight[controls_below[::-1]]]
    best = 1 + (hits_at * sizes[1] - alarms_at * sizes[0])[1:].argmax()
    negative_cases, negative_controls = cases[: first[-best]], controls[: controls_below[-best]]
    under = np.concatenate([negative_cases[-1:], negative_controls[-1:], [-np.inf]]).max()
    # Between adjacent floats the midpoint can round down to a score that must stay negative.
    middle = (cases[first[-best]] + under) / 2
    threshold = float(cases[first[-best]] if middle == under > -np.inf else middle)

    effects = _design_effects(is_case, values >= threshold, design)
    rng, drawn = np.random.default_rng(seed), _effective(is_case, effects)
    draws: list[Floats] = [np.empty((2, len(METRICS), 0))]
    for done in range(0, n_bootstrap, BLOCK):
        times = min(BLOCK, n_bootstrap - done)
        hits, alarms = _resampled_best_cuts(hits_at, alarms_at, sizes[1], drawn, times, rng)
        draws.append(_fractions(hits * sizes[0] / drawn[0], alarms * sizes[1] / drawn[1], *sizes))
    observed = _fractions(hits_at[best], alarms_at[best], *sizes)
    return {"threshold": threshold, **_with_intervals(observed, np.dstack(draws), effects)}


def call_metrics(
    y: ArrayLike,
    called_case: Booleans,
    n_bootstrap: int = 2000,
    seed: int = 0,
    family: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> dict[str, float]:
    """The same rates for calls that were made without seeing these outcomes."""
    is_case, called, design = case_mask(y), case_mask(called_case), Design.of(family, weight)
    by_class(is_case, called)
    counts, rng = design.counts(len(called)), np.random.default_rng(seed)
    sizes, found = (np.bincount(is_case, one, 2)[::-1] for one in (counts, counts * called))
    effects = _design_effects(is_case, called, design)
    hits, alarms = (
        rng.binomial(n, min(count / size, 1), n_bootstrap) * size / n
        for count, size, n in zip(found, sizes, _effective(is_case, effects), strict=True)
    )
    return _with_intervals(_fractions(*found, *sizes), _fractions(hits, alarms, *sizes), effects)
