"""Normal noise: the function is integrated out, and drawn afterwards from its conditional."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from kriglet.arrays import Array
from kriglet.regression.evidence import Evidence
from kriglet.regression.model import Model
from kriglet.regression.posterior import Posterior
from kriglet.regression.sampling.route import Functions, Route


class MarginalRoute(Route):
    """See `Route`. With nothing to learn it has no dimension, and the draws are independent."""

    def __init__(self, model: Model, solver: str | None) -> None:
        super().__init__(model, solver, 0)
        self.evidence = Evidence(model, solver=solver)
        if self.count:
            self.evidence.hold_blur(self.coordinates.theta(self.mode))
            self.whiten()
        else:
            Posterior.of(model.gp, model.data, solver)  # refuses what cannot be solved

    def log_likelihood(self, theta: Array, z: Array) -> tuple[float, Array, Array]:
        return *self.evidence(theta), z

    def latent_values(self, theta: Array, z: Array) -> Array:
        return z

    def _posterior(self, theta: Array) -> Posterior:
        return Posterior(self.evidence.at(theta), self.evidence.conditioned(theta), self.solver)

    def posteriors(self, theta: Array, values: Array) -> Iterator[Posterior]:
        return repeat(self._posterior(theta), len(values))

    def functions(
        self, theta: Array, values: Array, at: Array | None, rng: np.random.Generator
    ) -> Functions:
        rows = self.model.data.x if at is None else at
        return Functions(*self._posterior(theta).joint_draws(rows, len(values), rng), values)
