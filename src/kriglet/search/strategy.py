"""The default strategy: where to look next, once there are results to learn from."""

import numpy as np
from scipy.optimize import minimize

from kriglet.arrays import Array
from kriglet.search.ascent import ascend, mutated
from kriglet.search.scoring import Score
from kriglet.search.space import Space
from kriglet.search.turn import Turn

# Half the draws cover the region, and half surround the best point at many scales.
DRAWS = 512
# The best few draws are climbed together, for at most this many steps.
CLIMBS, CLIMB_STEPS = 5, 20


def starts(space: Space) -> int:
    """How many runs are spread evenly before the model takes over."""
    return min(10, max(4, len(space.names) + 2))


def next_point(turn: Turn) -> Array | None:
    region, score, rng = turn.region, turn.score(), turn.rng
    if turn.options is not None:
        return turn.best_new(turn.options, score(turn.options))
    near = region.settle(mutated(region, np.tile(turn.incumbent, (DRAWS // 2, 1)), rng))
    x = np.concatenate([region.sample_x(DRAWS // 2, rng), near])
    if region.constraints or not region.free.all():
        return turn.best_new(*ascend(region, score, x, rng))
    scores = score(x)
    climbed = _climb(score, x[np.argsort(-scores)[:CLIMBS]], turn.models[0].lengthscales)
    return turn.best_new(np.concatenate([x, climbed]), np.append(scores, score(climbed)))


def _climb(score: Score, x: Array, lengthscales: Array) -> Array:
    """L-BFGS on the sum of the scores, in units of the lengthscales."""

    def loss(flat: Array) -> tuple[float, Array]:
        values, gradient = score.with_gradient(flat.reshape(x.shape) * lengthscales)
        return -values.sum(), -(gradient * lengthscales).ravel()

    bounds = [(0, top) for top in 1 / lengthscales] * len(x)
    start, options = (x / lengthscales).ravel(), {"maxfun": CLIMB_STEPS}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.clip(found.x.reshape(x.shape) * lengthscales, 0, 1)
