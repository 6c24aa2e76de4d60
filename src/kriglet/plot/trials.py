"""What a study has measured: its progress, and the trade-off between its goals."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.plot.canvas import BLUE, GREY, RED, SQUARE, Picture, Where, dots, ink, on_edge, saying
from kriglet.plot.labels import literal
from kriglet.plot.ruler import LOG_SPAN, make_logarithmic
from kriglet.study.plan import Goal
from kriglet.study.study import Study

HOLLOW: dict[str, Any] = {"facecolors": "none", "edgecolors": GREY, "linewidths": 0.8}
# A front of up to this many trials has their numbers written beside them.
MOST_NUMBERED = 12


def progress(study: Study, *, ax: Where = None) -> Figure:
    """The results and the best so far, with failed and pending trials at the worse edge."""
    return progress_picture(_checked(study)).drawn(ax)


def progress_picture(study: Study, rows: Sequence[int] | None = None) -> Picture:
    """`rows` are the trials' places in a sheet, to go by in place of their numbers."""
    trials = study.trials
    numbers: Array = np.arange(len(trials)) if rows is None else np.array(rows)
    states = np.array([trial.state for trial in trials], str)
    results, within = _results(study)
    if not trials:
        return saying("The study has no trials yet.")

    def panel(goal: Goal, y: Array, ax: Axes) -> None:
        measured = ~np.isnan(y)
        _measurements(ax, numbers, y, measured & within, measured & ~within)
        if (counted := measured & within).any():
            best = goal.sign * np.fmax.accumulate(np.where(counted, goal.sign * y, np.nan))
            ax.step(numbers, best, where="post", color=BLUE, linewidth=1.8, label="best so far")
        penalised = np.array([goal.name in t.results for t in trials]) & (states == "done")
        marks = (
            (states == "failed", "x", RED, "failed"),
            (penalised & ~measured, "+", RED, "off the scale"),
            (states == "pending", "^", ink(), "pending"),
        )
        worst = 0.035 if goal.maximize else 0.965
        for which, marker, color, label in marks:
            on_edge(ax, numbers[which], marker, worst, color=color, mfc="none", ms=5, label=label)
        ax.margins(y=0.11 if any(which.any() for which, *_ in marks) else 0.05)
        if not measured.any():
            ax.set_yticks([])
        elif not goal.maximize and 0 < LOG_SPAN * np.nanmin(y) < np.nanmax(y):
            make_logarithmic(ax.yaxis, np.nanmin(y), np.nanmax(y))
        room = max(0.02 * np.ptp(numbers), 0.6)
        ax.set_xlim(numbers.min() - room, numbers.max() + room)
        ax.xaxis.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )
        ax.set(xlabel="trial" if rows is None else "row of the sheet", ylabel=_title(goal))

    panels = [partial(panel, *pair) for pair in zip(study.goals, results, strict=True)]
    return Picture(panels, (7.0, 3.4 if len(panels) == 1 else 2.3), shared="x")


def pareto(study: Study, *, ax: Where = None) -> Figure:
    """The trials on each pair of goals, with those that no other beats on every goal marked."""
    if len((study := _checked(study)).goals) == 1:
        raise InputError("A Pareto front needs two goals or more. For one, use kg.plot.progress.")
    return pareto_picture(study).drawn(ax)


def pareto_picture(study: Study, rows: Sequence[int] | None = None) -> Picture:
    goals, (results, within) = study.goals, _results(study)
    complete: Array = np.asarray(~np.isnan(results).any(axis=0))
    if not complete.any():
        return saying("No trial has a result for every goal yet.")
    front = np.array([trial.number for trial in study.pareto], int)
    front = front[complete[front]]
    beaten = complete & within
    beaten[front] = False

    def panel(across: int, up: int, ax: Axes) -> None:
        x, y = results[across], results[up]
        _measurements(ax, x, y, beaten, complete & ~within, "beaten by another", color=GREY)
        if len(front):
            dots(ax, x[front], y[front], "Pareto front", color=RED, marker="D", zorder=4)
        if len(goals) == 2:
            # From the best in x to the best in y, round the corners of what the front beats.
            order = front[np.argsort(-goals[0].sign * x[front])]
            ax.step(x[order], y[order], where="post", color=RED, linewidth=1, alpha=0.6)
        if len(front) <= MOST_NUMBERED:
            _number(ax, x, y, front, rows, (goals[across].sign, goals[up].sign))
        ax.set(xlabel=_title(goals[across], ", "), ylabel=_title(goals[up]))
        ax.margins(0.08)

    panels = [partial(panel, *pair) for pair in combinations(range(len(goals)), 2)]
    return Picture(panels, (5.5, 4.2) if len(panels) == 1 else SQUARE, 3)


def _number(
    ax: Axes, x: Array, y: Array, front: Array, rows: Sequence[int] | None, signs: tuple[int, int]
) -> None:
    """Each trial's number, on its better side, unless it would run into the last one written."""
    span = np.array([np.nanmax(v) - np.nanmin(v) or 1.0 for v in (x, y)])
    written: list[Array] = []
    for trial in front:
        place = np.array([x[trial], y[trial]])
        if all((np.abs(place - other) > 0.05 * span).any() for other in written):
            written.append(place)
            ax.annotate(
                str(trial if rows is None else rows[trial]),
                (x[trial], y[trial]),
                (4 * signs[0], 3 * signs[1]),
                textcoords="offset points",
                ha="left" if signs[0] > 0 else "right",
                va="bottom" if signs[1] > 0 else "top",
                fontsize="x-small",
            )


def _measurements(
    ax: Axes, x: Array, y: Array, good: Array, bad: Array, label: str = "measured", **style: Any
) -> None:
    if good.any():
        dots(ax, x[good], y[good], label, **style)
    if bad.any():
        dots(ax, x[bad], y[bad], "outside the limits", color=None, **HOLLOW)


def _results(study: Study) -> tuple[Array, Array]:
    """A row for each goal, NaN where a trial has no usable result; and which meet the limits."""
    trials = study.trials
    results = np.full((len(study.goals), len(trials)), np.nan)
    for goal, values in zip(study.goals, results, strict=True):
        for trial in study.measured(goal.name):
            values[trial.number] = trial.results[goal.name]
    return results, np.array([study.meets_limits(trial) for trial in trials], bool)


def _title(goal: Goal, gap: str = "\n") -> str:
    return f"{literal(goal.name, 28)}{gap}{'higher' if goal.maximize else 'lower'} is better"


def _checked(study: Any) -> Study:
    if not isinstance(study, Study):
        raise InputError(f"This figure shows the trials of a study, not a {type(study).__name__}.")
    return study.snapshot()
