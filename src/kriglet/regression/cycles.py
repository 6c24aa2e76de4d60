"""Cycles in a series, found as peaks of its periodogram."""

import math
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len, rfft

from kriglet.arrays import Array

# Days in the cycles that a calendar brings.
CALENDAR = {"daily": 1.0, "weekly": 7.0, "yearly": 365.2425}
# Fewer rows give too few frequencies for a peak to have a background.
FEWEST_ROWS = 12
# With fewer repeats a cycle is just a bend; the calendar's need fewer, being known to exist.
FEWEST_REPEATS, FEWEST_CALENDAR_REPEATS = 2.5, 1.8
# The overtones of fewer repeats than this are too close together to stand out.
CROWDED = 6
# Uneven times are put on a grid of at most this many steps for each row.
STEPS_PER_ROW = 8
# The transform is padded to this many times its length, to place peaks between frequencies.
PADDING = 4
# The background of a peak is the median power within this many frequencies of it.
SURROUNDINGS = 20
# Noise exceeds r times its median power once in 2^r frequencies. A peak needs this many doublings
# beyond what noise reaches once; few, since the likelihood has the last word.
MARGIN = 6.0
CALENDAR_MARGIN = 5.0  # in all, since its frequencies are known
# The strongest peak of a cycle may be an overtone, up to this one.
OVERTONES = 3
# Frequencies are the same if they differ by less than this many cycles over the whole series.
SAME_TONE = 0.4
# Side peaks lie within this share of the frequency: a weekly cycle that changes with the seasons
# has them at 2%.
SIDE_PEAKS = 0.03
# Each peak costs a median, and each cycle a fit.
MOST_PEAKS, MOST_CYCLES = 300, 4


class Cycle(NamedTuple):
    name: str  # "cycle", unless the calendar has a name for it
    period: float
    size: float  # the sd that its strongest tone adds


def find_cycles(time: Array, y: Array, dated: bool) -> list[Cycle]:
    """The cycles that stand out: the calendar's first, and of each kind the strongest first."""
    if len(times := np.unique(time)) < FEWEST_ROWS:
        return []
    span, step = times[-1] - times[0], np.median(np.diff(times))
    spectrum = _spectrum((time - times[0]) / span, y, min(span / step, STEPS_PER_ROW * len(y)))
    found = []
    for name, period in CALENDAR.items():
        tones = np.round(PADDING * span / period * np.arange(1, OVERTONES + 1)).astype(int)
        tones = tones[tones < len(spectrum)]
        possible = dated and 2.5 * step < period < span / FEWEST_CALENDAR_REPEATS and len(tones)
        if possible and (
            span < CROWDED * period or _prominence(spectrum, tones).max() > CALENDAR_MARGIN
        ):
            found.append(Cycle(name, period, float(spectrum[tones].max())))
    found.sort(key=lambda cycle: -cycle.size)
    frequencies, sizes = _peaks(spectrum, 1e-6 * y.std())
    for tone, size in zip(frequencies, sizes, strict=True):
        orders = range(OVERTONES, 0, -1)
        base = next(tone / k for k in orders if np.abs(k * frequencies - tone).min() < SAME_TONE)
        # Overtones are no cycles of their own, nor are the side peaks of a cycle that drifts.
        known = np.array([span / cycle.period for cycle in found])
        order = np.maximum(np.round(base / known), 1)
        reach = np.where(order <= OVERTONES, 1 + SIDE_PEAKS * known, SAME_TONE)
        if (np.abs(base - order * known) > reach).all():
            found.append(Cycle("cycle", float(span / base), float(size)))
    return found[:MOST_CYCLES]


def _spectrum(time: Array, y: Array, steps: float) -> Array:
    """The sd of the tone at each of PADDING frequencies a cycle, for times from 0 to 1."""
    residual = y - np.polynomial.Polynomial.fit(time, y, 2)(time)
    window = np.sin(np.pi * time) ** 2  # Hann's, so that a trend does not leak into all frequencies
    # Each row is shared between the two nearest points of a grid twice as fine as the usual step.
    points = next_fast_len(2 * math.ceil(steps), real=True)
    cell, part = np.divmod(points * time, 1)
    cells = np.concatenate([cell, cell + 1]).astype(int)
    grid = np.bincount(cells, np.tile(residual * window, 2) * np.concatenate([1 - part, part]))
    tones = rfft(grid, points * PADDING)[: int(steps * PADDING / 2) + 2]
    return np.abs(tones) * math.sqrt(2) / window.sum()


def _prominence(spectrum: Array, places: Array) -> Array:
    """The power at each place, over the median of that around it."""
    reaches = np.minimum(places, SURROUNDINGS * PADDING)
    around = [np.median(spectrum[i - r : i + r]) for i, r in zip(places, reaches, strict=True)]
    return (spectrum[places] / np.maximum(around, 1e-15 * spectrum.max() + 1e-150)) ** 2


def _peaks(spectrum: Array, least: float) -> tuple[Array, Array]:
    """Frequencies and sds of the significant peaks, the largest first."""
    first, inner = int(FEWEST_REPEATS * PADDING), spectrum[1:-1]
    tops = 1 + np.flatnonzero((inner > spectrum[:-2]) & (inner >= spectrum[2:]) & (inner > least))
    tops = tops[tops >= first]
    tops = tops[np.argsort(-spectrum[tops])[:MOST_PEAKS]]
    tops = tops[_prominence(spectrum, tops) > math.log2(len(spectrum) / PADDING) + MARGIN]
    left, top, right = spectrum[tops - 1], spectrum[tops], spectrum[tops + 1]
    return (tops + (right - left) / (4 * top - 2 * (left + right))) / PADDING, top
