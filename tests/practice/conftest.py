from types import SimpleNamespace

import pytest

from mccprs.book.chapters import Chapter, tags


@pytest.fixture(scope="session")
def definitions():
    """What a chapter's cells tagged `definitions` define, under its default parameters."""

    def read(name, **values):
        chapter = Chapter.read(name)
        names = chapter.defaults | values
        for cell in chapter.code_cells:
            if "definitions" in tags(cell):
                exec(cell.source, names)
        return SimpleNamespace(**names)

    return read
