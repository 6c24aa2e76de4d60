"""The part of a kernel that a few landmark rows explain: V Vᵀ, with V = k(x, landmarks) L⁻ᵀ."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from kriglet.arrays import Array
from kriglet.kernels.covariance import Covariance
from kriglet.solvers.batches import in_batches

# Landmarks are picked among this many times as many rows, taken at random.
CANDIDATES = 2
# Each landmark's variance is raised by this share, so L is sound under any hyperparameters.
BLUR = 1e-9


def landmarks(kernel: Covariance, x: Array, most: int, enough: float) -> Array:
    """Rows of x, each the least explained by those before, until none has `enough` left."""
    rng = np.random.default_rng(0)
    rows = x[rng.choice(len(x), min(len(x), CANDIDATES * most), replace=False)]
    if not len(rows):
        return rows
    weights = rng.uniform(0.9, 1, len(rows))  # these settle ties
    K = kernel.block(rows, rows).values * weights * weights[:, None]
    least = max(enough, BLUR * K.diagonal().max())
    _, pivots, rank, _ = lapack.dpstrf(K.T, least, lower=True, overwrite_a=True)
    return rows[pivots[: min(rank, most)] - 1]


class LowRank:
    def __init__(self, kernel: Covariance, rows: Array) -> None:
        self.kernel, self.rows = kernel, rows
        self._blur = 1 + BLUR * np.eye(len(rows))

    @cached_property
    def _inverse(self) -> Array:
        """L⁻¹."""
        if not len(self.rows):
            return self._blur
        L = np.linalg.cholesky(self.kernel.block(self.rows, self.rows).values * self._blur)
        return lapack.dtrtri(L, lower=True)[0]

    def features(self, x: Array, term: Covariance | None = None) -> Array:
        """V at x: its covariance, or one term's, with the whitened values at the landmarks."""
        if not len(self.rows):
            return x[..., :0]
        cross = (term or self.kernel).block(x.reshape(-1, x.shape[-1]), self.rows).values
        return (cross @ self._inverse.T).reshape(*x.shape[:-1], -1)

    def gradient(self, x: Array, V: Array, by_V: Array) -> Array:
        """For theta, of a function of V Vᵀ whose gradient for V is `by_V`."""
        if not len(self.rows):
            return np.zeros(len(self.kernel.theta))
        inverse = self._inverse

        def across(batch: slice) -> Array:
            return self.kernel.block(x[batch], self.rows).gradient(by_V[batch] @ inverse)

        W = -0.5 * inverse.T @ (V.T @ by_V) @ inverse * self._blur
        within = self.kernel.block(self.rows, self.rows).gradient(W)
        return sum(in_batches(across, len(x), len(self.rows)), within)
