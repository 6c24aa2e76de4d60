"""The search's model of one cost: a Matérn-5/2 GP, fitted under priors that suit a unit cube."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from kriglet.arrays import Array
from kriglet.kernels.catalogue import Matern52
from kriglet.kernels.settings import Scales
from kriglet.search.space import Space
from kriglet.solvers.dense import Dense

# Log-normal priors (median, log sd). A lengthscale's median is further multiplied by √d.
AMPLITUDE, LENGTHSCALE, NOISE = (1.0, 1.0), (0.25, 0.7), (1e-3, 3.0)
# The least noise variance: low enough to interpolate, high enough to factorise.
LEAST_NOISE = 2e-9
# Past this many rows the fit uses the best half of this number, and an even spread of the rest.
MOST_ROWS = 400


@dataclass(frozen=True, eq=False)
class Surrogate:
    solver: Dense
    targets: Array
    centre: float
    scale: float
    noise: float

    @property
    def lengthscales(self) -> Array:
        return np.exp(self.solver.kernel.theta[1:])

    def warp(self, values: Array) -> Array:
        return (values - self.centre) / self.scale

    @cached_property
    def _weights(self) -> Array:
        return self.solver.solve(self.targets)

    def predict(self, x: Array) -> tuple[Array, Array]:
        mean, variance = self.solver.predict(x, self.targets[:, None])
        return mean[:, 0], variance

    def predict_with_gradient(self, x: Array) -> tuple[Array, Array, Array, Array]:
        block = self.solver.kernel.block(x, self.solver.x)
        solved = self.solver.solve(block.values.T).T
        variance = self.solver.kernel.diagonal(x) - (solved * block.values).sum(axis=1)
        mean_slope = block.input_gradient(np.broadcast_to(self._weights, solved.shape))
        return block.values @ self._weights, variance, mean_slope, block.input_gradient(-2 * solved)

    def covariance(self, x: Array) -> Array:
        return self.solver.covariance(x)

    def believing(self, x: Array) -> "Surrogate":
        solver = self.solver.extend(x, np.full(len(x), LEAST_NOISE))
        return replace(self, solver=solver, targets=np.append(self.targets, self.predict(x)[0]))


def fit_surrogate(
    space: Space, x: Array, y: Array, noise: Array | None = None, *, warp: bool = True
) -> Surrogate:
    """`noise` is each row's known sd. Without `warp`, the model's scale is affine in `y`."""
    noise = np.zeros(len(y)) if noise is None else noise
    if len(y) > MOST_ROWS:
        best, rest = np.split(np.argsort(y, kind="stable"), [MOST_ROWS // 2])
        rows = np.concatenate([best, rest[:: math.ceil(len(rest) / len(best))]])
        x, y, noise = x[rows], y[rows], noise[rows]
    centre, scale = y.mean(), y.std() or abs(y[0]) or 1.0
    targets, known, d = (y - centre) / scale, (noise / scale) ** 2, x.shape[1]
    medians, widths = np.transpose([AMPLITUDE, *[LENGTHSCALE] * d, NOISE])
    medians[1:-1] *= math.sqrt(d) * np.where(space.labels, 2, 1)
    likely = np.log(medians)
    first = Dense(Matern52().bind(Scales(x, space.labels)), x, known)

    def solver_at(theta: Array) -> Dense:
        return first.at(first.kernel.at(theta[:-1]), known + math.exp(theta[-1]))

    def loss(theta: Array) -> tuple[float, Array]:
        solver, z = solver_at(theta), (theta - likely) / widths
        value = (targets @ solver.solve(targets) + solver.log_determinant + z @ z) / 2
        by_theta, by_noise = solver.gradient(targets[:, None])
        return value, z / widths - np.append(by_theta, by_noise.sum() * math.exp(theta[-1]))

    bounds = [(middle - 5, middle + 5) for middle in likely[:-1]] + [(math.log(LEAST_NOISE), 1)]
    theta = minimize(loss, likely, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4).x
    return Surrogate(solver_at(theta), targets, centre, scale, math.exp(theta[-1]))
