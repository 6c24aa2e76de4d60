"""Predictions and draws of the Vecchia solver, from each new row's own neighbours in the data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular

from kriglet.arrays import Array
from kriglet.kernels.covariance import Covariance
from kriglet.solvers.batches import in_batches
from kriglet.solvers.linalg import require_memory
from kriglet.solvers.local import Regression, on_sets, regress, safe
from kriglet.solvers.lowrank import LowRank
from kriglet.solvers.neighbours import Neighbours


class Predictors(NamedTuple):
    """A new row is weights · (its neighbours' results) + missed · (V's coefficients) + an error."""

    near: Array
    weights: Array
    missed: Array
    variance: Array  # of the error


class Joint(NamedTuple):
    """Several new rows together."""

    U: sparse.csr_array  # triangular; Uᵀ U is the precision of the distinct rows' errors
    places: Array  # where each new row is among those
    variance: Array  # of each one's error, predicted alone
    loadings: Array  # on the whitened coefficients

    def errors(self, deviates: Array) -> Array:
        return spsolve_triangular(self.U, deviates)[self.places]


@dataclass(frozen=True)
class NewRows:
    """The data, in the order of `index`, as new rows see them."""

    index: Neighbours
    low: LowRank
    V: Array
    root: Array  # root rootᵀ is the posterior covariance of V's coefficients
    noise: Array
    neighbours: int  # in the data
    fellows: int  # among the other new rows, in a joint draw

    def predict(self, x: Array, B: Array, c: Array, term: Covariance | None) -> tuple[Array, Array]:
        """`c` is the posterior mean of V's coefficients, given B."""
        mean, variance = np.empty((len(x), B.shape[1])), np.empty(len(x))

        def fill(rows: slice) -> None:
            near, weights, missed, left = self._predictors(x[rows], term)
            mean[rows] = missed @ c + (weights[:, None] @ B[near])[:, 0]
            variance[rows] = left + ((missed @ self.root) ** 2).sum(axis=1)

        in_batches(fill, len(x), self.neighbours**2, "Predicting")
        return mean, variance

    def covariance(self, x: Array) -> Array:
        require_memory(32 * len(x) ** 2, f"A covariance of {len(x):,} rows", "Ask for fewer rows.")
        joint = self._joint(x)
        root = joint.errors(np.eye(joint.U.shape[0]))
        root *= np.sqrt(joint.variance / np.einsum("ij,ij->i", root, root))[:, None]
        root = np.hstack([root, joint.loadings])
        return root @ root.T

    def sample(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        joint = self._joint(x)
        draws = joint.errors(rng.standard_normal((joint.U.shape[0], count)))
        return (draws + joint.loadings @ rng.standard_normal((len(self.root), count))).T

    def _regress(
        self, near: Array, new: Array, term: Covariance | None = None, sets: Array | None = None
    ) -> tuple[Regression, Array]:
        """On sets of rows `near` of the data and then `new` ones; and V on those sets."""
        points = np.concatenate([self.index.x[near], new], axis=1)
        V = np.concatenate([self.V.take(near, axis=0), self.low.features(new, term)], axis=1)
        K = self.low.kernel.block(points, points).values
        noise = safe(np.hstack([self.noise[near], np.zeros(new.shape[:2])]), K)
        noise[:, -1] = 0
        if term:
            K[:, -1] = term.block(new[:, -1:], points).values[:, 0]
        return regress(K, V, noise, sets), V

    def _predictors(self, x: Array, term: Covariance | None = None) -> Predictors:
        near = self.index.nearest(x, self.neighbours)
        (_, weights, variance), V = self._regress(near, x[:, None], term)
        missed = V[:, -1] - (weights[:, None] @ V[:, :-1])[:, 0]
        return Predictors(near, weights, missed, np.maximum(variance, 0))

    def _joint(self, x: Array) -> Joint:
        """Each new row is conditioned on earlier new rows as well as on the data."""
        distinct, which = np.unique(x, axis=0, return_inverse=True)
        index = Neighbours(self.low.kernel, distinct)
        sets = index.earlier(self.fellows)
        values, loadings = np.empty(sets.shape), np.empty((len(sets), len(self.root)))
        variance = np.empty(len(sets))

        def condition(rows: slice) -> None:
            near, _, missed, variance[rows] = self._predictors(index.x[rows])
            loadings[rows] = missed @ self.root
            regression, _ = self._regress(near, index.x[sets[rows]], sets=sets[rows])
            values[rows] = regression.whitening[:, near.shape[1] :]

        in_batches(condition, len(sets), (self.neighbours + sets.shape[1]) ** 2, "Drawing")
        first, places = np.argsort(index.turns), np.argsort(index.order)[which.ravel()]
        U = on_sets(values[first], index.turns[sets[first]].astype(sets.dtype))
        return Joint(U, index.turns[places], variance[places], loadings[places])
