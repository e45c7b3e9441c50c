"""Calibrate a scorer in one population, and describe that population for a saved model."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mccprs.arrays import Booleans, Floats
from mccprs.cohorts.cohort import Cohort, Sample
from mccprs.conformal.calibrator import Calibrator
from mccprs.conformal.conditional import calibrate_along, held_out_people
from mccprs.conformal.context import Basis, Labelled, Usual
from mccprs.conformal.pvalues import Calibration
from mccprs.conformal.risk import RiskCurve
from mccprs.conformal.scorer import Scorer
from mccprs.errors import listing
from mccprs.evaluation.study.plan import class_sizes, prevalence_in
from mccprs.scoring.model_file import Along, Group, Scores, Terms
from mccprs.scoring.population import Population

# With fewer people, a mean of their predictors would come close to being someone's row.
FEWEST_TO_AVERAGE = 10
FEWEST_FOR_RISK = 5


def _believable(X: pd.DataFrame) -> tuple[Floats, Floats]:
    """Limits well beyond everyone here, so that skewed values pass, and rounded to be nobody's own."""
    mean, sd, least, most = X.mean(), X.std(), X.min(), X.max()
    low = np.minimum(mean - 6 * sd, least - 0.75 * (mean - least))
    high = np.maximum(mean + 6 * sd, most + 0.75 * (most - mean))
    # What is never negative, such as a duration, has not become so; that is a code for a gap.
    low = np.where((least >= 0) & (X.count() >= 200), np.maximum(low, 0), low)
    step = 10 ** np.floor(np.log10(sd.where(sd > 0))).to_numpy()
    return (
        np.nan_to_num(np.floor(low / step) * step, nan=-1e300),
        np.nan_to_num(np.ceil(high.to_numpy() / step) * step, nan=1e300),
    )


def case_gap(sample: Sample) -> Floats:
    """Cases' mean minus controls', for each input that enough of both have."""
    classes = sample.X.groupby(sample.y)
    means = classes.mean().where(classes.count() >= FEWEST_TO_AVERAGE).reindex([0, 1]).to_numpy()
    return means[1] - means[0]


def _scores(fold: Calibration, weights: Floats | None) -> Scores:
    controls, cases = fold.nonconformity
    rows = np.r_[fold.rows[0], fold.rows[1][::-1]]
    return Scores(
        controls=controls.tolist(),
        cases=(-cases[::-1]).tolist(),
        weights=[] if weights is None else weights[rows].tolist(),
    )


def _terms(basis: Basis) -> Terms:
    return Terms(**{name: values.tolist() for name, values in vars(basis).items()})


def _along(usual: Usual, curve: RiskCurve) -> Along:
    return Along(
        terms=_terms(usual.basis),
        mean=usual.mean.tolist(),
        spread=usual.spread.tolist(),
        informative=usual.informative,
        risk_terms=None if curve.basis is None else _terms(curve.basis),
        risk=[] if curve.along is None else curve.along.tolist(),
    )


def lacks(sample: Sample, used: Booleans) -> str:
    """What too few of these people have for a calibration, or "". `used` marks the inputs that count."""
    if len(sample.y) < FEWEST_TO_AVERAGE:
        return "the outcome"
    return listing(sample.X.columns[used & (sample.X.count() < FEWEST_TO_AVERAGE)])


def calibrated(
    plain: Population, sample: Sample, lenders: Labelled | None, seed: int
) -> Population:
    """A calibration on this sample, redone along its context if it has one."""
    if sample.context is None:
        return plain
    people = held_out_people(plain.calibrator, sample.context, sample.family)
    return Population(calibrate_along(people, lenders, seed), RiskCurve.fit_along(people))


def saved_group(
    parts: Population,
    sample: Sample,
    usual_gap: ArrayLike,
    cohort: Cohort,
    population: str,
    outcome: str,
) -> Group:
    """`usual_gap` is the training population's, for inputs that too few here have."""
    prevalence = prevalence_in(cohort, population, outcome)
    calibrator, curve, no_risk = parts.calibrator, parts.risk_curve, ""
    if class_sizes(sample.y).min() < FEWEST_FOR_RISK:
        curve, no_risk = RiskCurve(), "too few local cases or controls"
    elif not (curve := curve.moved(sample.share, prevalence)).known:
        no_risk = "cases look oversampled, and the study gives no prevalence for this population"
    known, own_gap = sample.X.count() >= FEWEST_TO_AVERAGE, case_gap(sample)
    # A score or PC is at home in its own population, and a covariate anywhere in the study.
    genetic = cohort.X.columns.isin(cohort.study.scores + cohort.study.pcs)
    members = cohort.X[cohort.population == population]
    low, high = np.where(genetic, _believable(members), _believable(cohort.X))
    return Group(
        calibration=[_scores(fold, calibrator.weights) for fold in calibrator.folds],
        risk=None if no_risk else (curve.intercept, curve.slope),
        no_risk=no_risk,
        known=sample.X.notna().mean().where(known, 0).tolist(),
        mean=sample.X.mean().where(known, 0).tolist(),
        sd=sample.X.std().where(known, 0).tolist(),
        case_gap=np.nan_to_num(np.where(np.isnan(own_gap), usual_gap, own_gap)).tolist(),
        low=low.tolist(),
        high=high.tolist(),
        along=None if calibrator.usual is None else _along(calibrator.usual, curve),
    )


def local_groups(
    cohort: Cohort,
    outcome: str,
    samples: dict[str, Sample],
    scorer: Scorer,
    used: Booleans,
    usual_gap: ArrayLike,
    lenders: Labelled | None = None,
) -> dict[str, Group]:
    """For people who took no part in fitting: each population that has enough of them."""
    groups = {}
    for name, sample in samples.items():
        if not lacks(sample, used):
            scores, y = scorer.scores(sample.X.to_numpy()).mean(axis=0), sample.y
            plain = Population(
                Calibrator.split(scores, y, sample.weight),
                RiskCurve.fit(scores, y, None, sample.weight),
            )
            parts = calibrated(plain, sample, lenders, cohort.study.seed)
            groups[name] = saved_group(parts, sample, usual_gap, cohort, name, outcome)
    return groups


def idle_context(cohort: Cohort, groups: dict[str, Group]) -> str:
    """A sentence if the default context would make everyone uncertain, and so must be dropped."""
    study = cohort.study
    if study.context is None and any(g.along and not g.along.informative for g in groups.values()):
        return f"No context is used: the model knows nothing beyond {listing(study.along)}."
    return ""


def gaps(groups: dict[str, Group], samples: dict[str, Sample], used: Booleans) -> list[str]:
    """A sentence for each population that is not served, or not with a risk."""
    return [
        f"No calibration for {name}: fewer than {FEWEST_TO_AVERAGE} people have {lacks(sample, used)}."
        for name, sample in samples.items()
        if name not in groups
    ] + [
        f"No risk for {name}: {group.no_risk}. See `mccprs check`."
        for name, group in groups.items()
        if group.no_risk
    ]
