"""When a finished run is worth making again."""

import numpy as np

from kriglet.arrays import Array
from kriglet.search.models import Models

# Two runs are too close to call while their means are within this many sds each of the other.
DOUBT = 1.5
# Past this many results at one point, a difference too small to see is too small to matter.
MOST_REPLICATES = 6
# Only the runs with the lowest costs are compared in pairs.
MOST_COMPARED = 256


def worth_repeating(learned: Models, contending: Array) -> Array:
    """Which runs might be the best, or might not, for all that the noise lets the model tell.

    Noise must have been told or seen in replicates. A model's own estimate does not count, since
    with few runs it cannot tell a noisy objective from a rough one.
    """
    history = learned.history
    again = np.zeros(len(history.x), bool)
    told = history.cost_noise.any()
    # Rows that differ almost never share a weighted sum, so most histories stop here, cheaply.
    sums = np.sort(history.x @ np.sqrt(np.arange(2, history.x.shape[1] + 2)))
    if not (told or (np.diff(sums) < 1e-12).any()) or not learned.ready:
        return again

    points, point, counts = np.unique(history.x, axis=0, return_inverse=True, return_counts=True)
    outcomes = np.unique(np.column_stack([point, history.costs])[history.complete], axis=0)
    if not (told or len(outcomes) > len(set(outcomes[:, 0]))):
        return again

    rows = np.flatnonzero(contending)
    compared = np.unique(point[rows[np.argsort(history.costs[rows, 0])[:MOST_COMPARED]]])
    if len(compared) < 2:
        return again
    mean, variance = np.transpose([m.predict(points[compared]) for m in learned.goals], (1, 2, 0))
    doubt = DOUBT * np.sqrt(np.maximum(variance, 0))
    hopeful, wary = mean - doubt, mean + doubt
    beaten = (wary[:, None] < hopeful).all(axis=2).any(axis=0)
    threats = (hopeful[:, None] < wary).all(axis=2) & ~np.eye(len(compared), dtype=bool)
    unsettled = compared[~beaten & threats.any(axis=0) & (counts[compared] < MOST_REPLICATES)]
    return np.isin(point, unsettled) & history.complete
