"""`mccprs fit`: one model, with a calibration for each population of the study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mccprs.arrays import Floats
from mccprs.cohorts.cohort import Cohort, Sample
from mccprs.conformal.classifier import MCCPClassifier
from mccprs.conformal.conditional import calibrate_along, held_out_people
from mccprs.conformal.context import Basis, Usual
from mccprs.conformal.pvalues import Calibration
from mccprs.conformal.risk import RiskCurve
from mccprs.errors import InputError, listing, nearest
from mccprs.evaluation.study.fitting import fit_model
from mccprs.evaluation.study.methods import lenders
from mccprs.evaluation.study.plan import FEWEST_TO_TRAIN, class_sizes, prevalence_in
from mccprs.reading.values import word
from mccprs.scoring.folds import saved_folds, used_inputs
from mccprs.scoring.model_file import Along, Group, SavedModel, Scores, Terms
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


def _case_gap(sample: Sample) -> Floats:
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


def _calibrated(model: MCCPClassifier, source: Sample, sample: Sample, at_home: bool) -> Population:
    """One population's calibrator, and its risk curve on the scale of its sample."""
    seed, X = model.random_state, sample.X.to_numpy()
    local = model if at_home else model.recalibrated(X, sample.y, sample_weight=sample.weight)
    if sample.context is None:
        return Population(local.calibrator_, local.risk_curve_)
    people = held_out_people(local.calibrator_, sample.context, sample.family)
    calibrator = calibrate_along(people, None if at_home else lenders(model, source), seed)
    return Population(calibrator, RiskCurve.fit_along(people))


def _group(
    parts: Population, sample: Sample, source: Sample, cohort: Cohort, population: str, outcome: str
) -> Group:
    prevalence = prevalence_in(cohort, population, outcome)
    calibrator, curve, no_risk = parts.calibrator, parts.risk_curve, ""
    if class_sizes(sample.y).min() < FEWEST_FOR_RISK:
        curve, no_risk = RiskCurve(), "too few local cases or controls"
    elif not (curve := curve.moved(sample.share, prevalence)).known:
        no_risk = "cases look oversampled, and the study gives no prevalence for this population"
    known, own_gap = sample.X.count() >= FEWEST_TO_AVERAGE, _case_gap(sample)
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
        case_gap=np.nan_to_num(np.where(np.isnan(own_gap), _case_gap(source), own_gap)).tolist(),
        low=low.tolist(),
        high=high.tolist(),
        along=None if calibrator.usual is None else _along(calibrator.usual, curve),
    )


def fit_study(
    cohort: Cohort, outcome: str, train: str | None = None
) -> tuple[SavedModel, list[str]]:
    """The model, and a sentence for each population that it cannot serve, or not with a risk."""
    study = cohort.study
    spelling = {word(name): name for name in cohort.populations}
    train = study.train[0] if train is None else spelling.get(word(train), train)
    for what, name, known in (
        ("outcome", outcome, study.outcomes),
        ("population", train, cohort.populations),
    ):
        if name not in known:
            raise InputError(f"The study has no {what} {name!r}. {nearest(name, known)}")
    source = cohort.labelled(train, outcome)
    controls, cases = class_sizes(source.y)
    if min(controls, cases) < FEWEST_TO_TRAIN:
        raise InputError(
            f"{train!r} has {cases} cases and {controls} controls. Training needs {FEWEST_TO_TRAIN} of each."
        )
    model, groups, notes = fit_model(source, study), {}, []
    folds = saved_folds(model.scorer_)
    weighted = used_inputs(folds)
    for population in dict.fromkeys([train, *cohort.populations]):
        sample = cohort.unrelated(population, outcome, to=train)
        if population != train:
            lacking = cohort.X.columns[weighted & (sample.X.count() < FEWEST_TO_AVERAGE)]
            if len(sample.y) < FEWEST_TO_AVERAGE or len(lacking):
                what = listing(lacking) if len(sample.y) >= FEWEST_TO_AVERAGE else "the outcome"
                notes.append(
                    f"No calibration for {population}: fewer than {FEWEST_TO_AVERAGE} people have {what}."
                )
                continue
        try:
            parts = _calibrated(model, source, sample, population == train)
        except ValueError as error:
            raise InputError(f"{population!r} repeats people of {train!r}: {error}") from None
        if (
            parts.calibrator.usual
            and not parts.calibrator.usual.informative
            and study.context is None
        ):
            # A default must not make everyone uncertain.
            plain = replace(cohort, context_columns=[])
            saved, notes = fit_study(plain, outcome, train)
            return saved, [
                f"No context is used: the model knows nothing beyond {listing(study.along)}.",
                *notes,
            ]
        groups[population] = _group(parts, sample, source, cohort, population, outcome)
        if reason := groups[population].no_risk:
            notes.append(f"No risk for {population}: {reason}. See `mccprs check`.")
    distinct = {name: values.dropna().unique() for name, values in cohort.X.items()}
    saved = SavedModel(
        study=study.name,
        outcome=outcome,
        train=train,
        **study.model_dump(include={"source", "id", "population", "missing", "alpha", "combine"}),
        horizon=study.horizon if outcome in study.time else None,
        predictors=cohort.predictors,
        context=cohort.context_columns,
        two_values={
            name: (min(values), max(values))
            for name, values in distinct.items()
            if len(values) == 2
        },
        folds=folds,
        groups=groups,
    )
    return saved, notes
