"""Averages of a likelihood over a normal belief about the latent function, a row at a time.

Both integrands here are close to exp(-rate·(eᵟ - 1 - δ)), the density of a gamma's logarithm. It
has one straight flank and one cliff, which Gauss-Hermite rules follow badly.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from kriglet.arrays import Array

# An integrand is followed until it has fallen by this many nats.
DEPTH = 18.0
# Gauss-Legendre nodes on each side of a peak: about six digits.
SIDE_NODES = 16
# Gauss-Hermite nodes, for a function that is no narrower than the normal.
SMOOTH_NODES = 16
# The trapezoid rule's step, in sds of a peak: also about six digits.
STEP = 0.7
# Rows are taken this many at a time, so that an array of all their nodes stays in the cache.
ROWS = 1024


def by_rows(function: Callable[..., Array], *columns: Array | float) -> Array:
    """`function` gets each argument as (rows, 1). Its result has the rows as its last axis."""
    table = np.stack(np.broadcast_arrays(*columns))[..., None]
    if not table.size:
        return np.zeros(0)
    starts = range(0, table.shape[1], ROWS)
    return np.concatenate([function(*table[:, i : i + ROWS]) for i in starts], axis=-1)


def _flanks(rate: Array | float) -> tuple[Array, Array]:
    """Distances below and above zero by which rate·(eᵟ - 1 - δ) has passed DEPTH."""
    below = DEPTH / rate + np.sqrt(2 * DEPTH / rate)
    return below, np.log1p(below)


@cache
def _legendre() -> tuple[Array, Array]:
    points, weights = np.polynomial.legendre.leggauss(SIDE_NODES)
    return (points + 1) / 2, weights / 2


def _peak(rate: Array, variance: Array | float) -> tuple[Array, Array]:
    """Nodes δ and weights for an integral against exp(-rate·(eᵟ - 1 - δ) - δ² / 2·variance)."""
    points, weights = _legendre()
    below, above = (np.minimum(flank, np.sqrt(2 * DEPTH * variance)) for flank in _flanks(rate))
    nodes = np.hstack([-below * points, above * points])
    heights = np.exp(-rate * (np.expm1(nodes) - nodes) - nodes**2 / (2 * variance))
    return nodes, heights * np.hstack([below * weights, above * weights])


def tilted_count(y: Array, mean: Array, variance: Array) -> Array:
    """Of Poisson(y; exp f)·Normal(f): the log integral, E f, E exp f and Cov(f, exp f) / Var f."""
    variance = np.maximum(variance, 1e-20)
    # At the mode, variance·exp(f) solves ω + log ω = log variance + mean + variance·y.
    omega = special.wrightomega(np.log(variance) + mean + variance * y)
    by_rate = np.log(np.maximum(omega, 1) / variance)
    shift = np.where(omega > 1, by_rate - mean, variance * y - omega)
    mode = mean + shift
    rate = np.maximum(np.exp(mode), 1e-200)
    nodes, weights = _peak(rate, variance)
    total = weights.sum(axis=1, keepdims=True)
    height = y * mode - rate - special.gammaln(y + 1) - shift**2 / (2 * variance)
    log_integral = height + np.log(total) - np.log(2 * np.pi * variance) / 2

    def average(values: Array) -> Array:
        return (weights * values).sum(axis=1, keepdims=True) / total

    centre, growth = average(nodes), np.expm1(nodes)
    slope = rate * average((nodes - centre) * growth) / average((nodes - centre) ** 2)
    return np.hstack([log_integral, mode + centre, rate * (1 + average(growth)), slope]).T


def count_cdf(y: Array, mean: Array, variance: Array) -> Array:
    """P(count <= y) is P(f < log G) for G ~ Gamma(y + 1). Average over the narrower of the two."""
    shape, sd, result = y + 1, np.sqrt(variance), np.empty(len(y))
    sure = (variance * shape < 1)[:, 0]
    points, weights = normal_nodes(SMOOTH_NODES)
    rates = np.exp(np.minimum(mean[sure] + sd[sure] * points, 700))
    result[sure] = special.gammaincc(shape[sure], rates) @ weights
    nodes, heights = _peak(shape[~sure], math.inf)
    chances = special.ndtr((np.log(shape[~sure]) + nodes - mean[~sure]) / sd[~sure])
    result[~sure] = (heights * chances).sum(axis=1) / heights.sum(axis=1)
    return result


@cache
def normal_nodes(count: int) -> tuple[Array, Array]:
    """Points and weights for an average over a standard normal."""
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    return points, weights / weights.sum()


def scale_mixture(df: float, gap: Array, noise: Array) -> tuple[Array, Array]:
    """A t is a normal with its variance times a random factor: those factors, and log weights.

    They reach far enough for a t with the squared scale `noise` to explain each `gap` alone.
    """
    rate = df / 2
    below, above = map(float, _flanks(rate))
    farthest = below + math.log1p(float((gap**2 / noise).max()) / df)
    step = STEP / math.sqrt(rate + 1)
    logs = np.arange(above + step, -min(farthest, 600), -step)  # of the factor's reciprocal
    log_weights = -rate * (np.expm1(logs) - logs)
    return np.exp(-logs), log_weights - math.log(np.exp(log_weights).sum())
