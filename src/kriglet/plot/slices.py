"""A model along one input, and the marks that every such figure shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.plot.canvas import BLUE, GREY, MOST_VECTOR_POINTS, RED, dots, ink, on_edge
from kriglet.plot.labels import literal
from kriglet.plot.ruler import FEW_LEVELS, Ruler
from kriglet.plot.view import View
from kriglet.regression.prediction import Prediction

# To follow their wiggles, a curve has two points for each value measured along it: or one, where
# that makes it fine enough to fill every pixel.
FEWEST_PLACES, FINE, MOST_PLACES = 300, 4_000, 16_000
# Joint draws cost the cube of their points, and slow terms of a sum need no more than this.
COARSE = 2_000
# A curve that turns more often than this is drawn thin.
MOST_TURNS = 60
# Draws this few are each a line to follow. More are a haze, of about this much ink in all.
DISTINCT_DRAWS, HAZE = 8, 12.0
# Fainter lines than this lose their hue to rounding, so they are made thinner instead.
FAINTEST = 0.04
FORBIDDEN: dict[str, Any] = {
    "facecolor": "none",
    "edgecolor": GREY,
    "hatch": "////",
    "linewidth": 0,
    "alpha": 0.55,
}


@dataclass(frozen=True, eq=False)
class Slice:
    view: View
    j: int
    rows: Array
    allowed: Array

    @classmethod
    def of(cls, view: View, j: int, grid: Array) -> Self:
        return cls(view, j, *view.through({j: grid}))

    @classmethod
    def across(
        cls, view: View, j: int, x: Any = None, ahead: int | None = None, margin: float = 0.0
    ) -> Self:
        """At the user's values, or over the whole range and perhaps some steps past its end."""
        ruler = view.rulers[j]
        if x is not None and ahead is not None:
            raise InputError("Give x or ahead=, not both.")
        if x is not None:
            return cls.of(view, j, ruler.encode(x))
        rows = slice(None) if ruler.column.kind == "date" else view.on_line(j)
        distinct = len(np.unique(view.model.x[rows, j]))
        count = np.clip(max(distinct, min(2 * distinct, FINE)), FEWEST_PLACES, MOST_PLACES)
        if ahead is not None:
            ruler = replace(ruler, high=ruler.encode(view.model.ahead(ahead))[-1])
        elif margin and not view.study and ruler.column.kind == "number":
            gap = margin * (ruler.high - ruler.low)
            # An amount that starts at or just above zero is not drawn below it.
            floor = 0.0 if ruler.low >= 0 and not ruler.log else -np.inf
            ruler = replace(ruler, low=max(ruler.low - gap, floor), high=ruler.high + gap)
        return cls.of(view, j, ruler.grid(int(count)))

    def coarse(self) -> Self:
        some = slice(None, None, len(self.rows) // COARSE + 1)
        return replace(self, rows=self.rows[some], allowed=self.allowed[some])

    @property
    def ruler(self) -> Ruler:
        return self.view.rulers[self.j]

    @cached_property
    def places(self) -> Array:
        return self.ruler.place(self.rows[:, self.j])

    @property
    def discrete(self) -> bool:
        return self.ruler.levels is not None or len(self.rows) == 1

    @cached_property
    def prediction(self) -> Prediction:
        return self.view.predict(self.rows)

    def masked(self, values: Array) -> Array:
        return np.where(self.allowed, values, np.nan)

    def frame(self, ax: Axes, title: str) -> None:
        """The axes' names and ticks, and hatching where a constraint is broken."""
        self.ruler.mark(ax.xaxis, self.view.name(self.j))
        ax.set_ylabel(literal(title, 28))
        borders = np.repeat(self.ruler.edges(self.rows[:, self.j]), 2)[1:-1]
        ax.margins(x=0.01)
        if self.discrete:
            ax.set_xlim(borders[0], borders[-1])
        if not self.allowed.all():
            broken, label = np.repeat(~self.allowed, 2), "breaks a constraint"
            transform = ax.get_xaxis_transform()
            ax.fill_between(borders, 0, 1, broken, transform=transform, label=label, **FORBIDDEN)

    def band(self, ax: Axes, low: Array, high: Array, label: str, alpha: float) -> None:
        low, high = self.masked(low), self.masked(high)
        if self.discrete:
            ax.vlines(self.places, low, high, BLUE, linewidth=7, alpha=1.3 * alpha, label=label)
        else:
            band(ax, self.places, low, high, label=label, alpha=alpha)

    def estimate(self, ax: Axes, level: float, prediction: Prediction | None = None) -> None:
        """The mean, in its band."""
        prediction = self.prediction if prediction is None else prediction
        self.line(ax, prediction.mean, color=BLUE, label="mean", zorder=4)
        self.band(ax, *prediction.interval(level), band_name(level), alpha=0.25)

    def line(self, ax: Axes, values: Array, **style: Any) -> None:
        dense = np.count_nonzero(np.diff(np.diff(values) > 0)) > MOST_TURNS
        width = 13 if len(values) <= FEW_LEVELS else 9
        shape: dict[str, Any] = (
            {"linestyle": "none", "marker": "_", "markersize": width, "markeredgewidth": 2}
            if self.discrete
            else {"linewidth": 0.7 if dense else 1.7}
        )
        ax.plot(self.places, self.masked(values), **shape | style)

    def data(self, ax: Axes) -> None:
        """The rows that lie on this slice as points, and the others as ticks along the foot."""
        model = self.view.model
        on = self.view.on_line(self.j) & self._in_sight
        if on.any():
            dots(ax, self.ruler.place(model.x[on, self.j]), model.y[on], "measured")
        self.rug(ax, ~on)

    def rug(self, ax: Axes, rows: Array | bool = True) -> None:
        if not self.discrete:
            places = self.ruler.place(np.unique(self.view.model.x[rows & self._in_sight, self.j]))
            alpha = 0.5 if len(places) < 100 else 0.15
            on_edge(ax, places, "|", color=ink(), alpha=alpha, label="values tried")

    @cached_property
    def _in_sight(self) -> Array:
        """The rows within the range drawn, or all if it holds none, as in a forecast."""
        x, (low, high) = self.view.model.x[:, self.j], self.rows[[0, -1], self.j]
        slack = 0.01 * (high - low)
        inside = (low - slack <= x) & (x <= high + slack)
        return inside if inside.any() and not self.discrete else ~np.isnan(x)

    def truth(self, ax: Axes, function: Callable[[Any], Any] | None) -> None:
        if function is not None:
            values = np.asarray(function(self.ruler.column.decode(self.rows[:, self.j])), float)
            self.line(ax, values, color=RED, linestyle="--", label="true function", zorder=5)


def band_name(level: float) -> str:
    return f"{100 * level:.3g}% band"


def band(ax: Axes, places: Array, low: Array, high: Array, color: str = BLUE, **style: Any) -> None:
    dense = len(places) > 2 * MOST_VECTOR_POINTS
    ax.fill_between(places, low, high, linewidth=0, rasterized=dense, color=color, **style)


def spaghetti(ax: Axes, places: Array, draws: Array, color: Any = BLUE) -> None:
    """A thin line for each draw."""
    ax.xaxis.update_units(places)
    x = np.broadcast_to(ax.convert_xunits(places), draws.shape)
    ink_each = 0.6 if len(draws) <= DISTINCT_DRAWS else min(HAZE / len(draws), 0.4)
    alpha = max(ink_each, FAINTEST)
    width = max(0.8 * ink_each / alpha, 0.2)
    lines = LineCollection(list(np.stack([x, draws], axis=-1)), colors=color, linewidths=width)
    lines.set(alpha=alpha, rasterized=draws.size > 10 * MOST_VECTOR_POINTS)
    ax.add_collection(lines)
    ax.autoscale_view()
    # The lines' own symbol would be too faint to see in a legend.
    label = f"{len(draws):,} draws" if len(draws) > 1 else "a draw"
    ax.plot(places[:0], [], color=color, linewidth=0.8, alpha=0.6, label=label)
