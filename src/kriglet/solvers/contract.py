"""What every solver offers. Trends, warps and likelihoods are written once, above it."""

from typing import Protocol, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.kernels.covariance import Covariance


class Solver(Protocol):
    """The algebra of C = k(x, x) + diag(noise), made as `Solver(kernel, x, noise)`.

    A solver is immutable and does its work on first use. `noise` holds a variance for each row.
    `B` is always (n, k): residuals, or the columns of a trend. A failure to factorise C raises
    `numpy.linalg.LinAlgError`.
    """

    kernel: Covariance
    x: Array
    noise: Array

    @property
    def name(self) -> str: ...

    @property
    def exact(self) -> bool: ...

    @property
    def jitter(self) -> float:
        """The variance that had to be added to every row to factorise C."""

    @property
    def log_determinant(self) -> float: ...

    def at(self, kernel: Covariance, noise: Array) -> Self:
        """The same rows under other hyperparameters, in a fit: `gradient` will follow."""

    def solve(self, B: Array) -> Array:
        """C⁻¹ B."""

    def gradient(self, B: Array) -> tuple[Array, Array]:
        """Of -½ tr(Bᵀ C⁻¹ B) - ½ log|C|: for the kernel's theta, and for each row's noise."""

    def precision_diagonal(self) -> Array:
        """The diagonal of C⁻¹, from which leave-one-out predictions follow."""

    def predict(self, x: Array, B: Array, term: int | None = None) -> tuple[Array, Array]:
        """The function's mean at x given each column of B as data, (m, k), and its variance, (m,).

        With `term`, the same for `kernel.terms[term]` alone. Memory grows with m, not with m·n.
        """

    def covariance(self, x: Array) -> Array:
        """The function's posterior covariance at x."""

    def sample(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """(count, m) draws with that covariance and mean zero."""

    def extend(self, x: Array, noise: Array) -> Self:
        """With further rows after the present ones."""
