"""Which solver serves a problem, and on which rows its hyperparameters are learned."""

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, unknown
from kriglet.kernels.covariance import Covariance, Nothing
from kriglet.kernels.modes import NoModes, count_states, modes_by_term
from kriglet.solvers.contract import Solver
from kriglet.solvers.dense import KEPT_MATRICES, Dense
from kriglet.solvers.linalg import require_memory
from kriglet.solvers.merged import Merged, replicates
from kriglet.solvers.subsets import subsets

SOLVERS = "dense", "state_space", "vecchia"
# With fewer rows than this, looking for replicates costs more than merging them saves.
WORTH_MERGING = 100
# Up to this many rows, a dense fit is over before Numba would have been imported.
SMALL = 1200
# Beyond this many, a dense fit takes several seconds and Vecchia's is hardly less accurate.
MOST_DENSE = 2500
# Rows times states, beyond which the state-space solver would need over 6 GB.
MOST_STATE_ENTRIES = 2**27

# Several starts are tried on this many rows; each later stage of a fit has GROWTH times as many.
FIRST_ROWS = 200
GROWTH = 3
# On large data the last dense stage has this many rows, and the linear-time solvers go on from it.
LAST_DENSE_ROWS = 700
# Their stages. The last fixes a few dozen hyperparameters well, and its steps are still quick.
LARGE_STAGES = {"vecchia": [6000], "state_space": [4000, 20_000, 100_000]}


def choose(kernel: Covariance, x: Array, noise: Array, name: str | None = None) -> Solver:
    """The solver of that name, or the one that suits the size and shape of the problem."""
    _check(name)
    if isinstance(kernel, Nothing) and noise.all():  # every row has the same function, zero
        return Merged(x, noise, np.zeros(len(x), int), lambda mean: Dense(kernel, x[:1], mean))
    if len(x) >= WORTH_MERGING and noise.all():
        distinct, groups = replicates(x)
        if len(distinct) < len(x):
            return Merged(x, noise, groups, lambda means: _plain(kernel, x[distinct], means, name))
    return _plain(kernel, x, noise, name)


def ladder(kernel: Covariance, x: Array, name: str | None = None) -> list[Array]:
    """Growing sets of rows to learn from. Each stage starts where the one before it ended."""
    _check(name)
    if isinstance(kernel, Nothing):
        return [np.arange(len(x))]
    sizes = [len(x)]
    if len(x) > MOST_DENSE:
        rows = x[replicates(x)[0]]
        if (name := name or _suited(kernel, rows)) in LARGE_STAGES:
            stages = LARGE_STAGES[name]
            sizes = [size for size in stages[:-1] if 2 * size < len(x)]
            sizes = [FIRST_ROWS, LAST_DENSE_ROWS, *sizes, min(len(x), stages[-1])]
        else:  # refused now, and not after all the smaller stages
            require_memory(
                8 * (1 + KEPT_MATRICES) * len(rows) ** 2,
                f"A fit by the dense solver on {len(rows):,} rows",
                "Leave out solver=, and one that fits will be chosen.",
            )
    while sizes[0] > 1.5 * FIRST_ROWS:
        sizes.insert(0, max(FIRST_ROWS, sizes[0] // GROWTH))
    return subsets(x, sizes)


def _check(name: str | None) -> None:
    if name is not None and name not in SOLVERS:
        raise unknown("solver", name, SOLVERS)


def _suited(kernel: Covariance, x: Array) -> str:
    if len(x) > SMALL:
        states = _states(kernel, x)
        if isinstance(states, int) and len(x) * states <= MOST_STATE_ENTRIES:
            return "state_space"
    return "dense" if len(x) <= MOST_DENSE else "vecchia"


def _states(kernel: Covariance, x: Array) -> int | str:
    """How many states the kernel has, or why it has none."""
    if x.shape[1] > 1:
        return f"there are {x.shape[1]} inputs"
    try:
        return count_states(modes_by_term(kernel, 0.0))
    except NoModes as reason:
        return str(reason)


def _plain(kernel: Covariance, x: Array, noise: Array, name: str | None) -> Solver:
    # Two of the solvers import Numba, which small problems must not wait for.
    name = name or _suited(kernel, x)
    if name == "state_space":
        if isinstance(reason := _states(kernel, x), str):
            raise InputError(
                f'The solver "state_space" cannot serve here: {reason}. It takes one input, and '
                "sums and products of Matérn, Periodic, Linear, Constant and White kernels. "
                "Leave out solver=, and one that can will be chosen."
            )
        from kriglet.solvers.state_space import StateSpace

        return StateSpace(kernel, x, noise)
    if name == "vecchia":
        from kriglet.solvers.vecchia import Vecchia

        return Vecchia(kernel, x, noise)
    return Dense(kernel, x, noise)
