"""A GP bound to data: its parameters, and the Gaussian problem that given values of them pose."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.kernels.covariance import Covariance, Nothing
from kriglet.kernels.settings import numbers
from kriglet.regression.data import Data
from kriglet.regression.gp import GP
from kriglet.regression.noise import NOISE_WIDTH, Noise
from kriglet.regression.observation import GAUSSIAN
from kriglet.regression.prediction import UNWARPED
from kriglet.regression.trend import Design, Trend
from kriglet.regression.warps import Warp

# The log sd of a prior that says nothing, under which a trend alone is exactly least squares.
FLAT = 1e8


class Parts(NamedTuple):
    kernel: Covariance
    noise: Array  # the noise's share of theta
    warp: Warp


class Model:
    """`theta` holds the logarithms of the kernel's, the noise's and the warp's `parameters`.

    `table` has all the rows, and `data` those that count.
    """

    def __init__(self, gp: GP, data: Data) -> None:
        self.gp, self.table = gp, data
        self.data = data = data.counted
        self.likelihood = gp.likelihood or GAUSSIAN
        self.likelihood.check(data)
        self.warp, self._warp_parameters = (gp.transform or UNWARPED).bind(data.y)
        z = self.likely_latent()
        self.level = gp.mean if isinstance(gp.mean, float) else float(z.mean())
        self.spread = float((z - z[0]).std()) or abs(float(z[0])) or 1.0
        amplitude = math.hypot(self.spread, self.level - z.mean())
        self.scales = data.scales(max(amplitude, 1.0) if self.likelihood.link else amplitude)
        self.kernel = gp.kernel.bind(self.scales) if gp.kernel else Nothing()
        noise = 0.0 if self.likelihood.link else gp.noise
        self.noise = Noise(noise, data, self.spread, NOISE_WIDTH if gp.kernel else FLAT)
        self.parameters = [*self.kernel.parameters, *self.noise.parameters, *self._warp_parameters]
        self.theta = np.array([parameter.start for parameter in self.parameters])
        self._cuts = len(self.kernel.theta), len(self.kernel.theta) + len(self.noise.parameters)

    def likely_latent(self) -> Array:
        """The results on the latent scale, before anything is learned."""
        warp = self.warp_at(np.array([parameter.start for parameter in self._warp_parameters]))
        with np.errstate(all="ignore"):
            z = warp.forward(self.data.y)
        if not np.isfinite(z).all():
            row = np.isfinite(z).argmin()
            raise InputError(
                f"{self.gp.transform} cannot take the result {self.data.y[row]:g} in row "
                f"{self.data.rows[row]}, counting from 0. kg.SoftLog() takes any number."
            )
        return self.likelihood.likely(z)

    @property
    def integrated(self) -> bool:
        """Whether the mean's uncertainty is carried along, as a Trend's is."""
        return isinstance(self.gp.mean, Trend)

    @cached_property
    def design(self) -> Design | None:
        return Design(self.gp.mean, self.scales) if isinstance(self.gp.mean, Trend) else None

    def terms(self, x: Array) -> Array:
        """The columns of which the mean, less `level`, is an unknown combination."""
        return self.design(x) if self.design else np.ones((len(x), int(self.gp.mean is None)))

    def split(self, theta: Array) -> Parts:
        first, second = self._cuts
        return Parts(
            self.kernel.at(theta[:first]), theta[first:second], self.warp_at(theta[second:])
        )

    def warp_at(self, theta: Array) -> Warp:
        if not self._warp_parameters:
            return self.warp
        return replace(self.warp, **numbers(self._warp_parameters, theta))

    def written(self, theta: Array, constant: float = 0.0) -> GP:
        """The GP with every setting a number. A mean that was left out is `level + constant`."""
        kernel, noise, warp = self.split(theta)
        return replace(
            self.gp,
            kernel=kernel.written(),
            noise=None if self.likelihood.link else self.noise.written(noise),
            mean=self.level + constant if self.gp.mean is None else self.gp.mean,
            transform=self.gp.transform and warp,
        )
