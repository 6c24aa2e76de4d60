"""A series taken apart into the terms of its kernel."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kriglet.kernels.algebra import Kernel
from kriglet.kernels.catalogue import Periodic
from kriglet.plot.canvas import PALETTE, STRIP, Picture, Where
from kriglet.plot.labels import literal
from kriglet.plot.slices import FEWEST_PLACES, Slice, band
from kriglet.plot.view import NO_RESULTS, Settings, View
from kriglet.regression.prediction import Prediction
from kriglet.regression.warps import Log

# A cycle that repeats more often than this would be a blur, so only its last few turns are drawn.
MOST_TURNS, LAST_TURNS = 12, 3


def components(
    source: Any,
    x: Any = None,
    *,
    input: Hashable = None,
    at: Settings = None,
    result: str | None = None,
    level: float = 0.95,
    ahead: int | None = None,
    ax: Where = None,
) -> Figure:
    """Each term of the kernel's sum, such as a trend and its cycles, with its band.

    Arguments are as for `posterior`. On one Axes the terms are drawn over each other.
    """
    if not (view := View.of(source, result, at)):
        return NO_RESULTS.drawn(ax)
    along = Slice.across(view, view.chosen(input), x, ahead)
    if isinstance(ax, Axes):
        return _overlaid(along, level).drawn(ax)
    return components_picture(along, level, zoom=x is None).drawn(ax)


def components_picture(along: Slice, level: float = 0.95, *, zoom: bool = True) -> Picture:
    model = along.view.model
    terms = model.gp.kernel.terms if model.gp.kernel and zoom else []
    closer = {i: close for i, term in enumerate(terms) if (close := _last_turns(along, term))}
    along = along.coarse() if closer else along
    parts = _parts(along)

    def panel(i: int, name: str, ax: Axes) -> None:
        shown = closer.get(i, along)
        shown.estimate(ax, level, (_parts(shown) if i in closer else parts)[name])
        shown.frame(ax, _scale(along.view))
        title = f"{name}, in its last {LAST_TURNS} cycles" if i in closer else name
        ax.set_title(literal(title, 70, lines=1), loc="left", fontsize="medium")

    note = f"The terms add up to the model of {_scale(along.view)}. " * (len(parts) > 1)
    note += along.view.held([along.j])
    panels = [partial(panel, i, name) for i, name in enumerate(parts)]
    return Picture(panels, STRIP, shared="" if closer else "x", note=note.strip())


def _overlaid(along: Slice, level: float) -> Picture:
    parts = _parts(along)

    def panel(ax: Axes) -> None:
        for i, (name, part) in enumerate(parts.items()):
            color = PALETTE[i % len(PALETTE)]
            along.line(ax, part.mean, color=color, label=literal(name))
            low, high = map(along.masked, part.interval(level))
            band(ax, along.places, low, high, color, alpha=0.2)
        along.frame(ax, _scale(along.view))

    return Picture([panel])


def _parts(along: Slice) -> dict[str, Prediction]:
    model = along.view.model
    return model.components(model.schema.decode(along.rows))


def _last_turns(along: Slice, term: Kernel) -> Slice | None:
    periods = [leaf.period for leaf in term.leaves() if isinstance(leaf, Periodic)]
    if len(periods) != 1 or len(along.view.anchor) != 1:
        return None
    period, (start, end) = float(np.max(np.asarray(periods))), along.rows[[0, -1], 0]
    if end - start <= MOST_TURNS * period:
        return None
    ruler = replace(along.ruler, low=end - LAST_TURNS * period, high=end)
    return Slice.of(along.view, 0, ruler.grid(LAST_TURNS * FEWEST_PLACES))


def _scale(view: View) -> str:
    """What the terms add up to: the result, or what a transform or a link makes of it."""
    gp = view.model.gp
    if gp.transform:
        return f"{'log' if isinstance(gp.transform, Log) else 'transformed'} {view.result}"
    if gp.likelihood and gp.likelihood.link:
        return f"latent {view.result}"
    return view.result
