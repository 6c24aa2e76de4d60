"""The exact solver for any kernel: a Cholesky factor of the whole matrix."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from kriglet.arrays import Array
from kriglet.kernels.covariance import Block, Covariance
from kriglet.solvers.linalg import (
    TILE,
    UPPER,
    conditional_covariance,
    gaussian_draws,
    require_memory,
    tiles,
)
from kriglet.solvers.threads import blas_threads_for

T = TypeVar("T")

# What is added to the diagonal, as a share of its mean, until the factorisation succeeds.
JITTERS = (0.0, 1e-13, 1e-11, 1e-9, 1e-7, 1e-5)
# Tiles kept for the gradient may fill this many n×n arrays, beside the one of the factor.
KEPT_MATRICES = 1.5
# New rows are predicted in groups of at least this many, for efficient triangular solves.
LEAST_GROUP = 256


def _on_suitable_threads(method: Callable[..., T]) -> Callable[..., T]:
    @wraps(method)
    def limited(self: "Dense", *arguments: Any, **named: Any) -> T:
        with blas_threads_for(len(self.x)):
            return method(self, *arguments, **named)

    return limited


class Factor(NamedTuple):
    L: Array  # Fortran order; above the diagonal it holds anything
    jitter: float
    blocks: list[Block]  # the first tiles of K


class Dense:
    """See `Solver`. Time grows as n³ and memory as n²."""

    name = "dense"
    exact = True

    def __init__(self, kernel: Covariance, x: Array, noise: Array) -> None:
        self.kernel, self.x, self.noise = kernel, x, noise
        self._room = 0.0  # how many numbers of the tiles to keep

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_factor"}

    def at(self, kernel: Covariance, noise: Array) -> Self:
        other = type(self)(kernel, self.x, noise)
        other._room = max(KEPT_MATRICES * len(self.x) ** 2, kernel.arrays * (3 * TILE) ** 2)
        return other

    @cached_property
    @_on_suitable_threads
    def _factor(self) -> Factor:
        n = len(self.x)
        require_memory(
            8 * (n * n + self._room),
            f"The dense solver on {n:,} rows",
            "Leave out solver=, and one that fits will be chosen.",
        )
        K = np.empty((n, n))
        for share in JITTERS:
            blocks, room = [], self._room
            for rows, columns in tiles(n):
                block = self.kernel.block(self.x[rows], self.x[columns])
                K[rows, columns] = block.values
                if (room := room - self.kernel.arrays * block.values.size) >= 0:
                    blocks.append(block)
            diagonal = K.reshape(-1)[:: n + 1]
            jitter = share and share * diagonal.mean()
            diagonal += self.noise + jitter
            L, failed = lapack.dpotrf(K.T, lower=True, clean=False, overwrite_a=True)
            if not failed and np.isfinite(L[-1, -1]):
                return Factor(L, jitter, blocks)
        raise np.linalg.LinAlgError("The covariance matrix is not positive definite.")

    @property
    def factor(self) -> Array:
        """L with L Lᵀ = C. Only its lower triangle has meaning."""
        return self._factor.L

    @property
    def jitter(self) -> float:
        return self._factor.jitter

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self.factor.diagonal()).sum())

    def solve(self, B: Array) -> Array:
        return lapack.dpotrs(self.factor, B, lower=True)[0]

    @_on_suitable_threads
    def gradient(self, B: Array) -> tuple[Array, Array]:
        # ½ sum(W * dC) with W = A Aᵀ - C⁻¹ (Rasmussen and Williams, equation 5.9).
        A = self.solve(B)
        L, _, blocks = self._factor
        del self._factor  # W takes its memory
        inverse = lapack.dpotri(L, lower=True, overwrite_c=True)[0]
        W = blas.dsyrk(1.0, A, beta=-1.0, c=inverse, lower=True, overwrite_c=True).T
        by_noise = W.diagonal() / 2
        W.reshape(-1)[:: len(W) + 1] = by_noise  # one triangle stands for both, but for this
        by_theta = np.zeros(len(self.kernel.theta))
        kept = iter(blocks)
        for rows, columns in tiles(len(W)):
            block = next(kept, None) or self.kernel.block(self.x[rows], self.x[columns])
            tile = W[rows, columns]
            if rows == columns:
                tile = np.where(UPPER[: len(tile), : len(tile)], tile, 0.0)
            by_theta += block.gradient(np.ascontiguousarray(tile))
        return by_theta, by_noise

    def precision_diagonal(self) -> Array:
        inverse = lapack.dtrtri(self.factor, lower=True)[0].T
        result = np.zeros(len(inverse))
        for rows, columns in tiles(len(inverse)):
            tile = np.triu(inverse[rows, columns]) if rows == columns else inverse[rows, columns]
            result[rows] += np.einsum("ij,ij->i", tile, tile)
        return result

    def whiten(self, cross: Array) -> Array:
        """cross L⁻ᵀ, for `cross` = k(new rows, x), which may be overwritten."""
        return blas.dtrsm(1.0, self.factor, cross.T, lower=True, overwrite_b=True).T

    @_on_suitable_threads
    def predict(self, x: Array, B: Array, term: int | None = None) -> tuple[Array, Array]:
        kernel = self.kernel if term is None else self.kernel.terms[term]
        A = self.solve(B)
        mean, variance = np.empty((len(x), B.shape[1])), np.empty(len(x))
        size = max(LEAST_GROUP, TILE**2 // len(self.x))
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            cross = kernel.block(x[rows], self.x).values
            mean[rows] = cross @ A
            V = self.whiten(cross)
            variance[rows] = kernel.diagonal(x[rows]) - np.einsum("ij,ij->i", V, V)
        return mean, np.maximum(variance, 0, out=variance)

    @_on_suitable_threads
    def covariance(self, x: Array) -> Array:
        V = self.whiten(self.kernel.block(x, self.x).values)
        return conditional_covariance(self.kernel, x, V)

    @_on_suitable_threads
    def sample(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return gaussian_draws(self.covariance(x), count, rng)

    @_on_suitable_threads
    def extend(self, x: Array, noise: Array) -> Self:
        other = type(self)(self.kernel, np.concatenate([self.x, x]), np.append(self.noise, noise))
        V = self.whiten(self.kernel.block(x, self.x).values)
        rest = conditional_covariance(self.kernel, x, V) + np.diag(noise + self.jitter)
        corner, failed = lapack.dpotrf(rest, lower=True)
        if not failed:  # otherwise all is factorised afresh, with more jitter
            n = len(self.x)
            L = np.empty((n + len(x), n + len(x)), order="F")
            L[:n, :n], L[n:, :n], L[n:, n:] = self.factor, V, corner
            other._factor = Factor(L, self.jitter, [])
        return other
