"""A chapter: a notebook read from its text form, with the parameters that it will run under."""

import ast
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import jupytext
from nbformat import NotebookNode

from mccprs._runtime.locations import PROJECT
from mccprs.book import MARK
from mccprs.book.parameters import assignments
from mccprs.cohorts.parameters import Parameters
from mccprs.figures.text import escape_markdown

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def heading(title: str) -> str:
    # The theme's search results and print header do not escape titles, so these must not look like tags.
    return "# " + escape_markdown(title.translate(str.maketrans('<>"', "\uff1c\uff1e\u201d")))


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def read_notebook(path: Path) -> NotebookNode:
    notebook = jupytext.read(path)
    notebook.metadata = NotebookNode(
        kernelspec=NotebookNode(KERNEL), language_info=NotebookNode(name="python")
    )
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    return notebook


@dataclass
class Chapter:
    name: str
    notebook: NotebookNode
    values: dict[str, Any] = field(default_factory=dict)
    number: int = 0  # its place in the book; the first page has none

    @classmethod
    def read(cls, name: str) -> Self:
        return cls(name, read_notebook(PROJECT / "notebooks" / f"{name}.py"))

    @property
    def page(self) -> str:
        return f"notebooks/{self.name}"

    @property
    def parameters_cell(self) -> NotebookNode:
        return next(cell for cell in self.notebook.cells if "parameters" in tags(cell))

    @property
    def defaults(self) -> dict[str, Any]:
        return assignments(self.parameters_cell.source)

    @property
    def code_cells(self) -> list[NotebookNode]:
        return [cell for cell in self.notebook.cells if cell.cell_type == "code"]

    def drop(self, *unwanted: str) -> None:
        self.notebook.cells = [
            cell for cell in self.notebook.cells if not set(unwanted) & set(tags(cell))
        ]

    def retitle(self, title: str) -> None:
        next(cell for cell in self.notebook.cells if "title" in tags(cell)).source = heading(title)

    def keep_only_page_outputs(self) -> None:
        """Anything else, such as a printed row or a bare DataFrame, could hold a participant's data."""
        for cell in self.code_cells:
            cell.outputs = [output for output in cell.outputs if MARK in output.get("metadata", {})]

    def drop_paper_labels(self) -> None:
        for output in (output for cell in self.code_cells for output in cell.outputs):
            if markup := output.data.get("text/html"):
                output.data["text/html"] = re.sub(
                    '<span class="paper-label">[^<]*</span> ', "", markup
                )

    def show_numbers(self) -> None:
        """Number the title, and turn "Figure 2" into "Figure 7.2". This follows the run, so it costs no rerun."""
        prefix, counts = f"{self.number}." if self.number else "", Counter[str]()
        if self.number:
            first = self.notebook.cells[0]
            first.source = re.sub("^# ", f"# {prefix} ", first.source)
        for output in (output for cell in self.code_cells for output in cell.outputs):
            if kind := output.get("metadata", {}).get(MARK, {}).get("kind"):
                counts[kind] += 1
                output.data["text/html"] = re.sub(
                    rf'(class="result-number">{kind} |download="{kind.lower()}-)\d+',
                    rf"\g<1>{prefix}{counts[kind]}",
                    output.data["text/html"],
                )

    def for_another_study(self) -> None:
        """Keep only what speaks of the open study, and only the parameters which that still uses."""
        self.drop("paper", "exercise", "solution")
        code = ast.parse("\n".join(cell.source for cell in self.code_cells[1:]))
        used = {node.id for node in ast.walk(code) if isinstance(node, ast.Name)}
        unused = set(self.defaults) - used - {"study", *Parameters.model_fields}
        lines = self.parameters_cell.source.splitlines()
        self.parameters_cell.source = "\n".join(
            line for line in lines if line.partition(" =")[0] not in unused
        )

    def show_parameters(self, values: dict[str, str]) -> None:
        """Rewrite the parameters cell with this code for each value, keeping the remarks on the others."""
        lines = self.parameters_cell.source.splitlines()
        names = [line.partition(" =")[0] for line in lines]
        self.parameters_cell.source = "\n".join(
            f"{name} = {values[name]}" if name in values else line
            for name, line in zip(names, lines, strict=True)
        )
