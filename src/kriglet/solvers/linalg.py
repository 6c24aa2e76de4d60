"""Matrix work that solvers share."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.kernels.covariance import Covariance

# The side of a tile: the few arrays that a kernel makes of this size stay in the cache.
TILE = 160
UPPER = np.triu(np.ones((TILE, TILE), bool))
# Work that needs less than this never asks how much memory is free.
SURELY_FITS = 2**28

# glibc hands freed memory back to the system, to be faulted in again at each step of a fit, until
# it has seen a larger block freed (mallopt(3), M_MMAP_THRESHOLD). That is a third of a small fit's
# time. This block is never touched, so it costs nothing.
np.empty(31 * 2**20, np.uint8)


def tiles(n: int) -> Iterator[tuple[slice, slice]]:
    """Rows and columns of the tiles that cover the upper triangle of an n×n matrix."""
    count = -(-n // TILE)
    bands = [slice(n * i // count, n * j // count) for i, j in pairwise(range(count + 1))]
    return ((rows, columns) for i, rows in enumerate(bands) for columns in bands[i:])


def conditional_covariance(kernel: Covariance, x: Array, V: Array) -> Array:
    """k(x, x) - V Vᵀ, each pair worked out once."""
    require_memory(8 * len(x) ** 2, f"A covariance of {len(x):,} rows", "Ask for fewer rows.")
    result = np.empty((len(x), len(x)))
    for rows, columns in tiles(len(x)):
        tile = kernel.block(x[rows], x[columns]).values
        tile -= V[rows] @ V[columns].T
        result[rows, columns] = tile
        mirrored = UPPER[: len(tile), : len(tile)].T if rows == columns else True
        np.copyto(result[columns, rows], tile.T, where=mirrored)
    np.fill_diagonal(result, np.maximum(result.diagonal(), 0))
    return result


def gaussian_draws(covariance: Array, count: int, rng: np.random.Generator) -> Array:
    """Zero-mean draws. Pivoting copes with a singular `covariance`, which is overwritten."""
    factor, pivots, rank, _ = lapack.dpstrf(covariance.T, lower=True, overwrite_a=True)
    draws = np.empty((count, len(covariance)))
    draws[:, pivots - 1] = rng.standard_normal((count, rank)) @ np.tril(factor[:, :rank]).T
    return draws


def require_memory(size: float, what: str, way_out: str) -> None:
    """Refuse work that needs `size` bytes, before it starts, if they are not to be had."""
    if size > SURELY_FITS:
        import psutil

        if size > (free := psutil.virtual_memory().available):
            raise InputError(
                f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free. "
                + way_out
            )
