"""Tables as HTML: words for headers, sensible rounding, and a reason in every empty cell."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd

from mccprs._runtime.outputs import spreadsheet_safe
from mccprs.figures.style import label, with_comparison
from mccprs.figures.text import Filler

# A column is a key of COLUMNS, or a header and a template.
Column = str | tuple[str, str]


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
    "sizes": ("Cases / controls", "{n_cases:n} / {n_controls:n}"),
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


def cell_text(template: str, row: dict[str, Any]) -> str:
    filler = Filler()
    if gaps := [name for name in filler.fields(template) if pd.isna(row[name]) is True]:
        note = row.get("refit_note" if gaps[0].startswith("refit_") else "note")
        return note if isinstance(note, str) and note else "not defined"
    return filler.vformat(template, (), row)


def _download_link(table: pd.DataFrame, name: str, data_label: str) -> str:
    content = spreadsheet_safe(table.assign(data=data_label)).to_csv(
        index=False, float_format="%.6g"
    )
    address = "data:text/csv;base64," + b64encode(content.encode("utf-8-sig")).decode()
    return f'<a class="table-download" download="{escape(name)}.csv" href="{address}">Download as CSV</a>'


def table_html(
    table: pd.DataFrame,
    columns: Sequence[Column],
    caption: str,
    data_label: str,
    folded: bool,
    name: str,
) -> str:
    """`caption` is HTML already. The download holds the values behind the cells shown, and no others."""
    table = with_comparison(table)
    layout = [COLUMNS[column] if isinstance(column, str) else column for column in columns]
    head = "".join(f'<th scope="col">{escape(label(header))}</th>' for header, _ in layout)
    body = ""
    for row in table.to_dict("records"):
        texts = [cell_text(template, row) for _, template in layout]
        cells = [
            f'<td class="number">{escape(t)}</td>'
            if t.lstrip("-+<")[:1].isdigit()
            else f"<td>{escape(t)}</td>"
            for t in texts
        ]
        body += f"<tr>{''.join(cells)}</tr>"
    shown = list(
        dict.fromkeys(field for _, template in layout for field in Filler().fields(template))
    )
    headers = {
        template[1:-1]: header for header, template in layout if template.startswith("{group_")
    }
    content = (
        f'<div class="table-scroll" tabindex="0"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
        + _download_link(table[shown].rename(columns=headers), name, data_label)
    )
    if folded:
        return f'<details class="result-table"><summary>{caption}</summary>{content}</details>'
    return f'<div class="result-table"><p class="table-caption">{caption}</p>{content}</div>'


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
    rows = [{"variable": "People", **sizes, "test": ""}]
    for variable, part in characteristics.groupby("variable", sort=False):
        records = part.to_dict("records")
        template = "{count:n} ({mean:.1%})" if records[0]["binary"] else "{mean:.1f} ({sd:.1f})"
        cells = {position[row["population"]]: cell_text(template, row) for row in records}
        rows.append({"variable": variable, **cells, "test": cell_text("{p_value:p}", records[0])})
    columns: list[Column] = [(name, f"{{{key}}}") for name, key in position.items()]
    return pd.DataFrame(rows), ["variable", *columns, ("p", "{test}")]
