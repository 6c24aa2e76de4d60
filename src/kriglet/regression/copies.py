"""Telling rows that were entered twice from replicates that happen to agree.

Taken for a replicate, a copy would prove that there is no noise at all.
"""

from dataclasses import replace

import numpy as np

from kriglet.arrays import Array
from kriglet.regression.data import MOST_TIED, Data
from kriglet.regression.gp import GP
from kriglet.solvers.merged import replicates

# If this many different rows each come a multiple of k times, the table was pasted k times.
FEWEST_PASTED = 8
# Slips give a row two or three times. More, on average, are replicates of a coarse result.
MOST_COPIES = 3
# Replicates seldom agree this many times as often as they miss each other by one step of rounding.
BEYOND_CHANCE = 10
# Unless this share of the results are unlike all others, any gap may be just one step.
UNLIKE = 0.9


def with_copies_marked(data: Data, gp: GP | None) -> Data:
    """A noise that the GP gives as a number cannot be misled, so all rows then count."""
    if gp and isinstance(gp.noise, float):
        return data
    table = np.column_stack([data.y, data.known, np.nan_to_num(data.x, nan=np.inf)])
    firsts, kinds = replicates(table)
    if len(firsts) == len(table):
        return data
    counts = np.bincount(kinds)
    kept = counts // (np.gcd.reduce(counts) if len(counts) >= FEWEST_PASTED else 1)
    if kept.max() > 1 and _are_copies(table[firsts], kept):
        kept[:] = 1
    # The rows of a kind are dealt out among the first `kept` of them.
    order, starts = np.argsort(kinds, kind="stable"), np.cumsum(counts) - counts
    places = np.argsort(order) - starts[kinds]
    firsts, originals = np.unique(order[starts[kinds] + places % kept[kinds]], return_inverse=True)
    return replace(data, originals=originals) if len(firsts) < len(table) else data


def _are_copies(table: Array, counts: Array) -> bool:
    """`table` has each different row once, result first, sorted by its inputs and then by that."""
    y, repeats = table[:, 0], counts - 1
    values, which = np.unique(y, return_inverse=True)
    if np.bincount(which, repeats).max() > MOST_TIED * counts.sum():  # classes, or many zeros
        return False
    gaps = np.diff(y)[(table[1:, 1:] == table[:-1, 1:]).all(axis=1)]
    if not len(gaps):  # nothing but the repeats would speak of the noise
        return True
    step = np.diff(values).min() if len(values) > UNLIKE * len(y) else gaps
    few = counts[repeats > 0].mean() <= MOST_COPIES
    return bool(few and repeats.sum() > BEYOND_CHANCE * (step / gaps).sum())
