"""The noise of a GP: one sd, or one that varies across the inputs."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..columns.column import NO_LABEL
from ..errors import InputError
from ..kernels.settings import (
    Parameter,
    Scales,
    Setting,
    Settings,
    Written,
    checked,
    checked_columns,
    checked_each,
    numbers,
)

# The default prior, in shares of the result's sd: anything from none to all of it is likely.
LIKELY_NOISE = 0.15
NOISE_WIDTH = 2.0
# Learned noise stays above this share, where a Cholesky factor still has some digits left.
LEAST_NOISE = 1e-5
# Varying noise has about this many knots in all, with two to six for each column.
KNOTS = 12
FACTOR_WIDTH = 0.7
# A column with more labels than this gets no noise for each.
MOST_LEVELS = 12


@dataclass(frozen=True, repr=False)
class Varying(Written):
    """Noise whose sd is `sd` times a factor for each of the `columns`.

    A factor's logarithm runs straight between that column's `knots`, by default some of its
    quantiles, and is level beyond them. `factors` holds the values at all the knots in turn.
    """

    sd: Setting = None
    columns: Sequence[Hashable] | None = None
    knots: Sequence[Sequence[float]] | None = None
    factors: Settings = None

    def __post_init__(self) -> None:
        self.__dict__["sd"] = checked("sd", self.sd)
        self.__dict__["columns"] = checked_columns(self.columns)
        self.__dict__["factors"] = checked_each("factors", self.factors)
        if self.knots is not None:
            self.__dict__["knots"] = tuple(tuple(sorted(map(float, k))) for k in self.knots)


class Noise:
    """A GP's noise bound to data: log sd = basis(x) @ theta."""

    def __init__(self, given: Setting | Varying, scales: Scales, width: float) -> None:
        self.given, size = given, scales.amplitude
        sd = given.sd if isinstance(given, Varying) else given
        level = Parameter("noise", sd, LIKELY_NOISE * size, width, least=LEAST_NOISE * size)
        self.parameters, self._least = [level], math.log(level.least)
        self.knots: dict[int, Sequence[float]] = {}
        if isinstance(given, Varying):
            self.knots = _knots(given, scales)
            self.given = replace(given, columns=[scales.names[j] for j in self.knots])
            columns = [j for j, knots in self.knots.items() for _ in knots]
            factors = given.factors
            factors = factors if isinstance(factors, tuple) else (factors,) * len(columns)
            if len(factors) != len(columns):
                raise InputError(f"Varying has {len(columns)} knots but {len(factors)} factors.")
            self.parameters += [
                Parameter("factors", factor, 1.0, FACTOR_WIDTH, j)
                for factor, j in zip(factors, columns, strict=True)
            ]

    def basis(self, x: Array) -> Array:
        hats = (
            np.interp(x[:, j], k, unit) for j, k in self.knots.items() for unit in np.eye(len(k))
        )
        return np.column_stack([np.ones(len(x)), *hats])

    def variance(self, x: Array, theta: Array) -> Array:
        log, start = np.full(len(x), theta[0]), 1
        for j, knots in self.knots.items():
            log += np.interp(x[:, j], knots, theta[start : (start := start + len(knots))])
        return np.exp(2 * np.maximum(log, min(theta[0], self._least)))

    def written(self, theta: Array) -> float | Varying:
        values = numbers(self.parameters, theta)
        if not isinstance(self.given, Varying) or not self.knots:
            return values["noise"]
        knots = list(self.knots.values())
        return replace(self.given, sd=values["noise"], knots=knots, factors=values["factors"])


def _knots(varying: Varying, scales: Scales) -> dict[int, Sequence[float]]:
    columns = scales.positions(varying.columns or scales.names).tolist()
    if varying.knots is not None:
        if len(varying.knots) != len(columns):
            raise InputError(f"Varying needs a list of knots for each of {len(columns)} columns.")
        return dict(zip(columns, varying.knots, strict=True))
    count = min(6, max(2, KNOTS // len(columns)))
    found: dict[int, Sequence[float]] = {}
    for j in columns:
        x = scales.x[:, j]
        if scales.labels[j]:  # one knot more at each end, for empty cells and for unseen labels
            knots = np.arange(NO_LABEL, x.max() + 2)
        else:
            knots = np.unique(np.quantile(x, np.linspace(0.02, 0.98, count)))
        if 1 < len(knots) <= MOST_LEVELS + 2:
            found[j] = knots.tolist()
    return found
