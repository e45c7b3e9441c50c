"""A chapter's parameters: the names in its parameters cell, and the values given for them."""

import ast
from collections.abc import Container, Mapping, Sequence
from itertools import product
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from mccprs.cohorts.parameters import Parameters, explain, split_list
from mccprs.cohorts.study import Study, load_study
from mccprs.errors import InputError, nearest

ROLES = {"train": "training population", "test": "test population", "outcome": "outcome"}


def assignments(source: str) -> dict[str, Any]:
    """The names and values in a parameters cell.

    >>> assignments('rule = "age >= 30"  # as typed')
    {'rule': 'age >= 30'}
    """
    lines = [line for line in ast.parse(source).body if isinstance(line, ast.Assign)]
    return {ast.unparse(line.targets[0]): ast.literal_eval(line.value) for line in lines}


def like(default: Any, value: Any, name: str = "a value") -> Any:
    """`value` with the type of `default`. Plain papermill passes lists and `true` as text.

    >>> like([1.0], "[45, 10]"), like(False, "true")
    ([45.0, 10.0], True)
    """
    kind: Any = type(default)
    if isinstance(default, list):
        kind = list[type(default[0])] if default else list[str]  # type: ignore[misc]
        value = [value] if isinstance(value, int | float) else split_list(value)
    try:
        return TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True)).validate_python(
            value
        )
    except ValidationError as error:
        raise InputError(f"Parameters: {name}{explain(error, {}).lstrip('0123456789')}") from None


def parse_chapter_values(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Check names against a parameters cell, and give each value the type of its default."""
    parsed = dict(values)
    for name, value in values.items():
        if name not in defaults:
            raise InputError(f"Parameters: unknown name {name!r}. {nearest(name, defaults)}")
        if name in Parameters.model_fields:
            if value is not None:
                parsed[name] = Parameters.parse({name: value}).model_dump(mode="json")[name]
        elif defaults[name] is not None:
            parsed[name] = like(defaults[name], value, name)
    return parsed


def check_injected(history: Sequence[str]) -> None:
    """papermill accepts any name, and sets it in a second cell. Check that cell against the first."""
    cells = [source for source in history if source.strip()]
    if len(cells) > 1 and cells[1].startswith("# Parameters"):
        parse_chapter_values(assignments(cells[1]), assignments(cells[0]))


def _names(study: Study) -> dict[str, tuple[str, ...]]:
    return {"train": study.train, "test": study.test, "outcome": study.outcomes}


def choose_comparison(
    study: Study,
    names: Mapping[str, Any],
    skipped: Sequence[Mapping[str, str]] = (),
    insist: Container[str] = (),
) -> tuple[str, ...]:
    """A training population, a test population and an outcome of `study`, from `names` for them.

    A name of the simulated study that `study` lacks gives way, unless its role is in `insist`. It gives
    way to the first that was not `skipped` for too few people, and that tests away from the training.
    """
    known, defaults = _names(study), _names(load_study("simulated"))
    options: list[tuple[str, ...]] = []
    for role, words in ROLES.items():
        name = names[role]
        if str(name) in known[role]:
            options.append((str(name),))
        elif name is None or (name in defaults[role] and role not in insist):
            options.append(known[role])
        else:
            raise InputError(
                f"The study has no {words} {name!r}. {nearest(str(name), known[role])}"
            )
    too_few = {(entry["population"], entry["outcome"]) for entry in skipped}

    def drawbacks(comparison: tuple[str, ...]) -> tuple[int, bool]:
        train, test, outcome = comparison
        return len({(train, outcome), (test, outcome)} & too_few), test == train

    return min(product(*options), key=drawbacks)
