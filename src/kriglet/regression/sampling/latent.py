"""Any likelihood: NUTS moves the function's values too, in the non-centred form f = L·eta.

Informative rows squeeze eta into a thin sheet that bends with theta. So eta is itself shifted and
scaled, by the Gaussian posterior that the rows' stand-ins give at each theta: f = mean + root·z.
The stand-ins then cancel from the density, which stays exact however rough they are.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack, solve_triangular

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.kernels.covariance import Block
from kriglet.regression.conditioning import Conditioned
from kriglet.regression.evidence import Evidence, slopes
from kriglet.regression.model import Model, Parts
from kriglet.regression.observation import GAUSSIAN
from kriglet.regression.posterior import Posterior
from kriglet.regression.sampling.route import Functions, Route
from kriglet.solvers.dense import Dense

# Each gradient takes about 5n³ operations, and a run needs some 50,000 of them.
MOST_ROWS = 2000
# So that L exists, each row's prior variance grows by this share; the least variance is taken
# to be FLOOR times the usual one.
JITTER = 1e-8
FLOOR = 1e-2
# A stand-in's variance is at most this many prior variances, so that I - P keeps some digits.
VAGUEST = 1e3


class Frame(NamedTuple):
    """The Gaussian problem at one theta, each row divided by the sd of its stand-in."""

    parts: Parts
    block: Block
    noise: Array  # the GP's own variance
    sd: Array
    P: Array  # the precision of the stand-ins' results, with any trend integrated out
    alpha: Array  # P times those results
    S: Array  # the Cholesky factor of I - P, the function's posterior covariance
    log_evidence: float


class LatentRoute(Route):
    """See `Route`. The latent values are those of the GP at the rows of the data."""

    def __init__(self, model: Model, solver: str | None) -> None:
        _check(model, solver)
        super().__init__(model, "dense", len(model.data.y))
        theta = self.coordinates.theta(self.mode)
        self.evidence, given = Evidence(model, solver="dense").settled(theta)
        parts, x = model.split(theta), self.evidence.x
        (z, whole), own = self.evidence.posed(parts), self.evidence.own_noise(parts)
        blur = self.evidence.cavity(theta, given).variance - given.cavity[1]
        usual = parts.kernel.diagonal(x).mean() + model.spread**2
        self._floor = JITTER * FLOOR * usual
        kept = np.minimum(VAGUEST * usual / whole, 1)
        # A vague stand-in is made firmer, and moved so that it pulls no harder than before.
        results = z - (1 - kept) * whole * given.alpha

        # With the most distinct rows first, S changes least with theta.
        K = parts.kernel.block(x, x).values + np.diag(self._jitter(parts, x))
        self._order = order = lapack.dpstrf(K, lower=True)[1] - 1
        self._x, self._H, self._blur = x[order], self.evidence.H[order], blur[order]
        self._y, self._known = model.data.y[order], model.data.known[order]
        self._results, self._basis = results[order], model.noise.basis(self._x)
        self._weight = (kept * self.evidence.sites.weight)[order]
        self._rest = (kept * np.maximum(whole - own - blur, 0))[order]
        self._lower = np.asfortranarray(np.tri(len(x)) - np.eye(len(x)) / 2)
        self._held: Frame | None = None
        self.whiten()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_held": None}

    def _jitter(self, parts: Parts, x: Array) -> Array:
        return JITTER * parts.kernel.diagonal(x) + self._floor

    def _frame(self, theta: Array) -> Frame:
        if self._held:
            return self._held
        parts, n = self.model.split(theta), len(self._x)
        block = parts.kernel.block(self._x, self._x)
        noise = self.model.noise.variance(self._x, parts.noise)
        sd = np.sqrt(self._weight * noise + self._rest)
        C = block.values * np.outer(1 / sd, 1 / sd)
        C.flat[:: n + 1] += 1 + (self._jitter(parts, self._x) + self._blur) / sd**2
        L = _factor(C.T)
        log_root = np.log(L.diagonal()).sum()
        P = lapack.dpotri(L, lower=True, overwrite_c=True)[0]
        P = P + P.T
        P.flat[:: n + 1] /= 2
        if self._H.shape[1]:  # Rasmussen and Williams, equation 2.45
            H = self._H / sd[:, None]
            root = _factor(H.T @ (solved := P @ H))
            U = blas.dtrsm(1.0, root, solved.T, lower=True)
            P -= U.T @ U
            log_root += np.log(root.diagonal()).sum()
        alpha = P @ (results := self._results / sd)
        M = -P
        M.flat[:: n + 1] += 1
        value = float(-results @ alpha / 2 - log_root)
        frame = Frame(parts, block, noise, sd, P, alpha, _factor(M.T), value)
        self._held = None if self.count else frame
        return frame

    def _measured(self, f: Array, parts: Parts, noise: Array) -> tuple[float, Array, Array]:
        """The true log likelihood, with its slopes in f and in the log of the GP's own noise."""
        slope = parts.warp.slope(self._y)
        whole = noise + (self._known * slope) ** 2
        logs, by_f, by_noise = self.model.likelihood.given(parts.warp.forward(self._y), f, whole)
        return float((logs + np.log(slope)).sum()), by_f, by_noise * noise / (whole + 1e-300)

    def _function(self, frame: Frame, z: Array) -> tuple[Array, Array]:
        """f, and the stand-ins' standardised gaps from it."""
        gaps = frame.alpha - frame.S @ z
        return self.model.level + self._results - frame.sd * gaps, gaps

    def log_likelihood(self, theta: Array, z: Array) -> tuple[float, Array, Array]:
        parts, block, noise, sd, P, alpha, S, log_evidence = frame = self._frame(theta)
        f, gaps = self._function(frame, z)
        value, by_f, by_noise = self._measured(f, parts, noise)
        value += log_evidence + float(gaps @ gaps - z @ z) / 2
        pull = sd * by_f - gaps  # on f / sd, by what the stand-ins miss of the true likelihood
        through = pull @ S
        if not self.count:
            return value, np.zeros(len(theta)), through - z

        # Back through a Cholesky factor: dS = S·lower(S⁻¹ dM S⁻ᵀ), where dM = P dC P.
        Phi = np.outer(z, through).T * self._lower
        Q = blas.dtrsm(1.0, S, P, side=1, lower=True, trans_a=True)
        W = blas.dtrmm(1.0, Phi, Q, side=1, lower=True) @ Q.T
        W += np.outer(alpha / 2 + (spent := P @ pull), alpha) - P / 2
        W *= np.outer(1 / sd, 1 / sd)
        W.flat[:: len(W) + 1] *= 1 + JITTER
        if noise.any():  # the stand-ins follow the noise
            by_site = (alpha**2 - P.diagonal() + 1 - gaps**2) / 2 - (pull - spent) * alpha
            by_site += np.einsum("ij,ij->i", blas.dtrmm(1.0, Phi, S, side=1, lower=True), S)
            by_noise += by_site * self._weight * noise / sd**2

        def through_warp(own: Array) -> float:
            return self._measured(f, parts._replace(warp=self.model.warp_at(own)), noise)[0]

        by_warp = slopes(through_warp, theta[len(parts.kernel.theta) + len(parts.noise) :])
        by_theta = np.concatenate([block.gradient(W), 2 * by_noise @ self._basis, by_warp])
        return value, by_theta, through - z

    def latent_values(self, theta: Array, z: Array) -> Array:
        values = np.empty(len(z))
        values[self._order] = self._function(self._frame(theta), z)[0]
        return values

    def _prior(self, parts: Parts, more: Array) -> Dense:
        """For the rows of the data, in their own order, and then `more`."""
        x = np.concatenate([self.evidence.x, more])
        jitter = self._jitter(parts, x)
        jitter[self._order] += self._blur
        return Dense(parts.kernel, x, jitter)

    def posteriors(self, theta: Array, values: Array) -> Iterator[Posterior]:
        evidence = self.evidence.at(theta)
        solver = self._prior(self.model.split(theta), self._x[:0])
        for f in values - self.model.level:
            yield Posterior(evidence, Conditioned(solver, f, evidence.H, True), self.solver)

    def functions(
        self, theta: Array, values: Array, at: Array | None, rng: np.random.Generator
    ) -> Functions:
        model, parts, (count, n) = self.model, self.model.split(theta), values.shape
        more = self._x[:0] if at is None else at
        L = np.tril(self._prior(parts, more).factor)
        sides = np.hstack([self.evidence.H, values.T - model.level])
        whitened = solve_triangular(L[:n, :n], sides, lower=True, check_finite=False)
        # Given the values, a trend's coefficients are those of a regression with unit noise.
        Q, R = np.linalg.qr(whitened[:, :-count])
        along = Q.T @ whitened[:, -count:] + rng.standard_normal((len(R), count))
        coefficients = np.linalg.solve(R, along).T
        # No result bears on the later entries of eta, so they keep their prior.
        later = rng.standard_normal((count, len(more)))
        eta = np.hstack([(whitened[:, -count:] - Q @ along).T, later])
        if at is not None:
            values = model.level + coefficients @ model.terms(at).T + eta @ L[n:].T
        noise = model.noise.variance(self.evidence.x if at is None else at, parts.noise)
        return Functions(parts.warp.function(values, noise), coefficients, eta)


def _factor(matrix: Array) -> Array:
    return cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)


def _check(model: Model, solver: str | None) -> None:
    n, gp = len(model.data.y), model.gp
    if n > MOST_ROWS:
        way_out = "Leave out latent=True." if model.likelihood == GAUSSIAN else "Use kg.fit."
        raise InputError(f"NUTS over the function takes {MOST_ROWS:,} rows, not {n:,}. {way_out}")
    if solver not in (None, "dense"):
        raise InputError(f"NUTS over the function needs the dense solver, not {solver!r}.")
    if gp.tails:
        raise InputError("NUTS over the function takes a GP without tails=. Leave them out.")
    if gp.noise == 0 and not model.likelihood.link and not model.data.known.all():
        raise InputError("NUTS cannot move a function that no noise parts from the results.")
