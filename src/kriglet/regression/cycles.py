"""Cycles in a series, found by periodogram."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from .coordinates import Coordinates
from .evidence import Evidence


def likely_periods(evidence: Evidence, coordinates: Coordinates) -> Iterator[Array]:
    yield np.zeros(len(coordinates.free))
