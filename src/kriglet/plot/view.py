"""What the figures need of a model, MCMC draws or a study, in one form."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from matplotlib.axis import Axis

from kriglet.arrays import Array
from kriglet.columns import dates
from kriglet.errors import InputError, KrigletError, unknown
from kriglet.plot.canvas import saying, thinned
from kriglet.plot.ruler import Ruler, make_logarithmic
from kriglet.regression.likelihoods import Bernoulli
from kriglet.regression.posterior import Posterior
from kriglet.regression.prediction import Prediction
from kriglet.regression.sampling import Draws
from kriglet.search.constraints import Constraint, Rules
from kriglet.search.expressions import Compare, conjuncts
from kriglet.search.space import Choice
from kriglet.study.plan import Goal
from kriglet.study.study import Study
from kriglet.study.trial import Trial
from kriglet.tables.writing import short

Settings = Mapping[Any, Any] | None

# An equation that misses by this share of its terms is met, as far as a picture can show.
DRAWN_WITHIN = 1e-3

NO_RESULTS = saying("No trial has a result yet, so there is no model to show.")
BEST, TYPICAL = "the best run's values", "a typical row's values"
# A transformed result that spans this factor is drawn on a log scale.
SKEWED_SPAN = 10
# A note lists the values of up to this many inputs that are held still.
MOST_LISTED = 7


@dataclass(frozen=True, eq=False)
class View:
    """A figure varies one input or two, and holds the others at the `anchor`, an encoded row."""

    model: Posterior
    anchor: Array
    anchor_name: str
    study: Study | None = None
    draws: Draws | None = None

    @classmethod
    def of(cls, source: Any, result: str | None = None, at: Settings = None) -> Self | None:
        """None for a study with nothing to model yet."""
        if not isinstance(at, Mapping | None):
            raise InputError(f"at= takes a dict of inputs and their values, not {at!r}.")
        if isinstance(source, Study):
            view = cls._of_study(source.snapshot(), result or source.goals[0].name, at)
            return view and view.moved(at or {})
        model = source.posterior if isinstance(source, Draws) else source
        if not isinstance(model, Posterior):
            raise InputError(
                "This takes a study, or what kg.fit, GP.condition or kg.mcmc returns, "
                f"not a {type(source).__name__}."
            )
        if result not in (None, model.target):
            raise unknown("result", result, [model.target])
        draws = None if model is source else source
        return cls(model, _typical(model), TYPICAL, draws=draws).moved(at or {})

    @classmethod
    def _of_study(cls, study: Study, result: str, at: Settings) -> Self | None:
        if result not in study.result_names:
            raise unknown("result", result, study.result_names)
        if not (trials := study.measured(result)):
            return None
        model = study.model_of(result)
        return cls(model, model.x[_leading_row(study, trials, result, at)], BEST, study)

    def moved(self, at: Mapping[Any, Any]) -> Self:
        anchor = self.anchor.copy()
        for name, value in at.items():
            j = self.position(name)
            parameter = self.study and self.study.space.parameters[name]
            if isinstance(parameter, Choice) and value in parameter.values:
                anchor[j] = parameter.values.index(value)
            else:
                anchor[j] = self.model.schema.columns[j].encode([value])[0]
            if np.isnan(anchor[j]):
                raise InputError(f"at= needs a value for {name!r}, not {value!r}.")
        if (anchor == self.anchor).all():
            return self
        return replace(self, anchor=anchor, anchor_name=f"{self.anchor_name} or as given")

    @property
    def anchor_label(self) -> str:
        return {BEST: "best run", TYPICAL: "typical row"}.get(self.anchor_name, "held point")

    @cached_property
    def rulers(self) -> list[Ruler]:
        columns = zip(self.model.schema.columns, self.model.data.filled.T, strict=True)
        if not self.study:
            return [Ruler.of_data(column, x) for column, x in columns]
        parameters = self.study.space.parameters
        return [Ruler.of_parameter(c, parameters[str(c.name)], x) for c, x in columns]

    @property
    def target(self) -> str:
        """The name of what the model predicts."""
        yes = (self.model.data.target.levels or (1,))[-1]
        return f"chance that {self.result} is {yes}" if self.binary else self.result

    @property
    def binary(self) -> bool:
        return isinstance(self.model.gp.likelihood, Bernoulli)

    @property
    def skewed(self) -> bool:
        """Whether the result is best read on a log scale, as the model's own transform suggests."""
        y = self.model.y
        return bool(self.model.gp.transform and 0 < SKEWED_SPAN * y.min() < y.max())

    @property
    def result(self) -> str:
        return str(self.model.target)

    @property
    def minimize(self) -> bool:
        return bool(self.study and Goal(self.result, maximize=False) in self.study.goals)

    def scale(self, *axes: Axis) -> None:
        """Make these axes of the result logarithmic if it is skewed and all on them is positive."""
        ranges = np.array([axis.get_data_interval() for axis in axes])
        if self.skewed and 0 < ranges.min() <= ranges.max() < np.inf:
            for axis in axes:
                make_logarithmic(axis, ranges.min(), ranges.max())

    def position(self, name: Hashable) -> int:
        if name not in (names := self.model.schema.names):
            raise unknown("input", name, names)
        return names.index(name)

    def name(self, j: int) -> str:
        return "x" if self.model.schema.names == (0,) else self.rulers[j].name

    def ranked(self) -> list[int]:
        """The inputs, the most important first."""
        if len(self.anchor) == 1:
            return [0]
        return [self.position(name) for name in self.model.importance]

    def chosen(self, name: Hashable) -> int:
        """The input named or, by default, the only date or else the most important number."""
        if name is not None:
            return self.position(name)
        times = [j for j, ruler in enumerate(self.rulers) if ruler.column.kind == "date"]
        if len(times) == 1:
            return times[0]
        return min(self.ranked(), key=lambda j: self.rulers[j].column.kind == "label")

    def predict(self, rows: Array) -> Prediction:
        return (self.draws or self.model).predict_encoded(rows)

    def sample(self, rows: Array, count: int, seed: Any) -> Array:
        return (self.draws or self.model).sample(self.model.schema.decode(rows), count, seed=seed)

    def on_line(self, j: int) -> Array:
        """Which rows of the data differ from the anchor in this input at most."""
        return np.delete(self.model.x == self.anchor, j, axis=1).all(axis=1)

    def through(self, grids: Mapping[int, Array]) -> tuple[Array, Array]:
        """The anchor with these columns varied, and which of those rows the constraints allow.

        Under an equation, such as a mixture's total, the other inputs move to keep it true.
        """
        rows = np.tile(self.anchor, (len(next(iter(grids.values()))), 1))
        for j, grid in grids.items():
            rows[:, j] = grid
        if not (self.study and self.study.region.constraints):
            return rows, np.ones(len(rows), bool)
        space, columns = self.study.space, self.model.schema.columns
        values = np.column_stack(
            [x if c.kind == "label" else c.decode(x) for c, x in zip(columns, rows.T, strict=True)]
        )
        if self._equations:
            named = [name for equation in self._equations for name in equation.names]
            movable = np.isin(space.names, named) & ~space.labels
            movable[list(grids)] = False
            values = Rules(space, self._equations).repair(values, movable)[0]
            for j in np.flatnonzero(movable).tolist():
                rows[:, j] = columns[j].encode(values[:, j])
        return rows, Rules(space, self.study.region.constraints).hold(values, DRAWN_WITHIN)

    @cached_property
    def _equations(self) -> tuple[Constraint, ...]:
        return tuple(
            replace(constraint, condition=part)
            for constraint in (self.study.region.constraints if self.study else ())
            for part in conjuncts(constraint.condition)
            if isinstance(part, Compare) and part.relation == "=="
        )

    def held(self, varied: Sequence[int] = ()) -> str:
        """A sentence on where the inputs that a figure does not show are."""
        others = [j for j in range(len(self.anchor)) if j not in varied]
        if not others or len(self.anchor) == 1:
            return ""
        text = f"Other inputs are held at {self.anchor_name}"
        if self._equations:
            return f"{text}, except as they must move to keep {self._equations[0].text}."
        if varied and len(others) <= MOST_LISTED:
            text += ": " + ", ".join(f"{self.name(j)}={self.value(j, self.anchor)}" for j in others)
        return f"{text}."

    def value(self, j: int, row: Array) -> str:
        """One input of an encoded row, for reading."""
        column, x = self.model.schema.columns[j], row[j : j + 1]
        if column.kind == "date":
            return str(np.datetime_as_string(dates.from_days(x, None)[0], "auto"))
        value = column.decode(x)[0]
        return (
            short(float(value), 4 if abs(value) < 1e4 else 6)
            if column.kind == "number"
            else str(value)
        )


def _typical(model: Posterior) -> Array:
    """The row nearest the middle of the data. The middle itself may be no possible setting."""
    x = model.data.filled[thinned(len(model.y))]
    distance = np.zeros(len(x))
    for column, is_label in zip(x.T, model.schema.labels, strict=True):
        if is_label:
            codes, counts = np.unique(column, return_counts=True)
            distance += column != codes[counts.argmax()]
        else:
            distance += ((column - np.median(column)) / (column.std() or 1)) ** 2
    return x[distance.argmin()]


def _leading_row(study: Study, trials: Sequence[Trial], result: str, given: Settings) -> int:
    """Which of these trials is the best or, where no one is, did best on this result."""
    rows = {trial.number: row for row, trial in enumerate(trials)}
    for narrowed in (given, None):
        with suppress(KrigletError, KeyError):
            return rows[study.best_given(narrowed).number]
    sign = -1 if Goal(result, maximize=False) in study.goals else 1
    leaders = [trial for trial in study.pareto if trial.number in rows] or trials
    return rows[max(leaders, key=lambda trial: sign * trial.results[result]).number]
