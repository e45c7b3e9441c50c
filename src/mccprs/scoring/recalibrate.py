"""`mccprs recalibrate`: a copy of a saved model that also serves another site's populations."""

from dataclasses import replace
from itertools import count

from mccprs.cohorts.cohort import Cohort
from mccprs.cohorts.study import Study
from mccprs.errors import InputError
from mccprs.reading.predictors import Predictor
from mccprs.reading.values import word
from mccprs.scoring.folds import used_inputs
from mccprs.scoring.groups import gaps, idle_context, local_groups
from mccprs.scoring.model import Model
from mccprs.scoring.model_file import SavedModel


def _set_aside(old: list[str], new: list[str]) -> dict[str, str]:
    """Another name for each of the model's populations whose own name the study needs."""
    taken = set(map(word, old + new))

    def free(name: str) -> str:
        return next(one for n in count(1) if word(one := f"{name} (site {n})") not in taken)

    return {name: free(name) for name in old if word(name) in map(word, new)}


def _missing_codes(saved: SavedModel, study: Study, cohort: Cohort) -> dict[str, tuple[str, ...]]:
    """Both sites' codes for a gap, since the copy reads the files of both."""
    first = study.model_copy(update={"missing": saved.missing})
    own = [one.name for one in cohort.predictors + cohort.context_columns]
    theirs = [one.name for one in saved.predictors + (saved.context or cohort.context_columns)]
    pairs = [*zip(theirs, own, strict=False), (study.population or saved.population,) * 2]
    return {
        name: tuple(dict.fromkeys(codes))
        for name, spelt in pairs
        if name
        and spelt
        and (codes := first.values_for("missing", name) + study.values_for("missing", spelt))
    }


def recalibrated(model: Model, cohort: Cohort) -> tuple[SavedModel, list[str]]:
    """The copy, and what its user must know. `cohort` comes from `load_site`."""
    saved, study = model.saved, cohort.study
    (outcome,), used = study.outcomes, used_inputs(saved.folds)
    samples = {name: cohort.labelled(name, outcome) for name in cohort.populations}
    usual_gap = saved.groups[saved.train].case_gap
    groups = local_groups(cohort, outcome, samples, model.scorer, used, usual_gap)
    if note := idle_context(cohort, groups):
        copy, notes = recalibrated(model, replace(cohort, context_columns=[]))
        return copy, [note, *notes]
    notes = gaps(groups, samples, used)
    if not groups:
        raise InputError(f"{notes[0]} `mccprs check` shows the counts.")
    # Even where the site has too few to calibrate, its people must not get their namesakes' calibration.
    aside = _set_aside(list(saved.groups), list(samples))
    notes += [
        f"{old!r} now means this study's people. The earlier calibration is kept, as {new!r}."
        for old, new in aside.items()
    ]
    if study.alpha != saved.alpha:
        notes.append(
            f"The copy keeps the model's alpha of {saved.alpha:g}. `predict` takes --alpha."
        )
    changes = {
        "id": study.id,
        "population": study.population or saved.population,
        "source": "ukb" if study.source == "ukb" else saved.source,
        "missing": _missing_codes(saved, study, cohort),
        "train": aside.get(saved.train, saved.train),
        "context": saved.context or _context(saved, cohort),
        "groups": {aside.get(name, name): group for name, group in saved.groups.items()} | groups,
    }
    copy = SavedModel.model_validate(dict(saved) | changes)
    if copy.columns != saved.columns or copy.id != saved.id:
        notes.append(
            f"A file for the copy needs the columns {', '.join([copy.id, *copy.columns])}."
        )
    return copy, notes


def _context(saved: SavedModel, cohort: Cohort) -> list[Predictor]:
    """The study's context, with any predictor in it spelt as the model has it."""
    theirs = dict(zip(cohort.predictors, saved.predictors, strict=True))
    return [theirs.get(one, one) for one in cohort.context_columns]
