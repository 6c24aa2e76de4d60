"""Which rows each row is conditioned on."""

import math

import numpy as np
from scipy.spatial import KDTree

from kriglet.arrays import Array
from kriglet.kernels.covariance import Covariance
from kriglet.kernels.embedding import embedding, ranks_exactly
from kriglet.solvers.batches import in_batches

# Earlier rows are sought in trees of the first so many rows, each this much larger than the last.
GROWTH = 1.25
# Where distance is only a guide to correlation, this many times as many rows are compared.
SHORTLIST = 2
# A search may miss a row that is nearer by up to this share, which in many dimensions is far
# quicker and adds a per cent or two to the error.
SLACK = 1.0
# Rows in a leaf of a tree: about as many as a search asks for.
LEAF = 32
# Rows are nudged by this share of their spread, so that rounding never settles ties on a grid.
NUDGE = 1e-8
# An axis with less than this share of the largest variance holds only rounding.
FLAT = 1e-14


class Neighbours:
    """An index of rows by their likeness under a kernel. Its positions refer to `x[order]`."""

    def __init__(self, kernel: Covariance, x: Array) -> None:
        self._kernel, self._origin = kernel, x[0]
        z = embedding(kernel, x, self._origin)
        z = np.hstack([z, np.zeros((len(z), int(not z.shape[1])))])
        # Principal axes make for a better tree, and drop what a sum's terms have in common.
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(z.T, bias=True)))
        self._axes = axes[:, variances >= FLAT * variances[-1]][:, ::-1]
        z += np.random.default_rng(0).normal(0, NUDGE * (math.sqrt(variances[-1]) or 1), z.shape)
        z = z @ self._axes
        # Rows that are near each other are then near in memory too.
        self.order = _tree(z).indices
        self.x, self._z = x[self.order], z[self.order]
        self._tree = _tree(self._z)
        self.turns = np.random.default_rng(0).permutation(len(x))[self.order]

    def nearest(self, x: Array, count: int) -> Array:
        """(m, count) or fewer: for each new row, the rows most like it."""
        z = embedding(self._kernel, x, self._origin)
        z = z @ self._axes if z.shape[1] else np.zeros((len(x), 1))
        return self._ranked(x, _search(self._tree, z, self._enough(count)))[:, :count]

    def earlier(self, count: int) -> Array:
        """(n, count + 1): for each row those most like it that a random order puts before it.

        The row itself comes last, and also fills the places for which none were found.
        """
        n = len(self.x)
        sets = np.empty((n, min(count + 1, n)), np.int32)
        # Most of a tree's rows come before any row that is sought in it; the spare ones make up.
        reach = int(GROWTH * self._enough(count)) + 2
        start, stop = 0, reach
        while start < n:
            self._fill(sets, range(start, stop), reach)
            start, stop = stop, math.ceil(GROWTH * stop)
        return sets

    def _fill(self, sets: Array, turns: range, reach: int) -> None:
        known = np.flatnonzero(self.turns < turns.stop)
        tree = _tree(self._z[known]) if len(known) < len(self.x) else self._tree
        sought = known[self.turns[known] >= turns.start]

        def fill(batch: slice) -> None:
            rows = sought[batch]
            found = self._ranked(self.x[rows], known[_search(tree, self._z[rows], reach)])
            late = self.turns[found] >= self.turns[rows, None]
            first = np.argsort(late, axis=1, kind="stable")[:, : sets.shape[1] - 1]
            sets[rows, :-1] = np.take_along_axis(np.where(late, rows[:, None], found), first, 1)
            sets[rows, -1] = rows

        in_batches(fill, len(sought), 2 * reach)

    def _enough(self, count: int) -> int:
        return count if ranks_exactly(self._kernel) else SHORTLIST * count

    def _ranked(self, x: Array, found: Array) -> Array:
        if ranks_exactly(self._kernel):
            return found
        others = self.x[found]
        likeness = np.abs(self._kernel.block(x[:, None], others).values[:, 0])
        likeness /= np.sqrt(self._kernel.diagonal(others)) + np.finfo(float).tiny
        return np.take_along_axis(found, np.argsort(-likeness, axis=1, kind="stable"), axis=1)


def _tree(z: Array) -> KDTree:
    return KDTree(z, LEAF, compact_nodes=False, balanced_tree=False)


def _search(tree: KDTree, z: Array, count: int) -> Array:
    count, slack = min(count, tree.n), SLACK * (tree.m > 3)
    return tree.query(z, count, slack)[1].reshape(len(z), count)
