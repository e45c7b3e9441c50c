"""Net reclassification improvement, with percentile intervals and bootstrap p-values."""

import numpy as np
from numpy.typing import ArrayLike

from mccprs.conformal.pvalues import case_mask
from mccprs.evaluation.design import Design
from mccprs.evaluation.roc import by_class


def nri(
    y: ArrayLike,
    new: ArrayLike,
    old: ArrayLike,
    n_bootstrap: int = 500,
    seed: int = 0,
    family: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> list[dict]:
    """Rows for the event, non-event and total NRI of the ordered categories `new` against `old`.

    Cases and controls are resampled separately. The p-value is twice the smaller share of
    resamples on either side of zero, with one added to each count so that it is never zero.

    Parameters
    ----------
    y
        (n,) outcomes.
    new, old
        (n,) categories or risks under each rule; higher is more like a case.
    n_bootstrap, seed
        The number of resamples, and their seed.
    family
        A label shared by relatives, so that the interval counts families and not people.
    weight
        How much each person counts, such as the weights from `outcome_at`.

    Examples
    --------
    >>> [row["nri"] for row in nri([1, 1, 0, 0], new=[1, 1, 1, 0], old=[0, 1, 0, 0])]
    [0.5, -0.5, 0.0]
    """
    cases, controls = by_class(
        y, np.sign(np.asarray(new, dtype=float) - np.asarray(old, dtype=float))
    )
    rng = np.random.default_rng(seed)
    gains, draws = {}, {}
    is_case, design = case_mask(y), Design.of(family, weight)
    for part, moves, members in (("event", cases, is_case), ("non-event", -controls, ~is_case)):
        own, n = design.take(members), len(moves)
        # Half a person is added each way, or a small class in which nobody moved would have no variance.
        shares = np.bincount((moves + 1).astype(int), own.counts(n), 3) + np.array([0.5, 0, 0.5])
        counts = rng.multinomial(n, shares / (n + 1), size=n_bootstrap)
        gains[part], draws[part] = own.mean(moves), (counts[:, 2] - counts[:, 0]) / n
        if not design.plain:
            stretched = gains[part] + own.effect(moves) ** 0.5 * (draws[part] - gains[part])
            draws[part] = np.clip(stretched, -1, 1)
    gains["total"], draws["total"] = sum(gains.values()), draws["event"] + draws["non-event"]
    moved = {
        "cases_up": cases > 0,
        "cases_down": cases < 0,
        "controls_up": controls > 0,
        "controls_down": controls < 0,
    }
    rows = []
    for part, resampled in draws.items():
        low, high = np.quantile(resampled, [0.025, 0.975])
        tail = min((resampled <= 0).sum(), (resampled >= 0).sum())
        rows.append(
            {"part": part, "nri": float(gains[part]) + 0.0, "nri_low": low, "nri_high": high}
            | {"p_value": min(1.0, 2 * (tail + 1) / (n_bootstrap + 1))}
            | {name: int(people.sum()) for name, people in moved.items()}
        )
    return rows
