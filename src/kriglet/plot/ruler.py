"""One input as an axis: where to evaluate it, where its values lie, and how its ticks read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import dates as date_ticks
from matplotlib import ticker
from matplotlib.axis import Axis

from kriglet.arrays import Array
from kriglet.columns import dates
from kriglet.columns.column import Column
from kriglet.columns.schema import column_of, has_names, table_of
from kriglet.errors import InputError
from kriglet.plot.labels import literal
from kriglet.search.space import Choice, Levels, Parameter

# Up to this many settable numbers are drawn one by one, and more as a curve.
FEW_LEVELS = 8
# An axis has room for this many labels. The commonest are shown.
MOST_LABELS = 24
# Numbers that span this factor are unreadable on a linear axis.
LOG_SPAN = 100
# A log axis that spans less than this factor has ticks at 1, 2 and 5.
PLAIN_SPAN = 300
# Labels with more characters than this, in all, are slanted.
UPRIGHT_CHARACTERS = 34


@dataclass(frozen=True, eq=False)
class Ruler:
    """`low`, `high` and `levels` are encoded, as the model's rows are."""

    column: Column
    low: float
    high: float
    levels: Array | None = None
    names: tuple[str, ...] = ()
    """Of the levels."""
    log: bool = False
    parameter: Parameter | None = None

    @classmethod
    def of_data(cls, column: Column, x: Array) -> Self:
        if column.kind == "label":
            codes = np.unique(x)
            names = ["(empty)" if name is None else name for name in column.decode(codes)]
            return cls._of_labels(column, codes, names, x)
        return cls(column, x.min(), x.max(), log=column.log)

    @classmethod
    def of_parameter(cls, column: Column, parameter: Parameter, x: Array) -> Self:
        if isinstance(parameter, Choice):
            # A study's model numbers the labels as its space does.
            return cls._of_labels(column, np.arange(parameter.size), parameter.values, x)
        low, high = column.encode([parameter.low, parameter.high])
        wide = isinstance(parameter, Levels) and 0 < LOG_SPAN * parameter.low <= parameter.high
        log = wide or getattr(parameter, "log", False)
        if parameter.size > FEW_LEVELS:
            return cls(column, low, high, log=log, parameter=parameter)
        values = parameter.nth(np.arange(parameter.size))
        names = tuple(f"{value:g}" for value in values)
        return cls(column, low, high, column.encode(values), names, log)

    @classmethod
    def _of_labels(cls, column: Column, codes: Array, names: Any, x: Array) -> Self:
        ordered = np.sort(x)
        counts = ordered.searchsorted(codes, "right") - ordered.searchsorted(codes, "left")
        kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])
        return cls(column, 0, 0, codes[kept], tuple(str(names[i]) for i in kept))

    @property
    def name(self) -> str:
        name = self.column.name
        return f"x[{name}]" if isinstance(name, int) else str(name)

    @property
    def discrete(self) -> bool:
        return self.levels is not None or self.low == self.high

    def grid(self, count: int) -> Array:
        if self.levels is not None:
            return self.levels
        spaced = np.geomspace if self.log and not self.column.log else np.linspace
        grid = spaced(self.low, self.high, count)
        if self.parameter:
            grid = self.column.encode(self.parameter.nearest(self.column.decode(grid)))
        return np.unique(grid)

    def encode(self, values: Any) -> Array:
        """A user's values of this input, or a table that has it, as a sorted grid."""
        table = table_of(values)
        if has_names(values):
            values = column_of(table, self.column.name)
        elif len(table) == 1:
            values = table[0]
        else:
            raise InputError(f"x must be one column, of the values of {self.name!r} to draw at.")
        grid = np.unique(self.column.encode(values))
        if not len(grid) or np.isnan(grid).any():
            raise InputError(f"x needs at least one value of {self.name!r}, and no empty ones.")
        return grid

    def place(self, x: Array) -> Array:
        """Where encoded values lie on the axis; NaN for a label that it has no room for."""
        if self.column.kind == "date":
            return dates.from_days(x, None)
        if self.levels is None or self.column.kind == "number":
            return self.column.decode(x)
        places = np.full(len(x), np.nan)
        for place, code in enumerate(self.levels):
            places[x == code] = place
        return places

    def edges(self, grid: Array) -> Array:
        """The borders of the cells around a grid's points, as places on the axis."""
        if self.column.kind == "label":
            return np.append(self.place(grid) - 0.5, self.place(grid[-1:]) + 0.5)
        geometric = self.log and not self.column.log
        grid = np.log(grid) if geometric else grid
        gaps = np.diff(grid) if len(grid) > 1 else np.ones(1)
        edges = np.append(grid[0] - gaps[0] / 2, grid + np.append(gaps, gaps[-1])[: len(grid)] / 2)
        return self.place(np.exp(edges) if geometric else edges)

    def mark(self, axis: Axis, title: str | None = None) -> None:
        """Give an axis this input's name, scale and ticks."""
        axis.set_label_text(literal(title or self.name))
        if self.log:
            make_logarithmic(axis, *self.place(np.array([self.low, self.high])))
        if self.column.kind == "date":
            zone = getattr(self.column.decode(np.zeros(1)), "tz", "UTC")
            locator = date_ticks.AutoDateLocator(zone, minticks=3, maxticks=7)
            axis.set_major_locator(locator)
            axis.set_major_formatter(date_ticks.ConciseDateFormatter(locator, zone))
        elif self.levels is not None:
            names = [literal(name, 18, lines=1) for name in self.names]
            crowded = max(map(len, names)) * len(names) > UPRIGHT_CHARACTERS
            slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            slanted = crowded and axis.axes.xaxis is axis
            axis.set_ticks(self.place(self.levels), names, **slant if slanted else {})
            axis.set_minor_locator(ticker.NullLocator())
        elif not self.log:
            # Matplotlib's own count of ticks allows for only four digits or so.
            bins: Any = "auto" if 0.01 < max(-self.low, self.high) < 1e4 else 4
            whole = getattr(self.parameter, "step", None) == 1
            axis.set_major_locator(ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole))


def make_logarithmic(axis: Axis, low: float, high: float) -> None:
    if axis.axes.xaxis is axis:
        axis.axes.set_xscale("log")
    else:
        axis.axes.set_yscale("log")
    log_ticks(axis, low, high)


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """Over a few decades the ticks are plain numbers, and over more they are powers of ten."""
    axis.set_minor_formatter(ticker.NullFormatter())
    if high < PLAIN_SPAN * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high > 4 * low else "all"))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
