"""Recognise people whom a saved model was fitted or calibrated on, by their scores in it."""

import numpy as np
from scipy.special import bdtrc

from mccprs.arrays import Booleans, Floats
from mccprs.cohorts.cohort import Sample
from mccprs.errors import InputError
from mccprs.scoring.model import Model
from mccprs.scoring.population import Population

# Two machines can differ in a score's last bits.
TOLERANCE = 1e-13
MADE_UP_PEOPLE = 100_000


def _among(values: Floats, ordered: Floats) -> Booleans:
    reach = TOLERANCE * (1 + np.abs(values))
    return ordered.searchsorted(values + reach) > ordered.searchsorted(values - reach)


def _matches(
    parts: Population, trained_on: bool, scores: Floats, context: Floats | None
) -> Booleans:
    """Whose score is in the calibration. A training person's is from one of the folds."""
    calibrator, found = parts.calibrator, np.zeros(scores.shape[1], bool)
    _, saved, y = calibrator.held_out()
    for score in scores if trained_on else [scores.mean(axis=0)]:
        by_class = np.array([score, score])
        if calibrator.usual and context is not None:
            by_class = calibrator.usual.unusualness(score, context)
        for label, values in enumerate(by_class):
            found |= _among(values, np.sort(saved[y == label]))
    return found


def _tied_share(scores: Floats) -> float:
    tied = np.diff(np.sort(scores)) <= TOLERANCE
    return float((np.r_[tied, False] | np.r_[False, tied]).mean())


def refuse_known_people(model: Model, population: str, sample: Sample) -> None:
    """Strangers can share a score too, so only matches beyond chance count."""
    X, n = sample.X.to_numpy(), len(sample.y)
    if not n:
        return
    scores = model.scorer.scores(X)
    for name, parts in model.populations.items():
        trained_on = name == model.saved.train
        matches = int(_matches(parts, trained_on, scores, sample.context).sum())
        if not matches:
            continue
        saved = parts.calibrator.held_out()[1]
        # Ties among the saved scores show how common ties are. Strangers may crowd thrice as close.
        ties, tries = _tied_share(saved), 3 * (len(scores) if trained_on else 1)
        chance = 1 - (1 - min(ties + 0.5 / len(saved), 1)) ** tries
        if not ties and not _tied_share(scores[0]):
            # People made of other people's values show how much rarer still a match is.
            rng = np.random.default_rng(0)
            rows = rng.integers(n, size=(MADE_UP_PEOPLE, X.shape[1]))
            made_up = model.scorer.scores(np.take_along_axis(X, rows, axis=0))
            context = None if sample.context is None else sample.context[rows[:, -1]]
            chance = min(
                chance, (_matches(parts, trained_on, made_up, context).sum() + 1) / MADE_UP_PEOPLE
            )
        group = model.saved.groups[name]
        summary = [sample.X.mean(), sample.X.std()]
        same = np.allclose(summary, [group.mean, group.sd], rtol=1e-12, atol=0)
        if same or bdtrc(matches - 1, n, chance) < 1e-5:
            raise InputError(
                f"The model was {'fitted' if trained_on else 'calibrated'} on people of {population!r}: {matches:,} of "
                f"their {n:,} scores are in its calibration for {name!r}, and more of them may have been used. "
                "Leave out everyone whom it has seen, or use a model from before they were added."
            )
