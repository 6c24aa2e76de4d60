"""The noise of a GP: one sd, or one that varies across the inputs."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.kernels.settings import (
    Parameter,
    Setting,
    Settings,
    Written,
    checked,
    checked_columns,
    checked_each,
    numbers,
)
from kriglet.regression.data import Data

# The default prior, in shares of the result's sd: anything from none to all of it is likely.
LIKELY_NOISE = 0.15
NOISE_WIDTH = 2.0
# Learned noise stays above this share, where a Cholesky factor still has some digits left.
LEAST_NOISE = 1e-5
# Varying noise has about this many knots in all, with two to six for each column.
KNOTS = 12
# The log sd of a factor's prior: twice or half the usual noise is unremarkable.
FACTOR_WIDTH = 0.7
# A column with more labels than this gets no noise for each.
MOST_LEVELS = 12


@dataclass(frozen=True, repr=False)
class Varying(Written):
    """Noise whose sd is `sd` times a factor for each of the `columns`.

    A factor's logarithm runs straight between that column's `knots`, by default some of its
    quantiles, and is level beyond them. For labels the knots are labels, and any other has the
    factor 1. `factors` holds the values at all the knots in turn.
    """

    sd: Setting = None
    columns: Sequence[Hashable] | None = None
    knots: Sequence[Sequence[Any]] | None = None
    factors: Settings = None

    def __post_init__(self) -> None:
        self.__dict__["sd"] = checked("sd", self.sd)
        self.__dict__["columns"] = checked_columns(self.columns)
        self.__dict__["factors"] = checked_each("factors", self.factors)
        if self.knots is not None:
            self.__dict__["knots"] = tuple(map(checked_columns, self.knots))


class Noise:
    """A GP's noise bound to data: log sd = basis(x) @ theta."""

    def __init__(self, given: Setting | Varying, data: Data, size: float, width: float) -> None:
        self.given, self._columns = given, data.schema.columns
        sd = given.sd if isinstance(given, Varying) else given
        level = Parameter("noise", sd, LIKELY_NOISE * size, width, least=LEAST_NOISE * size)
        self.parameters, self._least = [level], math.log(level.least)
        self.knots: dict[int, Sequence[Any]] = {}
        if isinstance(given, Varying):
            self.knots = _knots(given, data)
            self.given = replace(given, columns=[data.schema.names[j] for j in self.knots])
            columns = [j for j, knots in self.knots.items() for _ in knots]
            factors = given.factors
            factors = factors if isinstance(factors, tuple) else (factors,) * len(columns)
            if len(factors) != len(columns):
                raise InputError(f"Varying has {len(columns)} knots but {len(factors)} factors.")
            self.parameters += [
                Parameter("factors", factor, 1.0, FACTOR_WIDTH, j)
                for factor, j in zip(factors, columns, strict=True)
            ]

    def _log_factor(self, x: Array, j: int, at_knots: Array) -> Array:
        column, knots = self._columns[j], self.knots[j]
        if column.kind != "label":
            return np.interp(x[:, j], knots, at_knots)
        known = dict(zip(knots, at_knots, strict=True))
        by_code = np.array([*(known.get(level, 0.0) for level in column.levels), 0.0])
        return by_code[np.minimum(x[:, j], len(column.levels)).astype(int)]

    def basis(self, x: Array) -> Array:
        hats = (
            self._log_factor(x, j, unit) for j, k in self.knots.items() for unit in np.eye(len(k))
        )
        return np.column_stack([np.ones(len(x)), *hats])

    def variance(self, x: Array, theta: Array) -> Array:
        log, start = np.full(len(x), theta[0]), 1
        for j, knots in self.knots.items():
            log += self._log_factor(x, j, theta[start : (start := start + len(knots))])
        return np.exp(2 * np.maximum(log, min(theta[0], self._least)))

    def written(self, theta: Array) -> float | Varying:
        values = numbers(self.parameters, theta)
        if not isinstance(self.given, Varying) or not self.knots:
            return values["noise"]
        knots = list(self.knots.values())
        return replace(self.given, sd=values["noise"], knots=knots, factors=values["factors"])


def _knots(varying: Varying, data: Data) -> dict[int, Sequence[Any]]:
    scales = data.scales(1.0)
    columns = scales.positions(varying.columns or scales.names).tolist()
    if varying.knots is not None:
        if len(varying.knots) != len(columns):
            raise InputError(f"Varying needs a list of knots for each of {len(columns)} columns.")
        given = dict(zip(columns, varying.knots, strict=True))
        if not all(scales.labels[j] or list(k) == sorted(k) for j, k in given.items()):
            raise InputError("Varying needs the knots of each column of numbers in rising order.")
        return given
    shares = np.linspace(0.02, 0.98, min(6, max(2, KNOTS // len(columns))))
    found = {
        j: data.schema.columns[j].levels or np.unique(np.quantile(scales.x[:, j], shares)).tolist()
        for j in columns
    }
    return {j: knots for j, knots in found.items() if 1 < len(knots) <= MOST_LEVELS}
