"""The search's model of one cost. Users never see it: its scale is its own, and may be warped."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kriglet.arrays import Array
from kriglet.search.evidence import (
    Evidence,
    Runs,
    bowl_spread,
    most_probable,
    with_bowl,
    without_bowl,
)
from kriglet.search.space import Space
from kriglet.solvers.dense import Dense

# Past this many rows the model keeps the best half of this number, and an even spread of the rest.
MOST_ROWS = 400
# Hyperparameters are learned from a number of rows that has this many significant bits. So they
# miss at most the latest eighth, and one fit serves several suggestions.
SIGNIFICANT_BITS = 4
# The noise variance of a result that is taken as exact, as a share of its prior variance.
EXACT = 1e-9
# People draw a continuous range round what they think is best. So until the runs say otherwise, a
# cost is expected to rise towards the edges, by this many sds for each sd of the bowl.
RISE = 0.35


@dataclass(frozen=True, eq=False)
class Surrogate:
    labels: Array
    solver: Dense
    weights: Array
    rise: float
    """The prior mean, for each unit of squared distance from the middle."""
    noise: float
    """The variance of a measurement, beyond what was told."""
    warp: Callable[[Array], Array]
    """Costs on the model's scale. With a real warp, only those within the range of the runs."""

    @property
    def lengthscales(self) -> Array:
        return np.exp(self.solver.kernel.theta[1:-1])

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Mean and variance."""
        solver, rows = self.solver, with_bowl(x, self.labels)
        cross = solver.kernel.block(rows, solver.x).values
        mean, whitened = cross @ self.weights + self.rise * rows[:, -1], solver.whiten(cross)
        return mean, np.maximum(solver.kernel.diagonal(rows) - np.vecdot(whitened, whitened), 0)

    def predict_with_gradient(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """Mean and variance, then the gradient of each."""
        solver, rows = self.solver, with_bowl(x, self.labels)
        block = solver.kernel.block(rows, solver.x)
        solved = solver.solve(block.values.T).T
        variance = solver.kernel.diagonal(rows) - np.vecdot(solved, block.values)
        # Of the prior variance, only the bowl's share changes from place to place.
        bowl = solver.kernel.terms[1].block(rows, rows).input_gradient(np.eye(len(x)))
        by_mean = block.input_gradient(self.weights + np.zeros(solved.shape))
        by_mean[:, -1] += self.rise
        by_variance = 2 * (bowl - block.input_gradient(solved))
        by_mean, by_variance = without_bowl(np.array([by_mean, by_variance]), x, self.labels)
        return block.values @ self.weights + self.rise * rows[:, -1], variance, by_mean, by_variance

    def covariance(self, x: Array) -> Array:
        return self.solver.covariance(with_bowl(x, self.labels))

    def believing(self, x: Array) -> Self:
        """The model after finding its own mean at `x`: the same mean, and less doubt."""
        rows = with_bowl(x, self.labels)
        solver = self.solver.extend(rows, EXACT * self.solver.kernel.diagonal(rows))
        return replace(self, solver=solver, weights=np.append(self.weights, np.zeros(len(x))))


def fit_surrogate(
    space: Space,
    x: Array,
    y: Array,
    noise: Array | None = None,
    *,
    warp: bool = True,
    reach: float = 1.0,
    rising: bool = False,
) -> Surrogate:
    """`noise` is each row's known sd, and `reach` the share of each range that the rows span.

    Without `warp`, the model's scale is a straight line in `y`. With `rising`, it expects `y` to be
    higher towards the edges.
    """
    known = np.zeros(len(y)) if noise is None else noise
    # Known noise is stated on the costs' own scale, and equal costs have no shape to learn.
    warp = bool(warp and np.ptp(y) and not known.any())

    def first(count: int) -> Runs:
        rows = _kept(y[:count])
        return Runs(space.labels, space.gaps, x[rows], y[rows], known[rows], reach, warp)

    spare = max(len(y).bit_length() - SIGNIFICANT_BITS, 0)
    theta = most_probable(first(len(y) >> spare << spare))
    evidence = Evidence(first(len(y)))
    model = evidence.conditioned(theta)
    rise = _rise(space) if rising else 0.0
    # With that taken out, the level of what is left is estimated afresh.
    rest = model.residuals - rise * model.solver.x[:, -1]
    level = model.solver.solve(rest).sum() / model.mean_precision

    def on_scale(costs: Array) -> Array:
        z = evidence.warped((costs - evidence.best) / evidence.range, theta).z
        return (z - model.mean) / model.scale - level

    weights = model.solver.solve(rest - level)
    return Surrogate(space.labels, model.solver, weights, rise, model.noise, on_scale)


def _rise(space: Space) -> float:
    numbers, continuous = max((~space.labels).sum(), 1), np.isinf(space.sizes).sum()
    return float(RISE * continuous / numbers / bowl_spread(numbers))


def _kept(y: Array) -> Array | slice:
    if len(y) <= MOST_ROWS:
        return slice(len(y))
    best, rest = np.split(np.argsort(y, kind="stable"), [MOST_ROWS // 2])
    spread = np.linspace(0, len(rest) - 1, len(best), dtype=int)
    return np.concatenate([best, np.sort(rest)[spread]])
