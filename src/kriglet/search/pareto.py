"""Trade-offs between goals. Every column is a cost: smaller is better."""

from collections.abc import Callable, Sequence

import numpy as np

from kriglet.arrays import Array
from kriglet.search.acquisitions import Gain

# How far beyond the front the worst corner that counts lies, in ranges of each cost, by trial.
# A near corner fills the front in, and a far one extends it. With a near one alone, a front that
# bulges away from the best corner stays one point for a long time.
MARGINS = (1.0, 0.03, 0.03)
# A front of many points has found its ends, so no margin exceeds this over their number.
FILLED = 4
# Points times boxes worked on at once: about what stays in the processor's cache.
CELLS_AT_ONCE = 100_000
# By the number of goals, the size of front that leaves up to about 2,000 open boxes.
LARGEST_FRONT = {2: 512, 3: 160, 4: 60}


def nondominated(costs: Array) -> Array:
    """Which rows no other row beats in one cost while matching it in all the rest."""
    front = np.zeros(len(costs), bool)
    # In this order, the first row still standing cannot be beaten by a later one.
    standing = np.lexsort(costs.T)
    while len(standing):
        rest, first = costs[standing], costs[standing[0]]
        front[standing[(rest == first).all(axis=1)]] = True
        standing = standing[(rest < first).any(axis=1)]
    return front


def thinned(front: Array, rng: np.random.Generator) -> Array:
    """A front small enough to score against: its latest points, and a random share of the rest."""
    most = LARGEST_FRONT[front.shape[1]]
    if len(front) <= most:
        return front
    older, latest = np.split(front, [-most // 2])
    return np.concatenate([rng.choice(older, most // 2, replace=False), latest])


def open_boxes(front: Array, reference: Array) -> tuple[Array, Array]:
    """Disjoint boxes (lower and upper corners) that fill what `front` leaves undominated."""
    lower, upper = np.full((1, len(reference)), -np.inf), reference[None].copy()
    for point in front[np.lexsort(front.T)]:
        cut = (point < upper).all(axis=1)
        lowers, uppers = [lower[~cut]], [upper[~cut]]
        lower, upper = lower[cut], upper[cut]
        for j in reversed(range(len(point))):
            below = lower[:, j] < point[j]
            lowers.append(lower[below])
            uppers.append(upper[below])
            uppers[-1][:, j] = point[j]
            lower[:, j] = np.maximum(lower[:, j], point[j])
        lower, upper = np.concatenate(lowers), np.concatenate(uppers)
    return lower, upper


def reference_point(front: Array, spreads: Array, trial: int) -> Array:
    return front.max(axis=0) + min(MARGINS[trial % len(MARGINS)], FILLED / len(front)) * spreads


def front_gain(
    gains: Sequence[Gain], front: Array, reference: Array
) -> Callable[[Array, Array], Array]:
    """The logarithm of a point's worth to a front, from means and sds with a row for each goal.

    With independent goals, expected hypervolume improvement is a sum over the open boxes of
    ∏ (EI(upper) − EI(lower)) (Yang et al. 2019). Any other gain may stand in for EI.
    """
    lower, upper = open_boxes(front, reference)
    # Boxes share their edges, so each goal's gain is needed at only a few values. The first is −∞.
    grids = [
        np.unique(np.stack([low, high]), return_inverse=True)
        for low, high in zip(lower.T, upper.T, strict=True)
    ]

    def some(means: Array, stds: Array) -> Array:
        volume, log_scale = np.ones((len(lower), means.shape[1])), np.zeros(means.shape[1])
        for gain, (edges, (low, high)), mean, std in zip(gains, grids, means, stds, strict=True):
            log_gain = gain(mean, std, edges[1:, None])
            share = np.vstack([np.zeros_like(mean), np.exp(log_gain - log_gain[-1])])
            volume *= share[high] - share[low]
            log_scale += log_gain[-1]
        return log_scale + np.log(np.maximum(volume.sum(axis=0), np.finfo(float).tiny))

    def every(means: Array, stds: Array) -> Array:
        width = max(16, CELLS_AT_ONCE // len(lower))
        starts = range(0, max(1, means.shape[1]), width)
        return np.concatenate(
            [some(means[:, i : i + width], stds[:, i : i + width]) for i in starts]
        )

    return every
