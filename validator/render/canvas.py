"""A chart, laid out once. matplotlib draws its marks as SVG for the HTML and the PDF, and the whole as PNG for Word.

A page sets the labels as its own text over the marks, since WeasyPrint sets SVG text one letter at a time, which is
slow and breaks joined scripts such as Arabic. There is no `Axes`: its ticks would cost more than all the rest.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, BboxTransform
from rich.cells import cell_len

from validator.render.branding import data_url
from validator.render.text import shorten

PAGE_WIDTH, HALF_WIDTH = 650, 316  # pixels between the margins of an A4 page, and of one of two columns
ROW = 15  # also a label's line height in report.css
LONGEST_LABEL = 44
BLEED = 3  # pixels around the plotting area, so that a line on its edge is whole
INK, GRID, MUTED, QUIET = "#1f2933", "#e1e5ea", "#8792a0", "#566270"
# The first seven stay distinct under the common kinds of colour blindness.
PALETTE = (
    *("#2f6db0", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5d4a9c"),
    *("#8c6d31", "#7f9c1f", "#a8326b", "#177e89", "#6b7785"),
)
# In force while drawing, in place of the caller's.
SETTINGS: dict[Any, Any] = {key: matplotlib.rcParamsDefault[key] for key in matplotlib.rcParams if key != "backend"}
SETTINGS |= {"text.parse_math": False, "font.size": 7.2, "text.color": INK, "svg.hashsalt": "validator"}
SETTINGS |= {"legend.handlelength": 1.4, "legend.columnspacing": 1, "legend.labelspacing": 0.2}
# Each kind of label is also a class in report.css.
LABEL_KINDS: dict[str, dict[str, Any]] = {
    "before": {"ha": "right"},
    "middle": {"ha": "center"},
    "upright": {"rotation": 90, "rotation_mode": "anchor"},
    "tick": {"color": QUIET},
    "tag": {"bbox": {"facecolor": "white", "edgecolor": MUTED, "linewidth": 0.4, "pad": 1.5}},
}


class Label(NamedTuple):
    """Placed in pixels from the top left of the plotting area. `whole` is the text, if it was shortened."""

    text: str
    x: float
    y: float
    kind: str
    whole: str


class Key(NamedTuple):
    """`shape` is box, or a line's style: solid, dashed or dotted."""

    text: str
    colour: str
    shape: str = "box"


@dataclass(eq=False)
class Plot:
    """Sizes are in pixels. `x` is the data's value at the left and right edge, and `y` at the top and bottom."""

    title: str
    height: float
    left: float
    right: float = 14
    top: float = 4
    bottom: float = 17
    x: tuple[float, float] = (0, 1)
    y: tuple[float, float] = (0, 1)
    wide: bool = False
    square: bool = False
    raster: bool = False
    axis: str = ""
    note: str = ""
    marks: list[Callable[..., Artist]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.wide = self.wide or self.left + self.right > 0.56 * HALF_WIDTH
        self.width = self.height if self.square else (PAGE_WIDTH if self.wide else HALF_WIDTH) - self.left - self.right

    def add(self, artist: Callable[..., Artist], *data: Any, **style: Any) -> None:
        self.marks.append(partial(artist, *data, **style))

    def rules(self, values: Iterable[float], colour: Any, level: bool = False, **style: Any) -> None:
        """Lines from edge to edge: upright at values of x, or level at values of y."""
        ends = [[(x, at) for x in self.x] if level else [(at, y) for y in self.y] for at in values]
        self.add(LineCollection, ends, colors=colour, **{"linewidths": 0.75, **style})

    def label(self, text: str, x: float, y: float, kind: str, dx: float = 0, dy: float = 0, most: int = 88) -> None:
        shown = shorten(text, most)
        across, down = ((at - start) / (end - start) for at, (start, end) in [(x, self.x), (y, self.y)])
        self.labels.append(
            Label(shown, across * self.width + dx, down * self.height + dy, kind, text * (shown != text))
        )

    def name_rows(self, names: Sequence[str]) -> None:
        for row, name in enumerate(names):
            self.label(name, self.x[0], row + 0.5, "before", dx=-5, most=LONGEST_LABEL)

    @property
    def stacks(self) -> list[list[Label]]:
        """The labels, with those that stand line under line together. A PDF is made sooner of fewer blocks."""
        stacks: list[list[Label]] = []
        awaiting: dict[tuple[str, int, int], list[Label]] = {}
        for label in self.labels:
            # A letter from a fallback font makes its line taller, which would push the next off their rows.
            if label.whole or not label.text.isascii() or {"upright", "tag"} & {*label.kind.split()}:
                stacks.append([label])
                continue
            across, down = round(10 * label.x), round(10 * label.y)
            if not (stack := awaiting.pop((label.kind, across, down), [])):
                stacks.append(stack)
            stack.append(label)
            awaiting[label.kind, across, down + 10 * ROW] = stack
        return stacks

    @cached_property
    def image(self) -> str:
        """The marks alone, as a data: URL."""
        with matplotlib.rc_context(SETTINGS):
            if self.raster:
                return data_url(_saved(self._figure(), format="png"), "image/png")
            blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            return data_url(_saved(self._figure(), format="svg", metadata=blank), "image/svg+xml")

    def png(self) -> bytes:
        """The whole chart, but for its title and note."""
        text = "".join([self.axis, *(label.text for label in self.labels), *(key.text for key in self.keys)])
        with matplotlib.rc_context(SETTINGS | {"font.family": _fonts_for(text)}):
            figure = self._figure()
            width, height = self.width + 2 * BLEED, self.height + 2 * BLEED
            axis = Label(self.axis, self.width / 2, self.height + self.bottom + 7, "middle tick", "")
            for label in [*self.labels, axis]:
                style = {key: value for kind in label.kind.split() for key, value in LABEL_KINDS.get(kind, {}).items()}
                figure.text((label.x + BLEED) / width, 1 - (label.y + BLEED) / height, label.text, va="center", **style)
            if self.keys:
                styles = [{"lw": 5} if key.shape == "box" else {"lw": 1, "ls": key.shape} for key in self.keys]
                lines = [Line2D([], [], color=key.colour, **s) for key, s in zip(self.keys, styles, strict=True)]
                names, under = [key.text for key in self.keys], (0.5, -(self.bottom + ROW * bool(self.axis)) / height)
                columns = max(1, int((PAGE_WIDTH if self.wide else HALF_WIDTH) // (text_width(names) + 12)))
                figure.legend(lines, names, loc="upper center", bbox_to_anchor=under, ncols=columns, frameon=False)
            whole = Bbox.union([figure.get_tightbbox(), figure.bbox_inches]).padded(0.02)
            return _saved(figure, format="png", bbox_inches=whole)

    def _figure(self) -> Figure:
        width, height = self.width + 2 * BLEED, self.height + 2 * BLEED
        figure = Figure((width / 96, height / 96), dpi=200, frameon=False)
        data = Bbox([(self.x[0], self.y[1]), (self.x[1], self.y[0])])
        area = Bbox.from_bounds(BLEED / width, BLEED / height, self.width / width, self.height / height)
        for mark in self.marks:
            figure.add_artist(mark(transform=BboxTransform(data, area) + figure.transFigure, zorder=1))
        return figure


def _saved(figure: Figure, **options: Any) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, **options)
    return file.getvalue()


def _fonts_for(text: str) -> list[str]:
    """A plain sans-serif, then whichever installed fonts hold the characters that it lacks."""
    missing, chosen = set(text), []
    plain = ["Arial", "Liberation Sans", "Noto Sans", "DejaVu Sans"]
    regular = [font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    for font in sorted(regular, key=lambda font: ([*plain, font.name].index(font.name), "Sans" not in font.name)):
        if found := {letter for letter in missing if get_font(font.fname).get_char_index(ord(letter))}:
            missing -= found
            chosen.append(font.name)
    return chosen or ["DejaVu Sans"]


def text_width(texts: Iterable[str], most: int = LONGEST_LABEL) -> float:
    """Room for the longest of the texts, with a gap. Capitals run wider."""
    shown = [shorten(text, most) for text in texts]
    return 10 + 5.6 * max((cell_len(text) + 0.3 * sum(map(str.isupper, text)) for text in shown), default=0)


def colour_of(index: int) -> str:
    return PALETTE[index % len(PALETTE)]
