"""Calibrate along a context, from labelled people."""

from dataclasses import replace

import numpy as np

from mccprs.arrays import Floats, Integers
from mccprs.conformal.calibrator import Calibrator
from mccprs.conformal.context import Labelled, Usual, learners, outside_the_rest
from mccprs.conformal.families import family_codes
from mccprs.conformal.pvalues import Calibration, leave_out_p_values

MOST_LENDERS = 2000


def lending_rows(calibrator: Calibrator) -> tuple[Integers, Floats, Integers]:
    """Rows, held-out scores and outcomes of enough training people to say what is usual."""
    rows, scores, y = calibrator.held_out()
    classes = (np.flatnonzero(y == label) for label in (0, 1))
    kept = np.concatenate([one[:: len(one) // MOST_LENDERS + 1] for one in classes])
    return rows[kept], scores[kept], y[kept]


def calibrate_along(
    people: Labelled, lenders: Labelled | None, seed: int | None, interpolate: bool = False
) -> Calibrator:
    """`lenders` are people of another population, from whom a first guess at what is usual is taken."""
    chosen = learners(people, seed)
    usual = Usual.learn(people, chosen, lenders)
    rows = np.flatnonzero(~chosen & people.counted)
    above = usual.unusualness(people.scores[rows], people.context[rows])
    y = people.y[rows]
    fold = Calibration.from_scores(np.where(y, above[1], above[0]), y, rows)
    return Calibrator(
        (fold,), fold.sizes, weights=people.weights, interpolate=interpolate, usual=usual
    )


def held_out_people(calibrator: Calibrator, context: Floats, family: Integers | None) -> Labelled:
    """The training population, with the scores that its folds held out."""
    rows, scores, y = calibrator.held_out()
    weights = None if calibrator.weights is None else calibrator.weights[rows]
    return Labelled(scores, y, context[rows], None if family is None else family[rows], weights)


def calibrate_at_home(
    calibrator: Calibrator, context: Floats, family: Integers | None, seed: int | None
) -> Calibrator:
    """Like cross-conformal ranks, those among held-out scores are valid only approximately."""
    along = calibrate_along(held_out_people(calibrator, context, family), None, seed)
    return replace(along, approximate=True)


def leave_out_along(people: Labelled, lenders: Labelled | None, seed: int | None) -> Floats:
    """Each person's p-values from `calibrate_along`, without their own family among those ranked.

    Those who helped to say what is usual are judged in a second round, in which others do that.
    """
    p, waiting = np.ones((len(people.y), 2)), np.ones(len(people.y), bool)
    family = np.arange(len(p)) if people.family is None else family_codes(people.family)
    chosen = learners(people, seed)
    for _ in range(2):
        usual = Usual.learn(people, chosen, lenders)
        rows = ~np.isin(family, family[chosen])
        above = usual.unusualness(people.scores[rows], people.context[rows])
        ranked = people.take(rows)
        ranks = leave_out_p_values(above, ranked.y, family[rows], ranked.weights)
        p[rows & waiting] = ranks[waiting[rows]]
        waiting &= ~rows
        if not waiting.any():
            break
        chosen = learners(people, seed, among=rows)
    p[outside_the_rest(people.context)] = 1
    return p
