"""The default strategy: where to look next, once there are results to learn from.

Every step maximises expected improvement. One in three does so over the whole region. The others
keep to a box around the best run, with a model of the nearest runs alone if noise allows. Once
that spot is exhausted, most steps go to looking for a better one.
"""

import math
from typing import NamedTuple

import numpy as np

from kriglet.arrays import Array
from kriglet.search.acquisitions import log_expected_improvement
from kriglet.search.climb import Box, highest
from kriglet.search.space import Space
from kriglet.search.surrogate import Surrogate, fit_surrogate
from kriglet.search.turn import Turn

# Even with many parameters, a poor model soon chooses better than an even spread does.
FEWEST_STARTS, MOST_STARTS = 3, 5
# One step in this many is wide.
CYCLE = 3
# The box reaches as far as this many runs for each number, and at most this share of each range.
RUNS_IN_BOX, WIDEST_BOX = 2, 0.25
# With d parameters, the local model has this many times d + 1 runs.
LOCAL_RUNS = 5
# It is used while the sd of the noise is under this share of the sd of those runs' results.
MOST_NOISE = 0.5
# Its sd is scaled by this. The wide steps explore, so the local ones can afford to be greedy.
LOCAL_DOUBT = 0.6
# Without it, the whole model's sd is scaled by this. With few runs or much noise, the box's outer
# parts say more about where its lowest point lies than its middle does.
BOX_DOUBT = 1.4
# A wide step must promise this many sds of the noise. That sends it to where the function differs
# measurably from the best run, which is where it teaches something.
WIDE_MARGIN = 0.7
# Runs within this share of every range from the best one are on its spot. The spot is exhausted
# when the runs in the box differ by less than EXHAUSTED of their lead over the best tenth off it.
SPOT, EXHAUSTED = 0.02, 3e-3
# It is too when, of the runs within AROUND, the last PATIENCE + d have set no record.
AROUND, PATIENCE = 0.5, 14
# Leaving it takes a model that is this much less sure, and a promise of this many of its sds.
ESCAPE_DOUBT, ESCAPE_MARGIN = 2.0, 0.3


class Step(NamedTuple):
    models: tuple[Surrogate, ...]
    box: Box | None = None
    doubt: float = 1.0
    margin: float = 0.0


def starts(space: Space) -> int:
    """How many runs are spread evenly before the model takes over."""
    return min(max(len(space.names) + 1, FEWEST_STARTS), MOST_STARTS)


def next_point(turn: Turn) -> Array | None:
    models, box, doubt, margin = _step(turn)

    def gain(mean: Array, std: Array, best: float) -> Array:
        return log_expected_improvement(mean, doubt * std, best - margin)

    return highest(turn, turn.score(_sure_of_best(turn, models), gain), models[0].lengthscales, box)


def _sure_of_best(turn: Turn, models: tuple[Surrogate, ...]) -> tuple[Surrogate, ...]:
    """Doubt that a point shares with the best run cannot make it the better of the two.

    Believing the models there removes that part, which under noise would draw every run to it.
    """
    if not (turn.x == turn.incumbent).all(axis=1).any():
        return models  # it is a guess, and may be well worth trying
    return tuple(model.believing(turn.incumbent[None]) for model in models)


def _step(turn: Turn) -> Step:
    space, models, beat = turn.region.space, turn.models, turn.number % CYCLE
    # Labels have no neighbourhood, and a front of several goals is spread all over the region.
    if space.labels.all() or len(models) > 1:
        return Step(models)
    gaps = np.abs(turn.x - turn.incumbent)
    gaps[:, space.labels] = gaps[:, space.labels] > 0
    away, distances = gaps.max(axis=1), gaps[:, ~space.labels].max(axis=1)
    in_box = np.argsort(distances, kind="stable")[: RUNS_IN_BOX * (~space.labels).sum() + 1]
    # Fine detail is worth a further model only if it can be set, and no told noise hides it.
    plain = turn.region.free.any() and not turn.history.cost_noise.any()
    if plain and beat < CYCLE - 1 and _is_exhausted(turn, away, in_box):
        return Step((_model_without_spot(turn, away),), None, ESCAPE_DOUBT, ESCAPE_MARGIN)
    if beat == 0:
        return Step(models, margin=WIDE_MARGIN * math.sqrt(models[0].noise))
    box = _trust_box(turn, distances[in_box[-1]])
    local = _local_model(turn, gaps) if plain else None
    return Step((local,), box, LOCAL_DOUBT) if local else Step(models, box, BOX_DOUBT)


def _is_exhausted(turn: Turn, away: Array, in_box: Array) -> bool:
    """Whether the search has converged on the best run's spot, or has stalled around it."""
    history, y = turn.history, turn.y
    others, near = np.sort(y[away > SPOT]), y[in_box]
    if not len(others):
        return False
    if np.ptp(near) <= EXHAUSTED * (others[len(others) // 10] - near.min()):
        return True
    # A run that breaks a limit, or lies outside the region, is no record to beat.
    counts = (turn.learned.within_limits & turn.region.covers(history.values))[history.complete]
    around = y[counts & (away <= AROUND)]
    patience = PATIENCE + turn.x.shape[1]
    return len(around) > patience and around[:-patience].min() <= around[-patience:].min()


def _model_without_spot(turn: Turn, away: Array) -> Surrogate:
    """It has one run from the spot. A crowd would make it sure that nowhere else can compete."""
    kept = away > SPOT
    kept[np.argmin(away)] = True
    return fit_surrogate(turn.region.space, turn.x[kept], turn.y[kept], rising=True)


def _trust_box(turn: Turn, reach: float) -> Box:
    """It narrows by itself as runs gather round the best one, and widens when that moves on."""
    # A parameter with few values may always move by one of them.
    radius = np.maximum(min(reach or WIDEST_BOX, WIDEST_BOX), turn.region.space.gaps)
    return np.maximum(turn.incumbent - radius, 0), np.minimum(turn.incumbent + radius, 1)


def _local_model(turn: Turn, gaps: Array) -> Surrogate | None:
    """A model with its own warp and lengthscales, which sees detail that the whole one blurs."""
    space, [whole] = turn.region.space, turn.models
    count = LOCAL_RUNS * (len(space.names) + 1)
    if len(turn.x) <= count:
        return None
    squares = gaps**2 @ whole.lengthscales**-2
    nearest = np.sort(np.argsort(squares, kind="stable")[:count])
    x, y = turn.x[nearest], turn.y[nearest]
    reach = float(np.median(np.ptp(x[:, ~space.labels], axis=0)))
    if not reach or math.sqrt(whole.noise) > MOST_NOISE * whole.warp(y).std():
        return None
    return fit_surrogate(space, x, y, reach=reach)
