"""Where runs fail: a run succeeds when a hidden GP, plus noise, is above zero.

With little noise that is a sharp edge, which the search can walk along. With much, failures are
bad luck and mark no place. The fit is expectation propagation (Rasmussen and Williams, section
3.6), which stands a Gaussian pseudo-observation in for each outcome.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from kriglet.arrays import Array
from kriglet.kernels.catalogue import Constant, Matern52
from kriglet.kernels.settings import Scales
from kriglet.search.history import History
from kriglet.search.scoring import Term
from kriglet.search.space import Space
from kriglet.solvers.dense import Dense

# Log-normal priors (median, log sd). Edges are mostly simple, so lengthscales (times √d) are long.
LENGTHSCALE, NOISE_VARIANCE = (1.0, 1.2), (1e-3, 4.0)
# The least noise variance. It blurs an edge over about a thousandth of each range: to place one
# more finely would cost a failure every other run.
SHARPEST = 1e-6
# Sweeps over the pseudo-observations. The settings climb in all but the last few.
SWEEPS, SETTLING = 30, 5
# All are updated at once, so each may go only part of the way.
DAMPING = 0.5
# An outcome that surprises nobody would have an infinite variance.
VAGUEST = 1e3
# Older runs are forgotten: the cost is the cube of this.
MOST_RUNS = 200
# An optimum beyond the edge promises so much that no chance of failing would keep the search out.
# So a wall stands some sds inside the edge: WARINESS more for each of the LATEST runs that failed
# in a bad place, past the TOLERATED number. That settles at about one failure in six. There is no
# wall while failures look like luck.
LATEST, TOLERATED, WARINESS, WALL = 14, 0.8, 1.5, 1e6


@dataclass(frozen=True, eq=False)
class _Hidden:
    solver: Dense
    sites: Array

    def predict(self, x: Array) -> tuple[Array, Array]:
        mean, variance = self.solver.predict(x, self.sites[:, None])
        return mean[:, 0], variance

    def predict_with_gradient(self, x: Array) -> tuple[Array, Array, Array, Array]:
        block = self.solver.kernel.block(x, self.solver.x)
        solved = self.solver.solve(block.values.T).T
        variance = self.solver.kernel.diagonal(x) - (solved * block.values).sum(axis=1)
        weights = np.broadcast_to(self.solver.solve(self.sites), solved.shape)
        slopes = block.input_gradient(weights), block.input_gradient(-2 * solved)
        return solved @ self.sites, variance, *slopes


def success_term(space: Space, history: History) -> Term:
    """The log chance that a run succeeds, with a wall that recent failures move inwards."""
    finished = np.flatnonzero(~history.pending)[-MOST_RUNS:]
    failed = history.failed[finished]
    hidden, noise, skill = _fit(space, history.x[finished], np.where(failed, -1.0, 1.0))
    mean, variance = hidden.predict(hidden.solver.x[-LATEST:])
    foreseen = failed[-LATEST:] * special.ndtr(-mean / np.sqrt(variance + noise))
    margin = WARINESS * (foreseen.sum() - TOLERATED) if skill > 0 else -np.inf

    def function(means: Array, stds: Array) -> Array:
        z = means[0] / np.sqrt(stds[0] ** 2 + noise)
        return special.log_ndtr(z) - WALL * np.maximum(margin - z, 0) ** 2

    return Term((hidden,), function)


def _fit(space: Space, x: Array, signs: Array) -> tuple[_Hidden, float, float]:
    """The GP, its noise variance, and how much better than luck it foretells runs left out."""
    d = x.shape[1]
    kernel = (Constant(amplitude=0.5) + Matern52(amplitude=1)).bind(Scales(x, space.labels))
    medians, widths = np.transpose([*[LENGTHSCALE] * d, NOISE_VARIANCE])
    medians[:-1] *= math.sqrt(d)
    theta = likely = np.log(medians)
    steps, heading = 0.3 * widths, np.zeros(d + 1)
    sites, variances = signs.copy(), np.ones(len(x))
    for sweep in range(SWEEPS + 1):
        noise = math.exp(theta[-1]) + SHARPEST
        kernel = kernel.at(np.append(kernel.theta[:2], theta[:-1]))
        solver = Dense(kernel, x, variances).at(kernel, variances + noise)
        if sweep == SWEEPS:
            break
        updated = _sweep(solver, sites, variances, signs)
        if SETTLING <= sweep < SWEEPS - SETTLING:
            # The pseudo-observations move under it, so only the slope's sign is trusted (Rprop).
            by_theta, by_noise = solver.gradient(sites[:, None])
            slope = (
                np.append(by_theta[2:], by_noise.sum() * (noise - SHARPEST))
                - (theta - likely) / widths**2
            )
            steps *= np.where(slope * heading < 0, 0.5, 1.0)
            heading = np.sign(slope)
            theta = theta + steps * heading
        sites, variances = updated
    mean, variance = _left_out(solver, sites, variances)
    luck = np.log(((signs[:, None] == signs).sum(axis=1) - 0.5) / len(signs))
    skill = special.log_ndtr(signs * mean / np.sqrt(variance)) - luck
    return _Hidden(solver, sites), noise, skill.sum()


def _left_out(solver: Dense, sites: Array, variances: Array) -> tuple[Array, Array]:
    """The mean and variance at each run, from all the others."""
    precision = solver.precision_diagonal()
    return sites - solver.solve(sites) / precision, np.maximum(1 / precision - variances, 1e-10)


def _sweep(solver: Dense, sites: Array, variances: Array, signs: Array) -> tuple[Array, Array]:
    """Each pseudo-observation, moved towards what its outcome adds to all the others."""
    mean, variance = _left_out(solver, sites, variances)
    z = signs * mean / np.sqrt(variance)
    pull = math.sqrt(2 / math.pi) / special.erfcx(np.minimum(-z, 1e3) / math.sqrt(2))
    shrink = np.clip(pull * (pull + z), variance / (VAGUEST + variance), 1 - 1e-6)
    new_variances = variance * (1 / shrink - 1)
    new_sites = mean + signs * pull * np.sqrt(variance) / shrink
    old, new = (1 - DAMPING) / variances, DAMPING / new_variances
    return (old * sites + new * new_sites) / (old + new), 1 / (old + new)
