"""Increasing maps from a result to the scale on which it is modelled."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..kernels.settings import Parameter, Setting, Written, checked

# A likely width of the bend, as a share of the span of the results, and its prior's log sd.
LIKELY_WIDTH = 0.2
WIDTH_WIDTH = 2.0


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
class Asinh(Warp):
    """Straight within about `width` of `centre`, and like a logarithm beyond; takes any result.

    It leaves `centre` and `centre + span` where they are. By default those are the least and the
    greatest result. The function is the mean of the measurements.
    """

    centre: float | None = None
    width: Setting = None
    span: float | None = None

    def __post_init__(self) -> None:
        self.__dict__["width"] = checked("width", self.width)

    def bind(self, y: Array) -> tuple[Self, list[Parameter]]:
        centre = float(y.min()) if self.centre is None else self.centre
        distances = np.abs(y[y != centre] - centre)
        if self.span is None and not len(distances):
            raise InputError("Asinh needs results that differ.")
        span = self.span or float(distances.max())
        # With no least width, ties at the centre would earn an endless Jacobian.
        least = float(np.quantile(distances, np.mean(y == centre))) if len(distances) else 0.0
        width = Parameter("width", self.width, LIKELY_WIDTH * span, WIDTH_WIDTH, least=least)
        return replace(self, centre=centre, span=span), [width]

    def _numbers(self) -> tuple[float, float, float]:
        centre, width, span = np.array([self.centre, self.width, self.span], dtype=float)
        return centre, width, span / np.arcsinh(span / width)

    def forward(self, y: Array) -> Array:
        centre, width, stretch = self._numbers()
        return centre + stretch * np.arcsinh((y - centre) / width)

    def slope(self, y: Array) -> Array:
        centre, width, stretch = self._numbers()
        return stretch / np.hypot(y - centre, width)

    def inverse(self, z: Array) -> Array:
        return self.function(z, np.zeros(()))

    def function(self, z: Array, noise: Array) -> Array:
        centre, width, stretch = self._numbers()
        return centre + width * np.sinh((z - centre) / stretch) * np.exp(noise / stretch**2 / 2)
