"""The starting design: points spread over the region before any model can guide them.

Each point is the one that makes all the runs so far look most like an even sample of the region
(kernel herding). Unlike a fixed sequence, that allows for constraints, lists of candidates and
earlier runs, and uses every label about equally often.
"""

import numpy as np

from kriglet.arrays import Array
from kriglet.search.turn import Turn

# Each start is the best of this many draws, which also stand for the whole region.
DRAWS = 256
# Only the latest runs are kept away from: past this many, the region is evenly covered anyway.
MOST_AVOIDED = 1024
# How much of their likeness two points lose by differing wholly in one parameter of a few.
UNLIKE = 0.9
# Two labels differ as two random numbers do. With more, each label would start from the centre.
LABEL_GAP = 1 / 3
# The first few runs keep to this share of each continuous range. From there they say more about
# the rest of the region than they would from its edges.
INNER_RUNS, INNER = 6, 0.6


def starting_point(turn: Turn) -> Array | None:
    region, labels = turn.region, turn.region.space.labels
    options = turn.options
    if options is not None and not len(options):
        return None
    draws = region.sample_x(DRAWS, turn.rng)
    runs = np.concatenate([turn.history.x, turn.batch])[-MOST_AVOIDED:]
    middle = draws.mean(axis=0) if region.constraints else 0.5
    if options is None and len(runs) < INNER_RUNS:
        inner = region.settle(np.where(region.free, middle + INNER * (draws - middle), draws))
        draws = inner if len(inner) else draws
    if options is not None:
        choices = options[turn.rng.choice(len(options), min(DRAWS, len(options)), replace=False)]
    elif len(runs):
        choices = draws
    else:
        centre = region.settle(np.where(labels, draws[:1], middle))
        return centre[0] if len(centre) else draws[0]

    widths = np.where(labels, 1, np.ptp(draws, axis=0))
    widths[widths == 0] = 1
    likeness = _likeness(choices / widths, np.concatenate([draws, runs]) / widths, labels)
    typical, crowded = np.split(likeness, [len(draws)], axis=1)
    # A label's neighbours say nothing of it, so each use of one counts again in full.
    uses = (choices[:, None, labels] == runs[:, labels]).sum(axis=(1, 2))
    crowding = (crowded.sum(axis=1) + uses) / (len(runs) + 1)
    return turn.best_new(choices, typical.mean(axis=1) - crowding)


def _likeness(a: Array, b: Array, labels: Array) -> Array:
    """A product over the parameters, so that each alone and each pair is evenly covered."""
    unlike = min(UNLIKE, 3 * UNLIKE / len(labels))
    likeness = np.ones((len(a), len(b)), np.float32)
    a, b = a.astype(np.float32), b.astype(np.float32)
    for j, label in enumerate(labels):
        likeness *= 1 - unlike * np.minimum(
            np.abs(a[:, j, None] - b[:, j]), LABEL_GAP if label else 1
        )
    return likeness
