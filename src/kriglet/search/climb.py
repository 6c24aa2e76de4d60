"""Finding the highest point of a score: random draws, then a climb from the best of them."""

from typing import TypeAlias

import numpy as np

from kriglet.arrays import Array
from kriglet.search.ascent import ascend
from kriglet.search.descent import minimised
from kriglet.search.region import SAME_POINT
from kriglet.search.scoring import Score
from kriglet.search.turn import Turn

Box: TypeAlias = tuple[Array, Array]
"""The lowest and the highest `x`. It does not restrict labels."""

# So many draws cover the box, and as many surround the best run. Labels cannot be climbed, so with
# them there are twice as many.
DRAWS = 100
# Steps from the best run are spread over these powers of ten, in lengthscales.
STEP_POWERS = (-2.3, -0.2)
# Half of them change only about this many numbers, by so many times more, which suits inputs that
# act separately. All change about this many labels, and at most half.
FEW_NUMBERS, FURTHER, FEW_LABELS = 2, 3, 1.3
# The best few draws are climbed together, with this many evaluations of the score.
CLIMBS, EVALUATIONS = 3, 8
# A peak is about as narrow as it is near to the best run. So a climb's first step is this share of
# that distance, counted in lengthscales (of at most LONGEST ranges) and taken as at least NEAREST.
FIRST_STEP, LONGEST, NEAREST = 0.3, 3.0, 0.01


def highest(turn: Turn, score: Score, lengthscales: Array, box: Box | None) -> Array | None:
    """The new point with the highest score, in the box if it holds one."""
    region, labels = turn.region, turn.region.space.labels
    if (options := turn.options) is not None:
        if box is not None:
            inside = (labels | (np.abs(options - np.clip(options, *box)) < SAME_POINT)).all(axis=1)
            options = options[inside] if inside.any() else options
        return turn.best_new(options, score(options))
    low, high = box or (np.zeros(len(labels)), np.ones(len(labels)))
    x = _draws(turn, np.minimum(lengthscales, high - low), low, high)
    if region.constraints:
        return turn.best_new(*ascend(region, score, x, turn.rng, box))
    scores = score(x)
    if region.free.any():
        order = np.argsort(-scores, kind="stable")
        # One climb starts from the even draws, so that a distant peak is not always outshone.
        starts = x[[*order[: CLIMBS - 1], np.argmax(scores[: len(x) // 2])]]
        peaks = region.settle(_climbed(turn, score, starts, lengthscales, low, high))
        x, scores = np.concatenate([peaks, x]), np.concatenate([score(peaks), scores])
    return turn.best_new(x, scores)


def _draws(turn: Turn, reach: Array, low: Array, high: Array) -> Array:
    """Points spread evenly over the box, then as many near the best run."""
    region, labels, rng = turn.region, turn.region.space.labels, turn.rng
    anywhere = region.sample_x(2 * DRAWS if labels.any() else DRAWS, rng)
    n, d = anywhere.shape
    few = rng.random((n, d)) * d < FEW_NUMBERS
    steps = rng.standard_normal((n, d)) * reach * 10 ** rng.uniform(*STEP_POWERS, (n, 1))
    steps[n // 2 :] *= FURTHER * few[n // 2 :]
    near = np.clip(turn.incumbent + steps, low, high)
    if labels.any():
        changed = rng.random((n, d)) < min(0.5, FEW_LABELS / labels.sum())
        near = np.where(labels, np.where(changed, anywhere, turn.incumbent), near)
    even = np.where(labels, anywhere, low + anywhere * (high - low))
    x = region.settle(np.concatenate([even, near]))
    return x if len(x) else anywhere


def _climbed(
    turn: Turn, score: Score, starts: Array, lengthscales: Array, low: Array, high: Array
) -> Array:
    """L-BFGS on the sum of the scores, over all the numbers, whether or not they have steps."""
    moving = np.flatnonzero(turn.region.movable & ~turn.region.space.labels)
    x, lengths = starts.copy(), lengthscales[moving]
    away = np.linalg.norm((x - turn.incumbent)[:, moving] / lengths, axis=1, keepdims=True)
    unit = FIRST_STEP * np.minimum(lengths, LONGEST) * np.clip(away, NEAREST, 1)

    def loss(numbers: Array) -> tuple[float, Array]:
        x[:, moving] = numbers
        values, gradient = score.with_gradient(x)
        return -values.sum(), -gradient[:, moving]

    x[:, moving] = minimised(loss, x[:, moving], (low[moving], high[moving]), unit, EVALUATIONS)
    return x
