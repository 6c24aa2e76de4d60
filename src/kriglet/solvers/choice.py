"""Which solver serves a problem, and on which rows its hyperparameters are learned."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..errors import unknown
from ..kernels.covariance import Covariance, Nothing
from .contract import Solver
from .dense import Dense
from .merged import Merged, replicates
from .subsets import subset

SOLVERS: dict[str, Callable[[Covariance, Array, Array], Solver]] = {"dense": Dense}
# With fewer rows than this, looking for replicates costs more than merging them saves.
WORTH_MERGING = 100
# Several starts are tried on this many rows; each later stage of a fit has GROWTH times as many.
FIRST_ROWS = 200
GROWTH = 3


def choose(kernel: Covariance, x: Array, noise: Array, name: str | None = None) -> Solver:
    """The solver of that name, or the one that suits the size and shape of the problem."""
    if name is not None and name not in SOLVERS:
        raise unknown("solver", name, SOLVERS)
    if isinstance(kernel, Nothing) and noise.all():  # every row has the same function, zero
        return Merged(x, noise, np.zeros(len(x), int), lambda mean: Dense(kernel, x[:1], mean))
    if len(x) >= WORTH_MERGING and noise.all():
        distinct, groups = replicates(x)
        if len(distinct) < len(x):
            return Merged(x, noise, groups, lambda means: _plain(kernel, x[distinct], means, name))
    return _plain(kernel, x, noise, name)


def _plain(kernel: Covariance, x: Array, noise: Array, name: str | None) -> Solver:
    return SOLVERS[name or "dense"](kernel, x, noise)


def ladder(kernel: Covariance, x: Array, name: str | None = None) -> list[Array]:
    """Growing sets of rows to learn from. Each stage starts where the one before it ended."""
    sizes = [len(x)]
    while sizes[0] > 1.5 * FIRST_ROWS and not isinstance(kernel, Nothing):
        sizes.insert(0, max(FIRST_ROWS, sizes[0] // GROWTH))
    return [subset(x, size) for size in sizes]
