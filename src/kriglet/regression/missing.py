"""Empty input cells: what they probably hold, given the rest of their row."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from kriglet.arrays import Array

# How many completions of a row stand for all that it might be.
COMPLETIONS = 16
# Correlations are shrunk as if this many rows more had shown none.
SHRINKAGE_ROWS = 3


class Imputer:
    """Treats the columns of numbers as jointly normal."""

    def __init__(self, x: Array, labels: Array) -> None:
        seen = ~np.isnan(x)
        counts = np.maximum(seen.sum(axis=0), 1)
        self.centre = np.where(seen, x, 0).sum(axis=0) / counts
        gaps = np.where(seen, x - self.centre, 0)
        self.sd = np.sqrt((gaps**2).sum(axis=0) / counts)
        self.low, self.high = self.centre + gaps.min(axis=0), self.centre + gaps.max(axis=0)
        self._weight = np.divide(~labels, self.sd, out=np.zeros(len(labels)), where=self.sd > 0)
        z = gaps * self._weight
        self.correlation = z.T @ z / (len(x) + SHRINKAGE_ROWS)
        np.fill_diagonal(self.correlation, 1)

    def fill(self, x: Array) -> Array:
        """x with the expected value in each empty cell."""
        return next(self._completed(x, np.zeros((1, x.shape[1]))))

    def completions(self, x: Array) -> Iterator[Array]:
        """Copies of x whose empty cells, taken together, show the spread of what they may hold."""
        quantiles = ndtri((np.arange(COMPLETIONS) + 0.5) / COMPLETIONS)
        columns = np.tile(quantiles[:, None] / quantiles.std(), x.shape[1])
        return self._completed(x, np.random.default_rng(0).permuted(columns, axis=0))

    def _completed(self, x: Array, deviates: Array) -> Iterator[Array]:
        patterns, kinds = np.unique(np.isnan(x), axis=0, return_inverse=True)
        groups = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
        z, C, parts = (x - self.centre) * self._weight, self.correlation, []
        for empty, rows in zip(patterns, groups, strict=True):
            slopes = np.linalg.solve(C[np.ix_(~empty, ~empty)], C[np.ix_(~empty, empty)])
            root = np.linalg.cholesky(C[np.ix_(empty, empty)] - C[np.ix_(empty, ~empty)] @ slopes)
            parts.append((empty, rows, z[np.ix_(rows, ~empty)] @ slopes, root))
        for deviate in deviates:
            full = x.copy()
            for empty, rows, mean, root in parts:
                values = self.centre[empty] + self.sd[empty] * (mean + root @ deviate[empty])
                full[np.ix_(rows, empty)] = values.clip(self.low[empty], self.high[empty])
            yield full
