"""Climbing any score over any region, by projected gradient steps mixed with random ones."""

from collections.abc import Callable

import numpy as np

from kriglet.arrays import Array
from kriglet.search.region import Region

# The points carried from round to round, and the rounds. More of either gains little.
KEPT, ROUNDS = 4, 8
# Every length of step is tried at once, which takes the place of a line search.
STEP_LENGTHS = np.geomspace(1e-4, 2, 12)
# Random steps from each kept point: they alone change labels, and they cross plateaus.
MUTATIONS = 12
# The finite-difference step, as a share of each range.
NUDGE = 1e-6


def ascend(
    region: Region,
    score: Callable[[Array], Array],
    starts: Array,
    rng: np.random.Generator,
    box: tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """Every `x` visited from the feasible `starts`, those included, and its score.

    Steps stay within `box`, but for what repairing them adds.
    """
    labels = region.space.labels
    numbers = np.flatnonzero(region.movable & ~labels)
    x, scores = starts, score(starts)
    for _ in range(ROUNDS if len(starts) else 0):
        _, best_first = np.unique(-scores, return_index=True)
        kept = x[best_first[:KEPT]]
        uphill = kept + STEP_LENGTHS[:, None, None] * _directions(score, kept, numbers)
        trials = np.concatenate([*uphill, mutated(region, np.repeat(kept, MUTATIONS, 0), rng)])
        if box is not None:
            trials = np.where(labels, trials, np.clip(trials, *box))
        trials = region.settle(trials)
        if len(trials):
            x, scores = np.concatenate([x, trials]), np.concatenate([scores, score(trials)])
    return x, scores


def mutated(region: Region, x: Array, rng: np.random.Generator) -> Array:
    """Each point with a few of its parameters changed, not yet settled into the region."""
    sizes, labels = region.space.sizes, region.space.labels
    reach = np.maximum(10 ** rng.uniform(-3, -0.3, (len(x), 1)), 1 / sizes)
    moved = x + reach * rng.standard_normal(x.shape)
    moved[:, labels] = np.floor(rng.random(x[:, labels].shape) * sizes[labels])
    luck = rng.random(x.shape) + ~region.movable
    changed = (luck * region.movable.sum() < 1.5) | (luck == luck.min(axis=1, keepdims=True))
    return np.where(changed, moved, x)


def _directions(score: Callable[[Array], Array], x: Array, numbers: Array) -> Array:
    nudges = np.vstack([np.zeros(x.shape[1]), NUDGE * np.eye(x.shape[1])[numbers]])
    inward = np.where(x < 0.5, 1.0, -1.0)
    scores = score(np.concatenate(x + nudges[:, None] * inward)).reshape(-1, len(x))
    slope = np.zeros(x.shape)
    slope[:, numbers] = (scores[1:] - scores[0]).T * inward[:, numbers]
    # A slope that only presses against a bound would swamp the rest.
    slope[((x <= 0) & (slope < 0)) | ((x >= 1) & (slope > 0))] *= 1e-3
    length = np.linalg.norm(slope, axis=1, keepdims=True)
    return np.divide(slope, length, out=np.zeros(x.shape), where=length > 0)
