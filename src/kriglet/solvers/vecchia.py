"""The solver for many rows of several inputs, under any kernel.

C is split into V Vᵀ, of low rank, and a rest R. The first holds what varies slowly, and averages
noise over all the rows. In R each row is conditioned on a few neighbours only (Vecchia's
approximation), so that R⁻¹ = Uᵀ U with U sparse. With all neighbours the split is exact.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from kriglet.arrays import Array
from kriglet.kernels.covariance import Block, Covariance
from kriglet.solvers.batches import in_batches
from kriglet.solvers.dense import JITTERS
from kriglet.solvers.linalg import require_memory
from kriglet.solvers.local import Regression, on_sets, regress, safe
from kriglet.solvers.lowrank import LowRank, landmarks
from kriglet.solvers.neighbours import Neighbours
from kriglet.solvers.new_rows import NewRows


class Effort(NamedTuple):
    neighbours: int  # of each row of the data
    rank: int  # at most
    new_neighbours: int  # of each row that is predicted
    fellows: int = 30  # other new rows that one is conditioned on, in a joint draw


# Hyperparameters need far less than predictions do. With more inputs, the nearest rows screen off
# the others less well.
FITTING = Effort(20, 64, 60)
FEW_INPUTS = Effort(20, 256, 60)
MANY_INPUTS = Effort(40, 256, 150)
MOST_FEW = 3
# The rank falls as the rows grow, to keep V within this many numbers, but not below LEAST_RANK.
MOST_FEATURES = 2**26
LEAST_RANK = 32
# Landmarks are added until no row has more than this share of the noise variance unexplained.
NEGLIGIBLE = 1e-3
# They at least double the cost. So in a fit they must gain this many nats a row; and beyond
# CHEAP_ROWS they must explain this share of what neighbours leave of the function, for most rows.
WORTH_IN_A_FIT = 0.03
WORTH_FOR_MANY = 0.01
CHEAP_ROWS = 20_000
# Both are judged on this many rows.
PROBES = 200
# A step of a fit keeps its regressions for the gradient if they hold at most this many numbers.
MOST_KEPT = 2**25
# To need little memory, products with V take this many of its columns at a time.
COLUMNS = 8


class Layout(NamedTuple):
    """What stays fixed while hyperparameters change, so that the likelihood is smooth in them."""

    neighbours: Neighbours
    sets: Array
    landmarks: Array

    def bare(self) -> "Layout":
        return self._replace(landmarks=self.landmarks[:0])


class Factor(NamedTuple):
    V: Array
    U: sparse.csr_array
    root: Array  # root rootᵀ = (I + Vᵀ R⁻¹ V)⁻¹, the posterior covariance of V's coefficients
    noise: Array  # with the jitter
    jitter: float
    log_determinant: float
    kept: dict[int, tuple[Block, Regression]]  # by each batch's first row


class Vecchia:
    """See `Solver`. Inside, rows are in the order of `Neighbours`."""

    name = "vecchia"
    exact = False

    def __init__(
        self, kernel: Covariance, x: Array, noise: Array, effort: Effort | None = None
    ) -> None:
        self.kernel, self.x, self.noise, self._asked = kernel, x, noise, effort
        usual = FEW_INPUTS if x.shape[1] <= MOST_FEW else MANY_INPUTS
        rank = min(usual.rank, max(MOST_FEATURES // len(x), LEAST_RANK))
        self.effort, self._keeps = effort or usual._replace(rank=rank), False

    def at(self, kernel: Covariance, noise: Array) -> Self:
        other = type(self)(kernel, self.x, noise, self._asked)
        other._layout = other._fitting_layout = layout = self._fitting_layout
        other._keeps = (1 + kernel.arrays) * layout.sets.size * layout.sets.shape[1] <= MOST_KEPT
        return other

    def extend(self, x: Array, noise: Array) -> Self:
        rows, variances = np.concatenate([self.x, x]), np.append(self.noise, noise)
        return type(self)(self.kernel, rows, variances, self._asked)

    @cached_property
    def _layout(self) -> Layout:
        layout = self._laid_out(self.effort)
        if len(self.x) <= CHEAP_ROWS:
            return layout
        alone, helped, noise = self._probed(layout)
        useful = alone - helped > WORTH_FOR_MANY * (alone - noise)
        return layout if useful.mean() > 0.5 else layout.bare()

    def _laid_out(self, effort: Effort) -> Layout:
        require_memory(
            8 * len(self.x) * (effort.rank + 3 * effort.neighbours + 3 * COLUMNS),
            f"The Vecchia solver on {len(self.x):,} rows",
            "Fit a random subset of them.",
        )
        index, enough = Neighbours(self.kernel, self.x), NEGLIGIBLE * float(np.median(self.noise))
        sets = index.earlier(effort.neighbours)
        return Layout(index, sets, landmarks(self.kernel, self.x, effort.rank, enough))

    @cached_property
    def _fitting_layout(self) -> Layout:
        if self._asked:
            return self._layout
        layout = self._laid_out(FITTING)
        alone, helped, _ = self._probed(layout)
        return layout if np.log(alone / helped).mean() / 2 > WORTH_IN_A_FIT else layout.bare()

    def _probed(self, layout: Layout) -> tuple[Array, Array, Array]:
        """Some rows' variances given their neighbours, and the landmarks too; and their noise."""
        index, sets = layout.neighbours, layout.sets[:: 1 + len(layout.sets) // PROBES]
        points = index.x[sets]
        K = self.kernel.block(points, points).values
        V = LowRank(self.kernel, layout.landmarks).features(points)
        noise = safe(self.noise[index.order[sets]], K)
        alone, helped = (regress(K, part, noise, sets).variance for part in (V[..., :0], V))
        return alone, helped, noise[:, -1]

    @cached_property
    def _low(self) -> LowRank:
        return LowRank(self.kernel, self._layout.landmarks)

    def _sorted(self, values: Array) -> Array:
        return values[self._layout.neighbours.order]

    def _unsorted(self, values: Array) -> Array:
        result = np.empty_like(values)
        result[self._layout.neighbours.order] = values
        return result

    def _local(self, rows: slice, V: Array, noise: Array) -> tuple[Block, Regression]:
        """For some rows of the data: the kernel on their sets, and their regressions in R."""
        sets = self._layout.sets[rows]
        points = self._layout.neighbours.x.take(sets, axis=0)
        block = self.kernel.block(points, points)
        return block, regress(block.values, V.take(sets, axis=0), noise[sets], sets)

    @cached_property
    def _factor(self) -> Factor:
        x, rank = self._layout.neighbours.x, len(self._low.rows)
        V = np.empty((len(x), rank))
        in_batches(lambda rows: np.copyto(V[rows], self._low.features(x[rows])), len(x), rank)
        prior = float(self.kernel.diagonal(x).mean())
        for share in JITTERS:
            try:
                return self._factorised(V, share * prior)
            except np.linalg.LinAlgError:
                continue
        raise np.linalg.LinAlgError("The covariance matrix is not positive definite.")

    def _factorised(self, V: Array, jitter: float) -> Factor:
        noise, sets = self._sorted(self.noise) + jitter, self._layout.sets
        values, kept = np.empty(sets.shape), {}

        def condition(rows: slice) -> None:
            _, regression = local = self._local(rows, V, noise)
            if not (regression.variance > noise[rows] / 2).all():  # rounding has eaten the noise
                raise np.linalg.LinAlgError
            values[rows] = regression.whitening
            if self._keeps:
                kept[rows.start] = local

        def information(rows: slice) -> Array:
            G = U[rows] @ V
            return G.T @ G

        in_batches(condition, len(V), sets.shape[1] ** 2, "Conditioning")
        U, identity = on_sets(values, sets), np.eye(V.shape[1])
        L = np.linalg.cholesky(sum(in_batches(information, len(V), COLUMNS), identity))
        root = solve_triangular(L, identity, lower=True, check_finite=False).T
        log_determinant = 2 * (np.log(L.diagonal()).sum() - np.log(values[:, -1]).sum())
        return Factor(V, U, root, noise, jitter, float(log_determinant), kept)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_factor"}

    @property
    def jitter(self) -> float:
        return self._factor.jitter

    @property
    def log_determinant(self) -> float:
        return self._factor.log_determinant

    def _split(self, B: Array) -> tuple[Array, Array]:
        """c and E with B = V c + E: the coefficients' posterior mean, and what is left to R."""
        (V, U, root, *_), E = self._factor, self._sorted(B)
        c = np.zeros((len(root), B.shape[1]))
        for _ in range(2):  # under little noise, the second round mends the rounding of the first
            step = root @ (root.T @ (V.T @ (U.T @ (U @ E)) - c))
            c, E = c + step, E - V @ step
        return c, E

    def solve(self, B: Array) -> Array:
        U = self._factor.U
        return self._unsorted(U.T @ (U @ self._split(B)[1]))

    def precision_diagonal(self) -> Array:
        V, U, root, *_ = self._factor
        result = on_sets(U.data**2, self._layout.sets).T @ np.ones(len(V))
        for start in range(0, len(root), COLUMNS):
            end = start + COLUMNS  # root is upper triangular
            pulled = U.T @ (U @ (V[:, :end] @ root[:end, start:end]))
            result -= np.einsum("ij,ij->i", pulled, pulled)
        return self._unsorted(result)

    def gradient(self, B: Array) -> tuple[Array, Array]:
        # By Woodbury's identity R enters as -½ |U Z|² + Σ log Uᵢᵢ, with Z = [E, V root] held
        # fixed. For R on one row's set, the gradient of that is p uᵀ, where u is the row of U.
        (V, U, root, noise, _, _, kept), sets = self._factor, self._layout.sets
        c, E = self._split(B)
        G, errors = U @ V, U @ E
        pulled = G @ (root @ root.T)
        lengths = np.einsum("ij,ij->i", errors, errors) + np.einsum("ij,ij->i", G, pulled)
        u = U.data.reshape(sets.shape)
        p = (lengths[:, None] - 1) / 2 * u

        def local(rows: slice) -> Array:
            block, regression = kept.get(rows.start) or self._local(rows, V, noise)
            t = V.take(sets[rows], axis=0) @ pulled[rows, :, None]
            t += E.take(sets[rows], axis=0) @ errors[rows, :, None]
            p[rows, :-1] += regression.solve(t[:, :-1, 0])
            return block.gradient(p[rows, :, None] * u[rows, None, :])

        by_theta = np.sum(in_batches(local, len(V), sets.shape[1] ** 2), axis=0)
        P = on_sets(p, sets)
        by_V = U.T @ (errors @ c.T - pulled - P @ V) - P.T @ G
        by_theta += self._low.gradient(self._layout.neighbours.x, V, by_V)
        return by_theta, self._unsorted(np.bincount(sets.ravel(), (p * u).ravel()))

    @property
    def _new_rows(self) -> NewRows:
        (V, _, root, noise, *_), effort = self._factor, self.effort
        neighbours = min(effort.new_neighbours, len(V))
        return NewRows(
            self._layout.neighbours, self._low, V, root, noise, neighbours, effort.fellows
        )

    def predict(self, x: Array, B: Array, term: int | None = None) -> tuple[Array, Array]:
        kernel = None if term is None else self.kernel.terms[term]
        return self._new_rows.predict(x, self._sorted(B), self._split(B)[0], kernel)

    def covariance(self, x: Array) -> Array:
        return self._new_rows.covariance(x) if len(x) else np.zeros((0, 0))

    def sample(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self._new_rows.sample(x, count, rng) if len(x) else np.zeros((count, 0))
