"""The solver for one input: time and memory in proportion to the rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.kernels.catalogue import LEAST_EXPONENT
from kriglet.kernels.covariance import Covariance
from kriglet.kernels.modes import Mode, modes_by_term
from kriglet.solvers import kalman
from kriglet.solvers.dense import JITTERS
from kriglet.solvers.kalman import BACKWARD, FORWARD, Chain
from kriglet.solvers.linalg import require_memory

# A gradient or a prediction holds about this many arrays of a number for each row and state.
ARRAYS = 6
# Draws are given this share of the prior variance as noise, so that rows may nearly coincide.
DRAW_JITTER = 1e-13
# An innovation below this share of the prior variance is mostly rounding.
ROUNDING = 2e-14


class Filtered(NamedTuple):
    chain: Chain
    U: Array
    variances: Array  # of the function at each row, given those before it
    weights: Array
    jitter: float

    @property
    def general(self) -> tuple[Chain, Array, Array]:
        """The first arguments of the passes that have no unrolled form."""
        return self.chain._replace(lone=()), self.U, self.weights

    @property
    def H(self) -> Array:
        mode, before, _ = self.chain.places.T
        return self.chain.features.take(mode, axis=1) * (before == 0)

    def sweep(self, y: Array) -> Array:
        kalman.sweep(self.chain, self.U, self.weights, y)
        return y

    def smoothed(self) -> tuple[Array, Array]:
        """N u for each row, and uᵀ N u: how much of its variance the later rows explain."""
        kalman.smooth(*self.general, pulled := np.empty(self.U.shape))
        return pulled, np.einsum("ij,ij->i", self.U, pulled)


class StateSpace:
    """See `Solver`. Each row costs the square of the number of states."""

    name = "state_space"

    def __init__(self, kernel: Covariance, x: Array, noise: Array) -> None:
        self.kernel, self.x, self.noise = kernel, x, noise
        t = x[:, 0]
        self._order = slice(None) if (t[1:] >= t[:-1]).all() else np.argsort(t, kind="stable")
        self._t = t[self._order]

    def at(self, kernel: Covariance, noise: Array) -> Self:
        other = object.__new__(type(self))
        other.kernel, other.x, other.noise = kernel, self.x, noise
        other._order, other._t = self._order, self._t
        return other

    def extend(self, x: Array, noise: Array) -> Self:
        return type(self)(self.kernel, np.concatenate([self.x, x]), np.append(self.noise, noise))

    @cached_property
    def _terms(self) -> list[list[Mode]]:
        return modes_by_term(self.kernel, self._t[len(self._t) // 2])

    @property
    def _modes(self) -> list[Mode]:
        return [mode for term in self._terms for mode in term]

    @property
    def exact(self) -> bool:
        return all(mode.exact for mode in self._modes)

    @cached_property
    def _filtered(self) -> Filtered:
        return _factorised(_chain(self._modes, self._t), self.noise[self._order])

    @property
    def jitter(self) -> float:
        return self._filtered.jitter

    @property
    def log_determinant(self) -> float:
        return -float(np.log(self._filtered.weights).sum())

    def _unsorted(self, values: Array) -> Array:
        if isinstance(self._order, slice):
            return values
        result = np.empty_like(values)
        result[self._order] = values
        return result

    def _solved(self, B: Array) -> Array:
        """C⁻¹ B, transposed and in the order of time."""
        A = np.array(B[self._order].T, float, order="C")
        for column in A:
            self._filtered.sweep(column)
        A *= self._filtered.weights
        return A

    def solve(self, B: Array) -> Array:
        return self._unsorted(self._solved(B).T)

    def precision_diagonal(self) -> Array:
        weights = self._filtered.weights
        return self._unsorted(weights * (1 + weights * self._filtered.smoothed()[1]))

    def gradient(self, B: Array) -> tuple[Array, Array]:
        # ½ sum(W * dC) with W = A Aᵀ - C⁻¹. For each row i, `later` sums Wᵢⱼ Aᵀ hⱼ over the rows
        # after it, and `earlier` sums Wᵢⱼ A gⱼ over those before it.
        filtered, A = self._filtered, self._solved(B)
        chain, U, weights = filtered.general
        H, G = filtered.H, chain.features.take(chain.places[:, 0], axis=1) * chain.coefficients
        later, explained = filtered.smoothed()
        later *= weights[:, None]
        precision = weights * (1 + weights * explained)
        kalman.replay(
            chain, U, weights, H * precision[:, None] - later, earlier := np.empty_like(U)
        )
        for alpha in A:
            kalman.carry(chain, G, alpha, alpha, FORWARD, earlier)
            kalman.carry(chain, H, alpha, alpha, BACKWARD, later)
        by_noise = (np.einsum("ki,ki->i", A, A) - precision) / 2

        by_theta, first = np.zeros(len(self.kernel.theta)), 0
        t = self._t - self._t[len(self._t) // 2]
        for mode, feature in zip(self._modes, chain.features.T, strict=True):
            g = mode.coefficients[0]
            own = later[:, first : first + len(g)]
            past, future = earlier[:, first], own @ g
            by_coefficient = feature @ own
            by_coefficient[0] += by_noise @ feature**2
            by_rate = (t * feature) @ (future - past)
            by_feature = past + future + 2 * g[0] * by_noise * feature
            by_theta += mode.gradient(self._t, by_coefficient, by_rate, by_feature)
            first += len(g)
        return by_theta, self._unsorted(by_noise)

    def _among(self, x: Array) -> tuple[Chain, Array, Array, Array]:
        """The data's rows with x's distinct ones among them.

        The chain, each row's noise, where the new rows are, and which of those each of x's is.
        """
        times, which = np.unique(x[:, 0], return_inverse=True)
        gaps = np.searchsorted(self._t, times)
        noise = np.insert(self.noise[self._order] + self.jitter, gaps, np.inf)
        chain = _chain(self._modes, np.insert(self._t, gaps, times))
        return chain, noise, gaps + np.arange(len(times)), which

    def predict(self, x: Array, B: Array, term: int | None = None) -> tuple[Array, Array]:
        chain, noise, new, which = self._among(x)
        if term is not None:  # at the new rows, the other terms are not seen
            owners = np.repeat(range(len(self._terms)), [len(modes) for modes in self._terms])
            chain.features[new] *= owners == term
        filtered, gaps = _filter(chain, noise), new - np.arange(len(new))
        mean = np.empty((len(new), B.shape[1]))
        for j, b in enumerate(B[self._order].T):
            mean[:, j] = -filtered.sweep(np.insert(b, gaps, 0.0))[new]
        variance = filtered.variances[new] - filtered.smoothed()[1][new]
        return mean[which], np.maximum(variance[which], 0)

    def covariance(self, x: Array) -> Array:
        require_memory(16 * len(x) ** 2, f"A covariance of {len(x):,} rows", "Ask for fewer rows.")
        chain, noise, new, which = self._among(x)
        filtered = _filter(chain, noise)
        readers, errors = filtered.H[new] - filtered.smoothed()[0][new], filtered.U[new]
        general, result = filtered.general, np.empty((len(new), len(new)))
        for j in range(len(new)):
            if j:
                errors[:j] = errors[:j] @ kalman.transition(*general, new[j - 1], new[j])
            result[j, : j + 1] = result[: j + 1, j] = errors[: j + 1] @ readers[j]
        np.fill_diagonal(result, np.maximum(result.diagonal(), 0))
        return result[np.ix_(which, which)]

    def sample(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        # A draw from the prior, less what its own noisy data would predict (Matheron's rule).
        chain, noise, new, which = self._among(x)
        posterior = _filter(chain, noise)
        noise[new] = DRAW_JITTER * (self.kernel.diagonal(x).max(initial=0) or 1.0)
        prior = _factorised(chain, noise)
        (chain, U, weights), H = prior.general, prior.H
        root, ones, draws = np.sqrt(weights), np.ones(len(H)), np.empty((count, len(new)))
        for draw in draws:
            z, states = rng.standard_normal(len(H)), np.zeros(H.shape)
            kalman.carry(chain, U, z * root, ones, FORWARD, states)
            draw[:] = posterior.sweep(np.einsum("ij,ij->i", H, states) + z / root)[new]
        return draws[:, which]


def _chain(modes: Sequence[Mode], t: Array) -> Chain:
    sizes = [mode.coefficients.shape[1] for mode in modes]
    require_memory(
        8 * ARRAYS * len(t) * sum(sizes),
        f"The state-space solver on {len(t):,} rows, with the {sum(sizes)} states of this kernel,",
        'Use fewer cycles, or solver="vecchia".',
    )
    gaps = np.zeros(len(t))
    np.subtract(t[1:], t[:-1], out=gaps[1:])
    decays = np.multiply.outer(gaps, [-mode.rate[0] for mode in modes])
    np.exp(np.maximum(decays, LEAST_EXPONENT, out=decays), out=decays)
    features = np.ones(decays.shape)
    for j, mode in enumerate(modes):
        if mode.factors:
            features[:, j] = mode.feature(t)
    coefficients = np.concatenate([mode.coefficients[0] for mode in modes])
    places = [(j, k, size - 1 - k) for j, size in enumerate(sizes) for k in range(size)]
    lone = (0,) * sizes[0] if len(modes) == 1 and not modes[0].factors else ()
    return Chain(gaps, decays, features, coefficients, np.array(places, np.uint32), lone)


def _filter(chain: Chain, noise: Array, jitter: float = 0.0) -> Filtered:
    noise = noise + jitter
    U, variances = np.empty((len(noise), len(chain.coefficients))), np.empty(len(noise))
    kalman.filter_forward(chain, noise, U, variances)
    with np.errstate(divide="ignore", over="ignore"):
        weights = np.reciprocal(np.add(variances, noise, out=noise), out=noise)
    return Filtered(chain, U, variances, weights, jitter)


def _factorised(chain: Chain, noise: Array) -> Filtered:
    """With the least jitter at which rounding does not eat up half of any row's noise."""
    squares = 1.0 if chain.lone else (chain.features**2).mean(axis=0)
    prior = float((squares * chain.coefficients[chain.places[:, 1] == 0]).sum())
    for share in JITTERS:
        filtered = _filter(chain, noise, share * prior)
        weights, variances = filtered.weights, filtered.variances
        positive = weights.min() > 0 and weights.max() * prior < 1 / ROUNDING
        if positive and (variances.min() >= 0 or (variances * weights).min() > -1):
            return filtered
    raise np.linalg.LinAlgError("The covariance matrix is not positive definite.")
