"""Where to measure next, and why: the acquisition beneath the posterior."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kriglet.errors import InputError
from kriglet.plot.canvas import GREEN, Picture, Where, ink
from kriglet.plot.curves import Truth, posterior_picture
from kriglet.plot.labels import literal
from kriglet.plot.slices import Slice
from kriglet.plot.view import NO_RESULTS, Settings, View
from kriglet.search.acquisitions import ExpectedImprovement

PANEL = 7.0, 2.4
# A next point that scores less than this share of the peak would puzzle a reader without a note.
NEAR_PEAK = 0.9


def acquisition(
    source: Any,
    x: Any = None,
    *,
    acquisition: Any = None,
    best: float | None = None,
    minimize: bool | None = None,
    input: Hashable = None,
    at: Settings = None,
    truth: Truth = None,
    ax: Where = None,
) -> Figure:
    """The posterior, the worth of measuring at each point beneath it, and the next point.

    For a study that is what `ask` would return, and the figure passes through it. For a model, or
    with `acquisition` given, it is the peak of the curve. One Axes gets the lower panel alone.

    Parameters
    ----------
    acquisition : by default the study's, or else `ExpectedImprovement()`.
    best : the value to beat. By default, the best measured.
    minimize : whether lower is better. By default as the study says, or else False.
    """
    if not (view := View.of(source, at=at)):
        return NO_RESULTS.drawn(ax)
    if not (acquisition is None or callable(acquisition)):
        raise InputError(
            f"{acquisition!r} has no curve to draw. Give kg.ExpectedImprovement(), "
            "kg.ProbabilityOfImprovement() or kg.ConfidenceBound()."
        )
    study, j = view.study, view.chosen(input)
    coming = study.preview(given=at) if study and acquisition is None else []
    if coming:
        view = replace(view.moved(coming[0].params), anchor_name="the next run's values")
    if acquisition is None:
        acquisition = study and study.acquisition
        acquisition = acquisition if callable(acquisition) else ExpectedImprovement()
    minimize = view.minimize if minimize is None else minimize
    if best is None:
        measured = [t.results[view.result] for t in study.gains] if study else []
        best = float((np.min if minimize else np.max)(measured or view.model.y))

    along = Slice.across(view, j, x)
    terms = best, minimize, len(study.trials) if study else 0
    score = acquisition(along.prediction, *terms)
    peak = along.rows[np.where(along.allowed, score, -np.inf).argmax()]
    chosen = view.anchor if coming else peak
    upper = posterior_picture(along, observed=False, draws=0, truth=truth)

    def mark_next(ax: Axes) -> None:
        if coming or along.allowed.any():
            label = literal(f"next: {view.name(j)} = {view.value(j, chosen)}", 40, lines=1)
            place = along.ruler.place(chosen[j : j + 1])[0]
            ax.axvline(place, color=ink(), linestyle=":", linewidth=1.2, label=label)

    def above(ax: Axes) -> None:
        upper.panels[0](ax)
        mark_next(ax)

    def below(ax: Axes) -> None:
        along.line(ax, score, color=GREEN)
        if not along.discrete:
            floor = 0.0 if 0 <= score.min() <= score.max() / 2 else score.min()
            ax.fill_between(along.places, floor, along.masked(score), color=GREEN, alpha=0.2, lw=0)
        mark_next(ax)
        along.frame(ax, re.sub(r"\B(?=[A-Z])", " ", type(acquisition).__name__).lower())

    note = upper.note
    if coming and acquisition(view.predict(chosen[None]), *terms)[0] < NEAR_PEAK * score.max():
        note = f"The search has a model of its own, and need not pick this curve's peak. {note}"
    panels = [below] if isinstance(ax, Axes) else [above, below]
    return Picture(panels, PANEL, shared="x", note=note.strip()).drawn(ax)
