"""`mccprs fit`: one model, with a calibration for each population of the study."""

from dataclasses import replace

from mccprs.cohorts.cohort import Cohort
from mccprs.errors import InputError, nearest
from mccprs.evaluation.study.fitting import fit_model
from mccprs.evaluation.study.methods import lenders
from mccprs.evaluation.study.plan import FEWEST_TO_TRAIN, class_sizes
from mccprs.reading.values import word
from mccprs.scoring.folds import saved_folds, used_inputs
from mccprs.scoring.groups import (
    calibrated,
    case_gap,
    gaps,
    idle_context,
    lacks,
    local_groups,
    saved_group,
)
from mccprs.scoring.model_file import SavedModel
from mccprs.scoring.population import Population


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
    cohort = cohort.as_saved(outcome)
    source = cohort.labelled(train, outcome)
    controls, cases = class_sizes(source.y)
    if min(controls, cases) < FEWEST_TO_TRAIN:
        raise InputError(
            f"{train!r} has {cases} cases and {controls} controls. Training needs {FEWEST_TO_TRAIN} of each."
        )
    model = fit_model(source, study)
    folds = saved_folds(model.scorer_)
    used, gap = used_inputs(folds), case_gap(source)
    others = {
        name: cohort.unrelated(name, outcome, to=train)
        for name in cohort.populations
        if name != train
    }
    for name, sample in others.items():
        try:
            if model.seen_ and not lacks(sample, used):
                model.seen_.refuse(sample.X.to_numpy(), sample.y)
        except ValueError as error:
            raise InputError(f"{name!r} repeats people of {train!r}: {error}") from None
    home = calibrated(Population(model.calibrator_, model.risk_curve_), source, None, study.seed)
    lent = None if source.context is None else lenders(model, source)
    groups = {train: saved_group(home, source, gap, cohort, train, outcome)}
    groups |= local_groups(cohort, outcome, others, model.scorer_, used, gap, lent)
    if note := idle_context(cohort, groups):
        saved, notes = fit_study(replace(cohort, context_columns=[]), outcome, train)
        return saved, [note, *notes]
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
    return saved, gaps(groups, others, used)
