"""Whether a model can be trusted, from its predictions of each row made without that row."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import betaincinv

from kriglet.arrays import Array
from kriglet.plot.canvas import BLUE, GREY, MOST_POINTS, RED, Picture, Where, dots, saying
from kriglet.plot.labels import literal
from kriglet.plot.view import NO_RESULTS, View
from kriglet.regression.observation import standardised
from kriglet.regression.prediction import UNWARPED, Prediction

PANEL = 3.4, 3.1
# With fewer rows, leaving one out leaves nothing to judge a spread by.
FEWEST_ROWS = 3
# More intervals than this would hide the points.
MOST_BARS = 100
# Yes-or-no results are averaged in up to this many groups, of at least this many rows.
GROUPS = 10
# Not a seed that simulated data are likely to share, which would tie the two together.
SEED = 724_519
LEVELS = np.linspace(0, 1, 101)
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "zorder": 1}


def diagnostics(source: Any, *, result: str | None = None, ax: Where = None) -> Figure:
    """Leave-one-out predictions against measurements, their errors, and their coverage."""
    view = View.of(source, result)
    return (diagnostics_picture(view) if view else NO_RESULTS).drawn(ax)


def diagnostics_picture(view: View) -> Picture:
    if len(view.model.y) < FEWEST_ROWS:
        return saying(f"A model can be checked once it has {FEWEST_ROWS} results.")
    loo = view.model.loo()
    panels = [_calibration] if view.binary else [_agreement, _errors, _coverage]
    note = "Each row is predicted from all the others."
    if len(loo) > MOST_POINTS and not view.binary:
        note += f" The points are {MOST_POINTS:,} of the {len(loo):,}, and the figures are of all."
    return Picture([partial(panel, view, loo) for panel in panels], PANEL, 3, note=note)


def _agreement(view: View, loo: Prediction, ax: Axes) -> None:
    y, scores = view.model.y, view.model.scores
    if len(y) <= MOST_BARS:
        ax.vlines(y, *loo.interval(observed=True), BLUE, linewidth=0.8, alpha=0.3)
    _points(ax, view, y, loo.mean)
    ends = min(y.min(), loo.mean.min()), max(y.max(), loo.mean.max())
    ax.plot(ends, ends, **GUIDE)
    view.scale(ax.xaxis, ax.yaxis)
    ax.set_xlabel(literal(f"measured {view.result}"))
    ax.set_ylabel(literal(f"predicted {view.result}", 28))
    fit = f", R² {scores.r2:.2f}" if np.isfinite(scores.r2) else ""
    ax.set_title(f"RMSE {scores.rmse:.3g}{fit}", fontsize="medium")


def _errors(view: View, loo: Prediction, ax: Axes) -> None:
    # Errors are symmetric on the scale that the model works on.
    plain = replace(loo, warp=UNWARPED)
    errors = standardised(loo.warp.forward(view.model.y), plain.mean, plain.std_observed**2)[0]
    _points(ax, view, loo.mean, errors)
    view.scale(ax.xaxis)
    ax.axhline(0, **GUIDE)
    for height in (-2, 2):
        ax.axhline(height, linestyle=":", **GUIDE)
    reach = max(1.08 * np.abs(errors[np.isfinite(errors)]).max(initial=0), 3)
    ax.set(ylim=(-reach, reach), ylabel="error, in predicted sds")
    ax.set_xlabel(literal(f"predicted {view.result}"))
    ax.set_title(f"{np.mean(np.abs(errors) > 2):.0%} are beyond ±2", fontsize="medium")


def _points(ax: Axes, view: View, x: Array, y: Array) -> None:
    dots(ax, x, y, color=BLUE)
    wild = np.isin(view.model.data.rows, view.model.outliers)
    if wild.any():
        dots(ax, x[wild], y[wild], "wild value", color=RED, marker="x", linewidths=1)


def _coverage(view: View, loo: Prediction, ax: Axes) -> None:
    y, n = view.model.y, len(view.model.y)
    shares = loo.cdf(y)
    if loo.likelihood.link:
        # A count holds a whole step of the distribution, and is given a random place within it.
        shares -= np.random.default_rng(SEED).random(n) * (shares - loo.cdf(y - 1))
    covered = np.sort(np.abs(2 * shares - 1)).searchsorted(LEVELS, "right") / n
    # The k-th smallest of n uniform numbers has a beta distribution.
    k = np.unique(np.clip(np.round(LEVELS * n), 1, n))
    low, high = (betaincinv(k, n + 1 - k, tail) for tail in (0.025, 0.975))
    ax.fill_betweenx(k / n, low, high, color=GREY, alpha=0.2, linewidth=0)
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.plot(LEVELS, covered, color=BLUE, linewidth=1.7)
    ax.set(xlabel="interval's level", ylabel="share of rows inside")
    ax.set_title(f"95% intervals hold {view.model.scores.coverage:.0%}", fontsize="medium")
    _as_shares(ax)


def _calibration(view: View, loo: Prediction, ax: Axes) -> None:
    y = view.model.y
    groups = np.array_split(np.argsort(loo.mean), np.clip(len(y) // GROUPS, 1, GROUPS))
    chance, yes, n = np.array([(loo.mean[g].mean(), y[g].sum(), len(g)) for g in groups]).T
    low, high = (betaincinv(yes + 0.5, n - yes + 0.5, tail) for tail in (0.025, 0.975))
    ax.vlines(chance, low, high, BLUE, alpha=0.4)
    dots(ax, chance, yes / n, color=BLUE)
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.set(xlabel=literal(f"predicted {view.target}"), ylabel="share of rows where it is")
    _as_shares(ax)


def _as_shares(ax: Axes) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(np.linspace(0, 1, 5))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
