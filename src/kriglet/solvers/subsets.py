"""Subsets of rows that stand in for all of them while hyperparameters are learned."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from kriglet.arrays import Array

# Rows at random show what varies slowly, but only near neighbours tell fine structure from noise.
# So half of a subset lies in patches, each of this many rows.
PATCH = 10


def subsets(x: Array, sizes: Sequence[int]) -> list[Array]:
    """For each size, the positions of so many rows, in order. They depend on no column's unit."""
    if not (partial := [size for size in sizes if size < len(x)]):
        return [np.arange(len(x)) for _ in sizes]
    order = np.random.default_rng(0).permutation(len(x))
    z = (x - x[0]) / (np.ptp(x, axis=0) + (np.ptp(x, axis=0) == 0))
    z /= z.std(axis=0) + (z.std(axis=0) == 0)
    z = z[order] + np.random.default_rng(0).normal(0, 1e-7, z.shape)  # settles ties on a grid
    patches = KDTree(z, balanced_tree=False).query(z[: max(partial) // (2 * PATCH)], PATCH)[1]

    def subset(size: int) -> Array:
        chosen = np.zeros(len(x), bool)
        chosen[patches[: size // (2 * PATCH)]] = True
        chosen[np.flatnonzero(~chosen)[: size - chosen.sum()]] = True
        return np.sort(order[chosen])

    return [subset(min(size, len(x))) for size in sizes]
