"""Tables as HTML: words for headers, sensible rounding, and a reason in every empty cell."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd

from mccprs._runtime.outputs import spreadsheet_safe
from mccprs.evaluation.study.characteristics import CENSORED
from mccprs.evaluation.study.disclosure import two_digits
from mccprs.figures.style import label, with_comparison
from mccprs.figures.text import Filler

# A column is a key of COLUMNS, or a header and a template.
Column = str | tuple[str, str]

NUMBER = re.compile(r"[-+<]?\d")
ENDS = {"low": "lower 95% limit", "high": "upper 95% limit", "min": "lowest", "max": "highest"}


def interval(header: str, name: str, spec: str = ".2f") -> tuple[str, str]:
    """A column that shows `name` with its interval."""
    return header, f"{{{name}:{spec}}} ({{{name}_low:{spec}}} to {{{name}_high:{spec}}})"


COLUMNS: dict[str, tuple[str, str]] = {
    "comparison": ("Trained → tested", "{comparison}"),
    "test": ("Tested in", "{test}"),
    "population": ("Population", "{population}"),
    "outcome": ("Outcome", "{outcome}"),
    "variable": ("Variable", "{variable}"),
    "method": ("Method", "{method}"),
    "scoring": ("Scoring", "{scoring}"),
    "alpha": ("Alpha", "{alpha:.3g}"),
    "coverage": ("Coverage", "{coverage:.1%}"),
    "sizes": ("Cases / Controls", "{n_cases:n} / {n_controls:n}"),
    "p_value": ("p", "{p_value:p}"),
    "error_cases": interval("Error, cases", "error_cases", ".1%"),
    "error_controls": interval("Error, controls", "error_controls", ".1%"),
    "miscoverage": interval("Error, overall", "miscoverage", ".1%"),
    "validity_gap": ("Validity gap", "{validity_gap:+.3f}"),
    "nri": interval("NRI", "nri", ".3f"),
    "own_nri": interval("NRI, out of sample", "nri"),
    "refit_nri": interval("NRI, refit", "refit_nri"),
} | {
    prefix + name: interval(f"{header}, {scoring}", prefix + name)
    for name, header in {"auroc": "AUROC", "ppv": "PPV", "npv": "NPV", "recall": "Recall"}.items()
    for prefix, scoring in (("", "out of sample"), ("refit_", "refit"))
}


def _layout(columns: Sequence[Column]) -> list[tuple[str, str]]:
    pairs = (COLUMNS[column] if isinstance(column, str) else column for column in columns)
    return [(label(header), template) for header, template in pairs]


def cell_text(template: str, row: dict[str, Any]) -> str:
    filler = Filler()
    if gaps := [name for name in filler.fields(template) if pd.isna(row[name]) is True]:
        note = row.get("refit_note" if gaps[0].startswith("refit_") else "note")
        return note if isinstance(note, str) and note else "not defined"
    return filler.vformat(template, (), row)


def _cell_html(text: str) -> str:
    """An interval goes to the next line as a whole. Only a table of many columns breaks it."""
    return re.sub(
        r"\([-+\d.,%]+( to [-+\d.,%]+)?\)$", r'<span class="interval">\g<0></span>', escape(text)
    )


def _row_html(texts: Sequence[str], labels: int, tag: str = "td") -> str:
    """On a phone the first cell stays in view, and shows the other `labels` in place of their columns."""
    more = escape("\n".join(texts[1:labels]))
    scope = "row" if tag == "td" else "col"
    cells = [f'<th scope="{scope}" data-more="{more}">{escape(texts[0])}</th>']
    cells += [f'<{tag} class="row-label">{escape(text)}</{tag}>' for text in texts[1:labels]]
    cells += [f"<{tag}>{_cell_html(text)}</{tag}>" for text in texts[labels:]]
    return f"<tr>{''.join(cells)}</tr>"


def table_text(table: pd.DataFrame, columns: Sequence[Column]) -> list[Sequence[str]]:
    """The headers, and then each row, as every format shows them."""
    headers, templates = zip(*_layout(columns), strict=True)
    records = with_comparison(table).to_dict("records")
    return [headers, *([cell_text(template, row) for template in templates] for row in records)]


def table_html(table: pd.DataFrame, columns: Sequence[Column]) -> str:
    """The columns before the first number, up to three, are the labels of the rows."""
    headers, *rows = table_text(table, columns)
    labels = 1
    while labels < min(3, len(headers) - 1) and not any(NUMBER.match(row[labels]) for row in rows):
        labels += 1
    body = "".join(_row_html(row, labels) for row in rows)
    return f"<table><thead>{_row_html(headers, labels, 'th')}</thead><tbody>{body}</tbody></table>"


def _download_headers(header: str, fields: list[str]) -> list[str]:
    """
    >>> _download_headers("AUROC", ["auroc", "auroc_low"]), _download_headers("Cases / Controls", ["a", "b"])
    (['AUROC', 'AUROC, lower 95% limit'], ['Cases', 'Controls'])
    """
    if len(parts := header.split(" / ")) == len(fields):
        return parts
    endings = [ENDS.get(field.rpartition("_")[2]) for field in fields]
    return [
        f"{header}, {ending or field.replace('_', ' ')}" if ending or position else header
        for position, (field, ending) in enumerate(zip(fields, endings, strict=True))
    ]


def table_csv(table: pd.DataFrame, columns: Sequence[Column], data_label: str) -> bytes:
    """The values behind the cells shown, and no others: a cell that gives a reason has none."""
    table, parts = with_comparison(table).reset_index(drop=True), []
    for header, template in _layout(columns):
        if fields := Filler().fields(template):
            values = table[fields].dropna().map(lambda v: label(v) if isinstance(v, str) else v)
            parts.append(values.set_axis(_download_headers(header, fields), axis="columns"))
    parts.append(pd.Series(data_label, table.index, name="Data"))
    shown = spreadsheet_safe(pd.concat(parts, axis="columns").sort_index())
    return shown.to_csv(index=False, float_format="%.6g").encode("utf-8-sig")


def characteristics_layout(characteristics: pd.DataFrame) -> tuple[pd.DataFrame, list[Column]]:
    """The long table of characteristics, turned to one column for each population."""
    populations = characteristics.drop_duplicates("population")
    position = {
        name: f"group_{number}" for number, name in enumerate(populations["population"], start=1)
    }
    sizes = {
        position[row["population"]]: cell_text("{people:n}", row)
        for row in populations.to_dict("records")
    }
    spreads = characteristics["sd"].dropna()
    # A table for sharing has two digits, to which a fixed decimal would add a false third.
    shared = spreads.equals(two_digits(spreads))
    rows = [{"variable": "People", **sizes, "test": ""}]
    for variable, part in characteristics.groupby("variable", sort=False):
        records = part.to_dict("records")
        if not records[0]["binary"]:
            template = "{mean:2} ({sd:2})" if shared else "{mean:.1f} ({sd:.1f})"
        elif records[0]["statistical_test"] == CENSORED:
            template = "{count:n} seen; risk " + ("{mean:2%}" if shared else "{mean:.1%}")
        else:
            template = "{count:n} ({mean:.1%})"
        cells = {position[row["population"]]: cell_text(template, row) for row in records}
        rows.append({"variable": variable, **cells, "test": cell_text("{p_value:p}", records[0])})
    columns: list[Column] = [(name, f"{{{key}}}") for name, key in position.items()]
    return pd.DataFrame(rows), ["variable", *columns, ("p", "{test}")]
