"""How well values of a model's parameters explain some of its rows, with the gradient."""

import math
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from kriglet.arrays import Array
from kriglet.regression.conditioning import Conditioned
from kriglet.regression.model import Model, Parts
from kriglet.regression.observation import GAUSSIAN, Latent, Sites
from kriglet.regression.warps import Warp
from kriglet.solvers.choice import choose
from kriglet.solvers.contract import Solver

# Sites move this share of the way to their new values in a sweep, since all move at once.
DAMPING = 0.8
MOST_SWEEPS = 40
# They have settled when no row's mean moves by this many of its sds.
SETTLED = 1e-3
# While parameters are learned, each step starts from the sites of the last, so less will do.
SWEEPS_PER_STEP = 4
NEARLY_SETTLED = 0.05
# A warp acts on each row alone, so a central difference gives its gradient cheaply and well.
WARP_STEP = 1e-5
# A combination of terms that is this small on some rows cannot be learned from them.
UNSEEN_TERM = 1e-4


class Evidence:
    """Other likelihoods than the Gaussian enter as `sites`, which each call moves along."""

    def __init__(
        self, model: Model, rows: Array | slice = slice(None), solver: str | None = None
    ) -> None:
        self.model, self._name, data = model, solver, model.data
        self.rows = np.arange(len(data.y))[rows]
        self.x, self.y, self.known = data.filled[rows], data.y[rows], data.known[rows]
        self.H, self._gaps = model.terms(self.x), data.gaps[rows]
        if self.H.shape[1] > 1 and len(self.y) < len(data.y):
            # A trend may have terms that only the other rows tell apart.
            _, sizes, axes = np.linalg.svd(self.H, full_matrices=False)
            self.H = self.H @ axes[sizes > UNSEEN_TERM * sizes[0]].T
        self.sites = model.likelihood.first_sites(self.y)
        self._solver: Solver | None = None

    @cached_property
    def _log_unit(self) -> float:
        """The same for all models of these rows, so that their values can be compared."""
        return math.log(float(self.y.std()) or 1.0)

    @cached_property
    def _basis(self) -> Array:
        return self.model.noise.basis(self.x)

    def posed(self, parts: Parts) -> tuple[Array, Array]:
        """Each row's latent result, and its whole noise variance."""
        z = parts.warp.forward(self.y) if self.sites.y is None else self.sites.y
        whole = (
            self.own_noise(parts)
            + self.sites.variance
            + self._known(parts.warp) * self.sites.weight
        )
        if self._gaps.any():
            whole[self._gaps] += self._blur(parts)
        return z - self.model.level, whole

    def own_noise(self, parts: Parts) -> Array:
        """The part of each row's noise variance that is the GP's."""
        return self.model.noise.variance(self.x, parts.noise) * self.sites.weight

    def _known(self, warp: Warp) -> Array:
        return (self.known * warp.slope(self.y)) ** 2

    def _blur(self, parts: Parts) -> Array:
        """How far the function may be, at a row with empty cells, from that at the filled row."""
        kernel, filled = parts.kernel, self.x[self._gaps]
        squares = [
            kernel.diagonal(x) - 2 * kernel.block(x[:, None], filled[:, None]).values[:, 0, 0]
            for x in self._completions
        ]
        blur = np.maximum(np.mean(squares, axis=0) + kernel.diagonal(filled), 0)
        if self.H.shape[1] > 1:  # a trend moves too, by about its least-squares slopes
            z = self.model.likelihood.likely(parts.warp.forward(self.y))
            weights = np.linalg.lstsq(self.model.terms(self.x), z - self.model.level)[0]
            blur += np.var([self.model.terms(x) @ weights for x in self._completions], axis=0)
        return blur

    @cached_property
    def _completions(self) -> list[Array]:
        data = self.model.data
        return list(data.imputer.completions(data.x[self.rows][self._gaps]))

    def hold_blur(self, theta: Array) -> None:
        """Keep empty cells' share of the noise as it is at theta, so that gradients are exact."""
        if self._gaps.any():
            variance = np.zeros(len(self.y))
            variance[self._gaps] = self._blur(self.model.split(theta))
            self.sites, self._gaps = Sites(variance=variance), np.zeros(len(self.y), bool)

    def at(self, theta: Array) -> Self:
        """With a model whose own values are theta, for a Posterior to predict from."""
        other = copy(self)
        other.model = copy(self.model)
        other.model.theta = theta
        return other

    def conditioned(self, theta: Array) -> Conditioned:
        parts = self.model.split(theta)
        z, noise = self.posed(parts)
        solver = choose(parts.kernel, self.x, noise, self._name)
        return Conditioned(solver, z, self.H, self.model.integrated)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """The log evidence, in a unit-free form, and its gradient for theta."""
        model, parts = self.model, self.model.split(theta)
        given = self._sweep(theta, model.likelihood.sites, SWEEPS_PER_STEP, NEARLY_SETTLED)
        value = given.log_evidence + self._correction(theta, parts.warp, given)
        value += (len(self.y) - given.B.shape[1] + 1) * self._log_unit
        # Where the sites have settled, holding them fixed gives the right gradient.
        by_kernel, by_row = given.solver.gradient(given.B)

        def through_warp(own_theta: Array) -> float:
            warp = model.warp_at(own_theta)
            changes = by_row * self.sites.weight * self._known(warp) - given.alpha * (
                warp.forward(self.y) - model.level
            )
            return float((changes + np.log(warp.slope(self.y))).sum())

        by_warp = slopes(through_warp, theta[len(by_kernel) + len(parts.noise) :])
        by_noise = 2 * (by_row * self.own_noise(parts)) @ self._basis
        return value, np.concatenate([by_kernel, by_noise, by_warp])

    def cavity(self, theta: Array, given: Conditioned) -> Latent:
        """What all the other rows say of each one."""
        parts, (mean, variance) = self.model.split(theta), given.cavity
        noise = self.model.noise.variance(self.x, parts.noise) + self._known(parts.warp)
        if self._gaps.any():
            variance = variance.copy()
            variance[self._gaps] += self._blur(parts)
        return Latent(mean + self.model.level, variance, noise)

    def settled(self, theta: Array) -> tuple[Self, Conditioned]:
        """With sites that agree with theta."""
        evidence, likelihood = copy(self), self.model.likelihood
        if likelihood != GAUSSIAN:
            evidence._sweep(theta, likelihood.sites, MOST_SWEEPS, NEARLY_SETTLED)
            evidence._sweep(theta, likelihood.refined_sites, MOST_SWEEPS, SETTLED)
            evidence._solver = None
        return evidence, evidence.conditioned(theta)

    def _step(self, parts: Parts) -> Conditioned:
        """Like `conditioned`, but reusing what the solver has worked out about the rows."""
        z, noise = self.posed(parts)
        self._solver = self._solver or choose(parts.kernel, self.x, noise, self._name)
        return Conditioned(self._solver.at(parts.kernel, noise), z, self.H, self.model.integrated)

    def _sweep(
        self, theta: Array, matched: Callable[[Array, Latent], Sites], most: int, tolerance: float
    ) -> Conditioned:
        """Parallel expectation propagation, which moves the sites towards the `matched` ones."""
        given = self._step(parts := self.model.split(theta))
        if self.model.likelihood == GAUSSIAN:
            return given
        y = parts.warp.forward(self.y)
        for _ in range(most):
            cavity = self.cavity(theta, given)
            sites = _between(self.sites, matched(y, cavity), y)
            if not np.isfinite(sites.weight + sites.variance).all():
                raise np.linalg.LinAlgError("The sites have no finite variance.")
            self.sites = sites
            del given  # and with it a factor as large as the next
            given = self._step(parts)
            moved = np.abs(given.cavity[0] + self.model.level - cavity.mean)
            if (moved <= tolerance * np.sqrt(cavity.variance)).all():
                break
        return given

    def log_marginal_likelihood(self, theta: Array, given: Conditioned) -> float:
        """Of the results in the user's units; for other likelihoods, as EP estimates it."""
        return given.log_likelihood + self._correction(theta, self.model.split(theta).warp, given)

    def _correction(self, theta: Array, warp: Warp, given: Conditioned) -> float:
        """From the log density of the latent results, or the sites, to that of the results."""
        value = np.log(warp.slope(self.y)).sum()
        if self.model.likelihood != GAUSSIAN:
            cavity = self.cavity(theta, given)
            true = self.model.likelihood.log_density(warp.forward(self.y), cavity)
            stand_in = GAUSSIAN.log_density(given.z, Latent(*given.cavity, given.solver.noise))
            value += (true - stand_in).sum()
        return float(value)


def _between(old: Sites, new: Sites, y: Array) -> Sites:
    """A damped step, in the natural parameters. Sites have either weights or variances."""
    sizes = [one.weight if np.ndim(one.weight) else one.variance for one in (old, new)]
    kept, gained = (1 - DAMPING) / sizes[0], DAMPING / sizes[1]
    size, between = 1 / (kept + gained), None
    if new.y is not None:
        between = (kept * (y if old.y is None else old.y) + gained * new.y) * size
    return Sites(between, weight=size) if np.ndim(new.weight) else Sites(between, variance=size)


def slopes(function: Callable[[Array], float], at: Array) -> list[float]:
    steps = WARP_STEP * np.eye(len(at))
    return [(function(at + step) - function(at - step)) / (2 * WARP_STEP) for step in steps]
