"""Subsets of rows that stand in for all of them while hyperparameters are learned."""

import numpy as np

from ..arrays import Array

# Rows at random show what varies slowly, but only near neighbours tell fine structure from noise.
# So half of a subset lies in patches, each of this many rows.
PATCH = 10
# Each patch costs a pass over all rows, so large subsets have larger patches rather than more.
MOST_PATCHES = 30


def subset(x: Array, size: int) -> Array:
    """The positions of `size` rows, in order. They depend on no column's unit or origin."""
    if size >= len(x):
        return np.arange(len(x))
    order = np.random.default_rng(0).permutation(len(x))
    z = (x - x[0]) / (np.ptp(x, axis=0) + (np.ptp(x, axis=0) == 0))
    z /= z.std(axis=0) + (z.std(axis=0) == 0)
    z = z[order] + np.random.default_rng(0).normal(0, 1e-7, z.shape)  # settles ties on a grid
    norms = np.einsum("ij,ij->i", z, z)
    patches = min(MOST_PATCHES, size // (2 * PATCH))
    chosen = np.zeros(len(x), bool)
    for centre in z[:patches]:
        count = size // (2 * patches)
        chosen[np.argpartition(norms - 2 * z @ centre, count)[:count]] = True
    chosen[np.flatnonzero(~chosen)[: size - chosen.sum()]] = True
    return np.sort(order[chosen])
