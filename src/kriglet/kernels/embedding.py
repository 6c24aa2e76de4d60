"""Coordinates in which rows that a kernel finds alike are near each other."""

import math

import numpy as np

from kriglet.arrays import Array
from kriglet.kernels.covariance import Added, Covariance, Multiplied
from kriglet.kernels.logscale import LogScaled
from kriglet.kernels.pairings import Circular, Distance

# A label goes round this many circles at unrelated speeds, which puts any two about 1 apart.
LABEL_SPEEDS = np.sqrt([2, 3, 5, 7]) * math.pi


def embedding(kernel: Covariance, x: Array, origin: Array) -> Array:
    """(n, any number), in lengthscales from the row `origin`. A sum's terms count by amplitude."""
    if isinstance(kernel, LogScaled):
        return embedding(kernel.inner, kernel.warp(x)[0], kernel.warp(origin)[0])
    if isinstance(kernel, Multiplied):
        return np.hstack([embedding(part, x, origin) for part in kernel.parts])
    if isinstance(kernel, Added):
        variances = np.array([part.diagonal(origin[None])[0] for part in kernel.parts])
        shares = zip(kernel.parts, np.sqrt(variances / (variances.sum() or 1)), strict=True)
        return np.hstack([share * embedding(part, x, origin) for part, share in shares])
    if isinstance(kernel, Distance):
        gaps, lengths, labels = (x - origin)[:, kernel.columns], kernel.lengthscale, kernel.labels
        radius = 1 / lengths[labels] / math.sqrt(2 * len(LABEL_SPEEDS))
        codes = (_circles(gaps[:, labels] * speed, radius) for speed in LABEL_SPEEDS)
        return np.hstack([gaps[:, ~labels] / lengths[~labels], *codes])
    if isinstance(kernel, Circular):
        angles = (x - origin)[:, kernel.columns] * (2 * math.pi / kernel.period)
        return _circles(angles, 1 / kernel.lengthscale)
    return np.zeros((len(x), 0))  # Linear, Constant and White have no notion of near


def ranks_exactly(kernel: Covariance) -> bool:
    """Whether nearer in the embedding always means more correlated."""
    if isinstance(kernel, LogScaled):
        return ranks_exactly(kernel.inner)
    return isinstance(kernel, Distance) and not kernel.labels.any()


def _circles(angles: Array, radius: Array) -> Array:
    return np.hstack([radius * np.cos(angles), radius * np.sin(angles)])
