"""Settings that are parts of a whole, as a sheet shows them."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from kriglet.tables.table import Values

# Fewer different blends than this can share a total by chance.
TELLING_BLENDS = 5
# Recorded parts are rounded, so their total may be out by this share.
TOTAL_WITHIN = 0.011
# Every part varies this many times more than the total does, and some part the larger number.
EVERY_PART, SOME_PART = 4, 20


def mixtures(inputs: Mapping[str, Values]) -> dict[tuple[str, ...], float]:
    """Each group of neighbouring columns that vary while their total does not, with that total."""
    found: dict[tuple[str, ...], float] = {}
    # Without a small part the total is nearly steady too, so the steadiest goes first.
    for _, _, parts, total in sorted(_steady(inputs)):
        if all(set(parts).isdisjoint(other) for other in found):
            found[parts] = total
    return found


def _steady(inputs: Mapping[str, Values]) -> Iterator[tuple[float, int, tuple[str, ...], float]]:
    names = [name for name, v in inputs.items() if v.kind == "number" and (v.array >= 0).all()]
    columns = np.array([inputs[name].array for name in names])
    if not names or columns.shape[1] < TELLING_BLENDS:
        return
    spans, running = np.ptp(columns, axis=1), np.cumsum([0 * columns[0], *columns], axis=0)
    for first, last in combinations(range(len(names) + 1), 2):
        totals, varied = running[last] - running[first], spans[first:last]
        total = np.median(totals)
        error = np.abs(totals - total).max()
        if (
            error < TOTAL_WITHIN * total
            and varied.min() > EVERY_PART * error
            and varied.max() > SOME_PART * error
            and len(np.unique(columns[first:last].T, axis=0)) >= TELLING_BLENDS
        ):
            share = round(error / total, 9)
            digits = 3 if share else 9
            yield share, last - first, tuple(names[first:last]), float(f"{total:.{digits}g}")
