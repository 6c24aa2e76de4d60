"""Subsets of rows that stand in for all of them while hyperparameters are learned."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array

# Rows at random show what varies slowly, but only near neighbours tell fine structure from noise.
# So half of a subset lies in patches, each of this many rows.
PATCH = 10
# Each patch costs a pass over all rows, so large subsets have larger patches rather than more.
MOST_PATCHES = 30


def subsets(x: Array, sizes: Sequence[int]) -> list[Array]:
    """For each size, the positions of so many rows, in order. They depend on no column's unit."""
    shapes = {size: min(MOST_PATCHES, size // (2 * PATCH)) for size in sizes if size < len(x)}
    if not shapes:
        return [np.arange(len(x)) for _ in sizes]
    order = np.random.default_rng(0).permutation(len(x))
    z = (x - x[0]) / (np.ptp(x, axis=0) + (np.ptp(x, axis=0) == 0))
    z /= z.std(axis=0) + (z.std(axis=0) == 0)
    z = z[order] + np.random.default_rng(0).normal(0, 1e-7, z.shape)  # settles ties on a grid
    norms = np.einsum("ij,ij->i", z, z)
    widest = max(size // (2 * patches) for size, patches in shapes.items())
    around = np.array([_least(norms - z @ (2 * c), widest) for c in z[: max(shapes.values())]])

    def subset(size: int, patches: int) -> Array:
        chosen = np.zeros(len(x), bool)
        chosen[around[:patches, : size // (2 * patches)]] = True
        chosen[np.flatnonzero(~chosen)[: size - chosen.sum()]] = True
        return np.sort(order[chosen])

    return [subset(size, shapes[size]) if size in shapes else np.arange(len(x)) for size in sizes]


def _least(values: Array, count: int) -> Array:
    """The positions of the `count` least values, the least first."""
    found = np.argpartition(values, count)[:count]
    return found[np.argsort(values[found])]
