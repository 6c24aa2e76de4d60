"""Squared distances between rows, fast and yet exact for rows that nearly coincide."""

import numpy as np
from scipy.spatial.distance import cdist

from kriglet.arrays import Array

# Below this many pairs, or with this few features, plain differences beat a matrix product.
FEW_PAIRS = 4096
FEW_FEATURES = 2
# A matrix product loses digits in proportion to the squared norms. Pairs closer than this share
# of the largest are worked out again, which leaves eleven good digits everywhere.
NEAR = 1e-5


def squared_distances(a: Array, b: Array) -> Array:
    """(..., m, d) and (..., n, d), with equal batch axes, to (..., m, n)."""
    if a.shape[-1] == 1:
        gaps = a - b.mT
        return np.square(gaps, out=gaps)
    if a.ndim == 2 and (a.shape[1] <= FEW_FEATURES or len(a) * len(b) <= FEW_PAIRS):
        return cdist(a, b, "sqeuclidean")
    aa, bb = (np.einsum("...j,...j->...", rows, rows)[..., None] for rows in (a, b))
    left = np.concatenate([a, aa, np.ones_like(aa)], axis=-1)
    right = np.concatenate([-2 * b, np.ones_like(bb), bb], axis=-1)
    r2 = left @ right.mT
    limit = NEAR * max(aa.max(), bb.max())
    if r2.min() < limit:
        near = np.unravel_index(np.flatnonzero(r2 < limit), r2.shape)
        gaps = a[near[:-1]] - b[near[:-2] + near[-1:]]
        r2[near] = np.einsum("ij,ij->i", gaps, gaps)
    return r2
