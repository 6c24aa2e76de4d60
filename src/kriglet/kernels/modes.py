"""Kernels of one input as sums of modes, which is the form that the state-space solver needs.

A mode is φ(t) φ(t') exp(-rate τ) Σ cₖ τᵏ / k!, with τ = |t - t'|, and takes one state for each
coefficient. Sums and products of modes are modes. See Särkkä and Solin (2019), chapter 12.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ive

from kriglet.arrays import Array
from kriglet.kernels.catalogue import Matern12, Matern32, Matern52, Periodic
from kriglet.kernels.covariance import Added, Covariance, Multiplied
from kriglet.kernels.pairings import Circular, Distance, Dot, Equal

# For each Matérn kernel, rate × lengthscale and the coefficients in units of the rate.
MATERNS = {
    Matern12: (1.0, [1.0]),
    Matern32: (math.sqrt(3), [1.0, 1.0]),
    Matern52: (math.sqrt(5), [1.0, 1.0, 2 / 3]),
}
# The Kalman loops are written for this many coefficients, which Matérn 5/2 needs.
MOST_COEFFICIENTS = 3
# Each row costs the square of the number of states.
MOST_STATES = 400
# The harmonics left out of a periodic kernel hold less than this share of its variance.
TOLERANCE = 1e-8
# A rate at which nothing outlasts any gap.
AT_ONCE = 1e150


class NoModes(np.linalg.LinAlgError):
    """The kernel has no state-space form. Within a fit, that only rules out a step."""


class Factor(NamedTuple):
    """Of φ: with u = scale · (t - origin), cos(u - phase), or u itself if there is no phase."""

    scale: float
    origin: float
    phase: float | None = None
    period: int = 0  # the position in theta of a wave's period

    def __call__(self, t: Array) -> Array:
        u = self.scale * (t - self.origin)
        return u if self.phase is None else np.cos(u - self.phase)

    def slope(self, t: Array) -> Array:
        """A wave's, in the logarithm of its period."""
        u = self.scale * (t - self.origin)
        return u * np.sin(u - (self.phase or 0.0))


class Mode(NamedTuple):
    """Along the first axis of an array come its value, then its slope in each entry of theta."""

    coefficients: Array
    rate: Array
    factors: tuple[Factor, ...] = ()
    exact: bool = True

    def feature(self, t: Array) -> Array | float:
        """φ(t)."""
        return math.prod((factor(t) for factor in self.factors), start=1.0)

    def gradient(self, t: Array, by_coefficient: Array, by_rate: float, by_feature: Array) -> Array:
        """The chain rule, from this mode's numbers back to theta."""
        by_theta = self.coefficients[1:] @ by_coefficient + self.rate[1:] * by_rate
        for i, factor in enumerate(self.factors):
            if factor.phase is not None:
                others = self._replace(factors=self.factors[:i] + self.factors[i + 1 :])
                by_theta[factor.period] += by_feature @ (factor.slope(t) * others.feature(t))
        return by_theta


def modes_by_term(kernel: Covariance, origin: float) -> list[list[Mode]]:
    """The modes of each of `kernel.terms`. Phases count from `origin`, which keeps their digits."""
    size = len(kernel.theta)

    def parts(kernels: Sequence[Covariance], start: int) -> list[list[Mode]]:
        starts = np.cumsum([start, *(len(one.theta) for one in kernels)])
        return [modes(one, int(first)) for one, first in zip(kernels, starts, strict=False)]

    def modes(kernel: Covariance, start: int) -> list[Mode]:
        if isinstance(kernel, Added):
            return [mode for part in parts(kernel.parts, start) for mode in part]
        if isinstance(kernel, Multiplied):
            return reduce(_products, parts(kernel.parts, start))
        # Each row of `own` is a slope of 1 in one of this leaf's parameters.
        own = np.eye(len(kernel.theta), 1 + size, 1 + start)
        return _leaf(kernel, np.eye(1, 1 + size)[0], own, origin)

    terms = parts(kernel.terms, 0)
    _require_few(count_states(terms))
    return terms


def count_states(terms: Sequence[Sequence[Mode]]) -> int:
    return sum(mode.coefficients.shape[1] for term in terms for mode in term)


def _leaf(kernel: Covariance, value: Array, own: Array, origin: float) -> list[Mode]:
    if not isinstance(kernel, Distance | Circular | Dot | Equal):
        raise NoModes(f"{type(kernel.written()).__name__} has no state-space form")
    kind, variance = type(kernel.kernel), kernel.variance * (value + 2 * own[0])
    if isinstance(kernel, Equal):  # White, or with no columns Constant
        return [Mode(variance[:, None], value * AT_ONCE * len(kernel.columns))]
    if isinstance(kernel, Dot):
        scale, zero = (np.ravel(v)[0] for v in (kernel.kernel.scale, kernel.kernel.origin))
        return [Mode(variance[:, None], 0 * value, (Factor(1 / scale, zero),))]
    if isinstance(kernel, Circular) and kind is Periodic:
        return _harmonics(kernel, variance, own, origin)
    if isinstance(kernel, Distance) and kind in MATERNS and not kernel.labels.any():
        root, shape = MATERNS[kind]
        rate, powers = root / kernel.lengthscale[0], np.arange(len(shape))
        slopes = variance[:, None] - kernel.variance * np.outer(own[1], powers)
        return [Mode(slopes * shape * rate**powers, rate * (value - own[1]))]
    labelled = isinstance(kernel, Distance) and kernel.labels.any()
    raise NoModes(f"{'a column of labels' if labelled else kind.__name__} has no state-space form")


def _harmonics(kernel: Circular, variance: Array, own: Array, origin: float) -> list[Mode]:
    """exp(z cos u - z) = Σ Iⱼ(z) exp(-z) cos(ju) over all whole j (Solin and Särkkä 2014)."""
    z, first = kernel.lengthscale[0] ** -2, int(kernel.kernel.centred)
    bessel = ive(np.arange(-1, MOST_STATES), z)
    weights = bessel[1:-1] * np.where(np.arange(MOST_STATES - 1), 2, 1)
    slopes = -z * (bessel[:-2] + bessel[2:] - 2 * bessel[1:-1])  # of exp(-z) Iⱼ, in log lengthscale
    slopes[1:] *= 2
    if first:  # without the constant, and scaled up to the whole variance again
        weights, slopes = np.array([weights, slopes]) / weights[1:].sum()
        slopes += weights * slopes[0]
    left_out = weights[::-1].cumsum()[::-1]
    count = max(first + 1, int(np.count_nonzero(~(left_out < TOLERANCE))))
    _require_few(2 * count - 1)
    found = []
    for j in range(first, count):
        coefficients = (weights[j] * variance + slopes[j] * kernel.variance * own[1])[:, None]
        speed, period = 2 * math.pi * j / kernel.period[0], int(own[2].argmax()) - 1
        waves = [(Factor(speed, origin, phase, period),) for phase in (0.0, math.pi / 2)]
        found += [Mode(coefficients, 0 * variance, f, exact=False) for f in (waves if j else [()])]
    return found


def _products(left: list[Mode], right: list[Mode]) -> list[Mode]:
    _require_few(len(left) * len(right))
    return [_product(a, b) for a, b in product(left, right)]


def _product(a: Mode, b: Mode) -> Mode:
    count = a.coefficients.shape[1] + b.coefficients.shape[1] - 1
    if count > MOST_COEFFICIENTS:
        raise NoModes("this product of Matérn kernels has no state-space form")
    coefficients = np.zeros((len(a.rate), count))
    for (i, p), (j, q) in product(enumerate(a.coefficients.T), enumerate(b.coefficients.T)):
        coefficients[:, i + j] += math.comb(i + j, i) * np.append(
            p[0] * q[0], p[0] * q[1:] + q[0] * p[1:]
        )
    return Mode(coefficients, a.rate + b.rate, a.factors + b.factors, a.exact and b.exact)


def _require_few(states: int) -> None:
    if states > MOST_STATES:
        raise NoModes(f"this kernel needs over {MOST_STATES} states")
