"""A solver and results, with the mean's coefficients estimated by generalised least squares.

Rasmussen and Williams (2006), section 2.7, in the limit of a flat prior on the coefficients.
"""

import math
from functools import cached_property

import numpy as np

from kriglet.arrays import Array
from kriglet.solvers.contract import Solver


class Conditioned:
    """z = H·coefficients + f + noise. If `integrated`, the coefficients stay uncertain."""

    def __init__(self, solver: Solver, z: Array, H: Array, integrated: bool) -> None:
        self.solver, self.z, self.integrated = solver, z, integrated
        self.coefficients, self.residual = np.zeros(0), z
        self._root, self._H, self._solved = np.zeros((0, 0)), H, H
        if H.shape[1]:
            solved = solver.solve(np.column_stack([z, H]))
            # root rootᵀ is the covariance of the coefficients.
            root = np.linalg.inv(np.linalg.cholesky(H.T @ solved[:, 1:])).T
            self.coefficients = root @ (root.T @ (H.T @ solved[:, 0]))
            self.residual = z - H @ self.coefficients
            self.alpha = solved[:, 0] - solved[:, 1:] @ self.coefficients
            self._root = root if integrated else root[:, :0]
            self._solved = solved[:, 1:]

    @cached_property
    def alpha(self) -> Array:
        return self.solver.solve(self.residual[:, None])[:, 0]

    @cached_property
    def B(self) -> Array:
        """The residuals, then a column for each independent uncertainty of the mean."""
        return np.column_stack([self.residual, self._H @ self._root])

    @property
    def log_likelihood(self) -> float:
        """At the best coefficients."""
        fit = float(self.residual @ self.alpha)
        return -(fit + self.solver.log_determinant + len(self.z) * math.log(2 * math.pi)) / 2

    @property
    def log_evidence(self) -> float:
        """With the coefficients integrated out, up to a constant. `solver.gradient(B)` is its."""
        return self.log_likelihood + float(np.log(self._root.diagonal()).sum())

    def coefficients_at(self, deviates: Array) -> Array:
        """Draws of the coefficients, from the standard normal deviates that multiply R."""
        return self.coefficients + deviates @ self._root.T

    def predict(self, x: Array, H: Array, term: int | None = None) -> tuple[Array, Array, Array]:
        """The mean, the variance, and R, where R Rᵀ is the coefficients' share of covariance."""
        explained, variance = self.solver.predict(x, self.B, term)
        R = H @ self._root - explained[:, 1:]
        variance += np.einsum("ij,ij->i", R, R)
        return H @ self.coefficients + explained[:, 0], variance, R

    @cached_property
    def cavity(self) -> tuple[Array, Array]:
        """The function's mean and variance at each row, given all the others (equation 5.12)."""
        whole = self.solver.precision_diagonal()
        precision = whole - ((self._solved @ self._root) ** 2).sum(axis=1)
        precision = np.maximum(precision, 1e-12 * whole)  # where one row alone fixes a coefficient
        variance = np.maximum(1 / precision - self.solver.noise, 0)
        return self.z - self.alpha / precision, variance
