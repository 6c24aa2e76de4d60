"""The function along one input: before the data, after them, and as draws."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kriglet.columns.schema import Schema, table_of
from kriglet.errors import InputError
from kriglet.plot.canvas import BLUE, PALETTE, Picture, Where
from kriglet.plot.labels import literal
from kriglet.plot.ruler import Ruler
from kriglet.plot.slices import Slice, band, band_name, spaghetti
from kriglet.plot.view import NO_RESULTS, Settings, View
from kriglet.regression.gp import GP

Truth = Callable[[Any], Any] | None

# Beside this many rows or more, the band is too thin for draws to add anything.
ROWS_WITHOUT_DRAWS = 60
# With fewer, the curve goes this share of their range past each end, where its band opens out.
MARGIN = 0.05


def posterior(
    source: Any,
    x: Any = None,
    *,
    input: Hashable = None,
    at: Settings = None,
    result: str | None = None,
    level: float = 0.95,
    observed: bool = True,
    draws: int | None = None,
    ahead: int | None = None,
    truth: Truth = None,
    seed: Any = 0,
    ax: Where = None,
) -> Figure:
    """The mean along one input, with its band, some draws and the data.

    Parameters
    ----------
    source : a model, MCMC draws or a study.
    x : the values of the input to draw at. By default, its whole range.
    input : the input to vary. By default the only date, or else the most important number.
    at : values for other inputs, in place of the best trial's or the typical ones.
    result : which of a study's results. By default, its first goal.
    level : the probability that the band holds.
    observed : whether to add the wider band of new measurements.
    draws : how many draws of the function. By default three, unless the data are many.
    ahead : go this many steps past the end of a series.
    truth : a function of the input to draw for comparison.
    """
    if not (view := View.of(source, result, at)):
        return NO_RESULTS.drawn(ax)
    margin = MARGIN * (len(view.model.y) < ROWS_WITHOUT_DRAWS)
    along = Slice.across(view, view.chosen(input), x, ahead, margin)
    return posterior_picture(along, level, observed, draws, truth, seed).drawn(ax)


def posterior_picture(
    along: Slice,
    level: float = 0.95,
    observed: bool = True,
    draws: int | None = None,
    truth: Truth = None,
    seed: Any = 0,
) -> Picture:
    view, prediction = along.view, along.prediction
    wide = prediction.interval(level, observed=True)
    if draws is None:
        draws = 0 if along.discrete or len(view.model.y) >= ROWS_WITHOUT_DRAWS else 3
    sampled = _sampled(along, draws, seed) if draws else None

    def panel(ax: Axes) -> None:
        along.data(ax)
        along.estimate(ax, level)
        if observed and not view.binary:
            along.band(ax, *wide, "for a new measurement", alpha=0.1)
        if sampled:
            spaghetti(ax, *sampled)
        along.truth(ax, truth)
        along.frame(ax, view.target)
        view.scale(ax.yaxis)

    return Picture([panel], note=view.held([along.j]))


def draws(
    source: Any,
    x: Any = None,
    *,
    count: int | None = None,
    input: Hashable = None,
    at: Settings = None,
    result: str | None = None,
    truth: Truth = None,
    seed: Any = 0,
    ax: Where = None,
) -> Figure:
    """Draws of the function as faint lines under the data. Arguments are as for `posterior`.

    By default there are 100, or all those that `kg.mcmc` made along one input.
    """
    if not (view := View.of(source, result, at)):
        return NO_RESULTS.drawn(ax)
    j, made = view.chosen(input), view.draws
    if made and made.places is not None and len(view.anchor) == 1 and x is None and count is None:
        order = np.argsort(made.places[:, 0])
        along = Slice.of(view, j, made.places[order, 0])
        sampled = along.places, made[made.function_name][:, order]
    else:
        along = Slice.across(view, j, x)
        sampled = _sampled(along, 100 if count is None else count, seed)

    def panel(ax: Axes) -> None:
        along.data(ax)
        spaghetti(ax, *sampled)
        along.truth(ax, truth)
        along.frame(ax, view.target)
        view.scale(ax.yaxis)

    return Picture([panel], note=view.held([j])).drawn(ax)


def _sampled(along: Slice, count: int, seed: Any) -> tuple[Any, Any]:
    along = along.coarse()
    return along.places, along.masked(along.view.sample(along.rows, count, seed))


def prior(
    source: Any,
    x: Any = None,
    *,
    draws: int = 5,
    level: float = 0.95,
    seed: Any = 0,
    ax: Where = None,
) -> Figure:
    """Draws from a GP before it has seen data, in its band.

    `source` is a GP whose settings are all numbers, with the values `x` of one input; or a model
    or a study, whose fitted GP is drawn along its most important input.
    """
    if isinstance(source, GP):
        if x is None or len(table := table_of(x)) != 1:
            raise InputError("Give the values of one input to draw at, as in prior(gp, grid).")
        (column,) = Schema.infer(table).columns
        grid = Ruler(column, 0, 0).encode(x)
        gp, ruler, rows = source, Ruler.of_data(column, grid), {column.name: column.decode(grid)}
        names = ("x" if column.name == 0 else ruler.name), "f"
    elif view := View.of(source):
        j = view.chosen(None)
        gp, ruler, names = _levelled(view), view.rulers[j], (view.name(j), view.target)
        encoded = Slice.across(view, j, x).coarse().rows
        grid, rows = encoded[:, j], _as_modelled(view, encoded)
    else:
        return NO_RESULTS.drawn(ax)
    prediction, places = gp.predict(rows), ruler.place(grid)
    lines = gp.sample(rows, draws, seed=seed) if draws else np.empty(0)
    low, high = prediction.interval(level)

    def panel(ax: Axes) -> None:
        band(ax, places, low, high, alpha=0.12, label=band_name(level))
        ax.plot(places, prediction.mean, color=BLUE, linewidth=0.8, linestyle=":", label="mean")
        marker = "o" if len(grid) <= 40 else "none"
        for i, line in enumerate(lines):
            color = PALETTE[i % len(PALETTE)]
            ax.plot(places, line, color=color, linewidth=1.3, marker=marker, markersize=4)
        ruler.mark(ax.xaxis, names[0])
        ax.set_ylabel(literal(names[1], 28))
        ax.margins(x=0.015)

    return Picture([panel]).drawn(ax)


def _levelled(view: View) -> GP:
    """The fitted GP. A trend, whose prior is flat, gives way to the results' own level."""
    gp = view.model.gp
    return gp if isinstance(gp.mean, float) else replace(gp, mean=view.model.evidence.model.level)


def _as_modelled(view: View, rows: Any) -> dict[Hashable, Any]:
    """Encoded rows as a table that a bare GP reads as its model does: logarithms stay so."""
    return {
        column.name: np.array([f"label {code:g}" for code in x]) if column.kind == "label" else x
        for column, x in zip(view.model.schema.columns, rows.T, strict=True)
    }
