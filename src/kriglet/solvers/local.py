"""Batches of small regressions, each of one row on its neighbours.

A batch has a set of rows along its first axis; in each set, the row to be explained comes last.
"""

from typing import NamedTuple

import numpy as np
from numba import float64
from scipy import sparse

from kriglet.arrays import Array
from kriglet.solvers.compiled import compiled

# A neighbour that is only a placeholder has its variance multiplied by this, and so no weight.
UNHEARD = 1e30
# With this share of each row's prior variance as its noise, a regression cannot fail.
SAFE_NOISE = 1e-11


class Regression(NamedTuple):
    L: Array  # the Cholesky factor of the neighbours' covariance
    weights: Array
    variance: Array  # what the neighbours leave unexplained

    def solve(self, right: Array) -> Array:
        _substitute(self.L, solved := np.array(right, order="C"))
        return solved

    @property
    def whitening(self) -> Array:
        """What turns each set's values into its last row's error, in sds."""
        root = np.sqrt(np.maximum(self.variance, np.finfo(float).tiny))[:, None]
        return np.hstack([-self.weights, np.ones_like(root)]) / root


def regress(K: Array, V: Array, noise: Array, sets: Array | None = None) -> Regression:
    """Under the covariance K - V Vᵀ + diag(noise).

    `sets` numbers the last rows of each set: those that repeat the very last are placeholders.
    """
    R = K - V @ V.mT if V.size else K.copy()
    _diagonals(R)[:] += noise
    if sets is not None:
        _diagonals(R)[:, -sets.shape[1] : -1] *= np.where(sets[:, :-1] == sets[:, -1:], UNHEARD, 1)
    L, cross = np.linalg.cholesky(R[:, :-1, :-1]), R[:, -1, :-1]
    _substitute(L, weights := np.array(cross, order="C"))
    return Regression(L, weights, R[:, -1, -1] - np.einsum("ij,ij->i", weights, cross))


def safe(noise: Array, K: Array) -> Array:
    """The noise of each row of each set, raised where rounding could outweigh it."""
    variances = _diagonals(K)
    return np.maximum(noise, SAFE_NOISE * np.where(variances > 0, variances, noise == 0))


def _diagonals(K: Array) -> Array:
    return np.einsum("kii->ki", K)


def on_sets(values: Array, sets: Array) -> sparse.csr_array:
    """The square matrix with each row's `values` in the columns of its set."""
    count, each = sets.shape
    starts = np.arange(0, sets.size + 1, each, dtype=np.int32 if sets.size < 2**31 else np.int64)
    return sparse.csr_array((values.ravel(), sets.ravel(), starts), (count, count))


@compiled((float64[:, :, ::1], float64[:, ::1]))
def _substitute(L: Array, right: Array) -> None:
    """Each row b of `right` becomes (L Lᵀ)⁻¹ b. NumPy has no batched triangular solve."""
    count, size = right.shape
    for i in range(size):
        for k in range(count):  # inside, so that no step waits for the one before
            total = right[k, i]
            for j in range(i):
                total -= L[k, i, j] * right[k, j]
            right[k, i] = total / L[k, i, i]
    for i in range(size - 1, -1, -1):
        for k in range(count):
            right[k, i] = value = right[k, i] / L[k, i, i]
            for j in range(i):
                right[k, j] -= L[k, i, j] * value
