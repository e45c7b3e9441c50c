"""`mccprs init`: guess each column's role, and write a study file for the reader to check."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from pydantic import ValidationError

from mccprs._runtime.outputs import staged_file
from mccprs.cli.draft_follow_up import Timing, guess_timing
from mccprs.cohorts.datasets import ukb
from mccprs.cohorts.study import AGE_OR_SEX, Study, default_context
from mccprs.errors import InputError
from mccprs.reading.formats import open_tables
from mccprs.reading.limits import LIMITS
from mccprs.reading.rows import NO_ID, SUMMARY
from mccprs.reading.table import Table, column_key
from mccprs.reading.values import MISSING, NO_ANSWER, STATUS, Column, text, word

PERSON = r"participant|person|patient|subject|individual"
ID = rf"({PERSON}|sample)?[ _.]?(id|iid|eid)|seqn"
ROW_KEY = r"(row|record|visit|encounter|admission)[ _.]?(id|no\.?|nbr|num|number)?"
# These are a family only if their values repeat.
REPEATABLE = rf"fid|mrn|({PERSON}|pt|family|household|pair)[ _.]?(id|no\.?|nbr|nr|num|number)?"
# The first pattern that fits a name gives its role. A column is never a predictor on a guess from its
# values alone, since it could be the outcome in disguise.
ROLES = {
    "population": r"(genetic[ _])?(ancestry|population|pop|superpop|mostsimilarpop"
    r"|ethnicity|ethnic[ _]group|race|group)",
    "family": r"family([ _]?id)?",
    "unused": r"fid|pheno1?|sampleset|cnt2?|denom|.*allele_.*|.*_(z_.*|percentile_.*)"
    r"|rf_p_.*|unrelated|reference|.*confidence|in_regression",
    "pcs": r"pc[ _]?\d+",
    "scores": r"(.*[ _])?(w?prs|pgs|grs).*|score\d*(_sum|_avg|sum)?",
    "covariates": rf"{AGE_OR_SEX}|(diabetes[ _])?duration|bmi|smok.*",
}
# PLINK's and PRSice's names for scores. Elsewhere, a name like `egfr_avg` is more likely clinical.
SCORING_TOOLS = r".*_(sum|avg)|(pt_)?(1|0\.\d+|[\d.]+e[-.]\d+)"
MOST = {"population": 1, "family": 1, "pcs": 4, "outcomes": LIMITS["outcomes"]}
HEADER = "# Drafted from column names. Check each role, then run `mccprs check` on this file.\n"
UKB_KEYS = """source: ukb
follow_up_years: 5
# As in the paper, an event before baseline makes a case. For a forecast, write true.
incident_only: false
# For longer follow-up, the date to which your hospital records are complete:
# records_end: YYYY-MM-DD
# withdrawn: withdrawals.csv
"""
UNPAIRED_TIMES = (
    "These look like follow-up times, so they are not predictors. Without a time, anyone who left\n"
    "early counts as a control. Give each outcome everyone's time to it or to the end of follow-up:\n"
)
BEST_THRESHOLD = (
    "PRSice chose its best score by looking at a phenotype. If that was one of these outcomes in\n"
    "these people, results will be optimistic: use its scores at fixed thresholds instead."
)


@cache
def _role_by_values(distinct: frozenset[str]) -> str:
    """Two values can be an outcome, which is "unclear" if the study must say which is the case."""
    if len(distinct) < 2 or len(set(map(word, distinct)) - {*MISSING, *NO_ANSWER, *STATUS}) > 3:
        return "unused"
    column = Column(pd.Series(sorted(distinct)), "")
    try:
        return "outcomes" if column.case_status().nunique() == 2 else "unused"
    except InputError:
        labels = set(column.words().dropna())
        two = 2 in (len(labels), len(labels - NO_ANSWER)) or labels - NO_ANSWER == {"0", "1", "2"}
        return "unclear" if two else "unused"


def _role_by_name(table: Table, key: str, from_scoring_tool: bool) -> str | None:
    if key.endswith("_avg") and (table.has(f"{key[:-4]}_sum") or table.has(key[:-4])):
        return "unused"
    role = next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, key)), None)
    return role or ("scores" if from_scoring_tool and re.fullmatch(SCORING_TOOLS, key) else None)


def _is_from_scoring_tool(table: Table) -> bool:
    """By the file's name, by a column that only they write, or by holding nothing else."""
    keys = set(map(column_key, table.columns)) - {"", "fid", "iid"}
    return bool(
        re.search(r"\.(sscore|profile|all.score)", table.path.name)
        or keys & {"allele_ct", "named_allele_dosage_sum", "cnt2"}
        or (table.has("iid") and all(re.fullmatch(SCORING_TOOLS, key) for key in keys))
    )


def _id_and_families(table: Table, names: list[str]) -> tuple[str, list[str]]:
    """The column that tells rows apart, and those in which people or relatives recur."""
    ids, repeatable, keys = (
        [name for name in names if re.fullmatch(pattern, column_key(name))]
        for pattern in (ID, REPEATABLE, ROW_KEY)
    )
    candidates = list(dict.fromkeys([*(ids or names[:1]), *keys, *repeatable]))
    if ids and candidates == ids[:1]:
        return ids[0], []
    typed = table.read(candidates).apply(text)
    counts = {
        name: typed[name].value_counts().drop(["", "0", "NA", *NO_ANSWER], errors="ignore")
        for name in candidates
    }
    unique = [name for name in candidates if counts[name].max() == 1]
    if not unique and not ids:
        raise InputError(
            f"{table.path.name} has no column of IDs. Add one named id, with a different value in each row."
        )
    chosen = next((name for name in unique if column_key(name) != "fid"), (ids or unique)[0])
    # PLINK's FID may hold a few population names instead.
    return chosen, [
        name for name in ids + repeatable if name != chosen and 1 < counts[name].mean() <= 50
    ]


def _guess(table: Table, roles: dict[str, list[str]], repeated: set[str]) -> str:
    """Add the table's columns to `roles`, and return its ID column."""
    names = [name for name in table.columns if name]
    id_name, families = _id_and_families(table, names)
    from_scoring_tool = _is_from_scoring_tool(table)
    guessed = {name: _role_by_name(table, column_key(name), from_scoring_tool) for name in names}
    guessed |= dict.fromkeys(families, "family")
    del guessed[id_name]
    unnamed = [name for name, role in guessed.items() if role is None]
    sample = next((chunk for chunk in table.chunks([id_name, *unnamed]) if len(chunk)), None)
    if sample is None:
        raise InputError(f"{table.path.name} has a header but no rows.")
    # A row of units or totals would give every outcome a third value.
    ends = text(sample.iloc[[0, -1], 0]).str.casefold()
    sample = sample.drop(ends.index[ends.str.fullmatch(f"{NO_ID}|{SUMMARY}")])
    for name, values in zip(unnamed, sample.to_numpy(object, na_value="").T[1:], strict=True):
        distinct = frozenset(map(str, values))
        guessed[name] = _role_by_values(distinct) if len(distinct) < 30 else "unused"
    for name, role in guessed.items():
        through_file = column_key(name) in repeated
        roles.setdefault(str(role), []).append(f"{table.name}:{name}" if through_file else name)
    return id_name.lstrip("#")


def _ukb_roles(table: Table) -> dict[str, list[str]]:
    derived = ukb.UkbTable(table)
    return {
        "population": ["population"],
        "pcs": [name for number in range(1, MOST["pcs"] + 1) if derived.has(name := f"PC{number}")],
        "scores": [
            f"p{field}" for field in ukb.showcase()["standard_scores"] if derived.has(f"p{field}")
        ],
        "covariates": ["sex", "age_at_diagnosis", "duration"],
        "outcomes": [
            name
            for name in ("stroke", "mi", "low_egfr", "low_egfr_2021", "albuminuria")
            if derived.can_derive(name)
        ],
    }


def _line(key: str, value: Any) -> str:
    flow = None if isinstance(value, list | dict) else False
    return yaml.safe_dump({key: value}, default_flow_style=flow, allow_unicode=True, width=100)


def _comment(lines: str) -> str:
    return "".join(f"# {line}\n" for line in lines.splitlines())


def _horizon_line(
    files: Sequence[Path], id_name: str, roles: dict[str, list[str]], timing: Timing
) -> str:
    """Reading the study without a horizon finds one that every population supports."""
    from mccprs.cohorts.cohort import load_cohort
    from mccprs.cohorts.follow_up import HorizonNeeded

    keys: dict[str, Any] = {
        role: roles.get(role, []) for role in ("scores", "pcs", "covariates", "outcomes")
    }
    keys |= {"data": list(map(str, files)), "id": id_name, "time": timing.time}
    keys |= {"population": next(iter(roles["population"]), None), "competing": timing.competing}
    try:
        load_cohort(Study(**keys))
    except HorizonNeeded as error:
        if error.proposed:
            return f"horizon: {error.proposed:g}  # in the unit of time\n"
    except (InputError, ValidationError):
        pass  # `check` explains it, and a draft is still of use.
    return "# horizon: TIME  # in the unit of time; `mccprs check` proposes one\n"


def draft_study(files: Sequence[Path], out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Move it away, or choose another --out.")
    tables = open_tables(files)
    keys = Counter(key for table in tables for key in set(map(column_key, table.columns)))
    repeated = {key for key, holders in keys.items() if holders > 1}
    is_ukb = ukb.is_extract(tables[0])
    roles = _ukb_roles(tables[0]) if is_ukb else {}
    ids = [_guess(table, roles, repeated) for table in (tables[1:] if is_ukb else tables)]
    # The preset's own times are in years, and another file's may not be.
    timing = guess_timing(tables, roles, pair=not is_ukb)
    for role, most in MOST.items():
        roles.setdefault("unused", []).extend(roles.get(role, [])[most:])
        roles[role] = roles.get(role, [])[:most]

    lines = [HEADER, _line("name", files[0].name.partition(".")[0])]
    if is_ukb:
        lines.append(UKB_KEYS)
    lines += [
        _line("data", [os.path.relpath(path.absolute(), out.absolute().parent) for path in files]),
        _line("id", "eid" if is_ukb else ids[0]),
    ]
    lines += [_line(role, roles[role][0]) for role in ("population", "family") if roles[role]]
    lines += [
        _line(role, roles.get(role, [])) for role in ("scores", "pcs", "covariates", "outcomes")
    ]
    if timing.time:
        lines += [_line("time", timing.time), _horizon_line(files, ids[0], roles, timing)]
    if timing.competing:
        lines += ["# A death first rules the outcome out.\n", _line("competing", timing.competing)]
    if timing.unpaired:
        example = f"time: {{OUTCOME: {timing.unpaired[0]}}}\nhorizon: TIME\n"
        lines.append(_comment(UNPAIRED_TIMES + _line("Times", timing.unpaired[:200]) + example))
    lines += [
        "# The error level is held along these columns. Write [] for none.\n",
        _line("context", list(default_context(roles["pcs"], roles.get("covariates", [])))),
    ]
    lines.append(
        "# By default, train on the largest population and test in all.\n# train: []\n# test: []\n"
    )
    if "in_regression" in keys:
        lines.append(_comment(BEST_THRESHOLD))
    if unclear := roles.get("unclear"):
        advice = "These have two values. To use one as an outcome, list it above and say which value is the case:\n"
        lines.append(_comment(advice + _line("case", dict.fromkeys(unclear[:200], "VALUE"))))
    if roles["unused"]:
        lines.append(_comment(_line("Not used", roles["unused"][:200])))
    with staged_file(out) as path:
        path.write_text("".join(lines), encoding="utf-8")
