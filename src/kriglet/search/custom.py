"""A user's own GP, written in the user's units, as a model that the search can score with."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.regression.fitting import fit
from kriglet.search.space import Space


@dataclass(frozen=True, eq=False)
class Custom:
    space: Space
    posterior: Any
    sign: float
    scale: float

    def warp(self, values: Array) -> Array:
        return values / self.scale

    def predict(self, x: Array) -> tuple[Array, Array]:
        prediction = self.posterior.predict(self._table(x))
        return self.sign * prediction.mean / self.scale, (prediction.std / self.scale) ** 2

    def covariance(self, x: Array) -> Array:
        return self.posterior.covariance(self._table(x)) / self.scale**2

    def believing(self, x: Array) -> "Custom":
        table = self._table(x)
        updated = self.posterior.update(table, self.posterior.predict(table).mean, noise=0)
        return replace(self, posterior=updated)

    def _table(self, x: Array) -> dict[str, Any]:
        return _table(self.space, self.space.from_unit(x))


def fit_custom(
    space: Space, values: Array, costs: Array, noise: Array, sign: float, gp: Any
) -> Custom:
    rows, parameters = np.isfinite(costs), space.parameters.items()
    most = np.maximum(space.bounds[1], values.max(axis=0))
    posterior = fit(
        _table(space, values[rows]),
        sign * costs[rows],
        gp=gp,
        noise=noise[rows] if noise.any() else None,
        labels={space.names[j]: range(int(most[j]) + 1) for j in np.flatnonzero(space.labels)},
        logs=[name for name, p in parameters if getattr(p, "log", False)],
    )
    return Custom(space, posterior, sign, costs[rows].std() or 1.0)


def _table(space: Space, values: Array) -> dict[str, Array]:
    """Labels stay codes: a GP asks only whether two are equal."""
    columns = zip(space.names, values.T, space.labels, strict=True)
    return {name: column.astype(int) if label else column for name, column, label in columns}
