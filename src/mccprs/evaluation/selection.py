"""Whom MCCP and LR-SP select. A selection is +1 for case, -1 for control and 0 for no call."""

import numpy as np

from mccprs.arrays import Booleans, Floats, Integers
from mccprs.conformal.sets import prediction_sets
from mccprs.evaluation.design import Design
from mccprs.evaluation.validity import count_calls

FEWEST_OF_EACH_CLASS = 10
HIGHEST_ALPHA = 0.40


def conformal_selection(p: Floats, alpha: float) -> Integers:
    sets = prediction_sets(p, alpha).astype(int)
    return sets[:, 1] - sets[:, 0]


def symmetric_tails(scores: Floats, n_selected: int, weight: Floats | None = None) -> Integers:
    """LR-SP: equal tails of the scores, holding `n_selected` people between them.

    Equal scores are treated alike, so a tie at a cut goes wholly in or out, whichever is nearer.

    Parameters
    ----------
    scores
        (n,) scores. The top tail gets +1 and the bottom -1.
    n_selected
        How many people to select in all.
    weight
        How much each person counts. The tails are then equal in weight, which is scaled to a mean of 1.

    Examples
    --------
    >>> symmetric_tails(np.array([0.1, 0.9, 0.5, 0.4, 0.6]), 2)
    array([-1,  1,  0,  0,  0])
    """
    counts = Design(None, weight).counts(len(scores))

    def top(values: Floats, wanted: int) -> Integers:
        if not wanted:
            return np.zeros(len(values), dtype=int)
        if weight is None:
            cut = np.partition(values, -wanted)[-wanted]
        else:
            order = np.argsort(-values)
            cut = values[order[counts[order].cumsum()[:-1].searchsorted(wanted)]]
        with_ties, without = values >= cut, values > cut
        over, under = counts @ with_ties - wanted, wanted - counts @ without
        return (with_ties if over <= under else without).astype(int)

    return top(scores, (n_selected + 1) // 2) - top(-scores, n_selected // 2)


def tails_like(chosen: Booleans, scores: Floats, weight: Floats | None = None) -> Integers:
    """LR-SP with the coverage of the `chosen`."""
    wanted = float(Design(None, weight).counts(len(scores)) @ chosen)
    return symmetric_tails(scores, round(wanted), weight)


def matched_selections(
    p: Floats, scores: Floats, alpha: float, weight: Floats | None = None
) -> dict[str, Integers]:
    """Both methods' selections, with LR-SP's coverage matched to MCCP's."""
    conformal = conformal_selection(p, alpha)
    return {"MCCP": conformal, "LR-SP": tails_like(conformal != 0, scores, weight)}


def evaluable(y: Integers) -> bool:
    """The paper's rule: a subset needs ten cases and ten controls."""
    return bool(min(y.sum(), len(y) - y.sum()) >= FEWEST_OF_EACH_CLASS)


def operating_points(
    p: Floats, scores: Floats, y: Integers, alpha: float, weight: Floats | None = None
) -> dict[str, float]:
    """The nominal alpha; the first from there up that both methods can evaluate; that of most coverage."""
    steps = np.arange(1, round(HIGHEST_ALPHA * 1000) + 1) / 1000
    grid = np.concatenate([[alpha], steps[steps > alpha]])
    by_class = [count_calls(p[y == label], grid) for label in (0, 1)]
    controls, cases = (counts["case"] + counts["control"] for counts in by_class)
    usable = (
        float(level)
        for level in grid[np.minimum(controls, cases) >= FEWEST_OF_EACH_CLASS]
        if evaluable(y[matched_selections(p, scores, level, weight)["LR-SP"] != 0])
    )
    everyone = count_calls(p, grid, Design(None, weight))
    return {
        "nominal": alpha,
        "lowest evaluable": next(usable, alpha),
        "high coverage": float(grid[(everyone["case"] + everyone["control"]).round(6).argmax()]),
    }
