"""The book's MyST as plain Markdown, for JupyterLab and the slides."""

import re
from functools import cache

from pybtex.database import parse_file

from mccprs._runtime.locations import PROJECT


@cache
def _citations() -> dict[str, str]:
    names = {}
    for key, entry in parse_file(PROJECT / "book" / "references.bib").entries.items():
        authors = entry.persons["author"]
        first = " ".join(authors[0].last_names).strip("{}")
        others = " et al." if len(authors) > 1 else ""
        names[key] = f"{first}{others} {entry.fields['year']}"
    return names


def plain_markdown(source: str) -> str:
    def quoted(box: re.Match[str]) -> str:
        return "\n".join(
            f"> {line}".rstrip() for line in [f"**{box[1]}**", "", *box[2].splitlines()]
        )

    def cited(role: re.Match[str]) -> str:
        names = "; ".join(_citations()[key.strip()] for key in role[2].split(","))
        return names if role[1] == "t" else f"({names})"

    source = re.sub(r":::\{admonition\} (.*)\n:class: .*\n((?:.*\n)*?):::", quoted, source)
    source = re.sub(r"\{term\}`([^`<]+?)(?: <[^`]+>)?`", r"\1", source)
    return re.sub(r"\{cite:([tp])\}`([^`]+)`", cited, source)
