"""Sizes past which input is refused. Each is far above real use, and usually means a wrong column."""

from mccprs.errors import InputError

LIMITS = {
    "rows": 50_000_000,
    "people in a study": 5_000_000,
    "columns": 100_000,
    "predictors": 2_000,
    "outcomes": 100,
    "populations": 100,
    "categories": 100,
    "characters in a line": 10_000_000,
}


def check_limit(what: str, count: int, where: str) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{where} has more than the limit of {LIMITS[what]:,} {what}.")
