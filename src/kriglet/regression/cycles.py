"""Cycles in a series, found as peaks of its periodogram."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array

# Days in the cycles that a calendar brings.
CALENDAR = {"daily": 1.0, "weekly": 7.0, "yearly": 365.2425}
FEWEST_ROWS = 12
FEWEST_REPEATS = 2.5
# Uneven times are put on a grid of at most this many steps for each row.
STEPS_PER_ROW = 8
# The transform is padded to this many times its length, to place peaks between frequencies.
PADDING = 4
# The background of a peak is the median power within this many frequencies of it.
SURROUNDINGS = 20
# Noise exceeds r times its median power once in 2^r frequencies. A peak needs this many doublings
# beyond what noise reaches once; few, since the likelihood has the last word.
MARGIN = 5.0
# The strongest peak of a cycle may be an overtone, up to this one.
OVERTONES = 4
MOST_PEAKS = 40


class Cycle(NamedTuple):
    name: str  # "cycle", unless the calendar has a name for it
    period: float
    size: float  # the sd that its strongest tone adds


def find_cycles(time: Array, y: Array, dated: bool, most: int) -> list[Cycle]:
    """The cycles that stand out, the strongest first."""
    if len(times := np.unique(time)) < FEWEST_ROWS:
        return []
    span = times[-1] - times[0]
    frequencies, sizes = _peaks((time - times[0]) / span, y, np.median(np.diff(times)) / span)
    calendar = {name: span / period for name, period in CALENDAR.items() if dated}
    found: dict[float, Cycle] = {}
    for tone, size in zip(frequencies, sizes, strict=True):
        lower = (tone / k for k in range(OVERTONES, 0, -1))
        base = next(f for f in lower if np.abs(frequencies - f).min() < 0.3 or f == tone)
        name = next((name for name, f in calendar.items() if abs(f - base) < 0.5), "cycle")
        base = calendar.get(name, base)
        multiples = [k * f for f in found for k in range(1, 2 if name in calendar else 25)]
        # A cycle whose shape changes has side peaks, which are no cycles of their own.
        if all(abs(base - f) > 1 + 0.03 * f * (name not in calendar) for f in multiples):
            found[base] = Cycle(name, CALENDAR.get(name, float(span / base)), float(size))
    return list(found.values())[:most]


def _peaks(time: Array, y: Array, step: float) -> tuple[Array, Array]:
    """Frequencies and sds of the significant peaks, the largest first, for times from 0 to 1."""
    steps = min(round(1 / step), STEPS_PER_ROW * len(y))
    residual = y - np.polynomial.Polynomial.fit(time, y, 2)(time)
    window = np.sin(np.pi * time) ** 2  # Hann's, so that a trend does not leak into all frequencies
    # Each row is shared between the two nearest points of a grid twice as fine as the usual step.
    cell, part = np.divmod(2 * steps * time, 1)
    cells = np.concatenate([cell, cell + 1]).astype(int)
    grid = np.bincount(cells, np.tile(residual * window, 2) * np.concatenate([1 - part, part]))
    size = np.abs(np.fft.rfft(grid, 2 * steps * PADDING))[: steps * PADDING // 2 + 2]
    size *= math.sqrt(2) / window.sum()
    inner = np.arange(int(FEWEST_REPEATS * PADDING), len(size) - 1)
    tops = inner[(size[inner] > size[inner - 1]) & (size[inner] >= size[inner + 1])]
    tops = tops[np.argsort(-size[tops])[: 25 * MOST_PEAKS]]
    reach = np.minimum(tops, SURROUNDINGS * PADDING)
    background = [np.median(size[t - r : t + r]) for t, r in zip(tops, reach, strict=True)]
    clear = size[tops] ** 2 > (math.log2(steps) + MARGIN) * np.square(background)
    tops = tops[clear & (size[tops] > 1e-6 * y.std())][:MOST_PEAKS]
    left, top, right = size[tops - 1], size[tops], size[tops + 1]
    return (tops + (right - left) / (4 * top - 2 * (left + right))) / PADDING, top
