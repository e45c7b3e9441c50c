"""A table's finished text as a Word document or as LaTeX, for a manuscript. The first row is the header."""

import io
import re
from collections.abc import Sequence

import docx
import numpy as np
from docx.enum.section import WD_ORIENT
from docx.shared import Cm, Pt
from pylatexenc.latexencode import unicode_to_latex

Rows = Sequence[Sequence[str]]

MOST_UPRIGHT_COLUMNS = 5


def _plain(text: str) -> str:
    """Word refuses control characters, and an empty line would end a LaTeX caption."""
    return re.sub(r"[\x00-\x1f\x7f]+", " ", text)


def _shares(rows: Rows) -> np.ndarray:
    """Each column's share of the page. Long text wraps, so it gets less than its length."""
    widths = np.sqrt(np.max([[len(text) + 6 for text in row] for row in rows], axis=0))
    return widths / widths.sum()


def word_table(rows: Rows, caption: str) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.styles["Normal"].font.size = Pt(9)
    section, (width, height) = document.sections[0], (21.0, 29.7)
    if len(rows[0]) > MOST_UPRIGHT_COLUMNS:
        section.orientation, width, height = WD_ORIENT.LANDSCAPE, height, width
    section.page_width, section.page_height = Cm(width), Cm(height)
    section.left_margin = section.right_margin = Cm(2)
    document.add_paragraph(_plain(caption))
    table = document.add_table(0, 0, style="Table Grid")
    table.autofit = False
    for share in _shares(rows):
        table.add_column(Cm(share * (width - 4)))
    for number, row in enumerate(rows):
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.paragraphs[0].add_run(_plain(text)).bold = number == 0
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def latex_table(rows: Rows, caption: str) -> bytes:
    def escaped(text: str) -> str:
        # Without the braces, a row that starts with [ or * would be read as an option of the row before.
        return "{" + unicode_to_latex(_plain(text), unknown_char_warning=False) + "}"

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{\dimexpr {share:.3f}\linewidth-2\tabcolsep\relax}}"
        for share in np.floor(1000 * _shares(rows)) / 1000
    )
    lines = [
        r"% Needs \usepackage[T1]{fontenc} and \usepackage{array,booktabs,longtable}.",
        rf"{{\footnotesize\begin{{longtable}}{{{columns}}}",
        rf"\caption{escaped(caption)} \\",
        *(r"\toprule", header, r"\midrule\endfirsthead"),
        *(r"\toprule", header, r"\midrule\endhead"),
        *body,
        r"\bottomrule",
        r"\end{longtable}}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()
