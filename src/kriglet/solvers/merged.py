"""Replicates merged exactly: any solver on the distinct rows serves for all of them."""

from collections.abc import Callable
from typing import Self

import numpy as np

from kriglet.arrays import Array
from kriglet.kernels.covariance import Covariance
from kriglet.solvers.contract import Solver


class Merged:
    """See `Solver`. Rows of a group share one value of the function; all noise must be positive.

    A group acts as one row with the precision-weighted mean of its results, and what is left
    within it is pure noise.
    """

    def __init__(
        self, x: Array, noise: Array, groups: Array, make: Callable[[Array], Solver]
    ) -> None:
        """`make` takes the noise variance of each group's mean and gives the solver for those."""
        self.x, self.noise, self.groups = x, noise, groups
        self.inner = make(1 / np.bincount(groups, 1 / noise))
        self.kernel = self.inner.kernel
        self._share = self.inner.noise[groups] / noise  # each row's weight in its group's mean

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def exact(self) -> bool:
        return self.inner.exact

    @property
    def jitter(self) -> float:
        return self.inner.jitter

    @property
    def log_determinant(self) -> float:
        within = np.log(self.noise).sum() - np.log(self.inner.noise).sum()
        return self.inner.log_determinant + float(within)

    def at(self, kernel: Covariance, noise: Array) -> Self:
        return type(self)(self.x, noise, self.groups, lambda merged: self.inner.at(kernel, merged))

    def _means(self, B: Array) -> Array:
        return np.column_stack([np.bincount(self.groups, self._share * b) for b in B.T])

    def _within(self, B: Array, means: Array) -> Array:
        gaps = B - means[self.groups]
        # Rounding is taken out again, since the noise that divides the gaps may be next to none.
        gaps -= self._means(gaps)[self.groups]
        return gaps / self.noise[:, None]

    def solve(self, B: Array) -> Array:
        means = self._means(B)
        return self._within(B, means) + self._share[:, None] * self.inner.solve(means)[self.groups]

    def gradient(self, B: Array) -> tuple[Array, Array]:
        means = self._means(B)
        within = self._within(B, means)
        between = self._share[:, None] * self.inner.solve(means)[self.groups]
        by_theta, by_group = self.inner.gradient(means)
        own = (within * (within + 2 * between)).sum(axis=1) - (1 - self._share) / self.noise
        return by_theta, own / 2 + self._share**2 * by_group[self.groups]

    def precision_diagonal(self) -> Array:
        between = self._share**2 * self.inner.precision_diagonal()[self.groups]
        return (1 - self._share) / self.noise + between

    def predict(self, x: Array, B: Array, term: int | None = None) -> tuple[Array, Array]:
        return self.inner.predict(x, self._means(B), term)

    def covariance(self, x: Array) -> Array:
        return self.inner.covariance(x)

    def sample(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.inner.sample(x, count, rng)

    def extend(self, x: Array, noise: Array) -> Self:
        groups = np.append(self.groups, len(self.inner.x) + np.arange(len(x)))
        rows, variances = np.concatenate([self.x, x]), np.append(self.noise, noise)
        return type(self)(rows, variances, groups, lambda _: self.inner.extend(x, noise))


def replicates(x: Array) -> tuple[Array, Array]:
    """One row's position for each distinct row of x, and each row's group among those."""
    first = x[:, 0]  # far quicker than whole rows, and most often enough to rule replicates out
    if (first[1:] > first[:-1]).all() or np.diff(np.sort(first)).all():
        return np.arange(len(x)), np.arange(len(x))
    order = np.lexsort(x.T)
    ordered = x[order]
    starts = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    groups = np.empty(len(x), int)
    groups[order] = np.cumsum(starts) - 1
    return order[starts], groups
