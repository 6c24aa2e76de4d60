"""The hyperparameters of the search's model: their priors, and their most probable values.

The covariance is a Matérn-5/2, plus a tilted bowl, plus noise. The mean and the overall scale have
closed forms. What is left is a lengthscale for each input, the amplitude of the bowl, the variance
of the noise (both relative to the Matérn) and the two offsets of the warp. `theta` holds the
logarithm of each over its prior's median, so one `theta` serves while the runs change a little.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from kriglet.arrays import Array
from kriglet.kernels.catalogue import Linear, Matern52
from kriglet.kernels.covariance import Covariance
from kriglet.kernels.settings import Scales
from kriglet.search.descent import minimised
from kriglet.search.warp import Warped, unwarped, warped
from kriglet.solvers.dense import Dense


class Belief(NamedTuple):
    """A prior on a log scale, and the factors by which a fit may go below and above its median."""

    median: float
    width: float
    down: float
    up: float
    heavy_tailed: bool = False


# Lengthscales, times √d since points lie that much further apart. Short ones keep the search near
# what it knows. Heavy tails let a few runs set aside an input that does nothing.
LENGTHSCALE = Belief(0.22, 0.45, 50, 200, heavy_tailed=True)
# Neighbouring labels or levels are alike, however few they are: their lengthscale's median is at
# least this many times the gap between them.
NEIGHBOURS = 1.0
# The width of a factor that all lengthscales share, so that each input informs the others.
SHARED = 0.45
# Small until the runs show a trend, and then free to dwarf the Matérn.
BOWL = Belief(0.2, 1.0, 100, 1e3)
# A few runs cannot show noise, so some is assumed. The heavy tail lets an exact function shed it.
NOISE = Belief(0.02, 2.0, 1e7, 1e3, heavy_tailed=True)
# The lower offset is in units of the median cost, the upper in units of the range. The likelihood
# grows without end as either nears zero, hence the floors.
BELOW, ABOVE = Belief(5.0, 1.2, 750, 1e3), Belief(2.0, 1.7, 37, 1e3)
# A heavy tail falls off as this power.
TAIL = 3.0
# A fit's first step is this share of each prior's width, and a factor of e at most.
FIRST_STEP = 0.7
# It evaluates the likelihood this often, and 1.5 times more for each input.
EVALUATIONS = 12
# Added to the noise, as a share of the bowl's variance, so that rounding cannot exceed it.
ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Runs:
    """What a model is fitted to. Equal contents make equal keys for the memo."""

    labels: Array
    gaps: Array
    """Between neighbouring values of each input: 1 for labels, 0 for a continuous range."""
    x: Array
    costs: Array
    noise: Array
    """Known standard deviations, or 0."""
    reach: float
    """The share of each range that the rows span, which scales the lengthscales' prior."""
    warp: bool

    @cached_property
    def _key(self) -> tuple[object, ...]:
        arrays = self.labels, self.gaps, self.x, self.costs, self.noise
        return *(array.tobytes() for array in arrays), self.reach, self.warp

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Runs) and self._key == other._key


class Conditioned(NamedTuple):
    """The GP given the runs, for (z - mean) / scale."""

    solver: Dense
    warped: Warped
    mean: float
    scale: float
    noise: float
    residuals: Array
    weights: Array
    mean_precision: float


class Evidence:
    """The posterior density of `theta`, given some runs."""

    def __init__(self, runs: Runs) -> None:
        labels, costs = runs.labels, runs.costs
        self.d, self.warp = len(labels), runs.warp
        self.best = float(costs.min())
        self.range = float(costs.max()) - self.best or abs(self.best) or 1.0
        self.y = y = (costs - self.best) / self.range

        beliefs = [*[LENGTHSCALE] * self.d, BOWL, NOISE, BELOW, ABOVE]
        medians, self.widths, down, up, self.heavy_tailed = np.array(beliefs).T
        lengths = np.maximum(LENGTHSCALE.median * runs.reach, NEIGHBOURS * runs.gaps)
        medians[: self.d] = math.sqrt(self.d) * lengths
        medians[-2] *= np.sort(y)[len(y) // 2] or y.mean() or 1.0
        self.likely, self.bounds = np.log(medians), (-np.log(down), np.log(up))

        # Known noise does not grow with the scale, as the closed form assumes, so it fixes that.
        known = runs.noise / self.range
        self.scale = max(y.std(), known.mean()) if known.any() else None
        rows = with_bowl(runs.x, labels)
        self.solver = Dense(_kernel(tuple(labels)), rows, (known / (self.scale or 1.0)) ** 2)

    def warped(self, y: Array, theta: Array) -> Warped:
        return warped(y, (self.likely + theta)[-2:]) if self.warp else unwarped(y)

    def conditioned(self, theta: Array) -> Conditioned:
        *logs, log_noise = (self.likely + theta)[:-2]
        noise = math.exp(log_noise)
        kernel = self.solver.kernel.at(np.array([0.0, *logs]))
        floor = ROUNDING * math.exp(2 * logs[-1])
        solver = self.solver.at(kernel, self.solver.noise + (noise + floor))
        bent = self.warped(self.y, theta)
        by_z, by_one = solver.solve(np.array([bent.z, np.ones(len(bent.z))]).T).T
        precision = by_one.sum()
        mean = by_z.sum() / precision
        residuals, weights = bent.z - mean, by_z - mean * by_one
        scale = self.scale or math.sqrt(abs(residuals @ weights) / max(len(weights) - 1, 1)) or 1.0
        return Conditioned(
            solver, bent, mean, scale, noise, residuals / scale, weights / scale, precision
        )

    def loss(self, theta: Array) -> tuple[float, Array]:
        """Minus the log density, and its gradient. The mean is integrated out, as in REML."""
        model, n = self.conditioned(theta), len(self.y)
        solver, bent, precision = model.solver, model.warped, model.mean_precision
        misfit = model.residuals @ model.weights + solver.log_determinant + math.log(precision)
        value = misfit / 2 + (n - 1) * math.log(model.scale) - bent.log_jacobian
        # The second column gives the gradient of log(precision).
        columns = np.array([model.residuals, np.full(n, precision**-0.5)]).T
        by_kernel, by_noise = solver.gradient(columns)
        by_warp = bent.log_jacobian_gradient - bent.z_gradient @ model.weights / model.scale
        gradient = np.concatenate([by_kernel[1:], [by_noise.sum() * model.noise], by_warp])
        penalty, pull = self._prior(theta)
        return value + penalty, pull - gradient

    def _prior(self, theta: Array) -> tuple[float, Array]:
        t = self._unshared(theta / self.widths)
        stretch = 1 + self.heavy_tailed * t * t / TAIL
        penalty = np.where(self.heavy_tailed, TAIL * np.log(stretch), t * t)
        return penalty.sum() / 2, self._unshared(t / stretch) / self.widths

    def _unshared(self, t: Array) -> Array:
        """`t` times the inverse root of the prior's correlations, which is its own transpose."""
        shrink = 1 - (1 + self.d * (SHARED / LENGTHSCALE.width) ** 2) ** -0.5
        t[: self.d] -= shrink * t[: self.d].sum() / self.d
        return t


@lru_cache(maxsize=16)
def most_probable(runs: Runs) -> Array:
    """`theta`, by a short climb from the prior. It depends on the runs alone, so a memo is safe."""
    evidence = Evidence(runs)
    start = np.zeros(len(evidence.likely))
    if not evidence.y.any():
        return start
    unit = np.minimum(FIRST_STEP * evidence.widths, 1)
    evaluations = EVALUATIONS + 3 * evidence.d // 2
    return minimised(evidence.loss, start, evidence.bounds, unit, evaluations)


def with_bowl(x: Array, labels: Array) -> Array:
    """`x` and one more column: the squared distance from the middle of the numbers' ranges."""
    return np.concatenate([x, ((x - 0.5) ** 2 @ ~labels)[:, None]], axis=1)


def bowl_spread(numbers: int) -> float:
    """About the sd of that column over the cube."""
    return math.sqrt(numbers or 1) / 12


def without_bowl(gradient: Array, x: Array, labels: Array) -> Array:
    """A gradient for `with_bowl(x)` as one for `x`."""
    return gradient[..., :-1] + gradient[..., -1:] * (2 * x - 1) * ~labels


@lru_cache(maxsize=16)
def _kernel(labels: tuple[bool, ...]) -> Covariance:
    d, numbers = len(labels), [j for j, label in enumerate(labels) if not label]
    m = len(numbers)
    # Over the cube, the tilt and the bowl each have mean 0 and a variance of about 1.
    origin, scale = [0.5] * m + [m / 12], [math.sqrt(m / 12)] * m + [bowl_spread(m)]
    bowl = Linear(tuple(origin), tuple(scale), columns=[*numbers, d])
    scales = Scales(np.zeros((1, d + 1)), np.array([*labels, False]))
    return (Matern52(columns=range(d)) + bowl).bind(scales)
