"""Which population each person is in, and which populations a study trains and tests in."""

import re
from typing import Any

import pandas as pd

from mccprs.cohorts.study import Study
from mccprs.errors import InputError, nearest
from mccprs.reading.limits import check_limit
from mccprs.reading.values import Column, text, word

EVERYONE, UNLABELLED = "Everyone", "Unlabelled"


def read_populations(study: Study, column: Column) -> pd.Series:
    """Each person's population, spelt as in the study file, or else as it most often is in the data."""
    named = [*study.train, *study.test, *study.prevalence]
    words = column.words(keep=named)
    check_limit("populations", words.nunique(), f"{column.file}, column {study.population!r},")
    usual = pd.DataFrame({"word": words.array, "typed": text(column.values).array}).value_counts()
    spelling = dict(
        reversed(usual.sort_index().sort_values(ascending=False, kind="stable").index.tolist())
    )
    if not spelling:
        raise column.error("is empty.")
    for name in named:
        if word(name) not in spelling:
            raise column.error(f"nobody is in {name!r}. {nearest(name, spelling.values())}")
    for code in sorted(set(spelling) - set(map(word, named))):
        if not study.test and re.fullmatch(r"-\d+", code):
            raise column.error(
                f"{code} may be a code for a gap. In the study file, write "
                f"`missing: {{{study.population}: [{code}]}}`, or list the populations under `test`."
            )
    return words.map(spelling | {word(name): name for name in reversed(named)})


def settle(study: Study, found: list[str]) -> dict[str, Any]:
    """The study's populations, each in one spelling. By default it trains on the largest and tests in all."""
    spelling = {word(name): name for name in found}
    for name in (name for name in (*study.train, *study.test) if word(name) not in spelling):
        raise InputError(
            f"Nobody is left in {name!r}: everyone there lacks a given column, or over half of the predictors. "
            "Use fewer predictors, or take it out of `train` and `test`."
        )
    train, test = (
        tuple(dict.fromkeys(spelling[word(n)] for n in names))
        for names in (study.train, study.test)
    )
    prevalence = {spelling.get(word(name), name): one for name, one in study.prevalence.items()}
    return {
        "train": train or tuple(sorted(found, key=lambda name: name == UNLABELLED)[:1]),
        "test": tuple(dict.fromkeys([*(test or found), *{UNLABELLED} & set(found)])),
        "prevalence": prevalence,
    }


def by_size(population: pd.Series) -> list[str]:
    counts = population.value_counts().sort_index()
    return list(counts.sort_values(ascending=False, kind="stable").index)
