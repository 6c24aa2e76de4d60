"""What each input does to the result, and how much it matters."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from kriglet.columns.schema import name_list
from kriglet.errors import InputError
from kriglet.plot.canvas import BLUE, GREY, RED, TILE, Picture, Where
from kriglet.plot.labels import literal
from kriglet.plot.slices import Slice
from kriglet.plot.view import NO_RESULTS, Settings, View

MOST_EFFECTS = 12
MOST_BARS = 20
# The height of a bar, and of the axis under them, in inches.
BAR, FOOT = 0.3, 0.5
UNTRUSTED = "The model predicts no better than the mean, so this may show only noise."


def effects(
    source: Any,
    inputs: Any = None,
    *,
    at: Settings = None,
    result: str | None = None,
    level: float = 0.95,
    ax: Where = None,
) -> Figure:
    """The result as each input alone changes, with its band, all on one scale.

    `inputs` picks the panels: by default, the twelve most important. Other arguments are as for
    `posterior`.
    """
    if not (view := View.of(source, result, at)):
        return NO_RESULTS.drawn(ax)
    chosen = None if inputs is None else [view.position(name) for name in name_list(inputs)]
    if chosen == []:
        raise InputError("inputs is empty. Name at least one, or leave it out.")
    return effects_picture(view, chosen, level).drawn(ax)


def effects_picture(
    view: View, chosen: Sequence[int] | None = None, level: float = 0.95
) -> Picture:
    notes = [view.held()]
    if chosen is None:
        chosen = view.ranked()[:MOST_EFFECTS]
        if len(chosen) < len(view.anchor):
            notes.append(f"These are the {len(chosen)} most important of {len(view.anchor)}.")
    slices = [Slice.across(view, j).coarse() for j in chosen]
    ends = np.hstack([along.masked(np.array(along.prediction.interval(level))) for along in slices])
    here = view.predict(view.anchor[None]).mean
    ends = np.append(ends[np.isfinite(ends)], here)
    reach = ends.min(), ends.max()

    def panel(along: Slice, ax: Axes) -> None:
        along.estimate(ax, level)
        along.rug(ax)
        place = along.ruler.place(view.anchor[[along.j]])
        ax.plot(place, here, "D", color=RED, markersize=5, zorder=5, label=view.anchor_label)
        along.frame(ax, view.target)
        ax.update_datalim([(0, end) for end in reach], updatex=False)
        ax.margins(y=0.07)
        view.scale(ax.yaxis)

    panels = [partial(panel, along) for along in slices]
    columns = 4 if len(panels) in (7, 8) or len(panels) > 9 else 3
    return Picture(panels, TILE, columns, shared="y", note=" ".join(notes).strip())


def importance(source: Any, *, result: str | None = None, ax: Where = None) -> Figure:
    """Each input's share of the variation in the predictions."""
    view = View.of(source, result)
    return (importance_picture(view) if view else NO_RESULTS).drawn(ax)


def importance_picture(view: View, width: float = 5.5) -> Picture:
    model = view.model
    names = [view.name(view.position(name)) for name in model.importance]
    shares, colors = list(model.importance.values()), [BLUE] * len(names)
    if len(names) > MOST_BARS:
        rest = slice(MOST_BARS - 1, None)
        names[rest], shares[rest] = [f"{len(names[rest])} others"], [sum(shares[rest])]
        colors[rest] = [GREY]

    def panel(ax: Axes) -> None:
        bars = ax.barh(range(len(names)), shares, height=0.66, color=colors)
        ax.bar_label(bars, [f"{share:.0%}" for share in shares], padding=3, fontsize="small")
        ax.set_yticks(range(len(names)), [literal(name, round(5 * width), 1) for name in names])
        ax.set(xlim=(0, 1.15 * max(shares) or 1), ylim=(len(names) - 0.4, -0.6))
        ax.tick_params(axis="y", length=0)
        ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.set_xlabel(literal(f"share of the variation in {view.result}", round(8 * width)))

    note = "" if model.scores.better_than_mean else UNTRUSTED
    return Picture([panel], (width, FOOT + BAR * max(len(names), 3)), note=note)
