"""Figures as HTML: one SVG image, or a flipbook of images that sliders choose between.

A flipbook's frames are all drawn in advance from the package's values, so it needs no kernel and no
library in the browser. Without JavaScript, and in print, it is simply its opening frame.
"""

import io
import json
import re
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import product
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox
from seaborn.objects import Plot

from mccprs.figures.style import GREY

# For each slider, its values and the text shown for each.
Sliders = Mapping[str, Mapping[Any, str]]

# A scatter of more points than this is lighter as pixels.
DENSE = 2500
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

# The scripts are attributes, so that they also work in a notebook and in the slides.
ENLARGE = (
    "if (event.target.matches('img, button')) { this.popover = 'auto'; this.togglePopover(); }"
)
RELABEL = """
const open = event.newState === 'open';
this.querySelector('button').textContent = open ? 'Close' : 'Enlarge';
if (open) this.querySelector('button').focus({preventScroll: true}); else this.popover = null;
"""
# Sphinx takes Escape for itself, so the browser would not close the figure.
ESCAPE = "if (event.key === 'Escape' && this.popover) this.hidePopover()"
DOWNLOAD = "this.href = this.closest('.picture').querySelector(':not([hidden]) > img').src"
TURN_PAGE = """
const sliders = [...this.querySelectorAll('input')];
for (const one of sliders) {
  one.nextElementSibling.value = JSON.parse(one.dataset.labels)[one.value];
  one.setAttribute('aria-valuetext', one.nextElementSibling.value);
}
const key = sliders.map(one => one.value).join();
for (const frame of this.querySelectorAll('[data-key]')) frame.hidden = frame.dataset.key !== key;
"""


def _as_figure(drawing: Any) -> Figure:
    """The figure behind anything that seaborn returns, taken from pyplot so that it is not shown twice."""
    if isinstance(drawing, Plot):
        drawing.theme(plt.rcParams).plot(pyplot=True)
        drawing = plt.gcf()
        plt.setp(drawing.legends, loc="center left")  # beside the panels, not over them
    figure = drawing.figure.figure
    plt.close(figure)
    return figure


def _compact(svg: str) -> str:
    """Positions to a tenth of a point, and each style written once."""
    styles: dict[str, str] = {}

    def shorten(attribute: re.Match[str]) -> str:
        name, value = attribute.groups()
        if name == "style":
            return f' class="{styles.setdefault(value, f"s{len(styles)}")}"'
        return f' {name}="' + re.sub(r"(?<=\.\d)\d+|\s+(?=[A-Za-z])", "", value) + '"'

    attributes = re.compile(r' (style|d|x|y)="([^"]*)"')
    svg = re.sub(r"<[^>]+>", lambda tag: attributes.sub(shorten, tag[0]), svg)
    svg = re.sub(r'<g id="[^"]*">', "<g>", re.sub(r">\s+<", "><", svg))
    rules = "".join(f".{name}{{{style}}}" for style, name in styles.items())
    return svg.replace("</style>", f"{rules}</style>", 1)


def image_files(drawing: Any, data_label: str, pdf: bool = False) -> dict[str, bytes]:
    """An SVG, and a PDF if asked. The name of the data is drawn in, as an image may lose its caption."""
    figure = _as_figure(drawing)
    (figure.get_layout_engine() or ConstrainedLayoutEngine()).execute(figure)
    figure.set_layout_engine(None)
    for layer in (layer for ax in figure.axes for layer in ax.collections):
        if len(np.asarray(layer.get_offsets())) > DENSE:
            layer.set_rasterized(True)
    # seaborn's legends can lie outside the figure.
    drawn = Bbox.union([figure.bbox_inches, figure.get_tightbbox()])
    box = Bbox.from_extents(drawn.x0 - 0.04, drawn.y0 - 0.18, drawn.x1 + 0.04, drawn.y1 + 0.04)
    corner = drawn.x1 / figure.get_figwidth(), drawn.y0 / figure.get_figheight()
    stamp = figure.text(*corner, data_label, ha="right", va="top", fontsize=8, color=GREY)
    svg = io.StringIO()
    figure.savefig(svg, format="svg", dpi=150, bbox_inches=box, metadata=NO_METADATA)
    files = {"svg": _compact(svg.getvalue()).encode()}
    if pdf:
        file, unsigned = io.BytesIO(), dict.fromkeys(("Creator", "Producer", "CreationDate"))
        figure.savefig(file, format="pdf", dpi=300, bbox_inches=box, metadata=unsigned)
        files["pdf"] = file.getvalue()
    stamp.remove()
    return files


def svg_html(svg: bytes, alt: str) -> str:
    source = "data:image/svg+xml;base64," + b64encode(svg).decode()
    inches = float(re.findall(rb'viewBox="0 0 ([\d.]+)', svg)[0]) / 72
    return f'<img src="{source}" alt="{escape(alt)}" style="max-width:100%;--drawn:{inches:.1f}in">'


def image_html(drawing: Any, alt: str, data_label: str) -> str:
    return svg_html(image_files(drawing, data_label)["svg"], alt)


def picture_html(images: str, file_name: str, downloads: str = "") -> str:
    """An image or a flipbook, which a tap or its button enlarges, with `downloads` of what it shows."""
    shown = f'<a href="data:," download="{file_name}.svg" onclick="{escape(DOWNLOAD)}">Download as SVG</a>'
    return (
        f'<div class="picture" onclick="{escape(ENLARGE)}" ontoggle="{escape(RELABEL)}" '
        f'onkeydown="{escape(ESCAPE)}">{images}'
        '<div class="picture-tools"><button type="button">Enlarge</button> '
        f"{downloads or shown}</div></div>"
    )


def sliders_html(frame: Callable[..., str], sliders: Sliders, start: Sequence[Any]) -> str:
    """`frame` takes one value for each slider, and returns the HTML to show for them."""
    opening = tuple(
        list(options).index(value) for options, value in zip(sliders.values(), start, strict=True)
    )
    controls = "".join(
        f'<label>{escape(name)} <input type="range" min="0" max="{len(options) - 1}" value="{at}" autocomplete="off" '
        f'data-labels="{escape(json.dumps(list(options.values())))}"><output>{escape(list(options.values())[at])}</output></label>'
        for (name, options), at in zip(sliders.items(), opening, strict=True)
    )
    frames = ""
    for chosen in product(*(enumerate(options) for options in sliders.values())):
        key, values = zip(*chosen, strict=True)
        # In an untrusted notebook, Jupyter drops an attribute that has no value.
        hidden = "" if key == opening else ' hidden="hidden"'
        frames += f'<div data-key="{",".join(map(str, key))}"{hidden}>{frame(*values)}</div>'
    return (
        f'<div class="flipbook" oninput="{escape(TURN_PAGE)}"><div class="sliders">{controls}</div>'
        f'<div aria-live="polite">{frames}</div></div>'
    )


def flipbook_html(
    draw: Callable[..., tuple[Any, str]],
    sliders: Sliders,
    start: Sequence[Any],
    alt: str,
    data_label: str,
) -> str:
    """`draw` takes one value for each slider, and returns a figure and a sentence that describes it."""

    def frame(*values: Any) -> str:
        figure, sentence = draw(*values)
        return f"{image_html(figure, alt, data_label)}<p>{escape(sentence)}</p>"

    return sliders_html(frame, sliders, start)
