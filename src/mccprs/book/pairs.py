"""Rewrite each chapter's .ipynb from its .py, with no outputs and with cell IDs that do not change."""

import nbformat

from mccprs._runtime.locations import PROJECT
from mccprs.book.chapters import read_notebook

if __name__ == "__main__":
    for script in sorted((PROJECT / "notebooks").glob("*.py")):
        nbformat.write(read_notebook(script), script.with_suffix(".ipynb"))
