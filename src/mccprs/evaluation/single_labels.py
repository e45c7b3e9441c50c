"""How many more people one model gives a single label than another, when both make the same error.

Single labels can be bought with errors. At a level of alpha, a lottery gives twice alpha of them, while a
model whose scores are all tied gives none. So each model's cuts are moved until exactly alpha of these
cases, and of these controls, lose their label, and a lottery settles ties.
"""

import numpy as np

from mccprs.arrays import Floats
from mccprs.evaluation.estimates import Estimate, Judged
from mccprs.evaluation.roc import Z


def _left_out(p: Floats, shares: Floats, levels: Floats) -> Floats:
    """(levels, n): each person's chance to lose a label, if that share of its own class must."""
    own = shares > 0
    values, value, people = np.unique(p[own], return_inverse=True, return_counts=True)
    at = np.bincount(value, shares[own]).cumsum()[:-1].searchsorted(levels)[:, None]
    # Leaving each person out puts a class's own p-values just under those of others with the same score.
    # So a tie reaches up to the next value, unless it is a mere pair, which two rounds of ranks can make.
    ends = np.where(people > 2, np.r_[values[1:], np.inf], np.nextafter(values, np.inf))
    below = p < values[at]
    tied = ~below & (p < ends[at])
    return below + tied * ((levels - below @ shares) / (tied @ shares))[:, None]


def _single(labels_lost: Floats) -> Floats:
    return 1 - np.abs(labels_lost - 1)


def _terms(people: Judged, p: Floats, alpha: float) -> tuple[Floats, float]:
    """Each person's term in the share with a single label, and the variance of placing cuts between people."""
    is_member = np.array([people.y == 0, people.y == 1])
    shares = is_member * people.counts / (is_member @ people.counts)[:, None]
    reach = np.minimum(
        Z * np.sqrt(alpha * (1 - alpha) / is_member.sum(axis=1)), min(alpha, 1 - alpha)
    )
    fewer, lost, more = np.stack(
        [_left_out(p[:, y], shares[y], alpha + reach[y] * np.array([-1, 0, 1])) for y in (0, 1)],
        axis=1,
    )
    # These same people set the cuts, so each error moves one, and with it this many single labels.
    slope = (_single(more + lost[::-1]) - _single(fewer + lost[::-1])) @ people.counts / (2 * reach)
    terms = _single(lost.sum(axis=0)) - slope @ ((lost - alpha) * shares) / people.counts
    return terms, float(np.square(slope / len(p) * shares.max(axis=1)).sum())


def single_label_gain(
    people: Judged, p: Floats, rival: Floats, alpha: float
) -> dict[str, Estimate]:
    """From each model's (n, 2) p-values. There is none if a class is too small to show an error of alpha."""
    if not 0 < alpha < 1 or np.bincount(people.y, minlength=2).min() + 1 < 1 / alpha:
        return {}
    (ours, coarse), (theirs, also) = (_terms(people, one, alpha) for one in (p, rival))
    gain, variance = people.mean(ours - theirs)
    return {"single_label_gain": Estimate.around(gain, variance + (coarse + also) / 2)}
