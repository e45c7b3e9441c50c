"""Read another site's study as a saved model needs it, or say why the model cannot be used there."""

from typing import Any

from mccprs.cohorts.cohort import Cohort, coded_cohort
from mccprs.cohorts.study import Study
from mccprs.errors import InputError, listing
from mccprs.reading.predictors import Predictor, Role
from mccprs.reading.table import column_key
from mccprs.reading.values import Column, word
from mccprs.scoring.coding import refuse_other_codes, refuse_other_scales
from mccprs.scoring.known_people import refuse_known_people
from mccprs.scoring.model import Model
from mccprs.scoring.model_file import SavedModel


def _spelt(name: str, names: tuple[str, ...]) -> str | None:
    """The study's own spelling of a column, whichever file it is in."""
    same = [one for one in names if column_key(one) == column_key(name)]
    short = [one for one in names if _short(one) == _short(name)]
    return same[0] if same else short[0] if len(short) == 1 else None


def _short(name: str) -> str:
    return column_key(name.rpartition(":")[2])


def _outcome(saved: SavedModel, study: Study) -> str:
    outcome = _spelt(saved.outcome, study.outcomes)
    if outcome is None:
        raise InputError(
            f"The model predicts {saved.outcome!r}, but the study's outcomes are {listing(study.outcomes)}. "
            f"If one of them is the same outcome, rename its column to {saved.outcome!r}."
        )
    horizon = study.horizon if outcome in study.time else None
    if saved.horizon is None and outcome in study.time:
        raise InputError(
            f"The model has no horizon, but the study gives {outcome!r} a `time`. Define the outcome as "
            "the model's study did, without `time` and `horizon`, or ask for a model with your horizon."
        )
    if horizon != saved.horizon:
        has = "none" if horizon is None else f"{horizon:g}"
        raise InputError(
            f"The model has a horizon of {saved.horizon:g}, and the study has {has}. Give {outcome!r} "
            f"a `time` in the model's unit, and write `horizon: {saved.horizon:g}`."
        )
    return outcome


def _populations(saved: SavedModel, study: Study) -> dict[str, Any]:
    """Nobody trains here, so all are tested, but for a `train` that only repeats the model's."""
    others = [name for name in study.train if word(name) != word(saved.train)]
    test = tuple(dict.fromkeys([*study.test, *others])) if study.test else ()
    return {"train": test[:1], "test": test}


def load_site(model: Model, study: Study) -> tuple[Cohort, list[str]]:
    """People whom the model has not seen, with its inputs in its order; and what of the study was overruled.

    Columns keep the study's spelling. The context is the model's if it has one.
    """
    saved = model.saved
    outcome = _outcome(saved, study)
    if absent := [one.name for one in saved.predictors if not _spelt(one.name, study.columns)]:
        raise InputError(
            f"The model needs {listing(absent, 20)}, which the study lacks. List each under `scores`, "
            "`pcs` or `covariates`, with the same column name and meaning as at the first site."
        )
    coding = {
        _spelt(one.name, study.columns) or one.name: one for one in saved.predictors + saved.context
    }
    names = list(coding)[: len(saved.predictors)]
    changes: dict[str, Any] = {
        f"{role}s": tuple(
            name for name, one in zip(names, saved.predictors, strict=True) if one.role == role
        )
        for role in ("score", "pc", "covariate")
    }
    changes |= {"outcomes": (outcome,), "combine": saved.combine}
    changes |= {"given_risk": {}, "given_score": {}} | _populations(saved, study)
    if kind := saved.folds[0].given:
        changes |= {"scores": (), f"given_{kind}": {outcome: names[0]}}
    if "alpha" not in study.model_fields_set:
        changes["alpha"] = saved.alpha
    notes = []
    if saved.context:
        context = tuple(_spelt(one.name, study.columns) or one.name for one in saved.context)
        changes |= {"context": context, "subgroups": study.subgroups + (study.context or ())}
        if study.context is not None and set(study.context) != set(context):
            notes.append(f"The context is the model's, not the study's: {', '.join(context)}.")

    def learn(name: str, role: Role, column: Column, categorical: bool) -> Predictor:
        if name not in coding:
            return Predictor.learn(name, role, column, categorical)
        refuse_other_codes(coding[name], saved.two_values.get(coding[name].name), column)
        return coding[name].model_copy(update={"name": name})

    cohort = coded_cohort(study.without_labels().model_copy(update=changes), learn)
    samples = {name: cohort.labelled(name, outcome) for name in cohort.populations}
    refuse_other_scales(saved, cohort, list(samples.values()))
    for name, sample in samples.items():
        refuse_known_people(model, name, sample)
    return cohort, notes
