"""What a chapter needs from its notebook: checked parameters in; sentences, figures and tables out."""

import ast
from collections.abc import Callable, Sequence
from functools import cached_property
from html import escape
from typing import Any, TypeVar

import pandas as pd
from IPython.display import HTML, Markdown, display
from matplotlib.figure import Figure

from mccprs.cohorts.cohort import load_cohort
from mccprs.cohorts.datasets.downloads import DataUnavailable
from mccprs.cohorts.parameters import Parameters, assignments, parse_chapter_values
from mccprs.cohorts.study import Study, load_study
from mccprs.evaluation.analysis import Analysis
from mccprs.evaluation.disclosure import MaskedAnalysis
from mccprs.figures import style
from mccprs.figures.images import Sliders, flipbook_html, image_html
from mccprs.figures.tables import Column, table_html
from mccprs.figures.text import Filler, escape_markdown

Data = TypeVar("Data")

SIMULATED = "Simulated data"
NHANES = "Real data: NHANES"
EXACT = "Exact calculation, no data"

NOT_RUN = """**This part was not run.** It needs public data that are not in the data folder and could not be
downloaded. To run it, use `mccprs download` on a machine with a network, or set `MCCPRS_DATA` to a filled
folder, and build again."""


def _check_injected(namespace: dict[str, Any]) -> None:
    """papermill accepts any name, and passes lists and `true` as text. Put both right."""
    history = [source for source in namespace.get("In", []) if source.strip()]
    if len(history) > 1 and history[1].startswith("# Parameters"):
        given = {name: namespace[name] for name in _assigned_names(history[1])}
        namespace.update(parse_chapter_values(given, assignments(history[0])))


def _assigned_names(source: str) -> list[str]:
    names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
    return [node.id for node in names if isinstance(node.ctx, ast.Store)]


class Page:
    """Made once, from `globals()`, after the parameters cell. It fills in parameters that were left None."""

    def __init__(
        self, namespace: dict[str, Any], data: str | None = None, study: str = "simulated"
    ) -> None:
        _check_injected(namespace)
        self._given = {
            name: namespace[name] for name in Parameters.model_fields if name in namespace
        }
        self.study: Study = load_study(namespace.get("study") or study, **self._given)
        namespace.update({name: getattr(self.study, name) for name in self._given})
        self.data = data or self.study.data_label
        self._tables = 0
        style.apply_theme()
        style.register(self.study.labels, dict.fromkeys(self.study.train + self.study.test))

    @cached_property
    def analysis(self) -> Analysis:
        """The open study's results."""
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
        style.register(study.labels, cohort.populations)
        return MaskedAnalysis(cohort) if study.min_count > 1 else Analysis(cohort)

    def public_data(self, load: Callable[[], Data]) -> Data | None:
        """`load()`, or None with a notice that says how to get the data."""
        try:
            return load()
        except DataUnavailable:
            display(Markdown(NOT_RUN))
            return None

    def say(self, template: str, **values: Any) -> None:
        """Prose with values from the run. The template is Markdown; the values are only ever text."""
        display(Markdown(Filler(escape_markdown).vformat(template, (), values)))

    def html(self, markup: str) -> None:
        """Show markup that the package made, in which any text is escaped already."""
        display(HTML(markup))

    def report_skipped(self) -> None:
        for entry in self.analysis.skipped:
            self.say("*Not analysed for {outcome}: {population} {reason}.*", **entry)

    def _caption(self, template: str, data: str | None, values: dict[str, Any]) -> str:
        text = escape(Filler().vformat(template, (), values))
        return f'<span class="data-label">{escape(data or self.data)}</span> {text}'

    def _too_few(self, caption: str, values: dict[str, Any]) -> None:
        subject = Filler().vformat(caption, (), values).split(". ")[0].rstrip(".")
        self.say("*Too few people, or nothing in this study, for: {subject}.*", subject=subject)

    def figure(
        self,
        figure: Figure | None,
        caption: str,
        alt: str,
        data: str | None = None,
        folded: bool = False,
        **values: Any,
    ) -> None:
        """Show a figure. The name of its data goes in the caption and in the image, which may be copied."""
        if figure is None:
            return self._too_few(caption, values)
        picture = image_html(figure, Filler().vformat(alt, (), values), data or self.data)
        words = self._caption(caption, data, values)
        if folded:
            display(
                HTML(
                    f'<details class="result-figure"><summary>{words}</summary>{picture}</details>'
                )
            )
        else:
            self._show_figure(picture, words)
        return None

    def explorer(
        self,
        draw: Callable[..., tuple[Figure, str]],
        sliders: Sliders,
        start: Sequence[Any],
        caption: str,
        alt: str,
        data: str | None = None,
    ) -> None:
        """Show a figure with sliders, opening at the values `start`."""
        frames = flipbook_html(draw, sliders, start, alt, data or self.data)
        self._show_figure(frames, self._caption(caption, data, {}))

    def _show_figure(self, picture: str, words: str) -> None:
        self.html(
            f'<figure class="result-figure">{picture}<figcaption>{words}</figcaption></figure>'
        )

    def table(
        self,
        table: pd.DataFrame,
        columns: Sequence[Column],
        caption: str,
        data: str | None = None,
        folded: bool | None = None,
        **values: Any,
    ) -> None:
        """Show a table with a CSV download. A long one starts folded."""
        if table.empty:
            return self._too_few(caption, values)
        self._tables += 1
        words, fold = (
            self._caption(caption, data, values),
            len(table) > 18 if folded is None else folded,
        )
        display(
            HTML(
                table_html(table, columns, words, data or self.data, fold, f"table_{self._tables}")
            )
        )
        return None
