"""What a chapter needs from its notebook: checked parameters in; sentences, figures and tables out."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import cached_property
from html import escape
from typing import Any, TypeVar

import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, Markdown, display
from pandas.io.formats.style import Styler

from mccprs.book import MARK
from mccprs.book.exports import links
from mccprs.book.parameters import check_injected, choose_comparison
from mccprs.cohorts.cohort import Cohort, load_cohort
from mccprs.cohorts.datasets.downloads import DataUnavailable
from mccprs.cohorts.study import Study, load_study
from mccprs.errors import InputError
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.study.disclosure import WITHHELD, Table
from mccprs.evaluation.study.tables import TABLES
from mccprs.figures import style
from mccprs.figures.images import Sliders, flipbook_html, image_files, picture_html, svg_html
from mccprs.figures.tables import Column, table_csv, table_html, table_text
from mccprs.figures.text import Filler, escape_markdown

Data = TypeVar("Data")

SIMULATED = "Simulated data"
NHANES = "Real data: NHANES"
EXACT = "Exact calculation, no data"

NOT_RUN = """**This part was not run.** It needs public data that are not in the data folder and could not be
downloaded. To run it, use `mccprs download` on a machine with a network, or set `MCCPRS_DATA` to a filled
folder, and build again."""


def _show(output: HTML | Markdown, **marks: str) -> None:
    display(output, metadata={MARK: marks})


def _show_result(kind: str, caption: str, content: str, folded: bool, export: str = "") -> None:
    """`export` is the subject under which the builder lists the files that `content` holds."""
    if folded:
        markup = f'<details class="result-{kind.lower()}"><summary>{caption}</summary>{content}</details>'
    elif kind == "Figure":
        markup = (
            f'<figure class="result-figure">{content}<figcaption>{caption}</figcaption></figure>'
        )
    else:
        markup = f'<div class="result-table"><p class="table-caption">{caption}</p>{content}</div>'
    _show(HTML(markup), kind=kind, export=escape(" ".join(export.split())))


def _fill(template: str, values: dict[str, Any]) -> str:
    return Filler().vformat(template, (), values)


def _subject(caption: str) -> str:
    return caption.split(". ")[0].rstrip(".")


def _data_label(data: str) -> str:
    return f'<span class="data-label">{escape(data)}</span>'


def _scrolling(table: str) -> str:
    return f'<div class="table-scroll" tabindex="0">{table}</div>'


class Page:
    """A chapter's study, and the way in which its results are shown.

    Parameters
    ----------
    study : str
        "simulated", "nhanes", or the path of a study file.
    data : str, optional
        The label on figures and tables. By default it names the study's data.
    **parameters
        Analysis parameters, such as `alpha` and `seed`. None keeps the study's own value.
    """

    def __init__(
        self, study: str = "simulated", data: str | None = None, **parameters: Any
    ) -> None:
        if shell := get_ipython():
            check_injected(shell.history_manager.input_hist_raw)
            for kind in (pd.DataFrame, pd.Series, Styler):
                shell.display_formatter.formatters["text/html"].for_type(kind, self._plain_table)
        self._given = parameters
        self.study: Study = load_study(study, **parameters)
        self.data = data or self.study.data_label
        self._captions: dict[str, list[str]] = {"Figure": [], "Table": []}
        style.apply_theme()
        style.register(self.study.public_names(), dict.fromkeys(self.study.train + self.study.test))

    @property
    def palette(self) -> dict[Any, str]:
        """The book's colour for each population, method, class and call, to pass to seaborn."""
        return style.palette()

    def comparison(self, train: str, test: str, outcome: str) -> tuple[str, ...]:
        """These names, checked. A name of the simulated study gives way if the open study lacks it."""
        names = {"train": train, "test": test, "outcome": outcome}
        return choose_comparison(self.analysis.study, names, self.analysis.plan.skipped)

    def results(self, table: str | Table, **options: Any) -> pd.DataFrame:
        """A result table of the open study, rounded for sharing unless its `min_count` is 0."""
        declared = TABLES[table] if isinstance(table, str) else table
        return declared.shareable(self.analysis, **options)

    def people(self, outcome: str) -> Cohort:
        """The cohort, for a worked example. Those count people one by one, and so need a yes/no outcome."""
        if outcome in self.study.time:
            raise InputError(
                f"This chapter's worked example would ignore the censoring of {outcome!r}. "
                "`mccprs build --study` gives the chapter with weighted results."
            )
        return self.analysis.cohort

    @property
    def design(self) -> Study:
        """The study, with `train` and `test` as the data settled them."""
        return self.analysis.study

    @cached_property
    def analysis(self) -> Analysis:
        """The open study's people and exact results. Only a cell tagged `paper` may use them."""
        return self._analyse(self.study)

    @cached_property
    def simulated(self) -> Analysis:
        """The simulated study, for parts of a chapter that need it whichever study is open."""
        return self.analysis if self.study.source == "simulator" else self.built_in("simulated")

    def built_in(self, name: str) -> Analysis:
        """A built-in study under the parameters that were set."""
        own_outcomes = {"outcomes": None} if self.study.data else {}
        return self._analyse(load_study(name, **self._given | own_outcomes))

    def nhanes(self) -> Analysis | None:
        """The NHANES study under the parameters that were set, or None if its data cannot be had."""
        return self.public_data(lambda: self.built_in("nhanes"))

    @staticmethod
    def _analyse(study: Study) -> Analysis:
        cohort = load_cohort(study)
        style.register(cohort.study.public_names(), cohort.populations)
        return Analysis(cohort, max(1, study.min_count))

    def public_data(self, load: Callable[[], Data]) -> Data | None:
        """`load()`, or None with a notice that says how to get the data."""
        try:
            return load()
        except DataUnavailable:
            _show(Markdown(NOT_RUN))
            return None

    def say(self, template: str, **values: Any) -> None:
        """Prose with values from the run. The template is Markdown; the values are only ever text."""
        _show(Markdown(Filler(escape_markdown).vformat(template, (), values)))

    def html(self, markup: str) -> None:
        """Show markup that the package made, in which any text is escaped already."""
        _show(HTML(markup))

    def report_skipped(self) -> None:
        for entry in self.analysis.plan.skipped:
            self.say("*Not analysed for {outcome}: {population} {reason}.*", **entry)

    def report_gaps(self, errors: pd.DataFrame) -> None:
        """Name the errors that were withheld, and those that look safe only because a label never leaves."""
        if errors.empty:
            return
        rows = style.with_comparison(errors)
        rows = rows.assign(where=rows["outcome"].map(style.label) + " in " + rows["comparison"])
        hidden = rows[["error_cases", "error_controls"]].isna().any(axis="columns")
        if hidden.any():
            self.say(
                "*Some errors are {withheld}, because they rest on fewer than {n} people: {where}. In a "
                "small group such an error can be far above alpha. `mccprs evaluate` has the exact values.*",
                withheld=WITHHELD,
                n=self.study.min_count,
                where=rows.loc[hidden, "where"].unique(),
            )
        if "shortfall" in rows:
            short = rows.query("shortfall != ''").drop_duplicates(["outcome", "test", "shortfall"])
            for row in short.to_dict("records"):
                self.say("*For {where} ({method}), {shortfall}.*", **row)

    def _plain_table(self, table: pd.DataFrame | pd.Series | Styler) -> str:
        """How a cell shows a pandas result: as pandas would, under the label of the chapter's data."""
        if isinstance(table, Styler):
            markup = table.to_html(
                table_uuid=str(get_ipython().execution_count), sparse_index=False
            )
        else:
            frame = table.to_frame(table.name or "") if isinstance(table, pd.Series) else table
            markup = frame.to_html(max_rows=30, max_cols=20, sparsify=False, border=0, na_rep="")
            # The theme would give this class a look of its own.
            markup = markup.replace(' class="dataframe"', "", 1)
        return f'<div class="plain-table">{_data_label(self.data)}{_scrolling(markup)}</div>'

    def _caption(self, kind: str, text: str, data: str, paper: str | None) -> tuple[str, str]:
        """The caption as HTML, and a name for the download. A cell that is run again keeps its number."""
        seen = self._captions[kind]
        if data + text not in seen:
            seen.append(data + text)
        name = f"{kind} {seen.index(data + text) + 1}"
        source = f'<span class="paper-label">Paper: {escape(paper)}</span> ' if paper else ""
        words = re.findall(r"\w+", f"{name} {_subject(text)}".lower())[:10]
        caption = f'<b class="result-number">{name}</b> {_data_label(data)} {source}{escape(text)}'
        return caption, "-".join(words)[:60]

    def _too_few(self, text: str) -> None:
        self.say("*Too few people, or nothing in this study, for: {what}.*", what=_subject(text))

    def figure(
        self,
        figure: Any,
        caption: str,
        alt: str,
        data: str | None = None,
        folded: bool = False,
        paper: str | None = None,
        export: bool = False,
        **values: Any,
    ) -> None:
        """Show a Figure, an Axes, or a seaborn grid or Plot. `values` fill `caption` and `alt`.

        With `export`, the book also holds it as an SVG and a PDF file.
        """
        text, data = _fill(caption, values), data or self.data
        if figure is None:
            self._too_few(text)
            return
        words, name = self._caption("Figure", text, data, paper)
        files = image_files(figure, data, pdf=export)
        downloads = f"Download as{links(name, files)}" if export else ""
        picture = picture_html(svg_html(files["svg"], _fill(alt, values)), name, downloads)
        _show_result("Figure", words, picture, folded, _subject(text) if export else "")

    def explorer(
        self,
        draw: Callable[..., tuple[Any, str]],
        sliders: Sliders,
        start: Sequence[Any],
        caption: str,
        alt: str,
        data: str | None = None,
    ) -> None:
        """Show a figure with sliders, opening at the values `start`."""
        words, name = self._caption("Figure", caption, data or self.data, None)
        frames = flipbook_html(draw, sliders, start, alt, data or self.data)
        _show_result("Figure", words, picture_html(frames, name), folded=False)

    def table(
        self,
        table: pd.DataFrame,
        columns: Sequence[Column],
        caption: str,
        data: str | None = None,
        folded: bool | None = None,
        paper: str | None = None,
        export: bool = False,
        **values: Any,
    ) -> None:
        """Show a table with a CSV download. A long one starts folded. `values` fill `caption`.

        With `export`, the book also holds it as a Word and a LaTeX file.
        """
        text, data = _fill(caption, values), data or self.data
        if table.empty:
            self._too_few(text)
            return
        words, name = self._caption("Table", text, data, paper)
        address = "data:text/csv;base64," + b64encode(table_csv(table, columns, data)).decode()
        link = (
            f'<a class="table-download" download="{name}.csv" href="{address}">Download as CSV</a>'
        )
        content = _scrolling(table_html(table, columns)) + link
        if export:
            # Imported late, to spare the chapters that export nothing.
            from mccprs.figures.documents import latex_table, word_table

            parts = table_text(table, columns), f"{text} {data}."
            content += links(name, {"docx": word_table(*parts), "tex": latex_table(*parts)})
        folded = len(table) > 18 if folded is None else folded
        _show_result("Table", words, content, folded, _subject(text) if export else "")
