"""Small adjustments to the theme, loaded by `_config.yml`."""

import json
from typing import Any

from sphinx.application import Sphinx

FOLDS = {"parameters": "Parameters", "solution": "Solution", "hide-output": "Output"}


def _drop_thebe(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """The book runs no live code. The theme would load thebe twice, which raises a JavaScript error."""

    def is_thebe(asset: Any) -> bool:
        return "thebe" in f"{asset.filename} {asset.attributes.get('body', '')}".lower()

    for kind in ("script_files", "css_files"):
        context[kind][:] = [asset for asset in context[kind] if not is_thebe(asset)]


def _name_folds(app: Sphinx, page: str, source: list[str]) -> None:
    """Label each folded cell by what it holds."""
    if not str(app.env.doc2path(page)).endswith(".ipynb"):
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        tags = cell["metadata"].get("tags", [])
        name = next((name for tag, name in FOLDS.items() if tag in tags), "Code")
        if {"hide-input", "hide-output"} <= set(tags):
            name = "Cell {type}"  # two folds share the label, which MyST-NB fills in for each
        cell["metadata"]["mystnb"] = {"code_prompt_show": name, "code_prompt_hide": name}
    source[0] = json.dumps(notebook)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", _name_folds)
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
