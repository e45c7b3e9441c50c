"""`mccprs init`: guess each column's role, and write a study file for the reader to check."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from mccprs._runtime.outputs import staged_file
from mccprs.cohorts.datasets import ukb
from mccprs.errors import InputError
from mccprs.reading.formats import open_tables
from mccprs.reading.table import Table, column_key
from mccprs.reading.values import Column, text

ID = r"(participant|person|patient|subject|sample)?[ _.]?(id|iid|eid)|seqn"
# The first pattern that fits a name gives its role. A column is never a predictor on a guess from its
# values alone, since it could be the outcome in disguise.
ROLES = {
    "population": r"(genetic[ _])?(ancestry|population|pop|superpop|mostsimilarpop"
    r"|ethnicity|ethnic[ _]group|race|group)",
    "family": r"family([ _]?id)?",
    "unused": r"fid|pheno1?|sampleset|cnt2?|denom|.*allele_.*|.*_(z_.*|percentile_.*)"
    r"|rf_p_.*|unrelated|reference|.*confidence",
    "pcs": r"pc[ _]?\d+",
    "scores": r"(.*[ _])?(w?prs|pgs|grs).*|score\d*(_sum|_avg|sum)?|.*_(sum|avg)",
    "covariates": r"sex|gender|male|female|age([ _]at)?([ _](diagnosis|dx|onset|baseline|recruitment))?"
    r"|(diabetes[ _])?duration|bmi|smok.*",
}
MOST_PCS = 4
HEADER = "# Drafted from column names. Check each role, then run `mccprs check` on this file.\n"


def _coding(column: Column) -> str:
    """ "clear" or "unclear" for a column of two values that could be an outcome, and otherwise ""."""
    try:
        return "clear" if column.case_status().nunique() == 2 else ""
    except InputError:
        return (
            "unclear"
            if column.words().nunique() == 2 or set(column.words().dropna()) == {"0", "1", "2"}
            else ""
        )


def _guess(table: Table, roles: dict[str, list[str]], repeated: set[str]) -> str:
    """Add the table's columns to `roles`, and return its ID column."""
    names = [name for name in table.columns if name]
    ids = [name for name in names if re.fullmatch(ID, column_key(name))]
    sample = next((chunk for chunk in table.chunks(names) if len(chunk)), None)
    if sample is None:
        raise InputError(f"{table.path.name} has a header but no rows.")
    if not ids and not text(sample[names[0]]).is_unique:
        raise InputError(
            f"{table.path.name} has no column of IDs. Add one named id, with a different value in each row."
        )
    for name in (name for name in names if name != (ids or names)[0]):
        key = column_key(name)
        role = next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, key)), None)
        if role is None:
            coding = _coding(Column(sample[name], table.path.name))
            role = {"clear": "outcomes", "unclear": "unclear", "": "unused"}[coding]
        if key.endswith("_avg") and (table.has(f"{key[:-4]}_sum") or table.has(key[:-4])):
            role = "unused"
        roles.setdefault(role, []).append(f"{table.name}:{name}" if key in repeated else name)
    return (ids or names)[0].lstrip("#")


def _ukb_roles(table: Table) -> dict[str, list[str]]:
    derived = ukb.UkbTable(table)
    return {
        "population": ["population"],
        "pcs": [name for number in range(1, MOST_PCS + 1) if derived.has(name := f"PC{number}")],
        "scores": [name for name in derived.aliases if re.fullmatch(r"p262\d\d", name)],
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


def draft_study(files: Sequence[Path], out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Move it away, or choose another --out.")
    tables = open_tables(files)
    keys = [column_key(name) for table in tables for name in table.columns]
    repeated = {key for key in keys if keys.count(key) > 1} if len(tables) > 1 else set()
    is_ukb = ukb.is_extract(tables[0])
    roles = _ukb_roles(tables[0]) if is_ukb else {}
    ids = ["eid"] * is_ukb + [_guess(table, roles, repeated) for table in tables[is_ukb:]]
    for role, most in {"population": 1, "family": 1, "pcs": MOST_PCS}.items():
        roles.setdefault("unused", []).extend(roles.get(role, [])[most:])
        roles[role] = roles.get(role, [])[:most]

    lines = [HEADER, _line("name", files[0].name.partition(".")[0])]
    lines += [
        "source: ukb\nfollow_up_years: 5\nincident_only: false\n# withdrawn: withdrawals.csv\n"
    ] * is_ukb
    lines += [
        _line("data", [os.path.relpath(path.absolute(), out.absolute().parent) for path in files]),
        _line("id", ids[0]),
    ]
    lines += [_line(role, roles[role][0]) for role in ("population", "family") if roles[role]]
    lines += [
        _line(role, roles.get(role, [])) for role in ("scores", "pcs", "covariates", "outcomes")
    ]
    lines.append(
        "# By default, train on the largest population and test in all.\n# train: []\n# test: []\n"
    )
    if unclear := roles.get("unclear"):
        advice = "These have two values. To use one as an outcome, list it above and say which value is the case:\n"
        lines.append(_comment(advice + _line("case", dict.fromkeys(unclear, "VALUE"))))
    if roles["unused"]:
        lines.append(_comment(_line("Not used", roles["unused"][:200])))
    with staged_file(out) as path:
        path.write_text("".join(lines), encoding="utf-8")
