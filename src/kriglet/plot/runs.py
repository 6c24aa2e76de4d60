"""The report's table of runs, or of a model's rows."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kriglet.plot.checks import FEWEST_ROWS
from kriglet.plot.view import View
from kriglet.study.study import Study
from kriglet.study.trial import Trial
from kriglet.tables.writing import short

# A page with more cells than this is slow to open and to sort, and too large to send.
MOST_CELLS = 30_000
DIGITS = 6


@dataclass(frozen=True)
class Grid:
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    marked: Collection[int] = ()
    """The positions of the rows that stand out."""

    def cells(self) -> list[list[tuple[str, bool]]]:
        """Each as it is shown, and whether it is text."""
        digits = [digits_for(column) for column in zip(*self.rows, strict=True)]
        return [
            [(short(cell, n), isinstance(cell, str)) for cell, n in zip(row, digits, strict=True)]
            for row in self.rows
        ]


def digits_for(values: Iterable[Any], least: int = DIGITS) -> int:
    """Enough to tell these numbers apart, however far from zero they lie, and to round no unit."""
    numbers = [v for v in values if isinstance(v, float) and math.isfinite(v)]
    size = max(map(abs, numbers), default=0) or 1
    span = max(numbers, default=0) - min(numbers, default=0) or size
    needed = max(least + math.log10(size / span), math.log10(size) + 1)
    return int(np.clip(needed, least, 15))


@dataclass(frozen=True)
class Numbering:
    """How the reader knows a trial: by its number, or by its row in their sheet."""

    rows: Sequence[int] | None = None

    @property
    def noun(self) -> str:
        return "trial" if self.rows is None else "row"

    def of(self, trial: Trial) -> int:
        return trial.number if self.rows is None else self.rows[trial.number]

    def name(self, trial: Trial) -> str:
        return f"{self.noun} {self.of(trial)}"


def of_study(study: Study, leaders: Sequence[Trial], numbering: Numbering) -> Grid:
    trials, columns = study.trials, list(study.to_columns().items())
    columns[0] = numbering.noun, [numbering.of(trial) for trial in trials]
    columns = [(name, cells) for name, cells in columns if any(c is not None for c in cells)]
    if study.limits:
        met = [
            ("yes" if study.meets_limits(trial) else "no") if trial.state == "done" else None
            for trial in trials
        ]
        columns.append(("within the limits", met))
    best = {trial.number for trial in leaders}
    most = MOST_CELLS // max(len(columns), 1)
    shown = sorted(sorted(range(len(trials)), key=lambda i: (i not in best, -i))[:most])
    note = "The best are shaded." if best else ""
    if len(shown) < len(trials):
        note += (
            f" Of {len(trials):,} runs, only they and the latest are here: {len(shown):,} in all."
        )
    return Grid(
        [name for name, _ in columns],
        [[cells[i] for _, cells in columns] for i in shown],
        note,
        {place for place, i in enumerate(shown) if i in best},
    )


def of_model(view: View) -> Grid:
    model, data = view.model, view.model.data
    most = MOST_CELLS // (len(view.anchor) + 4)
    shown, note, checked = np.arange(len(data.y)), "Rows count from 0.", []
    if len(data.y) >= FEWEST_ROWS:
        predicted = model.loo().mean
        shown = np.sort(np.argsort(-np.abs(data.y - predicted))[:most])
        checked = [("predicted", predicted[shown]), ("error", (data.y - predicted)[shown])]
        note += " Each is predicted from all the others."
    if len(shown) < len(data.y):
        note += f" Of {len(data.y):,}, only the {len(shown):,} with the largest errors are here."
    wild = np.isin(data.rows[shown], model.outliers if checked else [])
    inputs = model.schema.decode(data.x[shown]).values()
    columns = [
        ("row", data.rows[shown]),
        *((view.name(j), cells) for j, cells in enumerate(inputs)),
        (view.result, data.target.decode(data.y[shown])),
        *checked,
    ]
    return Grid(
        [name for name, _ in columns],
        list(zip(*(cells.tolist() for _, cells in columns), strict=True)),
        note + " Wild values are shaded." * bool(wild.any()),
        set(np.flatnonzero(wild).tolist()),
    )
