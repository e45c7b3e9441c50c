from types import SimpleNamespace

import matplotlib
import matplotlib.pyplot as plt
import pytest

from mccprs.book.chapters import Chapter, tags


@pytest.fixture(scope="session")
def worked():
    """Run a chapter in this process, as far as its cell tagged `worked`, and return its variables.

    Unless told otherwise, it draws few bootstraps, and the simulated study keeps only the outcome worked.
    """
    matplotlib.use("Agg")

    def run(name, **parameters):
        chapter = Chapter.read(name)
        assert set(parameters) <= set(chapter.defaults)
        variables = chapter.defaults | {"n_bootstrap": 20} | parameters
        if variables["study"] == "simulated" and not variables["outcomes"]:
            variables["outcomes"] = [variables["outcome"]]
        (last,) = (n for n, cell in enumerate(chapter.code_cells) if "worked" in tags(cell))
        for cell in chapter.code_cells[1 : last + 1]:
            exec(compile(cell.source, f"{name}, {cell.id}", "exec"), variables)
            plt.close("all")
        return SimpleNamespace(**variables)

    return run
