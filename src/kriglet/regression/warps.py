"""Increasing maps from a result to the scale on which it is modelled."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.kernels.settings import Parameter, Setting, Written, checked

# A likely offset, as a share of the span of the results, and its prior's log sd.
LIKELY_OFFSET = 0.2
OFFSET_WIDTH = 2.0


@dataclass(frozen=True, repr=False)
class Warp(Written):
    """No change. A warp of your own overrides `forward`, `slope` and `inverse`."""

    def forward(self, y: Array) -> Array:
        return y

    def slope(self, y: Array) -> Array:
        return np.ones_like(y)

    def inverse(self, z: Array) -> Array:
        return z

    def function(self, z: Array, noise: Array) -> Array:
        """The underlying function where the latent one is z and its noise has this variance."""
        return self.inverse(z)

    def bind(self, y: Array) -> tuple[Self, list[Parameter]]:
        """This warp with whatever it takes from the results filled in, and its parameters."""
        return self, []


@dataclass(frozen=True, repr=False)
class Log(Warp):
    """For a positive result whose errors are in proportion to it. The function is its median."""

    def forward(self, y: Array) -> Array:
        return np.log(y)

    def slope(self, y: Array) -> Array:
        return 1 / y

    def inverse(self, z: Array) -> Array:
        return np.exp(z)


@dataclass(frozen=True, repr=False)
class SoftLog(Warp):
    """log(`offset` + the distance from `start`) as far as `end`, and straight beyond both.

    So it takes any result, and no prediction explodes. It leaves `start` and `end` where they
    are. By default they are the least and the greatest result; swapped, they suit a result that
    bunches up at the top. The function is the mean of the measurements.
    """

    start: float | None = None
    end: float | None = None
    offset: Setting = None

    def __post_init__(self) -> None:
        self.__dict__["offset"] = checked("offset", self.offset)

    def bind(self, y: Array) -> tuple[Self, list[Parameter]]:
        start = float(y.min() if self.start is None else self.start)
        end = float(y.max() if self.end is None else self.end)
        if start == end:
            raise InputError("SoftLog needs results that differ.")
        # With no least offset, ties at the start would earn an endless Jacobian.
        distances = np.abs(np.append(y[y != start], end) - start)
        least = float(np.quantile(distances, np.mean(y == start)))
        likely = LIKELY_OFFSET * abs(end - start)
        offset = Parameter(
            "offset", self.offset, likely, OFFSET_WIDTH, owner="transform", least=least
        )
        return replace(self, start=start, end=end), [offset]

    def _numbers(self) -> tuple[float, float, float, float]:
        """The start; the signed offset; the span in offsets; the signed units of one log."""
        start, end, offset = np.array([self.start, self.end, self.offset], dtype=float)
        reach = abs(end - start) / offset
        return start, (end - start) / reach, reach, (end - start) / np.log1p(reach)

    def forward(self, y: Array) -> Array:
        start, offset, reach, stretch = self._numbers()
        u = (y - start) / offset
        inside = u.clip(0, reach)
        return start + stretch * (np.log1p(inside) + (u - inside) / (1 + inside))

    def slope(self, y: Array) -> Array:
        start, offset, reach, stretch = self._numbers()
        return stretch / offset / (1 + ((y - start) / offset).clip(0, reach))

    def inverse(self, z: Array) -> Array:
        start, offset, reach, stretch = self._numbers()
        log = (z - start) / stretch
        inside = log.clip(0, np.log1p(reach))
        u = np.expm1(inside)
        return start + offset * (u + (log - inside) * (1 + u))

    def function(self, z: Array, noise: Array) -> Array:
        step = np.sqrt(3 * noise)  # Gauss-Hermite with three nodes
        return (self.inverse(z - step) + 4 * self.inverse(z) + self.inverse(z + step)) / 6
