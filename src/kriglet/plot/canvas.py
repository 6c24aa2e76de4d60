"""Pictures as lists of panels, and where they are drawn.

A panel is a function of one Axes, so the same panels make a figure, fill a user's own axes, or
stand one by one in the report. Every style is set on the artists, and none in `rcParams`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.plot.labels import literal

Panel: TypeAlias = Callable[[Axes], None]
Where: TypeAlias = Axes | Sequence[Axes] | Array | None

# Okabe and Ito's colours, which stay distinct under each common kind of colour blindness.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY = "#CC79A7", "#56B4E9"
PALETTE = BLUE, RED, GREEN, PINK, ORANGE, SKY
GREY = "#8A8A8A"

# Sizes of one panel, in inches.
WIDE, STRIP, TILE, SQUARE = (7.0, 3.9), (7.0, 2.1), (3.3, 2.8), (4.2, 3.6)
# What a legend or a note adds to the height.
LINE = 0.3
POINT_AREA = 24
# More points than this only repaint the same pixels.
MOST_POINTS = 20_000
# Beyond this many, points go into a vector file as one image, which keeps it small.
MOST_VECTOR_POINTS = 1_500
# A legend entry's width in inches: its symbol, and each character.
KEY_WIDTH, CHARACTER_WIDTH = 0.55, 0.066


@dataclass(frozen=True)
class Picture:
    panels: Sequence[Panel]
    size: tuple[float, float] = WIDE
    columns: int = 1
    shared: str = ""
    """The axis, "x" or "y", if all the panels have that axis in common."""
    note: str = ""
    """What a reader must know to read the panels rightly."""

    def drawn(self, ax: Where) -> Figure:
        """On the user's axes, a panel each as far as they go, or else on a new figure."""
        if ax is None:
            import matplotlib.pyplot as plt

            return self.fill(plt.figure())
        axes = np.array(ax, dtype=object).ravel().tolist()
        if not axes or not all(isinstance(each, Axes) for each in axes):
            raise InputError(f"ax= takes a Matplotlib Axes or a list of them, not {ax!r}.")
        for panel, each in zip(self.panels, axes, strict=False):
            panel(each)
        if entries := _entries(axes[:1]):
            axes[0].legend(entries.values(), entries, fontsize="small", loc="best")
        return cast(Figure, axes[0].get_figure(root=True))

    def fill(self, figure: Figure, *, legend: bool = True) -> Figure:
        count = len(self.panels)
        rows = math.ceil(count / self.columns)
        columns = math.ceil(count / rows)
        figure.set_size_inches(
            self.size[0] * columns, self.size[1] * rows + LINE * (legend + bool(self.note))
        )
        figure.set_layout_engine("constrained")
        grid, stacked = figure.add_gridspec(rows, columns), self.shared == "x"
        axes: list[Axes] = []
        for place, panel in enumerate(self.panels):
            ax = figure.add_subplot(grid[place], sharex=axes[0] if axes and stacked else None)
            ax.spines[["top", "right"]].set_visible(False)
            ax.tick_params(labelsize="small")
            panel(ax)
            if self.shared == "y" and place % columns:
                ax.yaxis.label.set_visible(False)
            if stacked and place + 1 < count:
                ax.xaxis.label.set_visible(False)
                ax.tick_params(labelbottom=False)
            axes.append(ax)
        if legend:
            _add_legend(figure, _entries(axes))
        if self.note:
            width = round(figure.get_figwidth() / CHARACTER_WIDTH)
            figure.supxlabel(literal(self.note, width, lines=3), fontsize="small")
        return figure


def saying(text: str) -> Picture:
    """In place of a picture that there is nothing to draw in yet."""

    def panel(ax: Axes) -> None:
        ax.text(0.5, 0.5, literal(text, 60), ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()

    return Picture([panel], STRIP)


def ink() -> Any:
    """The colour of the data: that of text, which shows on a dark style too."""
    return mpl.rcParams["text.color"]


def thinned(count: int, most: int = MOST_POINTS) -> Array:
    """The positions of all of `count` rows, or of a fair sample of them."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def dots(ax: Axes, x: Any, y: Any, label: str | None = None, **style: Any) -> None:
    """Points, smaller and fainter the more there are."""
    rows = thinned(len(x))
    if label and len(rows) < len(x):
        label += f" ({len(rows):,} of {len(x):,})"
    crowd = max(len(rows) / 40, 1)
    usual = {
        "color": ink(),
        "s": max(POINT_AREA / crowd**0.55, 1.5),
        "alpha": max(0.95 / crowd**0.2, 0.25),
        "linewidths": 0,
        "zorder": 3,
        "rasterized": len(rows) > MOST_VECTOR_POINTS,
    }
    ax.scatter(x[rows], y[rows], label=label, **usual | style)


def on_edge(ax: Axes, x: Any, marker: str, height: float = 0.02, **style: Any) -> None:
    """Marks at a share of the panel's height, for things that have a place but no value."""
    if len(x):
        x = x[thinned(len(x), MOST_VECTOR_POINTS)]
        transform = ax.get_xaxis_transform()
        ax.plot(x, np.full(len(x), height), marker, transform=transform, **style)


def _entries(axes: Sequence[Axes]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for ax in axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            found.setdefault(label, handle)
    return found


def _add_legend(figure: Figure, entries: dict[str, Any]) -> None:
    """Above the panels, where it hides no data, in as few rows as fit."""
    widths = [KEY_WIDTH + CHARACTER_WIDTH * len(label) for label in entries]
    for rows in range(1, len(entries) + 1):
        starts = range(0, len(entries), rows)
        needed = sum(max(widths[start : start + rows]) for start in starts)
        if needed <= figure.get_figwidth() or rows == len(entries):
            legend = figure.legend(
                entries.values(),
                entries,
                loc="outside upper center",
                ncols=len(starts),
                fontsize="small",
                frameon=False,
                handlelength=1.6,
                handletextpad=0.5,
                columnspacing=1.3,
            )
            for key in legend.legend_handles:
                if isinstance(key, PathCollection):  # however small and faint the points are
                    key.set(sizes=[POINT_AREA], alpha=1)
            return
