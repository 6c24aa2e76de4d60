"""Maps of the mean and sd over two inputs."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from kriglet.arrays import Array
from kriglet.columns.schema import name_list
from kriglet.errors import InputError
from kriglet.plot.canvas import MOST_VECTOR_POINTS, RED, SQUARE, Picture, Where, dots
from kriglet.plot.labels import literal
from kriglet.plot.ruler import Ruler, log_ticks
from kriglet.plot.slices import FORBIDDEN
from kriglet.plot.view import NO_RESULTS, Settings, View

# Cells along each side: about one for each row that would fit there, within these.
FEWEST_CELLS, MOST_CELLS = 100, 256
# Inputs with these names are places, and their map is drawn to scale unless it would be a sliver.
PLANE = {("x", "y"), ("easting", "northing"), ("east", "north")}
GLOBE = {("lon", "lat"), ("long", "lat"), ("lng", "lat"), ("longitude", "latitude")}
SLIVER = 3.0
# The colours reach this share of the results' range beyond each end of it, and no further.
OVERSHOOT = 0.5
CONTOURS = 7
CONTOUR_STYLE: dict[str, Any] = {"colors": "w", "linewidths": 0.4, "linestyles": "-", "alpha": 0.5}


def contour(
    source: Any,
    inputs: Any = None,
    *,
    at: Settings = None,
    result: str | None = None,
    ax: Where = None,
) -> Figure:
    """Maps of the mean and of the sd over two inputs.

    `inputs` names the one across and the one up: by default two coordinates, or else the
    two most important. Other arguments are as for `posterior`.
    """
    if not (view := View.of(source, result, at)):
        return NO_RESULTS.drawn(ax)
    pair = best_pair(view) if inputs is None else [view.position(n) for n in name_list(inputs)]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InputError("A map needs two different inputs. For one, use kg.plot.posterior.")
    return contour_picture(view, *pair).drawn(ax)


def best_pair(view: View) -> list[int]:
    """Two coordinates if there are such, or else the two most important inputs."""
    names = [ruler.name.lower() for ruler in view.rulers]
    for place in sorted(PLANE | GLOBE):
        if set(place) <= set(names) and (len(names) == 2 or not view.study):
            return [names.index(name) for name in place]
    ranked = view.ranked() if len(names) > 2 else range(len(names))
    # Long labels read best up the side.
    return sorted(ranked[:2], key=lambda j: (view.rulers[j].column.kind == "label", j))


def contour_picture(view: View, across: int, up: int) -> Picture:
    model, rulers = view.model, (view.rulers[across], view.rulers[up])
    cells = int(np.clip(math.sqrt(len(model.y)), FEWEST_CELLS, MOST_CELLS))
    grids = [ruler.grid(cells) for ruler in rulers]
    mesh = np.meshgrid(*grids)
    rows, allowed = view.through({across: mesh[0].ravel(), up: mesh[1].ravel()})
    prediction = view.predict(rows)
    few = len(model.y) <= MOST_VECTOR_POINTS
    aspect = _aspect(*rulers)

    def panel(values: Array, usual: Array, title: str, colours: str, ax: Axes) -> None:
        field = np.ma.array(values, mask=~allowed).reshape(mesh[0].shape)
        edges = [ruler.edges(grid) for ruler, grid in zip(rulers, grids, strict=True)]
        norm, extend = _colour_scale(field.compressed(), usual, view.skewed)
        image = ax.pcolormesh(*edges, field, cmap=colours, norm=norm, rasterized=True)
        for ruler, axis, j in zip(rulers, (ax.xaxis, ax.yaxis), (across, up), strict=True):
            ruler.mark(axis, view.name(j))
        if few and not any(r.discrete for r in rulers) and _varies(field.compressed()):
            places = [ruler.place(grid) for ruler, grid in zip(rulers, grids, strict=True)]
            levels = norm.inverse(np.linspace(0, 1, CONTOURS + 2)[1:-1])
            ax.contour(*places, field, levels, **CONTOUR_STYLE)
        if not allowed.all():
            backing = Rectangle((0, 0), 1, 1, transform=ax.transAxes, zorder=0, **FORBIDDEN)
            ax.add_artist(backing).set_label("breaks a constraint")
        if few:
            _mark_data(ax, view, across, up)
        ax.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]], aspect=aspect)
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), extend=extend)
        if isinstance(norm, LogNorm):
            log_ticks(bar.ax.yaxis, *image.get_clim())
        bar.ax.tick_params(labelsize="small")
        bar.outline.set_visible(False)
        ax.set_title(literal(title, 38), fontsize="medium")

    low, high = model.y.min(), model.y.max()
    beyond = np.array([low, high]) + np.array([-OVERSHOOT, OVERSHOOT]) * (high - low)
    panels = [
        partial(panel, prediction.mean, beyond, f"predicted {view.target}", "viridis"),
        partial(
            panel, prediction.std, np.array([0, high - low]), "its standard deviation", "cividis"
        ),
    ]
    width, height = SQUARE
    if aspect != "auto":
        height = float(np.clip(0.7 + 0.7 * width * _tallness(*rulers, float(aspect)), 2, 5))
    return Picture(panels, (width + 0.3, height), 2, shared="y", note=view.held([across, up]))


def _varies(values: Array) -> bool:
    """Whether by more than rounding."""
    return bool(len(values) and np.ptp(values) > 1e-9 * np.abs(values).max())


def _colour_scale(values: Array, usual: Array, log: bool) -> tuple[Normalize, str]:
    """Over the values, less any wild guess far from the data that would flatten all the rest."""
    if not _varies(values):
        return Normalize(), "neither"
    low, high = np.clip([values.min(), values.max()], *usual)
    if low == high:
        low, high = values.min(), values.max()
    cut = int(values.min() < low) + 2 * int(values.max() > high)
    norm = LogNorm if log and low > 0 else Normalize
    return norm(low, high), ("neither", "min", "max", "both")[cut]


def _mark_data(ax: Axes, view: View, across: int, up: int) -> None:
    x = view.model.x[:, [across, up]]
    x = np.unique(x[~np.isnan(x).any(axis=1)], axis=0)
    style: dict[str, Any] = {"color": "white", "edgecolors": "black", "linewidths": 0.4}
    rulers = view.rulers[across], view.rulers[up]
    label = "measured" if len(view.anchor) == 2 else "measured, at any value of the others"
    dots(ax, rulers[0].place(x[:, 0]), rulers[1].place(x[:, 1]), label, **style)
    if view.study:
        place = rulers[0].place(view.anchor[[across]]), rulers[1].place(view.anchor[[up]])
        ax.plot(*place, "D", color=RED, mec="white", ms=7, zorder=5, label=view.anchor_label)


def _aspect(across: Ruler, up: Ruler) -> float | str:
    names = across.name.lower(), up.name.lower()
    plain = all(r.column.kind == "number" and not (r.log or r.discrete) for r in (across, up))
    if not (plain and names in PLANE | GLOBE):
        return "auto"
    # A degree of longitude shrinks towards the poles.
    aspect = 1 / math.cos(math.radians((up.low + up.high) / 2)) if names in GLOBE else 1.0
    return aspect if 1 / SLIVER < _tallness(across, up, aspect) < SLIVER else "auto"


def _tallness(across: Ruler, up: Ruler, aspect: float) -> float:
    return aspect * (up.high - up.low) / (across.high - across.low)
