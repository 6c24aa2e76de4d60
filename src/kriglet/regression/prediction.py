"""What a model says of some rows, in the user's units."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.column import Column
from kriglet.errors import InputError
from kriglet.regression.observation import GAUSSIAN, Latent, Likelihood, inflation
from kriglet.regression.quadrature import normal_nodes
from kriglet.regression.warps import Warp

if TYPE_CHECKING:
    import pandas as pd

# Gauss-Hermite nodes: enough for the variance of exp(f) when f has an sd of 3.
NODES = 40
# Terms of a series for covariances: as many as those nodes can tell apart.
HERMITE_TERMS = 20
UNWARPED = Warp()


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """A latent normal or Student's t for each row, seen through a warp and a likelihood.

    `mean`, `std` and `interval` describe the underlying function. The `observed` forms describe a
    new measurement of it. A t with two degrees of freedom or fewer has no sd, and `std` is then
    its scale; after a warp, the moments are those of a normal with the same latent variance.
    """

    latent_mean: Array
    latent_variance: Array
    noise_variance: Array | float = 0.0
    df: float = math.inf
    warp: Warp = UNWARPED
    likelihood: Likelihood = GAUSSIAN
    target: Column = field(default=Column("y"))

    @cached_property
    def latent(self) -> Latent:
        values = (self.latent_mean, self.latent_variance, self.noise_variance)
        mean, variance, noise = np.broadcast_arrays(
            *(np.array(v, float, copy=None, ndmin=1) for v in values)
        )
        return Latent(mean, variance, noise, self.df)

    @property
    def link(self) -> Warp:
        return self.likelihood.link or self.warp

    def __len__(self) -> int:
        return len(self.latent.mean)

    @cached_property
    def _function(self) -> tuple[Array, Array]:
        return self._moments(self.latent.variance, self.latent.noise)

    @property
    def mean(self) -> Array:
        return self._function[0]

    @cached_property
    def std(self) -> Array:
        return np.sqrt(self._function[1])

    @cached_property
    def std_observed(self) -> Array:
        total = self.latent.variance + self.likelihood.noise_variance(self.latent.noise)
        mean, variance = self._moments(total, np.zeros(()))
        return np.sqrt(variance + self.likelihood.scatter(mean, variance))

    def _moments(self, variance: Array, noise: Array) -> tuple[Array, Array]:
        mean, variance = self.latent.mean, variance * inflation(self.df)
        if self.likelihood.link:
            return self.likelihood.link.moments(mean, variance)
        if self.link == UNWARPED:
            return mean, variance
        first, second = np.zeros(len(mean)), np.zeros(len(mean))
        with np.errstate(over="ignore", invalid="ignore"):
            sd, middle = np.sqrt(variance), self.link.function(mean, noise)
            for point, weight in zip(*normal_nodes(NODES), strict=True):
                gap = self.link.function(mean + point * sd, noise) - middle
                first += weight * gap
                second += weight * gap**2
            spread = np.nan_to_num(second - first**2, nan=np.inf, posinf=np.inf)  # after overflow
            return np.where(np.isinf(middle), middle, middle + first), np.maximum(spread, 0)

    def covariance(self, latent: Array, observed: bool) -> Array:
        """In the user's units, from the latent one, which is overwritten."""
        mean, variance, noise, df = self.latent
        latent *= inflation(df)
        if self.link != UNWARPED:
            if observed:
                variance, noise = variance + self.likelihood.noise_variance(noise), 0 * noise
            sd = np.maximum(np.sqrt(variance * inflation(df)), 1e-150)
            values = self.link.function(mean + normal_nodes(NODES)[0][:, None] * sd, noise)
            latent = _mehler(values, latent / sd / sd[:, None])
        np.fill_diagonal(latent, (self.std_observed if observed else self.std) ** 2)
        return latent

    def quantile(self, share: float, observed: bool = False) -> Array:
        if not (isinstance(share, Real) and 0 <= float(share) <= 1):
            raise InputError(f"A quantile's share is one number from 0 to 1, not {share!r}.")
        with np.errstate(over="ignore"):
            if observed:
                return self.warp.inverse(self.likelihood.quantile(share, self.latent))
            latent = GAUSSIAN.quantile(share, self.latent._replace(noise=np.zeros(())))
            return self.link.function(latent, self.latent.noise)

    def interval(self, level: float = 0.95, observed: bool = False) -> tuple[Array, Array]:
        """The central interval, as (low, high), that holds each value with this probability."""
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise InputError(f"An interval's level lies between 0 and 1, like 0.95, not {level!r}.")
        return self.quantile((1 - level) / 2, observed), self.quantile((1 + level) / 2, observed)

    def cdf(self, y: Any) -> Array:
        """The probability that a new measurement is at most y."""
        z, possible, _ = self._warped(y)
        return np.where(possible, self.likelihood.cdf(z, self.latent), 0.0)

    def log_density(self, y: Any) -> Array:
        """Of each new measurement; for counts and classes, its log probability."""
        z, possible, log_slope = self._warped(y)
        return np.where(possible, self.likelihood.log_density(z, self.latent) + log_slope, -np.inf)

    def _warped(self, y: Any) -> tuple[Array, Array, Array]:
        y = self.target.encode(y if np.ndim(y) == 1 else np.ravel(y))
        if len(y) not in (1, len(self)):
            raise InputError(f"There are {len(self)} predictions but {len(y)} results.")
        with np.errstate(divide="ignore", invalid="ignore"):
            z, log_slope = self.warp.forward(y), np.log(self.warp.slope(y))
        possible = np.isfinite(z) | np.isnan(y)
        return np.where(possible, z, 0), possible, np.where(possible, log_slope, 0)

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        import pandas as pd

        values = self.mean, self.std, *self.interval(level)
        observed = self.std_observed, *self.interval(level, observed=True)
        names = "mean", "std", "low", "high", "std_observed", "low_observed", "high_observed"
        return pd.DataFrame(dict(zip(names, (*values, *observed), strict=True)))

    def __repr__(self) -> str:
        mean, std = (np.array2string(v, precision=4, threshold=6) for v in (self.mean, self.std))
        return f"{type(self).__name__}(mean={mean}, std={std})"


def _mehler(values: Array, correlation: Array) -> Array:
    """The covariance of functions of correlated normals, from their `values` at the nodes.

    Mehler's formula: the sum over k of correlation^k times the k-th Hermite coefficients.
    """
    points, weights = normal_nodes(NODES)
    norms = np.sqrt([float(math.factorial(k)) for k in range(HERMITE_TERMS + 1)])
    polynomials = np.polynomial.hermite_e.hermevander(points, HERMITE_TERMS) / norms
    total = np.zeros(correlation.shape)
    for coefficients in (polynomials.T * weights @ (values - values[NODES // 2]))[:0:-1]:
        total += np.outer(coefficients, coefficients)
        total *= correlation
    return total


class Component(Prediction):
    """One term of a sum, on the latent scale: there the means add up, before any warp is undone."""
