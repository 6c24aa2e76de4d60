"""The runs so far, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.search.expressions import Variable
from kriglet.search.limits import Limit
from kriglet.search.space import Space

# The cost of weighing a trade-off grows as a power of the number of goals.
MOST_GOALS = 4
# Results are a penalty, not a measurement, when they lie this many times further from the rest
# than either group spreads. Steep but honest functions leave no such gap.
PENALTY_GAP = 1e4
# The rest must show a spread of their own before anything can be called far from it.
FEWEST_HONEST = 3


class RunLike(Protocol):
    @property
    def params(self) -> Mapping[str, Any]: ...
    @property
    def state(self) -> str: ...
    @property
    def results(self) -> Mapping[str, Any]: ...
    @property
    def noise(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class Run:
    params: Mapping[str, Any]
    state: str = "done"
    results: Mapping[str, Any] = field(default_factory=dict)
    noise: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class History:
    """One row for each run that has not been retracted. NaN marks what was not measured."""

    number: int
    """The number of the next trial."""
    values: Array
    x: Array
    pending: Array
    failed: Array
    signs: Array
    """For each goal, what turns its result into a cost: 1 to minimise, -1 to maximise."""
    costs: Array
    cost_noise: Array
    """Known standard deviations, or 0."""
    limits: tuple[Limit, ...]
    limited: Array
    """The quantity that each limit bounds."""
    limited_noise: Array

    @classmethod
    def of(
        cls,
        space: Space,
        runs: Sequence[RunLike],
        *,
        maximize: Sequence[str] = (),
        minimize: Sequence[str] = (),
        limits: Sequence[Limit] = (),
    ) -> "History":
        goals = [*maximize, *minimize]
        if not 1 <= len(goals) <= MOST_GOALS:
            raise InputError(
                f"Give from 1 to {MOST_GOALS} goals, not {len(goals)}. "
                "A result that need only be good enough can be a limit."
            )
        kept = [run for run in runs if run.state != "retracted"]
        states = np.array([run.state for run in kept], object)
        values = space.encode([run.params for run in kept])
        signs = np.array([-1.0] * len(maximize) + [1.0] * len(minimize))
        costs = signs * _table([[run.results.get(name) for run in kept] for name in goals], kept)
        costs[states != "done"] = np.nan
        penalised = np.any([penalties(column) for column in costs.T], axis=0)
        costs[penalised] = np.nan
        limited = _table(
            [[limit.value({**run.params, **run.results}) for run in kept] for limit in limits], kept
        )
        for column in limited.T:
            column[penalties(np.abs(column)) & penalised] = np.nan
        plain = [m.quantity.name if isinstance(m.quantity, Variable) else "" for m in limits]
        return cls(
            number=len(runs),
            values=values,
            x=space.to_unit(values),
            pending=states == "pending",
            failed=(states == "failed") | penalised,
            signs=signs,
            costs=costs,
            cost_noise=_known_noise(kept, goals),
            limits=tuple(limits),
            limited=limited,
            limited_noise=_known_noise(kept, plain),
        )

    @property
    def complete(self) -> Array:
        """Which runs have a result for every goal."""
        return np.asarray(~np.isnan(self.costs).any(axis=1))


def penalties(costs: Array) -> Array:
    """Which costs are a stand-in for failure, such as 1e10, that would swamp every real one."""
    levels = np.unique(costs[np.isfinite(costs)])
    last_honest, first_penalty = levels[FEWEST_HONEST - 1 : -1], levels[FEWEST_HONEST:]
    spread = np.maximum(last_honest - levels[:1], levels[-1:] - first_penalty)
    cuts = first_penalty[(first_penalty - last_honest) / PENALTY_GAP > spread]
    if not len(cuts):
        return np.zeros(len(costs), bool)
    return (costs >= cuts[-1]) | penalties(np.where(costs < cuts[-1], costs, np.nan))


def _table(columns: list[list[Any]], runs: Sequence[RunLike]) -> Array:
    table = np.array(columns, float).reshape(len(columns), len(runs)).T
    return np.where(np.isfinite(table), table, np.nan)


def _known_noise(runs: Sequence[RunLike], names: Sequence[str]) -> Array:
    noise = _table([[run.noise.get(name) for run in runs] for name in names], runs)
    return np.where(noise > 0, noise, 0.0)
