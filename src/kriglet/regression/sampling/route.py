"""What NUTS samples, and how the rest of a draw follows from that."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kriglet.arrays import Array
from kriglet.regression.coordinates import Coordinates
from kriglet.regression.learning import learn
from kriglet.regression.model import Model
from kriglet.regression.posterior import Posterior

# The step, in a coordinate, of the differences that give the curvature at the mode.
NUDGE = 1e-3
# A flatter direction than this is left to the sampler's own tuning.
LEAST_CURVATURE = 0.25


class Functions(NamedTuple):
    """Joint draws, a row for each."""

    f: Array  # after undoing any transform, but before any link
    coefficients: Array  # of the model's `terms`
    eta: Array


class Route(ABC):
    """NUTS moves a `position`, scaled so that its posterior is near a standard normal.

    What is kept of it is a `state`: the free part of theta, then any latent values.
    """

    def __init__(self, model: Model, solver: str | None, latent_values: int) -> None:
        self.model, self.solver = model, solver
        self.coordinates = Coordinates(model.parameters)
        self.count = len(self.coordinates.free)
        self.dimension = self.count + latent_values
        self.mode = learn(model, solver).summit.u if self.count else np.zeros(0)
        self._root = np.eye(self.count)

    @abstractmethod
    def log_likelihood(self, theta: Array, z: Array) -> tuple[float, Array, Array]:
        """With the log prior of the latent coordinates z; then its gradients for theta and z."""

    @abstractmethod
    def latent_values(self, theta: Array, z: Array) -> Array: ...

    @abstractmethod
    def posteriors(self, theta: Array, values: Array) -> Iterator[Posterior]:
        """The distribution of the function given theta and each row of latent `values`."""

    @abstractmethod
    def functions(
        self, theta: Array, values: Array, at: Array | None, rng: np.random.Generator
    ) -> Functions:
        """A draw for each row of latent `values`; by default, at the rows of the data."""

    def whiten(self) -> None:
        """Scale positions by the curvature at the mode. NUTS then needs few steps for a draw."""
        nudges = NUDGE * np.eye(self.count, self.dimension)
        changes = [self(-nudge)[1] - self(nudge)[1] for nudge in nudges]
        if changes:
            curvature = np.array(changes)[:, : self.count] / (2 * NUDGE)
            values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
            self._root = vectors / np.sqrt(np.maximum(values, LEAST_CURVATURE))

    def _split(self, position: Array) -> tuple[Array, Array]:
        return self.mode + self._root @ position[: self.count], position[self.count :]

    def __call__(self, position: Array) -> tuple[float, Array]:
        """The log posterior and its gradient."""
        u, z = self._split(position)
        value, by_theta, by_z = self.log_likelihood(self.coordinates.theta(u), z)
        value, by_u = self.coordinates.posterior(u, value, by_theta)
        return value, np.concatenate([by_u @ self._root, by_z])

    def state(self, position: Array) -> Array:
        u, z = self._split(position)
        theta = self.coordinates.theta(u)
        return np.concatenate([theta[self.coordinates.free], self.latent_values(theta, z)])

    def thetas(self, states: Array) -> Array:
        """All of theta for each state."""
        thetas = np.tile(self.model.theta, (*states.shape[:-1], 1))
        thetas[..., self.coordinates.free] = states[..., : self.count]
        return thetas

    def runs(self, states: Array) -> Iterator[tuple[Array, Array]]:
        """Each theta, with the latent values of the neighbouring states that share it."""
        moved = np.diff(states[:, : self.count], axis=0).any(axis=1)
        for run in np.split(states, np.flatnonzero(moved) + 1):
            yield self.thetas(run[0]), run[:, self.count :]
