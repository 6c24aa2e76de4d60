"""Telling a few wild values from a function that is merely hard to fit."""

import math

import numpy as np

from kriglet.arrays import Array
from kriglet.regression.data import Data
from kriglet.regression.default.calibration import best_tails
from kriglet.regression.insights import errors, wild
from kriglet.regression.observation import GAUSSIAN, Latent, standardised
from kriglet.regression.posterior import Posterior

# Taking out a wild value cures its neighbours, and it stands this many times further out than any
# row that is left. At a kink or a peak, the next row just takes its place.
APART = 1.5
# Shares of the squared errors: too small to matter, and large enough to have bent the whole fit.
NEGLIGIBLE = 0.1
DOMINANT = 0.4
# Errors with this many degrees of freedom pass for normal.
NEARLY_NORMAL = 20
# Each probe is a pass over the data, and this many show whether most wild rows are alone.
MOST_PROBED = 20


def spoilers(model: Posterior) -> Array:
    """Which rows hold wild values that the model would do better without."""
    z = errors(model)
    far = wild(z) & (not model.data.tied)
    if not far.any() or (share := (z[far] ** 2).sum() / (z**2).sum()) < NEGLIGIBLE:
        return np.zeros_like(far)
    # Where all errors have heavy tails, the far ones are mostly just the worst of them.
    if share < DOMINANT and not _normal(z[~far]):
        return np.zeros_like(far)
    clean = Posterior.of(model.gp, model.data.take(~far), model.asked_solver)
    rest, said = errors(clean), clean.predict_encoded(model.x[far], model.data.known[far])
    mean, variance, noise, _ = said.latent
    gaps = standardised(said.warp.forward(model.y[far]), mean, variance + noise)[0]
    if np.abs(gaps).max() < APART * np.abs(rest).max():
        return np.zeros_like(far)
    far[far] = np.abs(gaps) > np.abs(rest).max()
    return far & (_normal(rest) or _scattered(model, far))


def _scattered(model: Posterior, far: Array) -> bool:
    """Whether most of these rows have a nearest neighbour that is not one of them."""
    kernel, x, paired = model.conditioned.solver.kernel, model.data.filled, []
    for row in np.flatnonzero(far)[:MOST_PROBED]:
        likeness = kernel.block(x[row : row + 1], x).values[0]
        likeness[row] = -np.inf
        paired.append(far[likeness.argmax()])
    return bool(np.mean(paired) < 0.5)


def _normal(z: Array) -> bool:
    unit = Latent(0 * z, 0 * z, np.full(len(z), z.var()))
    return best_tails(GAUSSIAN, z, unit).df >= NEARLY_NORMAL


def worth(model: Posterior, data: Data) -> float:
    """The leave-one-out log density of `data`, where rows that the model lacks fall anywhere."""
    n, lacking = len(data.y), len(data.y) - len(model.y)
    own = model.scores.log_density * len(model.y)
    if not lacking:
        return own
    share = lacking / n
    return own + (n - lacking) * math.log1p(-share) + lacking * math.log(share / np.ptp(data.y))
